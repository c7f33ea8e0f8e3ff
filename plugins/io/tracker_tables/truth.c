/* The particles behind an event's hits. TrackML has them in PREFIX-truth.csv, and ACTS in a column
 * of the hits. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include "plugins/simulation/lib/particle_hits.h"

/* In place of a particle's row: the truth says that the hit has none, or says nothing usable. */
#define NO_PARTICLE UINT32_MAX
#define UNKNOWN_PARTICLE (UINT32_MAX - 1)

static char *find_particles(const char *hit_file)
{
    char *path = find_sibling(hit_file, "particles");
    return path ? path : find_sibling(hit_file, "particles_initial");
}

SgStatus offer_truth(TrackerTables *self, SgCall *call)
{
    const char *hit_file = self->hit_files->pdata[0];
    g_autofree char *particles = find_particles(hit_file);
    g_autofree char *links = find_sibling(hit_file, "truth");
    if (particles) {
        sg_offer(call, "particles", &SgParticles_schema, SG_NAMES("id"), &self->particles);
    }
    if (particles && (links || csv_has_columns(hit_file, SG_NAMES("particle_id")))) {
        SgSchema links_of_hits = SgTruthLinks_schema;
        links_of_hits.rows_of = "hits";
        sg_offer(call, "hits.truth", &links_of_hits, SG_NAMES("is_unknown"), &self->truth);
        sg_offer(call, "hits.seen", &SgParticleHits_schema, NULL, &self->seen);
    }
    return call->status;
}

static SgStatus read_particles(TrackerTables *self, SgCall *call, const char *hit_file,
                               CsvIndex *ids)
{
    g_autofree char *path = find_particles(hit_file);
    if (!path) {
        return sg_fail(call, "%s has no table of particles beside it, unlike the first event",
                       hit_file);
    }
    ParticleTable table;
    particle_table_open(&table, path, true);
    particle_table_read(&table, self, call, ids);
    particle_table_clear(&table);
    return call->status;
}

/* Hits and particles that the other tables lack stay unknown: thinned events have such rows. */
static SgStatus find_owners(SgCall *call, const char *hit_file, const CsvList *keys,
                            const CsvIndex *particles, uint32_t *owners)
{
    g_autofree char *path = find_sibling(hit_file, "truth");
    g_autoptr(Csv) csv = path ? csv_open(path, SG_NAMES("hit_id", "particle_id"))
                              : csv_open(hit_file, SG_NAMES("particle_id"));
    const int hit_column = path ? csv_column(csv, "hit_id") : CSV_ABSENT;
    const int particle_column = csv_column(csv, "particle_id");
    csv_expect_one_event(csv);
    g_auto(CsvIndex) hits = {0};
    for (uint32_t hit = 0; hit < keys->count && !csv_error(csv); hit++) {
        csv_index_add(&hits, csv, (uint64_t)((const HitKey *)keys->items)[hit].id, hit);
        owners[hit] = UNKNOWN_PARTICLE;
    }
    for (uint64_t row = 0; csv_next(csv); row++) {
        if (csv_is_blank(csv, particle_column)) {
            continue;
        }
        const uint64_t hit_id = path ? csv_unsigned(csv, hit_column) : row;
        const uint64_t particle_id = csv_unsigned(csv, particle_column);
        const uint32_t hit = csv_index_find(&hits, hit_id);
        const uint32_t particle = csv_index_find(particles, particle_id);
        if (hit != CSV_NO_ROW && (particle != CSV_NO_ROW || particle_id == 0)) {
            owners[hit] = particle_id == 0 ? NO_PARTICLE : particle;
        }
    }
    return csv_status(csv, call);
}

static SgStatus fill_links(TrackerTables *self, SgCall *call, const CsvList *keys,
                           const uint32_t *owners, uint32_t n_particles)
{
    SgTruthLinks *truth = &self->truth;
    const bool wants_links = sg_is_bound(truth->rows);
    if (wants_links && !(sg_resize(call, &truth->rows, keys->count) &&
                         sg_resize(call, &truth->items, keys->count))) {
        return call->status;
    }
    uint64_t *crossed = SG_SCRATCH(call, uint64_t, keys->count);
    if (!crossed) {
        return call->status;
    }
    uint32_t count = 0;
    for (uint32_t hit = 0; hit < keys->count; hit++) {
        const bool has_owner = owners[hit] != NO_PARTICLE && owners[hit] != UNKNOWN_PARTICLE;
        if (wants_links) {
            truth->n_particles[hit] = has_owner;
            truth->is_unknown[hit] = owners[hit] == UNKNOWN_PARTICLE;
            truth->particles[count] = owners[hit];
            truth->charges[count] = 0;
        }
        crossed[count] =
            sg_particle_and_layer(owners[hit], ((const HitKey *)keys->items)[hit].layer);
        count += has_owner;
    }
    if (wants_links) {
        sg_resize(call, &truth->items, count);
    }
    return sg_count_particle_hits(call, &self->seen, n_particles, crossed, count);
}

SgStatus read_truth(TrackerTables *self, SgCall *call, const char *hit_file, const CsvList *keys)
{
    const bool wants_owners = sg_is_bound(self->truth.rows) || sg_is_bound(self->seen.rows);
    if (!wants_owners && !sg_is_bound(self->particles.rows)) {
        return SG_OK;
    }
    if (self->hit_table.events.csv) {
        return sg_fail(call,
                       "%s has several events, and truth is read only for a table of one; "
                       "split the tables by event, or leave the truth out with --keep",
                       hit_file);
    }
    g_auto(CsvIndex) ids = {0};
    if (read_particles(self, call, hit_file, &ids) != SG_OK || !wants_owners) {
        return call->status;
    }
    uint32_t *owners = SG_SCRATCH(call, uint32_t, keys->count);
    return !owners || find_owners(call, hit_file, keys, &ids, owners) != SG_OK
               ? call->status
               : fill_links(self, call, keys, owners, (uint32_t)ids.count);
}

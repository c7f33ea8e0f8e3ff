/* The particles behind an event's hits. TrackML has them in PREFIX-truth.csv. ACTS has them in
 * columns of its true hits, to whose rows a map leads from the measurements. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include "plugins/simulation/lib/particle_hits.h"

#include <inttypes.h>

#define MAP "measurement-simhit-map"

/* In place of a particle's row: the truth says that the hit has none, or says nothing usable. */
#define NO_PARTICLE UINT32_MAX
#define UNKNOWN_PARTICLE (UINT32_MAX - 1)

/* What is known of one event. A link is a hit's row << 32 | a particle's row, or NO_PARTICLE. */
typedef struct {
    TrackerTables *reader;
    const CsvList *keys;
    CsvIndex particles, hits; /* from ids to rows */
    CsvList links;
} Truth;

/* ACTS's PREFIX-particles.csv has only the generator's particles, so it comes second. */
static char *find_particles(const char *hit_file)
{
    char *path = find_sibling(hit_file, "particles_simulated");
    path = path ? path : find_sibling(hit_file, "particles");
    return path ? path : find_sibling(hit_file, "particles_initial");
}

static bool has_links(const char *hit_file)
{
    const bool is_measured = is_measurement_table(hit_file);
    g_autofree char *links = find_sibling(hit_file, is_measured ? MAP : "truth");
    g_autofree char *true_hits = find_sibling(hit_file, "hits");
    return is_measured ? links && true_hits : links || has_particle_ids(hit_file);
}

SgStatus offer_truth(TrackerTables *self, SgCall *call)
{
    const char *hit_file = self->hit_files->pdata[0];
    g_autofree char *particles = find_particles(hit_file);
    if (particles) {
        sg_offer(call, "particles", &SgParticles_schema, SG_NAMES("id"), &self->particles);
    }
    if (particles && has_links(hit_file)) {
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

/* Particles that their table lacks stay unknown: thinned events have such rows. */
static uint32_t read_owner(Truth *truth, Csv *csv, const IdColumns *columns)
{
    if (csv_is_blank(csv, first_id_column(columns))) {
        return UNKNOWN_PARTICLE;
    }
    const uint64_t id = read_particle_id(truth->reader, csv, columns);
    const uint32_t particle = csv_index_find(&truth->particles, id);
    return id == 0 ? NO_PARTICLE : particle == CSV_NO_ROW ? UNKNOWN_PARTICLE : particle;
}

static void add_link(Truth *truth, Csv *csv, uint32_t hit, uint32_t particle)
{
    if (hit != CSV_NO_ROW && particle != UNKNOWN_PARTICLE) {
        const uint64_t link = (uint64_t)hit << 32 | particle;
        csv_list_append(&truth->links, csv, &link, sizeof link, CSV_MAX_TABLE_ROWS, "rows");
    }
}

static void index_hits(Truth *truth, Csv *csv)
{
    const HitKey *keys = truth->keys->items;
    for (uint32_t hit = 0; hit < truth->keys->count && !csv_error(csv); hit++) {
        csv_index_add(&truth->hits, csv, (uint64_t)keys[hit].id, hit);
    }
}

/* Opens a table of one event that must have particles' ids, and the column `other`. */
static Csv *open_with_ids(const char *path, const char *other, IdColumns *ids)
{
    const bool has_parts = csv_has_columns(path, SG_NAMES("particle_id_pv"));
    Csv *csv = csv_open(path, SG_NAMES(has_parts ? "particle_id_pv" : "particle_id", other));
    *ids = find_id_columns(csv);
    csv_expect_one_event(csv);
    return csv;
}

static SgStatus link_hits(Truth *truth, SgCall *call, const char *hit_file)
{
    g_autofree char *path = find_sibling(hit_file, "truth");
    IdColumns ids;
    g_autoptr(Csv) csv = open_with_ids(path ? path : hit_file, path ? "hit_id" : NULL, &ids);
    const int hit_column = path ? csv_column(csv, "hit_id") : CSV_ABSENT;
    index_hits(truth, csv);
    for (uint64_t row = 0; csv_next(csv); row++) {
        const uint32_t owner = read_owner(truth, csv, &ids);
        if (owner != UNKNOWN_PARTICLE) {
            const uint64_t hit_id = path ? csv_unsigned(csv, hit_column) : row;
            add_link(truth, csv, csv_index_find(&truth->hits, hit_id), owner);
        }
    }
    return csv_status(csv, call);
}

typedef struct {
    uint64_t geometry_id;
    uint32_t particle;
} TrueHit;

static SgStatus read_true_hits(Truth *truth, SgCall *call, const char *path, CsvList *true_hits)
{
    IdColumns ids;
    g_autoptr(Csv) csv = open_with_ids(path, "geometry_id", &ids);
    const int sensor = csv_column(csv, "geometry_id");
    while (csv_next(csv)) {
        const TrueHit hit = {csv_unsigned(csv, sensor), read_owner(truth, csv, &ids)};
        csv_list_append(true_hits, csv, &hit, sizeof hit, CSV_MAX_EVENT_ROWS, "rows in an event");
    }
    return csv_status(csv, call);
}

/* The map names a true hit only by its row, so the sensors are compared to find a wrong table. */
static SgStatus link_measurements(Truth *truth, SgCall *call, const char *hit_file)
{
    g_autofree char *map = find_sibling(hit_file, MAP), *path = find_sibling(hit_file, "hits");
    if (!map || !path) {
        return sg_fail(call, "%s has no %s.csv beside it, unlike the first event", hit_file,
                       map ? "hits" : MAP);
    }
    g_auto(CsvList) list = {0};
    if (read_true_hits(truth, call, path, &list) != SG_OK) {
        return call->status;
    }
    const TrueHit *true_hits = list.items;
    const HitKey *keys = truth->keys->items;
    g_autoptr(Csv) csv = csv_open(map, SG_NAMES("measurement_id", "hit_id"));
    const int id_column = csv_column(csv, "measurement_id"), row_column = csv_column(csv, "hit_id");
    csv_expect_one_event(csv);
    index_hits(truth, csv);
    while (csv_next(csv)) {
        const uint32_t hit = csv_index_find(&truth->hits, csv_unsigned(csv, id_column));
        const uint64_t row = csv_unsigned(csv, row_column);
        if (hit == CSV_NO_ROW) {
            continue;
        }
        const Module *module = &truth->reader->table.modules[keys[hit].module];
        if (row < list.count && true_hits[row].geometry_id == module->geometry_id) {
            add_link(truth, csv, hit, true_hits[row].particle);
        } else {
            csv_reject(csv, row_column,
                       "row %" PRIu64 " of %s, counted from 0, %s; that table must keep all its "
                       "rows, in the order in which ACTS wrote them",
                       row, path,
                       row < list.count ? "is on another sensor than the measurement"
                                        : "does not exist");
        }
    }
    return csv_status(csv, call);
}

static SgStatus fill_links(TrackerTables *self, SgCall *call, Truth *found)
{
    SgTruthLinks *truth = &self->truth;
    const HitKey *keys = found->keys->items;
    const bool wants_links = sg_is_bound(truth->rows);
    if (wants_links && !(sg_resize(call, &truth->rows, found->keys->count) &&
                         sg_resize(call, &truth->items, found->links.count))) {
        return call->status;
    }
    uint64_t *crossed = SG_SCRATCH(call, uint64_t, found->links.count);
    if (!crossed) {
        return call->status;
    }
    for (uint32_t hit = 0; wants_links && hit < found->keys->count; hit++) {
        truth->n_particles[hit] = 0;
        truth->is_unknown[hit] = true;
    }
    csv_list_sort(&found->links, sizeof(uint64_t), sg_compare_uint64);
    const uint64_t *links = found->links.items;
    uint32_t count = 0;
    for (uint32_t k = 0; k < found->links.count; k++) {
        const uint32_t hit = (uint32_t)(links[k] >> 32), particle = (uint32_t)links[k];
        const bool is_new = particle != NO_PARTICLE && (k == 0 || links[k] != links[k - 1]);
        if (wants_links) {
            truth->n_particles[hit] += is_new;
            truth->is_unknown[hit] = false;
            truth->particles[count] = particle;
            truth->charges[count] = 0;
        }
        crossed[count] = sg_particle_and_layer(particle, self->modules.layer[keys[hit].module]);
        count += is_new;
    }
    if (wants_links) {
        sg_resize(call, &truth->items, count);
    }
    return sg_count_particle_hits(call, &self->seen, (uint32_t)found->particles.count, crossed,
                                  count);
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
    Truth truth = {self, keys};
    if (read_particles(self, call, hit_file, &truth.particles) == SG_OK && wants_owners &&
        (self->hit_table.has_measurements ? link_measurements : link_hits)(&truth, call,
                                                                           hit_file) == SG_OK) {
        fill_links(self, call, &truth);
    }
    csv_index_clear(&truth.particles);
    csv_index_clear(&truth.hits);
    csv_list_clear(&truth.links);
    return call->status;
}

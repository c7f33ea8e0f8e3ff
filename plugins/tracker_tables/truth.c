/* The particles behind an event's hits. TrackML has them in PREFIX-truth.csv, and ACTS in a column
 * of the hits. */
#include "tracker_tables.h"

#include "plugins/common/particle_hits.h"

#define NO_PARTICLE UINT32_MAX

static char *find_particles(const char *hit_file)
{
    char *path = find_sibling(hit_file, "particles");
    return path ? path : find_sibling(hit_file, "particles_initial");
}

SgStatus offer_truth(TrackerTables *self, SgCall *call)
{
    g_autofree char *particles = find_particles(self->hit_files->pdata[0]);
    if (particles) {
        sg_offer(call, "particles", &SgParticles_schema, SG_NAMES("id"), &self->particles);
        sg_offer(call, "hits.truth", &SgTruthLinks_schema, NULL, &self->truth);
        sg_offer(call, "hits.seen", &SgParticleHits_schema, NULL, &self->seen);
    }
    return call->status;
}

static SgStatus read_particles(TrackerTables *self, SgCall *call, const char *hit_file, GArray *ids)
{
    g_autofree char *path = find_particles(hit_file);
    if (!path) {
        return sg_fail(call, "%s has no table of particles beside it, unlike the first event",
                       hit_file);
    }
    ParticleTable table;
    particle_table_open(&table, path);
    table.event = CSV_ABSENT;
    particle_table_read(&table, self, call, ids);
    particle_table_clear(&table);
    return call->status;
}

/* From each element's leading id to the element. */
static GHashTable *index_by_id(const GArray *array)
{
    GHashTable *index = g_hash_table_new(hash_id, g_int64_equal);
    const size_t size = g_array_get_element_size((GArray *)array);
    for (guint i = 0; i < array->len; i++) {
        g_hash_table_add(index, array->data + i * size);
    }
    return index;
}

/* Hits and particles that the other tables lack stay unlinked: thinned events have such rows. */
static SgStatus find_owners(SgCall *call, const char *hit_file, const GArray *keys,
                            const GArray *ids, uint32_t *owners)
{
    g_autofree char *path = find_sibling(hit_file, "truth");
    g_autoptr(Csv) csv = path ? csv_open(path, SG_NAMES("hit_id", "particle_id"))
                              : csv_open(hit_file, SG_NAMES("particle_id"));
    const int hit_column = path ? csv_column(csv, "hit_id") : CSV_ABSENT;
    const int particle_column = csv_column(csv, "particle_id");
    g_autoptr(GHashTable) hits = index_by_id(keys);
    g_autoptr(GHashTable) particles = index_by_id(ids);
    for (uint64_t row = 0; csv_next(csv); row++) {
        const uint64_t hit_id = path ? csv_unsigned(csv, hit_column) : row;
        const uint64_t particle_id = csv_unsigned(csv, particle_column);
        const HitKey *hit = g_hash_table_lookup(hits, &hit_id);
        const uint64_t *particle = g_hash_table_lookup(particles, &particle_id);
        if (hit && particle && particle_id != 0) {
            owners[hit - (const HitKey *)keys->data] =
                (uint32_t)(particle - (const uint64_t *)ids->data);
        }
    }
    return table_status(csv, call);
}

static SgStatus fill_links(TrackerTables *self, SgCall *call, const GArray *keys,
                           const uint32_t *owners, uint32_t n_particles)
{
    SgTruthLinks *truth = &self->truth;
    const bool wants_links = sg_is_bound(truth->rows);
    if (wants_links &&
        !(sg_resize(call, &truth->rows, keys->len) && sg_resize(call, &truth->items, keys->len))) {
        return call->status;
    }
    g_autofree uint64_t *sightings = g_new(uint64_t, keys->len + 1);
    uint32_t count = 0;
    for (uint32_t hit = 0; hit < keys->len; hit++) {
        if (wants_links) {
            truth->n_particles[hit] = owners[hit] != NO_PARTICLE;
            truth->particles[count] = owners[hit];
            truth->charges[count] = 0;
        }
        sightings[count] = sg_sighting(owners[hit], g_array_index(keys, HitKey, hit).layer);
        count += owners[hit] != NO_PARTICLE;
    }
    if (wants_links) {
        sg_resize(call, &truth->items, count);
    }
    return sg_count_sightings(call, &self->seen, n_particles, sightings, count);
}

SgStatus read_truth(TrackerTables *self, SgCall *call, const char *hit_file, const GArray *keys)
{
    const bool wants_owners = sg_is_bound(self->truth.rows) || sg_is_bound(self->seen.rows);
    if (!wants_owners && !sg_is_bound(self->particles.rows)) {
        return SG_OK;
    }
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (read_particles(self, call, hit_file, ids) != SG_OK || !wants_owners) {
        return call->status;
    }
    g_autofree uint32_t *owners = g_new0(uint32_t, keys->len + 1);
    for (uint32_t hit = 0; hit < keys->len; hit++) {
        owners[hit] = NO_PARTICLE;
    }
    return find_owners(call, hit_file, keys, ids, owners) != SG_OK
               ? call->status
               : fill_links(self, call, keys, owners, ids->len);
}

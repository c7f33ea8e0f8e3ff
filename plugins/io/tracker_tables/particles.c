/* A table of particles: an event's truth, or a user's input to the simulation. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include "plugins/simulation/lib/generator.h"

#include <inttypes.h>
#include <stdlib.h>

/* The tables do not say which particles are primary: those born nearer the beam count. */
#define PRIMARY_RADIUS 0.1f /* cm */

#define LIKE_BIRTHPLACE(x)                                                                         \
    "(v|vtx|vertex|prod|production|origin|pos|start)*" x "(0|v|vtx|vertex|prod)?"

void particle_table_open(ParticleTable *table, const char *path, bool is_truth)
{
    Csv *csv = csv_open(path, PARTICLE_COLUMNS);
    *table = (ParticleTable){
        .id = find_id_columns(csv),
        .pdg = csv_column(csv, "particle_type", .also = "pdg(id|code)?",
                          .like = ".*pdg.*|pid|type|species"),
        .charge = csv_column(csv, "q", "e"),
        .mass = csv_column(csv, "m", "GeV", .also = "mass", .like = "m0|.*mass.*"),
        .momentum = {csv_column(csv, "px", "GeV"), csv_column(csv, "py", "GeV"),
                     csv_column(csv, "pz", "GeV")},
        .birthplace = {csv_column(csv, "vx", "mm", .like = LIKE_BIRTHPLACE("x")),
                       csv_column(csv, "vy", "mm", .like = LIKE_BIRTHPLACE("y")),
                       csv_column(csv, "vz", "mm", .like = LIKE_BIRTHPLACE("z"))},
    };
    if (is_truth) {
        csv_expect_one_event(csv);
    }
    csv_events_open(&table->events, csv, is_truth ? CSV_ABSENT : csv_event_column(csv));
}

void particle_table_clear(ParticleTable *table)
{
    csv_events_clear(&table->events);
}

static float read_mass(const ParticleTable *table, int32_t pdg)
{
    if (!csv_is_blank(table->events.csv, table->mass)) {
        const float mass = csv_float(table->events.csv, table->mass);
        if (mass < 0.0f) {
            csv_reject(table->events.csv, table->mass, "a mass cannot be negative");
        }
        return mass;
    }
    const SgSpecies known[] = {SG_ELECTRON, SG_MUON, SG_KAON, SG_PROTON};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (abs(known[i].pdg) == abs(pdg)) {
            return known[i].mass;
        }
    }
    return SG_PION.mass;
}

/* Without the column, the particle starts at the beam spot. */
static float read_birthplace(const ParticleTable *table, int axis, float beam)
{
    const int column = table->birthplace[axis];
    return column == CSV_ABSENT
               ? 0.0f
               : (float)((double)csv_float(table->events.csv, column) * CM_PER_MM - (double)beam);
}

static void add_particle(const ParticleTable *table, TrackerTables *self, SgCall *call, uint64_t id)
{
    Csv *csv = table->events.csv;
    SgParticles *particles = &self->particles;
    const uint32_t row = particles->rows.count;
    if (!sg_is_bound(particles->rows) || call->status != SG_OK ||
        !sg_resize(call, &particles->rows, (uint64_t)row + 1)) {
        return;
    }
    particles->id[row] = id;
    particles->pdg[row] = csv_is_blank(csv, table->pdg)
                              ? 0
                              : (int32_t)csv_integer(csv, table->pdg, -INT32_MAX, INT32_MAX);
    particles->charge[row] = (int8_t)csv_integer(csv, table->charge, -INT8_MAX, INT8_MAX);
    particles->mass[row] = read_mass(table, particles->pdg[row]);
    particles->px[row] = csv_float(csv, table->momentum[0]);
    particles->py[row] = csv_float(csv, table->momentum[1]);
    particles->pz[row] = csv_float(csv, table->momentum[2]);
    const float x = particles->vx[row] = read_birthplace(table, 0, self->beam_x);
    const float y = particles->vy[row] = read_birthplace(table, 1, self->beam_y);
    particles->vz[row] = read_birthplace(table, 2, self->beam_z);
    particles->is_primary[row] = x * x + y * y < PRIMARY_RADIUS * PRIMARY_RADIUS;
}

SgStatus particle_table_read(ParticleTable *table, TrackerTables *self, SgCall *call, CsvIndex *ids)
{
    CsvEvents *events = &table->events;
    if (!csv_events_begin(events)) {
        return SG_END;
    }
    g_clear_pointer(&self->wide_ids, g_hash_table_unref);
    const int id_column = first_id_column(&table->id);
    for (; csv_events_has_row(events); csv_events_next_row(events)) {
        if (!ids && !sg_is_bound(self->particles.rows)) {
            continue;
        }
        const uint64_t id =
            id_column == CSV_ABSENT ? events->row : read_particle_id(self, events->csv, &table->id);
        add_particle(table, self, call, id);
        if (ids && csv_index_add(ids, events->csv, id, events->row) != CSV_NO_ROW) {
            csv_reject(events->csv, id_column, "an earlier particle has the id %" PRIu64 " too",
                       id);
        }
    }
    return csv_events_end(events, call);
}

/* A small tracker of overlapping flat modules, with pixels, strips and disks, and events in it. */
#ifndef TESTS_PLUGINS_TRACKING_BUILDING_TOY_H
#define TESTS_PLUGINS_TRACKING_BUILDING_TOY_H

#include "particle.h"
#include "tests/support/harness.h"

#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/tracks.h>

enum { BARRELS = 8, PIXEL_BARRELS = 4, LADDERS = 16, DISKS = 10, DISK_MODULES = 4 };
enum { MODULES = BARRELS * LADDERS + DISKS * DISK_MODULES, NOISE = -1 };

#define TOY_MATERIAL 0.01
#define TOY_FIELD "field = { plugin = \"uniform_field\"; tesla = 2; };"
#define TOY_BUILDING                                                                               \
    "plugin = \"building\"; material = [ 0.01 ]; energy_loss = 0; beam_pipe_material = 0; "        \
    "uniform_field_error = 0;"

typedef struct {
    uint32_t layer;
    double centre[3], u[3], v[3], normal[3];
    double half_u, half_v, sigma_u, sigma_v;
} ToyModule;

typedef struct {
    uint32_t module;
    double at[3];
    int particle; /* or NOISE */
} ToyHit;

/* One event in the making. A particle's hits are adjacent, in the order of flight. */
typedef struct {
    GRand *random;
    GArray *hits, *particles;
    GArray *seeds;        /* three hits each */
    bool is_exact;        /* no scattering, and no errors of measurement */
    uint32_t dead_layers; /* a bit for each */
    double kink;          /* turns particles on leaving layer 2, in rad */
    double loss;          /* the share of their momentum that they lose there */
    double tilt;          /* turns each barrel module about its long axis, in rad */
} Toy;

static inline ToyModule toy_module(uint32_t index, double tilt)
{
    static const double radii[BARRELS] = {3, 6, 10, 15, 24, 34, 46, 60};
    if (index < BARRELS * LADDERS) {
        const uint32_t layer = index / LADDERS;
        const double r = radii[layer] + (index % 2 ? 0.15 : -0.15);
        const double phi = 2 * G_PI * index / LADDERS, c = cos(phi + tilt), s = sin(phi + tilt);
        return (ToyModule){layer,
                           {r * cos(phi), r * sin(phi), 0},
                           {-s, c, 0},
                           {0, 0, 1},
                           {c, s, 0},
                           0.24 * r,
                           60,
                           0.0015,
                           layer < PIXEL_BARRELS ? 0.0015
                           : layer < 6           ? 0.03
                                                 : 0.3};
    }
    const uint32_t disk = (index - BARRELS * LADDERS) / DISK_MODULES, step = disk / 2;
    const double z = (disk % 2 ? 1 : -1) * (70 + 15.0 * step) + (index % 2 ? 0.2 : -0.2);
    const double c = cos(G_PI / 2 * index), s = sin(G_PI / 2 * index);
    return (ToyModule){
        BARRELS + disk, {31 * c, 31 * s, z}, {-s, c, 0}, {c, s, 0}, {0, 0, 1}, 45, 28, 0.002,
        0.002};
}

static inline Toy toy_new(uint32_t seed)
{
    return (Toy){g_rand_new_with_seed(seed), g_array_new(FALSE, FALSE, sizeof(ToyHit)),
                 g_array_new(FALSE, FALSE, sizeof(Particle)),
                 g_array_new(FALSE, FALSE, sizeof(uint32_t))};
}

static inline void toy_clear(Toy *toy)
{
    g_rand_free(toy->random);
    g_array_unref(toy->hits);
    g_array_unref(toy->particles);
    g_array_unref(toy->seeds);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Toy, toy_clear)

static inline ToyHit *toy_hit(const Toy *toy, uint32_t row)
{
    return &g_array_index(toy->hits, ToyHit, row);
}

static inline uint32_t toy_layer(const Toy *toy, uint32_t row)
{
    return toy_module(toy_hit(toy, row)->module, 0).layer;
}

static inline void toy_turn(Particle *particle, double in_phi, double in_theta)
{
    const double p = sqrt(dot(particle->p, particle->p));
    const double phi = atan2(particle->p[1], particle->p[0]) + in_phi;
    const double theta = acos(particle->p[2] / p) + in_theta;
    particle->p[0] = p * sin(theta) * cos(phi);
    particle->p[1] = p * sin(theta) * sin(phi);
    particle->p[2] = p * cos(theta);
}

static inline void toy_cross(Toy *toy, Particle *particle, uint32_t index, const ToyModule *module)
{
    const double noise = toy->is_exact ? 0 : 1;
    const double du = noise * module->sigma_u * gaussian(toy->random);
    const double dv = noise * module->sigma_v * gaussian(toy->random);
    ToyHit hit = {index, .particle = (int)toy->particles->len - 1};
    for (int i = 0; i < 3; i++) {
        hit.at[i] = particle->at[i] + du * module->u[i] + dv * module->v[i];
    }
    if (!(toy->dead_layers >> module->layer & 1)) {
        g_array_append_val(toy->hits, hit);
    }
    const double p = sqrt(dot(particle->p, particle->p));
    const double material = TOY_MATERIAL * p / fabs(dot(particle->p, module->normal));
    const double angle =
        noise * 0.0136 * hypot(p, 0.1396) / (p * p) * sqrt(material) * (1 + 0.038 * log(material));
    const double in_phi = angle * gaussian(toy->random) * p / hypot(particle->p[0], particle->p[1]);
    toy_turn(particle, in_phi + (module->layer == 2 ? toy->kink : 0),
             angle * gaussian(toy->random));
    for (int i = 0; i < 3 && module->layer == 2; i++) {
        particle->p[i] *= 1 - toy->loss;
    }
}

/* Moves the particle on by a step, or just past the first module within that step. */
static inline void toy_step(Toy *toy, const ToyModule *modules, Particle *particle)
{
    Particle end = flown(*particle, 1);
    uint32_t first = MODULES;
    for (uint32_t index = 0; index < MODULES; index++) {
        const ToyModule *m = &modules[index];
        if (height_over(particle, m->centre, m->normal) * height_over(&end, m->centre, m->normal) <
            0) {
            const Particle there = landed(*particle, m->centre, m->normal);
            if (fabs(height_over(&there, m->centre, m->u)) < m->half_u &&
                fabs(height_over(&there, m->centre, m->v)) < m->half_v &&
                fabs(height_over(&there, m->centre, m->normal)) < 1e-6) {
                end = there;
                first = index;
            }
        }
    }
    if (first < MODULES) {
        toy_cross(toy, &end, first, &modules[first]);
    }
    *particle = first < MODULES ? flown(end, 1e-5) : end;
}

/* Returns the row of its first hit. */
static inline uint32_t toy_shoot(Toy *toy, Particle particle)
{
    ToyModule modules[MODULES];
    for (uint32_t index = 0; index < MODULES; index++) {
        modules[index] = toy_module(index, toy->tilt);
    }
    const uint32_t first = toy->hits->len;
    g_array_append_val(toy->particles, particle);
    while (hypot(particle.at[0], particle.at[1]) < 75 && fabs(particle.at[2]) < 135 &&
           particle.at[0] * particle.p[0] + particle.at[1] * particle.p[1] >= 0) {
        toy_step(toy, modules, &particle);
    }
    return first;
}

/* A seed of the first hits on three layers, from row `first` on. */
static inline void toy_seed(Toy *toy, uint32_t first)
{
    for (uint32_t row = first, count = 0; count < 3; row++) {
        if (row == first || toy_layer(toy, row) != toy_layer(toy, row - 1)) {
            g_array_append_val(toy->seeds, row);
            count++;
        }
    }
}

/* Particles of 0.4 to 5 GeV up to eta = 3.2, each with a seed. */
static inline void toy_collide(Toy *toy, int count, double falloff)
{
    for (int i = 0; i < count; i++) {
        const double qpt = (i % 2 ? 1 : -1) * g_rand_double_range(toy->random, 0.2, 2.5);
        const double phi = g_rand_double_range(toy->random, -G_PI, G_PI);
        const double cot = sinh(g_rand_double_range(toy->random, -3.2, 3.2));
        Particle particle = particle_of(qpt, phi, cot, g_rand_double_range(toy->random, -8, 8));
        particle.falloff = falloff;
        toy_seed(toy, toy_shoot(toy, particle));
    }
}

static inline void toy_add_noise(Toy *toy, int count, uint32_t first_module, uint32_t end_module)
{
    for (int k = 0; k < count; k++) {
        ToyHit hit = {g_rand_int_range(toy->random, (int)first_module, (int)end_module),
                      .particle = NOISE};
        const ToyModule module = toy_module(hit.module, toy->tilt);
        const double u = g_rand_double_range(toy->random, -1, 1) * module.half_u;
        const double v = g_rand_double_range(toy->random, -1, 1) * module.half_v;
        for (int i = 0; i < 3; i++) {
            hit.at[i] = module.centre[i] + u * module.u[i] + v * module.v[i];
        }
        g_array_append_val(toy->hits, hit);
    }
}

static inline TestEvents *toy_events_new(double tilt)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    test_events_add(events, "geometry", &SgGeometry_schema, MODULES, 0, &geometry);
    float *const columns[][3] = {{geometry.x, geometry.y, geometry.z},
                                 {geometry.u_x, geometry.u_y, geometry.u_z},
                                 {geometry.v_x, geometry.v_y, geometry.v_z}};
    for (uint32_t row = 0; row < MODULES; row++) {
        const ToyModule module = toy_module(row, tilt);
        geometry.layer[row] = module.layer;
        geometry.in_barrel[row] = module.layer < BARRELS;
        geometry.half_u[row] = (float)module.half_u;
        geometry.half_v[row] = (float)module.half_v;
        for (int i = 0; i < 3; i++) {
            columns[0][i][row] = (float)module.centre[i];
            columns[1][i][row] = (float)module.u[i];
            columns[2][i][row] = (float)module.v[i];
        }
    }
    SgBeamSpot beam;
    test_events_add(events, "beam_spot", &SgBeamSpot_schema, 1, 0, &beam);
    beam.sigma_z[0] = 5;
    return events;
}

/* Appends the event, with the products `hits` and `ntuplets`, and returns the former. */
static inline SgHits toy_record(const Toy *toy, TestEvents *events)
{
    test_events_next(events);
    SgNtuplets seeds;
    test_events_add(events, "ntuplets", &SgNtuplets_schema, toy->seeds->len / 3, toy->seeds->len,
                    &seeds);
    for (uint32_t item = 0; item < toy->seeds->len; item++) {
        seeds.n_hits[item / 3] = 3;
        seeds.hits[item] = g_array_index(toy->seeds, uint32_t, item);
    }
    SgHits hits;
    test_events_add(events, "hits", &SgHits_schema, toy->hits->len, 0, &hits);
    for (uint32_t row = 0; row < toy->hits->len; row++) {
        const ToyHit *hit = toy_hit(toy, row);
        const ToyModule module = toy_module(hit->module, toy->tilt);
        hits.module[row] = hit->module;
        hits.x[row] = (float)hit->at[0];
        hits.y[row] = (float)hit->at[1];
        hits.z[row] = (float)hit->at[2];
        hits.var_x[row] = (float)(module.sigma_u * module.sigma_u);
        hits.var_y[row] = (float)(module.sigma_v * module.sigma_v);
    }
    return hits;
}

static inline TestEvents *toy_run(const Toy *toy, const char *chain, SgDevice device)
{
    g_autoptr(TestEvents) input = toy_events_new(toy->tilt);
    toy_record(toy, input);
    return test_run(chain, input, device);
}

static inline SgTracksIn tracks_in(const TestEvents *events, const char *label, uint32_t event)
{
    SgTracksIn tracks;
    test_events_view(events, label, event, &SgTracks_schema, &tracks);
    return tracks;
}

/* Whether a track has all the hits of one particle and no others, in the order of flight. */
static inline bool toy_is_perfect(const Toy *toy, const SgTracksIn *tracks, uint32_t track)
{
    const uint32_t *hits = tracks->hits + tracks->first_item[track];
    const int particle = toy_hit(toy, hits[0])->particle;
    uint32_t count = 0;
    for (uint32_t row = 0; row < toy->hits->len; row++) {
        if (toy_hit(toy, row)->particle == particle &&
            (count == tracks->n_hits[track] || hits[count++] != row)) {
            return false;
        }
    }
    return count == tracks->n_hits[track];
}

static inline uint32_t toy_count_perfect(const Toy *toy, const SgTracksIn *tracks)
{
    uint32_t count = 0;
    for (uint32_t track = 0; track < tracks->rows.count; track++) {
        count += toy_is_perfect(toy, tracks, track);
    }
    return count;
}

#endif

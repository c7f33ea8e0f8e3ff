/* What the simulation's tests share: a telescope to shoot at, and statistics. */
#ifndef TESTS_PLUGINS_SIMULATION_SUPPORT_H
#define TESTS_PLUGINS_SIMULATION_SUPPORT_H

#include "tests/support/harness.h"

#include <sagitta/schemas/digis.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/truth.h>

#include <math.h>

/* Declares `name`, a view of one event of a product. */
#define VIEW(View, name, events, label, event)                                                     \
    View##In name;                                                                                 \
    test_events_view(events, label, event, &View##_schema, &(name))

#define assert_near(value, expected, tolerance)                                                    \
    g_assert_cmpfloat_with_epsilon((double)(value), (double)(expected), (double)(tolerance))

/* The built-in detector, as modules of a chain. */
#define PHASE1_MODULES                                                                             \
    "geometry = { plugin = \"phase1_geometry\"; };"                                                \
    "pixel_sensors = { plugin = \"pixel_sensors\"; };"                                             \
    "field = { plugin = \"uniform_field\"; tesla = 3.8; };"

#define MUON_MASS 0.105658
#define THICKNESS 0.0285

static inline double norm(double x, double y, double z)
{
    return sqrt(x * x + y * y + z * z);
}

static inline double radius_of(double x, double y)
{
    return hypot(x, y);
}

static inline double angle_of(double x, double y)
{
    return atan2(y, x);
}

typedef struct {
    double n, sum, squares;
} Moments;

static inline void moments_add(Moments *moments, double value)
{
    moments->n++;
    moments->sum += value;
    moments->squares += value * value;
}

static inline double moments_mean(Moments moments)
{
    return moments.sum / moments.n;
}

static inline double moments_width(Moments moments)
{
    return sqrt(moments.squares / moments.n - pow(moments_mean(moments), 2));
}

static inline int order_doubles(const void *first, const void *second)
{
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Of an array of doubles, which it sorts. */
static inline double quantile(GArray *values, double share)
{
    g_assert_cmpuint(values->len, >=, 20);
    g_array_sort(values, order_doubles);
    return g_array_index(values, double, (guint)(share * values->len));
}

/* Planes of 1.62 by 6.48 cm at x = 1, 2, ... cm, with u = y, v = z and the normal along x. */
static inline TestEvents *new_telescope(uint32_t n_planes, float tesla)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    test_events_add(events, "geometry", &SgGeometry_schema, n_planes, 0, &geometry);
    for (uint32_t m = 0; m < n_planes; m++) {
        geometry.layer[m] = m;
        geometry.x[m] = (float)(m + 1);
        geometry.u_y[m] = geometry.v_z[m] = 1.0f;
        geometry.half_u[m] = 0.81f;
        geometry.half_v[m] = 3.24f;
        geometry.thickness[m] = (float)THICKNESS;
    }
    SgBeamSpot beam_spot;
    test_events_add(events, "beam_spot", &SgBeamSpot_schema, 1, 0, &beam_spot);
    SgField field;
    test_events_add(events, "field", &SgField_schema, 1, 0, &field);
    field.tesla[0] = tesla;
    return events;
}

/* A positive muon that would meet the first plane at (y, z) without a field. */
typedef struct {
    float momentum, y, z, dy_dx, dz_dx;
} Shot;

static inline void aim(SgParticles *particles, uint32_t row, Shot shot)
{
    const float px = shot.momentum / sqrtf(1 + shot.dy_dx * shot.dy_dx + shot.dz_dx * shot.dz_dx);
    particles->charge[row] = 1;
    particles->mass[row] = (float)MUON_MASS;
    particles->px[row] = px;
    particles->py[row] = px * shot.dy_dx;
    particles->pz[row] = px * shot.dz_dx;
    particles->vy[row] = shot.y - shot.dy_dx;
    particles->vz[row] = shot.z - shot.dz_dx;
}

static inline SgParticles add_event(TestEvents *events, uint32_t n_particles)
{
    SgParticles particles;
    test_events_next(events);
    test_events_add(events, "particles", &SgParticles_schema, n_particles, 0, &particles);
    return particles;
}

/* The chain for a telescope, to be freed; each argument holds settings of one module. */
static inline char *telescope_chain(const char *sensors, const char *simulation)
{
    return g_strdup_printf(
        "modules = { pixel_sensors = { plugin = \"pixel_sensors\"; %s };"
        "            digis = { plugin = \"simulate_pixels\"; secondaries = 0; %s }; };"
        "keep = [ \"digis\", \"digis.truth\", \"digis.crossings\" ];",
        sensors, simulation);
}

static inline TestEvents *run_once(const char *chain, const TestEvents *input)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    return test_run_with(chain, input, &options, NULL);
}

static inline TestEvents *run_telescope(const TestEvents *input, const char *simulation)
{
    g_autofree char *chain = telescope_chain("", simulation);
    return run_once(chain, input);
}

#endif

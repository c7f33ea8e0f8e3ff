/* The paths of simulated particles, against calculations in double precision with libm. */
#include "kernels/physics/simulation/flight.h"
#include "support.h"

typedef struct {
    double x, y, z;
} Point;

typedef struct {
    Point birth;
    double phi, radius, cot_theta; /* the radius is negative for a negative particle */
} Helix;

static Helix helix_of(const SgParticlesIn *particles, uint32_t p, Point beam_spot)
{
    const double pt = radius_of(particles->px[p], particles->py[p]);
    return (Helix){{beam_spot.x + (double)particles->vx[p], beam_spot.y + (double)particles->vy[p],
                    beam_spot.z + (double)particles->vz[p]},
                   angle_of(particles->px[p], particles->py[p]),
                   particles->charge[p] * pt / (0.00299792458 * 3.8),
                   (double)particles->pz[p] / pt};
}

/* After a transverse path of `arc`, going clockwise if the radius is positive. */
static Point helix_at(const Helix *helix, double arc)
{
    const double phi = helix->phi - arc / helix->radius;
    return (Point){helix->birth.x - helix->radius * (sin(phi) - sin(helix->phi)),
                   helix->birth.y + helix->radius * (cos(phi) - cos(helix->phi)),
                   helix->birth.z + arc * helix->cot_theta};
}

static Point to_local(const SgGeometryIn *g, uint32_t m, Point point)
{
    const Point d = {point.x - (double)g->x[m], point.y - (double)g->y[m],
                     point.z - (double)g->z[m]};
    const Point u = {g->u_x[m], g->u_y[m], g->u_z[m]};
    const Point v = {g->v_x[m], g->v_y[m], g->v_z[m]};
    return (Point){d.x * u.x + d.y * u.y + d.z * u.z, d.x * v.x + d.y * v.y + d.z * v.z,
                   d.x * (u.y * v.z - u.z * v.y) + d.y * (u.z * v.x - u.x * v.z) +
                       d.z * (u.x * v.y - u.y * v.x)};
}

typedef struct {
    double arc; /* first, for order_doubles() */
    uint32_t module;
    Point local;
} Passage;

static Passage bisect(const Helix *helix, const SgGeometryIn *geometry, uint32_t m, double near,
                      double far)
{
    const bool near_side = to_local(geometry, m, helix_at(helix, near)).z > 0;
    Passage passage = {.module = m};
    for (int i = 0; i < 30; i++) {
        passage.arc = (near + far) / 2;
        passage.local = to_local(geometry, m, helix_at(helix, passage.arc));
        *((passage.local.z > 0) == near_side ? &near : &far) = passage.arc;
    }
    return passage;
}

/* Whether a step from here could touch the module, which lies within 3.34 cm of its centre. */
static bool is_near(const SgGeometryIn *geometry, uint32_t m, Point point)
{
    return fabs(point.z - (double)geometry->z[m]) < 4 &&
           fabs(point.x - (double)geometry->x[m]) < 4 && fabs(point.y - (double)geometry->y[m]) < 4;
}

/* Tries every module at every few millimetres, for up to `max_turns` or a radius of 50 cm. */
static GArray *find_passages(const Helix *helix, const SgGeometryIn *geometry, double max_turns)
{
    GArray *passages = g_array_new(false, false, sizeof(Passage));
    const double step = 0.4 / hypot(1, helix->cot_theta);
    Point from = helix->birth;
    for (int k = 0; k * step < 2 * G_PI * max_turns * fabs(helix->radius) && fabs(from.z) < 55 &&
                    hypot(from.x, from.y) < 50;
         k++) {
        const Point to = helix_at(helix, (k + 1) * step);
        for (uint32_t m = 0; m < geometry->rows.count; m++) {
            if (!is_near(geometry, m, from) ||
                to_local(geometry, m, from).z * to_local(geometry, m, to).z > 0) {
                continue;
            }
            const Passage passage = bisect(helix, geometry, m, k * step, (k + 1) * step);
            if (fabs(passage.local.x) < 0.81 && fabs(passage.local.y) < 3.24) {
                g_array_append_val(passages, passage);
            }
        }
        from = to;
    }
    g_array_sort(passages, order_doubles);
    return passages;
}

/* From loopers to straight tracks, through barrels and tilted disks, with the beam off centre. */
static void test_helices_meet_every_module_on_their_way(void)
{
    g_autoptr(TestEvents) events = run_once(
        "modules = { input = { plugin = \"numbered_events\"; events = 1; };" PHASE1_MODULES
        "  beam_spot = { plugin = \"beam_spot\"; x = 0.1; y = -0.2; z = 1; };"
        "  particles = { plugin = \"particle_gun\"; count = 300; pt_min = 0.03; pt_max = 30; };"
        "  digis = { plugin = \"simulate_pixels\"; material = [0.0]; max_turns = 100; }; };"
        "keep = [ \"particles\", \"digis.crossings\" ];",
        NULL);
    VIEW(SgGeometry, geometry, events, "geometry", 0);
    VIEW(SgParticles, particles, events, "particles", 0);
    VIEW(SgCrossings, crossings, events, "digis.crossings", 0);
    uint32_t row = 0;
    for (uint32_t p = 0; p < particles.rows.count; p++) {
        const Helix helix = helix_of(&particles, p, (Point){0.1, -0.2, 1});
        g_autoptr(GArray) passages = find_passages(&helix, &geometry, 100);
        for (guint i = 0; i < passages->len; i++, row++) {
            const Passage *passage = &g_array_index(passages, Passage, i);
            g_assert_cmpuint(row, <, crossings.rows.count);
            g_assert_cmpuint(crossings.particle[row], ==, p);
            g_assert_cmpuint(crossings.module[row], ==, passage->module);
            const double tolerance = 5e-5 + 5e-6 * passage->arc;
            assert_near(crossings.local_x[row], passage->local.x, tolerance);
            assert_near(crossings.local_y[row], passage->local.y, tolerance);
        }
    }
    g_assert_cmpuint(row, ==, crossings.rows.count);
    g_assert_cmpuint(row, >, 4 * particles.rows.count);
}

/* Both ends of the arc are below the plane y = 9.9, which cuts the top off a circle of radius 10.
 */
static void test_grazing_arc(void)
{
    const SgRay start = {{-10 * sinf(0.2f), 10 * cosf(0.2f), 0}, {cosf(0.2f), sinf(0.2f), 0}};
    const SgArc arc = sg_arc(start, -0.1f, 4.0f);
    SgRectangle plane = {{0, 9.9f, 0}, {1, 0, 0}, {0, 0, -1}, {0, 1, 0}, 5, 5};
    assert_near(sg_arc_crossing(&arc, &plane), 10 * (0.2 - acos(0.99)), 1e-4);
    plane.centre.x = 5;
    assert_near(sg_arc_crossing(&arc, &plane), 10 * (0.2 + acos(0.99)), 1e-4);
    plane.centre.y = 10.01f;
    g_assert_cmpfloat(sg_arc_crossing(&arc, &plane), <, 0);
}

static double energy(const SgCrossingsIn *crossings, uint32_t row)
{
    const double pt = radius_of(crossings->px[row], crossings->py[row]);
    return norm(pt, crossings->pz[row], MUON_MASS);
}

static void check_matter(float momentum, float slope)
{
    enum { COUNT = 8000 };
    g_autoptr(TestEvents) input = new_telescope(3, 0.0f);
    SgParticles particles = add_event(input, COUNT);
    for (uint32_t p = 0; p < COUNT; p++) {
        aim(&particles, p, (Shot){.momentum = momentum, .dz_dx = slope});
    }
    g_autoptr(TestEvents) events = run_telescope(input, "material = [0.0, 0.02];");
    VIEW(SgCrossings, crossings, events, "digis.crossings", 0);
    g_assert_cmpuint(crossings.rows.count, ==, 3 * COUNT);

    const double stretch = hypot(1, slope);
    const double material = 0.02 * stretch;
    const double p = momentum;
    const double beta = p / hypot(p, MUON_MASS);
    Moments across = {0}, along = {0};
    for (uint32_t row = 0; row < 3 * COUNT; row += 3) {
        assert_near(crossings.local_x[row + 1], 0, 1e-6);
        moments_add(&across, (double)crossings.local_x[row + 2] / stretch);
        moments_add(&along, angle_of(1, crossings.local_y[row + 2] - crossings.local_y[row + 1]));
        /* Silicon: at least 1.664 MeV cm^2/g, and 21.82 g/cm^2 in a radiation length. */
        assert_near(energy(&crossings, row + 1) - energy(&crossings, row + 2),
                    1.664e-3 * 21.82 * material / (beta * beta), 2e-5);
    }
    const double highland =
        0.0136 / (beta * p) * sqrt(material) * (1 + 0.038 * log(material / (beta * beta)));
    assert_near(moments_width(across) / highland, 1, 0.025);
    assert_near(moments_width(along) / highland, 1, 0.025);
    assert_near(moments_mean(along), angle_of(1, slope), 0.04 * highland);
}

static void test_scattering_and_energy_loss(void)
{
    check_matter(5.0f, 0.0f);
    check_matter(0.15f, 0.0f);
    check_matter(1.0f, 1.0f);
}

static void test_particles_that_leave_nothing(void)
{
    g_autoptr(TestEvents) input = new_telescope(3, 3.8f);
    SgParticles particles = add_event(input, 5);
    for (uint32_t p = 0; p < 5; p++) {
        aim(&particles, p, (Shot){.momentum = 10});
    }
    particles.charge[0] = 0;
    particles.px[1] = 0;
    particles.px[2] = 0.002f; /* circles for ever */
    particles.vz[3] = 1e30f;  /* never arrives */
    particles.pz[3] = -1e6f;
    particles.px[4] = -10;
    add_event(input, 0);
    g_autofree char *chain = telescope_chain("", "");
    g_autoptr(TestEvents) events = test_run(chain, input, SG_DEVICE_CPU);
    for (uint32_t event = 0; event < 2; event++) {
        g_assert_cmpuint(test_events_rows(events, "digis.crossings", event), ==, 0);
        g_assert_cmpuint(test_events_rows(events, "digis", event), ==, 0);
    }
}

static void test_slow_particle_stops(void)
{
    g_autoptr(TestEvents) input = new_telescope(3, 0.0f);
    SgParticles particles = add_event(input, 1);
    aim(&particles, 0, (Shot){.momentum = 0.02f});
    g_autoptr(TestEvents) events = run_telescope(input, "");
    g_assert_cmpuint(test_events_rows(events, "digis.crossings", 0), ==, 1);
}

static void test_impossible_particle(void)
{
    g_autoptr(TestEvents) input = new_telescope(1, 0.0f);
    SgParticles particles = add_event(input, 2);
    aim(&particles, 1, (Shot){.momentum = 1e30f});
    g_autofree char *chain = telescope_chain("", "");
    test_assert_refused(chain, input, SG_DEVICE_CPU, SG_FAILED, "*particle 1 has an impossible*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/transport/helices", test_helices_meet_every_module_on_their_way);
    g_test_add_func("/transport/grazing", test_grazing_arc);
    g_test_add_func("/transport/matter", test_scattering_and_energy_loss);
    g_test_add_func("/transport/nothing", test_particles_that_leave_nothing);
    g_test_add_func("/transport/stopping", test_slow_particle_stops);
    g_test_add_func("/transport/impossible", test_impossible_particle);
    return g_test_run();
}

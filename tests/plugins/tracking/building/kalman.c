/* The filter's steps against integration and linear algebra in double precision. */
#include "kernels/physics/kalman/kalman_ends.h"
#include "kernels/physics/kalman/layer_walk.h"
#include "particle.h"

#define N SG_K_PARAMETERS
#define assert_near(found, expected, tolerance)                                                    \
    g_assert_cmpfloat_with_epsilon((double)(found), (double)(expected), (tolerance))

static SgVec3 space_of(const double v[3])
{
    return sg_vec3((float)v[0], (float)v[1], (float)v[2]);
}

static SgKalman state_of(const Particle *particle)
{
    double field[3];
    solenoid_at(particle->falloff, particle->at, field);
    const double pt = hypot(particle->p[0], particle->p[1]);
    return (SgKalman){.helix = {space_of(particle->at), (float)(particle->p[0] / pt),
                                (float)(particle->p[1] / pt), (float)(particle->p[2] / pt),
                                (float)(particle->charge / pt), space_of(field)}};
}

static Particle flown_far(Particle particle, double length)
{
    for (int step = 0; step < 100; step++) {
        particle = flown(particle, length / 100);
    }
    return particle;
}

/* The parameters of a particle that is near a state, relative to it. */
static void deviation(Particle particle, const SgHelix *from, double result[N])
{
    const double at[] = {from->at.x, from->at.y, from->at.z};
    const double ahead[] = {from->cos, from->sin, 0}, left[] = {-from->sin, from->cos, 0};
    particle = landed(particle, at, ahead);
    const double pt = hypot(particle.p[0], particle.p[1]);
    result[SG_K_PHI] = atan2(dot(particle.p, left), dot(particle.p, ahead));
    result[SG_K_QPT] = particle.charge / pt - (double)from->qpt;
    result[SG_K_COT] = particle.p[2] / pt - (double)from->cot;
    result[SG_K_D] = height_over(&particle, at, left);
    result[SG_K_Z] = particle.at[2] - at[2];
}

/* In a uniform field to rounding; in one that changes, well within what a module scatters. */
static void test_move(void)
{
    static const struct {
        double qpt, cot, length, falloff, angle, distance;
    } cases[] = {
        {1, 0.3, 30, 0, 1e-6, 2e-5}, {-6, -1, 50, 0, 2e-6, 4e-5}, {1e-4, 2, 100, 0, 1e-6, 5e-5},
        {3, 20, -40, 0, 2e-6, 5e-5}, {1, 3, 30, 0.2, 3e-4, 2e-3}, {-2, -1, -15, 0.2, 3e-4, 2e-3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Particle start = particle_of(cases[i].qpt, 0.7, cases[i].cot, 100);
        start.at[0] = 30;
        start.falloff = cases[i].falloff;
        const Particle end = flown_far(start, cases[i].length);
        const SgHelix goal = state_of(&end).helix;
        SgKalman state = state_of(&start);
        sg_kalman_move(&state, sg_helix_path_to(&state.helix, goal.at), goal.field);
        double off[N];
        deviation(end, &state.helix, off);
        assert_near(off[SG_K_PHI], 0, cases[i].angle);
        assert_near(off[SG_K_COT], 0, cases[i].angle * (1 + cases[i].cot * cases[i].cot));
        assert_near(off[SG_K_QPT], 0, cases[i].angle * 3);
        assert_near(off[SG_K_D], 0, cases[i].distance);
        assert_near(off[SG_K_Z], 0, cases[i].distance * (1 + fabs(cases[i].cot)));
    }
}

/* A covariance that is the square of one shift must become the square of the shifted track's. */
static void test_jacobian(void)
{
    const double qpt = -4, phi = 2, cot = 1.5, length = 70, size = 1e-4;
    const Particle start = particle_of(qpt, phi, cot, 0), end = flown_far(start, length);
    for (int trial = 0; trial < 20; trial++) {
        double shift[N], plain[N], shifted[N];
        for (int i = 0; i < N; i++) {
            shift[i] =
                g_test_rand_double_range(-1, 1) * (i <= SG_K_COT && i != SG_K_QPT ? 0.05 : 1);
        }
        Particle other = particle_of(qpt + size * shift[SG_K_QPT], phi + size * shift[SG_K_PHI],
                                     cot + size * shift[SG_K_COT], size * shift[SG_K_Z]);
        other.at[0] = -size * shift[SG_K_D] * sin(phi);
        other.at[1] = size * shift[SG_K_D] * cos(phi);
        SgKalman state = state_of(&start);
        for (int i = 0; i < N * N; i++) {
            SG_COV(&state, i / N, i % N) = (float)(shift[i / N] * shift[i % N]);
        }
        sg_kalman_move(&state, (float)(length / hypot(1, cot)), state.helix.field);
        deviation(end, &state.helix, plain);
        deviation(flown_far(other, length), &state.helix, shifted);
        for (int i = 0; i < N * N; i++) {
            const double expected =
                (shifted[i / N] - plain[i / N]) * (shifted[i % N] - plain[i % N]) / (size * size);
            assert_near(SG_COV(&state, i / N, i % N), expected, 2e-3 * (1 + fabs(expected)));
        }
    }
}

/* A state that flies along x, with wide and correlated errors. */
static SgKalman uncertain_state(void)
{
    const Particle particle = particle_of(2, 0, 0.8, 0);
    SgKalman state = state_of(&particle);
    static const float variances[N] = {1e-4f, 1e-2f, 1e-4f, 1e-3f, 1e-2f};
    for (int i = 0; i < N; i++) {
        SG_COV(&state, i, i) = variances[i];
    }
    sg_kalman_move(&state, 10, state.helix.field);
    state.helix = state_of(&particle).helix;
    return state;
}

/* A strip 10 cm long and 20 um sharp, on a module that is tilted about two axes. */
static const SgMeasurement strip = {
    {0, 0.05f, -0.2f}, {0.48f, 0.8f, 0.36f}, {-0.6f, 0.0f, 0.8f}, 4e-6f, 9};

static void add_hit(SgKalman *state, const SgMeasurement *hit, SgVec3 field, SgMaterial material)
{
    sg_kalman_move(state, sg_helix_path_to(&state->helix, hit->at), field);
    sg_kalman_update(state, hit, material);
}

static void test_update(void)
{
    const SgKalman before = uncertain_state();
    const float cot = before.helix.cot;
    const double u[] = {strip.u.y, strip.u.z - cot * strip.u.x};
    const double v[] = {strip.v.y, strip.v.z - cot * strip.v.x};
    const double r[] = {strip.at.y, strip.at.z};
    double s[2][2];
    for (int i = 0; i < 4; i++) {
        s[i / 2][i % 2] = (double)SG_COV(&before, SG_K_D + i / 2, SG_K_D + i % 2) +
                          (double)strip.var_u * u[i / 2] * u[i % 2] +
                          (double)strip.var_v * v[i / 2] * v[i % 2];
    }
    const double det = s[0][0] * s[1][1] - s[0][1] * s[1][0];
    const double w[2][2] = {{s[1][1] / det, -s[0][1] / det}, {-s[1][0] / det, s[0][0] / det}};
    double gain[N][2];
    for (int i = 0; i < 2 * N; i++) {
        gain[i / 2][i % 2] = (double)SG_COV(&before, i / 2, SG_K_D) * w[0][i % 2] +
                             (double)SG_COV(&before, i / 2, SG_K_Z) * w[1][i % 2];
    }

    SgKalman after = before;
    add_hit(&after, &strip, before.helix.field, sg_material(0, 0));
    const float shifts[N] = {after.helix.sin, after.helix.qpt - 2, after.helix.cot - cot,
                             after.helix.at.y, after.helix.at.z};
    for (int i = 0; i < N; i++) {
        assert_near(shifts[i], gain[i][0] * r[0] + gain[i][1] * r[1], 1e-6);
        for (int k = 0; k < N; k++) {
            const double expected = (double)SG_COV(&before, i, k) -
                                    gain[i][0] * (double)SG_COV(&before, SG_K_D, k) -
                                    gain[i][1] * (double)SG_COV(&before, SG_K_Z, k);
            assert_near(SG_COV(&after, i, k), expected,
                        1e-5 * sqrt((double)(SG_COV(&after, i, i) * SG_COV(&after, k, k))));
        }
    }
    assert_near(after.chi2,
                w[0][0] * r[0] * r[0] + 2 * w[0][1] * r[0] * r[1] + w[1][1] * r[1] * r[1], 1e-5);
    assert_near(after.area2, det, 1e-5 * det);
}

static void test_match(void)
{
    for (int along = -1; along <= 1; along++) {
        SgKalman state = uncertain_state();
        SgMeasurement hit = strip;
        hit.at = sg_vec3((float)along, 0.25f, 1.0f);
        const SgMatch match = sg_kalman_match(&state, sg_helix_curvature(&state.helix), &hit);
        sg_kalman_move(&state, sg_helix_path_to_module(&state.helix, &hit), state.helix.field);
        sg_kalman_update(&state, &hit, sg_material(0, 0));
        assert_near(match.chi2 / state.chi2, 1, 0.03);
        assert_near(match.area2 / state.area2, 1, 0.03);
    }
}

static const SgLayer layers[] = {
    {{5, 0.1f, -30, 30, true}, .index = 0},  {{15, 0.1f, -30, 30, true}, .index = 1},
    {{40, 0.1f, -70, 70, true}, .index = 2}, {{-40, 0.1f, 4, 20, false}, .index = 0},
    {{40, 0.1f, 4, 20, false}, .index = 1},  {{80, 0.1f, 20, 60, false}, .index = 2},
};

static void assert_walk(double qpt, double cot, const char *expected)
{
    const SgLayers all = {layers, (const uint32_t[]){0, 1, 2}, (const uint32_t[]){3, 4, 5}, 3, 3};
    const Particle particle = flown_far(particle_of(qpt, 1, cot, 0), 5 * hypot(1, cot));
    SgKalman state = state_of(&particle);
    SgWalk walk = sg_walk_from(&all, &state.helix, 0, 1);
    g_autoptr(GString) found = g_string_new(NULL);
    for (;;) {
        const SgCrossing crossing = sg_walk_on(&all, &state.helix, &walk, 1, SG_OUT_OF_REACH);
        if (crossing.layer == SG_NONE) {
            break;
        }
        g_string_append_printf(found, crossing.on_edge ? "(%u)" : "%u", crossing.layer);
        sg_kalman_move(&state, crossing.path, state.helix.field);
        const SgVec3 at = state.helix.at;
        const SgLayerShape *layer = &layers[crossing.layer].shape;
        assert_near(layer->is_barrel ? hypotf(at.x, at.y) : at.z, layer->position, 0.02);
        assert_near(sg_vec3_length(sg_vec3_step(at, crossing.at, -1)), 0, 0.05);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void test_walk(void)
{
    assert_walk(0.1, 0, "12");
    assert_walk(-5, 0.5, "12");
    assert_walk(10, 0.1, "1"); /* it curls within 33 cm */
    assert_walk(0.1, 1.9, "15");
    assert_walk(0.1, 2, "(1)(4)5");
    assert_walk(1, 3, "45");
    assert_walk(1, -3, "3");
    assert_walk(1, 5, "4");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kalman/move", test_move);
    g_test_add_func("/kalman/jacobian", test_jacobian);
    g_test_add_func("/kalman/update", test_update);
    g_test_add_func("/kalman/match", test_match);
    g_test_add_func("/kalman/walk", test_walk);
    return g_test_run();
}

/* The plugin `jets`, against the definition in double precision. */
#include "tests/plugins/analysis/particles.h"

#include <sagitta/schemas/jets.h>

#define CHAIN                                                                                      \
    "modules = { jets = { plugin = \"jets\"; particles = \"candidates\"; %s }; };"                 \
    "keep = [\"jets\"];"

typedef struct {
    double px, py, pz, energy;
    double rapidity, phi, weight;
    bool is_open;
} Sum;

static void complete(Sum *sum, double power)
{
    sum->rapidity = atanh(sum->pz / sum->energy);
    sum->phi = atan2(sum->py, sum->px);
    sum->weight = pow(hypot(sum->px, sum->py), power);
}

static double distance_between(const Sum *a, const Sum *b, double radius)
{
    const double turn = fabs(a->phi - b->phi), d_phi = MIN(turn, 2 * G_PI - turn);
    const double d_rapidity = a->rapidity - b->rapidity;
    return a == b ? a->weight
                  : MIN(a->weight, b->weight) * (d_rapidity * d_rapidity + d_phi * d_phi) /
                        (radius * radius);
}

/* Tries every pair at every step. Particle i ends up in sums[owner[i]]. */
static void cluster_plainly(Sum *sums, uint32_t *owner, uint32_t n, double power, double radius)
{
    for (uint32_t step = 0; step < n; step++) {
        double least = HUGE_VAL;
        uint32_t a = 0, b = 0;
        for (uint32_t i = 0; i < n; i++) {
            for (uint32_t j = i; sums[i].is_open && j < n; j++) {
                const double distance =
                    sums[j].is_open ? distance_between(&sums[i], &sums[j], radius) : HUGE_VAL;
                if (distance < least) {
                    least = distance, a = i, b = j;
                }
            }
        }
        sums[b].is_open = false;
        if (a != b) {
            sums[a].px += sums[b].px, sums[a].py += sums[b].py, sums[a].pz += sums[b].pz;
            sums[a].energy += sums[b].energy;
            complete(&sums[a], power);
            for (uint32_t i = 0; i < n; i++) {
                owner[i] = owner[i] == b ? a : owner[i];
            }
        }
    }
}

static void check_event(const SgCandidatesIn *in, const SgJetsIn *jets, double power, double radius)
{
    const uint32_t n = in->rows.count;
    g_autofree Sum *sums = g_new0(Sum, n + 1);
    g_autofree uint32_t *owner = g_new0(uint32_t, n + 1);
    for (uint32_t i = 0; i < n; i++) {
        const double pt = in->pt[i], eta = in->eta[i], phi = in->phi[i];
        sums[i] = (Sum){pt * cos(phi), pt * sin(phi), pt * sinh(eta),
                        hypot(pt * cosh(eta), in->mass[i]), .is_open = true};
        complete(&sums[i], power);
        owner[i] = i;
    }
    cluster_plainly(sums, owner, n, power, radius);
    g_assert_cmpuint(jets->items.count, ==, n);
    for (uint32_t jet = 0; jet < jets->rows.count; jet++) {
        const uint32_t *rows = jets->constituents + jets->first_item[jet];
        uint32_t count = 0;
        for (uint32_t i = 0; i < n; i++) {
            if (owner[i] == owner[rows[0]]) {
                g_assert_cmpuint(count, <, jets->n_constituents[jet]);
                g_assert_cmpuint(rows[count++], ==, i);
            }
        }
        g_assert_cmpuint(count, ==, jets->n_constituents[jet]);
        const Sum sum = sums[owner[rows[0]]];
        const double pt = hypot(sum.px, sum.py), p = hypot(pt, sum.pz);
        const double mass = sqrt((sum.energy - p) * (sum.energy + p));
        g_assert_cmpfloat_with_epsilon((double)jets->pt[jet], pt, 1e-4 * pt);
        g_assert_cmpfloat_with_epsilon((double)jets->eta[jet], asinh(sum.pz / pt), 1e-4);
        g_assert_cmpfloat_with_epsilon(remainder((double)jets->phi[jet] - sum.phi, 2 * G_PI), 0,
                                       1e-4);
        g_assert_cmpfloat_with_epsilon((double)jets->mass[jet], mass, 1e-3 * (1 + mass));
        g_assert_true(jet == 0 || jets->pt[jet] <= jets->pt[jet - 1]);
    }
}

static TestEvents *run_jets(const char *settings, const TestEvents *input, SgDevice device)
{
    g_autofree char *chain = g_strdup_printf(CHAIN, settings);
    return test_run(chain, input, device);
}

static void test_definition(SgDevice device)
{
    static const struct {
        const char *name;
        double power;
    } algorithms[] = {{"anti_kt", -2}, {"kt", 2}, {"cambridge", 0}};
    const uint32_t counts[] = {200, 0, 1, 2, 7, 8, 50};
    const double radii[] = {0.05, 0.4, 1.2, 2.5, 10};
    g_autoptr(TestEvents) input = test_events_new();
    for (size_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        add_random_particles(input, counts[event]);
    }
    for (size_t k = 0; k < G_N_ELEMENTS(algorithms) * G_N_ELEMENTS(radii); k++) {
        const size_t which = k % G_N_ELEMENTS(algorithms);
        const double radius = radii[k / G_N_ELEMENTS(algorithms)];
        g_autofree char *settings = g_strdup_printf("algorithm = \"%s\"; radius = %g; pt_min = 0;",
                                                    algorithms[which].name, radius);
        g_autoptr(TestEvents) result = run_jets(settings, input, device);
        for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
            SgCandidatesIn particles;
            SgJetsIn jets;
            test_events_view(input, "candidates", event, &SgCandidates_schema, &particles);
            test_events_view(result, "jets", event, &SgJets_schema, &jets);
            check_event(&particles, &jets, algorithms[which].power, radius);
        }
    }
}

static void test_odd_particles(SgDevice device)
{
    const Particle particles[] = {
        {3, 1, 2, 0},      {3, 1, 2, 0},      {3, 1, 2, 0}, /* identical */
        {0, 0.1f, 0, 0},                                    /* no energy */
        {0, 5, 3, 2},                                       /* at rest, so near the next */
        {20, 0, 0.1f, 0},  {4.9f, -2, -2, 0},               /* the last is below pt_min */
        {5, -3, 0, -0.5f},
    };
    g_autoptr(TestEvents) input = test_events_new();
    add_particles(input, particles, G_N_ELEMENTS(particles));
    g_autoptr(TestEvents) result = run_jets("", input, device);
    SgJetsIn jets;
    test_events_view(result, "jets", 0, &SgJets_schema, &jets);
    const uint32_t sizes[] = {2, 3, 1}, rows[] = {4, 5, 0, 1, 2, 7};
    g_assert_cmpmem(jets.n_constituents, jets.rows.count * sizeof *sizes, sizes, sizeof sizes);
    g_assert_cmpmem(jets.constituents, jets.items.count * sizeof *rows, rows, sizeof rows);
    g_assert_cmpfloat_with_epsilon(jets.mass[0], sqrt(22 * 22 - 20 * 20), 1e-4);
    g_assert_cmpfloat_with_epsilon(jets.pt[1], 9, 1e-5);
    g_assert_cmpfloat_with_epsilon(jets.mass[1], 0, 1e-4);
    g_assert_cmpfloat(jets.mass[2], ==, 0.5f);
}

static void test_refusals(SgDevice device)
{
    static const struct {
        Particle particle;
        const char *pattern;
    } cases[] = {
        {{-1, 0, 0, 0}, "*particle 1 has a negative pt*"},
        {{1e-25f, 1, 0, 0}, "*particle 1 needs a pt of 0, or of at least 1e-15 GeV*"},
        {{1e-6f, 21, 0, 0}, "*particle 1 needs |eta| up to 20*"},
        {{1, 0, 0, 1e30f}, "*particle 1 has an energy above*"},
    };
    g_autofree char *chain = g_strdup_printf(CHAIN, "");
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autoptr(TestEvents) input = test_events_new();
        add_particles(input, (Particle[]){{1, 0, 0, 0}, cases[k].particle}, 2);
        test_assert_refused(chain, input, device, SG_FAILED, cases[k].pattern);
    }
}

int main(int argc, char **argv)
{
    property_init(argc, argv);
    test_add_on_both_devices("/jets/definition", test_definition);
    test_add_on_both_devices("/jets/odd-particles", test_odd_particles);
    test_add_on_both_devices("/jets/refusals", test_refusals);
    return g_test_run();
}

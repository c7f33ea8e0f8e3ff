/* The graded method of the plugin `tracks`. Tracks of equal pT and eta are twins. */
#include "tests/plugins/tracking/tracks/candidates.h"

#define CHECK(settings, candidates)                                                                \
    check_candidates("tracks", "method = \"graded\";" settings, device, candidates,                \
                     G_N_ELEMENTS(candidates))

/* The limit is 7.2 + 2.16742 * log2 pT, with the logarithm in steps. */
static void test_classes(SgDevice device)
{
    const Candidate candidates[] = {
        {HIGH_PURITY, .hits = {1, 2, 3}, .pt = 1.24f, .chi2 = 7.54f},
        {STRICT, .hits = {11, 12, 13}, .pt = 1.24f, .chi2 = 7.55f},
        {HIGH_PURITY, .hits = {21, 22, 23}, .pt = 1.25f, .chi2 = 8.17f},
        {STRICT, .hits = {31, 32, 33}, .pt = 1.49f, .chi2 = 8.19f},
        {HIGH_PURITY, .hits = {41, 42, 43}, .pt = 0.75f, .chi2 = 6.53f},
        {STRICT, .hits = {51, 52, 53}, .pt = 0.75f, .chi2 = 6.54f},
        {HIGH_PURITY, .hits = {61, 62, 63}, .pt = 7.5f, .chi2 = 13.48f},
        {STRICT, .hits = {71, 72, 73}, .pt = 7.5f, .chi2 = 13.50f},
        {HIGH_PURITY, .hits = {81, 82, 83}, .pt = 500, .chi2 = 14.68f},
        {STRICT, .hits = {91, 92, 93}, .pt = 500, .chi2 = 14.69f},
        {TIGHT, .hits = {101, 102, 103}, .tip = 0.4f},
        {HIGH_PURITY, .hits = {111, 112, 113, 114}, .tip = 0.4f},
        {TIGHT, .hits = {121, 122, 123, 124}, .pt = 0.2f},
        {TIGHT, .hits = {131, 132, 133, 134}, .zip = 13},
        {DROPPED, .hits = {141, 142}},
    };
    CHECK("", candidates);
}

static void test_tight_needs_momentum_and_score(SgDevice device)
{
    const Candidate candidates[] = {
        {HIGH_PURITY, .hits = {1, 2, 3}, .score = 1},
        {STRICT, .hits = {11, 12, 13}, .score = 0.9f},
        {STRICT, .hits = {21, 22, 23}, .pt = 11, .score = 20},
    };
    CHECK("scores = \"scores\"; pt_error_max = 0.1;", candidates);
}

static void test_quality_min(SgDevice device)
{
    Candidate candidates[] = {
        {DROPPED, .hits = {1, 2, 3}, .chi2 = 50},
        {TIGHT, .hits = {11, 12, 13}, .tip = 0.4f},
        {HIGH_PURITY, .hits = {21, 22, 23}},
        {DROPPED, .hits = {21, 24, 25}, .pt = 1, .tip = 0.1f},
    };
    CHECK("quality_min = \"tight\";", candidates);
    candidates[1].expected = DROPPED;
    CHECK("quality_min = \"high_purity\";", candidates);
}

/* Five errors of a difference are 0.0707. */
static void test_twins(SgDevice device)
{
    const Candidate candidates[] = {
        {HIGH_PURITY, .hits = {1, 2, 3, 4}, .pt = 1},
        {DROPPED, .hits = {1, 12, 13, 14}, .pt = 1 / 1.07f, .eta = 0.07f, .tip = 0.1f},
        {HIGH_PURITY, .hits = {21, 2, 23, 24}, .pt = 1 / 0.929f, .tip = 0.1f},
        {HIGH_PURITY, .hits = {31, 32, 3, 34}, .pt = 1, .eta = -0.071f, .tip = 0.1f},
        {HIGH_PURITY, .hits = {41, 42, 43, 4}, .pt = 1, .is_negative = true, .tip = 0.1f},
        /* It is cot(theta) that must agree: here it differs by 0.075 and by 0.068. */
        {HIGH_PURITY, .hits = {51, 52, 53, 54}, .eta = 2},
        {HIGH_PURITY, .hits = {51, 62, 63, 64}, .eta = 2.02f, .tip = 0.1f},
        {DROPPED, .hits = {71, 72, 73, 54}, .eta = 1.982f, .tip = 0.1f},
    };
    CHECK("", candidates);
}

static void test_shared_doublets(SgDevice device)
{
    const Candidate candidates[] = {
        /* Of twins the higher quality stays, then the smaller |tip|, then the earlier row. */
        {DROPPED, .hits = {1, 2, 3, 4, 5}, .chi2 = 50},
        {HIGH_PURITY, .hits = {1, 2, 6, 7}, .tip = 0.1f},
        {DROPPED, .hits = {11, 12, 13, 14}, .tip = -0.2f},
        {HIGH_PURITY, .hits = {11, 12, 15, 16}, .tip = 0.1f},
        {HIGH_PURITY, .hits = {21, 22, 23, 24}},
        {DROPPED, .hits = {21, 22, 25, 26}},
        /* Other losers are ambiguous. */
        {LOOSE, .hits = {31, 32, 33, 34}, .pt = 1, .chi2 = 50},
        {HIGH_PURITY, .hits = {31, 32, 35, 36}, .pt = 2, .tip = 0.1f},
        {LOOSE, .hits = {31, 32, 37, 38}, .pt = 4, .tip = 0.2f},
        /* A duplicate makes nobody ambiguous. */
        {HIGH_PURITY, .hits = {41, 42, 43, 44}},
        {DROPPED, .hits = {41, 42, 45, 46}, .tip = 0.1f},
        {HIGH_PURITY, .hits = {51, 52, 45, 46}, .pt = 1, .tip = 0.2f},
    };
    CHECK("", candidates);
}

static void test_shared_hits(SgDevice device)
{
    const Candidate candidates[] = {
        /* Of twins the one with more layers stays, however many hits the other has. */
        {STRICT, .hits = {1, 2, 3, 4}, .chi2 = 50},
        {DROPPED, .hits = {1, 12, 22, 13, 23}},
        /* Only a high-purity track ousts any shorter one. */
        {HIGH_PURITY, .hits = {31, 32, 33, 34}, .tip = 0.1f},
        {DROPPED, .hits = {31, 42, 43}, .pt = 1},
        {TIGHT, .hits = {51, 52, 53, 54}, .tip = 0.6f},
        {HIGH_PURITY, .hits = {51, 62, 63}, .pt = 1},
        /* A triplet is ambiguous unless it is nearest to the beam, of whatever quality. */
        {STRICT, .hits = {71, 72, 73, 74}, .chi2 = 50},
        {LOOSE, .hits = {71, 82, 83}, .pt = 1, .tip = 0.1f},
        {HIGH_PURITY, .hits = {91, 92, 93}},
        {LOOSE, .hits = {101, 102, 93}, .pt = 1, .tip = 0.1f},
    };
    CHECK("", candidates);
}

static void test_exemption(SgDevice device)
{
    Candidate candidates[] = {
        {HIGH_PURITY, .hits = {10, 11, 12, 13, 14}},
        {DROPPED, .hits = {10, 21, 22, 23}, .pt = 1},
        {DROPPED, .hits = {30, 11, 32, 33}, .pt = 4},
        {DROPPED, .hits = {10, 41, 42}, .pt = 0.6f, .tip = 0.1f},
    };
    CHECK("", candidates);
    candidates[1].expected = HIGH_PURITY;
    CHECK("exempt_above_layers = 3;", candidates);
    candidates[2].expected = HIGH_PURITY;
    candidates[3].expected = LOOSE;
    CHECK("dominant_layers = 6;", candidates);
}

static void test_scores(SgDevice device)
{
    const Candidate candidates[] = {
        {DROPPED, .hits = {1, 2, 3, 4}, .score = 1},
        {HIGH_PURITY, .hits = {1, 2, 5, 6}, .tip = 0.1f, .score = 2},
        {DROPPED, .hits = {11, 12, 13, 14}, .score = -1},
        {HIGH_PURITY, .hits = {11, 15, 16}},
    };
    CHECK("tight_score_min = -10; scores = \"scores\"; score_min = 0;", candidates);
}

/* 1100 twins on one hit, on either side of an empty event. */
static void test_crowding(SgDevice device)
{
    enum { CROWD = 1100, WINNER = 1050 };
    g_autofree Candidate *candidates = g_new0(Candidate, CROWD);
    for (uint32_t k = 0; k < CROWD; k++) {
        candidates[k] =
            (Candidate){k == WINNER ? HIGH_PURITY : DROPPED, .hits = {100 * k + 1, 100 * k + 2, 3},
                        .tip = k == WINNER ? 0.01f : 0.02f};
    }
    g_autoptr(TestEvents) input = candidate_events_new();
    add_candidates(input, candidates, CROWD);
    add_candidates(input, NULL, 0);
    add_candidates(input, candidates, CROWD);
    g_autofree char *chain = chain_of("tracks", "method = \"graded\";");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    assert_verdicts(result, 0, candidates, CROWD);
    assert_verdicts(result, 1, NULL, 0);
    assert_verdicts(result, 2, candidates, CROWD);
}

static void test_bad_parameters(void)
{
    check_refused("tracks", "log2_steps = [0.5];", "*4 steps, not 1*");
    check_refused("tracks", "method = \"graded\"; chi2_pt_max = 1;", "*must be above 1*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/tracks/graded/classes", test_classes);
    test_add_on_both_devices("/tracks/graded/quality-min", test_quality_min);
    test_add_on_both_devices("/tracks/graded/twins", test_twins);
    test_add_on_both_devices("/tracks/graded/shared-doublets", test_shared_doublets);
    test_add_on_both_devices("/tracks/graded/shared-hits", test_shared_hits);
    test_add_on_both_devices("/tracks/graded/exemption", test_exemption);
    test_add_on_both_devices("/tracks/graded/scores", test_scores);
    test_add_on_both_devices("/tracks/graded/crowding", test_crowding);
    g_test_add_func("/tracks/graded/bad-parameters", test_bad_parameters);
    test_add_on_both_devices("/tracks/graded/tight", test_tight_needs_momentum_and_score);
    return g_test_run();
}

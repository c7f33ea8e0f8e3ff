/* The basic method of the plugin `tracks`. */
#include "tests/plugins/tracking/tracks/candidates.h"

#include <sagitta/schemas/track_scores.h>

#include <math.h>

#define CHECK(settings, candidates)                                                                \
    check_candidates("tracks", settings, device, candidates, G_N_ELEMENTS(candidates))

static void test_region(SgDevice device)
{
    const Candidate candidates[] = {
        {KEPT, .hits = {1, 2, 3}, .pt = 0.501f, .tip = -0.299f, .zip = 11.99f},
        {DROPPED, .hits = {11, 12, 13}, .pt = 0.5f},
        {DROPPED, .hits = {21, 22, 23}, .tip = -0.3f},
        {DROPPED, .hits = {31, 32, 33}, .zip = -12.0f},
        {KEPT, .hits = {41, 42, 43, 44}, .pt = 0.301f, .tip = 0.499f, .zip = -11.99f},
        {DROPPED, .hits = {51, 52, 53, 54}, .pt = 0.3f},
        {DROPPED, .hits = {61, 62, 63, 64}, .tip = 0.5f},
        {DROPPED, .hits = {71, 72, 73, 74}, .zip = 12.0f},
        {DROPPED, .hits = {81, 82}},
        {DROPPED, .hits = {0}},
    };
    CHECK("", candidates);
}

/* By default the limit is 13.506 at 1 GeV, 27.976 at 5 GeV, and 32.612 from 10 GeV on. */
static void test_chi2(SgDevice device)
{
    const Candidate candidates[] = {
        {KEPT, .hits = {1, 2, 3}, .pt = 1, .chi2 = 13.50f},
        {DROPPED, .hits = {11, 12, 13}, .pt = 1, .chi2 = 13.51f},
        {KEPT, .hits = {21, 22, 23, 24}, .pt = 5, .chi2 = 27.97f},
        {DROPPED, .hits = {31, 32, 33, 34}, .pt = 5, .chi2 = 27.98f},
        {KEPT, .hits = {41, 42, 43, 44}, .pt = 1e4f, .chi2 = 32.61f},
        {DROPPED, .hits = {51, 52, 53, 54}, .pt = 1e4f, .chi2 = 32.62f},
    };
    CHECK("", candidates);
}

static void test_parameters(SgDevice device)
{
    const Candidate candidates[] = {
        {KEPT, .hits = {1, 2, 3}, .pt = 3, .chi2 = 7.9f, .tip = 0.9f, .zip = 19},
        {DROPPED, .hits = {11, 12, 13}, .pt = 3, .chi2 = 8},
        {DROPPED, .hits = {21, 22, 23}, .pt = 1.5f},
        {KEPT, .hits = {31, 32, 33, 34}, .pt = 1.5f, .chi2 = 5.4f},
        {DROPPED, .hits = {41, 42, 43, 44}, .pt = 0.9f},
        {DROPPED, .hits = {51, 52, 53, 54}, .tip = 0.1f},
        {DROPPED, .hits = {61, 62, 63, 64}, .zip = 5},
    };
    CHECK("chi2_scale = 2; chi2_dof = 1; chi2_coefficients = [0.5, 1.5, 0.0, 0.0];"
          "chi2_pt_max = 2.33; pt_min = 1; tip_max = 0.05; zip_max = 4;"
          "triplet_pt_min = 1.6; triplet_tip_max = 1; triplet_zip_max = 20;",
          candidates);
}

static void test_shared_doublets(SgDevice device)
{
    const Candidate candidates[] = {
        {DROPPED, .hits = {1, 2, 3, 4}, .tip = 0.02f},
        {KEPT, .hits = {5, 6, 3, 4}, .tip = -0.01f},
        /* A tie goes to the earlier row. */
        {KEPT, .hits = {11, 12, 13, 14}, .tip = 0.01f},
        {DROPPED, .hits = {15, 11, 12, 16}, .tip = -0.01f},
        /* A track that loses one doublet still competes for the others. */
        {KEPT, .hits = {21, 22, 23, 24}, .tip = 0.01f},
        {DROPPED, .hits = {21, 22, 25, 26}, .tip = 0.02f},
        {DROPPED, .hits = {27, 28, 25, 26}, .tip = 0.03f},
        /* One that fails the cuts does not compete. */
        {DROPPED, .hits = {31, 32, 33, 34}, .chi2 = 100},
        {KEPT, .hits = {31, 32, 35, 36}, .tip = 0.1f},
        /* Two common hits are no doublet unless they are adjacent in both. */
        {KEPT, .hits = {41, 42, 43, 44}, .tip = 0.01f},
        {KEPT, .hits = {41, 45, 42, 46}, .tip = 0.02f},
        /* Nor are the end of one row and the start of the next. */
        {KEPT, .hits = {47, 44, 41, 48}, .tip = 0.03f},
    };
    CHECK("", candidates);
}

static void test_shared_hits(SgDevice device)
{
    const Candidate candidates[] = {
        {DROPPED, .hits = {1, 2, 3}},
        {DROPPED, .hits = {4, 2, 5, 6}, .tip = 0.1f},
        {KEPT, .hits = {7, 8, 9, 10, 6}, .tip = 0.2f},
        /* Equally long tracks may share a hit, except triplets. */
        {KEPT, .hits = {11, 12, 13, 14}, .tip = 0.01f},
        {KEPT, .hits = {11, 15, 16, 17}, .tip = 0.02f},
        {KEPT, .hits = {21, 22, 23}, .tip = -0.01f},
        {DROPPED, .hits = {21, 24, 25}, .tip = 0.02f},
        /* A tie goes to the later row. */
        {DROPPED, .hits = {31, 32, 33}},
        {KEPT, .hits = {34, 35, 33}},
        /* The loser of a doublet claims no hit. */
        {KEPT, .hits = {41, 42, 43, 44}, .tip = 0.01f},
        {DROPPED, .hits = {41, 42, 45, 46}, .tip = 0.02f},
        {KEPT, .hits = {47, 48, 46}, .tip = 0.03f},
    };
    CHECK("", candidates);
}

static void test_scores(SgDevice device)
{
    const Candidate candidates[] = {
        {DROPPED, .hits = {1, 2, 3, 4}, .score = 1},
        {KEPT, .hits = {1, 2, 5, 6}, .tip = 0.1f, .score = 2},
        {KEPT, .hits = {11, 12, 13}, .tip = 0.1f, .score = -1},
        {DROPPED, .hits = {11, 14, 15}, .score = -2},
        {KEPT, .hits = {21, 22, 23}, .score = 0.5f},
        {DROPPED, .hits = {21, 24, 25}, .score = -0.5f},
        /* A fake displaces nothing, and the limit itself passes. */
        {DROPPED, .hits = {31, 32, 33, 34}, .score = -3.1f},
        {KEPT, .hits = {31, 35, 36}, .score = -3},
        /* The two zeros tie. */
        {KEPT, .hits = {41, 42, 43, 44}, .score = -0.0f},
        {DROPPED, .hits = {41, 42, 45, 46}, .score = 0.0f},
    };
    CHECK("scores = \"scores\"; score_min = -3;", candidates);
}

static void test_tip_penalty(SgDevice device)
{
    const Candidate candidates[] = {
        {KEPT, .hits = {1, 2, 3, 4}, .tip = 0.01f, .score = 1},
        {DROPPED, .hits = {1, 2, 5, 6}, .tip = -0.02f, .score = 1.9f},
        {DROPPED, .hits = {11, 12, 13}, .tip = 0.01f, .score = 1},
        {KEPT, .hits = {11, 14, 15}, .tip = -0.02f, .score = 2.1f},
    };
    CHECK("scores = \"scores\"; tip_penalty = 100;", candidates);
}

/* The error of q/pT is 0.01 / GeV, so a relative error of 0.5 is reached at 50 GeV. The limit of
 * chi2 is 9.71 at 2 GeV. The error of tip is sqrt(10 * row + 3). */
static void test_qualities(SgDevice device)
{
    Candidate candidates[] = {
        {HIGH_PURITY, .hits = {1, 2, 3, 4}, .chi2 = 9.7f, .tip = 0.17f},
        {LOOSE, .hits = {11, 12, 13, 14}, .chi2 = 9.8f},
        {TIGHT, .hits = {21, 22, 23, 24}, .tip = -0.49f},
        {STRICT, .hits = {31, 32, 33}},
        {HIGH_PURITY, .hits = {41, 42, 43, 44}, .pt = 49},
        {HIGH_PURITY, .hits = {51, 52, 53, 54}, .pt = 900},
    };
    CHECK("high_purity_tip_sigmas = 0.1;", candidates);
    candidates[5].expected = LOOSE;
    CHECK("high_purity_tip_sigmas = 0.1; stiff_pt = 51;", candidates);
    candidates[1].expected = candidates[3].expected = candidates[5].expected = DROPPED;
    CHECK("high_purity_tip_sigmas = 0.1; stiff_pt = 51; quality_min = \"tight\";", candidates);
}

/* At 40 GeV the limits of 1 and 3 have risen by ln 20, or 2.996. */
static void test_qualities_by_score(SgDevice device)
{
    const Candidate candidates[] = {
        {STRICT, .hits = {1, 2, 3, 4}, .score = 0.99f},
        {TIGHT, .hits = {11, 12, 13}, .score = 1},
        {TIGHT, .hits = {21, 22, 23}, .pt = 0.6f, .score = 2.99f},
        {HIGH_PURITY, .hits = {31, 32, 33}, .pt = 0.6f, .score = 3},
        {STRICT, .hits = {41, 42, 43, 44}, .pt = 40, .score = 3.99f},
        {TIGHT, .hits = {51, 52, 53, 54}, .pt = 40, .score = 4},
        {HIGH_PURITY, .hits = {61, 62, 63, 64}, .pt = 40, .score = 6},
        {LOOSE, .hits = {71, 72, 73, 74}, .chi2 = 10, .score = 20},
    };
    CHECK("scores = \"scores\";", candidates);
}

static void test_foreign_scores(SgDevice device)
{
    const Candidate candidate = {KEPT, .hits = {1, 2, 3}};
    g_autoptr(TestEvents) input = candidate_events_new();
    add_candidates(input, &candidate, 1);
    /* As in a file that does not say whose rows they are. */
    SgSchema unattached = SgTrackScores_schema;
    unattached.rows_of = NULL;
    SgTrackScores scores;
    test_events_add(input, "others", &unattached, 2, 0, &scores);
    g_autofree char *chain = chain_of("tracks", "scores = \"others\";");
    test_assert_refused(chain, input, device, SG_FAILED, "*'others' has 2 rows*the 1 of 'fit'*");
}

/* 70,000 candidates on one doublet, and as many on one hit, among more than 65,536 hits. */
static void test_crowding(SgDevice device)
{
    enum { CROWD = 70000, WINNER = 66000 };
    g_autofree Candidate *candidates = g_new0(Candidate, 2 * CROWD);
    for (uint32_t k = 0; k < CROWD; k++) {
        const uint8_t expected = k == WINNER ? KEPT : DROPPED;
        const float tip = k == WINNER ? 0.01f : 0.02f;
        candidates[k] = (Candidate){expected, .hits = {1, 2, 10 + k}, .tip = tip};
        candidates[CROWD + k] =
            (Candidate){expected, .hits = {3, CROWD + 10 + k, 2 * CROWD + 10 + k}, .tip = tip};
    }
    check_candidates("tracks", "", device, candidates, 2 * CROWD);
}

/* ---- Against a comparison of all pairs ---- */

static bool overlap(const Candidate *a, const Candidate *b, uint32_t run)
{
    for (uint32_t i = 0; i + run <= candidate_length(a); i++) {
        for (uint32_t j = 0; j + run <= candidate_length(b); j++) {
            if (a->hits[i] == b->hits[j] && a->hits[i + run - 1] == b->hits[j + run - 1]) {
                return true;
            }
        }
    }
    return false;
}

static void judge_by_pairs(Candidate *candidates, uint32_t count)
{
    g_autofree bool *lost_doublet = g_new0(bool, count);
    for (Candidate *a = candidates; a < candidates + count; a++) {
        for (const Candidate *b = candidates; b < candidates + count; b++) {
            const float gap = fabsf(a->tip) - fabsf(b->tip);
            lost_doublet[a - candidates] |= (gap > 0 || (gap == 0 && b < a)) && overlap(a, b, 2);
        }
    }
    for (Candidate *a = candidates; a < candidates + count; a++) {
        bool lost = lost_doublet[a - candidates];
        for (const Candidate *b = candidates; b < candidates + count && !lost; b++) {
            const float gap = fabsf(a->tip) - fabsf(b->tip);
            const bool beats = candidate_length(b) > candidate_length(a) ||
                               (candidate_length(a) == 3 && (gap > 0 || (gap == 0 && b > a)));
            lost = !lost_doublet[b - candidates] && beats && overlap(a, b, 1);
        }
        a->expected = lost ? DROPPED : KEPT;
    }
}

static Candidate *random_candidates(uint32_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(count);
    Candidate *candidates = g_new0(Candidate, count);
    for (Candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        const int32_t length = g_rand_boolean(random) ? 3 : g_rand_int_range(random, 4, 7);
        int32_t hit = g_rand_int_range(random, 1, 6 * (int32_t)count + 2);
        for (int32_t k = 0; k < length; k++) {
            candidate->hits[k] = (uint32_t)hit;
            hit += g_rand_int_range(random, 1, 4);
        }
        candidate->tip = 0.01f * (float)g_rand_int_range(random, -3, 4);
    }
    judge_by_pairs(candidates, count);
    return candidates;
}

static void test_random_events(SgDevice device)
{
    const uint32_t counts[] = {300, 0, 1025, 1, 15, 16, 17, 1024, 0};
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(TestEvents) input = candidate_events_new();
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        g_ptr_array_add(events, random_candidates(counts[event]));
        add_candidates(input, events->pdata[event], counts[event]);
    }
    g_autofree char *chain = chain_of("tracks", "");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        assert_verdicts(result, event, events->pdata[event], counts[event]);
    }
}

static void test_bad_parameters(void)
{
    check_refused("tracks", "chi2_coefficients = [1.0];", "*4 coefficients, not 1*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/tracks/basic/region", test_region);
    test_add_on_both_devices("/tracks/basic/chi2", test_chi2);
    test_add_on_both_devices("/tracks/basic/parameters", test_parameters);
    test_add_on_both_devices("/tracks/basic/shared-doublets", test_shared_doublets);
    test_add_on_both_devices("/tracks/basic/shared-hits", test_shared_hits);
    test_add_on_both_devices("/tracks/basic/scores", test_scores);
    test_add_on_both_devices("/tracks/basic/tip-penalty", test_tip_penalty);
    test_add_on_both_devices("/tracks/basic/qualities", test_qualities);
    test_add_on_both_devices("/tracks/basic/qualities-by-score", test_qualities_by_score);
    test_add_on_both_devices("/tracks/basic/foreign-scores", test_foreign_scores);
    test_add_on_both_devices("/tracks/basic/crowding", test_crowding);
    test_add_on_both_devices("/tracks/basic/random-events", test_random_events);
    g_test_add_func("/tracks/basic/bad-parameters", test_bad_parameters);
    return g_test_run();
}

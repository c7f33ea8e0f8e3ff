/* The plugin `select_tracks`. */
#include "tests/plugins/tracking/tracks/candidates.h"

#define FROM_FIT "tracks = \"fit\";"

/* `verdicts` has a character for each candidate: + if it passes. */
static void check(SgDevice device, const char *settings, const char *verdicts)
{
    Candidate candidates[] = {
        {.hits = {1, 2, 3}, .pt = 0.1f, .eta = -2, .tip = -0.5f, .quality = LOOSE},
        {.hits = {1, 2, 3, 4}, .pt = 10, .zip = -8, .is_negative = true, .quality = TIGHT},
        {.hits = {5, 6, 7, 8, 9}, .pt = 1e4f, .eta = 1, .chi2 = 7, .quality = HIGH_PURITY},
        {.hits = {3, 4, 5}, .eta = 3, .tip = 0.25f, .zip = 2, .chi2 = 3, .quality = STRICT},
    };
    for (uint32_t k = 0; k < G_N_ELEMENTS(candidates); k++) {
        candidates[k].expected = verdicts[k] == '+' ? candidates[k].quality : DROPPED;
    }
    g_autofree char *all = g_strconcat(FROM_FIT, settings, NULL);
    check_candidates("select_tracks", all, device, candidates, G_N_ELEMENTS(candidates));
}

static void test_cuts(SgDevice device)
{
    check(device, "", "++++");
    check(device, "pt_min = 10;", "-++-");
    check(device, "pt_max = 10;", "++-+");
    check(device, "eta_min = 0; eta_max = 1;", "-++-");
    check(device, "tip_max = 0.25;", "-+++");
    check(device, "zip_max = 2;", "+-++");
    check(device, "chi2_max = 3;", "++-+");
    check(device, "hits_min = 4; hits_max = 4;", "-+--");
    check(device, "charge = 1;", "+-++");
    check(device, "charge = -1;", "-+--");
    check(device, "quality_min = \"tight\";", "-++-");
    check(device, "pt_min = 2e4;", "----");
}

/* The hits of the chosen tracks stay with them, over several events and a second selection. */
static void test_after_cleaning(SgDevice device)
{
    enum { COUNT = 1500 };
    g_autofree Candidate *candidates = g_new0(Candidate, COUNT);
    for (uint32_t k = 0; k < COUNT; k++) {
        candidates[k] = (Candidate){.pt = k % 3 ? 20 : 5, .tip = k % 7 ? 0 : 1};
        candidates[k].expected = k % 3 && k % 7 ? KEPT : DROPPED;
        for (uint32_t hit = 0; hit < 3 + k % 4; hit++) {
            candidates[k].hits[hit] = 10 * k + hit + 1;
        }
    }
    const uint32_t counts[] = {COUNT, 0, 1, 513};
    g_autoptr(TestEvents) input = candidate_events_new();
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        add_candidates(input, candidates, counts[event]);
    }
    g_autoptr(TestEvents) result =
        test_run("modules = {\n"
                 "  clean = { plugin = \"tracks\"; };\n"
                 "  tracks = { plugin = \"select_tracks\"; tracks = \"clean\"; pt_min = 10; };\n"
                 "};\n"
                 "keep = [\"tracks\"];\n",
                 input, device);
    for (uint32_t event = 0; event < G_N_ELEMENTS(counts); event++) {
        assert_verdicts(result, event, candidates, counts[event]);
    }
}

static void test_empty_ranges(void)
{
    check_refused("select_tracks", FROM_FIT "pt_min = 2; pt_max = 1;", "*below pt_min*");
    check_refused("select_tracks", FROM_FIT "eta_min = 2; eta_max = 1;", "*below eta_min*");
    check_refused("select_tracks", FROM_FIT "hits_min = 5; hits_max = 4;", "*below hits_min*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/tracks/select/cuts", test_cuts);
    test_add_on_both_devices("/tracks/select/after-cleaning", test_after_cleaning);
    g_test_add_func("/tracks/select/empty-ranges", test_empty_ranges);
    return g_test_run();
}

/* The rules of the ntuplets plugin, one by one, on tracks whose ntuplets are plain to see. */
#include "tests/plugins/pixel/support.h"

/* The first modules of some layers. */
enum { B1 = 0, B2 = 96, B3 = 320, B4 = 672 };

/* A straight track, with a second hit in layer 0: hit 1 is nearer to layer 1 than hit 0. */
static const Hit overlap[] = {
    {B1, 3, 0, 3}, {B1 + 8, 3.5f, 0, 3.5f}, {B2, 7, 0, 7}, {B3, 11, 0, 11}, {B4, 16, 0, 16}};

/* `doublets` has two digits for each, its hits, and a space between them. */
static TestEvents *new_event(const Hit *hits, uint32_t n_hits, const char *doublets)
{
    TestEvents *input = new_layers(0);
    g_autoptr(GArray) array = g_array_append_vals(new_array(sizeof(Hit)), hits, n_hits);
    add_hits(input, array);
    g_autoptr(GArray) pairs = new_array(sizeof(Doublet));
    g_auto(GStrv) words = g_strsplit(doublets, " ", -1);
    for (char **word = words; *word; word++) {
        APPEND(pairs, Doublet, (uint32_t)((*word)[0] - '0'), (uint32_t)((*word)[1] - '0'));
    }
    add_doublets(input, pairs);
    return input;
}

/* `expected` spells ntuplets likewise, with duplicates in brackets. */
static void assert_ntuplets(const TestEvents *input, SgDevice device, const char *settings,
                            const char *expected)
{
    g_autofree char *chain = automaton_chain(settings);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    VIEW(SgNtuplets, found, result, "ntuplets", 0);
    g_autoptr(GString) text = g_string_new("");
    for (uint32_t row = 0; row < found.rows.count; row++) {
        g_string_append(text, found.duplicate[row] ? " (" : " ");
        for (uint32_t k = 0; k < found.n_hits[row]; k++) {
            g_string_append_printf(text, "%u", found.hits[found.first_item[row] + k]);
        }
        g_string_append(text, found.duplicate[row] ? ")" : "");
    }
    g_assert_cmpstr(g_strstrip(text->str), ==, expected);
}

static void test_length_cleaning(SgDevice device)
{
    g_autoptr(TestEvents) input = new_event(overlap, 5, "02 03 23 24 34");
    assert_ntuplets(input, device, "early_fishbone = false;", "0234 (024) (034) (234)");
    assert_ntuplets(input, device, "early_fishbone = false; hits_min = 4;", "0234");
    assert_ntuplets(input, device, "early_fishbone = false; hits_min = 5;", "");
    assert_ntuplets(input, device, "early_fishbone = false; starts = ({ inner = 1; outer = 2; });",
                    "234");
    /* Hits in common are not enough. */
    g_autoptr(TestEvents) crossing = new_event(overlap, 5, "01 02 13 24 34");
    assert_ntuplets(crossing, device, "early_fishbone = false; starts = ();", "0134 024 (134)");
}

static void test_fishbone(SgDevice device)
{
    g_autoptr(TestEvents) input = new_event(overlap, 4, "02 12 23");
    assert_ntuplets(input, device, "", "123");
    assert_ntuplets(input, device, "early_fishbone = false;", "023 123");
    assert_ntuplets(input, device, "early_fishbone = false; late_fishbone = true;", "(023) 123");
    VIEW(SgHits, hits, input, "hits", 0);
    hits.module[1] = hits.module[0];
    assert_ntuplets(input, device, "late_fishbone = true;", "023 123");
}

/* Of equally long doublets, that of the lower hit stays, in whichever order they come. */
static void test_fishbone_tie(SgDevice device)
{
    static const Hit twins[] = {{B1, 3, 0.001f}, {B1 + 88, 3, -0.001f}, {B2, 7}, {B3, 11}};
    g_autoptr(TestEvents) rising = new_event(twins, 4, "02 12 23");
    g_autoptr(TestEvents) falling = new_event(twins, 4, "23 12 02");
    assert_ntuplets(rising, device, "", "023");
    assert_ntuplets(falling, device, "", "023");
}

/* The line is 0.25 cm from the beam, and has no kink. */
static void test_on_the_cuts(SgDevice device)
{
    static const Hit line[] = {{B1, 3, 0.25f}, {B2, 7, 0.25f}, {B3, 11, 0.25f}};
    g_autoptr(TestEvents) input = new_event(line, 3, "01 12");
    assert_ntuplets(input, device, "tip_max = [ 0.25 ];", "");
    assert_ntuplets(input, device, "tip_max = [ 0.250001 ]; alignment = [ 0.0 ];", "012");
}

static void test_tighter_pairs(SgDevice device)
{
    /* At hit 1 the slopes differ by 0.005, of 0.0089 allowed. The line passes 0.1 from the beam,
     * of 0.15 allowed. The squares of these two shares add up to 0.761. */
    static const Hit hits[] = {{B1, 3, 0.1f, 0}, {B2, 7, 0.1f, 0}, {B3, 11, 0.1f, 0.02f}};
    g_autoptr(TestEvents) input = new_event(hits, 3, "01 12");
    assert_ntuplets(input, device, "tighter = ({ inner = 0; outer = 2; tip_max = 0; });", "012");
    for (int inner = 0; inner < 2; inner++) {
        static const char *const cuts[] = {"alignment = 0.0012; tip_max = 0.11",
                                           "combined_max = 0.77", "alignment = 0.0011",
                                           "tip_max = 0.09", "combined_max = 0.75"};
        for (size_t k = 0; k < G_N_ELEMENTS(cuts); k++) {
            g_autofree char *settings = g_strdup_printf(
                "tighter = ({ inner = %d; outer = %d; %s; });", inner, inner + 1, cuts[k]);
            assert_ntuplets(input, device, settings, k < 2 ? "012" : "");
        }
    }
}

/* Partners are compared in groups, so the one that connects takes every place in turn. */
static void test_many_partners(SgDevice device)
{
    enum { MOST = 70 };
    g_autoptr(TestEvents) input = new_layers(0);
    for (uint32_t event = 0; event < 2 * MOST; event++) {
        g_autoptr(GArray) hits = new_array(sizeof(Hit));
        g_autoptr(GArray) doublets = new_array(sizeof(Doublet));
        APPEND(hits, Hit, B1, 3, 0, 0);
        APPEND(hits, Hit, B2, 7, 0, 0);
        APPEND(doublets, Doublet, 0, 1);
        for (uint32_t k = 0; k < (event < MOST ? MOST : event % MOST + 1); k++) {
            APPEND(hits, Hit, B3, 11, 0, 0.1f * ((float)k - (float)(event % MOST)));
            APPEND(doublets, Doublet, 1, 2 + k);
        }
        add_hits(input, hits);
        add_doublets(input, doublets);
    }
    g_autofree char *chain = automaton_chain("");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t event = 0; event < 2 * MOST; event++) {
        VIEW(SgNtuplets, found, result, "ntuplets", event);
        g_assert_cmpuint(found.rows.count, ==, 1);
        g_assert_cmpuint(found.hits[2], ==, 2 + event % MOST);
    }
}

static void test_scattered_doublets(SgDevice device)
{
    g_autofree char *chain = automaton_chain("");
    g_autoptr(TestEvents) first = new_event(overlap, 5, "02 23 03");
    g_autoptr(TestEvents) middle = new_event(overlap, 5, "23 02 24");
    test_assert_refused(chain, first, device, SG_FAILED, "one inner hit are not adjacent");
    test_assert_refused(chain, middle, device, SG_FAILED, "one inner hit are not adjacent");
}

static void test_looping_doublets(SgDevice device)
{
    g_autofree char *chain = automaton_chain("early_fishbone = false;");
    g_autoptr(TestEvents) input = new_event(overlap, 5, "02 23 34 42");
    test_assert_refused(chain, input, device, SG_FAILED, "the doublets form a loop");
}

/* ---- The hole test ---- */

typedef struct {
    uint32_t layers[4], n_layers;
    uint32_t lacking;
    double tolerance, z_max;
} Probe;

/* How far `z` is inside a gap; negative outside. The first disks are at 32 cm. */
static double depth_in_gap(const Probe *probe, double z)
{
    const double from_joint = fabs(remainder(z, MODULE_SPACING));
    const double in_end_gap = fmin(fabs(z) - 4 * MODULE_SPACING, 32 - fabs(z));
    return fmax(probe->tolerance - from_joint, probe->lacking == 3 ? in_end_gap : -1);
}

/* Adds a track and its doublets, unless it is on the edge of a ladder or gap. Returns whether the
 * test keeps it. */
static bool add_probe(GArray *hits, GArray *doublets, const Probe *probe, Helix helix)
{
    const Hit first = helix_hit(helix, probe->layers[0], 0);
    const Hit last = helix_hit(helix, probe->layers[probe->n_layers - 1], 0);
    const Hit nearest = probe->lacking == 3 ? last : first;
    const double turns = fmod((double)atan2f(nearest.y, nearest.x) / (2 * G_PI) + 1, 1);
    const double ladder = turns * count_ladders(probe->lacking);
    const double r = ladder_radius(probe->lacking, (uint32_t)ladder);
    const double r_first = hypotf(first.x, first.y), r_last = hypotf(last.x, last.y);
    const double depth = depth_in_gap(
        probe, (double)first.z + (double)(last.z - first.z) * (r - r_first) / (r_last - r_first));
    if (fabs(depth) < 1e-3 || fabs(remainder(ladder, 1)) < 0.01) {
        return false;
    }
    for (uint32_t k = 0; k < probe->n_layers; k++) {
        const Hit hit = helix_hit(helix, probe->layers[k], 0);
        g_array_append_vals(doublets, &(Doublet){hits->len - 1, hits->len}, k > 0);
        g_array_append_val(hits, hit);
    }
    return depth > 0 || probe->n_layers > 3;
}

/* Scans the lacking layer along z, with tracks that bend enough to change ladders. */
static void check_probe(SgDevice device, Probe probe)
{
    enum { N_TRACKS = 800 };
    g_autoptr(GArray) hits = new_array(sizeof(Hit));
    g_autoptr(GArray) doublets = new_array(sizeof(Doublet));
    g_autoptr(GArray) expected = new_array(sizeof(uint32_t));
    for (uint32_t k = 0; k < N_TRACKS; k++) {
        const double z = probe.z_max * (2.0 * k / N_TRACKS - 1), z0 = 0.4 * z;
        const uint32_t first_hit = hits->len;
        const Helix helix = {k, k % 2 ? 1.5 : -1.5, (z - z0) / layer_position(probe.lacking), z0};
        g_array_append_vals(expected, &first_hit, add_probe(hits, doublets, &probe, helix));
    }
    g_assert_cmpuint(expected->len, >, 50);
    g_autoptr(TestEvents) input = new_layers(1.7f);
    add_hits(input, hits);
    add_doublets(input, doublets);
    g_autofree char *chain = automaton_chain("hole_test = true;");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    VIEW(SgNtuplets, found, result, "ntuplets", 0);
    g_autoptr(GArray) first_hits = new_array(sizeof(uint32_t));
    for (uint32_t row = 0; row < found.rows.count; row++) {
        g_array_append_vals(first_hits, &found.hits[found.first_item[row]], !found.duplicate[row]);
    }
    g_assert_cmpmem(first_hits->data, first_hits->len * sizeof(uint32_t), expected->data,
                    expected->len * sizeof(uint32_t));
}

static void test_hole_in_last_layer(SgDevice device)
{
    check_probe(device, (Probe){{0, 1, 2}, 3, .lacking = 3, .tolerance = 0.2, .z_max = 38});
}

static void test_hole_in_first_layer(SgDevice device)
{
    check_probe(device, (Probe){{1, 2, 3}, 3, .lacking = 0, .tolerance = 0.4, .z_max = 31});
}

static void test_no_hole_needed(SgDevice device)
{
    check_probe(device, (Probe){{0, 1, 2, 3}, 4, .lacking = 3, .z_max = 26});
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/automaton/length-cleaning", test_length_cleaning);
    test_add_on_both_devices("/automaton/fishbone", test_fishbone);
    test_add_on_both_devices("/automaton/fishbone-tie", test_fishbone_tie);
    test_add_on_both_devices("/automaton/on-the-cuts", test_on_the_cuts);
    test_add_on_both_devices("/automaton/tighter-pairs", test_tighter_pairs);
    test_add_on_both_devices("/automaton/many-partners", test_many_partners);
    test_add_on_both_devices("/automaton/scattered-doublets", test_scattered_doublets);
    test_add_on_both_devices("/automaton/looping-doublets", test_looping_doublets);
    test_add_on_both_devices("/automaton/hole/last-layer", test_hole_in_last_layer);
    test_add_on_both_devices("/automaton/hole/first-layer", test_hole_in_first_layer);
    test_add_on_both_devices("/automaton/hole/not-needed", test_no_hole_needed);
    return g_test_run();
}

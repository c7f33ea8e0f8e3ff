/* The pixel chain on simulated digis that are reordered, or nearly all taken away. */
#include "tests/plugins/simulation/support.h"

#define PIXEL_CHAIN "extends = \"pixel\";"

static const char *const results[] = {"hits", "tracks", "vertices"};

typedef struct {
    double key; /* first, for order_doubles() */
    uint32_t row;
} Pick;

/* Where a digi comes in the new event; a negative key leaves it out. */
typedef double (*Arrangement)(const SgDigisIn *digis, uint32_t row);

static TestEvents *simulate(void)
{
    return run_once("extends = \"demo\";"
                    "modules = { input = { events = 2; }; particles = { pileup = 3; }; };"
                    "keep = [ \"digis\", \"hits\", \"tracks\", \"vertices\" ];",
                    NULL);
}

static void add_digis(TestEvents *input, const TestEvents *simulated, uint32_t event,
                      Arrangement arrangement)
{
    VIEW(SgDigis, from, simulated, "digis", event);
    g_autoptr(GArray) picks = g_array_new(false, false, sizeof(Pick));
    for (uint32_t row = 0; row < from.rows.count; row++) {
        const Pick pick = {arrangement(&from, row), row};
        if (pick.key >= 0) {
            g_array_append_val(picks, pick);
        }
    }
    g_array_sort(picks, order_doubles);
    SgDigis to;
    test_events_next(input);
    test_events_add(input, "digis", &SgDigis_schema, picks->len, 0, &to);
    for (guint i = 0; i < picks->len; i++) {
        const uint32_t row = g_array_index(picks, Pick, i).row;
        to.module[i] = from.module[row];
        to.row[i] = from.row[row];
        to.column[i] = from.column[row];
        to.charge[i] = from.charge[row];
    }
}

static double in_order(G_GNUC_UNUSED const SgDigisIn *digis, uint32_t row)
{
    return row;
}

static double shuffled(G_GNUC_UNUSED const SgDigisIn *digis, G_GNUC_UNUSED uint32_t row)
{
    return g_test_rand_double();
}

/* The chips of the upper half come first, and the others are read backwards. */
static double chip_by_chip(const SgDigisIn *digis, uint32_t row)
{
    const bool upper = digis->row[row] >= 80;
    const int column = upper ? digis->column[row] : 831 - digis->column[row];
    return (digis->module[row] * 832.0 + column) * 160 + (159 - digis->row[row]);
}

/* Every other pixel of a module comes after the next module, which cuts most clusters in two. */
static double interleaved(const SgDigisIn *digis, uint32_t row)
{
    return digis->module[row] % 2 == 0 && row % 2 ? digis->module[row] + 1.5 : digis->module[row];
}

static double nothing(G_GNUC_UNUSED const SgDigisIn *digis, G_GNUC_UNUSED uint32_t row)
{
    return -1;
}

static double brightest_pixel(const SgDigisIn *digis, uint32_t row)
{
    for (uint32_t other = 0; other < digis->rows.count; other++) {
        if (digis->charge[other] > digis->charge[row] ||
            (digis->charge[other] == digis->charge[row] && other < row)) {
            return -1;
        }
    }
    return 0;
}

static double two_layers(const SgDigisIn *digis, uint32_t row)
{
    const uint32_t third_layer = 320;
    return digis->module[row] < third_layer ? (double)row : -1;
}

static void assert_same_results(const TestEvents *found, uint32_t found_event,
                                const TestEvents *simulated, uint32_t event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        g_assert_cmpuint(test_events_rows(simulated, results[i], event), >, 0);
        test_assert_same_product(found, found_event, simulated, event, results[i]);
    }
}

static void test_any_order(SgDevice device)
{
    const Arrangement arrangements[] = {shuffled, chip_by_chip, interleaved};
    g_autoptr(TestEvents) simulated = simulate();
    g_autoptr(TestEvents) input = test_events_new();
    test_events_add_conditions(input, simulated);
    for (uint32_t i = 0; i < G_N_ELEMENTS(arrangements); i++) {
        add_digis(input, simulated, 0, arrangements[i]);
    }
    g_autoptr(TestEvents) found = test_run(PIXEL_CHAIN, input, device);
    for (uint32_t i = 0; i < G_N_ELEMENTS(arrangements); i++) {
        assert_same_results(found, i, simulated, 0);
    }
}

/* Between two busy events, which must not notice. Returns the hits of the sparse one. */
static uint32_t count_hits_without_tracks(Arrangement sparse, SgDevice device)
{
    g_autoptr(TestEvents) simulated = simulate();
    g_autoptr(TestEvents) input = test_events_new();
    test_events_add_conditions(input, simulated);
    add_digis(input, simulated, 0, in_order);
    add_digis(input, simulated, 0, sparse);
    add_digis(input, simulated, 1, in_order);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.batch = 3;
    options.poison = true;
    options.poison_byte = 0xa5;
    g_autoptr(TestEvents) found = test_run_with(PIXEL_CHAIN, input, &options, NULL);
    assert_same_results(found, 0, simulated, 0);
    assert_same_results(found, 2, simulated, 1);

    g_autoptr(TestEvents) only_sparse = test_events_new();
    test_events_add_conditions(only_sparse, simulated);
    add_digis(only_sparse, simulated, 0, sparse);
    g_autoptr(TestEvents) alone = test_run(PIXEL_CHAIN, only_sparse, device);
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        test_assert_same_product(found, 1, alone, 0, results[i]);
    }
    g_assert_cmpuint(test_events_rows(found, "tracks", 1), ==, 0);
    g_assert_cmpuint(test_events_rows(found, "vertices", 1), ==, 0);
    return test_events_rows(found, "hits", 1);
}

static void test_empty_event(SgDevice device)
{
    g_assert_cmpuint(count_hits_without_tracks(nothing, device), ==, 0);
}

static void test_one_hit(SgDevice device)
{
    g_assert_cmpuint(count_hits_without_tracks(brightest_pixel, device), ==, 1);
}

static void test_hits_and_no_track(SgDevice device)
{
    g_assert_cmpuint(count_hits_without_tracks(two_layers, device), >, 200);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/odd-digis/any-order", test_any_order);
    test_add_on_both_devices("/odd-digis/empty-event", test_empty_event);
    test_add_on_both_devices("/odd-digis/one-hit", test_one_hit);
    test_add_on_both_devices("/odd-digis/hits-and-no-track", test_hits_and_no_track);
    return g_test_run();
}

/* The unpack plugin on sound raw data: where pixels land, their charges, and any order of words. */
#include "readout.h"

static const char chain[] = "modules = { digis = { plugin = \"unpack\"; }; };"
                            "keep = [ \"digis\", \"digis.counts\" ];";

/* Starts an event of `input` with these Signals in their FEDs, and of `expected` with the digis. */
static void add_signals(TestEvents *input, TestEvents *expected, const GArray *signals)
{
    g_autoptr(GArray) record = new_record();
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    for (uint32_t fed = 1200; fed <= 1201; fed++) {
        g_autoptr(GArray) words = new_array(sizeof(uint32_t));
        for (uint32_t i = 0; i < signals->len; i++) {
            const Signal signal = g_array_index(signals, Signal, i);
            if (fed_of_module(signal.module) == fed) {
                const Pixel pixel = digi_of(signal);
                APPEND(words, uint32_t, encode(signal));
                g_array_append_val(pixels, pixel);
            }
        }
        record_add_fed(record, fed, (const uint32_t *)words->data, words->len);
    }
    add_record(input, record);
    add_digis(expected, pixels);
}

static void test_worked_examples(SgDevice device)
{
    /* Link 1, chip 3, row 5, column 10, ADC 100; link 4, chip 2, double column 3, id 13, ADC 200;
     * and the first pixel again, with too little charge. */
    static const uint32_t words[] = {0x04650564, 0x10430dc8, 0x04650505};
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(GArray) record = new_record();
    record_add_fed(record, 1200, words, G_N_ELEMENTS(words));
    add_record(input, record);
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    APPEND(pixels, Pixel, 0, 154, 114, 9080); /* 50 * 2.03125 * (100 - 4) - 670 */
    APPEND(pixels, Pixel, 1, 85, 59, 18067);  /* 47 * 2.0625 * (200 - 13) - 60 */
    APPEND(pixels, Pixel, 0, 154, 114, 100);
    g_autoptr(TestEvents) expected = test_events_new();
    add_digis(expected, pixels);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    test_assert_same_events(result, expected);

    g_autoptr(TestEvents) clamped =
        test_run("modules = { digis = { plugin = \"unpack\"; electrons_per_vcal = [ 100, 1e9 ];"
                 "  electrons_offset = [ -300 ]; electrons_min = 0; }; }; keep = [ \"digis\" ];",
                 input, device);
    VIEW(SgDigis, digis, clamped, "digis", 0);
    g_assert_cmpuint(digis.charge[0], ==, 19200);
    g_assert_cmpuint(digis.charge[1], ==, UINT16_MAX);
    g_assert_cmpuint(digis.charge[2], ==, 0);
}

/* A table of Run 3 has the factor to electrons in its gains. */
static void test_gains_in_electrons(SgDevice device)
{
    static const uint32_t words[] = {0x04650564, 0x10430dc8};
    g_autoptr(TestEvents) input = new_readout();
    VIEW(SgGains, gains, input, "gains", 0);
    for (uint32_t m = 0; m < gains.rows.count; m++) {
        gains.gain_min[m] *= 48;
        gains.gain_step[m] *= 48;
    }
    g_autoptr(GArray) record = new_record();
    record_add_fed(record, 1200, words, G_N_ELEMENTS(words));
    add_record(input, record);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    VIEW(SgDigis, digis, result, "digis", 0);
    g_assert_cmpuint(digis.charge[0], ==, 9360);  /* 97.5 * (100 - 4) */
    g_assert_cmpuint(digis.charge[1], ==, 18513); /* 99 * (200 - 13) */
    test_assert_refused("modules = { digis = { plugin = \"unpack\"; electrons_per_vcal = [ 47 ]; };"
                        "}; keep = [ \"digis\" ];",
                        input, device, SG_INVALID, "already give electrons");
}

/* Both orientations with both forms of address. */
static void test_every_pixel(SgDevice device)
{
    g_autoptr(GArray) signals = new_array(sizeof(Signal));
    for (uint32_t at = 0; at < N_SENSORS * N_ROWS * N_COLUMNS; at++) {
        const uint32_t chip = at / (80 * 52);
        APPEND(signals, Signal, chip / 16, chip % 16, at % 80, at / 80 % 52, at * 7 % 256);
    }
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(TestEvents) expected = test_events_new();
    add_signals(input, expected, signals);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    test_assert_same_events(result, expected);
}

static Signal random_signal(GRand *random, uint32_t module)
{
    const uint32_t bits = g_rand_int(random);
    return (Signal){module, bits % 16, bits / 16 % 80, bits / 1280 % 52, bits >> 24};
}

/* Words of one module, and then of all in turn. */
static void test_counts(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(TestEvents) expected = test_events_new();
    for (const uint32_t *count = awkward_counts; *count; count++) {
        g_autoptr(GArray) signals = g_array_set_size(new_array(sizeof(Signal)), *count);
        for (uint32_t mixed = 0; mixed <= 1; mixed++) {
            for (uint32_t i = 0; i < *count; i++) {
                const uint32_t module = (mixed ? g_rand_int(random) : *count) % N_SENSORS;
                g_array_index(signals, Signal, i) = random_signal(random, module);
            }
            add_signals(input, expected, signals);
        }
    }
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    test_assert_same_events(result, expected);
}

static int by_pixel(const void *first, const void *second)
{
    const Pixel a = digi_of(*(const Signal *)first), b = digi_of(*(const Signal *)second);
    return (int)((a.module * N_COLUMNS + a.column) * N_ROWS + a.row) -
           (int)((b.module * N_COLUMNS + b.column) * N_ROWS + b.row);
}

static int by_chip(const void *first, const void *second)
{
    const Signal *a = first, *b = second;
    return (int)(16 * a->module + a->chip) - (int)(16 * b->module + b->chip);
}

/* Half of module A, then half of B, the rest of A and the rest of B. */
static int by_halves(const void *first, const void *second)
{
    const Signal *a = first, *b = second;
    return (int)(a->column % 2 * N_SENSORS + a->module) -
           (int)(b->column % 2 * N_SENSORS + b->module);
}

/* In module 0, chips 0, 1, 14 and 15 meet at rows 79 and 80 and columns 51 and 52. */
static const Signal scene[] = {
    {0, 0, 9, 3, 200},                                            /* (150, 3) */
    {0, 15, 2, 47, 200},                                          /* (2, 4) */
    {0, 15, 79, 0, 200},  {0, 0, 79, 51, 200},                    /* (79, 51), (80, 51) */
    {0, 14, 79, 51, 200}, {0, 1, 79, 0, 200},                     /* (79, 52), (80, 52) */
    {0, 0, 59, 51, 200},  {0, 1, 60, 0, 200},  {0, 1, 61, 1, 200} /* from (100, 51) to (98, 53) */
};

static void check_scene(const SgClusters *clusters)
{
    static const struct {
        uint32_t row_min, column_min, n_pixels;
    } expected[] = {{150, 3, 1}, {2, 4, 1}, {79, 51, 4}, {98, 51, 3}};
    for (uint32_t k = 0; k < G_N_ELEMENTS(expected); k++) {
        g_assert_cmpuint(clusters->module[k], ==, 0);
        g_assert_cmpuint(clusters->row_min[k], ==, expected[k].row_min);
        g_assert_cmpuint(clusters->column_min[k], ==, expected[k].column_min);
        g_assert_cmpuint(clusters->n_pixels[k], ==, expected[k].n_pixels);
    }
    g_assert_cmpuint(clusters->module[G_N_ELEMENTS(expected)], ==, 1);
}

static void test_order_of_words(SgDevice device)
{
    static const GCompareFunc orders[] = {by_pixel, by_chip, by_halves};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GArray) signals = new_array(sizeof(Signal));
    g_array_append_vals(signals, scene, G_N_ELEMENTS(scene));
    for (uint32_t i = 0; i < 1200; i++) {
        Signal signal = random_signal(random, 1 + i % 3);
        signal.row = 72 + signal.row % 8; /* along the seam between the two rows of chips */
        g_array_append_val(signals, signal);
    }
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(TestEvents) expected = test_events_new();
    for (size_t k = 0; k < G_N_ELEMENTS(orders); k++) {
        g_array_sort(signals, orders[k]);
        add_signals(input, expected, signals);
    }
    shuffle(signals, random);
    add_signals(input, expected, signals);
    g_autofree char *to_hits = patatrack_chain("", "\"digis\", \"clusters\", \"hits\"");
    g_autoptr(TestEvents) result = test_run(to_hits, input, device);
    test_assert_same_events(result, expected);
    VIEW(SgClusters, clusters, result, "clusters", 0);
    g_assert_cmpuint(clusters.rows.count, >, 500);
    check_scene(&clusters);
    for (uint32_t event = 1; event < test_events_count(result); event++) {
        test_assert_same_product(result, event, result, 0, "clusters");
        test_assert_same_product(result, event, result, 0, "hits");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/unpack/worked-examples", test_worked_examples);
    test_add_on_both_devices("/unpack/gains-in-electrons", test_gains_in_electrons);
    test_add_on_both_devices("/unpack/every-pixel", test_every_pixel);
    test_add_on_both_devices("/unpack/counts", test_counts);
    test_add_on_both_devices("/unpack/order-of-words", test_order_of_words);
    return g_test_run();
}

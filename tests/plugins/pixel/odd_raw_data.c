/* What the unpack plugin drops, and how it counts and reports that. */
#include "readout.h"
#include "tests/support/data_directory.h"

static const char chain[] = "modules = { digis = { plugin = \"unpack\"; }; };"
                            "keep = [ \"digis\", \"digis.counts\" ];";

/* The halves of a 64-bit word, low one first. A length counts such words. */
#define HEADER(flags) (1200 << 8 | (flags)), 0x51000001
#define TRAILER(flags, length) (flags), (0xa0000000 | (length))
enum { CRC_ERROR = 1 << 2, CONTINUES = 1 << 3 };

/* Gives the latest event a count of data words, and `count` in the column `kind`, if any. */
static void add_counts(TestEvents *expected, uint32_t data_words, const char *kind, uint32_t count)
{
    SgUnpackCounts counts;
    test_events_add(expected, "digis.counts", &SgUnpackCounts_schema, 1, 0, &counts);
    counts.data_words[0] = data_words;
    bool is_known = !kind;
    for (uint32_t c = 0; c < SgUnpackCounts_schema.n_columns; c++) {
        const SgColumn *column = sg_schema_column(&SgUnpackCounts_schema, c);
        if (g_strcmp0(column->name, kind) == 0) {
            *G_STRUCT_MEMBER(uint32_t *, &counts, column->offset) = count;
            is_known = true;
        }
    }
    g_assert_true(is_known);
}

/* Adds the word of a sound pixel, which differs with `number`, and its digi. */
static void add_sound(GArray *words, GArray *pixels, uint32_t module, uint32_t number)
{
    const Signal signal = {module, 2 + number % 3, number % 80, number % 52, 100 + number % 100};
    const Pixel pixel = digi_of(signal);
    APPEND(words, uint32_t, encode(signal));
    g_array_append_val(pixels, pixel);
}

/* Masks chip 5 of module 0. In that module's upper half, column 0 is dead and column 1 noisy. */
static void damage_readout(TestEvents *input)
{
    VIEW(SgCabling, cabling, input, "cabling", 0);
    VIEW(SgGains, gains, input, "gains", 0);
    cabling.masked[5] = 1;
    gains.pedestal_code[1] = DEAD_CODE;
    gains.pedestal_code[3] = NOISY_CODE;
}

static const struct {
    uint32_t link, roc, address;
    const char *kind;
} odd_words[] = {
    {1, 25, 0, "error_words"},
    {1, 26, 0, NULL} /* a gap word */,
    {0, 27, 0, NULL} /* a dummy word */,
    {0, 28, 0, "error_words"},
    {3, 29, 0x103, "error_words"},
    {3, 30, 1, "error_words"},
    {63, 31, 0x1fff, "error_words"},
    {0, 1, 5, "words_bad_channel"},
    {49, 1, 5, "words_bad_channel"},
    {63, 8, 5, "words_bad_channel"},
    {2, 0, 5, "words_bad_channel"},
    {1, 9, 5, "words_bad_channel"},
    {1, 24, 5, "words_bad_channel"},
    {5, 1, 5, "words_unconnected"},
    {48, 8, 5, "words_unconnected"},
    {1, 6, 5, "words_masked"},
    {1, 2, 80, "words_bad_address"},
    {1, 2, 52 << 7, "words_bad_address"},
    {1, 8, 0x1fff, "words_bad_address"},
    {3, 2, 0, "words_bad_address"},
    {3, 2, 1, "words_bad_address"},
    {3, 2, 162, "words_bad_address"},
    {3, 2, 26 << 8 | 2, "words_bad_address"},
    {4, 8, 0x1fff, "words_bad_address"},
    {1, 1, 7, "words_bad_gain"},
    {1, 1, 1 << 7 | 7, "words_bad_gain"},
};

/* Each odd word comes first, last, twice in a row, and after runs of every length up to 17. */
static void test_odd_words(SgDevice device)
{
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(TestEvents) expected = test_events_new();
    g_autoptr(GArray) record = new_record();
    damage_readout(input);
    for (size_t k = 0; k < G_N_ELEMENTS(odd_words); k++) {
        const uint32_t odd =
            make_word(odd_words[k].link, odd_words[k].roc, odd_words[k].address, 99);
        g_autoptr(GArray) words = new_array(sizeof(uint32_t));
        g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
        g_array_append_val(words, odd);
        for (uint32_t run = 0; run <= 17; run++) {
            for (uint32_t i = 0; i < run; i++) {
                add_sound(words, pixels, odd_words[k].link >= 3, words->len);
            }
            g_array_append_val(words, odd);
        }
        record_add_fed(record, 1200, (const uint32_t *)words->data, words->len);
        add_record(input, record);
        add_digis(expected, pixels);
        add_counts(expected, 172, odd_words[k].kind, 19);
    }
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    test_assert_same_events(result, expected);
}

/* Two pixels of module 0, in chip 2 at row 5: column 10 and 11, with an ADC count of 100. */
#define TWO_PIXELS 0x04650564, 0x04658564

static const struct {
    uint32_t fed, n_words, payload[12];
    uint32_t data_words, n_pixels;
    const char *kind;
} odd_feds[] = {
    {1200, 6, {HEADER(0), TWO_PIXELS, TRAILER(0, 3)}, 2, 2},
    {1200, 8, {HEADER(0), 0, TWO_PIXELS, 0, TRAILER(0, 4)}, 4, 2},
    {1200, 10, {HEADER(CONTINUES), HEADER(CONTINUES), HEADER(0), TWO_PIXELS, TRAILER(0, 5)}, 2, 2},
    {1200, 8, {HEADER(0), TWO_PIXELS, TRAILER(0, 0), TRAILER(CONTINUES, 4)}, 2, 2},
    {1200, 6, {1201 << 8, 0x51000001, TWO_PIXELS, TRAILER(0, 3)}, 2, 2, "feds_wrong_id"},
    {1200, 8, {HEADER(CONTINUES), 0, 0x51000001, TWO_PIXELS, TRAILER(0, 4)}, 2, 2, "feds_wrong_id"},
    {1200, 0},
    {1200, 4, {HEADER(0), TRAILER(0, 2)}},
    {1300, 0},
    {1200, 6, {HEADER(0), TWO_PIXELS, TRAILER(0, 2)}, .kind = "feds_bad_length"},
    {1200, 6, {HEADER(0), TWO_PIXELS, TRAILER(0, 0x800003)}, .kind = "feds_bad_length"},
    {1200, 6, {HEADER(0), TWO_PIXELS, TRAILER(CRC_ERROR, 3)}, .kind = "feds_crc_error"},
    {1200, 4, {TWO_PIXELS, TRAILER(0, 2)}, .kind = "feds_bad_frame"},
    {1200, 4, {HEADER(0), TWO_PIXELS}, .kind = "feds_bad_frame"},
    {1200, 2, {HEADER(0)}, .kind = "feds_bad_frame"},
    {1200, 2, {TRAILER(0, 1)}, .kind = "feds_bad_frame"},
    {1200, 4, {HEADER(CONTINUES), HEADER(CONTINUES)}, .kind = "feds_bad_frame"},
    {1200, 6, {HEADER(CONTINUES), TWO_PIXELS, TRAILER(0, 3)}, .kind = "feds_bad_frame"},
    {1200, 6, {HEADER(0), TWO_PIXELS, TRAILER(CONTINUES, 3)}, .kind = "feds_bad_frame"},
    {1200, 4, {HEADER(0), TRAILER(CONTINUES, 2)}, .kind = "feds_bad_frame"},
    {1300, 6, {HEADER(0), TWO_PIXELS, TRAILER(0, 3)}, .kind = "feds_unlisted"},
    {40, 6, {HEADER(0), TWO_PIXELS, TRAILER(0, 3)}, .kind = "feds_unlisted"},
    {UINT32_MAX, 6, {HEADER(0), TWO_PIXELS, TRAILER(0, 3)}, .kind = "feds_unlisted"},
};

/* Each comes before a sound FED, and in the next event after it. */
static void test_odd_feds(SgDevice device)
{
    static const Pixel two_pixels[] = {{0, 154, 114, 9080}, {0, 154, 115, 8978}};
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(TestEvents) expected = test_events_new();
    g_autoptr(GArray) record = new_record();
    for (uint32_t event = 0; event < 2 * G_N_ELEMENTS(odd_feds); event++) {
        const uint32_t k = event / 2;
        g_autoptr(GArray) words = new_array(sizeof(uint32_t));
        g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
        for (uint32_t place = 0; place < 2; place++) {
            if (place == event % 2) {
                record_add_payload(record, odd_feds[k].fed, odd_feds[k].payload,
                                   odd_feds[k].n_words);
                g_array_append_vals(pixels, two_pixels, odd_feds[k].n_pixels);
            } else {
                add_sound(words, pixels, 3, event);
                record_add_fed(record, 1201, (const uint32_t *)words->data, words->len);
            }
        }
        add_record(input, record);
        add_digis(expected, pixels);
        add_counts(expected, odd_feds[k].data_words + 2, odd_feds[k].kind, 1);
    }
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    test_assert_same_events(result, expected);
}

/* More FEDs than any block has threads, of which the last is the only one to unpack. */
static void test_many_feds(SgDevice device)
{
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(TestEvents) expected = test_events_new();
    g_autoptr(GArray) record = new_record();
    g_autoptr(GArray) words = new_array(sizeof(uint32_t));
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    add_sound(words, pixels, 0, 0);
    for (uint32_t fed = 0; fed <= 1200; fed++) {
        record_add_fed(record, fed, (const uint32_t *)words->data, words->len);
    }
    add_record(input, record);
    add_digis(expected, pixels);
    add_counts(expected, 2, "feds_unlisted", 1200);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    test_assert_same_events(result, expected);
}

/* No record, no FEDs, FEDs without a payload, and FEDs without data words. */
static void test_empty_events(SgDevice device)
{
    static const char *const labels[] = {"digis", "clusters", "hits"};
    g_autoptr(TestEvents) input = new_readout();
    g_autoptr(TestEvents) expected = test_events_new();
    g_autoptr(GArray) record = new_record();
    test_events_next(input);
    add_record(input, record);
    record_add_payload(record, 1200, NULL, 0);
    record_add_payload(record, 1201, NULL, 0);
    add_record(input, record);
    record_add_fed(record, 1200, NULL, 0);
    record_add_fed(record, 1202, NULL, 0);
    add_record(input, record);
    g_autofree char *to_hits =
        patatrack_chain("", "\"digis\", \"digis.counts\", \"clusters\", \"hits\"");
    g_autoptr(TestEvents) result = test_run(to_hits, input, device);
    for (uint32_t event = 0; event < test_events_count(input); event++) {
        test_events_next(expected);
        add_counts(expected, 0, NULL, 0);
        for (size_t k = 0; k < G_N_ELEMENTS(labels); k++) {
            g_assert_cmpuint(test_events_rows(result, labels[k], event), ==, 0);
        }
    }
    test_assert_same_events(result, expected);
}

static void test_malformed_records(SgDevice device)
{
    static const struct {
        uint32_t n_words, words[10];
    } records[] = {
        {1, {1}},
        {2, {1, 1200}},
        {2, {0, 1200}},
        {3, {UINT32_MAX, 1200, 0}},
        {4, {1, 1200, 4, 0}},
        {7, {1, 1200, 24, HEADER(0), TRAILER(0, 2)}},
        {7, {1, 1200, 0xfffffff8, HEADER(0), TRAILER(0, 2)}},
        {7, {2, 1200, 16, HEADER(0), TRAILER(0, 2)}},
        {8, {1, 1200, 16, HEADER(0), TRAILER(0, 2), 0}},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(records); k++) {
        g_autoptr(TestEvents) input = new_readout();
        g_autoptr(GArray) record = new_record();
        add_record(input, record);
        g_array_append_vals(g_array_set_size(record, 0), records[k].words, records[k].n_words);
        add_record(input, record);
        test_assert_refused(chain, input, device, SG_FAILED,
                            "event 1*the sizes of the FEDs do not add up");
    }
}

static void assert_summary_counts(const char *summary, const char *kind, uint32_t count)
{
    g_autofree char *line = g_strdup_printf("^ +%s +%u ", kind, count);
    if (!g_regex_match_simple(line, summary, G_REGEX_MULTILINE, 0)) {
        g_error("expected %u %s in: %s", count, kind, summary);
    }
}

/* Three events, which differ in the fault of FED 1201. Cabling slots count from 1, 8 to a link. */
static char *new_odd_directory(void)
{
    enum { RAW_IDS = 691200, BAD_ROCS = 1382400, SKIPPED_ROCS = 1440132, GAIN_TABLE = 24052 };
    char *folder = test_data_directory("odd");
    test_file_patch(folder, "cablingMap.bin", RAW_IDS + 4 * 33, 9999);
    test_file_patch(folder, "cablingMap.bin", BAD_ROCS + 4, 1);
    test_file_patch(folder, "cablingMap.bin", SKIPPED_ROCS + 8, 1);
    test_file_patch(folder, "gain.bin", GAIN_TABLE, 0xff3cfe3c);
    const uint32_t words[] = {
        TWO_PIXELS,
        make_word(1, 29, 0, 0),
        make_word(49, 1, 5, 99),
        make_word(5, 1, 5, 99),
        make_word(6, 1, 5, 99),
        make_word(1, 4, 5, 99),
        make_word(1, 8, 5, 99),
        make_word(1, 2, 80, 9),
        make_word(1, 1, 7, 99),
        make_word(2, 8, 51 << 7, 99),
    };
    const uint32_t payloads[][4] = {
        {HEADER(0), TRAILER(CRC_ERROR, 2)}, {HEADER(0), TRAILER(0, 9)}, {HEADER(0), TWO_PIXELS}};
    g_autoptr(GArray) file = new_array(sizeof(uint32_t));
    for (size_t k = 0; k < G_N_ELEMENTS(payloads); k++) {
        g_autoptr(GArray) record = new_record();
        record_add_fed(record, 1200, words, G_N_ELEMENTS(words));
        record_add_payload(record, 1201, payloads[k], G_N_ELEMENTS(payloads[k]));
        record_add_fed(record, 1300, words, 2);
        g_array_append_vals(file, record->data, record->len);
    }
    test_file_write(folder, "raw.bin", file->data, file->len * sizeof(uint32_t));
    return folder;
}

static void test_summary(SgDevice device)
{
    static const struct {
        const char *kind;
        uint32_t count;
    } expected[] = {
        {"data_words", 36},       {"feds_unlisted", 3},     {"feds_crc_error", 1},
        {"feds_bad_length", 1},   {"feds_bad_frame", 1},    {"error_words", 3},
        {"words_bad_channel", 3}, {"words_unconnected", 6}, {"words_masked", 6},
        {"words_bad_address", 3}, {"words_bad_gain", 6},
    };
    g_autofree char *folder = new_odd_directory();
    g_auto(TestCommand) run = test_sagitta("run patatrack --input '%s' --keep digis --device %s",
                                           folder, device == SG_DEVICE_GPU ? "gpu" : "cpu");
    g_assert_cmpint(run.exit_status, ==, 0);
    for (size_t k = 0; k < G_N_ELEMENTS(expected); k++) {
        assert_summary_counts(run.out, expected[k].kind, expected[k].count);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/odd-raw-data/words", test_odd_words);
    test_add_on_both_devices("/odd-raw-data/feds", test_odd_feds);
    test_add_on_both_devices("/odd-raw-data/many-feds", test_many_feds);
    test_add_on_both_devices("/odd-raw-data/empty-events", test_empty_events);
    test_add_on_both_devices("/odd-raw-data/malformed-records", test_malformed_records);
    test_add_on_both_devices("/odd-raw-data/summary", test_summary);
    return g_test_run();
}

/* Every reader of tables, on its tables as people save them; and on tables with one bad event. */
#include "tests/plugins/io/reading.h"
#include "tests/plugins/io/tables.h"
#include "tests/support/data_directory.h"

#include <locale.h>

/* A way to save a table: replacements by regular expression, in this order. */
typedef struct {
    const char *name;
    const char *steps[3][2];
} Spelling;

static const Spelling spellings[] = {
    {"CRLF", {{"\n", "\r\n"}}},
    {"CR", {{"\n", "\r"}}},
    {"byte-order mark", {{"\\A", "\ufeff"}}},
    {"no last line end", {{"\n\\z", ""}}},
    {"decimal commas", {{",", ";"}, {"\\.", ","}}},
    {"tabs", {{",", "\t"}}},
    {"spaces", {{",", " , "}}},
    {"quotes", {{"[^,\n]+", "\"\\0\""}}},
    {"capitals", {{"[a-z]", "\\u\\0"}, {"_", " "}}},
    {"reordered", {{"^([^,\n]*),(.*)$", "\\2,\\1"}}},
    {"extra column", {{"^(?=.)", "\"a note, quoted\","}}},
    {"index first", {{"\n(?=.)", "\n17,"}, {"\\A", ","}}},
    {"index last", {{"\n", ",17\n"}, {"\\A(.*),17$", "\\1,"}}},
    {"blank rows", {{"\n", "\n\n,,,\n"}}},
    {"title", {{"\\A", "Run 5, second try\n\nsaved by;someone\n"}}},
    {"1.0 for 1", {{"(^|,)(-?[0-9]+)(?=,|$)", "\\1\\2.0"}}},
    {"code fence", {{"\\A", "```csv\n"}, {"\\z", "```\n"}}},
    {"event_id", {{"^event,", "event_id,"}}},
    {"Event No.", {{"^event,", "Event No.,"}}},
    {"one run", {{"\n", ",7\n"}, {"\\A(.*),7$", "\\1,run"}}},
    {"units",
     {{",(energy|threshold|px|m)(?=,|$)", ",\\1 (GeV)"},
      {",(bz)$", ",\\1_T"},
      {",(cx|vx|tx),", ",\\1 [mm],"}}},
    {"typographic minus", {{"(^|,)-", "\\1\u2212"}}},
};

static char *respell(const char *text, const Spelling *spelling)
{
    char *result = g_strdup(text);
    for (int k = 0; spelling && k < 3 && spelling->steps[k][0]; k++) {
        g_autoptr(GRegex) regex = g_regex_new(spelling->steps[k][0], G_REGEX_MULTILINE, 0, NULL);
        g_autofree char *before = result;
        result = g_regex_replace(regex, before, -1, 0, spelling->steps[k][1], 0, NULL);
    }
    return result;
}

/* Changes the tables that `only` names, or all of them. */
static TestEvents *read_sample(const TableSample *sample, const Spelling *spelling,
                               const char *only, bool skips, SgError *error)
{
    static char *folders[G_N_ELEMENTS(table_samples)];
    char **folder = &folders[sample - table_samples];
    if (!*folder) {
        g_autofree char *name = g_strdup_printf("my tables, %s (é)", sample->name);
        *folder = test_data_directory(name);
    }
    for (int t = 0; t < MAX_SAMPLE_TABLES && sample->tables[t].name; t++) {
        const bool is_changed = !only || g_str_equal(only, sample->tables[t].name);
        g_autofree char *text = respell(sample->tables[t].text, is_changed ? spelling : NULL);
        test_file_write(*folder, sample->tables[t].name, text, strlen(text));
    }
    g_autoptr(GString) chain = g_string_new(sample->chain);
    g_string_replace(chain, "%s", *folder, 1);
    g_autofree char *input = g_build_filename(*folder, sample->input, NULL);
    const char *const inputs[] = {input, NULL};
    SgOptions options = options_reading(inputs);
    options.threads = 1;
    options.skip_failed_events = skips;
    return test_run_with(chain->str, NULL, &options, error);
}

static void assert_same(const TestEvents *found, const TestEvents *clean, const TableSample *sample)
{
    test_assert_same_events(found, clean);
    if (strstr(sample->chain, "field_map")) {
        test_assert_same_product(found, 0, clean, 0, "field_map");
    }
}

static void test_spellings(const void *sample)
{
    g_autoptr(TestEvents) clean = read_sample(sample, NULL, NULL, false, NULL);
    g_assert_cmpuint(test_events_count(clean), >, 0);
    for (size_t k = 0; k < G_N_ELEMENTS(spellings); k++) {
        g_test_message("%s", spellings[k].name);
        g_autoptr(TestEvents) found = read_sample(sample, &spellings[k], NULL, false, NULL);
        assert_same(found, clean, sample);
    }
}

/* As in a program that calls setlocale(LC_ALL, ""). */
static void test_locale(void)
{
    for (size_t k = 0; k < G_N_ELEMENTS(table_samples); k++) {
        g_autoptr(TestEvents) clean = read_sample(&table_samples[k], NULL, NULL, false, NULL);
        if (!use_comma_locale()) {
            return;
        }
        g_autoptr(TestEvents) points = read_sample(&table_samples[k], NULL, NULL, false, NULL);
        g_autoptr(TestEvents) commas =
            read_sample(&table_samples[k], &spellings[4], NULL, false, NULL);
        (void)setlocale(LC_ALL, "C");
        assert_same(points, clean, &table_samples[k]);
        assert_same(commas, clean, &table_samples[k]);
    }
}

enum { HITS, CALORIMETER, TRACKML, PARTICLES = 4, FIELD };

typedef struct {
    int sample;
    const char *table;
    Spelling change;
    const char *message;
    const char *label; /* of the product, if just the first event is lost */
} Fault;

static void test_faults(void)
{
    static const Fault faults[] = {
        {HITS, "hits.csv", {"", {{"2\\.75", "NaN"}}}, "line 2, column x: 'NaN'", "hits"},
        {HITS, "hits.csv", {"", {{"^3,11,3", "3,11,9"}}}, "line 3, column module", "hits"},
        {HITS, "hits.csv", {"", {{"^3,11", "three,11"}}}, "line 3, column event"},
        {HITS, "hits.csv", {"", {{"2\\.75", "2,75"}}}, "line 2: the row has 11 fields"},
        {CALORIMETER, "hits.csv", {"", {{"0,20", "0,21"}}}, "line 3, * no cell 21", "calo_hits"},
        {CALORIMETER, "hits.csv", {"", {{"0,20", "0,7"}}}, "is on line 2 too", "calo_hits"},
        {CALORIMETER,
         "hits.csv",
         {"unsorted", {{"0,7,1.5\n", ""}, {"\\z", "0,7,high\n"}}},
         "line 5, column energy: 'high'",
         "calo_hits"},
        {CALORIMETER, "hits.csv", {"", {{"^0,20", "-1,20"}}}, "line 3, column event"},
        {PARTICLES, "gun.csv", {"", {{"0\\.0005", "-1"}}}, "line 3, column m", "particles"},
        {PARTICLES, "gun.csv", {"", {{"\\z", "4,13,1,1,1,1,\n"}}}, "event 4 began earlier"},
        {TRACKML,
         "event7-particles.csv",
         {"", {{"^4503668346847232", "77"}}},
         "line 3, column particle_id: an earlier particle has the id 77",
         "particles"},
        {HITS, "hits.csv", {"", {{"var_x", "sigma_x"}}}, "column sigma_x: * looks like var_x"},
        {HITS, "hits.csv", {"", {{"local_x", "xLocal"}}}, "column xLocal: * looks like local_x"},
        {HITS, "hits.csv", {"", {{"charge", "charge (ADC)"}}}, "cannot be converted"},
        {HITS, "hits.csv", {"", {{"^event", "entry"}}}, "line 4, column entry: '5' follows '3'"},
        {HITS, "hits.csv", {"", {{"hit_id", "run"}}}, "line 3, column run: '11' follows '10'"},
        {CALORIMETER, "cells.csv", {"", {{",n(\\d)", ",neighbour\\1"}}}, "column neighbour0"},
        {CALORIMETER, "cells.csv", {"", {{"subdetector", "subdet"}}}, "looks like subdetector"},
        {CALORIMETER, "cells.csv", {"", {{",threshold", ",treshold"}}}, "looks like threshold"},
        {CALORIMETER,
         "hits.csv",
         {"", {{"\n", ",MeV\n"}, {"y,MeV", "y,unit"}}},
         "line 2, column unit: * \"energy (MeV)\""},
        {PARTICLES, "gun.csv", {"", {{",m$", ",vertex_z"}}}, "column vertex_z: * looks like vz"},
        {PARTICLES, "detectors.csv", {"", {{"module_t", "thickness"}}}, "looks like module_t"},
        {FIELD, "field.csv", {"", {{"150\\.5", "1e308"}}}, "line 4, column r: * too large"},
    };
    for (const Fault *fault = faults; fault < faults + G_N_ELEMENTS(faults); fault++) {
        const TableSample *sample = &table_samples[fault->sample];
        SgError error;
        test_events_free(read_sample(sample, &fault->change, fault->table, false, &error));
        test_assert_mentions(error.message, fault->message);
        g_autoptr(TestEvents) found =
            read_sample(sample, &fault->change, fault->table, true, &error);
        if (!fault->label) {
            test_assert_mentions(error.message, fault->message);
            continue;
        }
        g_assert_cmpstr(error.message, ==, "");
        g_autoptr(TestEvents) clean = read_sample(sample, NULL, NULL, false, NULL);
        g_assert_cmpuint(test_events_count(found), ==, test_events_count(clean));
        g_assert_cmpint(test_events_status(found, 0), ==, SG_EVENT_FAILED);
        g_assert_cmpuint(test_events_rows(found, fault->label, 0), ==, 0);
        for (uint32_t event = 1; event < test_events_count(clean); event++) {
            g_assert_cmpint(test_events_status(found, event), ==, SG_EVENT_OK);
            test_assert_same_product(found, event, clean, event, fault->label);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t k = 0; k < G_N_ELEMENTS(table_samples); k++) {
        g_autofree char *path =
            g_strconcat("/saved_tables/spellings/", table_samples[k].name, NULL);
        g_test_add_data_func(path, &table_samples[k], test_spellings);
    }
    g_test_add_func("/saved_tables/locale", test_locale);
    g_test_add_func("/saved_tables/faults", test_faults);
    return g_test_run();
}

/* Chain files as people save them. */
#include "tests/plugins/io/reading.h"
#include "tests/support/data_directory.h"

#define CLEAN                                                                                      \
    "# A title\nmodules = {\n  input = { plugin = \"numbered_events\"; events = 10; };\n"          \
    "  beam_spot = { plugin = \"beam_spot\"; x = -0.25; y = 1.0; };\n"                             \
    "  digis = { plugin = \"unpack\"; electrons_offset = [ -0.5, 2.0 ]; };\n"                      \
    "};\nkeep = [ \"beam_spot\" ];\n"

/* The resolved chain, or the error; to be freed. */
static char *resolve(const char *bytes, size_t size, const char *assignment)
{
    g_autofree char *path = test_temporary_path("my chain (é).cfg");
    test_file_write("/", path, bytes, size);
    SgError error;
    SgOptions options = options_reading(NULL);
    options.mode = SG_MODE_PLAN;
    SgChain *chain = sg_chain_open(path, &error);
    const bool is_set = chain && (!assignment || sg_chain_set(chain, assignment, &error) == SG_OK);
    SgJob *job = is_set ? sg_job_open(chain, &options, &error) : NULL;
    char *result = g_strdup(job ? sg_job_report(job)->chain : error.message);
    sg_job_close(job);
    sg_chain_close(chain);
    return result;
}

static char *resolve_changed(const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autofree char *text = g_regex_replace(regex, CLEAN, -1, 0, replacement, 0, NULL);
    return resolve(text, strlen(text), NULL);
}

static void test_spellings(void)
{
    static const char *const changes[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {"\n", "\n\n"},
        {"\\A", "\ufeff"},
        {"\n\\z", ""},
        {" ", "\t"},
        {" ", "\u00a0"},
        {" ", ""},
        {"\"(\\w+)\"", "\u201c\\1\u201d"},
        {"\"(\\w+)\"", "\u201e\\1\u201c"},
        {"-0", "\u22120"},
        {"-0", "\u20130"},
        {"\\.0", ""},
        {"10", "10.0"},
        {"10", "010"},
        {"10", "0xA"},
        {"10", "10L"},
        {"-0\\.25", "-2.5E-1"},
        {"-0\\.25", "-.25"},
        {" =", ":"},
        {"(x = [^;]*;) (y = [^;]*;)", "\\2 \\1"},
    };
    g_autofree char *clean = resolve(CLEAN, strlen(CLEAN), NULL);
    test_assert_mentions(clean, "events = 10;*x = -0.25;*y = 1.0;*( -0.5, 2.0 )");
    for (size_t k = 0; k < G_N_ELEMENTS(changes); k++) {
        g_autofree char *found = resolve_changed(changes[k][0], changes[k][1]);
        g_assert_cmpstr(found, ==, clean);
    }
    static const char in_code_page[] = "# Gr\xf6\xdf\x65 \x96 \xb5m\n" CLEAN;
    g_autofree char *from_windows = resolve(in_code_page, strlen(in_code_page), NULL);
    g_assert_cmpstr(from_windows, ==, clean);
    gsize size = 0;
    g_autofree char *wide = g_convert(CLEAN, -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    g_autofree char *found = resolve(wide, size, NULL);
    g_assert_cmpstr(found, ==, clean);
}

static void test_mistakes(void)
{
    static const char *const cases[][3] = {
        {"0\\.25", "0,25", "cfg:4: a number has a decimal point, not a comma"},
        {"-0.5, 2.0", "-0,5, 2,0", "cfg:5: this list seems to have decimal commas"},
        {"-0.5, 2.0", "-0,5; 2,0", "cfg:5: a list's elements are separated by commas"},
        {"0\\.25", "0.25cm", "cfg:4: expected a plain number"},
        {"-0\\.25", ".", "cfg:4: expected a plain number"},
        {"-0\\.25", "-.e1", "cfg:4: expected a plain number"},
        {"-0\\.25", "1e999", "cfg:4: this number is too large"},
        {"10", "4294967306L", "cfg:3: events must be from *, not 4294967306"},
        {"10", "0x10000000A", "cfg:3: events must be from *, not 4294967306"},
        {"# ", "", "cfg:1: syntax error; * comments that start with #"},
        {"\"unpack\"", "unpack", "cfg:5: syntax error; * text in double quotes"},
        {"\"unpack\"", "'unpack'", "cfg:5: unexpected character; text goes in double quotes"},
        {"unpack", "unpack\\\\x00ed", "cfg:5: a string cannot hold"},
        {"keep", "Keep", "cfg:7: a chain has no key 'Keep'; did you mean 'keep'?"},
        {"unpack", "UNPACK", "cfg:5: no plugin 'UNPACK' * did you mean 'unpack'?"},
        {"keep", "beam_spot.x = 1; keep", "cfg:7: a name cannot have a point"},
        {"\n};", "\n", "a bracket is still open"},
        {"\n(keep)?", "\r\\1\\1", "cfg:7: a chain has no key 'keepkeep'"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autofree char *message = resolve_changed(cases[k][0], cases[k][1]);
        test_assert_mentions(message, cases[k][2]);
    }
    static const char *const overrides[][2] = {
        {"beam_spot.x=0,25", "x must be a number, not text; a number has a decimal point"},
        {"true.plugin=beam_spot", "expected MODULE.KEY=VALUE"},
        {"a\xff.plugin=beam_spot", "expected MODULE.KEY=VALUE"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(overrides); k++) {
        g_autofree char *message = resolve(CLEAN, strlen(CLEAN), overrides[k][0]);
        test_assert_mentions(message, overrides[k][1]);
    }
}

/* An event file's chain can be run again, whatever is in it. */
static void test_resolved_chains_resolve(void)
{
    static const char *const additions[] = {
        "m = { plugin = \"field_table\"; path = \"/a\\\\nb\\\\\"c\\\\\\\\ \u201cd\u201d\"; };",
        "m = { plugin = \"unpack\"; electrons_offset = 3.4028234e38; electrons_min = -0.0; };",
        "m = { plugin = \"hit_truth\"; };",
    };
    for (size_t k = 0; k < G_N_ELEMENTS(additions); k++) {
        g_autofree char *line = g_strconcat(additions[k], "\n};", NULL);
        g_autofree char *first = resolve_changed("\n};", line);
        test_assert_mentions(first, "  m = {");
        g_autofree char *second = resolve(first, strlen(first), NULL);
        g_assert_cmpstr(second, ==, first);
    }
}

static void test_locale(void)
{
    g_autofree char *clean = resolve(CLEAN, strlen(CLEAN), "beam_spot.z=0.125");
    test_assert_mentions(clean, "z = 0.125;");
    if (use_comma_locale()) {
        g_autofree char *found = resolve(CLEAN, strlen(CLEAN), "beam_spot.z=0.125");
        g_assert_cmpstr(localeconv()->decimal_point, ==, ",");
        (void)setlocale(LC_ALL, "C");
        g_assert_cmpstr(found, ==, clean);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/saved_chains/spellings", test_spellings);
    g_test_add_func("/saved_chains/mistakes", test_mistakes);
    g_test_add_func("/saved_chains/resolved-chains-resolve", test_resolved_chains_resolve);
    g_test_add_func("/saved_chains/locale", test_locale);
    return g_test_run();
}

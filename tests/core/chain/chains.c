/* Reading chains, and refusing bad ones with their place. */
#include "tests/core/numbers.h"

#define WIDE(settings)                                                                             \
    "keep = [\"wide\"];\nmodules = {\n wide = { plugin = \"toy_expand\";\n" settings "\n};\n};"

static void test_refusals(void)
{
    static const struct {
        const char *chain, *message;
    } cases[] = {
        {WIDE("strat = 1;"), "test.cfg:4: *no key 'strat'; did you mean 'start'?"},
        {WIDE("start = \"1\";"), "test.cfg:4: start must be a whole number, not text"},
        {WIDE("start = 1.5;"), "test.cfg:4: start must be a whole number"},
        {WIDE("start = 1001;"), "test.cfg:4: start must be from 0 to 1000, not 1001"},
        {WIDE("refuse = 4294967297;"), "test.cfg:4: refuse must be from *, not 4294967297"},
        {WIDE("step = [1,\n2];"), "test.cfg:5: wide.step: give one step"},
        {WIDE("device = \"gup\";"), "test.cfg:4: device cannot be 'gup'; did you mean 'gpu'?"},
        {WIDE("numbers = \"numbres\";"), "test.cfg:4: no module makes 'numbres'*mean 'numbers'?"},
        {WIDE("offset = \"wide\";"), "test.cfg:4: the modules form a cycle: wide reads wide"},
        {WIDE("like = \"wide\";"), "test.cfg:4: the modules are like each other in a cycle"},
        {WIDE("like = \"wyde\";"), "test.cfg:4: there is no module 'wyde'; did you mean 'wide'?"},
        {WIDE("/* start = 1;"), "test.cfg:4: this comment is never closed"},
        {WIDE("@include \"/\""), "test.cfg:4: @include is not supported"},
        {WIDE("start = ;"), "test.cfg:4: syntax error"},
        {WIDE("numbers = \"p\"; }; p = { plugin = \"toy_pick\"; least = 1;"),
         "test.cfg:4: wide.numbers: *type numbers, but 'p' is of the type picks"},
        {WIDE("numbers = \"b\"; };\nb = { plugin = \"toy_expand\"; numbers = \"wide\";"),
         "test.cfg:5: the modules form a cycle: wide reads b reads wide"},
        {WIDE("}; p = { plugin = \"toy_pick\";"), "test.cfg:4: least is missing"},
        {WIDE("}; p = { plugin = \"toy_pik\";"), "test.cfg:4: no plugin 'toy_pik'*'toy_pick'?"},
        {WIDE("}; wid = { start = 1;"), "test.cfg:4: module 'wid' names no plugin*'wide'?"},
        {WIDE("}; g = { plugin = \"toy_gather\"; device = \"gpu\";"),
         "test.cfg:4: plugin toy_gather has no GPU method"},
        {WIDE("}; f = { plugin = \"toy_future\";"), "test.cfg:4: *toy_future.so: it was built for "
                                                    "plugin interface 1.2, and Sagitta * has 1.1"},
        {WIDE("") "\nfilter = \"wid\";", "test.cfg:7: no module makes 'wid'*'wide'?"},
        {WIDE("") "\nkepp = [];", "test.cfg:7: a chain has no key 'kepp'; did you mean 'keep'?"},
        {"\nextends = \"no such chain\";", "test.cfg:2: 'no such chain' is neither a file nor"},
        {"modules = {};", "the chain keeps nothing"},
        {"keep = [\"g\"]; modules = { g = { plugin = \"toy_gather\"; }; };",
         "test.cfg:1: the input has none of g <- picks; it has numbers"},
        {"keep = [\"g\"]; modules = { w = { plugin = \"toy_expand\"; };\n"
         "p = { plugin = \"toy_pick\"; least = 1; };\n"
         "g = { plugin = \"toy_gather\"; picks = [\"p\"]; numbers = \"w\"; }; };",
         "test.cfg:3: module 'g' takes 'w' as its numbers, but its input 'p' points into "
         "'numbers'"},
    };
    g_autoptr(TestEvents) input = events_of("1");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        test_assert_refused(cases[i].chain, input, SG_DEVICE_CPU, SG_INVALID, cases[i].message);
    }
}

static void test_as_people_write_them(void)
{
    g_autoptr(TestEvents) input = events_of("2");
    static const char *const chains[] = {
        "\xef\xbb\xbf" WIDE("start = 5;"),
        WIDE("start = 5.0; step = [1,];\r"),
        WIDE("start : 5 // \"open\n/* [ @ */") " # no newline",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
        g_autoptr(TestEvents) result = test_run(chains[i], input, SG_DEVICE_CPU);
        assert_numbers(result, "wide", "5 6");
    }
}

static char *write_chain(const char *name, const char *text)
{
    char *path = test_temporary_path(name);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static void test_extends(void)
{
    g_free(write_chain("a base.cfg", WIDE("start = 5; step = [3];")));
    g_autofree char *path = write_chain(
        "middle.cfg", "extends = \"a base.cfg\"; modules = { wide = { start = 7; }; };");
    g_autoptr(TestEvents) input = events_of("2");
    g_autofree char *merged = g_strdup_printf("extends = \"%s\";", path);
    g_autoptr(TestEvents) result = test_run(merged, input, SG_DEVICE_CPU);
    assert_numbers(result, "wide", "7 10");

    /* Another plugin would refuse the inherited keys. */
    g_autofree char *replaced =
        g_strconcat(merged, "modules = { wide = { plugin = \"toy_pick\"; least = 1; }; };", NULL);
    g_autoptr(TestEvents) picked = test_run(replaced, input, SG_DEVICE_CPU);
    g_assert_cmpuint(test_events_rows(picked, "wide", 0), ==, 1);

    g_autofree char *loop = write_chain("loop.cfg", "extends = \"loop.cfg\";");
    g_auto(TestCommand) command = test_sagitta("check '%s'", loop);
    g_assert_cmpint(command.exit_status, ==, 2);
    test_assert_mentions(command.err, "loop.cfg:1: the chains extend each other in a cycle");
}

/* Both extend one base, which must not undo what the first of them sets. */
static void test_extends_several(void)
{
    g_free(write_chain("common.cfg", WIDE("start = 5; step = [3];")));
    g_autofree char *first = write_chain(
        "first.cfg", "extends = \"common.cfg\"; modules = { wide = { start = 7; step = 4; }; };");
    g_autofree char *second =
        write_chain("second.cfg", "extends = \"common.cfg\"; modules = { wide = { step = 1; }; };");
    g_autofree char *both = g_strdup_printf("extends = [ \"%s\", \"%s\" ];", first, second);
    g_autoptr(TestEvents) input = events_of("2");
    g_autoptr(TestEvents) result = test_run(both, input, SG_DEVICE_CPU);
    assert_numbers(result, "wide", "7 8");
}

/* The chain as a job resolves it after one --set, or else the error. */
static char *resolve_with(const char *text, const char *assignment)
{
    SgError error;
    SgChain *chain = sg_chain_parse(text, "test.cfg", &error);
    SgOptions options = SG_OPTIONS_INIT;
    options.mode = SG_MODE_PLAN;
    options.device = SG_DEVICE_CPU;
    SgJob *job =
        sg_chain_set(chain, assignment, &error) ? NULL : sg_job_open(chain, &options, &error);
    char *result = g_strdup(job ? sg_job_report(job)->chain : error.message);
    sg_job_close(job);
    sg_chain_close(chain);
    return result;
}

static void test_overrides_in_lists(void)
{
    static const char *const cases[][3] = {
        {"extends = \"pixel\";", "doublets.pairs[1].dphi_max=0.125",
         "outer = 1; dphi_max = 0.05;*inner = 1; outer = 2; dphi_max = 0.125; z_min = -22.0;"},
        {"extends = \"pixel\";", "ntuplets.tip_max[1]=0.5", "tip_max = ( 0.15, 0.5 );"},
        {"extends = \"pixel\"; modules = { more = { like = \"ntuplets\"; }; };",
         "more.tip_max[0]=0.5", "tip_max = ( 0.15, 0.25 );*tip_max = ( 0.5, 0.25 );"},
        {WIDE(""), "wide.step[0]=9", "step = ( 9 );"},
        {"extends = \"pixel\";", "keep[0]=digis", "keep = ( \"digis\", \"tracks\""},
        {WIDE(""), "wide.step[1]=9", "--set wide.step[1]=9: step has 1 element, counted from 0"},
        {WIDE(""), "wide.start[0]=9", "--set wide.start[0]=9: start is not a list"},
        {WIDE(""), "wide.stepp[0]=9", "no key 'stepp'; did you mean 'step'?"},
        {"extends = \"pixel\";", "doublets.pairs[0].dphi=1",
         "--set doublets.pairs[0].dphi=1: an element of pairs has no key 'dphi'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result = resolve_with(cases[i][0], cases[i][1]);
        test_assert_mentions(result, cases[i][2]);
    }
}

static void test_overrides(void)
{
    g_autofree char *path = write_chain("set.cfg", WIDE(""));
    g_auto(TestCommand) good = test_sagitta(
        "graph '%s' --device cpu --set p.plugin=toy_pick --set p.least=3 --set filter=p", path);
    g_assert_cmpint(good.exit_status, ==, 0);
    test_assert_mentions(good.out, "\"input\" -> \"p\" [label=\"numbers\"]");

    g_auto(TestCommand) bad = test_sagitta("check '%s' --set wide.strat=1", path);
    g_assert_cmpint(bad.exit_status, ==, 2);
    test_assert_mentions(bad.err, "--set wide.strat=1: *did you mean 'start'?");
}

static void test_override_before_change_of_plugin(void)
{
    g_autofree char *path = write_chain("order.cfg", WIDE("start = 4;"));
    g_auto(TestCommand) command =
        test_sagitta("check '%s' --set wide.least=3 --set wide.plugin=toy_pick", path);
    /* toy_pick requires `least`, and would refuse `start`. */
    g_assert_cmpint(command.exit_status, ==, 0);
}

/* What inspect prints is a chain that means the same. */
static void test_resolved_chain_is_a_fixed_point(void)
{
    g_autofree char *path = write_chain("fixed.cfg", WIDE("start = 4; device = \"cpu\";"));
    g_auto(TestCommand) first = test_sagitta("inspect '%s'", path);
    test_assert_mentions(first.out, "start = 4;*refuse = -1;");
    g_assert_null(strstr(first.out, "device"));
    g_free(write_chain("fixed.cfg", first.out));
    g_auto(TestCommand) second = test_sagitta("inspect '%s'", path);
    g_assert_cmpstr(second.out, ==, first.out);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/chains/refusals", test_refusals);
    g_test_add_func("/chains/as-people-write-them", test_as_people_write_them);
    g_test_add_func("/chains/extends", test_extends);
    g_test_add_func("/chains/extends-several", test_extends_several);
    g_test_add_func("/chains/overrides-in-lists", test_overrides_in_lists);
    g_test_add_func("/chains/overrides", test_overrides);
    g_test_add_func("/chains/override-before-plugin", test_override_before_change_of_plugin);
    g_test_add_func("/chains/fixed-point", test_resolved_chain_is_a_fixed_point);
    return g_test_run();
}

/* The passes that `sagitta adapt` writes find each particle once, wherever it begins. */
#include "tests/support/tracker_layout.h"

#include <string.h>

static double figure(const TestCommand *run, const char *name)
{
    const char *at = strstr(run->out, name);
    return at ? g_ascii_strtod(at + strlen(name), NULL) : 0; /* counts of 0 are not printed */
}

/* Pions of 1.5 to 5 GeV pass the beam at 0 to 35 mm. At 0.4 mm, as from a b hadron, the first
 * passes see only the inner part of a track. */
static void test_displaced_particles(void)
{
    enum { COUNT = 60 };
    static const double distances[] = {0, 0.2, 0.4, 0.8, 3, 10, 20, 35};
    g_autofree char *folder = write_layout(1);
    g_autoptr(GString) table = g_string_new("px,py,pz,q,vx,vy,vz\n");
    for (int k = 0; k < COUNT; k++) {
        const double pt = 1.5 + 0.5 * (k % 7), phi = 2.4 * k;
        const double distance = distances[k % G_N_ELEMENTS(distances)];
        g_string_append_printf(table, "%f,%f,%f,%d,%f,%f,%d\n", pt * cos(phi), pt * sin(phi),
                               pt * 0.1 * (k % 11 - 5), k % 3 ? 1 : -1, distance * sin(phi),
                               -distance * cos(phi), k - COUNT / 2);
    }
    g_autofree char *work = new_folder();
    write_file(work, "particles.csv", table->str);
    g_auto(TestCommand) adapt =
        test_sagitta("adapt --input '%s' --field 2 --output '%s/mine.cfg'", folder, work);
    g_assert_cmpint(adapt.exit_status, ==, 0);
    g_auto(TestCommand) run =
        test_sagitta("run '%s/mine.cfg' --device cpu --input '%s/particles.csv'", work, work);
    g_assert_cmpint(run.exit_status, ==, 0);
    g_test_message("%s", run.out);
    g_assert_cmpfloat(figure(&run, "\n  tracks "), ==, COUNT);
    g_assert_cmpfloat(figure(&run, " fake_rate "), ==, 0);
    g_assert_cmpfloat(figure(&run, " duplicate_rate "), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/adapted-passes/displaced", test_displaced_particles);
    return g_test_run();
}

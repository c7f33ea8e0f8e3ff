/* A fused multiply-add rounds once where other code rounds twice, so one in any plugin would make
 * its results depend on the device and the vector width. */
#include "tests/support/harness.h"

/* Returns the first such instruction of x86-64 or AArch64 in the file, to be freed; or NULL. */
static char *find_fused_instruction(const char *objdump, const char *path)
{
    const char *arguments[] = {objdump, "-d", "--no-show-raw-insn", path, NULL};
    g_autofree char *code = NULL;
    int status = 0;
    g_assert_true(g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_DEFAULT, NULL, NULL, &code,
                               NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
    g_assert_nonnull(g_strstr_len(code, -1, "section .text"));
    g_autoptr(GRegex) fused = g_regex_new("\t(v?fn?m(add|sub)|fn?ml[as]).*", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(fused, code, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_SPECIMEN true
/* Never run: it shows that the search finds what it looks for. */
#ifdef __x86_64__
__attribute__((target("fma")))
#endif
__attribute__((used)) static float
specimen(float a, float b, float c)
{
    return __builtin_fmaf(a, b, c);
}
#else
#define HAS_SPECIMEN false
#endif

static void test_no_fused_multiply_add(void)
{
    g_autofree char *objdump = g_find_program_in_path("objdump");
    if (!objdump || !HAS_SPECIMEN) {
        g_test_skip(objdump ? "this processor's instructions are unknown" : "there is no objdump");
        return;
    }
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *in_specimen = find_fused_instruction(objdump, program);
    g_assert_nonnull(in_specimen);

    /* The plugins that are installed, and no others, are built here. */
    const char *folder = g_test_get_filename(G_TEST_BUILT, "..", "plugins", NULL);
    g_autoptr(GDir) plugins = g_dir_open(folder, 0, NULL);
    g_assert_nonnull(plugins);
    uint32_t n_plugins = 0;
    for (const char *name; (name = g_dir_read_name(plugins));) {
        if (g_str_has_suffix(name, ".so")) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            g_autofree char *instruction = find_fused_instruction(objdump, path);
            if (instruction) {
                g_test_fail_printf("%s contains%s", name, instruction);
            }
            n_plugins++;
        }
    }
    g_assert_cmpuint(n_plugins, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/instructions/no-fused-multiply-add", test_no_fused_multiply_add);
    return g_test_run();
}

/* Files and programs for tests. */
#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>

char *test_sample_path(const char *name)
{
    const char *folder = g_getenv("SAGITTA_TEST_DATA");
    g_autofree char *path = folder && *folder ? g_build_filename(folder, name, NULL) : NULL;
    if (!path || !g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_test_skip(path ? "SAGITTA_TEST_DATA lacks this sample" : "SAGITTA_TEST_DATA is not set");
        return NULL;
    }
    return g_steal_pointer(&path);
}

static char *temporary_folder;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path);
}

static void remove_temporary_folder(void)
{
    nftw(temporary_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(temporary_folder);
}

char *test_temporary_path(const char *name)
{
    if (!temporary_folder) {
        temporary_folder = g_dir_make_tmp("sagitta-test-XXXXXX", NULL);
        g_assert_nonnull(temporary_folder);
        g_assert_cmpint(atexit(remove_temporary_folder), ==, 0);
    }
    return g_build_filename(temporary_folder, name, NULL);
}

TestCommand test_sagitta(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    g_autofree char *arguments = g_strdup_vprintf(format, list);
    va_end(list);
    const char *program = g_getenv("SAGITTA_PROGRAM");
    g_autofree char *quoted = g_shell_quote(program ? program : "sagitta");
    g_autofree char *line = g_strconcat(quoted, " ", arguments, NULL);
    TestCommand command = {0};
    int status = 0;
    g_autoptr(GError) error = NULL;
    g_spawn_command_line_sync(line, &command.out, &command.err, &status, &error);
    g_assert_no_error(error);
    command.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return command;
}

void test_command_clear(TestCommand *command)
{
    g_clear_pointer(&command->out, g_free);
    g_clear_pointer(&command->err, g_free);
}

void test_assert_mentions(const char *text, const char *pattern)
{
    g_autofree char *anywhere = g_strconcat("*", pattern, "*", NULL);
    if (!g_pattern_match_simple(anywhere, text)) {
        g_error("expected \"%s\" in: %s", pattern, text);
    }
}

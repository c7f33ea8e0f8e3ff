#include "cli/lib/installation.h"

#include "cli/lib/paths.h"

#include <dlfcn.h>
#include <stdlib.h>

char *library_folder(void)
{
    /* The version string lies in the library, while a function's address may lie in the program. */
    Dl_info library;
    g_autofree char *path =
        dladdr(sg_version(), &library) ? realpath(library.dli_fname, NULL) : NULL;
    return g_path_get_dirname(path ? path : G_DIR_SEPARATOR_S);
}

static const char *program_path;

void installation_set_program(const char *path)
{
    program_path = path;
}

char *installed_program(void)
{
    if (program_path) {
        return g_strdup(program_path);
    }
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    if (!path) {
        return g_strdup("sagitta");
    }
    /* In a build tree, the program must be started by libtool's script. */
    g_autofree char *folder = g_path_get_dirname(path);
    return g_str_has_suffix(folder, "/.libs") ? g_canonicalize_filename("../sagitta", folder)
                                              : g_steal_pointer(&path);
}

char *installed_folder(const char *name)
{
    g_autofree char *home = library_folder();
    return g_build_filename(home, "sagitta", name, NULL);
}

static int print_docdir(const char *home)
{
    g_autofree char *folder = g_canonicalize_filename(configuration.docdir_from_libdir, home);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        return complain(EXIT_FAILED, "the manual is not installed: there is no %s", folder);
    }
    printf("%s\n", folder);
    return EXIT_DONE;
}

int command_flags(char **arguments)
{
    if (arguments[1]) {
        return complain(EXIT_USAGE, "unexpected '%s'; see sagitta --help", arguments[1]);
    }
    g_autofree char *home = library_folder();
    if (g_str_equal(arguments[0], "--docdir")) {
        return print_docdir(home);
    }
    g_autofree char *headers = installed_folder("include"); /* only a build tree has it */
    if (!g_file_test(headers, G_FILE_TEST_IS_DIR)) {
        g_free(headers);
        headers = g_canonicalize_filename(configuration.includedir_from_libdir, home);
    }
    g_autofree char *includedir = shell_word(headers);
    g_autofree char *libdir = shell_word(home);
    if (g_str_equal(arguments[0], "--libs")) {
        printf("-L%s -Xlinker -rpath -Xlinker %s -lsagitta\n", libdir, libdir);
    } else {
        printf("-I%s %s\n", includedir,
               g_str_equal(arguments[0], "--cflags") ? configuration.cflags
                                                     : configuration.nvccflags);
    }
    return EXIT_DONE;
}

#include "cli/lib/python.h"

#include "cli/lib/installation.h"
#include "cli/lib/paths.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define PACKAGE_PROGRAM "sagitta-python"

/* Python puts the working directory first in its search path, where it must not be. */
#define SAFE_PYTHON "import sys; sys.path[:] = filter(None, sys.path); "

/* The first such program in a list of folders. Relative ones are ignored, since they depend on the
 * working directory. */
static char *find_program(const char *name, const char *folders)
{
    g_auto(GStrv) list = g_strsplit(folders ? folders : "", ":", 0);
    for (char **folder = list; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (g_path_is_absolute(*folder) && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            g_file_test(path, G_FILE_TEST_IS_EXECUTABLE)) {
            return g_steal_pointer(&path);
        }
    }
    return NULL;
}

/* On the PATH, as in an activated environment; else beside this program, or where pipx puts it. */
static char *find_package_program(void)
{
    g_autofree char *program = installed_program();
    g_autofree char *beside = g_path_get_dirname(program);
    g_autofree char *folders = g_strconcat(g_getenv("PATH") ? g_getenv("PATH") : "", ":", beside,
                                           ":", g_get_home_dir(), "/.local/bin", NULL);
    return find_program(PACKAGE_PROGRAM, folders);
}

/* For a package that is on PYTHONPATH, and so has no program. */
static bool has_package(char *python)
{
    char *question[] = {python, "-c",
                        SAFE_PYTHON "from importlib.util import find_spec; "
                                    "sys.exit(not find_spec('sagitta').origin)",
                        NULL};
    int status = -1;
    g_spawn_sync(NULL, question, NULL, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                 NULL, NULL, NULL, NULL, &status, NULL);
    return status == 0;
}

static int explain_installation(const char *command)
{
    g_autofree char *folder = installed_folder("python");
    g_autofree char *source = shell_word(folder);
    return complain(EXIT_FAILED,
                    "%s needs Sagitta's Python package. With Python 3.11 or later, install it by\n"
                    "    python3 -m venv sagitta-env && . sagitta-env/bin/activate\n"
                    "    pip install %s\n"
                    "or, if you have pipx and need only the commands, by\n"
                    "    pipx install %s",
                    command, source, source);
}

/* Replaces this process by the package's, so that signals reach it. Returns only if that fails. */
static void replace_process(const char *const *start, char **arguments)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (const char *const *word = start; *word; word++) {
        g_ptr_array_add(words, (void *)*word);
    }
    for (char **word = arguments; *word; word++) {
        g_ptr_array_add(words, *word);
    }
    g_ptr_array_add(words, NULL);
    execv(start[0], (char **)words->pdata);
    complain(EXIT_FAILED, "cannot start %s: %s", start[0],
             errno == ENOENT ? "its Python was moved or removed" : g_strerror(errno));
}

int python_hand_over(const char *need, char **arguments)
{
    g_autofree char *program = find_package_program();
    if (program) {
        replace_process(SG_NAMES(program), arguments);
        return explain_installation(need);
    }
    g_autofree char *python = find_program("python3", g_getenv("PATH"));
    if (python && has_package(python)) {
        const char *script = SAFE_PYTHON "from sagitta.__main__ import main; sys.exit(main())";
        replace_process(SG_NAMES(python, "-c", script), arguments);
    }
    return explain_installation(need);
}

static char **own_command_line;
static SgPythonLoader *own_loader;

void python_set_up(char **command_line, SgPythonLoader *loader)
{
    own_command_line = command_line;
    own_loader = loader;
}

int python_join_chain(SgChain *chain, const char *name)
{
    sg_chain_set_python_loader(chain, own_loader);
    if (own_loader || !sg_chain_needs_python(chain)) {
        return EXIT_DONE;
    }
    struct stat status;
    if (stat(name, &status) == 0 && S_ISFIFO(status.st_mode)) {
        return complain(EXIT_USAGE, "%s is a pipe, but a chain with Python modules must be a file",
                        name);
    }
    g_autofree char *program = installed_program();
    g_autofree char *libraries = library_folder();
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, "--host");
    g_ptr_array_add(words, libraries);
    g_ptr_array_add(words, program);
    for (char **word = own_command_line + 1; *word; word++) {
        g_ptr_array_add(words, *word);
    }
    g_ptr_array_add(words, NULL);
    return python_hand_over("a chain with Python modules", (char **)words->pdata);
}

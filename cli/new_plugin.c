/* Copies the installed template, a working plugin, under a new name. */
#include "cli/lib/arguments.h"
#include "cli/lib/describe.h"
#include "cli/lib/installation.h"
#include "cli/lib/paths.h"

#include <errno.h>
#include <glib/gstdio.h>

#define TEMPLATE_NAME "my_plugin"
#define PROGRAM_VARIABLE "usual_program = "

static const char *const files[] = {"Makefile", "plugin.h", "plugin.c",
                                    "gpu.cu",   "test.c",   "example.cfg"};

/* The name labels the module in example.cfg, where it must not replace one of the demo's. */
static bool is_demo_label(const char *name)
{
    SgError error;
    g_autoptr(SgJob) job = open_chain_plan("demo", &error);
    return job && plan_has_module(sg_job_report(job), name);
}

/* What already has this name, or NULL. */
static const char *owner_of(const char *name)
{
    g_autoptr(SgCatalogue) catalogue = sg_catalogue_open();
    g_autoptr(GTree) schemas = find_schemas(catalogue);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const bool is_reserved =
        g_strv_contains(SG_NAMES("input", "output", "events", "conditions"), name) ||
        g_strv_contains(SG_NAMES("true", "false"), lower);
    return g_strv_contains(sg_catalogue_plugins(catalogue), name)  ? "the name of a plugin"
           : g_tree_lookup(schemas, name)                          ? "the name of a product type"
           : g_strv_contains(sg_catalogue_chains(catalogue), name) ? "the name of a chain"
           : is_reserved         ? "a reserved word in chains or event files"
           : is_demo_label(name) ? "a label in the demo chain"
                                 : NULL;
}

static int check_name(const char *name)
{
    if (!g_regex_match_simple("^[A-Za-z][A-Za-z0-9_-]{0,63}$", name,
                              G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0)) {
        return complain(EXIT_USAGE,
                        "'%s' cannot name a plugin: use up to 64 letters, digits, _ and -, "
                        "beginning with a letter; its folder is made in the working directory",
                        name);
    }
    GStatBuf status;
    if (g_lstat(name, &status) == 0) {
        return complain(EXIT_USAGE, "%s already exists; choose another name, or remove it", name);
    }
    const char *owner = owner_of(name);
    return owner ? complain(EXIT_USAGE, "'%s' is already %s; choose another name", name, owner)
                 : EXIT_DONE;
}

/* `program` is a word for the shell. */
static bool copy_file(const char *file, const char *folder, const char *name, const char *program,
                      GError **error)
{
    g_autofree char *template = installed_folder("template");
    g_autofree char *from = g_build_filename(template, file, NULL);
    g_autofree char *original = NULL;
    if (!g_file_get_contents(from, &original, NULL, error)) {
        return false;
    }
    g_autoptr(GString) assignment = g_string_new(PROGRAM_VARIABLE);
    g_string_append(assignment, program);
    g_string_replace(assignment, "$", "$$", 0);
    g_string_replace(assignment, "#", "\\#", 0);
    g_autoptr(GString) text = g_string_new(original);
    g_string_replace(text, TEMPLATE_NAME, name, 0);
    g_string_replace(text, PROGRAM_VARIABLE "sagitta", assignment->str, 1);
    g_autofree char *to = g_build_filename(folder, file, NULL);
    return g_file_set_contents(to, text->str, -1, error);
}

static void remove_folder(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(name, files[i], NULL);
        (void)g_remove(path);
    }
    (void)g_rmdir(name);
}

/* The bare name if the PATH leads to this program. */
static char *command_for(const char *program)
{
    g_autofree char *found = g_find_program_in_path("sagitta");
    g_autofree char *real = found ? realpath(found, NULL) : NULL;
    return shell_word(g_strcmp0(real, program) == 0 ? "sagitta" : program);
}

int command_new_plugin(char **arguments)
{
    g_auto(GStrv) operands = parse_operands(
        arguments, "NAME",
        "Writes a working plugin, with a test and a chain, into the new folder NAME.", 1, 1);
    if (!operands || check_name(operands[0])) {
        return EXIT_USAGE;
    }
    const char *name = operands[0];
    g_autofree char *folder = g_strconcat(name, ".partial-XXXXXX", NULL);
    if (!g_mkdtemp_full(folder, 0777)) {
        return complain(EXIT_FAILED, "cannot make the folder %s: %s", name, g_strerror(errno));
    }
    g_autofree char *program = installed_program();
    g_autofree char *quoted = shell_word(program);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(GError) error = NULL;
        if (!copy_file(files[i], folder, name, quoted, &error)) {
            remove_folder(folder);
            return complain(EXIT_FAILED, "cannot copy the template: %s", error->message);
        }
    }
    if (g_rename(folder, name) != 0) {
        const int status =
            complain(EXIT_FAILED, "cannot make the folder %s: %s", name, g_strerror(errno));
        remove_folder(folder);
        return status;
    }
    g_autofree char *command = command_for(program);
    printf("Wrote the plugin %s. Its product and mathematics are in plugin.h, its CPU method\n"
           "in plugin.c, and its GPU method in gpu.cu. Next:\n\n"
           "  cd %s\n"
           "  make\n"
           "  make check\n"
           "  export SAGITTA_PLUGIN_PATH=\"$PWD\"\n"
           "  %s run example.cfg --output example.h5\n",
           name, name, command);
    return EXIT_DONE;
}

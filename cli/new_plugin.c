/* Copies an installed template, a working producer, under a new name. */
#include "cli/lib/arguments.h"
#include "cli/lib/describe.h"
#include "cli/lib/installation.h"
#include "cli/lib/paths.h"

#include <errno.h>
#include <glib/gstdio.h>

#define TEMPLATE_NAME "my_plugin"
#define PROGRAM_VARIABLE "usual_program = "

typedef struct {
    const char *name;
    const char *const *files; /* in the template's folder; the first is the producer */
    const char *steps;        /* that test it, and make it ready to run */
} Language;

#define MAKE_STEPS "  make\n  make check\n  export SAGITTA_PLUGIN_PATH=\"$PWD\"\n"

static const Language languages[] = {
    {"c", SG_NAMES("plugin.c", "gpu.cu", "Makefile", "test.c", "example.cfg"), MAKE_STEPS},
    {"c++", SG_NAMES("c++/plugin.cpp", "c++/gpu.cu", "Makefile", "test.c", "example.cfg"),
     MAKE_STEPS},
    {"python", SG_NAMES("python/producer.py", "python/test_producer.py", "python/example.cfg"),
     "  python3 test_producer.py\n"},
};

static bool has_port_of_type(const SgPort *ports, const char *type)
{
    while (ports->name && !g_str_equal(ports->schema->name, type)) {
        ports++;
    }
    return ports->name != NULL;
}

/* The new plugin gives its name to a module in example.cfg, which extends the demo, and to a type
 * of product. Returns what that would clash with in the demo, or NULL. */
static const char *clash_in_demo(SgCatalogue *catalogue, const char *name)
{
    SgError error;
    g_autoptr(SgJob) job = open_chain_plan("demo", &error);
    const SgReport *plan = job ? sg_job_report(job) : NULL;
    bool is_type = false;
    for (uint32_t i = 0; plan && i < plan->n_modules; i++) {
        const SgPlugin *plugin = sg_catalogue_plugin(catalogue, plan->modules[i]->plugin, &error);
        if (g_str_equal(plugin->name, name)) {
            return "the name of a plugin in the demo chain";
        }
        is_type |= has_port_of_type(plugin->outputs, name);
    }
    return is_type                               ? "the name of a product type in the demo chain"
           : plan && plan_has_module(plan, name) ? "a label in the demo chain"
                                                 : NULL;
}

/* What has this name and cannot give it up, or NULL. Any other installed producer does give way. */
static const char *owner_of(SgCatalogue *catalogue, const char *name)
{
    SgError error;
    const SgPlugin *plugin = sg_catalogue_plugin(catalogue, name, &error);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const bool is_reserved =
        g_strv_contains(SG_NAMES("input", "output", "events", "conditions"), name) ||
        g_strv_contains(SG_NAMES("true", "false"), lower);
    return sg_catalogue_is_users(catalogue, name)      ? "a plugin in SAGITTA_PLUGIN_PATH"
           : plugin && (plugin->read || plugin->write) ? "the name of a reader or writer"
           : g_strv_contains(sg_catalogue_chains(catalogue), name) ? "the name of a chain"
           : is_reserved ? "a reserved word in chains or event files"
                         : clash_in_demo(catalogue, name);
}

static int check_name(SgCatalogue *catalogue, const char *name)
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
    const char *owner = owner_of(catalogue, name);
    return owner ? complain(EXIT_USAGE, "'%s' is already %s; choose another name", name, owner)
                 : EXIT_DONE;
}

/* Where a file of the template goes. */
static char *path_in(const char *folder, const char *file)
{
    g_autofree char *base = g_path_get_basename(file);
    return g_build_filename(folder, base, NULL);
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
    g_autofree char *to = path_in(folder, file);
    return g_file_set_contents(to, text->str, -1, error);
}

static void remove_folder(const char *name, const Language *language)
{
    for (const char *const *file = language->files; *file; file++) {
        g_autofree char *path = path_in(name, *file);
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

static int write_folder(const char *name, const Language *language, const char *program)
{
    g_autofree char *folder = g_strconcat(name, ".partial-XXXXXX", NULL);
    if (!g_mkdtemp_full(folder, 0777)) {
        return complain(EXIT_FAILED, "cannot make the folder %s: %s", name, g_strerror(errno));
    }
    g_autofree char *quoted = shell_word(program);
    for (const char *const *file = language->files; *file; file++) {
        g_autoptr(GError) error = NULL;
        if (!copy_file(*file, folder, name, quoted, &error)) {
            remove_folder(folder, language);
            return complain(EXIT_FAILED, "cannot copy the template: %s", error->message);
        }
    }
    if (g_rename(folder, name) != 0) {
        const int status =
            complain(EXIT_FAILED, "cannot make the folder %s: %s", name, g_strerror(errno));
        remove_folder(folder, language);
        return status;
    }
    return EXIT_DONE;
}

static bool read_language(const char *text, void *target)
{
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++) {
        if (g_ascii_strcasecmp(text, languages[i].name) == 0) {
            *(const Language **)target = &languages[i];
            return true;
        }
    }
    return false;
}

int command_new_plugin(char **arguments)
{
    const Language *language = &languages[0];
    const Option options[] = {
        {"language", "c|c++|python", &(OptionType){read_language, "c, c++ or python"}, &language,
         "The language to write it in (default: c)"},
        {0},
    };
    const char *summary =
        "Writes a working producer, with a test and a chain, into the new folder NAME.";
    g_auto(GStrv) operands =
        parse_command_line(arguments, &(CommandLine){"NAME", summary, 1, 1, options});
    g_autoptr(SgCatalogue) catalogue = sg_catalogue_open();
    if (!operands || check_name(catalogue, operands[0])) {
        return EXIT_USAGE;
    }
    const char *name = operands[0];
    g_autofree char *program = installed_program();
    if (write_folder(name, language, program)) {
        return EXIT_FAILED;
    }
    g_autofree char *command = command_for(program), *source = path_in(name, language->files[0]);
    printf("Wrote the producer %s. Next:\n\n  cd %s\n%s  %s run example.cfg --output example.h5\n",
           source, name, language->steps, command);
    if (g_strv_contains(language->files, "Makefile") &&
        g_strv_contains(sg_catalogue_plugins(catalogue), name)) {
        printf(
            "\nWhile it is in SAGITTA_PLUGIN_PATH, chains get it instead of the installed plugin "
            "'%s'.\n",
            name);
    }
    return EXIT_DONE;
}

#include "cli/adapt/adapt.h"

#include <math.h>
#include <string.h>

typedef struct {
    char *input, *field, *field_unit, *output;
    double beam_length;
    gboolean force;
} Request;

static void request_clear(Request *request)
{
    g_free(request->input);
    g_free(request->field);
    g_free(request->field_unit);
    g_free(request->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static int parse(Request *request, char **arguments)
{
    *request = (Request){.beam_length = 5.5};
    const GOptionEntry entries[] = {
        {"input", 0, 0, G_OPTION_ARG_FILENAME, &request->input,
         "A detector table of TrackML or ACTS, or its folder", "PATH"},
        {"field", 0, 0, G_OPTION_ARG_FILENAME, &request->field,
         "The field along z, or a CSV table of x,y,z,bx,by,bz or r,z,br,bz", "TESLA|MAP"},
        {"field-unit", 0, 0, G_OPTION_ARG_STRING, &request->field_unit,
         "The unit of that table's lengths (mm)", "mm|cm|m"},
        {"beam-length", 0, 0, G_OPTION_ARG_DOUBLE, &request->beam_length,
         "Gaussian length of the beam spot (5.5)", "CM"},
        {"output", 0, 0, G_OPTION_ARG_FILENAME, &request->output, "The chain to write",
         "CHAIN.cfg"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &request->force, "Replace an existing output", NULL},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Writes a tracking chain for a detector, from its table "
                                          "of modules and its field. It reads no events.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error)) {
        return complain(EXIT_USAGE, "%s; see sagitta adapt --help", error->message);
    }
    if (words[1]) {
        return complain(EXIT_USAGE, "unexpected '%s'; see sagitta adapt --help", words[1]);
    }
    const char *missing = !request->input    ? "input"
                          : !request->field  ? "field"
                          : !request->output ? "output"
                                             : NULL;
    return missing ? complain(EXIT_USAGE, "--%s is missing; see sagitta adapt --help", missing)
                   : EXIT_DONE;
}

/* False if the text is not a number, with or without its unit. */
static bool read_tesla(const char *text, double *tesla)
{
    char *end;
    *tesla = g_ascii_strtod(text, &end);
    return end != text && (!*end || g_ascii_strcasecmp(end + strspn(end, " "), "T") == 0);
}

static int check(const Request *request)
{
    double tesla;
    const bool is_uniform = read_tesla(request->field, &tesla);
    if (!g_file_test(request->input, G_FILE_TEST_EXISTS)) {
        return complain(EXIT_USAGE, "%s: no such file or folder", request->input);
    }
    if (is_uniform ? !(fabs(tesla) >= 1e-3 && fabs(tesla) <= 100)
                   : !g_file_test(request->field, G_FILE_TEST_IS_REGULAR)) {
        return complain(EXIT_USAGE,
                        "--field takes a file, or 0.001 to 100 tesla of either sign, not '%s'",
                        request->field);
    }
    if (request->field_unit && !g_strv_contains(SG_NAMES("mm", "cm", "m"), request->field_unit)) {
        return complain(EXIT_USAGE, "--field-unit takes mm, cm or m, not '%s'",
                        request->field_unit);
    }
    if (!(request->beam_length >= 0 && request->beam_length <= 100)) {
        return complain(EXIT_USAGE, "--beam-length takes 0 to 100 cm, not %g",
                        request->beam_length);
    }
    if (!request->force && g_file_test(request->output, G_FILE_TEST_EXISTS)) {
        return complain(EXIT_USAGE, "%s already exists; --force replaces it", request->output);
    }
    return EXIT_DONE;
}

/* In chain syntax. A path below `folder` is relative to it, so that the two can be moved. */
static char *quote_path(const char *path, const char *folder)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    const char *at = folder && g_strcmp0(absolute, folder) == 0     ? "."
                     : folder && g_str_has_prefix(absolute, prefix) ? absolute + strlen(prefix)
                                                                    : absolute;
    GString *text = g_string_new("\"");
    for (const bool is_text = g_utf8_validate(at, -1, NULL); *at; at++) {
        if (*at == '"' || *at == '\\' || g_ascii_iscntrl(*at) || (!is_text && (guchar)*at > 127)) {
            g_string_append_printf(text, "\\x%02x", (guchar)*at);
        } else {
            g_string_append_c(text, *at);
        }
    }
    return g_string_free(g_string_append_c(text, '"'), FALSE);
}

/* `folder` is that of the chain, or NULL for absolute paths. */
static AdaptSetup setup_new(const Request *request, const char *folder)
{
    g_autofree char *detector = quote_path(request->input, folder);
    AdaptSetup setup = {.name = request->output};
    setup.input = g_strdup_printf("    plugin = \"tracker_tables\";\n"
                                  "    detector = %s;\n"
                                  "    beam_sigma_z = %g;\n",
                                  detector, request->beam_length);
    double tesla;
    if (read_tesla(request->field, &tesla)) {
        setup.fields =
            g_strdup_printf("  field = { plugin = \"uniform_field\"; tesla = %.8g; };\n", tesla);
        return setup;
    }
    g_autofree char *map = quote_path(request->field, folder);
    setup.fields =
        g_strdup_printf("  field_map = { plugin = \"field_table\"; path = %s; unit = \"%s\"; };\n"
                        "  field = { plugin = \"central_field\"; };\n",
                        map, request->field_unit ? request->field_unit : "mm");
    return setup;
}

static void setup_clear(AdaptSetup *setup)
{
    g_free(setup->input);
    g_free(setup->fields);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AdaptSetup, setup_clear)

/* The surveys make conditions, so they are done once the job is open. */
static SgJob *survey(const Request *request, SgError *error)
{
    g_auto(AdaptSetup) setup = setup_new(request, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) keep = g_string_new(NULL);
    g_string_printf(text, "modules = {\ninput = {\n%s};\n%s", setup.input, setup.fields);
    for (const AdaptPass *pass = adapt_passes; pass < adapt_passes + N_ADAPT_PASSES; pass++) {
        if (!pass->survey) {
            continue;
        }
        g_string_append_printf(text, "survey%s = { plugin = \"survey\"; %s };\n", pass->suffix,
                               pass->survey);
        g_string_append_printf(keep, "%s\"survey%s\"", keep->len ? ", " : "", pass->suffix);
    }
    g_string_append_printf(text, "};\nkeep = [ %s ];\n", keep->str);
    g_autoptr(SgChain) chain = sg_chain_parse(text->str, "adapt", error);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    return chain ? sg_job_open(chain, &options, error) : NULL;
}

int command_adapt(char **arguments)
{
    g_auto(Request) request;
    int status = parse(&request, arguments);
    if (status || (status = check(&request))) {
        return status;
    }
    SgError error;
    g_autoptr(SgJob) job = survey(&request, &error);
    if (!job) {
        return complain_of(&error);
    }
    const SgReport *report = sg_job_report(job);
    g_autofree char *output = g_canonicalize_filename(request.output, NULL);
    g_autofree char *folder = g_path_get_dirname(output);
    g_auto(AdaptSetup) setup = setup_new(&request, folder);
    g_autofree char *text = adapt_format_chain(&setup, report);
    g_autoptr(GError) failure = NULL;
    if (!g_file_set_contents(request.output, text, -1, &failure)) {
        return complain(EXIT_FAILED, "cannot write %s: %s", request.output, failure->message);
    }
    printf("Found %u layers. A particle crosses %.1f of them, up to |eta| = %.1f.\n"
           "Wrote %s. Simulate with `sagitta run %s`, or add --input to reconstruct hits.\n",
           surveyed_rows(report, adapt_passes, ".layers"),
           surveyed(report, adapt_passes, ".limits", "layers_per_particle", 0),
           surveyed(report, adapt_passes, ".limits", "eta_max", 0), request.output, request.output);
    return EXIT_DONE;
}

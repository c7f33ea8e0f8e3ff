#include "cli/adapt/adapt.h"

#include "cli/lib/arguments.h"

#include <math.h>
#include <string.h>

typedef struct {
    char *input, *field, *field_unit, *output;
    double beam_length; /* NAN unless it is given */
    uint32_t events;
    bool force;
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
    *request = (Request){.beam_length = NAN, .events = 1000};
    const Option options[] = {
        {"input", "PATH", &option_text, &request->input,
         "A detector table of TrackML or ACTS, or its folder"},
        {"field", "TESLA|MAP", &option_text, &request->field,
         "The field along z, or a CSV table of x,y,z,bx,by,bz or r,z,br,bz"},
        {"field-unit", "mm|cm|m", &option_text, &request->field_unit,
         "The unit of that table's lengths (default: mm)"},
        {"beam-length", "CM", &option_real_number, &request->beam_length,
         "Gaussian length of the beam spot (default: from the hits, else 5.5)"},
        {"events", "N", &option_from_0, &request->events,
         "Calibrate on at most N events; 0 for none (default: 1000)"},
        {"output", "CHAIN.cfg", &option_text, &request->output, "The chain to write"},
        {"force", NULL, NULL, &request->force, "Replace an existing output"},
        {0},
    };
    const char *summary =
        "Writes a tracking chain for a detector, from its table of modules and its field. If the "
        "folder has hits, it fits the beam, the resolutions, the material and the field's shape to "
        "them.";
    g_auto(GStrv) none =
        parse_command_line(arguments, &(CommandLine){NULL, summary, 0, 0, options});
    if (!none) {
        return EXIT_USAGE;
    }
    const char *missing = !request->input    ? "input"
                          : !request->field  ? "field"
                          : !request->output ? "output"
                                             : NULL;
    return missing ? complain_of_usage("--%s is missing", missing) : EXIT_DONE;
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
    if (request->beam_length < 0 || request->beam_length > 100) {
        return complain(EXIT_USAGE, "--beam-length takes 0 to 100 cm, not %g",
                        request->beam_length);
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
    AdaptSetup setup = {
        .detector = quote_path(request->input, folder),
        .map_unit = request->field_unit ? request->field_unit : "mm",
        .beam_length = isnan(request->beam_length) ? 5.5 : request->beam_length,
        .has_beam_length = !isnan(request->beam_length),
        .name = request->output,
        .events = request->input,
        .max_events = request->events,
    };
    if (!read_tesla(request->field, &setup.tesla)) {
        setup.map = quote_path(request->field, folder);
    }
    return setup;
}

static void setup_clear(AdaptSetup *setup)
{
    g_free(setup->detector);
    g_free(setup->map);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AdaptSetup, setup_clear)

/* The survey makes conditions, so it is done once the job is open. */
static SgJob *survey(const Request *request, const AdaptSetup *setup, SgError *error)
{
    g_autofree char *input = adapt_format_input(setup), *field = adapt_format_field(setup);
    g_autofree char *text = g_strdup_printf(
        "modules = {\ninput = {\n%sbeam_sigma_z = %g; measured_sigmas = true; };\n%s"
        "survey = { plugin = \"survey\"; pt_min = 0.6; };\n};\nkeep = [ \"survey\" ];\n",
        input, setup->beam_length, field);
    g_autoptr(SgChain) chain = sg_chain_parse(text, "adapt", error);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.overwrite = request->force;
    options.keeps_relative_paths = true;
    options.side_outputs =
        (const SgSideOutput[]){{request->output, "# .* written by `sagitta adapt`"}, {0}};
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
    g_auto(AdaptSetup) setup = setup_new(&request, NULL);
    g_autoptr(SgJob) job = survey(&request, &setup, &error);
    if (!job) {
        return complain_of(&error);
    }
    const SgReport *report = sg_job_report(job);
    printf("Found %u layers. A particle crosses %.1f of them, up to |eta| = %.1f.\n",
           surveyed_rows(report, "survey.layers"),
           surveyed(report, "survey.limits", "layers_per_particle", 0),
           surveyed(report, "survey.limits", "eta_max", 0));

    g_auto(Calibration) calibration;
    calibration_init(&calibration, &setup, report);
    calibrate(&calibration, &setup, report);
    if (calibration.first_fault) {
        say("an event is left out of the calibration: %s", calibration.first_fault);
    }
    g_autofree char *findings = calibration_describe(&calibration), *verdict = NULL;
    printf("%s\n", findings);
    if (!try_chain(&setup, report, &calibration, &verdict)) {
        return complain(EXIT_FAILED, "%s", verdict);
    }

    g_autofree char *output = g_canonicalize_filename(request.output, NULL);
    g_autofree char *folder = g_path_get_dirname(output);
    g_auto(AdaptSetup) movable = setup_new(&request, folder);
    g_autofree char *text = adapt_format_chain(&movable, report, &calibration);
    (void)fputs(text, sg_job_side_output(job, 0));
    if (sg_job_publish_side_outputs(job, &error)) {
        return complain_of(&error);
    }
    printf("%sWrote %s. Simulate with `sagitta run %s`, or add --input to reconstruct hits.\n",
           verdict, request.output, request.output);
    return EXIT_DONE;
}

#include "cli/adapt/adapt.h"

#include "cli/lib/arguments.h"

#include <math.h>
#include <string.h>

typedef struct {
    char *input, *field, *field_unit, *output;
    double beam_length, momentum; /* NAN unless they are given */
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
    *request = (Request){.beam_length = NAN, .momentum = NAN, .events = 1000};
    const Option options[] = {
        {"input", "PATH", &option_text, &request->input,
         "A detector table of TrackML or ACTS, or its folder"},
        {"field", "TESLA|MAP", &option_text, &request->field,
         "The field along z, or 0, or a CSV table of x,y,z,bx,by,bz or r,z,br,bz"},
        {"field-unit", "mm|cm|m", &option_text, &request->field_unit,
         "The unit of that table's lengths (default: mm)"},
        {"beam-length", "CM", &option_real_number, &request->beam_length,
         "Gaussian length of the beam spot (default: from the hits, else 5.5)"},
        {"momentum", "GEV", &option_real_number, &request->momentum,
         "Of a telescope's beam; without a field it sets the scattering (default: 4)"},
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
    if (is_uniform ? !(tesla == 0 || (fabs(tesla) >= 1e-3 && fabs(tesla) <= 100))
                   : !g_file_test(request->field, G_FILE_TEST_IS_REGULAR)) {
        return complain(EXIT_USAGE,
                        "--field takes a file, 0, or 0.001 to 100 tesla of either sign, not '%s'",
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
    if (request->momentum < 0.01 || request->momentum > 1e6) {
        return complain(EXIT_USAGE, "--momentum takes 0.01 to 1e6 GeV, not %g", request->momentum);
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
        .momentum = isnan(request->momentum) ? 4 : request->momentum,
        .has_momentum = !isnan(request->momentum),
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

/* The survey makes conditions, so it is done once the job is open. With `output`, it sends no
 * particles, and the job will write that file. */
static SgJob *survey(const AdaptSetup *setup, const Request *output, SgError *error)
{
    g_autofree char *input = adapt_format_input(setup), *field = adapt_format_field(setup);
    g_autofree char *text = g_strdup_printf(
        "modules = {\ninput = {\n%sbeam_sigma_z = %g; measured_sigmas = true; };\n%s"
        "survey = { plugin = \"survey\"; %s };\n};\nkeep = [ \"survey\" ];\n",
        input, setup->beam_length, field, output ? "shots = 0;" : "pt_min = 0.6;");
    g_autoptr(SgChain) chain = sg_chain_parse(text, "adapt", error);
    const SgSideOutput files[] = {{setup->name, "# .* written by `sagitta adapt`"}, {0}};
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.overwrite = output && output->force;
    options.keeps_relative_paths = true;
    options.side_outputs = output ? files : NULL;
    return chain ? sg_job_open(chain, &options, error) : NULL;
}

/* `job` takes the file. */
static int write_chain(const Request *request, SgJob *job, const SgReport *report,
                       const Calibration *calibration)
{
    g_autofree char *output = g_canonicalize_filename(request->output, NULL);
    g_autofree char *folder = g_path_get_dirname(output);
    g_auto(AdaptSetup) movable = setup_new(request, folder);
    g_autofree char *text = adapt_format_chain(&movable, report, calibration);
    (void)fputs(text, sg_job_side_output(job, 0));
    SgError error;
    if (sg_job_publish_side_outputs(job, &error)) {
        return complain_of(&error);
    }
    printf("Wrote %s. Simulate with `sagitta run %s`, or add --input to reconstruct hits.\n",
           request->output, request->output);
    return EXIT_DONE;
}

static void introduce(const AdaptSetup *setup, const SgReport *report,
                      const Calibration *calibration)
{
    if (!calibration->is_telescope) {
        printf("Found %u layers. A particle crosses %.1f of them, up to |eta| = %.1f.\n",
               calibration->n_layers, surveyed(report, "survey.limits", "layers_per_particle", 0),
               surveyed(report, "survey.limits", "eta_max", 0));
    } else {
        printf("Found a telescope of %u planes. Its tracks need not come from the beam spot.\n",
               calibration->n_layers);
    }
    if (calibration->field == NO_FIELD) {
        printf("Without a field, they are taken to have %g GeV%s.\n", setup->momentum,
               setup->has_momentum ? "" : "; --momentum gives another value");
    } else if (setup->has_momentum && !calibration->is_telescope) {
        say("--momentum is not used, since this is no telescope");
    }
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
    g_autoptr(SgJob) listing = survey(&setup, &request, &error);
    if (!listing) {
        return complain_of(&error);
    }
    g_autofree char *size = describe_size(sg_job_report(listing));
    printf("%s\n", size);
    g_auto(Calibration) calibration;
    calibration_init(&calibration, &setup, sg_job_report(listing));
    const char *obstacle = why_not_served(&calibration);
    if (obstacle) {
        return complain(EXIT_FAILED, "%s: %s", request.input, obstacle);
    }
    g_autoptr(SgJob) shooting = calibration.is_telescope ? NULL : survey(&setup, NULL, &error);
    if (!shooting && !calibration.is_row_of_planes) {
        return complain_of(&error);
    }
    calibration.is_telescope = !shooting;
    const SgReport *report = sg_job_report(shooting ? shooting : listing);
    introduce(&setup, report, &calibration);

    calibrate(&calibration, &setup, report);
    if (calibration.first_fault) {
        say("an event is left out of the calibration: %s", calibration.first_fault);
    }
    g_autofree char *findings = calibration_describe(&calibration);
    printf("%s\n", findings);
    status = try_chain(&setup, report, &calibration);
    return status ? status : write_chain(&request, listing, report, &calibration);
}

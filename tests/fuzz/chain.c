/* The input is a chain file, and after a form feed lines for --set. A job is planned from it, and
 * the resolved chain must plan the same job again. */
#include "fuzz.h"

static char *folder, *path;

/* A detector small enough to be made for every input. */
#define DETECTOR                                                                                   \
    "input = { plugin = \"raw_directory\"; }; field = { plugin = \"uniform_field\"; tesla = 2; "   \
    "};\n"

static void add_text_seed(const char *text)
{
    fuzz_add_seed(text, strlen(text));
}

/* A module of the plugin, with every number set to its default. */
static void add_plugin_seed(const SgPlugin *plugin)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "extends = \"base.cfg\"; keep = [ \"m\" ];\nmodules = { m = {\n"
                    "plugin = \"%s\";\n",
                    plugin->name);
    for (const SgParam *param = plugin->params; param->name; param++) {
        if (param->choices) {
            g_string_append_printf(text, "%s = \"%s\";\n", param->name, param->choices[0]);
        } else if (param->type == SG_PARAM_INT || param->type == SG_PARAM_FLOAT) {
            g_string_append_printf(text, "%s = %g;\n", param->name, param->value);
        } else if (param->text && param->type != SG_PARAM_STRING) {
            g_string_append_printf(text, "%s = %s;\n", param->name, param->text);
        } else if (param->required && param->type == SG_PARAM_RECORDS) {
            g_string_append_printf(text, "%s = ( { inner = 0; outer = 1; } );\n", param->name);
        }
    }
    g_string_append(text, "}; };\n");
    add_text_seed(text->str);
}

void fuzz_set_up(void)
{
    static const char base[] =
        "modules = {" DETECTOR FUZZ_PIXEL_MODULES
        "doublets = { plugin = \"doublets\"; pairs = ( { inner = 0; outer = 1; dphi_max = 0.1; },"
        "{ inner = 1; outer = 4; dphi_max = 0.1; } ); };\n"
        "ntuplets = { plugin = \"ntuplets\"; starts = ( { inner = 0; outer = 1; } ); };\n"
        "fit = { plugin = \"fit\"; }; tracks = { plugin = \"tracks\"; };\n"
        "vertices = { plugin = \"vertices\"; }; }; keep = [ \"vertices\" ];\n";
    folder = test_data_directory("chain");
    path = g_build_filename(folder, "fuzz.cfg", NULL);
    fuzz_write(folder, "raw.bin", "", 0);
    fuzz_write(folder, "base.cfg", base, strlen(base));
    add_text_seed(base);
    add_text_seed("extends = \"hcal\"; /* x */ reuse = [ \"pf_clusters\", ]; // y\r\n");
    add_text_seed("modules = { m = { plugin = \"field_table\"; path = \"a\\tb.csv\"; };\n"
                  "n = { like = \"m\"; }; d = { plugin = \"unpack\"; electrons_offset = 1; }; };\n"
                  "keep = [ \"d\" ];\n");
    add_text_seed("extends = \"trackml\";\ffield_map.x=0x10\nfilter=tracks");
    add_text_seed("extends = \"base.cfg\"; filter = \"hard\"; keep_with = { fit = [ \"fit\" ]; };\n"
                  "modules = { hard = { plugin = \"select_tracks\"; pt_min : 1e1 };\n"
                  "soft = { like = \"hard\"; device = \"cpu\"; }; }; # z\n"
                  "\fhard.pt_min=2\nfit.method=riemann\nkeep=[\"soft\"]\nsoft.plugin=tracks");
    SgCatalogue *catalogue = sg_catalogue_open();
    for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
        SgError error;
        add_plugin_seed(sg_catalogue_plugin(catalogue, *name, &error));
    }
    sg_catalogue_close(catalogue);
}

/* The resolved chain, to be freed; or NULL. */
static char *plan(const SgChain *chain, bool has_input, SgError *error)
{
    SgOptions options = fuzz_options();
    options.mode = SG_MODE_PLAN;
    const char *const inputs[] = {folder, NULL};
    options.inputs = has_input ? inputs : NULL;
    SgJob *job = sg_job_open(chain, &options, error);
    char *resolved = job ? g_strdup(sg_job_report(job)->chain) : NULL;
    sg_job_close(job);
    return resolved;
}

static void check_fixed_point(const char *resolved, bool has_input)
{
    SgError error = {0};
    SgChain *chain = sg_chain_parse(resolved, "resolved.cfg", &error);
    g_autofree char *again = chain ? plan(chain, has_input, &error) : NULL;
    sg_chain_close(chain);
    if (g_strcmp0(again, resolved) != 0) {
        g_error("%s\nbecame\n%s", resolved, again ? again : error.message);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Paths stay within the folder. */
    if (memmem(data, size, "\"/", 2) || memmem(data, size, "=/", 2) ||
        memmem(data, size, "..", 2)) {
        return 0;
    }
    const uint8_t *stop = memchr(data, '\f', size);
    const size_t length = stop ? (size_t)(stop - data) : size;
    fuzz_write(folder, "fuzz.cfg", data, length);
    g_autofree char *overrides =
        g_strndup(stop ? (const char *)stop + 1 : "", size - length - !!stop);
    g_auto(GStrv) lines = g_strsplit(overrides, "\n", 16);
    SgError error = {0};
    SgChain *chain = sg_chain_open(path, &error);
    bool is_sound = chain != NULL;
    for (char **line = lines; is_sound && *line; line++) {
        is_sound = sg_chain_set(chain, *line, &error) == SG_OK;
    }
    /* With an input, the modules are prepared too. */
    const bool has_input = size % 2;
    g_autofree char *resolved = is_sound ? plan(chain, has_input, &error) : NULL;
    sg_chain_close(chain);
    if (g_getenv("FUZZ_VERBOSE")) {
        g_printerr("%s\n", resolved ? "done" : error.message);
    }
    if (resolved) {
        check_fixed_point(resolved, has_input);
    } else {
        g_assert_true(error.status > SG_END && *error.message);
    }
    return 0;
}

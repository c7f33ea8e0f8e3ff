/* The text of an adapted chain. */
#include "cli/adapt/adapt.h"

/* One round of seeding and building, on the hits that earlier ones left. */
typedef struct {
    const char *suffix; /* of its modules' labels */
    const char *purpose;
    const char *triplets, *building; /* settings, in chain syntax, over those of the first pass */
    bool seeds_anywhere;             /* and not only in the inner layers */
} Pass;

/* The clearest tracks come first, so that few hits are left where the search must be wide. */
static const Pass passes[] = {
    {"", "long tracks from the middle of the beam spot, seeded by four hits",
     "pt_min = 0.3; z_sigmas = 2.5; max_depth = 4; quadruplets = true; per_hit = 1; score_min = "
     "-0.5;",
     "candidates = 2; score_window = 3; seed_twin_chi2 = 5; hits_min = 4; score_min = 18;"},
    {"2", "long soft tracks", "pt_min = 0.14; z_sigmas = 2; max_depth = 3; quadruplets = false;",
     "hits_min = 5; score_min = 12;"},
    {"3", "the other soft tracks, short ones, and those that lack an inner hit",
     "pt_min = 0.12; z_sigmas = 4.5; max_depth = 5; quadruplets = false;",
     "hits_min = 3; score_min = 6; score_slack = 6;"},
    {"4", "stiff tracks that skip a layer, have three hits, or begin far along the beam",
     "pt_min = 0.5; z_sigmas = 12; max_depth = 5; quadruplets = false; max_partners = 64;\n"
     "    max_holes = 1; tip_sigma = 0.02;",
     "hits_min = 3; score_min = 4; score_slack = 1; tip_sigma = 0.02;"},
    {"5", "tracks from beside the beam, seeded in any layers but strips",
     "pt_min = 0.4; z_sigmas = 4.5; max_depth = 7; quadruplets = false; max_partners = 64;\n"
     "    tip_sigma = 0.5;",
     "hits_min = 5; score_min = 5; beam_constraint = false; seed_score_min = -4;", true},
};
static const Pass *const passes_end = passes + G_N_ELEMENTS(passes);

typedef struct {
    GString *text;
    const SgReport *report;
    uint32_t n_layers;
} Writer;

#define put(writer, ...) g_string_append_printf((writer)->text, __VA_ARGS__)

static const SgProduct *find_survey(const SgReport *report, const char *label)
{
    for (uint32_t k = 0; k < report->n_conditions; k++) {
        if (g_str_equal(report->conditions[k]->label, label)) {
            return report->conditions[k];
        }
    }
    g_error("the plugin survey made no '%s'", label);
}

uint32_t surveyed_rows(const SgReport *report, const char *label)
{
    return find_survey(report, label)->offsets[1];
}

double surveyed(const SgReport *report, const char *label, const char *column, uint32_t row)
{
    const SgProduct *product = find_survey(report, label);
    const int32_t index = sg_schema_find(product->schema, column);
    g_assert(index >= 0);
    const SgType type = sg_schema_column(product->schema, (uint32_t)index)->type;
    const void *values = product->columns[index];
    return type == SG_FLOAT32  ? (double)((const float *)values)[row]
           : type == SG_UINT32 ? ((const uint32_t *)values)[row]
                               : ((const uint8_t *)values)[row];
}

static double of_layer(const Writer *writer, const char *column, uint32_t layer)
{
    return surveyed(writer->report, "survey.layers", column, layer);
}

/* A line for each volume, or for eight of its layers. Every value has a decimal point, since an
 * array has one type. */
static void put_by_layer(Writer *writer, const char *column)
{
    put(writer, "    %s = [\n", column);
    for (uint32_t first = 0, layer = 0; layer < writer->n_layers; layer++) {
        const bool is_last = layer + 1 == writer->n_layers;
        put(writer, "%s%#.3g%s", layer == first ? "      " : " ", of_layer(writer, column, layer),
            is_last ? "" : ",");
        if (is_last || layer == first + 7 ||
            of_layer(writer, "volume_id", layer + 1) != of_layer(writer, "volume_id", layer)) {
            put(writer, layer > first ? "  # layers %u-%u\n" : "  # layer %u\n", first, layer);
            first = layer + 1;
        }
    }
    put(writer, "    ];\n");
}

static void put_introduction(Writer *writer, const char *chain)
{
    g_autofree char *base = g_path_get_basename(chain);
    g_autofree char *name = g_strdelimit(g_utf8_make_valid(base, -1), "\n\r", '?');
    put(writer,
        "# Tracking in one detector, written by `sagitta adapt` and meant to be edited.\n#\n"
        "#   sagitta run %s                          simulates collisions, and reconstructs them\n"
        "#   sagitta run %s --input particles.csv    likewise, from your px,py,pz,q\n"
        "#   sagitta run %s --input FOLDER           reconstructs the hits there\n#\n"
        "# Lengths are in cm. `sagitta inspect PLUGIN` explains every setting.\n#\n"
        "# The layers, in the order in which particles reach them. Settings name them by the "
        "first\n"
        "# column, so adapt again when the table gains or loses a layer.\n#\n"
        "#   layer  volume_id  layer_id  modules  place               crossed by\n",
        name, name, name);
    for (uint32_t rank = 0; rank < writer->n_layers; rank++) {
        uint32_t layer = 0;
        while (of_layer(writer, "order", layer) != rank) {
            layer++;
        }
        put(writer, "#   %5u  %9.0f  %8.0f  %7.0f  %s %7.1f  %8.1f %%\n", layer,
            of_layer(writer, "volume_id", layer), of_layer(writer, "layer_id", layer),
            of_layer(writer, "n_modules", layer),
            of_layer(writer, "in_barrel", layer) != 0 ? "barrel r =" : "disk   z =",
            of_layer(writer, "position", layer), 100 * of_layer(writer, "share", layer));
    }
}

static void put_detector(Writer *writer, const AdaptSetup *setup)
{
    put(writer,
        "  # ---- The detector ----\n\n  input = {\n%s"
        "    events = 5;  # simulated, if there is no input\n"
        "    # Resolutions of hits that have none of their own, along the modules' u and v axes.\n"
        "    # 0 leaves each module the pitch / sqrt(12) of the table.\n"
        "    # One as coarse as the module's length / sqrt(12) means strips.\n",
        setup->input);
    put_by_layer(writer, "sigma_u");
    put_by_layer(writer, "sigma_v");
    put(writer, "  };\n%s", setup->fields);
}

/* The generator does not depend on the detector, so that layouts see the same collisions. */
static void put_simulation(Writer *writer)
{
    put(writer,
        "\n  # ---- The simulation, which runs if the input has no hits ----\n\n"
        "  particles = { plugin = \"collisions\"; pileup = 30; eta_max = 4; seed = 1; };\n"
        "  hits = {\n"
        "    plugin = \"simulate_hits\";\n"
        "    efficiency = 1.0;\n"
        "    noise = 0;\n"
        "    # Radiation lengths per module. A table gives no supports, so this is a guess from "
        "the\n"
        "    # sensors' thickness. `building` and `triplets` have copies, which they assume.\n");
    put_by_layer(writer, "material");
    put(writer, "  };\n  validation = { plugin = \"validate\"; hit_truth = \"hits.truth\"; "
                "seen = \"hits.seen\"; };\n");
}

/* Lists the labels of the passes before `end`, and closes the list and its module. */
static void put_passes(Writer *writer, const Pass *end)
{
    for (const Pass *pass = passes; pass < end; pass++) {
        put(writer, " \"building%s\"%s", pass->suffix, pass + 1 < end ? "," : " ]; };\n");
    }
}

/* The layers that are among the first four of some surveyed particle. */
static void put_inner_layers(Writer *writer)
{
    const uint32_t n_pairs = surveyed_rows(writer->report, "survey");
    put(writer, "    # The innermost layers, in which the seeds lie.\n    layers = [");
    for (uint32_t layer = 0, count = 0; layer < writer->n_layers; layer++) {
        bool is_inner = false;
        for (uint32_t row = 0; row < n_pairs; row++) {
            is_inner |= surveyed(writer->report, "survey", "inner", row) == layer ||
                        surveyed(writer->report, "survey", "outer", row) == layer;
        }
        if (is_inner) {
            put(writer, "%s%s%u", count ? "," : "", count && count % 20 == 0 ? "\n      " : " ",
                layer);
            count++;
        }
    }
    put(writer, " ];\n");
}

/* The modules of the first pass, which later passes copy. */
static void put_first_pass(Writer *writer)
{
    const double usual_pipe = 2.4; /* cm */
    double pipe = usual_pipe;
    for (uint32_t layer = 0; layer < writer->n_layers; layer++) {
        if (of_layer(writer, "in_barrel", layer) != 0) {
            pipe = MIN(pipe, 0.8 * of_layer(writer, "position", layer));
        }
    }
    put(writer,
        "  # Both find the order of the layers along each track by themselves.\n"
        "  triplets = {\n    plugin = \"triplets\";\n    %s\n",
        passes->triplets);
    put_inner_layers(writer);
    put_by_layer(writer, "material");
    put(writer,
        "  };\n  building = {\n    plugin = \"building\"; seeds = \"triplets\";\n    %s\n    "
        "beam_pipe_radius = %.3g;\n"
        "    uniform_field_error = 0.15;  # without a map; 0 if the field is truly uniform\n",
        passes->building, pipe);
    put_by_layer(writer, "material");
    put(writer, "  };\n");
}

/* A strip is no point in space, so it seeds nothing. An empty list means all layers. */
static void put_layers_without_strips(Writer *writer)
{
    g_autoptr(GString) list = g_string_new(NULL);
    uint32_t count = 0;
    for (uint32_t layer = 0; layer < writer->n_layers; layer++) {
        if (of_layer(writer, "has_strips", layer) == 0) {
            g_string_append_printf(list, "%s%s%u", count ? "," : "",
                                   count && count % 20 == 0 ? "\n      " : " ", layer);
            count++;
        }
    }
    put(writer, "    layers = [%s ];\n", count < writer->n_layers ? list->str : "");
}

static void put_pass(Writer *writer, const Pass *pass)
{
    const char *suffix = pass->suffix;
    put(writer, "\n  # ---- Pass %td: %s ----\n\n", pass - passes + 1, pass->purpose);
    if (pass == passes) {
        put_first_pass(writer);
        return;
    }
    put(writer, "  mask%s = { plugin = \"mask_hits\"; tracks = [", suffix);
    put_passes(writer, pass);
    put(writer, "  triplets%s = {\n    like = \"triplets\"; mask = \"mask%s\";\n    %s\n", suffix,
        suffix, pass->triplets);
    if (pass->seeds_anywhere) {
        put_layers_without_strips(writer);
    }
    put(writer, "  };\n");
    put(writer,
        "  building%s = {\n    like = \"building\"; seeds = \"triplets%s\"; mask = \"mask%s\";\n   "
        " %s\n  };\n",
        suffix, suffix, suffix, pass->building);
}

char *adapt_format_chain(const AdaptSetup *setup, const SgReport *report)
{
    Writer writer = {g_string_new(NULL), report, surveyed_rows(report, "survey.layers")};
    put_introduction(&writer, setup->name);
    put(&writer, "\nmodules = {\n");
    put_detector(&writer, setup);
    put_simulation(&writer);
    for (const Pass *pass = passes; pass < passes_end; pass++) {
        put_pass(&writer, pass);
    }
    put(&writer,
        "\n  # ---- The result ----\n\n  tracks = { plugin = \"merge_tracks\"; passes = [");
    put_passes(&writer, passes_end);
    put(&writer,
        "  vertices = { plugin = \"vertices\"; method = \"mixture\"; };\n};\n\n"
        "# Taken from the input where it has them, and else simulated.\n"
        "reuse = [ \"particles\", \"hits\" ];\n"
        "keep = [ \"hits\", \"tracks\", \"vertices\" ];\n"
        "# The truth is kept for `sagitta plot`. No module of the reconstruction reads it.\n"
        "keep_with = {\n"
        "  input = [ \"hits.truth\", \"hits.seen\", \"particles\", \"particles.collisions\" ];\n"
        "  particles = [ \"particles.collisions\" ];\n"
        "  hits = [ \"particles\", \"hits.truth\", \"hits.seen\", \"validation\", "
        "\"validation.owners\" ];\n};\n");
    return g_string_free(writer.text, FALSE);
}

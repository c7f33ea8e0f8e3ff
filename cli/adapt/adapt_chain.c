/* The text of an adapted chain. */
#include "cli/adapt/adapt.h"

#include <math.h>

/* Soft tracks need wide windows, in which doublets would give ten times as many seeds. */
const AdaptPass adapt_passes[N_ADAPT_PASSES] = {
    {"", "stiff tracks from the beam spot", .survey = "pt_min = 0.6; depth = 4; starts = 2;",
     .building = ""},
    {"2", "long soft tracks from the middle of the beam spot",
     .triplets = "z_sigmas = 2; max_depth = 3;", .building = " hits_min = 5; score_min = 12;"},
    {"3", "the other soft tracks, short ones, and those that lack an inner hit",
     .triplets = "z_sigmas = 4.5; max_depth = 5;", .building = " hits_min = 3;"},
    {"4", "tracks from beside the beam spot",
     .survey = "pt_min = 0.4; depth = 7; starts = 5; tip_max = 0.5; z_sigmas = 7;",
     .building = " beam_constraint = false; hits_min = 5;"},
};

typedef struct {
    GString *text;
    const SgReport *report;
    uint32_t n_layers;
} Writer;

#define put(writer, ...) g_string_append_printf((writer)->text, __VA_ARGS__)

static const SgProduct *find_survey(const SgReport *report, const AdaptPass *pass, const char *port)
{
    g_autofree char *label = g_strconcat("survey", pass->suffix, port, NULL);
    for (uint32_t k = 0; k < report->n_conditions; k++) {
        if (g_str_equal(report->conditions[k]->label, label)) {
            return report->conditions[k];
        }
    }
    g_error("the plugin survey made no '%s'", label);
}

uint32_t surveyed_rows(const SgReport *report, const AdaptPass *pass, const char *port)
{
    return find_survey(report, pass, port)->offsets[1];
}

double surveyed(const SgReport *report, const AdaptPass *pass, const char *port, const char *column,
                uint32_t row)
{
    const SgProduct *product = find_survey(report, pass, port);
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
    return surveyed(writer->report, adapt_passes, ".layers", column, layer);
}

/* A line for each volume, or for eight of its layers. Every value has a decimal point, since an
 * array has one type. */
static void put_by_layer(Writer *writer, const AdaptPass *pass, const char *key, const char *column)
{
    put(writer, "    %s = [\n", key);
    for (uint32_t first = 0, layer = 0; layer < writer->n_layers; layer++) {
        const bool is_last = layer + 1 == writer->n_layers;
        put(writer, "%s%#.3g%s", layer == first ? "      " : " ",
            surveyed(writer->report, pass, ".layers", column, layer), is_last ? "" : ",");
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
        "    # Resolutions of read and of simulated hits, along the modules' u and v axes.\n"
        "    # 0 leaves each module the pitch / sqrt(12) of the table.\n",
        setup->input);
    put_by_layer(writer, adapt_passes, "sigma_u", "sigma_u");
    put_by_layer(writer, adapt_passes, "sigma_v", "sigma_v");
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
        "    # sensors' thickness. `building` and `triplets2` have copies, which they assume.\n");
    put_by_layer(writer, adapt_passes, "material", "material");
    put(writer, "  };\n  validation = { plugin = \"validate\"; hit_truth = \"hits.truth\"; "
                "seen = \"hits.seen\"; };\n");
}

static void put_doublets(Writer *writer, const AdaptPass *pass)
{
    const SgReport *report = writer->report;
    put(writer, "  doublets%s = {\n    plugin = \"doublets\";\n", pass->suffix);
    if (pass != adapt_passes) {
        put(writer, "    mask = \"mask%s\";\n", pass->suffix);
    }
    put(writer, "    pt_min = %.3g;\n    z0_max = %.3g;\n    pairs = (\n",
        surveyed(report, pass, ".limits", "doublet_pt_min", 0),
        MAX(surveyed(report, pass, ".limits", "z0_max", 0), 0.1));
    const uint32_t n_pairs = surveyed_rows(report, pass, "");
    for (uint32_t row = 0; row < n_pairs; row++) {
        put(writer,
            "      { inner = %2.0f; outer = %2.0f; dphi_max = %.4f; z_min = %6.1f; z_max = %6.1f; "
            "dr_max = %4.1f; }%s # %.1f %%\n",
            surveyed(report, pass, "", "inner", row), surveyed(report, pass, "", "outer", row),
            surveyed(report, pass, "", "dphi_max", row), surveyed(report, pass, "", "z_min", row),
            surveyed(report, pass, "", "z_max", row),
            ceil(10 * surveyed(report, pass, "", "dr_max", row)) / 10,
            row + 1 < n_pairs ? "," : " ", 100 * surveyed(report, pass, "", "share", row));
    }
    put(writer, "    );\n  };\n");
}

static void put_ntuplets(Writer *writer, const AdaptPass *pass)
{
    const SgReport *report = writer->report;
    put(writer,
        "  ntuplets%s = {\n    plugin = \"ntuplets\";\n    doublets = \"doublets%s\";\n"
        "    pt_min = %.3g;\n    alignment_pt = 1;\n"
        "    # These two are 0 in layers that have no use for them.\n",
        pass->suffix, pass->suffix,
        MAX(surveyed(report, pass, ".limits", "triplet_pt_min", 0), 1e-3));
    put_by_layer(writer, pass, "alignment", "alignment");
    put_by_layer(writer, pass, "tip_max", "tip_max");
    put(writer, "    starts = (");
    for (uint32_t row = 0, count = 0; row < surveyed_rows(report, pass, ""); row++) {
        if (surveyed(report, pass, "", "is_start", row) != 0) {
            put(writer, "%s%s{ inner = %2.0f; outer = %2.0f; }", count ? "," : "",
                count % 3 ? " " : "\n      ", surveyed(report, pass, "", "inner", row),
                surveyed(report, pass, "", "outer", row));
            count++;
        }
    }
    put(writer, "\n    );\n  };\n");
}

/* Lists the labels of the passes before `end`, and closes the list and its module. */
static void put_passes(Writer *writer, const AdaptPass *end)
{
    for (const AdaptPass *pass = adapt_passes; pass < end; pass++) {
        put(writer, " \"building%s\"%s", pass->suffix, pass + 1 < end ? "," : " ]; };\n");
    }
}

/* The `building` module of the first pass, which later passes copy. */
static void put_building(Writer *writer)
{
    const double usual_pipe = 2.4; /* cm */
    double pipe = usual_pipe;
    for (uint32_t layer = 0; layer < writer->n_layers; layer++) {
        if (of_layer(writer, "in_barrel", layer) != 0) {
            pipe = MIN(pipe, 0.8 * of_layer(writer, "position", layer));
        }
    }
    put(writer,
        "  # It finds the order of the layers along each track by itself.\n"
        "  building = {\n    plugin = \"building\";%s\n    beam_pipe_radius = %.3g;\n"
        "    uniform_field_error = 0.15;  # without a map; 0 if the field is truly uniform\n",
        adapt_passes->building, pipe);
    put_by_layer(writer, adapt_passes, "material", "material");
    put(writer, "  };\n");
}

/* The first such pass has all the settings, and later ones copy it. */
static void put_triplets(Writer *writer, const AdaptPass *pass)
{
    const AdaptPass *first = adapt_passes;
    while (!first->triplets) {
        first++;
    }
    put(writer, "  triplets%s = {\n", pass->suffix);
    if (pass == first) {
        put(writer, "    plugin = \"triplets\"; pt_min = 0.14; per_hit = 1; score_min = -0.5;\n");
        put_by_layer(writer, adapt_passes, "material", "material");
    } else {
        put(writer, "    like = \"triplets%s\";\n", first->suffix);
    }
    put(writer, "    mask = \"mask%s\"; %s\n  };\n", pass->suffix, pass->triplets);
}

static void put_pass(Writer *writer, const AdaptPass *pass)
{
    const char *suffix = pass->suffix;
    put(writer, "\n  # ---- Pass %td: %s ----\n\n", pass - adapt_passes + 1, pass->purpose);
    if (pass > adapt_passes) {
        put(writer, "  mask%s = { plugin = \"mask_hits\"; tracks = [", suffix);
        put_passes(writer, pass);
    }
    if (pass->survey) {
        put(writer,
            "  # Derived from particles with: %s\n"
            "  # Each pair of layers is followed by the share of them that use it.\n",
            pass->survey);
        put_doublets(writer, pass);
        put_ntuplets(writer, pass);
    } else {
        put_triplets(writer, pass);
    }
    if (pass == adapt_passes) {
        put_building(writer);
    } else {
        put(writer,
            "  building%s = {\n    like = \"building\"; seeds = \"%s%s\"; mask = \"mask%s\";%s\n"
            "  };\n",
            suffix, pass->survey ? "ntuplets" : "triplets", suffix, suffix, pass->building);
    }
}

char *adapt_format_chain(const AdaptSetup *setup, const SgReport *report)
{
    Writer writer = {g_string_new(NULL), report, surveyed_rows(report, adapt_passes, ".layers")};
    put_introduction(&writer, setup->name);
    put(&writer, "\nmodules = {\n");
    put_detector(&writer, setup);
    put_simulation(&writer);
    for (const AdaptPass *pass = adapt_passes; pass < adapt_passes + N_ADAPT_PASSES; pass++) {
        put_pass(&writer, pass);
    }
    put(&writer,
        "\n  # ---- The result ----\n\n  tracks = { plugin = \"merge_tracks\"; passes = [");
    put_passes(&writer, adapt_passes + N_ADAPT_PASSES);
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

/* The passes of an adapted chain, and their cuts. */
#include "cli/adapt/chain_writer.h"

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

/* Lists the labels of the passes before `end`, and closes the list and its module. */
static void put_labels(Writer *writer, const Pass *end)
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
    put(writer,
        "  # Both find the order of the layers along each track by themselves.\n"
        "  triplets = {\n    plugin = \"triplets\";\n    %s\n",
        passes->triplets);
    put_inner_layers(writer);
    put_seeding_detector(writer);
    put(writer, "  };\n  building = {\n    plugin = \"building\"; seeds = \"triplets\";\n    %s\n",
        passes->building);
    put_building_detector(writer);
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
    put_labels(writer, pass);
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

void put_passes(Writer *writer)
{
    for (const Pass *pass = passes; pass < passes_end; pass++) {
        put_pass(writer, pass);
    }
    put(writer, "\n  # ---- The result ----\n\n  found = { plugin = \"merge_tracks\"; passes = [");
    put_labels(writer, passes_end);
}

/* The passes of an adapted chain, and their cuts. */
#include "cli/adapt/chain_writer.h"
#include "cli/adapt/products.h"

#include <sagitta/schemas/sensors.h>

typedef enum { IN_INNER_LAYERS, IN_ALL_BUT_STRIPS, IN_ALL_LAYERS } SeedLayers;

/* One round of seeding and building, on the hits that earlier ones left. */
typedef struct {
    const char *purpose;
    SeedLayers seeds;
    const char *triplets, *building; /* settings, in chain syntax, over those of the first pass */
} Pass;

#define AND "\n    "

/* The clearest tracks come first, so that few hits are left where the search must be wide. */
static const Pass passes[] = {
    {"tracks from the middle of the beam spot, seeded by four hits", IN_INNER_LAYERS,
     "pt_min = 0.3; z_sigmas = 2.5; max_depth = 4; quadruplets = true; per_hit = 2;" AND
     "score_min = -0.5; max_reached = 400;",
     "candidates = 2; score_window = 3; score_floor = -1; seed_twin_chi2 = 5; kink = 0.05;" AND
     "overlap_score_max = 3; hits_min = 4; score_min = 10; track_chi2_max = 5;"},
    {"tracks that lack one of those hits", IN_INNER_LAYERS,
     "pt_min = 0.25; z_sigmas = 3; max_depth = 5; quadruplets = false; score_min = 1.5;",
     "score_min = 8; seed_score_min = 2.5;"},
    {"soft tracks, short ones, and those from the ends of the beam spot", IN_INNER_LAYERS,
     "pt_min = 0.12; z_sigmas = 4.5; max_depth = 5; quadruplets = false; max_reached = 70;" AND
     "per_hit = 1; score_min = 0.5;",
     "hits_min = 3; score_min = 6; score_slack = 4; seed_score_min = 0.5;"},
    {"long tracks with only two hits in the pixels, seeded by those and a strip", IN_ALL_LAYERS,
     "pt_min = 0.5; z_sigmas = 4.5; max_depth = 5; quadruplets = false; max_reached = 1000;" AND
     "max_holes = 1; tip_sigma = 0.01; per_hit = 4; score_min = -2;",
     "hits_min = 7; score_min = 8; tip_sigma = 0.01; seed_score_min = -4; seed_max_shared = 2;" AND
     "candidates = 3; score_window = 6; score_floor = -5;"},
    {"stiff tracks that skip a layer, have three hits, or begin far along the beam",
     IN_INNER_LAYERS,
     "pt_min = 0.5; z_sigmas = 12; max_depth = 5; quadruplets = false; max_reached = 15;" AND
     "max_holes = 1; tip_sigma = 0.02; max_partners = 64; per_hit = 1; score_min = 2;",
     "hits_min = 3; score_min = 4; score_slack = 2; tip_sigma = 0.02;"},
    {"tracks from beside the beam, seeded in any layers but strips", IN_ALL_BUT_STRIPS,
     "pt_min = 0.4; z_sigmas = 4.5; max_depth = 7; quadruplets = false; max_reached = 60;" AND
     "tip_sigma = 1.7; max_partners = 64; per_hit = 1; score_min = 1;",
     "hits_min = 5; score_min = 12; score_slack = 10; beam_constraint = false;" AND
     "seed_score_min = -4; score_floor = -2; pt_min = 0.4; kink = 0;"},
};

/* A strip makes a poor seed, so it serves only where one lost hit leaves too few of the others. */
static bool needs_strip_seeds(const Writer *writer)
{
    double pixels = 0, strips = 0; /* layers that a particle crosses, on average */
    for (uint32_t layer = 0; layer < writer->n_layers; layer++) {
        *(of_layer(writer, "has_strips", layer) != 0 ? &strips : &pixels) +=
            of_layer(writer, "share", layer);
    }
    return pixels < 4.5 && strips > 3;
}

/* Only fanning strips say more in `hits.errors` than in `hits`, and to read it takes time. */
static void put_errors(Writer *writer)
{
    SgSensorsIn sensors;
    view_condition(writer->report, "sensors", &SgSensors_schema, &sensors);
    if (!sensors.axis || !memchr(sensors.axis, SG_FROM_FOCUS, sensors.rows.count)) {
        put(writer, "    errors = \"\";  # all strips lie along their modules' axes\n");
    }
}

/* Lists the labels of the first passes, and closes the list and its module. */
static void put_labels(Writer *writer, uint32_t count)
{
    put(writer, " \"building\"");
    for (uint32_t number = 2; number <= count; number++) {
        put(writer, ", \"building%u\"", number);
    }
    put(writer, " ]; };\n");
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
    put_errors(writer);
    put_seeding_detector(writer);
    put(writer, "  };\n  building = {\n    plugin = \"building\"; seeds = \"triplets\";\n    %s\n",
        passes->building);
    put_errors(writer);
    put_building_detector(writer);
    put(writer, "  };\n");
}

/* An empty list means all layers. */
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

static void put_later_pass(Writer *writer, const Pass *pass, uint32_t number)
{
    put(writer, "  mask%u = { plugin = \"mask_hits\"; tracks = [", number);
    put_labels(writer, number - 1);
    put(writer, "  triplets%u = {\n    like = \"triplets\"; mask = \"mask%u\";\n    %s\n", number,
        number, pass->triplets);
    if (pass->seeds == IN_ALL_BUT_STRIPS) {
        put_layers_without_strips(writer);
    } else if (pass->seeds == IN_ALL_LAYERS) {
        put(writer, "    layers = [ ];  # all\n");
    }
    put(writer,
        "  };\n  building%u = {\n"
        "    like = \"building\"; seeds = \"triplets%u\"; mask = \"mask%u\";\n    %s\n  };\n",
        number, number, number, pass->building);
}

void put_passes(Writer *writer)
{
    uint32_t count = 0;
    for (const Pass *pass = passes; pass < passes + G_N_ELEMENTS(passes); pass++) {
        if (pass->seeds == IN_ALL_LAYERS && !needs_strip_seeds(writer)) {
            continue;
        }
        put(writer, "\n  # ---- Pass %u: %s ----\n\n", ++count, pass->purpose);
        if (count == 1) {
            put_first_pass(writer);
        } else {
            put_later_pass(writer, pass, count);
        }
    }
    put(writer, "\n  # ---- The result ----\n\n  found = { plugin = \"merge_tracks\"; passes = [");
    put_labels(writer, count);
}

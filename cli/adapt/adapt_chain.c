/* The text of an adapted chain. */
#include "cli/adapt/chain_writer.h"
#include "cli/adapt/linear_track.h"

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

double of_layer(const Writer *writer, const char *column, uint32_t layer)
{
    return surveyed(writer->report, "survey.layers", column, layer);
}

/* A list's value for a layer: calibrated, or else a column of the survey. */
static double setting_of(const Writer *writer, const char *key, uint32_t layer)
{
    const Calibration *c = writer->calibration;
    if (g_str_equal(key, "material")) {
        return writer->lists_tubes ? chain_material(c, layer) : material_with_tubes(c, layer);
    }
    return g_str_equal(key, "error_scale_u")   ? error_scale(c, layer, ACROSS)
           : g_str_equal(key, "error_scale_v") ? error_scale(c, layer, ALONG)
                                               : of_layer(writer, key, layer);
}

/* A line for each volume, or for eight of its layers. Every value has a decimal point, since an
 * array has one type. */
void put_by_layer(Writer *writer, const char *column)
{
    put(writer, "    %s = [\n", column);
    for (uint32_t first = 0, layer = 0; layer < writer->n_layers; layer++) {
        const bool is_last = layer + 1 == writer->n_layers;
        put(writer, "%s%#.3g%s", layer == first ? "      " : " ", setting_of(writer, column, layer),
            is_last ? "" : ",");
        if (is_last || layer == first + 7 ||
            of_layer(writer, "volume_id", layer + 1) != of_layer(writer, "volume_id", layer)) {
            put(writer, layer > first ? "  # layers %u-%u\n" : "  # layer %u\n", first, layer);
            first = layer + 1;
        }
    }
    put(writer, "    ];\n");
}

static void put_layer(Writer *writer, uint32_t layer)
{
    put(writer, "#   %5u  %9.0f  %8.0f  %7.0f", layer, of_layer(writer, "volume_id", layer),
        of_layer(writer, "layer_id", layer), of_layer(writer, "n_modules", layer));
    if (!writer->calibration->is_telescope) {
        put(writer, "  %s %7.1f  %8.1f %%",
            of_layer(writer, "in_barrel", layer) != 0 ? "barrel r =" : "disk   z =",
            of_layer(writer, "position", layer), 100 * of_layer(writer, "share", layer));
    }
    put(writer, "\n");
}

static void put_introduction(Writer *writer, const char *chain)
{
    g_autofree char *base = g_path_get_basename(chain);
    g_autofree char *name = g_strdelimit(g_utf8_make_valid(base, -1), "\n\r", '?');
    const bool is_telescope = writer->calibration->is_telescope;
    put(writer,
        "# Tracking in one detector, written by `sagitta adapt` and meant to be edited.\n#\n"
        "#   sagitta run %s                          simulates events, and reconstructs them\n"
        "#   sagitta run %s --input particles.csv    likewise, from your px,py,pz,q\n"
        "#   sagitta run %s --input FOLDER           reconstructs the hits there\n#\n"
        "# Lengths are in cm. `sagitta inspect PLUGIN` explains every setting.\n#\n"
        "# The layers%s.\n"
        "# Settings name them by the first column, so adapt again if layers come or go.\n#\n"
        "#   layer  volume_id  layer_id  modules%s\n",
        name, name, name, is_telescope ? "" : ", in the order in which particles reach them",
        is_telescope ? "" : "  place               crossed by");
    for (uint32_t rank = 0; rank < writer->n_layers; rank++) {
        uint32_t layer = 0;
        while (of_layer(writer, "order", layer) != rank) {
            layer++;
        }
        put_layer(writer, layer);
    }
}

char *adapt_format_input(const AdaptSetup *setup)
{
    return g_strdup_printf("    plugin = \"tracker_tables\";\n    detector = %s;\n",
                           setup->detector);
}

char *adapt_format_field(const AdaptSetup *setup)
{
    if (!setup->map) {
        return g_strdup_printf("  field = { plugin = \"uniform_field\"; tesla = %.8g; };\n",
                               setup->tesla);
    }
    return g_strdup_printf(
        "  field_map = { plugin = \"field_table\"; path = %s; unit = \"%s\"; };\n"
        "  field = { plugin = \"central_field\"; };\n",
        setup->map, setup->map_unit);
}

static void put_fitted_field(Writer *writer, double stated_tesla)
{
    const Calibration *c = writer->calibration;
    const double tesla = stated_tesla * coil_strength(c);
    put(writer,
        "  # The shape is fitted to the hits. At the origin the field is %.8g T, as stated.\n"
        "  field_map = {\n    plugin = \"solenoid_field\"; length_unit = %g; step = %.3g;\n"
        "    x = %.3g; y = %.3g; z = %.3g;\n"
        "    coefficients = [ %.5f, 0.0, %.5f, 0.0, %.5f, 0.0, %.5f ];\n  };\n"
        "  field = { plugin = \"central_field\"; };\n",
        stated_tesla, c->half_length, c->half_length / 30, value_of(c, COIL_X), value_of(c, COIL_Y),
        value_of(c, COIL_Z), tesla, tesla * value_of(c, FIELD_Z2), tesla * value_of(c, FIELD_Z4),
        tesla * value_of(c, FIELD_Z6));
}

static void put_beam(Writer *writer)
{
    const Calibration *c = writer->calibration;
    put(writer,
        "    beam_x = %.5f; beam_y = %.5f; beam_z = %.3f; beam_slope_x = %.6f; beam_slope_y = "
        "%.6f;\n"
        "    beam_sigma_xy = %.2g; beam_sigma_z = %.3g;\n",
        value_of(c, BEAM_X), value_of(c, BEAM_Y), c->beam_z, value_of(c, BEAM_SLOPE_X),
        value_of(c, BEAM_SLOPE_Y), chain_beam_width(c), c->beam_length);
}

static void put_error_scales(Writer *writer)
{
    bool is_needed = false;
    for (uint32_t layer = 0; layer < writer->n_layers; layer++) {
        is_needed |= error_scale(writer->calibration, layer, ACROSS) != 1 ||
                     error_scale(writer->calibration, layer, ALONG) != 1;
    }
    if (is_needed) {
        put(writer, "    # Factors on those, and on a hit's own errors, as the hits ask for.\n");
        put_by_layer(writer, "error_scale_u");
        put_by_layer(writer, "error_scale_v");
    }
}

static void put_detector(Writer *writer, const AdaptSetup *setup)
{
    g_autofree char *input = adapt_format_input(setup), *field = adapt_format_field(setup);
    put(writer, "  # ---- The detector ----\n\n  input = {\n%s", input);
    put_beam(writer);
    put(writer,
        "    events = 5;  # simulated, if there is no input\n"
        "    # Resolutions of hits that have none of their own, along the modules' u and v axes.\n"
        "    # 0 leaves each module the pitch / sqrt(12) of the table.\n"
        "    # One as coarse as the module's length / sqrt(12) means strips.\n");
    put_by_layer(writer, "sigma_u");
    put_by_layer(writer, "sigma_v");
    put_error_scales(writer);
    put(writer, "  };\n");
    if (has_fitted_field(writer->calibration)) {
        put_fitted_field(writer, setup->tesla);
    } else {
        put(writer, "%s", field);
    }
}

void put_simulation_heading(Writer *writer)
{
    put(writer, "\n  # ---- The simulation, which runs if the input has no hits ----\n\n");
}

void put_response(Writer *writer, const char *judging)
{
    put(writer,
        "  hits = {\n"
        "    plugin = \"simulate_hits\";\n"
        "    efficiency = 1.0;\n"
        "    noise = 0;\n"
        "    # Radiation lengths per module, with its supports: %s.\n"
        "    # The modules that reconstruct have copies, which they assume.\n",
        writer->calibration->obstacle ? "a guess from the sensors' thickness"
                                      : "fitted to the hits");
    put_by_layer(writer, "material");
    put(writer,
        "  };\n  validation = { plugin = \"validate\"; hit_truth = \"hits.truth\"; "
        "seen = \"hits.seen\";%s };\n",
        judging);
}

void put_seeding_detector(Writer *writer)
{
    put_by_layer(writer, "material");
}

static void put_material(Writer *writer)
{
    const Calibration *c = writer->calibration;
    put(writer, "    beam_pipe_radius = %.3g; beam_pipe_material = %.2g; energy_loss = %.3f;\n",
        c->pipe_radius, pipe_material(c), value_of(c, ENERGY_LOSS));
    put_by_layer(writer, "material");
}

void put_building_detector(Writer *writer)
{
    const Calibration *c = writer->calibration;
    if (!c->has_field_map && !has_fitted_field(c)) {
        put(writer, knows_field_shape(c) ? "    uniform_field_error = 0;\n"
                                         : "    uniform_field_error = 0.15;  # the search allows "
                                           "for a field that falls off\n");
    }
    put_material(writer);
}

/* A module that fits whole tracks. */
static void put_fit(Writer *writer, const char *label, const char *plugin, const char *tracks)
{
    put(writer, "  %s = {\n    plugin = \"%s\"; tracks = \"%s\";\n", label, plugin, tracks);
    const Calibration *c = writer->calibration;
    put(writer, "    outlier_chi2 = 22; support_share = %.2f;\n", support_share(c));
    for (uint32_t tube = 0; tube < c->n_tubes; tube++) {
        if (tube_material(c, tube) > 0) {
            put(writer, "%s{ radius = %.1f; material = %.4f; }",
                writer->lists_tubes ? ", " : "    tubes = ( ", c->tube_radii[tube],
                tube_material(c, tube));
            writer->lists_tubes = true;
        }
    }
    put(writer, "%s", writer->lists_tubes ? " );\n" : "");
    put_material(writer);
    writer->lists_tubes = false;
    put(writer, "  };\n");
}

/* The generator does not depend on the detector, so that layouts see the same collisions. */
static void put_collider(Writer *writer)
{
    put_simulation_heading(writer);
    put(writer,
        "  particles = { plugin = \"collisions\"; pileup = 30; eta_max = 4; lambdas = 0.02; "
        "seed = 1; };\n");
    put_response(writer, "");
    put_passes(writer);
    put_fit(writer, "tracks", "refit", "found");
    put(writer, "  # This runs only if it is kept. It needs the same settings as `tracks`.\n");
    put_fit(writer, "residuals", "residuals", "tracks");
    put(writer,
        "  # The final fit's errors are right, and a Student's t of 0.9 times their width fits "
        "best.\n"
        "  vertices = {\n    plugin = \"vertices\"; method = \"mixture\";\n"
        "    error_scale = 0.9; reach = 0.5; separation_min = 0.01; z_error_max = 0.016;\n  };\n");
}

static void put_products(Writer *writer)
{
    const bool is_telescope = writer->calibration->is_telescope;
    put(writer,
        "# Taken from the input where it has them, and else simulated.\n"
        "reuse = [ \"particles\", \"hits\" ];\n"
        "keep = [ \"hits\", \"tracks\", %s ];\n"
        "# The truth is kept for `sagitta plot`. No module of the reconstruction reads it.\n"
        "keep_with = {\n"
        "  input = [ \"hits.truth\", \"hits.seen\", \"particles\", \"particles.collisions\" ];\n%s"
        "  hits = [ \"particles\", \"hits.truth\", \"hits.seen\", \"validation\", "
        "\"validation.owners\" ];\n};\n",
        is_telescope ? "\"tracks.states\", \"tracks.residuals\"" : "\"vertices\"",
        is_telescope ? "" : "  particles = [ \"particles.collisions\" ];\n");
}

char *adapt_format_chain(const AdaptSetup *setup, const SgReport *survey,
                         const Calibration *calibration)
{
    Writer writer = {g_string_new(NULL), survey, calibration->n_layers, calibration};
    put_introduction(&writer, setup->name);
    put(&writer, "\nmodules = {\n");
    put_detector(&writer, setup);
    if (calibration->is_telescope) {
        put_telescope(&writer, setup->momentum);
    } else {
        put_collider(&writer);
    }
    put(&writer, "};\n\n");
    put_products(&writer);
    return g_string_free(writer.text, FALSE);
}

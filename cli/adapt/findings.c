/* A calibration in words. */
#include "cli/adapt/adapt.h"

#define put(...) g_string_append_printf(text, __VA_ARGS__)
#define UM_PER_CM 1e4

static bool is_free(const Calibration *calibration, uint32_t parameter)
{
    return calibration->parameters[parameter].is_free;
}

static double error_of(const Calibration *calibration, uint32_t parameter)
{
    return calibration->parameters[parameter].error;
}

static void put_beam(GString *text, const Calibration *c)
{
    put("  Beam       at x = %.3f, y = %.3f mm, to %.0f um", 10 * value_of(c, BEAM_X),
        10 * value_of(c, BEAM_Y), ceil(UM_PER_CM * MAX(error_of(c, BEAM_X), error_of(c, BEAM_Y))));
    const double tilt_error = MAX(error_of(c, BEAM_SLOPE_X), error_of(c, BEAM_SLOPE_Y));
    if (is_free(c, BEAM_SLOPE_X) || is_free(c, BEAM_SLOPE_Y)) {
        put("; tilted by dx/dz = %.2f, dy/dz = %.2f mrad", 1e3 * value_of(c, BEAM_SLOPE_X),
            1e3 * value_of(c, BEAM_SLOPE_Y));
    } else if (c->n_collisions >= MIN_COLLISIONS_FOR_TILT) {
        put("; not tilted, to %.2f mrad", ceil(1e5 * tilt_error) / 100);
    }
    if (c->n_collisions >= MIN_COLLISIONS_FOR_SIZE) {
        put("\n             %.0f um wide and %.3g cm long, around z = %.3g cm\n",
            UM_PER_CM * chain_beam_width(c), c->beam_length, c->beam_z);
    } else {
        put("\n             cannot tell its %s from so few collisions\n",
            c->n_collisions >= MIN_COLLISIONS_FOR_TILT ? "width and length"
                                                       : "tilt, width and length");
    }
}

static void put_field(GString *text, const Calibration *c)
{
    const double change = 100 * c->field_change, error = 100 * c->field_change_error;
    put("  Field      ");
    if (has_fitted_field(c)) {
        put("not uniform: it changes by %+.1f +- %.1f %% up to |z| = %.0f cm, so the chain has a\n"
            "             fitted solenoid. Give --field a map, if there is one.\n",
            change, error, c->field_reach);
    } else if (c->map_is_doubtful) {
        put("THE MAP DOES NOT FIT THE HITS: at |z| = %.0f cm they ask for %+.1f +- %.1f %% of the\n"
            "             central field more. The chain uses the map all the same.\n",
            c->field_reach, change, error);
    } else if (knows_field_shape(c)) {
        put("%s fits the hits: the change up to |z| = %.0f cm is %+.1f +- %.1f %%\n",
            c->has_field_map ? "the map's shape" : "a uniform field", c->field_reach, change,
            error);
    } else {
        put("cannot tell from these tracks whether its shape fits\n");
    }
    put("             Its scale cannot be told from hits, and is taken as stated.\n");
}

static void put_material(GString *text, const Calibration *c)
{
    put("  Material   particles lose %.0f +- %.0f MeV per X0\n", 1e3 * value_of(c, ENERGY_LOSS),
        1e3 * error_of(c, ENERGY_LOSS));
    put("             %.0f %% of a layer's is crossed only once where modules overlap\n",
        100 * support_share(c));
    for (uint32_t tube = 0; tube < c->n_tubes; tube++) {
        const double percent = 100 * tube_material(c, tube);
        if (percent > 0) {
            put("             %.2f +- %.2f %% of X0 lie between the volumes, near r = %.0f cm\n",
                percent, percent * error_of(c, FIRST_TUBE + tube), c->tube_radii[tube]);
        }
    }
    put("             The beam pipe's cannot be told from the first layer's, and is taken as %.2f "
        "%%.\n",
        100 * pipe_material(c));
    put("  Holes      %.1f %% of the layers that tracks cross have no hit\n", 100 * c->hole_rate);
}

static void put_resolution(GString *text, const Calibration *c, uint32_t layer, int direction)
{
    const LayerFacts *facts = &c->layers[layer];
    const double scale = error_scale(c, layer, direction);
    if (facts->n_rows[direction] == 0) {
        put("  %17s", "");
    } else {
        put("  %7.1f ", UM_PER_CM * scale * sqrt(facts->variance[direction]));
        g_autofree char *factor =
            scale == 1 ? g_strdup("stated") : g_strdup_printf("x %.2f", scale);
        put("%-9s", factor);
    }
}

static void put_layers(GString *text, const Calibration *c)
{
    const double untold = 0.4; /* the error of a logarithm */
    uint32_t n_untold = 0;
    put("\n  layer   hits  across, um         along, um          material, %% of X0\n");
    for (uint32_t layer = 0; layer < c->n_layers; layer++) {
        const double error = error_of(c, parameter_of(layer, MATERIAL));
        put("  %5u  %5u", layer, c->layers[layer].n_rows[ACROSS]);
        put_resolution(text, c, layer, ACROSS);
        put_resolution(text, c, layer, ALONG);
        put("  %5.2f", 100 * chain_material(c, layer));
        if (chain_material(c, layer) > layer_material(c, layer)) {
            put(" for the sensor alone; the hits show less\n");
        } else if (error < untold) {
            put(" +- %.2f\n", 100 * layer_material(c, layer) * error);
        } else {
            put(" ?\n");
            n_untold++;
        }
    }
    if (n_untold > 0) {
        put("  ?: cannot tell, so it follows similar layers. Material shows only in tracks that go "
            "on\n"
            "  to further layers%s.\n",
            c->lowest_pt > 3 ? ", and these are too stiff to scatter much" : "");
    }
    if (c->hits_are_unsmeared) {
        put("  The hits seem to be true crossings without errors, so the stated resolutions "
            "stay.\n");
    }
}

char *calibration_describe(const Calibration *c)
{
    GString *text = g_string_new(NULL);
    if (c->obstacle) {
        put("Not calibrated: %s.\n%s and field are taken as stated, and the material is a guess.\n",
            c->obstacle,
            c->is_telescope ? "Positions, resolutions"
                            : "The beam is put on the z axis. Resolutions");
        return g_string_free(text, FALSE);
    }
    put("Calibrated on %u tracks of %u event%s, most above %.2g GeV. Their median chi2/ndf is "
        "%.2f.\n",
        c->n_tracks, c->n_events, c->n_events == 1 ? "" : "s", c->lowest_pt, c->chi2_per_ndf);
    put_beam(text, c);
    put_field(text, c);
    put_material(text, c);
    put_layers(text, c);
    return g_string_free(text, FALSE);
}

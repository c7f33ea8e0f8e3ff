#include "plugins/lib/row_count.h"
#include "plugins/tracking/vertices/vertices.h"

static SgStatus prepare(void *module, SgCall *call)
{
    Vertices *self = module;
    const SgBeamSpotIn *beam = &self->beam_spot;
    if (self->section_tracks > 0 && self->section_tracks < 16) {
        return sg_fail_param(call, "section_tracks", -1, "a section needs at least 16 tracks");
    }
    if (!sg_is_bound(beam->rows)) {
        self->beam_var_x = self->beam_var_y = 0.1f * 0.1f; /* so that the tracks decide */
        self->fitted_error_max = INFINITY;
        return SG_OK;
    }
    if (check_row_count(call, "beam_spot", beam->rows, 1)) {
        return call->status;
    }
    const float least = 1e-10f, most = 1e4f; /* cm^2 */
    self->beam_var_x = sg_clampf(beam->sigma_x[0] * beam->sigma_x[0], least, most);
    self->beam_var_y = sg_clampf(beam->sigma_y[0] * beam->sigma_y[0], least, most);
    self->beam_width2 = 0.5f * (self->beam_var_x + self->beam_var_y);
    self->widening = sg_maxf(self->beam_width2 - self->error_floor * self->error_floor, 0.0f);
    self->fitted_error_max = self->fitted_widths_max * sqrtf(self->beam_width2);
    if (beam->slope_x && beam->slope_y) {
        self->beam_line.slope_x = sg_clampf(beam->slope_x[0], -1.0f, 1.0f);
        self->beam_line.slope_y = sg_clampf(beam->slope_y[0], -1.0f, 1.0f);
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Vertices, method, .choices = SG_NAMES("density", "dbscan", "iterative", "mixture"),
             .help = "How tracks are grouped"),
    SG_PARAM(Vertices, fused, .value = true,
             .help =
                 "On a GPU, run all stages in one kernel where possible; the result is the same"),

    SG_PARAM(Vertices, quality_min, .value = SG_QUALITY_LOOSE,
             .choices = SG_NAMES("bad", "duplicate", "loose", "strict", "tight", "high_purity"),
             .help = "Lowest quality of a track that is used"),
    SG_PARAM(Vertices, z_error_min, .value = 1e-4, .min = 1e-6, .max = 1, .unit = "cm",
             .help = "A track's error in z is raised to this"),
    SG_PARAM(Vertices, hits_min, .value = 4, .min = 3, .max = INT32_MAX,
             .help = "Fewest hits of a track that is clustered"),
    SG_PARAM(Vertices, pt_min, .value = 0.5, .min = 0, .max = 1e6, .unit = "GeV",
             .help = "Lowest pT of a track that is clustered"),
    SG_PARAM(Vertices, counted_pt_max, .value = 50, .min = 0, .max = 1e9, .unit = "GeV",
             .help = "In sum_pt2, a track counts with at most this pT"),
    SG_PARAM(Vertices, unmeasured_pt, .value = 5, .min = 0, .max = 1e9, .unit = "GeV",
             .help = "In sum_pt2, a badly measured pT is scaled down, but not below this"),
    SG_PARAM(Vertices, fitted_widths_max, .value = 20, .min = 0, .max = 1e9,
             .help = "x and y are fitted if z_error is within this many widths of the beam"),

    SG_PARAM(Vertices, distance, .value = 0.07, .min = 0, .max = 100, .unit = "cm",
             .help = "Two tracks are near up to this distance in z"),
    SG_PARAM(Vertices, pair_chi2_max, .value = 9, .min = 0, .max = 1e12,
             .help = "Two tracks are compatible up to this chi-square"),
    SG_PARAM(Vertices, core_z_error_max, .value = 0.01, .min = 0, .max = 1000, .unit = "cm",
             .help = "A track with a larger error in z has no neighbours, though it may be one"),
    SG_PARAM(Vertices, neighbours_min, .value = 2, .min = 0, .max = INT32_MAX,
             .help = "Neighbours that make a track a core, which can found a vertex"),

    SG_PARAM(Vertices, fit_chi2_max, .value = 50, .min = 0, .max = 1e12,
             .help = "The first fit removes tracks beyond this chi-square"),
    SG_PARAM(Vertices, split_ndof_min, .value = 4, .min = 1, .max = INT32_MAX,
             .help = "Fewest degrees of freedom of a vertex that may be split"),
    SG_PARAM(Vertices, split_ndof_max, .value = 511, .min = 0, .max = INT32_MAX,
             .help = "Most degrees of freedom of a vertex that may be split; 0 splits none"),
    SG_PARAM(Vertices, split_chi2_min, .value = 9, .min = 0, .max = 1e12,
             .help = "Chi-square per degree of freedom from which a split is tried"),
    SG_PARAM(Vertices, split_rounds, .value = 20, .min = 1, .max = 1000,
             .help = "Most rounds of moving tracks between the two halves"),
    SG_PARAM(Vertices, split_separation_min, .value = 4, .min = 0, .max = 1e12,
             .help = "Chi-square between the halves from which a split is accepted"),
    SG_PARAM(Vertices, refit_chi2_max, .value = 5000, .min = 0, .max = 1e12,
             .help = "The fit after the split removes tracks beyond this chi-square"),

    SG_PARAM(Vertices, error_floor, .value = 0, .min = 0, .max = 1, .unit = "cm",
             .help = "Mixture: added in quadrature to a track's errors in z and tip"),
    SG_PARAM(Vertices, error_scale, .value = 1, .min = 0.01, .max = 100,
             .help = "Mixture: width of a track's distribution, over its error in z"),
    SG_PARAM(Vertices, tip_chi2_inflation, .value = 4, .min = 0.01, .max = 1e12,
             .help = "Mixture: beyond this chi-square of tip, a track's variance grows with it"),
    SG_PARAM(Vertices, tip_chi2_background, .value = 10, .min = 0.01, .max = 1e12,
             .help = "Mixture: at this chi-square of tip a track's background is doubled"),
    SG_PARAM(Vertices, background, .value = 1, .min = 1e-6, .max = 1e6, .unit = "1/cm",
             .help = "Mixture: density of tracks that belong to no vertex"),
    SG_PARAM(Vertices, triplet_background, .value = 10, .min = 1e-6, .max = 1e6, .unit = "1/cm",
             .help = "Mixture: the same for tracks of three hits, which are more often fake"),
    SG_PARAM(Vertices, stray_share, .value = 0.04, .min = 0, .max = 1,
             .help =
                 "Mixture: the background is at least this share of the density of tracks around"),
    SG_PARAM(Vertices, follow_beam, .value = true,
             .help = "Mixture: fit the beam line to an event's tracks if they contradict it"),
    SG_PARAM(Vertices, beam_chi2_max, .value = 20, .min = 0, .max = 1e30,
             .help = "Mixture: tracks contradict the beam line if a fit gains more chi-square"),
    SG_PARAM(Vertices, section_tracks, .value = 640, .min = 0, .max = 1e9,
             .help = "Mixture: a crowded line is cut into sections of so many tracks; 0: never"),
    SG_PARAM(Vertices, triplet_pt_max, .value = 5, .min = 0, .max = 1e12, .unit = "GeV",
             .help = "Mixture: highest pT of a track of three hits that is used"),
    SG_PARAM(Vertices, reach, .value = 0.3, .min = 1e-4, .max = 100, .unit = "cm",
             .help = "Mixture: a vertex sees the tracks within this distance of its seed"),
    SG_PARAM(Vertices, seed_cell, .value = 0.01, .min = 1e-5, .max = 100, .unit = "cm",
             .help = "Mixture: the most precise track in each cell of this length is a seed"),
    SG_PARAM(Vertices, seed_z_error_max, .value = 0.03, .min = 0, .max = 1000, .unit = "cm",
             .help = "Mixture: largest width of a seed's distribution"),
    SG_PARAM(Vertices, seed_size, .value = 3, .min = 0.1, .max = 1000,
             .help = "Mixture: tracks expected of a new vertex"),
    SG_PARAM(Vertices, seed_gain_min, .value = 1, .min = 0, .max = 1e6,
             .help = "Mixture: gain in log-likelihood above which a seed becomes a vertex"),
    SG_PARAM(Vertices, seed_distance, .value = 0.05, .min = 0, .max = 100, .unit = "cm",
             .help = "Mixture: in each round, a seed must be the best within this distance"),
    SG_PARAM(Vertices, rounds, .value = 4, .min = 1, .max = 1000,
             .help = "Mixture: most rounds of adding vertices"),
    SG_PARAM(Vertices, steps, .value = 2, .min = 1, .max = 1000,
             .help = "Mixture: steps of the fit after each round"),
    SG_PARAM(Vertices, support_min, .value = 2.5, .min = -1e6, .max = 1e6,
             .help =
                 "Mixture: a vertex stays if the log-likelihood would fall this far without it"),
    SG_PARAM(Vertices, separation_min, .value = 0.02, .min = 0, .max = 100, .unit = "cm",
             .help = "Mixture: a vertex this close to a larger one is removed, unless resolved"),
    SG_PARAM(
        Vertices, resolved_size_min, .value = 4.5, .min = 0, .max = 1e9,
        .help = "Mixture: a resolved vertex has at least this many tracks; most decays have fewer"),
    SG_PARAM(Vertices, resolved_widths_min, .value = 2.2, .min = 0, .max = 1e6,
             .help = "Mixture: a resolved vertex is this many track widths from the larger one"),
    SG_PARAM(Vertices, halo_size_min, .value = 200, .min = 0, .max = 1e9,
             .help = "Mixture: a vertex with more tracks has a halo of fake and misplaced ones"),
    SG_PARAM(Vertices, halo_share, .value = 0.06, .min = 0, .max = 1000,
             .help = "Mixture: halo density = this * (tracks - halo_size_min) / (distance + 4 mm)"),
    SG_PARAM(Vertices, tracks_min, .value = 2, .min = 1, .max = INT32_MAX,
             .help = "Mixture: fewest tracks of a vertex that is reported"),
    SG_PARAM(Vertices, z_error_max, .value = 0.02, .min = 0, .max = 1000, .unit = "cm",
             .help = "Mixture: largest error of a vertex that is reported"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Vertices, tracks, SgTracks,
             .columns =
                 SG_NAMES("n_hits", "pt", "zip", "var_zip", "tip", "var_tip", "var_qpt", "quality"),
             .optional_columns = SG_NAMES("phi", "eta"), .help = "Fitted tracks"),
    SG_INPUT(Vertices, beam_spot, SgBeamSpot, .optional = true, .default_label = "beam_spot",
             .columns = SG_NAMES("sigma_x", "sigma_y"), .optional_columns = SG_BEAM_SPOT_OPTIONAL,
             .help = "The beam's width and tilt"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Vertices, vertices, SgVertices, .columns = SG_VERTICES_OPTIONAL,
              .help = "The vertices, with their tracks by rising z"),
    {0},
};

SG_PLUGIN(Vertices, .name = "vertices", .help = "Finds the collisions along the beam line",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = vertices_cpu, .produce_gpu = SG_IF_GPU(vertices_gpu));

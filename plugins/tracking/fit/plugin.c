#include "plugins/tracking/fit/fit.h"

static SgFitModel model_of(const Fit *self)
{
    return (SgFitModel){
        .gev_per_cm = SG_GEV_PER_TESLA_CM * self->field.tesla[0],
        .material_per_cm = self->material_per_cm,
        .material_per_module = self->material_per_module,
        .scattering =
            self->scattering_scale * self->scattering_constant * self->scattering_constant,
        .previous_share = self->previous_segment_share,
        .min_inverse_pt = self->scattering_pt_max > 0.0f ? 1.0f / self->scattering_pt_max : 0.0f,
    };
}

static SgStatus prepare(void *module, SgCall *call)
{
    Fit *self = module;
    self->hit_limit = self->max_hits == 0 ? UINT32_MAX : (uint32_t)self->max_hits;
    if (self->hit_limit < FIT_MIN_HITS) {
        return sg_fail_param(call, "max_hits", -1, "a helix needs at least %u hits; 0 fits all",
                             FIT_MIN_HITS);
    }
    if (self->field.rows.count != 1 || self->field.tesla[0] == 0.0f) {
        return sg_fail(call, "the field must have one row, and not be 0");
    }
    self->model = model_of(self);

    const SgGeometryIn *geometry = &self->geometry;
    FitAxes *axes = sg_table(call, (void *)&self->axes, geometry->rows.count, sizeof *axes);
    if (axes == NULL) {
        return call->status;
    }
    for (uint32_t row = 0; row < geometry->rows.count; row++) {
        axes[row] = (FitAxes){geometry->u_x[row], geometry->u_y[row], geometry->u_z[row],
                              geometry->v_x[row], geometry->v_y[row], geometry->v_z[row]};
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Fit, method, .choices = SG_NAMES("broken_line", "riemann"), .value = FIT_BROKEN_LINE,
             .help = "How to fit"),
    SG_PARAM(Fit, max_hits, .min = 0, .max = INT32_MAX,
             .help =
                 "Fit only this many inner hits, or all if 0; a track still lists all its hits"),
    SG_PARAM(Fit, material_per_cm, .value = 0.00375, .min = 0, .max = 10, .unit = "X0/cm",
             .help = "Material spread along the track"),
    SG_PARAM(Fit, material_per_module, .min = 0, .max = 10, .unit = "X0",
             .help = "Material at each hit, for a track at right angles to the module"),
    SG_PARAM(Fit, scattering_constant, .value = 0.0136, .min = 0, .max = 1, .unit = "GeV",
             .help = "Momentum times scattering angle in one radiation length"),
    SG_PARAM(Fit, scattering_scale, .value = 0.7, .min = 0, .max = 100,
             .help = "Factor on the variance of scattering angles"),
    SG_PARAM(Fit, scattering_pt_max, .value = 20, .min = 0, .max = 1e6, .unit = "GeV",
             .help = "Stiffer tracks scatter as if they had this pT; 0 for no limit"),
    SG_PARAM(Fit, previous_segment_share, .value = 1, .min = 0, .max = 1,
             .help = "A kink has the variance of the next segment, plus this much of the last"),
    SG_PARAM(Fit, patatrack_faults,
             .help =
                 "Broken line only: copy the faults of pixeltrack-standalone, to compare with it"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Fit, ntuplets, SgNtuplets, .help = "The candidates; duplicates are left out"),
    SG_INPUT(Fit, hits, SgHits, .columns = SG_NAMES("module", "x", "y", "z", "var_x", "var_y"),
             .help = "Their hits"),
    SG_INPUT(Fit, geometry, SgGeometry,
             .columns = SG_NAMES("u_x", "u_y", "u_z", "v_x", "v_y", "v_z"),
             .help = "The axes of the hits' errors"),
    SG_INPUT(Fit, field, SgField, .help = "The field, taken as uniform"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Fit, tracks, SgTracks, .help = "The fitted tracks, in the order of their ntuplets"),
    SG_OUTPUT(Fit, counts, FitCounts, .help = "How many fits failed"),
    {0},
};

SG_PLUGIN(Fit, .name = "fit", .help = "Fits a helix with multiple scattering to each ntuplet",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = fit_cpu, .produce_gpu = SG_IF_GPU(fit_gpu));

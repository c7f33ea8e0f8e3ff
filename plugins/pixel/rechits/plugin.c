#include "plugins/lib/row_count.h"
#include "plugins/pixel/rechits/rechits.h"

/* One axis of a row of pixel_sensors. */
typedef struct {
    uint16_t n_pixels, chip_pixels;
    uint8_t big_border;
    float pitch, shift, drift, origin;
    float error, error_single, error_big, error_border;
} SensorAxis;

static PixelAxis pixel_axis(SensorAxis sensor, float thickness, float origin_z)
{
    const float spread_per_cm = origin_z != 0 ? -thickness / origin_z : 0;
    PixelAxis axis = {
        .n_pixels = sensor.n_pixels,
        .chip_pixels = sensor.chip_pixels,
        .chips_per_pixel = 1 / (float)sensor.chip_pixels,
        .narrow_border = !sensor.big_border,
        .pitch = sensor.pitch,
        .spread_at_0 = -spread_per_cm * sensor.origin - sensor.drift,
        .spread_per_cm = spread_per_cm,
        .variance = sensor.error * sensor.error,
        .variance_single = sensor.error_single * sensor.error_single,
        .variance_big = sensor.error_big * sensor.error_big,
        .variance_border = sensor.error_border * sensor.error_border,
    };
    axis.first_edge =
        sensor.shift - 0.5f * sensor.pitch * (float)pixel_place(&axis, axis.n_pixels).lower_edge;
    return axis;
}

static HitModule hit_module(const Rechits *self, uint32_t m)
{
    const SgPixelSensorsIn *s = &self->pixel_sensors;
    const SgGeometryIn *g = &self->geometry;
    const SgBeamSpotIn *beam = &self->beam_spot;
    const SensorAxis x = {s->n_rows[m],      s->chip_rows[m],     s->big_border_x[m],
                          s->pitch_x[m],     s->shift_x[m],       s->drift_x[m],
                          s->origin_x[m],    s->error_x[m],       s->error_x_single[m],
                          s->error_x_big[m], self->border_error_x};
    const SensorAxis y = {s->n_columns[m],   s->chip_columns[m],  s->big_border_y[m],
                          s->pitch_y[m],     s->shift_y[m],       s->drift_y[m],
                          s->origin_y[m],    s->error_y[m],       s->error_y_single[m],
                          s->error_y_big[m], self->border_error_y};
    return (HitModule){
        .x = pixel_axis(x, g->thickness[m], s->origin_z[m]),
        .y = pixel_axis(y, g->thickness[m], s->origin_z[m]),
        .centre = {g->x[m] - beam->x[0], g->y[m] - beam->y[0], g->z[m] - beam->z[0]},
        .u = {g->u_x[m], g->u_y[m], g->u_z[m]},
        .v = {g->v_x[m], g->v_y[m], g->v_z[m]},
    };
}

static bool has_whole_chips(uint32_t n_pixels, uint32_t chip_pixels)
{
    return chip_pixels >= 2 && n_pixels % chip_pixels == 0;
}

static SgStatus prepare(void *module, SgCall *call)
{
    Rechits *self = module;
    const SgPixelSensorsIn *sensors = &self->pixel_sensors;
    const uint32_t n_modules = self->geometry.rows.count;
    HitModule *modules = sg_table(call, &self->modules, n_modules, sizeof *modules);
    ModuleGroup *groups =
        sg_table(call, &self->groups, n_modules / GROUP_MODULES + 1, sizeof *groups);
    if (!modules || !groups || check_row_count(call, "pixel_sensors", sensors->rows, n_modules) ||
        check_row_count(call, "beam_spot", self->beam_spot.rows, 1)) {
        return call->status;
    }
    for (uint32_t m = 0; m < n_modules; m++) {
        if (!has_whole_chips(sensors->n_rows[m], sensors->chip_rows[m]) ||
            !has_whole_chips(sensors->n_columns[m], sensors->chip_columns[m])) {
            return sg_fail(call, "the pixels of module %u are not a whole number of chips", m);
        }
        modules[m] = hit_module(self, m);
        for (size_t word = 0; word < MODULE_WORDS; word++) {
            memcpy(&groups[m / GROUP_MODULES].words[word][m % GROUP_MODULES],
                   (const char *)&modules[m] + word * sizeof(uint32_t), sizeof(uint32_t));
        }
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Rechits, border_error_x, .value = 0.0050, .min = 1e-6, .max = 100, .unit = "cm",
             .help = "Error of a cluster that touches the first or last row"),
    SG_PARAM(Rechits, border_error_y, .value = 0.0085, .min = 1e-6, .max = 100, .unit = "cm",
             .help = "Error of a cluster that touches the first or last column"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Rechits, clusters, SgClusters, .help = "The clusters",
             .columns = SG_NAMES("module", "charge", "row_min", "row_max", "column_min",
                                 "column_max", "charge_row_min", "charge_row_max",
                                 "charge_column_min", "charge_column_max")),
    SG_INPUT(Rechits, geometry, SgGeometry, .help = "Where the modules are"),
    SG_INPUT(Rechits, pixel_sensors, SgPixelSensors,
             .help = "Each module's pixels, and the errors of its hits"),
    SG_INPUT(Rechits, beam_spot, SgBeamSpot, .help = "Subtracted from every position"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Rechits, hits, SgHits, .help = "One for each cluster, in the same order"),
    {0},
};

SG_PLUGIN(Rechits, .name = "rechits", .help = "Turns pixel clusters into points with errors",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = rechits_cpu, .produce_gpu = SG_IF_GPU(rechits_gpu));

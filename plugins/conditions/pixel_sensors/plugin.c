/* Covers the modules of any geometry with pixel chips. */
#include "plugins/lib/row_count.h"
#include "plugins/simulation/lib/module_tree.h"

#include <sagitta/schemas/pixel_sensors.h>

enum { SEVERAL, SINGLE, BIG, N_ERRORS };

typedef struct {
    float pitch_x, pitch_y;
    int32_t chip_rows, chip_columns;
    bool big_border_x, big_border_y;
    float hall_mobility;
    SgFloats barrel_errors_x, barrel_errors_y, disk_errors_x, disk_errors_y;
    SgGeometryIn geometry;
    SgFieldIn field;
    SgPixelSensors sensors;
} PixelSensors;

static SgStatus prepare(void *module, SgCall *call)
{
    const PixelSensors *self = module;
    const struct {
        const char *name;
        uint32_t count;
    } lists[] = {{"barrel_errors_x", self->barrel_errors_x.count},
                 {"barrel_errors_y", self->barrel_errors_y.count},
                 {"disk_errors_x", self->disk_errors_x.count},
                 {"disk_errors_y", self->disk_errors_y.count}};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        if (lists[i].count != N_ERRORS) {
            return sg_fail_param(call, lists[i].name, -1,
                                 "needs 3 errors (several pixels, one, one big), and has %u",
                                 lists[i].count);
        }
    }
    return check_row_count(call, "field", self->field.rows, 1);
}

/* The pixels of as many whole chips as fit; 0 if none does, or if they cannot be numbered. */
static uint16_t count_pixels(float half_extent, float pitch, int32_t per_chip, bool big_border)
{
    const float rounding = 0.01f;
    const float pitches = 2 * half_extent / pitch + (big_border ? 0.0f : 2.0f) + rounding;
    const uint64_t chips = (uint64_t)sg_clampf(pitches / (float)(per_chip + 2), 0.0f, 1e6f);
    const uint64_t pixels = chips * (uint64_t)per_chip;
    return pixels <= UINT16_MAX ? (uint16_t)pixels : 0;
}

static void set_grid(PixelSensors *self, uint32_t m)
{
    SgPixelSensors *sensors = &self->sensors;
    sensors->n_rows[m] =
        count_pixels(self->geometry.half_u[m], self->pitch_x, self->chip_rows, self->big_border_x);
    sensors->n_columns[m] = count_pixels(self->geometry.half_v[m], self->pitch_y,
                                         self->chip_columns, self->big_border_y);
    sensors->chip_rows[m] = (uint16_t)self->chip_rows;
    sensors->chip_columns[m] = (uint16_t)self->chip_columns;
    sensors->big_border_x[m] = self->big_border_x;
    sensors->big_border_y[m] = self->big_border_y;
    sensors->pitch_x[m] = self->pitch_x;
    sensors->pitch_y[m] = self->pitch_y;
}

/* Electrons drift against the normal, and the field pushes them across both. */
static void set_frame(PixelSensors *self, uint32_t m)
{
    SgPixelSensors *sensors = &self->sensors;
    const SgRectangle frame = sg_module_rectangle(&self->geometry, m);
    const float drift = self->hall_mobility * self->field.tesla[0] * self->geometry.thickness[m];
    sensors->drift_x[m] = drift * frame.v.z;
    sensors->drift_y[m] = -drift * frame.u.z;
    sensors->shift_x[m] = 0.5f * sensors->drift_x[m];
    sensors->shift_y[m] = 0.5f * sensors->drift_y[m];
    sensors->origin_x[m] = -sg_vec3_dot(frame.centre, frame.u);
    sensors->origin_y[m] = -sg_vec3_dot(frame.centre, frame.v);
    sensors->origin_z[m] = -sg_vec3_dot(frame.centre, frame.normal);
}

static void set_errors(PixelSensors *self, uint32_t m)
{
    SgPixelSensors *sensors = &self->sensors;
    const bool in_barrel = self->geometry.in_barrel[m];
    const float *x = in_barrel ? self->barrel_errors_x.values : self->disk_errors_x.values;
    const float *y = in_barrel ? self->barrel_errors_y.values : self->disk_errors_y.values;
    sensors->error_x[m] = x[SEVERAL];
    sensors->error_x_single[m] = x[SINGLE];
    sensors->error_x_big[m] = x[BIG];
    sensors->error_y[m] = y[SEVERAL];
    sensors->error_y_single[m] = y[SINGLE];
    sensors->error_y_big[m] = y[BIG];
}

static SgStatus produce(void *module, SgCall *call)
{
    PixelSensors *self = module;
    if (!sg_resize(call, &self->sensors.rows, self->geometry.rows.count)) {
        return call->status;
    }
    for (uint32_t m = 0; m < self->geometry.rows.count; m++) {
        set_grid(self, m);
        if (self->sensors.n_rows[m] == 0 || self->sensors.n_columns[m] == 0) {
            return sg_fail_param(
                call, self->sensors.n_rows[m] == 0 ? "pitch_x" : "pitch_y", -1,
                "module %u, of %g by %g cm, must hold from one chip to 65535 pixels each way", m,
                2 * (double)self->geometry.half_u[m], 2 * (double)self->geometry.half_v[m]);
        }
        set_frame(self, m);
        set_errors(self, m);
    }
    return SG_OK;
}

#define ERRORS(member, defaults)                                                                   \
    SG_PARAM(PixelSensors, member, .text = (defaults), .min = 1e-6, .max = 10, .unit = "cm",       \
             .help = "Error of a cluster of several pixels, of one, and of one big pixel")

static const SgParam params[] = {
    SG_PARAM(PixelSensors, pitch_x, .value = 0.010, .min = 1e-4, .max = 10, .unit = "cm",
             .help = "Width of a normal pixel"),
    SG_PARAM(PixelSensors, pitch_y, .value = 0.015, .min = 1e-4, .max = 10, .unit = "cm",
             .help = "Length of a normal pixel"),
    SG_PARAM(PixelSensors, chip_rows, .value = 80, .min = 2, .max = UINT16_MAX,
             .help = "Rows of one chip"),
    SG_PARAM(PixelSensors, chip_columns, .value = 52, .min = 2, .max = UINT16_MAX,
             .help = "Columns of one chip"),
    SG_PARAM(PixelSensors, big_border_x, .help = "Whether a module's first and last row are big"),
    SG_PARAM(PixelSensors, big_border_y, .value = true,
             .help = "Whether a module's first and last column are big"),
    SG_PARAM(PixelSensors, hall_mobility, .value = 0.085, .min = -1, .max = 1, .unit = "1/T",
             .help = "Tangent of the Lorentz angle, per tesla"),
    ERRORS(barrel_errors_x, "[0.0008, 0.0014, 0.0038]"),
    ERRORS(barrel_errors_y, "[0.0021, 0.0033, 0.0068]"),
    ERRORS(disk_errors_x, "[0.00075, 0.0009, 0.0042]"),
    ERRORS(disk_errors_y, "[0.0012, 0.0015, 0.0058]"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(PixelSensors, geometry, SgGeometry, .help = "The modules"),
    SG_INPUT(PixelSensors, field, SgField, .help = "The field, for the Lorentz drift"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(PixelSensors, sensors, SgPixelSensors, .help = "The sensor of each module"),
    {0},
};

SG_PLUGIN(PixelSensors, .name = "pixel_sensors",
          .help = "Covers every module of a geometry with as many pixel chips as fit",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = produce);

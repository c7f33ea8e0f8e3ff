/* From the table's modules to the conditions: layers, their kind, ladders and resolutions. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <sagitta/kernels/maths.h>

/* Consecutive rows of the geometry. */
typedef struct {
    Module *modules;
    uint32_t index, first, count;
} Layer;

static Layer layer_at(const Detector *detector, uint32_t index, uint32_t first)
{
    Layer layer = {detector->modules + first, index, first, 0};
    while (first + layer.count < detector->n_modules && layer.modules[layer.count].layer == index) {
        layer.count++;
    }
    return layer;
}

static Layer next_layer(const Detector *detector, Layer layer)
{
    return layer_at(detector, layer.index + 1, layer.first + layer.count);
}

static double half_u(const Module *module)
{
    return MAX(module->half_u_low, module->half_u_high);
}

/* A barrel reaches farther in z than in r, however its modules are tilted. */
static bool is_barrel(Layer layer, const SgLocal *corners)
{
    double low_r = G_MAXDOUBLE, high_r = 0, low_z = G_MAXDOUBLE, high_z = -G_MAXDOUBLE;
    for (const Module *module = layer.modules; module < layer.modules + layer.count; module++) {
        for (uint32_t k = 0; k < MAX(module->n_corners, 4); k++) {
            double at[3];
            if (module->n_corners > 0) {
                const SgLocal corner = corners[module->first_corner + k % module->n_corners];
                point_on_module(module, corner.u, corner.v, at);
            } else {
                point_on_module(module, k & 1 ? half_u(module) : -half_u(module),
                                k & 2 ? module->half_v : -module->half_v, at);
            }
            const double r = sqrt(at[0] * at[0] + at[1] * at[1]);
            low_r = MIN(low_r, r);
            high_r = MAX(high_r, r);
            low_z = MIN(low_z, at[2]);
            high_z = MAX(high_z, at[2]);
        }
    }
    return high_z - low_z > high_r - low_r;
}

typedef struct {
    float phi;
    uint32_t row;
} Azimuth;

static int compare_azimuths(const void *a, const void *b)
{
    return CSV_COMPARE(((const Azimuth *)a)->phi, ((const Azimuth *)b)->phi);
}

/* Modules whose centres are at nearly one azimuth form a ladder. */
static void number_ladders(SgGeometry *geometry, SgCall *call, Layer layer)
{
    const float same_ladder = 0.25f; /* of the narrower half extent */
    g_autofree Azimuth *order = g_try_new(Azimuth, layer.count);
    if (!order) {
        sg_fail(call, "there is not enough memory for the detector");
        return;
    }
    for (uint32_t i = 0, row = layer.first; i < layer.count; i++, row++) {
        order[i] = (Azimuth){sg_atan2f(geometry->y[row], geometry->x[row]), row};
    }
    qsort(order, layer.count, sizeof *order, compare_azimuths);
    uint32_t ladder = 0;
    for (uint32_t i = 1; i < layer.count; i++) {
        const uint32_t row = order[i].row;
        const float x = geometry->x[row], y = geometry->y[row];
        const float gap = (order[i].phi - order[i - 1].phi) * sqrtf(x * x + y * y);
        ladder += gap > same_ladder * sg_minf(geometry->half_u[row], geometry->half_v[row]);
        geometry->ladder[row] = ladder;
    }
}

static double first_positive(SgFloats by_layer, uint32_t layer, double from_pitch, float otherwise)
{
    if (layer < by_layer.count && by_layer.values[layer] > 0.0f) {
        return by_layer.values[layer];
    }
    return from_pitch > 0 ? from_pitch : (double)otherwise;
}

/* A sensor has strips if one of its resolutions is no better than its size. ACTS's flat shapes have
 * straight coordinates, so only a wedge in TrackML's columns has strips that fan out. */
static void find_strips(const TrackerTables *self, Module *module)
{
    const double whole = 0.9 / sqrt(12.0); /* the resolution over the size, less some rounding */
    const bool spans_v = module->sigma_v >= whole * module->length;
    const bool spans_u = !module->is_polar && module->sigma_u >= whole * 2 * half_u(module);
    const double widening = module->half_u_high - module->half_u_low;
    module->is_strip = spans_u != spans_v;
    module->axis = module->is_polar ? SG_FROM_FOCUS : spans_u && !spans_v ? SG_ALONG_U : SG_ALONG_V;
    if (spans_v && !spans_u && fabs(widening) > 1e-4 * module->length &&
        self->table.by_geometry_id.count == 0 && !self->parallel_strips) {
        module->axis = SG_FROM_FOCUS;
        module->origin[1] = -module->half_v * (module->half_u_low + module->half_u_high) / widening;
    }
}

static void set_resolutions(const TrackerTables *self, Layer layer)
{
    double area = 0;
    for (const Module *module = layer.modules; module < layer.modules + layer.count; module++) {
        area += 2 * (module->half_u_low + module->half_u_high) * module->half_v;
    }
    const bool is_strip = area / layer.count >= (double)self->strip_area;
    for (Module *module = layer.modules; module < layer.modules + layer.count; module++) {
        module->sigma_u = first_positive(self->sigma_u, layer.index, module->sigma_u,
                                         is_strip ? self->strip_sigma_u : self->pixel_sigma_u);
        module->sigma_v = first_positive(self->sigma_v, layer.index, module->sigma_v,
                                         is_strip ? self->strip_sigma_v : self->pixel_sigma_v);
        find_strips(self, module);
    }
}

static void fill_module(TrackerTables *self, const Module *module, uint32_t row)
{
    SgGeometry *geometry = &self->geometry;
    float *const centre[] = {geometry->x, geometry->y, geometry->z};
    float *const u[] = {geometry->u_x, geometry->u_y, geometry->u_z};
    float *const v[] = {geometry->v_x, geometry->v_y, geometry->v_z};
    for (int axis = 0; axis < 3; axis++) {
        centre[axis][row] = (float)module->centre[axis];
        u[axis][row] = (float)module->u[axis];
        v[axis][row] = (float)module->v[axis];
    }
    geometry->ladder[row] = 0;
    geometry->half_u[row] = (float)half_u(module);
    geometry->half_v[row] = (float)module->half_v;
    geometry->thickness[row] = module->thickness > 0 ? (float)module->thickness : self->thickness;

    SgSensors *sensors = &self->sensors;
    sensors->volume_id[row] = module->volume_id;
    sensors->layer_id[row] = module->layer_id;
    sensors->module_id[row] = module->module_id;
    const float across = error_scale(self->error_scale_u, module);
    const float along = module->is_strip ? 1.0f : error_scale(self->error_scale_v, module);
    const bool is_along_u = module->axis == SG_ALONG_U;
    sensors->sigma_u[row] = (float)module->sigma_u * (is_along_u ? along : across);
    sensors->sigma_v[row] = (float)module->sigma_v * (is_along_u ? across : along);
    sensors->half_u_low[row] = (float)module->half_u_low;
    sensors->half_u_high[row] = (float)module->half_u_high;
}

static void fill_layer(TrackerTables *self, SgCall *call, Layer layer)
{
    const bool in_barrel = is_barrel(layer, self->table.corners.items);
    for (uint32_t i = 0; i < layer.count; i++) {
        fill_module(self, &layer.modules[i], layer.first + i);
        self->geometry.layer[layer.first + i] = layer.index;
        self->geometry.in_barrel[layer.first + i] = in_barrel;
    }
    if (in_barrel) {
        number_ladders(&self->geometry, call, layer);
    }
}

static SgStatus check_length(const TrackerTables *self, SgCall *call, const char *param,
                             SgFloats by_layer, uint32_t n_layers)
{
    if (by_layer.count == 0 || by_layer.count == n_layers) {
        return call->status;
    }
    return sg_fail_param(call, param, -1,
                         "has %u values, but %s has %u layers; `sagitta adapt` writes a chain for "
                         "that detector",
                         by_layer.count, self->table.path, n_layers);
}

/* The optional columns of `sensors`, and their corners. */
static void fill_shapes(TrackerTables *self)
{
    SgSensors *sensors = &self->sensors;
    const SgLocal *corners = self->table.corners.items;
    for (uint32_t row = 0, item = 0; row < self->table.n_modules; row++) {
        const Module *module = &self->table.modules[row];
        const bool has_focus = module->axis == SG_FROM_FOCUS;
        sensors->is_strip[row] = module->is_strip;
        sensors->axis[row] = (uint8_t)module->axis;
        sensors->focus_u[row] = has_focus ? (float)module->origin[0] : 0.0f;
        sensors->focus_v[row] = has_focus ? (float)module->origin[1] : 0.0f;
        sensors->n_corners[row] = module->n_corners;
        for (uint32_t k = 0; k < module->n_corners; k++, item++) {
            self->corners.u[item] = corners[module->first_corner + k].u;
            self->corners.v[item] = corners[module->first_corner + k].v;
        }
        sensors->first_corner[row] = item - module->n_corners;
    }
    csv_list_clear(&self->table.corners);
}

SgStatus offer_geometry(TrackerTables *self, SgCall *call)
{
    const Detector *table = &self->table;
    const uint32_t n_modules = table->n_modules, n_layers = table->modules[n_modules - 1].layer + 1;
    for (Layer layer = layer_at(table, 0, 0); layer.count > 0; layer = next_layer(table, layer)) {
        set_resolutions(self, layer);
    }
    bool is_plain = table->corners.count == 0;
    for (uint32_t row = 0; row < n_modules; row++) {
        is_plain &= !table->modules[row].is_strip;
    }
    if (sg_offer(call, "geometry", &SgGeometry_schema, NULL, &self->geometry) != SG_OK ||
        sg_offer(call, "sensors", &SgSensors_schema, is_plain ? NULL : SG_SENSORS_OPTIONAL,
                 &self->sensors) != SG_OK ||
        !sg_resize(call, &self->geometry.rows, n_modules) ||
        !sg_resize(call, &self->sensors.rows, n_modules) ||
        (table->corners.count > 0 &&
         (sg_offer(call, "sensors.corners", &SgSensorCorners_schema, NULL, &self->corners) !=
              SG_OK ||
          !sg_resize(call, &self->corners.rows, table->corners.count)))) {
        return call->status;
    }
    for (Layer layer = layer_at(table, 0, 0); layer.count > 0; layer = next_layer(table, layer)) {
        fill_layer(self, call, layer);
    }
    if (!is_plain) {
        fill_shapes(self);
    }
    const char *const *names = SG_NAMES("sigma_u", "sigma_v", "error_scale_u", "error_scale_v");
    const SgFloats lists[] = {self->sigma_u, self->sigma_v, self->error_scale_u,
                              self->error_scale_v};
    SgStatus status = SG_OK;
    for (size_t k = 0; k < G_N_ELEMENTS(lists) && status == SG_OK; k++) {
        status = check_length(self, call, names[k], lists[k], n_layers);
    }
    return status;
}

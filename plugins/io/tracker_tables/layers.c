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
    while (first + layer.count < detector->n_modules &&
           layer.modules[layer.count].volume_id == layer.modules->volume_id &&
           layer.modules[layer.count].layer_id == layer.modules->layer_id) {
        layer.count++;
    }
    return layer;
}

static double half_u(const Module *module)
{
    return MAX(module->half_u_low, module->half_u_high);
}

/* A barrel reaches farther in z than in r, however its modules are tilted. */
static bool is_barrel(Layer layer)
{
    double low_r = G_MAXDOUBLE, high_r = 0, low_z = G_MAXDOUBLE, high_z = -G_MAXDOUBLE;
    for (const Module *module = layer.modules; module < layer.modules + layer.count; module++) {
        for (int corner = 0; corner < 4; corner++) {
            const double u = corner & 1 ? half_u(module) : -half_u(module);
            const double v = corner & 2 ? module->half_v : -module->half_v;
            double at[3];
            for (int axis = 0; axis < 3; axis++) {
                at[axis] = module->centre[axis] + u * module->u[axis] + v * module->v[axis];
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
    sensors->sigma_u[row] = (float)module->sigma_u;
    sensors->sigma_v[row] = (float)module->sigma_v;
    sensors->half_u_low[row] = (float)module->half_u_low;
    sensors->half_u_high[row] = (float)module->half_u_high;
}

static void fill_layer(TrackerTables *self, SgCall *call, Layer layer)
{
    const bool in_barrel = is_barrel(layer);
    set_resolutions(self, layer);
    for (uint32_t i = 0; i < layer.count; i++) {
        fill_module(self, &layer.modules[i], layer.first + i);
        self->geometry.layer[layer.first + i] = layer.modules[i].layer = layer.index;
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

SgStatus offer_geometry(TrackerTables *self, SgCall *call)
{
    const uint32_t n_modules = self->table.n_modules;
    if (sg_offer(call, "geometry", &SgGeometry_schema, NULL, &self->geometry) != SG_OK ||
        sg_offer(call, "sensors", &SgSensors_schema, NULL, &self->sensors) != SG_OK ||
        !sg_resize(call, &self->geometry.rows, n_modules) ||
        !sg_resize(call, &self->sensors.rows, n_modules)) {
        return call->status;
    }
    uint32_t n_layers = 0;
    for (uint32_t first = 0; first < n_modules; n_layers++) {
        const Layer layer = layer_at(&self->table, n_layers, first);
        fill_layer(self, call, layer);
        first += layer.count;
    }
    const SgStatus status = check_length(self, call, "sigma_u", self->sigma_u, n_layers);
    return status != SG_OK ? status : check_length(self, call, "sigma_v", self->sigma_v, n_layers);
}

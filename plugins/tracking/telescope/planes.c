/* Finds a telescope's axis and the order of its planes, from the geometry. */
#include "plugins/lib/layer_params.h"
#include "plugins/tracking/telescope/telescope.h"

typedef struct {
    SgVec3 axes[3];
    float low[3], high[3];
    bool has_module;
} Box;

static void include_module(const TrackFitter *fitter, uint32_t row, Box *box)
{
    const SgGeometryIn *geometry = &fitter->geometry;
    const SgTrackerModule *module = &fitter->tracker.modules[row];
    const SgVec3 centre = {geometry->x[row] - fitter->beam_spot.x[0],
                           geometry->y[row] - fitter->beam_spot.y[0],
                           geometry->z[row] - fitter->beam_spot.z[0]};
    if (!box->has_module) {
        const SgVec3 u = sg_vec3_unit(module->u);
        const SgVec3 normal = sg_vec3_unit(sg_vec3_cross(u, module->v));
        *box = (Box){{u, sg_vec3_cross(normal, u), normal},
                     {INFINITY, INFINITY, INFINITY},
                     {-INFINITY, -INFINITY, -INFINITY},
                     true};
    }
    for (int k = 0; k < 3; k++) {
        const float middle = sg_vec3_dot(centre, box->axes[k]);
        const float reach = geometry->half_u[row] * fabsf(sg_vec3_dot(module->u, box->axes[k])) +
                            geometry->half_v[row] * fabsf(sg_vec3_dot(module->v, box->axes[k]));
        box->low[k] = sg_minf(box->low[k], middle - reach);
        box->high[k] = sg_maxf(box->high[k], middle + reach);
    }
}

static Plane plane_around(const Box *box)
{
    Plane plane = {.u = box->axes[0],
                   .v = box->axes[1],
                   .normal = box->axes[2],
                   .half_u = 0.5f * (box->high[0] - box->low[0]),
                   .half_v = 0.5f * (box->high[1] - box->low[1]),
                   .half_depth = 0.5f * (box->high[2] - box->low[2])};
    for (int k = 0; k < 3; k++) {
        plane.centre =
            sg_vec3_step(plane.centre, box->axes[k], 0.5f * (box->low[k] + box->high[k]));
    }
    return plane;
}

/* The line from one end of the used planes to the other, or their mean normal if they are all
 * parallel, since such planes may be staggered. */
static SgVec3 find_axis(const Plane *planes, uint32_t count, uint32_t first_used)
{
    const Plane *ends[2] = {&planes[first_used], &planes[first_used]};
    const SgVec3 normal = ends[0]->normal;
    bool are_parallel = true;
    for (const Plane *plane = planes; plane < planes + count; plane++) {
        if (plane->is_used) {
            const float place = sg_vec3_dot(plane->centre, normal);
            ends[0] = place < sg_vec3_dot(ends[0]->centre, normal) ? plane : ends[0];
            ends[1] = place > sg_vec3_dot(ends[1]->centre, normal) ? plane : ends[1];
            are_parallel &= fabsf(sg_vec3_dot(plane->normal, normal)) > 0.9999f;
        }
    }
    const SgVec3 line = sg_vec3_step(ends[1]->centre, ends[0]->centre, -1.0f);
    const bool runs_between = sg_vec3_length(line) > 0.0f && !are_parallel;
    const SgVec3 axis = runs_between ? sg_vec3_unit(line) : normal;
    /* Particles leave the beam spot. If that lies among the planes, they fly along +x, +y or +z. */
    const float a = sg_vec3_dot(ends[0]->centre, axis), b = sg_vec3_dot(ends[1]->centre, axis);
    const float largest = fabsf(axis.z) >= sg_maxf(fabsf(axis.x), fabsf(axis.y)) ? axis.z
                          : fabsf(axis.x) >= fabsf(axis.y)                       ? axis.x
                                                                                 : axis.y;
    return sg_vec3_scale(axis, (a * b > 0.0f ? a : largest) < 0.0f ? -1.0f : 1.0f);
}

static SgStatus check_planes(const Telescope *self, SgCall *call, const Plane *by_layer)
{
    int32_t n_used = 0;
    for (uint32_t layer = 0; layer < self->fitter.tracker.n_layers; layer++) {
        const Plane *plane = &by_layer[layer];
        n_used += plane->is_used;
        if (plane->is_used && (fabsf(sg_vec3_dot(plane->normal, self->axis)) < 0.1f ||
                               plane->half_depth > 0.5f * sg_maxf(plane->half_u, plane->half_v))) {
            return sg_fail(call,
                           "layer %u is not a plane that faces the others; choose the planes "
                           "with `layers`, or use `building` for a barrel",
                           layer);
        }
    }
    if (n_used < self->hits_min) {
        return sg_fail_param(call, "hits_min", -1, "there are only %d planes, and a track needs %d",
                             n_used, self->hits_min);
    }
    return SG_OK;
}

static SgStatus order_planes(Telescope *self, SgCall *call, const Plane *by_layer, uint32_t count)
{
    Plane *planes = sg_table(call, (void *)&self->planes, count, sizeof *planes);
    uint32_t *ranks = sg_table(call, (void *)&self->plane_of_layer, count, sizeof *ranks);
    for (uint32_t layer = 0; call->status == SG_OK && layer < count; layer++) {
        const float place = sg_vec3_dot(by_layer[layer].centre, self->axis);
        for (uint32_t other = 0; other < count; other++) {
            const float there = sg_vec3_dot(by_layer[other].centre, self->axis);
            ranks[layer] += there < place || (there == place && other < layer);
        }
        planes[ranks[layer]] = by_layer[layer];
    }
    self->n_planes = count;
    return call->status;
}

SgStatus telescope_prepare(void *module, SgCall *call)
{
    Telescope *self = module;
    TrackFitter *fitter = &self->fitter;
    if (track_fitter_prepare(fitter, call) != SG_OK) {
        return call->status;
    }
    if (sg_magnet_is_off(&fitter->model.magnet) && fitter->momentum == 0.0f) {
        return sg_fail_param(call, "momentum", -1,
                             "without a field, the beam's momentum is needed for the scattering");
    }
    SgMagnet *magnet = &fitter->model.magnet;
    if (!magnet->is_uniform) { /* a dipole may begin and end between two planes */
        magnet->max_step = sg_clampf(sg_field_finest_step(&magnet->grid), 1.0f, magnet->max_step);
    }
    const uint32_t count = fitter->tracker.n_layers;
    Box *boxes = SG_SCRATCH(call, Box, count);
    Plane *by_layer = SG_SCRATCH(call, Plane, count);
    if (call->status != SG_OK) {
        return call->status;
    }
    memset(boxes, 0, count * sizeof *boxes);
    for (uint32_t row = 0; row < fitter->geometry.rows.count; row++) {
        include_module(fitter, row, &boxes[fitter->geometry.layer[row]]);
    }
    uint32_t first_used = 0;
    for (uint32_t layer = count; layer-- > 0;) {
        by_layer[layer] = plane_around(&boxes[layer]);
        by_layer[layer].material = value_for_layer(fitter->material, layer);
        by_layer[layer].is_used = fitter->tracker.layers.layers[layer].is_used;
        first_used = by_layer[layer].is_used ? layer : first_used;
    }
    self->axis = find_axis(by_layer, count, first_used);
    return check_planes(self, call, by_layer) != SG_OK ? call->status
                                                       : order_planes(self, call, by_layer, count);
}

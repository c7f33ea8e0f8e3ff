/* Reduces the modules of each layer to the cylinder or disk that holds them. */
#include "plugins/tracking/lib/tracker.h"

#include "kernels/physics/seeding/azimuth.h"
#include "plugins/lib/layer_params.h"
#include "plugins/lib/row_count.h"

typedef struct {
    float r_min, r_max, z_min, z_max;
    uint32_t n_modules, n_in_barrel;
} Extent;

/* The least radius on the line between two points. */
static float least_radius(SgVec3 from, SgVec3 to)
{
    const SgVec3 edge = sg_vec3(to.x - from.x, to.y - from.y, 0.0f);
    const float share = -sg_vec3_dot(from, edge) / sg_vec3_dot(edge, edge);
    const SgVec3 nearest = sg_vec3_step(from, edge, sg_clampf(share, 0.0f, 1.0f));
    return radius_of(nearest.x, nearest.y);
}

static void include_module(const SgTracker *tracker, const SgTrackerRequest *request, uint32_t row,
                           Extent *extent)
{
    const SgGeometryIn *geometry = request->geometry;
    const SgVec3 centre = {geometry->x[row] - request->beam_spot->x[0],
                           geometry->y[row] - request->beam_spot->y[0],
                           geometry->z[row] - request->beam_spot->z[0]};
    if (extent->n_modules++ == 0) {
        extent->r_min = radius_of(centre.x, centre.y);
        extent->z_min = extent->z_max = centre.z;
    }
    extent->n_in_barrel += geometry->in_barrel[row] != 0;
    static const float signs[] = {1, 1, -1, -1, 1};
    SgVec3 corners[4];
    for (int k = 0; k < 4; k++) {
        corners[k] = sg_vec3_step(
            sg_vec3_step(centre, tracker->modules[row].u, signs[k] * geometry->half_u[row]),
            tracker->modules[row].v, signs[k + 1] * geometry->half_v[row]);
    }
    for (int k = 0; k < 4; k++) {
        extent->r_min = sg_minf(extent->r_min, least_radius(corners[k], corners[(k + 1) % 4]));
        extent->r_max = sg_maxf(extent->r_max, radius_of(corners[k].x, corners[k].y));
        extent->z_min = sg_minf(extent->z_min, corners[k].z);
        extent->z_max = sg_maxf(extent->z_max, corners[k].z);
    }
}

static SgLayer layer_within(Extent extent, SgMaterial material)
{
    const bool is_barrel = 2 * extent.n_in_barrel > extent.n_modules;
    const float low = is_barrel ? extent.r_min : extent.z_min;
    const float high = is_barrel ? extent.r_max : extent.z_max;
    const float slack = 0.01f; /* cm: for hits that lie a little off their module */
    return (SgLayer){.shape = {.position = 0.5f * (low + high),
                               .half_thickness = 0.5f * (high - low) + slack,
                               .u_min = (is_barrel ? extent.z_min : extent.r_min) - slack,
                               .u_max = (is_barrel ? extent.z_max : extent.r_max) + slack,
                               .is_barrel = is_barrel},
                     .material = material};
}

static void insert_by_position(SgLayer *layers, uint32_t layer, uint32_t *list, int32_t *count)
{
    int32_t index = (*count)++;
    for (; index > 0 && layers[list[index - 1]].shape.position > layers[layer].shape.position;
         index--) {
        list[index] = list[index - 1];
        layers[list[index]].index = index;
    }
    list[index] = layer;
    layers[layer].index = index;
}

static SgStatus describe_modules(SgTracker *tracker, SgCall *call, const SgTrackerRequest *request)
{
    const SgGeometryIn *geometry = request->geometry;
    const SgBeamSpotIn *beam = request->beam_spot;
    SgTrackerModule *modules =
        sg_table(call, (void *)&tracker->modules, geometry->rows.count, sizeof *modules);
    for (uint32_t row = 0; modules != NULL && row < geometry->rows.count; row++) {
        const SgVec3 u = {geometry->u_x[row], geometry->u_y[row], geometry->u_z[row]};
        const SgVec3 v = {geometry->v_x[row], geometry->v_y[row], geometry->v_z[row]};
        const SgVec3 centre = {geometry->x[row] - beam->x[0], geometry->y[row] - beam->y[0],
                               geometry->z[row] - beam->z[0]};
        modules[row] = (SgTrackerModule){u,
                                         v,
                                         geometry->layer[row],
                                         sg_vec3_dot(centre, u),
                                         sg_vec3_dot(centre, v),
                                         geometry->half_u[row],
                                         geometry->half_v[row]};
    }
    return call->status;
}

static SgStatus check_request(SgCall *call, const SgTrackerRequest *request, uint32_t n_layers)
{
    SgStatus status = check_row_count(call, "beam_spot", request->beam_spot->rows, 1);
    if (status == SG_OK) {
        status = check_per_layer(call, "material", request->material, n_layers);
    }
    for (uint32_t k = 0; status == SG_OK && k < request->layers.count; k++) {
        status = check_layer(call, "layers", k, request->layers.values[k], n_layers);
    }
    return status;
}

static bool is_chosen(SgInts layers, uint32_t layer)
{
    bool found = layers.count == 0;
    for (uint32_t k = 0; k < layers.count; k++) {
        found |= (uint32_t)layers.values[k] == layer;
    }
    return found;
}

static SgStatus describe_layers(SgTracker *tracker, SgCall *call, const SgTrackerRequest *request)
{
    const uint32_t count = tracker->n_layers;
    SgLayers *all = &tracker->layers;
    Extent *extents = SG_SCRATCH(call, Extent, count);
    SgLayer *layers = sg_table(call, (void *)&all->layers, count, sizeof *layers);
    uint32_t *barrels = sg_table(call, (void *)&all->barrels, count, sizeof *barrels);
    uint32_t *disks = sg_table(call, (void *)&all->disks, count, sizeof *disks);
    if (call->status != SG_OK) {
        return call->status;
    }
    memset(extents, 0, count * sizeof *extents);
    for (uint32_t row = 0; row < request->geometry->rows.count; row++) {
        include_module(tracker, request, row, &extents[request->geometry->layer[row]]);
    }
    for (uint32_t k = 0; k < count; k++) {
        const float material = value_for_layer(request->material, k);
        layers[k] = layer_within(extents[k], sg_material(material, request->energy_loss));
        layers[k].is_used = extents[k].n_modules > 0 && is_chosen(request->layers, k);
        if (layers[k].is_used) {
            insert_by_position(layers, k, layers[k].shape.is_barrel ? barrels : disks,
                               layers[k].shape.is_barrel ? &all->n_barrels : &all->n_disks);
        }
    }
    return SG_OK;
}

SgStatus sg_tracker_prepare(SgTracker *tracker, SgCall *call, const SgTrackerRequest *request)
{
    tracker->n_layers = count_layers(call, request->geometry);
    SgStatus status =
        call->status == SG_OK ? check_request(call, request, tracker->n_layers) : call->status;
    status = status == SG_OK ? describe_modules(tracker, call, request) : status;
    return status == SG_OK ? describe_layers(tracker, call, request) : status;
}

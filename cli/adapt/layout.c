/* What the table of modules says of a detector's layers and of the room between them. */
#include "cli/adapt/adapt.h"
#include "cli/adapt/products.h"

#include <sagitta/schemas/field_map.h>

typedef struct {
    double r_min, r_max, z_min, z_max;
} Extent;

static const Extent nowhere = {INFINITY, 0, INFINITY, -INFINITY};

static Extent joined(Extent a, Extent b)
{
    return (Extent){MIN(a.r_min, b.r_min), MAX(a.r_max, b.r_max), MIN(a.z_min, b.z_min),
                    MAX(a.z_max, b.z_max)};
}

static Extent extent_of_module(const SgGeometryIn *g, uint32_t m)
{
    const SgModulePoint axis = sg_module_point(g, m, 0, 0, g->z[m]);
    Extent extent = nowhere;
    extent.r_min = hypotf(axis.off[0], axis.off[1]);
    for (int corner = 0; corner < 4; corner++) {
        const float u = corner & 1 ? g->half_u[m] : -g->half_u[m];
        const float v = corner & 2 ? g->half_v[m] : -g->half_v[m];
        const double r = hypotf(g->x[m] + u * g->u_x[m] + v * g->v_x[m],
                                g->y[m] + u * g->u_y[m] + v * g->v_y[m]);
        const double z = g->z[m] + u * g->u_z[m] + v * g->v_z[m];
        extent = joined(extent, (Extent){r, r, z, z});
    }
    return extent;
}

char *describe_size(const SgReport *survey)
{
    SgGeometryIn g;
    view_condition(survey, "geometry", &SgGeometry_schema, &g);
    const float *const axes[3][3] = {{g.x, g.u_x, g.v_x}, {g.y, g.u_y, g.v_y}, {g.z, g.u_z, g.v_z}};
    double size[3];
    for (int axis = 0; axis < 3; axis++) {
        const float *centre = axes[axis][0], *u = axes[axis][1], *v = axes[axis][2];
        float low = INFINITY, high = -INFINITY;
        for (uint32_t m = 0; m < g.rows.count; m++) {
            const float reach = fabsf(g.half_u[m] * u[m]) + fabsf(g.half_v[m] * v[m]);
            low = MIN(low, centre[m] - reach);
            high = MAX(high, centre[m] + reach);
        }
        size[axis] = high - low;
    }
    return g_strdup_printf("The detector measures %.1f by %.1f by %.1f cm in x, y and z. Its table "
                           "is read in mm, except where the header names a unit.",
                           size[0], size[1], size[2]);
}

static double of(const SgReport *survey, const char *column, uint32_t layer)
{
    return surveyed(survey, "survey.layers", column, layer);
}

static bool continues_volume(const SgReport *survey, uint32_t layer)
{
    return layer > 0 && of(survey, "volume_id", layer) == of(survey, "volume_id", layer - 1);
}

/* Layers are numbered by volume, so a layer's kin with lower numbers are complete. */
static void find_kin(LayerFacts *layers, uint32_t layer, const SgReport *survey)
{
    LayerFacts *own = &layers[layer];
    uint32_t twin = own->is_barrel ? layer : 0;
    for (; twin < layer; twin++) {
        const LayerFacts *other = &layers[twin];
        if (other->mirror == twin && !other->is_barrel &&
            fabs(own->position + other->position) < 0.02 * fabs(own->position) &&
            of(survey, "n_modules", twin) == of(survey, "n_modules", layer)) {
            break;
        }
    }
    own->mirror = twin;
    own->family = continues_volume(survey, layer) ? layers[layer - 1].family
                  : twin < layer                  ? layers[twin].family
                                                  : layer;
}

static int inner_first(const void *a, const void *b)
{
    const double first = ((const Extent *)a)->r_min, second = ((const Extent *)b)->r_min;
    return (first > second) - (first < second);
}

/* Support tubes and cables run along the gaps that no volume reaches into at any z. */
static void place_tubes(Calibration *calibration, GArray *volumes)
{
    const double least_gap = 1.5; /* cm */
    g_array_sort(volumes, inner_first);
    double reach = g_array_index(volumes, Extent, 0).r_max;
    for (guint k = 1; k < volumes->len && calibration->n_tubes < MAX_TUBES; k++) {
        const Extent volume = g_array_index(volumes, Extent, k);
        if (volume.r_min > reach + least_gap) {
            calibration->tube_radii[calibration->n_tubes++] = (reach + volume.r_min) / 2;
        }
        reach = MAX(reach, volume.r_max);
    }
}

/* ---- The kind of detector ---- */

/* A solenoid has its largest component along z, wherever its map ends. */
static FieldKind kind_of_field(const SgReport *survey)
{
    SgFieldIn field;
    SgFieldMapIn map;
    view_condition(survey, "field", &SgField_schema, &field);
    view_condition(survey, "field_map", &SgFieldMap_schema, &map);
    float largest = fabsf(field.tesla[0]);
    for (uint32_t k = 0; k < map.items.count; k++) {
        largest = MAX(largest, fabsf(map.tesla[k]));
    }
    return largest == 0 ? NO_FIELD : fabsf(field.tesla[0]) > 0.25f * largest ? ALONG_Z : ACROSS_Z;
}

/* A layer's modules are adjacent rows. */
static bool is_row_of_planes(const SgGeometryIn *g)
{
    bool is_row = true;
    for (uint32_t m = 0, first = 0; m < g->rows.count; m++) {
        first = g->layer[m] == g->layer[first] ? first : m;
        is_row &= fabsf(sg_vec3_dot(normal_of_module(g, m), normal_of_module(g, first))) > 0.98f &&
                  fabsf(sg_vec3_dot(normal_of_module(g, m), normal_of_module(g, 0))) > 0.15f;
    }
    return is_row;
}

/* Disks that leave room for the beam, and reach below |eta| = 4, are searched as with barrels. */
static bool has_only_disks_around_beam(const Calibration *calibration)
{
    bool reaches_out = false;
    for (uint32_t layer = 0; layer < calibration->n_layers; layer++) {
        const LayerFacts *facts = &calibration->layers[layer];
        if (facts->is_barrel || facts->low < 0.01) {
            return false;
        }
        reaches_out |= facts->high * sinh(4) > fabs(facts->position);
    }
    return reaches_out;
}

const char *why_not_served(const Calibration *calibration)
{
    if (calibration->n_layers < 3) {
        return "a track needs 3 layers, and the detector has fewer. A layer is the modules that "
               "share their volume_id and layer_id";
    }
    if (calibration->is_telescope || calibration->field == ALONG_Z) {
        return NULL;
    }
    return calibration->field == NO_FIELD
               ? "without a field, tracks can be found only in a row of flat layers, and this "
                 "detector has others, such as barrels"
               : "barrels need a field that is along z at the beam spot, and this map has its "
                 "strength elsewhere or in another direction. Only a row of flat layers may have "
                 "any field";
}

void measure_layout(Calibration *calibration, const SgReport *survey)
{
    SgGeometryIn geometry;
    view_condition(survey, "geometry", &SgGeometry_schema, &geometry);
    g_autofree Extent *extents = g_new(Extent, calibration->n_layers);
    for (uint32_t layer = 0; layer < calibration->n_layers; layer++) {
        extents[layer] = nowhere;
    }
    for (uint32_t m = 0; m < geometry.rows.count; m++) {
        Extent *extent = &extents[geometry.layer[m]];
        *extent = joined(*extent, extent_of_module(&geometry, m));
    }
    calibration->pipe_radius = 2.4; /* cm, as is usual */
    g_autoptr(GArray) volumes = g_array_new(FALSE, FALSE, sizeof(Extent));
    for (uint32_t layer = 0; layer < calibration->n_layers; layer++) {
        const Extent extent = extents[layer];
        const bool is_barrel = of(survey, "in_barrel", layer) != 0;
        LayerFacts *facts = &calibration->layers[layer];
        *facts = (LayerFacts){.is_barrel = is_barrel,
                              .position = of(survey, "position", layer),
                              .low = is_barrel ? extent.z_min : extent.r_min,
                              .high = is_barrel ? extent.z_max : extent.r_max,
                              .material = of(survey, "material", layer)};
        find_kin(calibration->layers, layer, survey);
        calibration->pipe_radius =
            MIN(calibration->pipe_radius, 0.8 * (is_barrel ? facts->position : facts->low));
        calibration->half_length =
            MAX(calibration->half_length, ceil(MAX(extent.z_max, -extent.z_min)));
        if (!continues_volume(survey, layer)) {
            g_array_append_val(volumes, extent);
        }
        Extent *volume = &g_array_index(volumes, Extent, volumes->len - 1);
        *volume = joined(*volume, extent);
    }
    place_tubes(calibration, volumes);
    calibration->field = kind_of_field(survey);
    calibration->is_row_of_planes = is_row_of_planes(&geometry);
    calibration->is_telescope =
        calibration->is_row_of_planes &&
        !(calibration->field == ALONG_Z && has_only_disks_around_beam(calibration));
}

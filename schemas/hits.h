#ifndef SAGITTA_SCHEMAS_HITS_H
#define SAGITTA_SCHEMAS_HITS_H

#include <sagitta/schemas/geometry.h>

static inline SgCheck sg_check_hits_;

/* The covariance of a position is var_x * u u' + var_y * v v', with the axes of its module. A size
 * is in eighths of a pitch, negated at the module's border, and 0 if unknown. */
#define SG_HITS_COLUMNS(X, View)                                                                   \
    X(View, uint32_t, module, .refers_to = "geometry", .description = "The hit's module")          \
    X(View, float, x, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, y, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, z, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, local_x, .unit = "cm", .description = "Position along the module's u axis")     \
    X(View, float, local_y, .unit = "cm", .description = "Position along the module's v axis")     \
    X(View, float, var_x, .unit = "cm^2", .description = "Variance of local_x")                    \
    X(View, float, var_y, .unit = "cm^2", .description = "Variance of local_y")                    \
    X(View, uint32_t, charge, .unit = "e", .description = "Charge of the cluster; 0 if unknown")   \
    X(View, int16_t, size_x, .unit = "pitch/8", .description = "Extent along u; < 0 at a border")  \
    X(View, int16_t, size_y, .unit = "pitch/8", .description = "Extent along v; < 0 at a border")  \
    X(View, int64_t, id, .optional = true, .description = "The table's hit_id, or its row number")
SG_SCHEMA(SgHits, SG_HITS_COLUMNS, .name = "hits", .relative_to = "beam_spot",
          .check = sg_check_hits_,
          .check_conditions = SG_SCHEMAS(&SgGeometry_schema, &SgBeamSpot_schema),
          .description = "One row per measured point, in any order; pixel hit k is cluster k");

#define SG_HIT_MASK_COLUMNS(X, View)                                                               \
    X(View, uint8_t, used, .description = "1 if the hit is taken, and may not be used again")
SG_SCHEMA(SgHitMask, SG_HIT_MASK_COLUMNS, .name = "hit_mask", .rows_of = "hits",
          .description = "One row per hit");

/* Three times as fast as the full check, and stricter: all hits are within 2 mm of where their
 * local positions say, and those within 2 mm of their modules' edges. */
static inline bool sg_hits_are_plainly_sound_(const SgHitsIn *hits, const SgGeometryIn *g,
                                              const SgBeamSpotIn *beam)
{
    int is_odd = 0;
    for (uint32_t i = 0; i < hits->rows.count; i++) {
        is_odd |=
            (hits->module[i] >= g->rows.count) | !(hits->var_x[i] > 0) | !(hits->var_y[i] > 0);
    }
    float off_squared = 0, beyond = 0;
    for (uint32_t i = 0; !is_odd && i < hits->rows.count; i++) {
        const uint32_t m = hits->module[i];
        const float u = hits->local_x[i], v = hits->local_y[i];
        const float x = hits->x[i] + beam->x[0] - g->x[m] - u * g->u_x[m] - v * g->v_x[m];
        const float y = hits->y[i] + beam->y[0] - g->y[m] - u * g->u_y[m] - v * g->v_y[m];
        const float z = hits->z[i] + beam->z[0] - g->z[m] - u * g->u_z[m] - v * g->v_z[m];
        const float squared = x * x + y * y + z * z;
        const float over_u = __builtin_fabsf(u) - g->half_u[m],
                    over_v = __builtin_fabsf(v) - g->half_v[m];
        const float over = over_u > over_v ? over_u : over_v;
        off_squared = off_squared > squared ? off_squared : squared;
        beyond = beyond > over ? beyond : over;
    }
    return !is_odd && off_squared <= 0.2f * 0.2f && beyond <= 0.2f;
}

static inline bool sg_check_hits_(const void *const *views, char *problem, size_t size)
{
    const SgHitsIn hits = *(const SgHitsIn *)views[0];
    const SgGeometryIn geometry = *(const SgGeometryIn *)views[1];
    const SgBeamSpotIn *beam = (const SgBeamSpotIn *)views[2];
    if (!hits.module || !hits.x || !hits.y || !hits.z || !sg_has_module_shapes_(&geometry) ||
        !beam->x || !beam->y || !beam->z || beam->rows.count == 0) {
        return true;
    }
    if (hits.local_x && hits.local_y && hits.var_x && hits.var_y &&
        sg_hits_are_plainly_sound_(&hits, &geometry, beam)) {
        return true;
    }
    const float tolerance = 0.5f, n_sigma = 6; /* cm; and a smeared hit may lie beyond the edge */
    for (uint32_t i = 0; i < hits.rows.count && hits.module[i] < geometry.rows.count; i++) {
        const float var_x = hits.var_x ? hits.var_x[i] : 1e-6f;
        const float var_y = hits.var_y ? hits.var_y[i] : 1e-6f;
        const SgModulePoint point =
            sg_module_point(&geometry, hits.module[i], hits.x[i] + beam->x[0],
                            hits.y[i] + beam->y[0], hits.z[i] + beam->z[0]);
        const float off_u = hits.local_x ? hits.local_x[i] - point.u : 0;
        const float off_v = hits.local_y ? hits.local_y[i] - point.v : 0;
        if (!(var_x > 0 && var_y > 0)) {
            (void)snprintf(problem, size, "hit %u has a variance that is not above 0", i);
            return false;
        }
        if (!(point.distance_squared <=
              tolerance * tolerance + n_sigma * n_sigma * (var_x + var_y))) {
            const int axis = sg_worst_axis(&point);
            (void)snprintf(problem, size,
                           "hit %u at (%g, %g, %g) is %.3g cm away from its module, %u, along %c; "
                           "positions must be in cm, and relative to the beam spot",
                           i, (double)hits.x[i], (double)hits.y[i], (double)hits.z[i],
                           (double)__builtin_fabsf(point.off[axis]), hits.module[i], 'x' + axis);
            return false;
        }
        if (!(off_u * off_u + off_v * off_v <= tolerance * tolerance)) {
            (void)snprintf(problem, size,
                           "local_x and local_y of hit %u disagree with its x, y and z, which give "
                           "%g and %g cm",
                           i, (double)point.u, (double)point.v);
            return false;
        }
    }
    return true;
}

#endif

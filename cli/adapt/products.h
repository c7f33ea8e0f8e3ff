/* A job's products, as typed views. */
#ifndef CLI_ADAPT_PRODUCTS_H
#define CLI_ADAPT_PRODUCTS_H

#include "cli/cli.h"

#include <sagitta/kernels/vec3.h>
#include <sagitta/schemas/geometry.h>

/* These fill a read-only view of `schema`, in which a column that the product lacks is NULL. They
 * return false if there is no product of that label. */
bool view_condition(const SgReport *report, const char *label, const SgSchema *schema, void *view);
/* For a batch of one event. */
bool view_kept(const SgBatch *batch, const char *label, const SgSchema *schema, void *view);

static inline SgVec3 normal_of_module(const SgGeometryIn *g, uint32_t m)
{
    return sg_vec3_cross(sg_vec3(g->u_x[m], g->u_y[m], g->u_z[m]),
                         sg_vec3(g->v_x[m], g->v_y[m], g->v_z[m]));
}

#endif

/* Finds the module that an arc meets first, in any detector: a tree of bounding boxes. */
#ifndef PLUGINS_SIMULATION_LIB_MODULE_TREE_H
#define PLUGINS_SIMULATION_LIB_MODULE_TREE_H

#include "kernels/physics/simulation/flight.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>

#include <stdlib.h>

typedef struct {
    float low[3], high[3];
} SgBox;

/* The boxes of a node's children are tested together, in one vector. */
enum { SG_TREE_WIDTH = 4 };

typedef struct {
    float low[3][SG_TREE_WIDTH], high[3][SG_TREE_WIDTH];
    uint32_t children[SG_TREE_WIDTH];
    uint32_t present, leaves; /* one bit for each child; a leaf is a module, any other a node */
} SgModuleNode;

typedef struct {
    const SgRectangle *modules;
    const SgModuleNode *nodes; /* the root is first */
    SgBox bounds;
} SgModuleTree;

typedef struct {
    SgBox box;
    uint32_t module;
    float key;
} SgModuleLeaf_;

static inline SgRectangle sg_module_rectangle(const SgGeometryIn *geometry, uint32_t m)
{
    const SgVec3 u = {geometry->u_x[m], geometry->u_y[m], geometry->u_z[m]};
    const SgVec3 v = {geometry->v_x[m], geometry->v_y[m], geometry->v_z[m]};
    return (SgRectangle){.centre = {geometry->x[m], geometry->y[m], geometry->z[m]},
                         .u = u,
                         .v = v,
                         .normal = sg_vec3_cross(u, v),
                         .half_u = geometry->half_u[m],
                         .half_v = geometry->half_v[m]};
}

static inline SgBox sg_module_box_(const SgRectangle *rectangle)
{
    const float rounding = 1e-3f; /* cm */
    const float centre[] = {rectangle->centre.x, rectangle->centre.y, rectangle->centre.z};
    const float u[] = {rectangle->u.x, rectangle->u.y, rectangle->u.z};
    const float v[] = {rectangle->v.x, rectangle->v.y, rectangle->v.z};
    SgBox box;
    for (int axis = 0; axis < 3; axis++) {
        const float half =
            fabsf(u[axis]) * rectangle->half_u + fabsf(v[axis]) * rectangle->half_v + rounding;
        box.low[axis] = centre[axis] - half;
        box.high[axis] = centre[axis] + half;
    }
    return box;
}

static inline int sg_module_leaf_order_(const void *first, const void *second)
{
    const SgModuleLeaf_ *a = first;
    const SgModuleLeaf_ *b = second;
    if (a->key != b->key) {
        return a->key < b->key ? -1 : 1;
    }
    return (a->module > b->module) - (a->module < b->module);
}

static inline SgBox sg_module_bounds_(const SgModuleLeaf_ *leaves, uint32_t count)
{
    SgBox bounds = leaves[0].box;
    for (uint32_t i = 1; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            bounds.low[axis] = sg_minf(bounds.low[axis], leaves[i].box.low[axis]);
            bounds.high[axis] = sg_maxf(bounds.high[axis], leaves[i].box.high[axis]);
        }
    }
    return bounds;
}

static inline void sg_module_sort_(SgModuleLeaf_ *leaves, uint32_t count, int axis)
{
    for (uint32_t i = 0; i < count; i++) {
        leaves[i].key = leaves[i].box.low[axis] + leaves[i].box.high[axis];
    }
    qsort(leaves, count, sizeof *leaves, sg_module_leaf_order_);
}

/* The chance that a line meets a box is proportional to its surface. */
static inline float sg_module_surface_(const SgModuleLeaf_ *leaves, uint32_t count)
{
    const SgBox box = sg_module_bounds_(leaves, count);
    const float x = box.high[0] - box.low[0];
    const float y = box.high[1] - box.low[1];
    const float z = box.high[2] - box.low[2];
    return x * y + y * z + z * x;
}

/* Orders the leaves along the axis that makes their two halves most compact. */
static inline void sg_module_halve_(SgModuleLeaf_ *leaves, uint32_t count)
{
    const uint32_t half = count / 2;
    if (half == 0) {
        return;
    }
    int best = 0;
    float least = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        sg_module_sort_(leaves, count, axis);
        const float surface =
            sg_module_surface_(leaves, half) + sg_module_surface_(leaves + half, count - half);
        if (surface < least) {
            least = surface;
            best = axis;
        }
    }
    sg_module_sort_(leaves, count, best);
}

/* Fills the nodes from `at`, and returns the first that it left free. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the count */
static inline uint32_t sg_module_tree_fill_(SgModuleNode *nodes, uint32_t at, SgModuleLeaf_ *leaves,
                                            uint32_t count)
{
    const uint32_t half = count / 2;
    const uint32_t cuts[SG_TREE_WIDTH + 1] = {0, half / 2, half, half + (count - half) / 2, count};
    sg_module_halve_(leaves, count);
    sg_module_halve_(leaves, half);
    sg_module_halve_(leaves + half, count - half);
    SgModuleNode *node = &nodes[at++];
    for (int child = 0; child < SG_TREE_WIDTH; child++) {
        SgModuleLeaf_ *own = leaves + cuts[child];
        const uint32_t n_own = cuts[child + 1] - cuts[child];
        if (n_own == 0) {
            continue;
        }
        const SgBox box = sg_module_bounds_(own, n_own);
        for (int axis = 0; axis < 3; axis++) {
            node->low[axis][child] = box.low[axis];
            node->high[axis][child] = box.high[axis];
        }
        node->present |= 1u << child;
        if (n_own == 1) {
            node->leaves |= 1u << child;
            node->children[child] = own->module;
        } else {
            node->children[child] = at;
            at = sg_module_tree_fill_(nodes, at, own, n_own);
        }
    }
    return at;
}

/* In prepare(), for a `tree` inside the module. */
static inline SgStatus sg_module_tree_build(SgModuleTree *tree, SgCall *call,
                                            const SgGeometryIn *geometry)
{
    const uint32_t count = geometry->rows.count;
    if (count == 0) {
        return sg_fail(call, "the geometry has no module");
    }
    SgRectangle *modules = sg_table(call, &tree->modules, count, sizeof *modules);
    SgModuleNode *nodes = sg_table(call, &tree->nodes, count, sizeof *nodes);
    SgModuleLeaf_ *leaves = SG_SCRATCH(call, SgModuleLeaf_, count);
    if (!modules || !nodes || !leaves) {
        return call->status;
    }
    for (uint32_t m = 0; m < count; m++) {
        modules[m] = sg_module_rectangle(geometry, m);
        leaves[m] = (SgModuleLeaf_){.box = sg_module_box_(&modules[m]), .module = m};
    }
    tree->bounds = sg_module_bounds_(leaves, count);
    sg_module_tree_fill_(nodes, 0, leaves, count);
    return SG_OK;
}

/* An arc is never farther from its chord than its sagitta. So the search tests the chord, against
 * boxes that are enlarged by the sagitta. */
typedef struct {
    float from_low[3], from_high[3];
    float path_per_cm[3];
} SgChord_;

static inline SgChord_ sg_chord_(const SgArc *arc)
{
    const SgVec3 a = arc->start.position;
    const SgVec3 b = arc->end.position;
    const float start[] = {a.x, a.y, a.z};
    const float travel[] = {b.x - a.x, b.y - a.y, b.z - a.z};
    const float margin[] = {arc->sagitta, arc->sagitta, 0.0f};
    const float tiny = 1e-12f;
    SgChord_ chord;
    for (int axis = 0; axis < 3; axis++) {
        chord.from_low[axis] = start[axis] + margin[axis];
        chord.from_high[axis] = start[axis] - margin[axis];
        chord.path_per_cm[axis] = arc->length / (fabsf(travel[axis]) > tiny ? travel[axis] : tiny);
    }
    return chord;
}

/* One bit for each child that the chord meets within `max_path`. */
SG_INLINE uint32_t sg_chord_meets_(const SgChord_ *chord, const SgModuleNode *node, float max_path)
{
    static const uint32_t bits[SG_TREE_WIDTH] = {1, 2, 4, 8};
    uint32_t met = 0;
#pragma omp simd reduction(| : met)
    for (int child = 0; child < SG_TREE_WIDTH; child++) {
        float enter = 0.0f;
        float leave = max_path;
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            const float scale = chord->path_per_cm[axis];
            const float low = (node->low[axis][child] - chord->from_low[axis]) * scale;
            const float high = (node->high[axis][child] - chord->from_high[axis]) * scale;
            enter = sg_maxf(enter, sg_minf(low, high));
            leave = sg_minf(leave, sg_maxf(low, high));
        }
        met |= bits[child] & (0u - (enter <= leave));
    }
    return met & node->present;
}

/* The first module that the arc passes through, or SG_NONE. `path` gets the length up to it, or
 * that of the whole arc. */
static inline uint32_t sg_module_tree_first(const SgModuleTree *tree, const SgArc *arc, float *path)
{
    enum { MAX_DEPTH = 16 }; /* enough for 2^32 modules */
    const SgChord_ chord = sg_chord_(arc);
    uint32_t waiting[MAX_DEPTH * SG_TREE_WIDTH];
    waiting[0] = 0;
    uint32_t first = SG_NONE;
    float nearest = arc->length;
    for (uint32_t n_waiting = 1; n_waiting > 0;) {
        const SgModuleNode *node = &tree->nodes[waiting[--n_waiting]];
        const uint32_t met = sg_chord_meets_(&chord, node, nearest);
        for (int child = 0; child < SG_TREE_WIDTH; child++) {
            waiting[n_waiting] = node->children[child];
            n_waiting += (met & ~node->leaves) >> child & 1;
        }
        for (uint32_t leaves = met & node->leaves; leaves; leaves &= leaves - 1) {
            const uint32_t module = node->children[__builtin_ctz(leaves)];
            const float crossing = sg_arc_crossing(arc, &tree->modules[module]);
            if (crossing >= 0.0f && crossing <= nearest) {
                nearest = crossing;
                first = module;
            }
        }
    }
    *path = nearest;
    return first;
}

#endif

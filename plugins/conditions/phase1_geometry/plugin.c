/* A pixel detector like that of CMS in Phase 1, from its nominal dimensions, in cm. */
#include "kernels/vec3.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>

enum { N_BARRELS = 4, N_DISKS = 3, N_RINGS = 2, MODULES_PER_LADDER = 8, PANELS_PER_BLADE = 2 };

static const float half_width = 0.81f, half_length = 3.24f;
static const float barrel_thickness = 0.0285f, disk_thickness = 0.029f;

static const struct {
    float radius;
    uint32_t ladders;
} barrels[N_BARRELS] = {{2.9f, 12}, {6.8f, 28}, {10.9f, 44}, {16.0f, 64}};
static const float ladder_stagger = 0.16f; /* neighbours lie this far outside and inside */
static const float module_spacing = 6.7f;

static const float disk_z[N_DISKS] = {32.0f, 39.5f, 49.0f};
#define DEGREE (SG_PI / 180)
typedef struct {
    float radius, z_offset;
    float cone; /* how far its blades lean out of the disk */
    uint32_t blades;
} Ring;
static const Ring rings[N_RINGS] = {{7.8f, 0.9f, 12 * DEGREE, 22}, {12.8f, -1.0f, 0.0f, 34}};
static const float blade_twist = 20 * DEGREE; /* about its long axis, as in a turbine */

typedef struct {
    SgGeometry geometry;
} Phase1Geometry;

typedef struct {
    uint32_t layer, ladder;
    SgVec3 centre, u, v;
} PixelModule;

/* A failure is left in call->status. */
static void add_module(SgGeometry *geometry, SgCall *call, PixelModule module)
{
    const uint32_t m = geometry->rows.count;
    if (!sg_resize(call, &geometry->rows, m + 1)) {
        return;
    }
    geometry->layer[m] = module.layer;
    geometry->in_barrel[m] = module.layer < N_BARRELS;
    geometry->ladder[m] = module.ladder;
    geometry->x[m] = module.centre.x;
    geometry->y[m] = module.centre.y;
    geometry->z[m] = module.centre.z;
    geometry->u_x[m] = module.u.x;
    geometry->u_y[m] = module.u.y;
    geometry->u_z[m] = module.u.z;
    geometry->v_x[m] = module.v.x;
    geometry->v_y[m] = module.v.y;
    geometry->v_z[m] = module.v.z;
    geometry->half_u[m] = half_width;
    geometry->half_v[m] = half_length;
    geometry->thickness[m] = geometry->in_barrel[m] ? barrel_thickness : disk_thickness;
}

/* Outer ladders face outwards, and inner ones inwards. */
static void add_barrel(SgGeometry *geometry, SgCall *call, uint32_t layer)
{
    const uint32_t ladders = barrels[layer].ladders;
    for (uint32_t ladder = 0; ladder < ladders; ladder++) {
        const SgSinCos phi = sg_sincosf(2 * SG_PI * ((float)ladder + 0.5f) / (float)ladders);
        const float facing = ladder % 2 == 0 ? 1.0f : -1.0f;
        const float radius = barrels[layer].radius + facing * ladder_stagger;
        for (uint32_t k = 0; k < MODULES_PER_LADDER; k++) {
            const float z = module_spacing * ((float)k - 0.5f * (MODULES_PER_LADDER - 1));
            add_module(geometry, call,
                       (PixelModule){.layer = layer,
                                     .ladder = ladder,
                                     .centre = {radius * phi.cos, radius * phi.sin, z},
                                     .u = {facing * phi.sin, -facing * phi.cos, 0.0f},
                                     .v = {0.0f, 0.0f, -1.0f}});
        }
    }
}

/* A blade's back panel faces the other way, and covers the gap to the next blade. */
static PixelModule panel_module(const Ring *ring, uint32_t blade, uint32_t panel, float side,
                                float z)
{
    const float position = (float)blade + 0.25f - 0.5f * (float)panel;
    const SgSinCos phi = sg_sincosf(2 * SG_PI * position / (float)ring->blades);
    const SgSinCos cone = sg_sincosf(ring->cone);
    const SgSinCos twist = sg_sincosf(blade_twist);
    const SgVec3 v = {cone.cos * phi.cos, cone.cos * phi.sin, side * cone.sin};
    const SgVec3 flat = {side * phi.sin, -side * phi.cos, 0.0f};
    const SgVec3 u =
        sg_vec3_step(sg_vec3_scale(flat, twist.cos), sg_vec3_cross(flat, v), side * twist.sin);
    return (PixelModule){
        .centre = {ring->radius * phi.cos, ring->radius * phi.sin, side * (z + ring->z_offset)},
        .u = sg_vec3_scale(u, panel == 0 ? 1.0f : -1.0f),
        .v = v};
}

/* Disks count outwards, at +z and then at -z. */
static void add_disk(SgGeometry *geometry, SgCall *call, uint32_t disk)
{
    const float side = disk < N_DISKS ? 1.0f : -1.0f;
    for (uint32_t panel = 0; panel < PANELS_PER_BLADE; panel++) {
        for (const Ring *ring = rings; ring < rings + N_RINGS; ring++) {
            for (uint32_t blade = 0; blade < ring->blades; blade++) {
                PixelModule module = panel_module(ring, blade, panel, side, disk_z[disk % N_DISKS]);
                module.layer = N_BARRELS + disk;
                add_module(geometry, call, module);
            }
        }
    }
}

static SgStatus produce(void *module, SgCall *call)
{
    Phase1Geometry *self = module;
    for (uint32_t layer = 0; layer < N_BARRELS; layer++) {
        add_barrel(&self->geometry, call, layer);
    }
    for (uint32_t disk = 0; disk < 2 * N_DISKS; disk++) {
        add_disk(&self->geometry, call, disk);
    }
    return call->status;
}

static const SgPort outputs[] = {
    SG_OUTPUT(Phase1Geometry, geometry, SgGeometry,
              .help = "Barrel layers 0-3, disks 4-6 at +z and 7-9 at -z"),
    {0},
};

SG_PLUGIN(Phase1Geometry, .name = "phase1_geometry",
          .help = "The 1856 modules of a pixel detector like that of CMS in Phase 1",
          .outputs = outputs, .produce_cpu = produce);

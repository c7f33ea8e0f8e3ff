/* A module has fewer hits than a vector has lanes. So a vector takes the hits of several modules
 * that are stored together, and each lane picks its own module's constants. */
#include "plugins/lib/lanes.h"
#include "plugins/pixel/rechits/rechits.h"

/* The words of a HitModule, for each lane. */
typedef uint32_t ModuleLanes[MODULE_WORDS][SG_LANES];

#define WORD(Type, field, first) words[(first) + offsetof(Type, field) / sizeof(uint32_t)][lane]
#define AXIS_INT(field) .field = (int32_t)WORD(PixelAxis, field, first)
#define AXIS_FLOAT(field) .field = sg_bits_float(WORD(PixelAxis, field, first))
#define VECTOR(field)                                                                              \
    .field = {sg_bits_float(WORD(HitModule, field, 0)), sg_bits_float(WORD(HitModule, field, 1)),  \
              sg_bits_float(WORD(HitModule, field, 2))}

SG_INLINE PixelAxis axis_of(ModuleLanes words, size_t first, size_t lane)
{
    return (PixelAxis){
        AXIS_INT(n_pixels),          AXIS_INT(chip_pixels),     AXIS_FLOAT(chips_per_pixel),
        AXIS_INT(narrow_border),     AXIS_FLOAT(pitch),         AXIS_FLOAT(first_edge),
        AXIS_FLOAT(spread_at_0),     AXIS_FLOAT(spread_per_cm), AXIS_FLOAT(variance),
        AXIS_FLOAT(variance_single), AXIS_FLOAT(variance_big),  AXIS_FLOAT(variance_border)};
}

/* Makes a vector of hits. Those whose module is not stored with the first's are made again later.
 */
SG_INLINE void make_hits(const SgClustersIn *clusters, const SgHits *hits,
                         const ModuleGroup *groups, size_t first)
{
    const uint32_t first_module = clusters->module[first] / SG_LANES * SG_LANES;
    ModuleLanes words;
#pragma GCC unroll 64
    for (size_t word = 0; word < MODULE_WORDS; word++) {
        sg_lanes_permute(
            words[word],
            &groups[first_module / GROUP_MODULES].words[word][first_module % GROUP_MODULES],
            clusters->module + first);
    }
    int32_t row_min[SG_LANES], row_max[SG_LANES], column_min[SG_LANES], column_max[SG_LANES];
    uint32_t size_x[SG_LANES], size_y[SG_LANES];
    sg_lanes_widen(row_min, clusters->row_min + first);
    sg_lanes_widen(row_max, clusters->row_max + first);
    sg_lanes_widen(column_min, clusters->column_min + first);
    sg_lanes_widen(column_max, clusters->column_max + first);
#pragma GCC ivdep
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        const HitModule module = {axis_of(words, offsetof(HitModule, x) / sizeof(uint32_t), lane),
                                  axis_of(words, offsetof(HitModule, y) / sizeof(uint32_t), lane),
                                  VECTOR(centre), VECTOR(u), VECTOR(v)};
        const HitSizes sizes = make_hit(clusters, hits, &module, first + lane, row_min[lane],
                                        row_max[lane], column_min[lane], column_max[lane]);
        size_x[lane] = (uint16_t)sizes.x;
        size_y[lane] = (uint16_t)sizes.y;
    }
    sg_lanes_narrow((uint16_t *)hits->size_x + first, size_x);
    sg_lanes_narrow((uint16_t *)hits->size_y + first, size_y);
}

SG_VECTOR_METHOD(rechits_cpu)
{
    Rechits *self = module;
    const uint32_t count = self->clusters.rows.count;
    if (!sg_resize(call, &self->hits.rows, count)) {
        return call->status;
    }
    const SgClustersIn clusters = self->clusters;
    const SgHits hits = self->hits;
    for (size_t row = 0; row < count;) {
        int32_t is_made[SG_LANES];
        const uint32_t *modules = clusters.module + row, first_module = modules[0];
        SG_FOR_LANES (lane) {
            is_made[lane] = SG_VERDICT((modules[lane] ^ first_module) < SG_LANES);
        }
        make_hits(&clusters, &hits, self->groups, row);
        row += (uint32_t)__builtin_ctz(~sg_lanes_mask(is_made));
    }
    return SG_OK;
}

#include "plugins/lib/lanes.h"
#include "plugins/pixel/rechits/rechits.h"

/* Makes a vector of hits as if all were on one module. Those that are not are made again later. */
SG_INLINE void make_hits(const SgClustersIn *clusters, const SgHits *hits, const HitModule *module,
                         size_t first)
{
    int32_t row_min[SG_LANES], row_max[SG_LANES], column_min[SG_LANES], column_max[SG_LANES];
    uint32_t size_x[SG_LANES], size_y[SG_LANES];
    sg_lanes_widen(row_min, clusters->row_min + first);
    sg_lanes_widen(row_max, clusters->row_max + first);
    sg_lanes_widen(column_min, clusters->column_min + first);
    sg_lanes_widen(column_max, clusters->column_max + first);
    SG_FOR_LANES (lane) {
        const HitSizes sizes = make_hit(clusters, hits, module, first + lane, row_min[lane],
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
    for (uint32_t row = 0; row < count;) {
        const HitModule sensor = self->modules[clusters.module[row]];
        make_hits(&clusters, &hits, &sensor, row);
        const uint32_t ends = sg_lanes_run_ends(clusters.module + row, count - row);
        row += (uint32_t)__builtin_ctz(ends | 1u << (SG_LANES - 1)) + 1;
    }
    return SG_OK;
}

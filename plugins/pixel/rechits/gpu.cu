#include "plugins/lib/warp.cuh"
#include "plugins/pixel/rechits/rechits.h"

enum { THREADS = 256 };

static __global__ void make_hits(SgGpuBatch batch, const __grid_constant__ Rechits self)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgClustersIn *clusters = &self.clusters;
    const uint32_t first = sg_gpu_first(clusters->rows), count = sg_gpu_count(clusters->rows);
    /* A hit has its cluster's row, so nothing has to wait for the offsets of the hits. */
    if (blockIdx.x == 0) {
        sg_gpu_set_count(batch, self.hits.rows, count);
    }
    if (first + count > self.hits.rows.capacity) {
        return;
    }
    FOR_ALIGNED_ROWS (cluster, clusters->rows) {
        const uint32_t row = first + cluster;
        const HitModule sensor = self.modules[clusters->module[row]];
        const HitSizes sizes =
            make_hit(clusters, &self.hits, &sensor, row, clusters->row_min[row],
                     clusters->row_max[row], clusters->column_min[row], clusters->column_max[row]);
        self.hits.size_x[row] = (int16_t)sizes.x;
        self.hits.size_y[row] = (int16_t)sizes.y;
    }
}

SG_METHOD(rechits_gpu)
{
    const Rechits *self = (const Rechits *)module;
    SG_LAUNCH(make_hits, looping_grid(call, self->clusters.rows, THREADS, 4), THREADS, call, *self);
    return sg_gpu_enqueued(call);
}

#include "plugins/pixel/rechits/rechits.h"

#include <sagitta/gpu.cuh>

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
    SG_GPU_FOR_ROWS (cluster, first + count <= self.hits.rows.capacity ? count : 0) {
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
    SG_LAUNCH(make_hits, sg_gpu_row_grid(call, self->clusters.rows, 2 * THREADS), THREADS, call,
              *self);
    return sg_gpu_enqueued(call);
}

#include "plugins/pixel/rechits/rechits.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 256 };

static __global__ void count_hits(SgGpuBatch batch, SgRows clusters, SgRows hits)
{
    if (!sg_gpu_stopped(batch)) {
        sg_gpu_set_count(batch, hits, sg_gpu_count(clusters));
    }
}

static __global__ void make_hits(SgGpuBatch batch, const __grid_constant__ Rechits self)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const SgClustersIn *clusters = &self.clusters;
    SG_GPU_FOR_ROWS (cluster, sg_gpu_count(clusters->rows)) {
        const uint32_t row = sg_gpu_first(clusters->rows) + cluster;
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
    SG_LAUNCH(count_hits, sg_gpu_event_grid(call), SG_WARP_SIZE, call, self->clusters.rows,
              self->hits.rows);
    SG_LAUNCH(make_hits, sg_gpu_row_grid(call, self->clusters.rows, THREADS), THREADS, call, *self);
    return sg_gpu_enqueued(call);
}

#include "plugins/tracking/score_tracks/terms.h"

#include <sagitta/gpu.cuh>

enum { THREADS = 1024 };

static __device__ void count_anchors(const ScoreTracks *self, uint32_t anchors_below[N_BINS + 1])
{
    SG_GPU_FOR_ROWS (bin, N_BINS) {
        anchors_below[bin] = 0;
    }
    __syncthreads();
    const uint32_t first = sg_gpu_first(self->candidates.rows);
    SG_GPU_FOR_ROWS (row, sg_gpu_count(self->candidates.rows)) {
        if (is_anchor(self, first + row)) {
            atomicAdd(&anchors_below[bin_of(self, self->candidates.zip[first + row])], 1u);
        }
    }
    const uint32_t total = sg_block_scan_array(anchors_below, N_BINS);
    if (threadIdx.x == 0) {
        anchors_below[N_BINS] = total;
    }
    __syncthreads();
}

/* One block for each event. The outputs' rows lie where the candidates' do, so this kernel need not
 * wait for their offsets: it reports the counts itself, and writes if its rows fit. */
static __global__ void __launch_bounds__(THREADS)
    score_event(SgGpuBatch batch, const __grid_constant__ ScoreTracks self, bool with_terms)
{
    __shared__ uint32_t anchors_below[N_BINS + 1];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.candidates.rows);
    const uint32_t count = sg_gpu_count(self.candidates.rows);
    sg_gpu_set_count(batch, self.scores.rows, count);
    if (with_terms) {
        sg_gpu_set_count(batch, self.terms.rows, count);
    }
    if (first + count > self.scores.rows.capacity ||
        (with_terms && first + count > self.terms.rows.capacity)) {
        return;
    }
    count_anchors(&self, anchors_below);
    const uint32_t first_hit = sg_gpu_first(self.hits.rows);
    const Event event = {self.candidates.hits + sg_gpu_first(self.candidates.items),
                         self.hits.module + first_hit, self.hits.size_x + first_hit,
                         self.hits.size_y + first_hit, anchors_below};
    const float occupancy = occupancy_term(sg_gpu_count(self.hits.rows));
    SG_GPU_FOR_ROWS (k, count) {
        const size_t row = first + k;
        const Course course = course_of(&self, row);
        int32_t layers_crossed = 0;
        for (uint32_t layer = 0; layer < self.n_layers; layer++) {
            layers_crossed +=
                sg_crosses_layer(&self.layers[layer], self.candidates.zip[row], course.z);
        }
        const Evidence evidence = evidence_of(&self, event, row, course);
        const Terms terms = terms_of(&self, row, evidence, layers_crossed, occupancy);
        self.scores.score[row] = score_of(&self, terms, evidence.layer_weight);
        if (with_terms) {
            store_terms(&self.terms, row, terms);
        }
    }
}

SG_METHOD(score_tracks_gpu)
{
    const ScoreTracks *self = (const ScoreTracks *)module;
    SG_LAUNCH(score_event, sg_gpu_event_grid(call), THREADS, call, *self,
              sg_is_bound(self->terms.rows));
    return sg_gpu_enqueued(call);
}

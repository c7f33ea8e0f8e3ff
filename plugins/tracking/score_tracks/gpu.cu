/* One block counts an event's anchors. Then a thread scores each candidate. */
#include "plugins/tracking/score_tracks/terms.h"

#include <sagitta/gpu.cuh>

enum { COUNTING_THREADS = 1024, SCORING_THREADS = 128 };

static __device__ uint32_t *anchors_of_event(uint32_t *anchors_below)
{
    return anchors_below + (size_t)sg_gpu_event() * (N_BINS + 1);
}

static __global__ void __launch_bounds__(COUNTING_THREADS)
    count_anchors(SgGpuBatch batch, const __grid_constant__ ScoreTracks self,
                  uint32_t *anchors_below, bool with_terms)
{
    __shared__ uint32_t bins[N_BINS + 1];
    SG_GPU_FOR_ROWS (bin, N_BINS) {
        bins[bin] = 0;
    }
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.candidates.rows);
    const uint32_t count = sg_gpu_count(self.candidates.rows);
    SG_GPU_FOR_ROWS (row, count) {
        const int32_t bin = bin_of(&self, self.candidates.zip[first + row]);
        if (is_anchor(&self, first + row)) {
            atomicAdd(&bins[bin], 1u);
        }
    }
    const uint32_t total = sg_block_scan_array(bins, N_BINS);
    SG_GPU_FOR_ROWS (bin, N_BINS + 1) {
        anchors_of_event(anchors_below)[bin] = bin < N_BINS ? bins[bin] : total;
    }
    sg_gpu_set_count(batch, self.scores.rows, count);
    if (with_terms) {
        sg_gpu_set_count(batch, self.terms.rows, count);
    }
}

/* The outputs' rows lie where the candidates' do. */
static __global__ void __launch_bounds__(SCORING_THREADS)
    score_candidates(SgGpuBatch batch, const __grid_constant__ ScoreTracks self,
                     uint32_t *anchors_below, bool with_terms)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const uint32_t first_hit = sg_gpu_first(self.hits.rows);
    const Event event = {self.candidates.hits + sg_gpu_first(self.candidates.items),
                         self.hits.module + first_hit, self.hits.size_x + first_hit,
                         self.hits.size_y + first_hit, anchors_of_event(anchors_below)};
    SG_GPU_FOR_ROWS (k, sg_gpu_count(self.candidates.rows)) {
        const size_t row = sg_gpu_first(self.candidates.rows) + k;
        const Course course = course_of(&self, row);
        int32_t layers_crossed = 0;
        for (uint32_t layer = 0; layer < self.n_layers; layer++) {
            const SgLayerOutline outline = self.layers[layer];
            layers_crossed += sg_crosses_layer(&outline, self.candidates.zip[row], course.z);
        }
        Evidence evidence = first_evidence(event, course.first_bin, course.last_bin);
        const uint32_t n_hits = self.candidates.n_hits[row];
        const uint32_t *hits = event.track_hits + self.candidates.first_item[row];
        for (const uint32_t *hit = hits; hit < hits + n_hits; hit++) {
            evidence = with_hit(&self, evidence, course, n_hits, self.sensors[event.modules[*hit]],
                                event.lengths[*hit], event.widths[*hit]);
        }
        const Terms terms = terms_of(&self, row, evidence, layers_crossed,
                                     occupancy_term(sg_gpu_count(self.hits.rows)));
        self.scores.score[row] = score_of(&self, terms, evidence.layer_weight);
        if (with_terms) {
            store_terms(&self.terms, row, terms);
        }
    }
}

SG_METHOD(score_tracks_gpu)
{
    const ScoreTracks *self = (const ScoreTracks *)module;
    const bool with_terms = sg_is_bound(self->terms.rows);
    uint32_t *anchors_below = SG_SCRATCH(call, uint32_t, (size_t)call->gpu.n_events * (N_BINS + 1));
    if (call->status != SG_OK) {
        return call->status;
    }
    SG_LAUNCH(count_anchors, sg_gpu_event_grid(call), COUNTING_THREADS, call, *self, anchors_below,
              with_terms);
    SG_LAUNCH(score_candidates, sg_gpu_row_grid(call, self->candidates.rows, SCORING_THREADS),
              SCORING_THREADS, call, *self, anchors_below, with_terms);
    return sg_gpu_enqueued(call);
}

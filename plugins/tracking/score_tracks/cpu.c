#include "plugins/lib/vector.h"
#include "plugins/tracking/score_tracks/terms.h"

static void count_anchors(const ScoreTracks *self, uint32_t anchors_below[N_BINS + 1])
{
    memset(anchors_below, 0, (N_BINS + 1) * sizeof(uint32_t));
    for (uint32_t row = 0; row < self->candidates.rows.count; row++) {
        anchors_below[bin_of(self, self->candidates.zip[row]) + 1] += is_anchor(self, row);
    }
    for (uint32_t bin = 0, sum = 0; bin <= N_BINS; bin++) {
        sum += anchors_below[bin];
        anchors_below[bin] = sum;
    }
}

/* The course and the evidence of SG_LANES rows. The compiler vectorises a loop over lanes only if
 * its body has no struct, hence the small functions. */
typedef struct {
    float x[SG_LANES], y[SG_LANES], z[SG_LANES];
    int32_t first_bin[SG_LANES], last_bin[SG_LANES];
    float lengths[SG_LANES], long_clusters[SG_LANES], wide_clusters[SG_LANES];
    float layer_weight[SG_LANES];
    int32_t anchors[SG_LANES], layers_crossed[SG_LANES];
} Lanes;

SG_INLINE void set_course(const ScoreTracks *self, size_t row, Lanes *lanes, size_t lane)
{
    const Course course = course_of(self, row);
    lanes->x[lane] = course.x;
    lanes->y[lane] = course.y;
    lanes->z[lane] = course.z;
    lanes->first_bin[lane] = course.first_bin;
    lanes->last_bin[lane] = course.last_bin;
    lanes->layers_crossed[lane] = 0;
}

SG_INLINE void gather(const ScoreTracks *self, Event event, size_t row, Lanes *lanes, size_t lane)
{
    const Course course = {lanes->x[lane], lanes->y[lane], lanes->z[lane], lanes->first_bin[lane],
                           lanes->last_bin[lane]};
    const Evidence evidence = evidence_of(self, event, row, course);
    lanes->lengths[lane] = evidence.lengths;
    lanes->long_clusters[lane] = evidence.long_clusters;
    lanes->wide_clusters[lane] = evidence.wide_clusters;
    lanes->layer_weight[lane] = evidence.layer_weight;
    lanes->anchors[lane] = evidence.anchors;
}

SG_INLINE Terms terms_in(const ScoreTracks *self, size_t row, const Lanes *lanes, size_t lane,
                         float occupancy)
{
    const Evidence evidence = {lanes->lengths[lane], lanes->long_clusters[lane],
                               lanes->wide_clusters[lane], lanes->layer_weight[lane],
                               lanes->anchors[lane]};
    return terms_of(self, row, evidence, lanes->layers_crossed[lane], occupancy);
}

SG_INLINE float weigh(const ScoreTracks *self, size_t row, const Lanes *lanes, size_t lane,
                      float occupancy)
{
    return score_of(self, terms_in(self, row, lanes, lane, occupancy), lanes->layer_weight[lane]);
}

static void score_rows(const ScoreTracks *restrict self, Event event, float occupancy)
{
    const uint32_t count = self->candidates.rows.count;
    Lanes lanes = {0};
    for (size_t first = 0; first < count; first += SG_LANES) {
        const size_t used = sg_minu(SG_LANES, count - (uint32_t)first);
        SG_FOR_LANES (lane) {
            set_course(self, first + lane, &lanes, lane);
        }
        for (uint32_t layer = 0; layer < self->n_layers; layer++) {
            const SgLayerOutline outline = self->layers[layer];
            SG_FOR_LANES (lane) {
                lanes.layers_crossed[lane] +=
                    sg_crosses_layer(&outline, self->candidates.zip[first + lane], lanes.z[lane]);
            }
        }
        for (size_t lane = 0; lane < used; lane++) {
            gather(self, event, first + lane, &lanes, lane);
        }
        SG_FOR_LANES (lane) {
            self->scores.score[first + lane] = weigh(self, first + lane, &lanes, lane, occupancy);
        }
        for (size_t lane = 0; lane < used && sg_is_bound(self->terms.rows); lane++) {
            store_terms(&self->terms, first + lane,
                        terms_in(self, first + lane, &lanes, lane, occupancy));
        }
    }
}

SG_VECTOR_METHOD(score_tracks_cpu)
{
    ScoreTracks *self = module;
    const uint32_t count = self->candidates.rows.count;
    if (!sg_resize(call, &self->scores.rows, count) ||
        (sg_is_bound(self->terms.rows) && !sg_resize(call, &self->terms.rows, count))) {
        return call->status;
    }
    uint32_t anchors_below[N_BINS + 1];
    count_anchors(self, anchors_below);
    const Event event = {self->candidates.hits, self->hits.module, self->hits.size_x,
                         self->hits.size_y, anchors_below};
    SG_WARM(self->sensors, self->geometry.rows.count);
    SG_WARM(event.modules, self->hits.rows.count);
    SG_WARM(event.widths, self->hits.rows.count);
    SG_WARM(event.lengths, self->hits.rows.count);
    score_rows(self, event, occupancy_term(self->hits.rows.count));
    return SG_OK;
}

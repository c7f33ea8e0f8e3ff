#include "plugins/lib/lanes.h"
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
    uint32_t n_hits[SG_LANES];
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

SG_INLINE Evidence evidence_in(const Lanes *lanes, size_t lane)
{
    return (Evidence){lanes->lengths[lane], lanes->long_clusters[lane], lanes->wide_clusters[lane],
                      lanes->layer_weight[lane], lanes->anchors[lane]};
}

SG_INLINE void set_evidence(Lanes *lanes, size_t lane, Evidence evidence)
{
    lanes->lengths[lane] = evidence.lengths;
    lanes->long_clusters[lane] = evidence.long_clusters;
    lanes->wide_clusters[lane] = evidence.wide_clusters;
    lanes->layer_weight[lane] = evidence.layer_weight;
    lanes->anchors[lane] = evidence.anchors;
}

/* One hit for each lane. A sensor is two records of four floats. */
typedef struct {
    int32_t length[SG_LANES], width[SG_LANES];
    uint32_t record[SG_LANES];
    float sensor[sizeof(Sensor) / sizeof(float)][SG_LANES];
} Hits;

/* Lanes without a hit number `k` keep their evidence. */
SG_INLINE void add_hit(const ScoreTracks *self, const Hits *hits, uint32_t k, Lanes *lanes,
                       size_t lane)
{
    const float(*s)[SG_LANES] = hits->sensor;
    const Sensor sensor = {
        {{s[0][lane], s[1][lane], s[2][lane]}, {s[3][lane], s[4][lane], s[5][lane]}},
        {s[6][lane], s[7][lane]}};
    const Course course = {lanes->x[lane], lanes->y[lane], lanes->z[lane], 0, 0};
    const Evidence before = evidence_in(lanes, lane);
    const Evidence after = with_hit(self, before, course, lanes->n_hits[lane], sensor,
                                    hits->length[lane], hits->width[lane]);
    const bool has_hit = k < lanes->n_hits[lane];
    lanes->lengths[lane] = has_hit ? after.lengths : before.lengths;
    lanes->long_clusters[lane] = has_hit ? after.long_clusters : before.long_clusters;
    lanes->wide_clusters[lane] = has_hit ? after.wide_clusters : before.wide_clusters;
    lanes->layer_weight[lane] = has_hit ? after.layer_weight : before.layer_weight;
}

/* For the `used` rows from `first` on. */
SG_INLINE void gather_evidence(const ScoreTracks *restrict self, Event event, size_t first,
                               size_t used, Lanes *restrict lanes)
{
    uint32_t longest = 0;
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        set_evidence(lanes, lane,
                     first_evidence(event, lanes->first_bin[lane], lanes->last_bin[lane]));
        lanes->n_hits[lane] = lane < used ? self->candidates.n_hits[first + lane] : 0;
        longest = sg_maxu(longest, lanes->n_hits[lane]);
    }
    for (uint32_t k = 0; k < longest; k++) {
        uint32_t items[SG_LANES];
        SG_FOR_LANES (lane) {
            const uint32_t item = self->candidates.first_item[first + lane] + k;
            items[lane] = k < lanes->n_hits[lane] ? item : 0;
        }
        Hits hits;
        for (size_t lane = 0; lane < SG_LANES; lane++) {
            const uint32_t hit = SG_OPAQUE(event.track_hits[items[lane]]);
            hits.length[lane] = event.lengths[hit];
            hits.width[lane] = event.widths[hit];
            hits.record[lane] = 2 * event.modules[hit];
        }
        float(*s)[SG_LANES] = hits.sensor;
        sg_lanes_records(self->sensors, hits.record, s[0], s[1], s[2], s[3]);
        sg_lanes_records((const float *)self->sensors + 4, hits.record, s[4], s[5], s[6], s[7]);
        SG_FOR_LANES (lane) {
            add_hit(self, &hits, k, lanes, lane);
        }
    }
}

SG_INLINE Terms terms_in(const ScoreTracks *self, size_t row, const Lanes *lanes, size_t lane,
                         float occupancy)
{
    return terms_of(self, row, evidence_in(lanes, lane), lanes->layers_crossed[lane], occupancy);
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
        gather_evidence(self, event, first, used, &lanes);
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

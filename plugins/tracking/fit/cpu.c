#include "plugins/lib/lanes.h"
#include "plugins/tracking/fit/lanes.h"
#include "plugins/tracking/lib/track_subset.h"

/* The ntuplets to fit. A candidate's number is its row in the output, unless a fit fails. */
typedef struct {
    uint32_t count;
    uint32_t n_items;
    uint32_t most_hits;  /* fitted on one track */
    uint32_t *ntuplets;  /* by candidate */
    uint32_t *by_length; /* the candidates, by rising number of hits fitted */
    uint32_t *ends;      /* in by_length, for each number of hits */
} Candidates;

static uint32_t hits_fitted(const Fit *self, uint32_t ntuplet)
{
    return sg_minu(self->ntuplets.n_hits[ntuplet], self->hit_limit);
}

static SgStatus list_candidates(const Fit *self, SgCall *call, Candidates *candidates)
{
    const uint32_t n_ntuplets = self->ntuplets.rows.count;
    uint32_t *ntuplets = SG_SCRATCH(call, uint32_t, n_ntuplets);
    if (ntuplets == NULL) {
        return call->status;
    }
    uint32_t count = 0;
    for (uint32_t row = 0; row < n_ntuplets; row++) {
        ntuplets[count] = row;
        count += !self->ntuplets.duplicate[row];
    }
    uint32_t n_items = 0;
    uint32_t longest = 0;
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t n_hits = self->ntuplets.n_hits[ntuplets[k]];
        if (n_hits < FIT_MIN_HITS) {
            return sg_fail(call, "an ntuplet has fewer than 3 hits: row %u has %u", ntuplets[k],
                           n_hits);
        }
        n_items += n_hits;
        longest = sg_maxu(longest, n_hits);
    }
    *candidates = (Candidates){count, n_items, sg_minu(longest, self->hit_limit), ntuplets};
    return SG_OK;
}

/* On false, return call->status. */
static bool sort_by_length(const Fit *self, SgCall *call, Candidates *candidates)
{
    const size_t n_lengths = (size_t)candidates->most_hits + 1;
    uint32_t *by_length = SG_SCRATCH(call, uint32_t, candidates->count);
    uint32_t *places = SG_SCRATCH(call, uint32_t, n_lengths);
    if (by_length == NULL || places == NULL) {
        return false;
    }
    memset(places, 0, n_lengths * sizeof *places);
    for (uint32_t k = 0; k < candidates->count; k++) {
        places[hits_fitted(self, candidates->ntuplets[k])]++;
    }
    uint32_t place = 0;
    for (size_t length = 0; length < n_lengths; length++) {
        const uint32_t count = places[length];
        places[length] = place;
        place += count;
    }
    for (uint32_t k = 0; k < candidates->count; k++) {
        by_length[places[hits_fitted(self, candidates->ntuplets[k])]++] = k;
    }
    candidates->by_length = by_length;
    candidates->ends = places;
    return true;
}

/* fit_read_hit() for every lane. Each short loop has many loads under way at once. */
static void read_hits(const Fit *self, const uint32_t *items, uint32_t k, HitLanes *lanes)
{
#define LANES_OF(member) lanes->members[offsetof(SgFitHit, member) / sizeof(float)]
    const SgHitsIn hits = self->hits;
    const uint32_t *rows = self->ntuplets.hits + k;
    uint32_t records[SG_LANES]; /* of four floats; a module's axes take two */
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        const size_t row = SG_OPAQUE(rows[items[lane]]);
        records[lane] = 2 * hits.module[row];
        LANES_OF(x)[lane] = hits.x[row];
        LANES_OF(y)[lane] = hits.y[row];
        LANES_OF(z)[lane] = hits.z[row];
        LANES_OF(var_u)[lane] = hits.var_x[row];
        LANES_OF(var_v)[lane] = hits.var_y[row];
    }
    sg_lanes_records(&self->axes->u_x, records, LANES_OF(u_x), LANES_OF(u_y), LANES_OF(u_z),
                     LANES_OF(v_x));
    sg_lanes_records(&self->axes->v_y, records, LANES_OF(v_y), LANES_OF(v_z), NULL, NULL);
#undef LANES_OF
}

/* Fits `count` candidates of `group`, at most SG_LANES, and returns how many failed. */
static uint32_t fit_group(const Fit *self, const Candidates *candidates, const uint32_t *group,
                          uint32_t count, FitLanes *fits)
{
    uint32_t items[SG_LANES];
    for (uint32_t lane = 0; lane < SG_LANES; lane++) {
        items[lane] =
            self->ntuplets.first_item[candidates->ntuplets[group[sg_minu(lane, count - 1)]]];
    }
    for (uint32_t k = 0; k < fits->n_hits; k++) {
        read_hits(self, items, k, &fits->hits[k]);
    }
    fit_lanes(self, fits);
    const SgTracks tracks = self->tracks;
    uint32_t n_failed = 0;
    for (uint32_t lane = 0; lane < count; lane++) {
        const SgFittedTrack track = track_of(&fits->tracks, lane);
        fit_write_track(&tracks, group[lane], track);
        n_failed += track.charge == 0.0f;
    }
    return n_failed;
}

/* Writes every candidate's fit to its row, and returns how many failed. */
static uint32_t fit_candidates(const Fit *self, const Candidates *candidates, HitLanes *hits,
                               FrameHitLanes *frame_hits)
{
    FitLanes fits = {.model = self->model, .hits = hits, .frame_hits = frame_hits};
    uint32_t n_failed = 0;
    for (fits.n_hits = FIT_MIN_HITS; fits.n_hits <= candidates->most_hits; fits.n_hits++) {
        const uint32_t end = candidates->ends[fits.n_hits];
        for (uint32_t place = candidates->ends[fits.n_hits - 1]; place < end; place += SG_LANES) {
            n_failed += fit_group(self, candidates, candidates->by_length + place,
                                  sg_minu(end - place, SG_LANES), &fits);
        }
    }
    return n_failed;
}

static void drop_failed(const Fit *self, Candidates *candidates)
{
    uint32_t count = 0;
    for (uint32_t row = 0; row < candidates->count; row++) {
        if (self->tracks.charge[row] == 0) {
            candidates->n_items -= self->ntuplets.n_hits[candidates->ntuplets[row]];
        } else {
#define MOVE(View, Type, column, ...)                                                              \
    if (SG_IS_PER_TRACK(column)) {                                                                 \
        self->tracks.column[count] = self->tracks.column[row];                                     \
    }
            SG_TRACKS_COLUMNS(MOVE, )
#undef MOVE
            candidates->ntuplets[count++] = candidates->ntuplets[row];
        }
    }
    candidates->count = count;
}

static void copy_hit_lists(const Fit *self, const Candidates *candidates)
{
    /* Columns are padded, so a short list can be copied without a branch on its length. */
    enum { SHORT_LIST = 8 };
    uint32_t *to = self->tracks.hits;
    for (uint32_t row = 0; row < candidates->count; row++) {
        const uint32_t ntuplet = candidates->ntuplets[row];
        const uint32_t n_hits = self->ntuplets.n_hits[ntuplet];
        const uint32_t *from = self->ntuplets.hits + self->ntuplets.first_item[ntuplet];
        memcpy(to, from, SHORT_LIST * sizeof *to);
        if (n_hits > SHORT_LIST) {
            memcpy(to, from, n_hits * sizeof *to);
        }
        self->tracks.n_hits[row] = n_hits;
        to += n_hits;
    }
}

static void warm_hits(const Fit *self)
{
    const SgHitsIn *hits = &self->hits;
    const float *const columns[] = {hits->x, hits->y, hits->z, hits->var_x, hits->var_y};
    for (size_t k = 0; k < sizeof columns / sizeof *columns; k++) {
        SG_WARM(columns[k], hits->rows.count);
    }
    SG_WARM(hits->module, hits->rows.count);
    SG_WARM(self->axes, self->geometry.rows.count);
}

SG_VECTOR_METHOD(fit_cpu)
{
    Fit *self = module;
    Candidates candidates = {0};
    const SgStatus status = list_candidates(self, call, &candidates);
    if (status != SG_OK) {
        return status;
    }
    HitLanes *hits = SG_SCRATCH(call, HitLanes, candidates.most_hits);
    FrameHitLanes *frame_hits = SG_SCRATCH(call, FrameHitLanes, candidates.most_hits);
    if (hits == NULL || frame_hits == NULL || !sort_by_length(self, call, &candidates) ||
        !sg_resize(call, &self->tracks.rows, candidates.count)) {
        return call->status;
    }
    warm_hits(self);
    const uint32_t n_failed = fit_candidates(self, &candidates, hits, frame_hits);
    if (n_failed > 0) {
        drop_failed(self, &candidates);
    }
    if (!sg_resize(call, &self->tracks.rows, candidates.count) ||
        !sg_resize(call, &self->tracks.items, candidates.n_items) ||
        !sg_resize(call, &self->counts.rows, 1)) {
        return call->status;
    }
    copy_hit_lists(self, &candidates);
    self->counts.rejected[0] = n_failed;
    return SG_OK;
}

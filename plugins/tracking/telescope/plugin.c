/* Each hit looks for the best track that begins on it. Tracks that are the best on all their hits
 * are accepted, and those that lose a hit by that search again, until none is left. */
#define SG_TEAM_SIZE 64 /* a telescope sees few particles at a time */

#include "plugins/tracking/telescope/result.h"

#include <sagitta/kernels/team.h>

enum { MUST_SEARCH, HAS_TRACK, ACCEPTED, HAS_NONE };

/* Each lane has room for one search at a time. */
enum { LANES = 64 };

typedef struct {
    SortedHits sorted;
    uint8_t *is_taken;
    Fork *forks;      /* n_planes for each lane */
    SgFitNode *nodes; /* likewise */

    /* For each hit, in the sorted order. */
    uint8_t *stages;
    Candidate *candidates;
    uint32_t *hits; /* n_planes for each */
} Event;

SG_INLINE double key_of_hit(const Telescope *self, uint32_t hit)
{
    const SgHitsIn *hits = &self->fitter.hits;
    const uint32_t plane = plane_of_hit(self, hit);
    return key_of(plane, sg_vec3_dot(sg_vec3(hits->x[hit], hits->y[hit], hits->z[hit]),
                                     self->planes[plane].u));
}

SG_INLINE SortedHits sort_hits(const Telescope *self, SgTeam *team, const uint8_t *is_taken)
{
    const uint32_t n = self->fitter.hits.rows.count;
    const uint32_t *order = SG_SORT(team, hit, n, key_of_hit(self, hit));
    double *keys = SG_ARRAY(team, double, n);
    float *var_most = SG_ARRAY(team, float, self->n_planes);
    SG_FOR_EACH (team, k, n) {
        keys[k] = key_of_hit(self, order[k]);
    }
    sg_wait(team);
    const SortedHits sorted = {order, keys, var_most, is_taken, n};
    SG_FOR_EACH (team, plane, self->n_planes) {
        const SgVec3 u = self->planes[plane].u;
        const uint32_t end = count_below(&sorted, key_of(plane + 1, -INFINITY));
        float most = 0.0f;
        for (uint32_t k = count_below(&sorted, key_of(plane, -INFINITY)); k < end; k++) {
            const SgMeasurement hit = load_hit(&self->fitter, order[k]);
            most = sg_maxf(most, hit.var_u * sg_square(sg_vec3_dot(hit.u, u)) +
                                     hit.var_v * sg_square(sg_vec3_dot(hit.v, u)));
        }
        var_most[plane] = most;
    }
    return sorted;
}

SG_INLINE uint32_t *hits_of(const Telescope *self, const Event *event, uint32_t k)
{
    return event->hits + (size_t)k * self->n_planes;
}

SG_INLINE void search_all(const Telescope *self, SgTeam *team, const Event *event)
{
    SG_FOR_EACH (team, lane, LANES) {
        Search search = {self, &event->sorted, event->forks + lane * self->n_planes, 0, 0};
        for (uint32_t k = lane; k < event->sorted.count; k += LANES) {
            if (event->stages[k] != MUST_SEARCH) {
                continue;
            }
            const Candidate found =
                search_from(&search, event->sorted.order[k], hits_of(self, event, k));
            if (search.n_tries > (uint32_t)self->max_tries) {
                SG_REFUSE(team,
                          "the hits are too dense for %u tries from one of them; lower slope_max "
                          "or raise momentum_min or max_tries",
                          (uint32_t)self->max_tries);
            }
            Result result;
            const bool is_found =
                found.n_hits > 0 && fit_candidate(self, &found, hits_of(self, event, k),
                                                  event->nodes + lane * self->n_planes, &result);
            event->candidates[k] = found;
            event->stages[k] = is_found ? HAS_TRACK : HAS_NONE;
        }
    }
    sg_wait(team);
}

SG_INLINE uint64_t rank_of(const Event *event, uint32_t k)
{
    return (uint64_t)sg_float_bits(sg_maxf(event->candidates[k].cost, 1e-9f)) << 32 | k;
}

/* `claims` has a word for each hit. Returns whether any candidate is still open. */
SG_INLINE bool accept_best(const Telescope *self, SgTeam *team, const Event *event,
                           uint64_t *claims)
{
    const uint32_t n = event->sorted.count;
    SG_FOR_EACH (team, hit, n) {
        claims[hit] = UINT64_MAX;
    }
    sg_wait(team);
    SG_FOR_EACH (team, k, n) {
        for (uint32_t i = 0; event->stages[k] == HAS_TRACK && i < event->candidates[k].n_hits;
             i++) {
            sg_lower_to64(team, &claims[hits_of(self, event, k)[i]], rank_of(event, k));
        }
    }
    sg_wait(team);
    SG_FOR_EACH (team, k, n) {
        const uint32_t *hits = hits_of(self, event, k);
        bool is_best = event->stages[k] == HAS_TRACK;
        for (uint32_t i = 0; is_best && i < event->candidates[k].n_hits; i++) {
            is_best = claims[hits[i]] == rank_of(event, k);
        }
        for (uint32_t i = 0; is_best && i < event->candidates[k].n_hits; i++) {
            event->is_taken[hits[i]] = true;
            event->stages[k] = ACCEPTED;
        }
    }
    sg_wait(team);
    bool is_open = false;
    SG_FOR_EACH (team, k, n) {
        for (uint32_t i = 0; event->stages[k] == HAS_TRACK && i < event->candidates[k].n_hits;
             i++) {
            if (event->is_taken[hits_of(self, event, k)[i]]) {
                event->stages[k] = i == 0 ? HAS_NONE : MUST_SEARCH;
            }
        }
        is_open |= event->stages[k] <= HAS_TRACK;
    }
    return sg_any_member(team, is_open);
}

SG_INLINE void store_all(const Telescope *self, SgTeam *team, const Event *event)
{
    const SgIndices accepted = SG_WHERE(team, k, event->sorted.count, event->stages[k] == ACCEPTED);
    uint32_t *first_items = SG_ARRAY(team, uint32_t, accepted.count);
    SG_FOR_EACH (team, row, accepted.count) {
        first_items[row] = event->candidates[accepted.at[row]].n_hits;
    }
    const uint32_t n_items = sg_scan(team, first_items, accepted.count);
    sg_add_rows(team, &self->tracks.rows, accepted.count);
    sg_add_rows(team, &self->tracks.items, n_items);
    sg_add_rows(team, &self->states.rows, accepted.count);
    sg_add_rows(team, &self->residuals.rows, n_items);
    SG_FOR_EACH (team, lane, LANES) {
        SgFitNode *nodes = event->nodes + lane * self->n_planes;
        for (uint32_t row = lane; row < accepted.count; row += LANES) {
            const Candidate *candidate = &event->candidates[accepted.at[row]];
            const uint32_t *hits = hits_of(self, event, accepted.at[row]);
            Result result;
            if (fit_candidate(self, candidate, hits, nodes, &result)) { /* as it did before */
                store_track(self, row, first_items[row], hits, candidate->n_hits, nodes, &result);
            }
        }
    }
}

SG_INLINE void produce(const Telescope *self, SgTeam *team)
{
    const uint32_t n = self->fitter.hits.rows.count;
    const size_t room = (size_t)sg_minu(n, LANES) * self->n_planes;
    Event event;
    event.is_taken = SG_ARRAY(team, uint8_t, n);
    event.sorted = sort_hits(self, team, event.is_taken);
    event.forks = SG_ARRAY(team, Fork, room);
    event.nodes = SG_ARRAY(team, SgFitNode, room);
    event.stages = SG_ARRAY(team, uint8_t, n);
    event.candidates = SG_ARRAY(team, Candidate, n);
    event.hits = SG_ARRAY(team, uint32_t, (size_t)n * self->n_planes);
    uint64_t *claims = SG_ARRAY(team, uint64_t, n);
    SG_FOR_EACH (team, k, n) {
        const bool is_used = self->planes[plane_of_hit(self, event.sorted.order[k])].is_used;
        event.is_taken[k] = false;
        event.stages[k] = is_used ? MUST_SEARCH : HAS_NONE;
    }
    sg_wait(team);
    do {
        search_all(self, team, &event);
    } while (accept_best(self, team, &event, claims));
    store_all(self, team, &event);
}

#ifndef SG_CUDA

static const SgParam params[] = {
    TRACK_FITTER_PARAMS,
    SG_PARAM(Telescope, material_per_cm, .min = 0, .max = 10, .unit = "X0/cm",
             .help = "What lies between the planes; air has 3.3e-5"),
    SG_PARAM(TrackFitter, momentum, .min = 0, .max = 1e6, .unit = "GeV",
             .help = "The beam's momentum, for the scattering; 0 for each track's own, in a field"),
    SG_PARAM(Telescope, momentum_min, .value = 0.5, .min = 0.01, .max = 1e6, .unit = "GeV",
             .help = "In a field, the search reaches down to this momentum"),
    SG_PARAM(Telescope, slope_max, .value = 0.5, .min = 1e-6, .max = 3,
             .help = "The search reaches this slope to the telescope's axis"),
    SG_PARAM(TrackFitter, layers, .min = 0, .max = INT32_MAX,
             .help = "The planes whose hits are used, or none for all; the others only scatter"),
    SG_PARAM(Telescope, chi2_max, .value = 25, .min = 1, .max = 1e4,
             .help = "Largest chi-square of one hit, and the cost of a plane without a hit"),
    SG_PARAM(Telescope, hits_min, .value = 4, .min = 3, .max = INT32_MAX,
             .help = "Fewest hits of a track"),
    SG_PARAM(Telescope, max_holes, .value = 2, .min = 0, .max = INT32_MAX,
             .help = "Planes that a track may cross without a hit"),
    SG_PARAM(Telescope, max_tries, .value = 1000000, .min = 1, .max = 1e9,
             .help = "An event fails if the search from one hit tries more combinations"),
    {0},
};

static const SgPort inputs[] = {
    TRACK_FITTER_INPUTS,
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Telescope, tracks, SgTracks, .help = "The tracks, which share no hit"),
    SG_OUTPUT(Telescope, states, SgTrackStates, .help = "Each track at its first hit"),
    SG_OUTPUT(Telescope, residuals, SgResiduals, .help = "A row for each hit of each track"),
    {0},
};

#endif

SG_PRODUCER(Telescope, produce, .name = "telescope",
            .help = "Finds and fits tracks through a row of planes, with or without a field",
            .params = params, .inputs = inputs, .outputs = outputs, .prepare = telescope_prepare);

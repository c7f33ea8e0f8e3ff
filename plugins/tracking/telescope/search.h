/* The best track that begins at one hit. The search goes from plane to plane, depth first. A track
 * costs its chi-square, and chi2_max for each plane on which it has no hit. A branch ends once it
 * costs more than the best track so far. */
#ifndef PLUGINS_TRACKING_TELESCOPE_SEARCH_H
#define PLUGINS_TRACKING_TELESCOPE_SEARCH_H

#include "kernels/physics/kalman/plane_filter.h"
#include "plugins/tracking/telescope/telescope.h"

/* The hits of an event, by plane and then along the plane's u. */
typedef struct {
    const uint32_t *order;
    const double *keys;    /* in that order; see key_of() */
    const float *var_most; /* for each plane, the largest variance of a hit along its u */
    const uint8_t *is_taken;
    uint32_t count;
} SortedHits;

/* A track behind a plane, with the material that it is about to cross there. */
typedef struct {
    SgPlaneFilter filter;
    float thickness, cost;
    uint32_t n_hits, n_holes;
} Branch;

/* What is left to try on a plane: the best hit, then the others, and then none. */
typedef struct {
    Branch arrival;
    uint32_t best, next, end;
    bool has_tried_best, has_tried_none;
    uint32_t hit; /* the present choice, or SG_NONE */
} Fork;

typedef struct {
    const Telescope *self;
    const SortedHits *sorted;
    Fork *forks; /* one for each plane */
    uint32_t first_plane;
    uint32_t n_tries;
} Search;

typedef struct {
    float cost; /* INFINITY if there is no track */
    uint32_t n_hits;
    SgTrajectory start;
} Candidate;

SG_INLINE double key_of(uint32_t plane, float u)
{
    const float farthest = 1e5f; /* cm */
    return 4.0 * (double)farthest * plane + (double)sg_clampf(u, -farthest, farthest);
}

SG_INLINE uint32_t count_below(const SortedHits *sorted, double key)
{
    uint32_t below = 0;
    for (uint32_t count = sorted->count; count > 0; count /= 2) {
        below += sorted->keys[below + count / 2] < key ? count - count / 2 : 0;
    }
    return below;
}

SG_INLINE float qop_max(const Telescope *self)
{
    return 1.0f / sg_minf(self->momentum_min,
                          self->fitter.momentum > 0.0f ? self->fitter.momentum : INFINITY);
}

/* ---- Steps of the filter ---- */

/* Returns the square of the angle by which the hit corrects the track. */
SG_OUT_OF_LINE float add_hit(const Telescope *self, Branch *branch, uint32_t plane, uint32_t hit)
{
    const SgMeasurement measured = load_hit(&self->fitter, hit);
    const SgSighting sighting = sg_filter_sight(&branch->filter, &measured);
    const SgCorrection correction = sg_filter_add(&branch->filter, &sighting);
    branch->cost += correction.chi2;
    branch->n_hits++;
    branch->thickness = self->planes[plane].material / sg_maxf(sighting.facing, 0.02f);
    return correction.turn2;
}

/* Beside a plane, or on one that is not used, the lack of a hit is no hole. */
SG_INLINE void add_no_hit(const Telescope *self, Branch *branch, uint32_t index)
{
    const Plane *plane = &self->planes[index];
    const SgTrajectory *track = &branch->filter.track;
    const bool crosses = is_within(plane, track->at);
    const float facing = fabsf(sg_vec3_dot(track->ahead, plane->normal));
    branch->cost += plane->is_used ? self->chi2_max : 0.0f;
    branch->n_holes += crosses && plane->is_used;
    branch->thickness = crosses ? plane->material / sg_maxf(facing, 0.02f) : 0.0f;
}

/* Returns false if the track turns away before the plane. A plane that is not used may lie along
 * the flight, and is then passed by. */
SG_OUT_OF_LINE bool fly_to(const Telescope *self, Branch *branch, uint32_t index)
{
    const Plane *plane = &self->planes[index];
    const SgFitModel *model = &self->fitter.model;
    const bool is_across = fabsf(sg_vec3_dot(plane->normal, self->axis)) >= 0.1f;
    const SgVec3 normal = is_across ? plane->normal : self->axis;
    const float path = sg_path_to_plane(&branch->filter.track, plane->centre, normal);
    if (!(sg_is_finite(path) && sg_vec3_dot(branch->filter.track.ahead, self->axis) > 0.0f)) {
        return false;
    }
    SgScatterers material = {branch->thickness, 0.0f, 0.0f};
    add_air(self, &material, path);
    sg_filter_cross(&branch->filter, model, material, qop_max(self));
    return sg_filter_fly(&branch->filter, &model->magnet, plane->centre, normal);
}

/* The errors are such that chi2_max is reached at slope_max, and at momentum_min. */
SG_OUT_OF_LINE Branch begin_branch(const Search *search, SgVec3 ahead, float qop)
{
    const Telescope *self = search->self;
    const SgMagnet *magnet = &self->fitter.model.magnet;
    const uint32_t plane = search->first_plane, hit = search->forks[plane].hit;
    const SgMeasurement first = load_hit(&self->fitter, hit);
    const float var_qop = sg_magnet_is_off(magnet) ? 0.0f : sg_square(qop_max(self));
    Branch branch = {sg_filter_start(sg_trajectory(magnet, first.at, ahead, qop), &first,
                                     sg_square(self->slope_max) / self->chi2_max,
                                     var_qop / self->chi2_max),
                     0.0f, 0.0f, 0, 0};
    for (uint32_t before = 0; before < plane; before++) {
        branch.cost += self->planes[before].is_used ? self->chi2_max : 0.0f;
    }
    add_hit(self, &branch, plane, hit);
    return branch;
}

/* Takes a track back to its first hit, without any material. */
SG_OUT_OF_LINE bool fly_back(const Search *search, SgTrajectory *track)
{
    const TrackFitter *fitter = &search->self->fitter;
    SgTransfer transfer;
    if (sg_magnet_is_off(&fitter->model.magnet)) {
        track->qop = 1.0f / fitter->momentum;
    }
    return fabsf(track->qop) < 2.0f * qop_max(search->self) &&
           sg_trajectory_fly(track, &fitter->model.magnet,
                             load_hit(fitter, search->forks[search->first_plane].hit).at,
                             sg_vec3(0, 0, 0), &transfer);
}

/* Adds the hit that is chosen on `plane`. If that changes the track by too much for a linear model,
 * its hits are filtered again, starting from the result. */
SG_INLINE bool follow_hit(const Search *search, Branch *branch, uint32_t plane)
{
    const Telescope *self = search->self;
    const float small_turn = 5e-3f;
    uint32_t index = plane;
    for (int round = 0;; round++) {
        float turn2 = 0.0f;
        for (; index <= plane; index++) {
            const uint32_t hit = search->forks[index].hit;
            if (round > 0 && !fly_to(self, branch, index)) {
                return false;
            }
            if (hit != SG_NONE) {
                turn2 = add_hit(self, branch, index, hit);
            } else {
                add_no_hit(self, branch, index);
            }
        }
        if (round == 3 || !(turn2 > sg_square(small_turn))) {
            return sg_is_finite(turn2 + branch->cost);
        }
        SgTrajectory start = branch->filter.track;
        if (!fly_back(search, &start)) {
            return false;
        }
        *branch = begin_branch(search, start.ahead, start.qop);
        index = search->first_plane + 1;
    }
}

/* ---- Choices ---- */

SG_OUT_OF_LINE SgAgreement agreement_with(Search *search, const Fork *fork, uint32_t hit)
{
    const SgAgreement never = {INFINITY, 0.0f};
    search->n_tries++;
    if (search->sorted->is_taken[hit]) {
        return never;
    }
    const SgMeasurement measured = load_hit(&search->self->fitter, hit);
    const SgSighting sighting = sg_filter_sight(&fork->arrival.filter, &measured);
    return sg_filter_agreement(&fork->arrival.filter, &sighting);
}

/* Lists the hits near the track. Once that is known about as well as a hit, only the best of them
 * is tried. */
SG_INLINE void open_fork(Search *search, uint32_t index)
{
    const Telescope *self = search->self;
    const SortedHits *sorted = search->sorted;
    const Plane *plane = &self->planes[index];
    Fork *fork = &search->forks[index];
    fork->best = SG_NONE;
    fork->next = fork->end = 0;
    fork->has_tried_best = fork->has_tried_none = false;
    if (!plane->is_used) {
        return;
    }
    const SgPlaneFilter *filter = &fork->arrival.filter;
    const SgTrajectory *track = &filter->track;
    const SgGradient along = sg_filter_gradient(track, track->ahead, 0.0f, plane->u, plane->normal);
    const float depth =
        (plane->half_depth + 0.01f) / fabsf(sg_vec3_dot(track->ahead, plane->normal));
    const SgVec3 bending = sg_bending_of(track->ahead, track->qop, track->field);
    const float reach =
        sqrtf(self->chi2_max * ((float)sg_filter_covariance(filter, &along, &along) +
                                sg_filter_slack(filter) + sorted->var_most[index])) +
        depth * (fabsf(sg_vec3_dot(track->ahead, plane->u)) + depth * sg_vec3_length(bending) +
                 sqrtf(self->chi2_max * sg_filter_var_angle(filter)));
    const float u = sg_vec3_dot(track->at, plane->u);
    if (!sg_is_finite(u + reach)) {
        return;
    }
    fork->next = count_below(sorted, key_of(index, u - reach));
    fork->end = count_below(sorted, key_of(index, u + reach));
    SgAgreement best = {self->chi2_max, 0.0f};
    for (uint32_t k = fork->next; k < fork->end; k++) {
        const SgAgreement agreement = agreement_with(search, fork, sorted->order[k]);
        if (agreement.chi2 < best.chi2) {
            best = agreement;
            fork->best = sorted->order[k];
        }
    }
    const float loose = 4.0f; /* the third hit on a straight line has 6 for each coordinate */
    const bool is_point = fork->best != SG_NONE && !is_strip(&self->fitter, fork->best);
    fork->next = best.looseness > (is_point ? loose * loose : loose) ? fork->next : fork->end;
}

/* Moves on to a fork's next choice. Returns false if none is left. */
SG_INLINE bool choose_next(Search *search, Fork *fork)
{
    if (!fork->has_tried_best && fork->best != SG_NONE) {
        fork->has_tried_best = true;
        fork->hit = fork->best;
        return true;
    }
    while (fork->next < fork->end) {
        fork->hit = search->sorted->order[fork->next++];
        if (fork->hit != fork->best &&
            agreement_with(search, fork, fork->hit).chi2 < search->self->chi2_max) {
            return true;
        }
    }
    const bool is_new = !fork->has_tried_none;
    fork->has_tried_none = true;
    fork->hit = SG_NONE;
    return is_new;
}

/* Notes a track that ends behind `last`, if it is the best. `hits` has room for every plane. */
SG_INLINE void finish_branch(const Search *search, const Branch *branch, uint32_t last,
                             Candidate *best, uint32_t *hits)
{
    const Telescope *self = search->self;
    Candidate found = {branch->cost, 0, branch->filter.track};
    for (uint32_t index = last + 1; index < self->n_planes; index++) {
        found.cost += self->planes[index].is_used ? self->chi2_max : 0.0f;
    }
    if (branch->n_hits < (uint32_t)self->hits_min || !(found.cost < best->cost) ||
        !fly_back(search, &found.start)) {
        return;
    }
    for (uint32_t index = search->first_plane; index <= last; index++) {
        if (search->forks[index].hit != SG_NONE) {
            hits[found.n_hits++] = search->forks[index].hit;
        }
    }
    *best = found;
}

/* The planes before a track's first count as holes where its straight line crosses them. */
SG_INLINE uint32_t count_early_holes(const Search *search, const SgTrajectory *start)
{
    uint32_t count = 0;
    for (uint32_t index = 0; index < search->first_plane; index++) {
        const Plane *plane = &search->self->planes[index];
        const float path = sg_path_to_plane(start, plane->centre, plane->normal);
        count += plane->is_used && is_within(plane, sg_vec3_step(start->at, start->ahead, path));
    }
    return count;
}

/* Gives up after max_tries, which the caller sees from `n_tries`. */
SG_OUT_OF_LINE Candidate search_from(Search *search, uint32_t first_hit, uint32_t *hits)
{
    const Telescope *self = search->self;
    const SgMagnet *magnet = &self->fitter.model.magnet;
    uint32_t plane = search->first_plane = plane_of_hit(self, first_hit);
    search->n_tries = 0;
    search->forks[plane].hit = first_hit;
    Branch branch = begin_branch(search, self->axis,
                                 sg_magnet_is_off(magnet) ? 1.0f / self->fitter.momentum : 0.0f);
    Candidate best = {INFINITY, 0, branch.filter.track};
    const uint32_t early_holes = count_early_holes(search, &branch.filter.track);
    for (bool is_alive = true; search->n_tries++ <= (uint32_t)self->max_tries;) {
        if (is_alive && branch.cost < best.cost &&
            early_holes + branch.n_holes <= (uint32_t)self->max_holes &&
            branch.n_hits + (self->n_planes - 1 - plane) >= (uint32_t)self->hits_min) {
            Branch arrival = branch;
            if (plane + 1 < self->n_planes && fly_to(self, &arrival, plane + 1)) {
                search->forks[++plane].arrival = arrival;
                open_fork(search, plane);
            } else {
                finish_branch(search, &branch, plane, &best, hits);
            }
        }
        while (plane > search->first_plane && !choose_next(search, &search->forks[plane])) {
            plane--;
        }
        if (plane == search->first_plane) {
            break;
        }
        branch = search->forks[plane].arrival;
        is_alive = follow_hit(search, &branch, plane);
    }
    return best;
}

#endif

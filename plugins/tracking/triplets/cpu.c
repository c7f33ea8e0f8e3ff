/* One middle hit after the other, with its partners side by side in vector lanes. */
#include "plugins/tracking/lib/hit_cells_cpu.h"
#include "plugins/tracking/triplets/search.h"

enum { ROOM = MAX_PARTNERS + SG_LANES };

/* The partners on one side, and the members of their SgPair. */
typedef struct {
    _Alignas(64) float bend[ROOM], cot[ROOM], per_arc[ROOM],
        per_radius[ROOM], var_angle[ROOM], var_cot[ROOM];
    uint32_t *indices; /* twice those of the sorted hits, which have two records of 16 bytes; with
                          room for all */
    uint32_t count;
} Partners;

/* Triplets within the tolerances, which wait until there is one for each lane to be ranked. */
typedef struct {
    IN_LANES(SgMiddleHit, middle);
    IN_LANES(SgPair, inner);
    IN_LANES(SgPair, outer);
    IN_LANES(Background, background);
    IN_LANES(SgRank, rank);
    uint32_t middle_row[LANES];
    Triplet rows[LANES];
    int count;
} Queue;

typedef struct {
    const Triplets *self;
    HitCells cells;
    float share;           /* searched_share() of the current ring */
    uint32_t *keys, *rows; /* of a crowded hit's partners */
    Partners partners[N_SIDES];
    Queue queue;
    /* The best triplets of the middle hit that was ranked last. */
    uint32_t best_row;
    SgBestK best;
    Found found;
} Search;

typedef struct {
    float x[SG_LANES], y[SG_LANES], z[SG_LANES];
} Points;

/* Repeats the last index to the end of its vector, so that idle lanes do what a busy one does. */
SG_INLINE void pad(uint32_t *indices, uint32_t count)
{
    const uint32_t last = indices[count - 1];
    SG_FOR_LANES (lane) {
        indices[count + lane] = last;
    }
}

SG_INLINE uint32_t append(uint32_t *indices, uint32_t count, HitRange range)
{
    uint32_t *next = indices + count;
    uint32_t first = 2 * range.first;
    do {
        SG_FOR_LANES (lane) {
            next[lane] = first + 2 * (uint32_t)lane;
        }
        next += SG_LANES;
        first += 2 * SG_LANES;
    } while (first < 2 * range.end);
    return count + (range.end - range.first);
}

/* Lists the hits in the cells that a middle hit reaches on one side, and returns their number. */
SG_INLINE uint32_t list_reached(const Search *search, uint32_t ring, int32_t azimuth, Side side)
{
    const Triplets *self = search->self;
    const Reach *reach = self->reaches + self->reach_bounds[N_SIDES * ring + side];
    const Reach *end = self->reaches + self->reach_bounds[N_SIDES * ring + side + 1];
    uint32_t *indices = search->partners[side].indices, count = 0;
    for (; reach < end; reach++) {
        const CellRange range = cells_in_reach(azimuth, *reach, search->share);
        count = append(indices, count, hits_in(&search->cells, reach->ring, range, false));
        if (range.end > RING_CELLS) {
            count = append(indices, count, hits_in(&search->cells, reach->ring, range, true));
        }
    }
    return count;
}

SG_INLINE int32_t judge_partner(const SgPartnerCuts *cuts, const Points *points, size_t lane)
{
    return -sg_is_partner(cuts, sg_vec3(points->x[lane], points->y[lane], points->z[lane]));
}

/* Keeps the partners among the listed hits, and returns their number. */
SG_INLINE uint32_t keep_partners(const Search *search, SgPartnerCuts cuts, uint32_t *indices,
                                 uint32_t count)
{
    uint32_t n_kept = 0;
    pad(indices, count);
    for (uint32_t first = 0; first < count; first += SG_LANES) {
        Points points;
        int32_t verdicts[SG_LANES];
        sg_lanes_records(search->cells.sorted, indices + first, points.x, points.y, points.z, NULL);
        SG_FOR_LANES (lane) {
            verdicts[lane] = judge_partner(&cuts, &points, lane);
        }
        n_kept += sg_lanes_compress(indices + n_kept, indices + first,
                                    sg_lanes_mask(verdicts) & sg_lanes_within(count - first));
    }
    return n_kept;
}

/* The lanes from `first` on whose partner_key() is below `limit`. */
SG_INLINE uint32_t lanes_below(const Search *search, uint32_t first, uint32_t count, uint64_t limit)
{
    const uint32_t key = (uint32_t)(limit >> 32), row = (uint32_t)limit;
    const uint32_t *keys = search->keys + first, *rows = search->rows + first;
    int32_t verdicts[SG_LANES];
    SG_FOR_LANES (lane) {
        verdicts[lane] = SG_VERDICT(keys[lane] < key + (rows[lane] < row));
    }
    return sg_lanes_mask(verdicts) & sg_lanes_within(count - first);
}

SG_INLINE uint32_t key_of(SgVec3 middle, const Points *points, size_t lane)
{
    return sg_curvature_key(middle, sg_vec3(points->x[lane], points->y[lane], 0.0f));
}

/* Keeps the max_partners with the lowest keys, whose limit is found by bisection. */
static void keep_stiffest(const Search *search, SgVec3 middle, Partners *partners)
{
    const uint32_t count = partners->count, wanted = (uint32_t)search->self->max_partners;
    pad(partners->indices, count);
    for (uint32_t first = 0; first < count; first += SG_LANES) {
        Points points;
        uint32_t *keys = search->keys + first;
        sg_lanes_records(search->cells.sorted, partners->indices + first, points.x, points.y, NULL,
                         search->rows + first);
        SG_FOR_LANES (lane) {
            keys[lane] = key_of(middle, &points, lane);
        }
    }
    uint64_t limit = 0;
    for (uint64_t step = partner_key(1u << 29, 0), n_below = 0; n_below != wanted; step /= 2) {
        n_below = 0;
        for (uint32_t first = 0; first < count; first += SG_LANES) {
            n_below +=
                (uint32_t)__builtin_popcount(lanes_below(search, first, count, limit + step));
        }
        limit += n_below <= wanted ? step : 0;
    }
    partners->count = 0;
    for (uint32_t first = 0; first < count; first += SG_LANES) {
        partners->count +=
            sg_lanes_compress(partners->indices + partners->count, partners->indices + first,
                              lanes_below(search, first, count, limit));
    }
}

SG_INLINE SgPair pair_at(const Partners *partners, size_t k)
{
    return (SgPair){partners->bend[k],       partners->cot[k],       partners->per_arc[k],
                    partners->per_radius[k], partners->var_angle[k], partners->var_cot[k]};
}

SG_INLINE void store_pair(Partners *partners, size_t k, SgPair pair)
{
    partners->bend[k] = pair.bend;
    partners->cot[k] = pair.cot;
    partners->per_arc[k] = pair.per_arc;
    partners->per_radius[k] = pair.per_radius;
    partners->var_angle[k] = pair.var_angle;
    partners->var_cot[k] = pair.var_cot;
}

SG_INLINE SgPair pair_of(const SgMiddleHit *middle, const Points *at, const Points *errors,
                         size_t lane, Side side)
{
    return sg_pair(middle, sg_vec3(at->x[lane], at->y[lane], at->z[lane]),
                   (SgPolarErrors){errors->x[lane], errors->y[lane], errors->z[lane]},
                   sign_of(side));
}

SG_INLINE void describe_pair(Partners *partners, size_t first, const SgMiddleHit *middle,
                             const Points *at, const Points *errors, size_t lane, Side side)
{
    store_pair(partners, first + lane, pair_of(middle, at, errors, lane, side));
}

SG_INLINE void describe_pairs(Search *search, const SgMiddleHit *middle, Side side)
{
    Partners *partners = &search->partners[side];
    pad(partners->indices, partners->count);
    for (size_t first = 0; first < partners->count; first += SG_LANES) {
        Points at, errors;
        sg_lanes_records(search->cells.sorted, partners->indices + first, at.x, at.y, at.z, NULL);
        sg_lanes_records(search->cells.sorted->derived, partners->indices + first, errors.x,
                         errors.y, errors.z, NULL);
        SG_FOR_LANES (lane) {
            describe_pair(partners, first, middle, &at, &errors, lane, side);
        }
    }
}

/* The largest of some floats that are not negative, and so are ordered like their bits. */
SG_INLINE float largest(const float *values, uint32_t count)
{
    int32_t most[SG_LANES] = {0}, result = 0;
    for (size_t first = 0; first < count; first += SG_LANES) {
        SG_FOR_LANES (lane) {
            const int32_t bits = (int32_t)sg_float_bits(values[first + lane]);
            most[lane] = bits > most[lane] ? bits : most[lane];
        }
    }
#pragma omp simd reduction(max : result)
    for (size_t lane = 0; lane < SG_LANES; lane++) {
        result = most[lane] > result ? most[lane] : result;
    }
    return sg_bits_float((uint32_t)result);
}

static void store_best(Search *search)
{
    for (uint32_t k = 0; k < search->best.count; k++) {
        const SgChild *best = &search->best.children[k];
        search->found.triplets[(size_t)search->best_row * search->best.capacity + k] =
            (Triplet){best->parent, best->hit};
        search->found.counts[search->best_row]++;
    }
    search->best.count = 0;
}

SG_INLINE void rank_lane(const Triplets *self, Queue *queue, int lane)
{
    const SgMiddleHit middle = GET(queue->middle, lane);
    PUT(queue->rank, lane,
        triplet_rank(self, &middle, GET(queue->inner, lane), GET(queue->outer, lane),
                     GET(queue->background, lane)));
}

static void rank_queue(Search *search)
{
    const Triplets *self = search->self;
    Queue *queue = &search->queue;
    COMPUTE(lane, ALL_LANES, rank_lane(self, queue, lane));
    for (int lane = 0; lane < queue->count; lane++) {
        const SgChild triplet = {GET(queue->rank, lane), queue->rows[lane].inner,
                                 queue->rows[lane].outer};
        if (triplet.rank.n_hits > 0) {
            if (queue->middle_row[lane] != search->best_row) {
                store_best(search);
                search->best_row = queue->middle_row[lane];
            }
            sg_best_k_offer(&search->best, triplet);
        }
    }
    queue->count = 0;
}

SG_INLINE void enqueue(Search *search, const SgMiddleHit *middle, uint32_t row, uint32_t inner,
                       uint32_t outer)
{
    Queue *queue = &search->queue;
    const uint32_t index = search->partners[INNER].indices[inner] / 2;
    const CellHit *sorted = search->cells.sorted;
    const int lane = queue->count++;
    PUT(queue->middle, lane, *middle);
    PUT(queue->inner, lane, pair_at(&search->partners[INNER], inner));
    PUT(queue->outer, lane, pair_at(&search->partners[OUTER], outer));
    PUT(queue->background, lane, background_of(&search->cells, sorted[index]));
    queue->middle_row[lane] = row;
    queue->rows[lane] =
        (Triplet){sorted[index].row, sorted[search->partners[OUTER].indices[outer] / 2].row};
    if (queue->count == LANES) {
        rank_queue(search);
    }
}

typedef struct {
    float bend[SG_LANES], cot[SG_LANES];
} Tolerances;

SG_INLINE void find_tolerance(const Triplets *self, const SgMiddleHit *middle, const SgPair *worst,
                              const Partners *outer, size_t first, Tolerances *tolerances,
                              size_t lane)
{
    const SgTolerance tolerance =
        sg_tolerance(middle, &self->origin, *worst, pair_at(outer, first + lane), self->chi2_max);
    tolerances->bend[lane] = tolerance.bend;
    tolerances->cot[lane] = tolerance.cot;
}

/* Compares each inner pair with a vector of outer ones, and then queues the few that are near. */
SG_INLINE void match_pairs(Search *search, const SgMiddleHit *middle, uint32_t row)
{
    const Triplets *self = search->self;
    const Partners *inner = &search->partners[INNER], *outer = &search->partners[OUTER];
    const uint32_t n_inner = inner->count;
    const SgPair worst = {0.0f,
                          0.0f,
                          largest(inner->per_arc, n_inner),
                          largest(inner->per_radius, n_inner),
                          largest(inner->var_angle, n_inner),
                          largest(inner->var_cot, n_inner)};
    for (uint32_t first = 0; first < outer->count; first += SG_LANES) {
        const float *bends = outer->bend + first, *cots = outer->cot + first;
        const uint32_t within = sg_lanes_within(outer->count - first);
        Tolerances tolerances;
        SG_FOR_LANES (lane) {
            find_tolerance(self, middle, &worst, outer, first, &tolerances, lane);
        }
        uint32_t near[MAX_PARTNERS],
            n_near = 0; /* an inner pair times 2^16, plus a bit for each lane */
        for (uint32_t k = 0; k < n_inner; k++) {
            const float bend = inner->bend[k], cot = inner->cot[k];
            int32_t verdicts[SG_LANES];
            SG_FOR_LANES (lane) {
                verdicts[lane] =
                    SG_VERDICT((int)(fabsf(bend - bends[lane]) < tolerances.bend[lane]) &
                               (fabsf(cot - cots[lane]) < tolerances.cot[lane]));
            }
            const uint32_t lanes = sg_lanes_mask(verdicts) & within;
            near[n_near] = k << 16 | lanes;
            n_near += lanes != 0;
        }
        for (uint32_t k = 0; k < n_near; k++) {
            FOR_LANES_IN (lane, near[k] & 0xffff) {
                enqueue(search, middle, row, near[k] >> 16, first + (uint32_t)lane);
            }
        }
    }
}

/* Returns true if the hit is crowded. */
static bool search_around(Search *search, uint32_t index)
{
    const Triplets *self = search->self;
    const CellHit hit = search->cells.sorted[index];
    const SgMiddleHit middle = middle_hit(&search->cells, hit);
    const int32_t azimuth = azimuth_of(hit.at.x, hit.at.y);
    const uint32_t reached[] = {list_reached(search, hit.ring, azimuth, INNER),
                                list_reached(search, hit.ring, azimuth, OUTER)};
    if (reached[INNER] == 0 || reached[OUTER] == 0) {
        return false;
    }
    for (Side side = INNER; side < N_SIDES; side++) {
        Partners *partners = &search->partners[side];
        partners->count = keep_partners(
            search, sg_partner_cuts(&middle, &self->origin, sign_of(side), search->share),
            partners->indices, reached[side]);
    }
    if (search->partners[INNER].count == 0 || search->partners[OUTER].count == 0) {
        return false;
    }
    bool is_crowded = false;
    for (Side side = INNER; side < N_SIDES; side++) {
        if (search->partners[side].count > (uint32_t)self->max_partners) {
            keep_stiffest(search, hit.at, &search->partners[side]);
            is_crowded = true;
        }
        describe_pairs(search, &middle, side);
    }
    match_pairs(search, &middle, hit.row);
    return is_crowded;
}

static SgStatus write_seeds(Triplets *self, SgCall *call, Found found)
{
    SgNtuplets *out = &self->triplets;
    for (uint32_t hit = 0; hit < self->hits.rows.count; hit++) {
        if (found.counts[hit] > 0) {
            const uint64_t most = (uint64_t)out->rows.count + found.counts[hit];
            if (!sg_reserve(call, &out->rows, most) ||
                !sg_reserve(call, &out->items, seed_size(self) * most)) {
                return call->status;
            }
            out->rows.count += list_seeds(self, found, hit, out, out->rows.count);
            out->items.count = seed_size(self) * out->rows.count;
        }
    }
    return SG_OK;
}

SG_VECTOR_METHOD(triplets_cpu)
{
    Triplets *self = module;
    SgChild best[MAX_PER_HIT];
    Search search = {.self = self, .best = {best, 0, (uint32_t)self->per_hit, SG_BY_SCORE}};
    const SgStatus status = sort_into_cells(&search.cells, call, &self->tracker, &self->hits,
                                            &self->errors, &self->mask, 0.0f);
    if (status != SG_OK) {
        return status;
    }
    const uint32_t n_hits = self->hits.rows.count, n_sorted = *n_sorted_of(&search.cells);
    search.keys = SG_SCRATCH(call, uint32_t, n_sorted);
    search.rows = SG_SCRATCH(call, uint32_t, n_sorted);
    search.partners[INNER].indices = SG_SCRATCH(call, uint32_t, n_sorted);
    search.partners[OUTER].indices = SG_SCRATCH(call, uint32_t, n_sorted);
    search.found =
        (Found){search.cells.indices, SG_SCRATCH(call, Triplet, (size_t)n_hits * self->per_hit)};
    if (call->status != SG_OK || !sg_resize(call, &self->counts.rows, 1)) {
        return call->status;
    }
    for (uint32_t index = 0; index < n_sorted; index++) {
        describe_hit(&search.cells, &search.cells.sorted[index]);
    }
    memset(search.found.counts, 0, n_hits * sizeof(uint32_t));
    self->counts.crowded[0] = self->counts.narrowed[0] = 0;
    for (uint32_t ring = 0; ring < count_rings(&search.cells); ring++) {
        const uint32_t *bounds = bounds_of(&search.cells, ring);
        if (!has_reaches(self, ring) || bounds[0] == bounds[RING_CELLS]) {
            continue;
        }
        search.share = searched_share(self, &search.cells, ring);
        self->counts.narrowed[0] += search.share < 1.0f ? hits_in_ring(&search.cells, ring) : 0;
        for (uint32_t index = bounds[0]; index < bounds[RING_CELLS]; index++) {
            self->counts.crowded[0] += search_around(&search, index);
        }
    }
    rank_queue(&search);
    store_best(&search);
    return write_seeds(self, call, search.found);
}

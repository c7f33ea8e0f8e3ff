/* The sharing of energy on the CPU. A vector of hits goes through the clusters that may reach it,
 * and then a vector of clusters moves. */
#ifndef PLUGINS_CALORIMETER_PF_CLUSTERS_CPU_SHARING_H
#define PLUGINS_CALORIMETER_PF_CLUSTERS_CPU_SHARING_H

#include "plugins/calorimeter/pf_clusters/topo.h"
#include "plugins/lib/lanes.h"

/* One cluster's claims on a vector of hits. */
typedef struct {
    float square[SG_LANES], strength[SG_LANES];
} Claims;

/* A copy of the hit at one side of each of the seeds that are stored together. */
typedef struct {
    PfPoints at;
    float reach[PF_SEEDS], threshold[PF_SEEDS];
} SideHits;

/* The fractions that are kept in the end, by hit. A large topo has them listed in several goes. */
enum { KEPT_AT_ONCE = 1 << 16 };
typedef struct {
    uint32_t *cluster, *cell;
    float *fraction;
    size_t count, room;
} Kept;

/* It has room for the event's largest topo. */
typedef struct {
    PfSpan span;
    SgVec3 origin;
    /* By cluster. The centres are those at the start of the latest pass. */
    PfSeeds *seeds;
    SideHits (*side_hits)[SG_CALO_MAX_SIDES];
    SgPfBounds *bounds;
    float *centre_x, *centre_y, *centre_z, *centre_energy;
    float (*parts)[PF_PARTS]; /* of the energy that the latest pass has shared out */
    uint32_t *next_item;
    /* By other hit. */
    float *x, *y, *z, *reach, *energy, *threshold;
    float *largest, *rest, *normaliser;
    uint32_t *cell;
    /* The clusters that may reach each vector of hits. */
    uint32_t *nearby;
    size_t *first_nearby, nearby_room;
    Claims *claims; /* by those, for the vector in hand */
    Kept kept;
} Topo;

/* A failure is left in call->status. */
static Topo allocate_topo(SgCall *call, size_t n_seeds, size_t n_others)
{
    return (Topo){
        .seeds = SG_SCRATCH(call, PfSeeds, n_seeds / PF_SEEDS + 1),
        .side_hits =
            (void *)SG_SCRATCH(call, SideHits, (n_seeds / PF_SEEDS + 1) * SG_CALO_MAX_SIDES),
        .bounds = SG_SCRATCH(call, SgPfBounds, n_seeds),
        .centre_x = SG_SCRATCH(call, float, n_seeds),
        .centre_y = SG_SCRATCH(call, float, n_seeds),
        .centre_z = SG_SCRATCH(call, float, n_seeds),
        .centre_energy = SG_SCRATCH(call, float, n_seeds),
        .parts = (void *)SG_SCRATCH(call, float, PF_PARTS *n_seeds),
        .next_item = SG_SCRATCH(call, uint32_t, n_seeds),
        .x = SG_SCRATCH(call, float, n_others),
        .y = SG_SCRATCH(call, float, n_others),
        .z = SG_SCRATCH(call, float, n_others),
        .reach = SG_SCRATCH(call, float, n_others),
        .energy = SG_SCRATCH(call, float, n_others),
        .threshold = SG_SCRATCH(call, float, n_others),
        .largest = SG_SCRATCH(call, float, n_others),
        .rest = SG_SCRATCH(call, float, n_others),
        .normaliser = SG_SCRATCH(call, float, n_others),
        .cell = SG_SCRATCH(call, uint32_t, n_others + 1),
        .first_nearby = SG_SCRATCH(call, size_t, n_others / SG_LANES + 2),
        .claims = SG_SCRATCH(call, Claims, n_seeds),
    };
}

SG_INLINE SgPfHit hit_of(const Topo *topo, size_t other)
{
    return (SgPfHit){{topo->x[other], topo->y[other], topo->z[other]}, topo->reach[other]};
}

SG_INLINE SgPfCentre centre_of(const Topo *topo, size_t k)
{
    return (SgPfCentre){{topo->centre_x[k], topo->centre_y[k], topo->centre_z[k]},
                        topo->centre_energy[k]};
}

SG_INLINE float total_of(const float *parts)
{
    float halves[PF_PARTS / 2];
#pragma omp simd
    for (size_t p = 0; p < PF_PARTS / 2; p++) {
        halves[p] = parts[p] + parts[p + PF_PARTS / 2];
    }
    return (halves[0] + halves[2]) + (halves[1] + halves[3]);
}

SG_INLINE float energy_of(const Topo *topo, size_t k)
{
    return topo->seeds[k / PF_SEEDS].energy[k % PF_SEEDS] + total_of(topo->parts[k]);
}

static void load_others(const PfClusters *self, const PfEvent *event, const Topo *topo)
{
    for (uint32_t other = 0; other < topo->span.n_others; other++) {
        const uint32_t hit = event->others[topo->span.first_other + other], cell = event->cell[hit];
        const SgVec3 at = pf_cell_at(self, topo->origin, cell);
        topo->x[other] = at.x;
        topo->y[other] = at.y;
        topo->z[other] = at.z;
        topo->reach[other] = SG_PF_REACH;
        topo->energy[other] = event->energy[hit];
        topo->threshold[other] = self->threshold[cell];
        topo->cell[other] = cell;
    }
    /* Spare lanes hold a hit that no claim reaches. */
    SG_FOR_LANES (lane) {
        const size_t spare = topo->span.n_others + lane;
        topo->x[spare] = topo->y[spare] = topo->z[spare] = topo->energy[spare] =
            topo->threshold[spare] = 0.0f;
        topo->reach[spare] = -INFINITY;
    }
}

static void find_reaches(const Topo *given)
{
    const Topo topo = *given;
    for (size_t first = 0; first < topo.span.n_others; first += SG_LANES) {
        for (size_t k = 0; k < topo.span.n_seeds; k++) {
            const SgPfBounds bounds = topo.bounds[k];
            SG_FOR_LANES (lane) {
                const size_t other = first + lane;
                topo.reach[other] = sg_minf(
                    topo.reach[other],
                    sg_pf_reach(bounds, sg_vec3(topo.x[other], topo.y[other], topo.z[other])));
            }
        }
    }
}

__attribute__((noinline)) static void load_topo(const PfClusters *self, const PfEvent *event,
                                                Topo *topo)
{
    const PfSpan span = topo->span;
    topo->origin = pf_origin(self, event, span);
    load_others(self, event, topo);
    float parts[PF_PARTS];
    for (uint32_t part = 0; part < PF_PARTS; part++) {
        parts[part] = pf_energy_part(event, span, part);
    }
    /* Spare lanes hold a seed without weight, which never moves. */
    memset(&topo->seeds[span.n_seeds / PF_SEEDS], 0, sizeof *topo->seeds);
    memset(&topo->side_hits[span.n_seeds / PF_SEEDS], 0, sizeof *topo->side_hits);
    memset(topo->centre_energy + span.n_seeds, 0, SG_LANES * sizeof *topo->centre_energy);
    memset(topo->parts, 0, span.n_seeds * sizeof *topo->parts);
    for (uint32_t k = 0; k < span.n_seeds; k++) {
        topo->bounds[k] = pf_load_seed(self, event, span, k, total_of(parts),
                                       &topo->seeds[k / PF_SEEDS], k % PF_SEEDS);
    }
    find_reaches(topo);
    for (uint32_t k = 0; k < span.n_seeds; k++) {
        for (uint32_t side = 0; side < SG_CALO_MAX_SIDES; side++) {
            const uint32_t other = topo->seeds[k / PF_SEEDS].sides[side].other[k % PF_SEEDS];
            SideHits *copies = &topo->side_hits[k / PF_SEEDS][side];
            pf_set_point(&copies->at, k % PF_SEEDS, hit_of(topo, other).at);
            copies->reach[k % PF_SEEDS] = topo->reach[other];
            copies->threshold[k % PF_SEEDS] = topo->threshold[other];
        }
    }
}

/* Moves `count` words to a new array with this much room. A failure is left in call->status. */
static void *grown(SgCall *call, const void *words, size_t count, size_t room)
{
    uint32_t *larger = SG_SCRATCH(call, uint32_t, room);
    return larger && count ? memcpy(larger, words, count * sizeof *larger) : larger;
}

/* On false, return call->status. */
__attribute__((noinline)) static bool list_nearby_clusters(SgCall *call, Topo *topo)
{
    size_t count = topo->first_nearby[0] = 0;
    for (size_t first = 0; first < topo->span.n_others; first += SG_LANES) {
        if (count + topo->span.n_seeds > topo->nearby_room) {
            topo->nearby_room = 2 * (count + topo->span.n_seeds);
            topo->nearby = grown(call, topo->nearby, count, topo->nearby_room);
            if (!topo->nearby) {
                return false;
            }
        }
        const Topo in = *topo;
        for (uint32_t k = 0; k < in.span.n_seeds; k++) {
            const SgPfBounds bounds = in.bounds[k];
            int32_t may_reach[SG_LANES];
            SG_FOR_LANES (lane) {
                may_reach[lane] = SG_VERDICT(sg_pf_may_reach(bounds, hit_of(&in, first + lane)));
            }
            in.nearby[count] = k;
            count += sg_lanes_mask(may_reach) != 0;
        }
        topo->first_nearby[first / SG_LANES + 1] = count;
    }
    return true;
}

/* Fills `claims`, and the sums of the hits from `first` on. */
SG_INLINE void sum_claims(const Topo *topo, size_t first, const uint32_t *nearby, size_t count,
                          bool is_all_near)
{
    float largest[SG_LANES] = {0}, rest[SG_LANES] = {0};
    float x[SG_LANES], y[SG_LANES], z[SG_LANES], reach[SG_LANES];
    SG_FOR_LANES (lane) {
        x[lane] = topo->x[first + lane];
        y[lane] = topo->y[first + lane];
        z[lane] = topo->z[first + lane];
        reach[lane] = topo->reach[first + lane];
    }
    for (size_t n = 0; n < count; n++) {
        const SgPfCentre centre = centre_of(topo, nearby[n]);
        Claims *claims = &topo->claims[n];
        SG_FOR_LANES (lane) {
            const SgPfClaim claim =
                sg_pf_claim(centre, (SgPfHit){{x[lane], y[lane], z[lane]}, reach[lane]});
            const SgPfClaims sums =
                sg_pf_claims_with((SgPfClaims){largest[lane], rest[lane]}, claim.strength);
            if (!is_all_near) {
                claims->square[lane] = claim.square;
            }
            claims->strength[lane] = claim.strength;
            largest[lane] = sums.largest;
            rest[lane] = sums.rest;
        }
    }
    SG_FOR_LANES (lane) {
        topo->largest[first + lane] = largest[lane];
        topo->rest[first + lane] = rest[lane];
        topo->normaliser[first + lane] = sg_pf_normaliser((SgPfClaims){largest[lane], rest[lane]},
                                                          topo->threshold[first + lane]);
    }
}

/* Adds a vector of hits to the clusters' energies. With `kept`, which has room, it takes only the
 * fractions that are kept in the end, and lists them there. */
SG_INLINE void share_vector(const Topo *topo, size_t first, bool is_all_near, Kept *kept)
{
    const size_t *bounds = topo->first_nearby + first / SG_LANES, count = bounds[1] - bounds[0];
    const uint32_t *nearby = topo->nearby + bounds[0];
    sum_claims(topo, first, nearby, count, is_all_near);
    for (size_t n = 0; n < count; n++) {
        const uint32_t k = nearby[n];
        const Claims *claims = &topo->claims[n];
        float fractions[SG_LANES], energies[SG_LANES];
        int32_t is_kept[SG_LANES];
        SG_FOR_LANES (lane) {
            const SgPfClaim claim = {is_all_near ? 0.0f : claims->square[lane],
                                     claims->strength[lane]};
            fractions[lane] = sg_pf_fraction(claim, topo->normaliser[first + lane]);
            is_kept[lane] = SG_VERDICT(!kept || fractions[lane] > SG_PF_LEAST_FINAL_FRACTION);
            energies[lane] = (is_kept[lane] ? fractions[lane] : 0.0f) * topo->energy[first + lane];
        }
        for (size_t lane = 0; lane < SG_LANES; lane += PF_PARTS) {
#pragma omp simd
            for (size_t p = 0; p < PF_PARTS; p++) {
                topo->parts[k][p] += energies[lane + p];
            }
        }
        if (kept) {
            SG_FOR_LANES (lane) {
                kept->cluster[kept->count + lane] = k;
            }
            sg_lanes_compress(kept->cell + kept->count, topo->cell + first, sg_lanes_mask(is_kept));
            kept->count +=
                sg_lanes_compress(kept->fraction + kept->count, fractions, sg_lanes_mask(is_kept));
        }
    }
}

SG_INLINE void share_hits(const Topo *topo)
{
    memset(topo->parts, 0, topo->span.n_seeds * sizeof *topo->parts);
    for (size_t first = 0; first < topo->span.n_others; first += SG_LANES) {
        /* Mostly no claim from beyond 10 sigma counts, and then the distances need not be kept. */
        int32_t reaches_far[SG_LANES];
        SG_FOR_LANES (lane) {
            reaches_far[lane] = SG_VERDICT(topo->reach[first + lane] > SG_PF_NEAR);
        }
        if (sg_lanes_mask(reaches_far)) {
            share_vector(topo, first, false, NULL);
        } else {
            share_vector(topo, first, true, NULL);
        }
    }
}

/* Shares the hits from `*next` on as the last pass did, until `kept` has enough, and moves `*next`
 * past them. On false, return call->status. */
__attribute__((noinline)) static bool keep_fractions(SgCall *call, Topo *given, size_t *next)
{
    const Topo topo = *given;
    Kept kept = topo.kept;
    kept.count = 0;
    size_t first = *next;
    for (; first < topo.span.n_others && kept.count < KEPT_AT_ONCE; first += SG_LANES) {
        const size_t *bounds = topo.first_nearby + first / SG_LANES;
        const size_t needed = kept.count + (bounds[1] - bounds[0]) * SG_LANES;
        if (needed > kept.room) {
            kept.room = 2 * needed;
            kept.cluster = grown(call, kept.cluster, kept.count, kept.room);
            kept.cell = grown(call, kept.cell, kept.count, kept.room);
            kept.fraction = grown(call, kept.fraction, kept.count, kept.room);
        }
        if (call->status != SG_OK) {
            return false;
        }
        share_vector(&topo, first, false, &kept);
    }
    given->kept = kept;
    *next = first;
    return true;
}

SG_INLINE double side_weight(SgPfCentre centre, const PfSides *sides, const SideHits *hits,
                             size_t slot, SgPfClaims claims, float least)
{
    const SgPfHit hit = {pf_point(&hits->at, slot), hits->reach[slot]};
    return pf_side_weight(sides->weight[slot], sg_pf_claim(centre, hit), claims,
                          sg_pf_normaliser(claims, hits->threshold[slot]), least);
}

/* Returns whether a cluster has moved far enough to ask for another pass. */
__attribute__((noinline)) static bool move_clusters(const PfClusters *self, const Topo *given,
                                                    float least)
{
    const Topo topo = *given;
    const float tolerance = sg_pf_tolerance(self->tolerance, topo.span.n_seeds);
    uint32_t has_moved = 0;
    for (size_t first = 0; first < topo.span.n_seeds; first += SG_LANES) {
        PfSeeds *seeds = &topo.seeds[first / PF_SEEDS];
        const size_t slot = first % PF_SEEDS;
        double weights[SG_CALO_MAX_SIDES][SG_LANES];
        for (size_t side = 0; side < SG_CALO_MAX_SIDES; side++) {
            const PfSides *sides = &seeds->sides[side];
            const SideHits *hits = &topo.side_hits[first / PF_SEEDS][side];
            float largest[SG_LANES], rest[SG_LANES];
            if (topo.span.n_others <= SG_LANES) {
                sg_lanes_permute(largest, topo.largest, sides->other + slot);
                sg_lanes_permute(rest, topo.rest, sides->other + slot);
            } else {
                sg_lanes_gather(largest, topo.largest, sides->other + slot, sizeof(float));
                sg_lanes_gather(rest, topo.rest, sides->other + slot, sizeof(float));
            }
            SG_FOR_LANES (lane) {
                weights[side][lane] =
                    side_weight(centre_of(&topo, first + lane), sides, hits, slot + lane,
                                (SgPfClaims){largest[lane], rest[lane]}, least);
            }
        }
        int32_t verdicts[SG_LANES];
#pragma GCC ivdep
        for (size_t lane = 0; lane < SG_LANES; lane++) {
            SgPfMean mean = {{0.0, 0.0, 0.0}, (double)seeds->weight[slot + lane]};
#pragma GCC unroll 4
            for (size_t side = 0; side < SG_CALO_MAX_SIDES; side++) {
                sg_pf_mean_add(&mean, pf_point(&seeds->sides[side].from_seed, slot + lane),
                               weights[side][lane]);
            }
            verdicts[lane] = SG_VERDICT(pf_move(seeds, slot + lane, mean, tolerance));
        }
        has_moved |= sg_lanes_mask(verdicts);
    }
    return has_moved;
}

/* Returns whether another is needed. */
__attribute__((noinline)) static bool run_pass(const PfClusters *self, const Topo *given)
{
    const Topo topo = *given;
    const float per_cm = self->per_cm;
    for (size_t first = 0; first < topo.span.n_seeds; first += SG_LANES) {
        const PfSeeds *seeds = &topo.seeds[first / PF_SEEDS];
#pragma GCC ivdep
        for (size_t lane = 0; lane < SG_LANES; lane++) {
            const SgVec3 at = pf_cluster_at(per_cm, topo.origin, seeds, first % PF_SEEDS + lane);
            topo.centre_x[first + lane] = at.x;
            topo.centre_y[first + lane] = at.y;
            topo.centre_z[first + lane] = at.z;
        }
    }
    for (size_t k = 0; k < topo.span.n_seeds; k++) {
        topo.centre_energy[k] = energy_of(&topo, k);
    }
    share_hits(&topo);
    return move_clusters(self, given, SG_PF_LEAST_WEIGHTED_FRACTION);
}

#endif

/* A team of a few lanes searches around one middle hit, with its lists in shared memory. The teams
 * of a warp have neighbouring hits, and keep step: each loop with a barrier runs for the whole
 * warp. */
#ifndef PLUGINS_TRACKING_TRIPLETS_TEAM_CUH
#define PLUGINS_TRACKING_TRIPLETS_TEAM_CUH

#include "plugins/lib/warp.cuh"
#include "plugins/tracking/triplets/search.h"

enum {
    TEAM = 8,
    COT_BINS = 4 * TEAM,
    KEY_BITS = 6, /* that a round of the selection decides */
};

/* A team's shared memory. Hits are indices into the sorted ones. */
typedef struct {
    uint32_t partners[N_SIDES][MAX_PARTNERS];
    /* The inner pairs as words of pack_pair(), by bin of cot. Bin b ends at ends[b]. */
    uint32_t sorted[MAX_PARTNERS];
    __align__(16) uint32_t ends[COT_BINS];
    union {
        uint32_t histogram[1 << KEY_BITS];
        uint32_t unsorted[MAX_PARTNERS];
        struct {
            uint2 queue[2 * TEAM]; /* inner and outer hits that are within the tolerances */
            SgChild best[MAX_PER_HIT];
        };
    };
    uint32_t n_queued, n_best;
    float share;         /* of the middle hit's ring */
    uint32_t padding[5]; /* puts the teams of a warp in different banks */
} Lists;

typedef struct {
    const Triplets *self;
    HitCells cells;
    Lists *lists;
    uint32_t lane; /* within the team */
    SgMiddleHit middle;
    uint32_t ring;
    int32_t azimuth;
} Search;

SG_METHOD_INLINE bool any_team(bool condition)
{
    return __any_sync(SG_WHOLE_WARP, condition);
}

#endif

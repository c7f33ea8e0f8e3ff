/* Seeds from each hit's partners on the layers before and after it. reach.c says where those may
 * lie, and search.h has the steps that cpu.c and gpu.cu share. */
#ifndef PLUGINS_TRACKING_TRIPLETS_TRIPLETS_H
#define PLUGINS_TRACKING_TRIPLETS_TRIPLETS_H

#include "kernels/physics/seeding/triplet.h"
#include "plugins/tracking/lib/hit_cells.h"

#include <sagitta/schemas/ntuplets.h>

#define TRIPLET_COUNTS_COLUMNS(X, View)                                                            \
    X(View, uint32_t, crowded,                                                                     \
      .description = "Middle hits that kept only their stiffest max_partners partners")            \
    X(View, uint32_t, narrowed, .description = "Middle hits for which max_reached raised pt_min")
SG_SCHEMA(TripletCounts, TRIPLET_COUNTS_COLUMNS, .name = "triplet_counts", .kind = SG_TALLY,
          .description = "One row: where the search for seeds was narrowed");

enum { MAX_PER_HIT = 16, MAX_PARTNERS = 128 };

typedef enum { INNER, OUTER, N_SIDES } Side;

/* A ring of cells that may hold partners, and how far they may be from the middle hit in azimuth.
 */
typedef struct __attribute__((aligned(8))) {
    uint32_t ring;
    int32_t half_width;
} Reach;

typedef struct {
    SgInts layers;
    SgFloats material;
    float pt_min, z_sigmas, tip_sigma, chi2_max, score_min;
    int32_t per_hit, max_reached, max_partners, max_holes, max_depth;
    bool quadruplets;

    SgTracker tracker;
    SgOrigin origin;
    /* For a middle hit, with k = N_SIDES * its ring + side: reaches[reach_bounds[k]] up to
     * reach_bounds[k + 1]. */
    const uint32_t *reach_bounds;
    const Reach *reaches;

    SgHitsIn hits;
    SgHitErrorsIn errors;
    SgHitMaskIn mask;
    SgGeometryIn geometry;
    SgBeamSpotIn beam_spot;
    SgFieldIn field;
    SgNtuplets triplets;
    TripletCounts counts;
} Triplets;

/* Fills the reaches, once `tracker` and `origin` are ready. */
SgStatus triplets_find_reaches(Triplets *self, SgCall *call);

SG_METHOD(triplets_cpu);
SG_METHOD(triplets_gpu);

#endif

/* The sharing of energy on the CPU: a lane for each hit, and each claim computed once a pass. */
#include "plugins/calorimeter/pf_clusters/topo.h"
#include "plugins/lib/vector.h"

/* One cluster's claims on a vector of hits. */
typedef struct {
    float square[SG_LANES], strength[SG_LANES];
} Claims;

/* One cluster's energy, by place in the tile. */
typedef struct {
    float part[PF_TILE];
} Energy;

/* Room for the event's largest topo. */
typedef struct {
    PfClusters *self;
    SgCall *call;
    PfEvent event;
    PfTopo topo;
    uint32_t *reaching; /* the clusters that reach the tile in hand */
    Claims *claims;     /* by those */
    Energy *energies;   /* by cluster */
} Work;

static float total(Energy *energy)
{
#pragma GCC unroll 5
    for (size_t half = PF_TILE / 2; half > 0; half /= 2) {
        for (size_t place = 0; place < half; place++) {
            energy->part[place] += energy->part[place + half];
        }
    }
    return energy->part[0];
}

static void load_topo(Work *work, PfSpan span)
{
    PfTopo *topo = &work->topo;
    pf_topo_begin(work->self, &work->event, span, topo);
    for (uint32_t k = 0; k < span.n_seeds; k++) {
        pf_load_seed(work->self, &work->event, work->event.seeds[span.first_seed + k],
                     &topo->seeds[k]);
    }
    for (uint32_t other = 0; other < span.n_others; other++) {
        pf_load_other(work->self, &work->event, span, topo, other);
    }
    /* Spare lanes hold a hit that no claim is enough for. */
    const PfOthers *others = &topo->others;
    for (uint32_t spare = span.n_others; spare % SG_LANES != 0; spare++) {
        others->x[spare] = others->y[spare] = others->z[spare] = others->energy[spare] = 0.0f;
        others->threshold[spare] = INFINITY;
    }
    for (uint32_t tile = 0; tile < pf_tile_count(topo); tile++) {
        pf_bound_tile(topo, tile);
    }
}

/* Shares out the vector of hits that begins at `first`. */
static void share_hits(const Work *work, size_t first, uint32_t n_reaching)
{
    const PfTopo topo = work->topo;
    float largest[SG_LANES] = {0}, rest[SG_LANES] = {0};
    for (uint32_t r = 0; r < n_reaching; r++) {
        const SgPfCentre centre = topo.centres[work->reaching[r]];
        Claims *claims = &work->claims[r];
        SG_FOR_LANES (lane) {
            const SgPfClaim claim = sg_pf_claim(centre, pf_other_position(&topo, first + lane));
            const SgPfClaims sums =
                sg_pf_claims_with((SgPfClaims){largest[lane], rest[lane]}, claim.strength);
            claims->square[lane] = claim.square;
            claims->strength[lane] = claim.strength;
            largest[lane] = sums.largest;
            rest[lane] = sums.rest;
        }
    }
    SG_FOR_LANES (lane) {
        pf_store_claims(&topo, first + lane, (SgPfClaims){largest[lane], rest[lane]});
    }
    for (uint32_t r = 0; r < n_reaching; r++) {
        const Claims *claims = &work->claims[r];
        float *parts = work->energies[work->reaching[r]].part + first % PF_TILE;
        SG_FOR_LANES (lane) {
            const SgPfClaim claim = {claims->square[lane], claims->strength[lane]};
            parts[lane] += sg_pf_fraction(claim, topo.others.normaliser[first + lane]) *
                           topo.others.energy[first + lane];
        }
    }
}

static void share_tile(const Work *work, uint32_t tile)
{
    const PfTopo *topo = &work->topo;
    const SgPfBox box = topo->boxes[tile];
    uint32_t n_reaching = 0;
    for (uint32_t k = 0; k < topo->n_seeds; k++) {
        work->reaching[n_reaching] = k;
        n_reaching += sg_pf_reaches(topo->centres[k].at, box);
    }
    const uint32_t end = sg_minu((tile + 1) * PF_TILE, topo->n_others);
    for (uint32_t first = tile * PF_TILE; first < end; first += SG_LANES) {
        share_hits(work, first, n_reaching);
    }
}

/* Returns whether another is needed. */
static bool run_pass(const Work *work)
{
    const PfTopo *topo = &work->topo;
    for (uint32_t k = 0; k < topo->n_seeds; k++) {
        pf_place_centre(work->self, topo, k);
        work->energies[k] = (Energy){{0}};
    }
    for (uint32_t tile = 0; tile < pf_tile_count(topo); tile++) {
        share_tile(work, tile);
    }
    bool has_moved = false;
    for (uint32_t k = 0; k < topo->n_seeds; k++) {
        topo->seeds[k].energy = topo->seeds[k].own_energy + total(&work->energies[k]);
        has_moved |= pf_move(work->self, topo, k);
    }
    return has_moved;
}

/* Lists cluster k's final fractions of a vector of hits from `item` on, with the hits' numbers in
 * place of their cells, and returns the next item. */
static uint32_t list_hits(const Work *work, uint32_t k, uint32_t first, uint32_t item)
{
    const PfTopo topo = work->topo;
    const SgPfClusters *out = &work->self->pf_clusters;
    const SgPfCentre centre = topo.centres[k];
    float *parts = work->energies[k].part + first % PF_TILE;
    float fractions[SG_LANES];
    SG_FOR_LANES (lane) {
        const float fraction = pf_fraction(&topo, centre, first + lane);
        fractions[lane] = fraction > SG_PF_LEAST_FINAL_FRACTION ? fraction : 0.0f;
        parts[lane] += fractions[lane] * topo.others.energy[first + lane];
    }
    for (uint32_t lane = 0; lane < SG_LANES; lane++) {
        out->cells[item] = first + lane;
        out->fractions[item] = fractions[lane];
        item += fractions[lane] > 0.0f;
    }
    return item;
}

static bool write_shared(const Work *work, PfSpan span, uint32_t k)
{
    const PfTopo *topo = &work->topo;
    const PfSeed *seed = &topo->seeds[k];
    const int64_t *ids = work->self->calo_cells.id;
    SgPfClusters *out = &work->self->pf_clusters;
    const uint32_t start = out->items.count;
    if (!sg_resize(work->call, &out->items, (uint64_t)start + 1 + span.n_others)) {
        return false;
    }
    out->cells[start] = ids[seed->cell];
    out->fractions[start] = 1.0f;
    work->energies[k] = (Energy){{0}};
    uint32_t end = start + 1;
    for (uint32_t first = 0; first < span.n_others; first += SG_LANES) {
        if (sg_pf_reaches(topo->centres[k].at, topo->boxes[first / PF_TILE])) {
            end = list_hits(work, k, first, end);
        }
    }
    for (uint32_t item = start + 1; item < end; item++) {
        out->cells[item] = ids[pf_other_cell(&work->event, span, (uint32_t)out->cells[item])];
    }
    out->n_cells[span.first_seed + k] = end - start;
    pf_write_cluster(work->self, span.first_seed + k, span, seed->cell,
                     pf_next_offset(topo, k, SG_PF_LEAST_FINAL_FRACTION),
                     seed->own_energy + total(&work->energies[k]));
    return sg_resize(work->call, &out->items, end);
}

static bool write_lone(const Work *work, PfSpan span, uint32_t k)
{
    const uint32_t row = span.first_seed + k;
    const PfLone lone = span.n_others ? pf_lone_cluster(work->self, &work->event, span)
                                      : pf_bare_seed(work->self, &work->event, row);
    SgPfClusters *out = &work->self->pf_clusters;
    const uint32_t start = out->items.count;
    if (!sg_resize(work->call, &out->items, (uint64_t)start + lone.n_cells)) {
        return false;
    }
    out->n_cells[row] = lone.n_cells;
    pf_write_cluster(work->self, row, span, lone.cell, lone.offset, lone.energy);
    pf_list_lone(work->self, &work->event, span, &lone, out->cells + start, out->fractions + start);
    return true;
}

static bool cluster_topo(Work *work, PfSpan span)
{
    const bool is_shared = span.n_seeds > 1 && span.n_others > 0;
    if (is_shared) {
        load_topo(work, span);
        int32_t n_passes = 1;
        while (run_pass(work) && n_passes < work->self->max_passes) {
            n_passes++;
        }
    }
    bool has_room = true;
    for (uint32_t k = 0; has_room && k < span.n_seeds; k++) {
        has_room = is_shared ? write_shared(work, span, k) : write_lone(work, span, k);
    }
    return has_room;
}

static SgStatus allocate_work(Work *work, uint32_t n_hits)
{
    uint32_t n_seeds = 0, n_others = 0;
    for (uint32_t root = 0; root < n_hits; root++) {
        n_seeds = sg_maxu(n_seeds, pf_span(&work->event, root).n_seeds);
        n_others = sg_maxu(n_others, pf_span(&work->event, root).n_others);
    }
    SgCall *call = work->call;
    const size_t n_tiles = n_others / PF_TILE + 1;
    float *columns = SG_SCRATCH(call, float, PF_OTHERS_COLUMNS *n_tiles *PF_TILE);
    work->topo.seeds = SG_SCRATCH(call, PfSeed, n_seeds);
    work->topo.centres = SG_SCRATCH(call, SgPfCentre, n_seeds);
    work->topo.boxes = SG_SCRATCH(call, SgPfBox, n_tiles);
    work->reaching = SG_SCRATCH(call, uint32_t, n_seeds);
    work->claims = SG_SCRATCH(call, Claims, n_seeds);
    work->energies = SG_SCRATCH(call, Energy, n_seeds);
    if (columns) {
        work->topo.others = pf_others_in(columns, n_tiles * PF_TILE);
    }
    return call->status;
}

SG_VECTOR_METHOD(pf_clusters_cpu)
{
    Work work = {.self = module, .call = call};
    uint32_t n_hits = 0;
    if (pf_event_build(work.self, call, &work.event, &n_hits) != SG_OK ||
        allocate_work(&work, n_hits) != SG_OK ||
        !sg_resize(call, &work.self->pf_clusters.rows, work.event.first_seed[n_hits])) {
        return call->status;
    }
    for (uint32_t root = 0; root < n_hits; root++) {
        if (!cluster_topo(&work, pf_span(&work.event, root))) {
            return call->status;
        }
    }
    return SG_OK;
}

/* Clusters an event's topos one after the other. */
#include "plugins/calorimeter/pf_clusters/cpu_event.h"
#include "plugins/calorimeter/pf_clusters/cpu_sharing.h"
#include "plugins/calorimeter/pf_clusters/one_seed.h"

/* On false, return call->status, here and below. */
static bool write_lone(PfClusters *self, SgCall *call, const PfEvent *event, PfSpan span,
                       uint32_t k, uint32_t *cells)
{
    const uint32_t row = span.first_seed + k;
    const PfLone lone =
        span.n_others ? pf_lone_cluster(self, event, span) : pf_bare_seed(self, event, row);
    SgPfClusters *out = &self->pf_clusters;
    const uint32_t start = out->items.count;
    if (!sg_resize(call, &out->items, (uint64_t)start + lone.n_cells)) {
        return false;
    }
    out->n_cells[row] = lone.n_cells;
    pf_write_cluster(self, row, span, lone.cell, lone.offset, lone.energy);
    pf_list_lone(self, event, span, &lone, cells, out->fractions + start);
    for (uint32_t item = 0; item < lone.n_cells; item++) {
        out->cells[start + item] = self->calo_cells.id[cells[item]];
    }
    return true;
}

static void list_kept(PfClusters *self, const Topo *topo)
{
    const Kept kept = topo->kept;
    for (size_t n = 0; n < kept.count; n++) {
        const uint32_t item = topo->next_item[kept.cluster[n]]++;
        self->pf_clusters.cells[item] = self->calo_cells.id[kept.cell[n]];
        self->pf_clusters.fractions[item] = kept.fraction[n];
    }
}

static bool write_shared(PfClusters *self, SgCall *call, const PfEvent *event, Topo *topo)
{
    const PfSpan span = topo->span;
    SgPfClusters *out = &self->pf_clusters;
    uint32_t *n_cells = out->n_cells + span.first_seed;
    for (uint32_t k = 0; k < span.n_seeds; k++) {
        n_cells[k] = 1;
    }
    memset(topo->parts, 0, span.n_seeds * sizeof *topo->parts);
    uint32_t n_goes = 0;
    for (size_t next = 0; next < span.n_others; n_goes++) {
        if (!keep_fractions(call, topo, &next)) {
            return false;
        }
        for (size_t n = 0; n < topo->kept.count; n++) {
            n_cells[topo->kept.cluster[n]]++;
        }
    }
    move_clusters(self, topo, SG_PF_LEAST_FINAL_FRACTION);
    uint64_t end = out->items.count;
    for (uint32_t k = 0; k < span.n_seeds; k++) {
        topo->next_item[k] = (uint32_t)end;
        end += n_cells[k];
    }
    if (!sg_resize(call, &out->items, end)) {
        return false;
    }
    for (uint32_t k = 0; k < span.n_seeds; k++) {
        const uint32_t cell = event->cell[event->seeds[span.first_seed + k]];
        pf_write_cluster(self, span.first_seed + k, span, cell,
                         pf_offset(&topo->seeds[k / PF_SEEDS], k % PF_SEEDS), energy_of(topo, k));
        out->cells[topo->next_item[k]] = self->calo_cells.id[cell];
        out->fractions[topo->next_item[k]++] = 1.0f;
    }
    /* The fractions of a single go are still there. */
    for (size_t next = 0, go = 0; go < n_goes; go++) {
        if (n_goes > 1 && !keep_fractions(call, topo, &next)) {
            return false;
        }
        list_kept(self, topo);
    }
    return true;
}

static bool cluster_topo(PfClusters *self, SgCall *call, const PfEvent *event, Topo *topo)
{
    if (topo->span.n_seeds > 1 && topo->span.n_others > 0) {
        load_topo(self, event, topo);
        if (!list_nearby_clusters(call, topo)) {
            return false;
        }
        int32_t n_passes = 1;
        while (run_pass(self, topo) && n_passes < self->max_passes) {
            n_passes++;
        }
        return write_shared(self, call, event, topo);
    }
    bool has_room = true;
    for (uint32_t k = 0; has_room && k < topo->span.n_seeds; k++) {
        has_room = write_lone(self, call, event, topo->span, k, topo->cell);
    }
    return has_room;
}

SG_VECTOR_METHOD(pf_clusters_cpu)
{
    PfClusters *self = module;
    PfEvent event;
    uint32_t n_hits = 0, most_seeds = 0, most_others = 0;
    if (build_event(self, call, &event, &n_hits) != SG_OK ||
        !sg_resize(call, &self->pf_clusters.rows, event.first_seed[n_hits])) {
        return call->status;
    }
    for (uint32_t root = 0; root < n_hits; root++) {
        most_seeds = sg_maxu(most_seeds, pf_span(&event, root).n_seeds);
        most_others = sg_maxu(most_others, pf_span(&event, root).n_others);
    }
    Topo topo = allocate_topo(call, most_seeds, most_others);
    for (uint32_t root = 0; call->status == SG_OK && root < n_hits; root++) {
        topo.span = pf_span(&event, root);
        if (topo.span.n_seeds > 0) {
            cluster_topo(self, call, &event, &topo);
        }
    }
    return call->status;
}

#include "plugins/tracking/triplets/search.h"

SG_METHOD(triplets_cpu)
{
    Triplets *self = module;
    SgNtuplets *out = &self->triplets;
    HitCells cells;
    const SgStatus status = sort_into_cells(&cells, call, &self->tracker, &self->hits, &self->mask);
    for (uint32_t hit = 0; status == SG_OK && hit < self->hits.rows.count; hit++) {
        SgChild found[MAX_PER_HIT];
        const uint32_t count = find_triplets(self, &cells, hit, found);
        const uint32_t first = out->rows.count;
        if (!sg_resize(call, &out->rows, (uint64_t)first + count) ||
            !sg_resize(call, &out->items, 3 * ((uint64_t)first + count))) {
            return call->status;
        }
        for (uint32_t k = 0; k < count; k++) {
            write_triplet(out, first + k, found[k].hit, found[k].parent, hit);
        }
    }
    return status;
}

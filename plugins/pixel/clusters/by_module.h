/* The CPU's grouping of an event's digis by module. */
#ifndef PLUGINS_PIXEL_CLUSTERS_BY_MODULE_H
#define PLUGINS_PIXEL_CLUSTERS_BY_MODULE_H

#include "plugins/lib/lanes.h"
#include "plugins/pixel/clusters/clusters.h"

/* The digis, with each module's side by side. */
typedef struct {
    const uint16_t *row, *column, *charge;
    const uint32_t *origin;  /* each one's row in the input; NULL if that is unchanged */
    uint32_t *first, *count; /* by module */
    uint32_t most;           /* in one module */
} Pixels;

static bool gather_modules(const Clusters *self, SgCall *call, Pixels *pixels)
{
    const SgDigisIn *digis = &self->digis;
    const uint32_t n_digis = digis->rows.count;
    uint16_t *row = SG_SCRATCH(call, uint16_t, n_digis);
    uint16_t *column = SG_SCRATCH(call, uint16_t, n_digis);
    uint16_t *charge = SG_SCRATCH(call, uint16_t, n_digis);
    uint32_t *origin = SG_SCRATCH(call, uint32_t, n_digis);
    if (call->status != SG_OK) {
        return false;
    }
    for (uint32_t m = 0, end = 0; m < self->n_modules; m++) {
        pixels->first[m] = end += pixels->count[m];
    }
    for (uint32_t digi = n_digis; digi-- > 0;) {
        const uint32_t at = --pixels->first[digis->module[digi]];
        row[at] = digis->row[digi];
        column[at] = digis->column[digi];
        charge[at] = digis->charge[digi];
        origin[at] = digi;
    }
    *pixels = (Pixels){row, column, charge, origin, pixels->first, pixels->count, pixels->most};
    return true;
}

/* A detector sends each module's pixels together, and then nothing has to be moved. */
static bool group_by_module(const Clusters *self, SgCall *call, Pixels *pixels)
{
    const SgDigisIn *digis = &self->digis;
    *pixels = (Pixels){digis->row, digis->column, digis->charge};
    pixels->first = SG_SCRATCH(call, uint32_t, self->n_modules);
    pixels->count = SG_SCRATCH(call, uint32_t, self->n_modules);
    uint32_t *ends = SG_SCRATCH(call, uint32_t, digis->rows.count);
    if (call->status != SG_OK) {
        return false;
    }
    memset(pixels->first, 0, self->n_modules * sizeof *pixels->first);
    memset(pixels->count, 0, self->n_modules * sizeof *pixels->count);
    const uint32_t n_runs = sg_find_runs(digis->module, digis->rows.count, ends);
    bool is_scattered = false;
    for (uint32_t run = 0, first = 0; run < n_runs; first = ends[run++]) {
        const uint32_t module = digis->module[first];
        is_scattered |= pixels->count[module] > 0;
        pixels->first[module] = first;
        pixels->count[module] += ends[run] - first;
        pixels->most = sg_maxu(pixels->most, pixels->count[module]);
    }
    return !is_scattered || gather_modules(self, call, pixels);
}

#endif

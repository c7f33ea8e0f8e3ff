/* From deposits to digis: the sum on each pixel, noise, and the threshold. */
#include "plugins/simulation/lib/truth_links.h"
#include "plugins/simulation/simulate_pixels/simulate_pixels.h"

typedef enum { BY_ROW, BY_COLUMN, BY_MODULE } SortKey;

SG_INLINE uint32_t key_of(const Deposit *deposit, SortKey key)
{
    return key == BY_ROW ? deposit->row : key == BY_COLUMN ? deposit->column : deposit->module;
}

/* A stable counting sort; `starts` has room for n_keys + 1. */
SG_INLINE void sort_by(SortKey key, const Deposit *from, Deposit *to, size_t count, size_t *starts,
                       uint32_t n_keys)
{
    memset(starts, 0, (n_keys + (size_t)1) * sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        starts[key_of(&from[i], key) + 1]++;
    }
    for (uint32_t k = 0; k < n_keys; k++) {
        starts[k + 1] += starts[k];
    }
    for (size_t i = 0; i < count; i++) {
        to[starts[key_of(&from[i], key)]++] = from[i];
    }
}

static bool same_pixel(const Deposit *a, const Deposit *b)
{
    return a->module == b->module && a->row == b->row && a->column == b->column;
}

static uint32_t whole_electrons(float electrons, float limit)
{
    return (uint32_t)sg_clampf(electrons + 0.5f, 0.0f, limit);
}

/* Appends the digi of the deposits from `first` to before `end`. */
static void add_digi(SgDigis *digis, uint32_t digi, SgLinkWriter *links, const Deposit *first,
                     const Deposit *end, float signal)
{
    digis->module[digi] = first->module;
    digis->row[digi] = first->row;
    digis->column[digi] = first->column;
    digis->charge[digi] = (uint16_t)whole_electrons(signal, UINT16_MAX);
    for (const Deposit *deposit = first; deposit < end; deposit++) {
        if (deposit->particle != SG_NONE) {
            sg_links_add(links, deposit->particle, whole_electrons(deposit->electrons, 1e9f));
        }
    }
    sg_links_end_row(links, digi);
}

static bool resize_outputs(SimulatePixels *self, SgCall *call, size_t digis, size_t links)
{
    return sg_resize(call, &self->digis.rows, digis) && sg_resize(call, &self->truth.rows, digis) &&
           sg_resize(call, &self->truth.items, links);
}

SgStatus read_out(SimulatePixels *self, SgCall *call, Deposits *deposits, SgRandom *random)
{
    const size_t count = deposits->count;
    if (count == 0) {
        return SG_OK;
    }
    Deposit *sorted = SG_SCRATCH(call, Deposit, count);
    size_t *starts = SG_SCRATCH(call, size_t, self->sort_keys + (size_t)1);
    if (!sorted || !starts || !resize_outputs(self, call, count, count)) {
        return call->status;
    }
    sort_by(BY_ROW, deposits->items, sorted, count, starts, self->sort_keys);
    sort_by(BY_COLUMN, sorted, deposits->items, count, starts, self->sort_keys);
    sort_by(BY_MODULE, deposits->items, sorted, count, starts, self->sort_keys);

    SgLinkWriter links = {.links = &self->truth};
    uint32_t n_digis = 0;
    for (const Deposit *next = sorted; next < sorted + count;) {
        const Deposit *first = next;
        float signal = self->noise * sg_random_normal(random);
        for (; next < sorted + count && same_pixel(next, first); next++) {
            signal += next->electrons;
        }
        if (signal >= self->threshold) {
            add_digi(&self->digis, n_digis++, &links, first, next, signal);
        }
    }
    return resize_outputs(self, call, n_digis, links.end) ? SG_OK : call->status;
}

/* Finds the bins of an event's entries. The job adds up the counts, which are whole numbers, and so
 * do not depend on the order of the events. */
#include <sagitta/columns.h>
#include <sagitta/kernels/team.h>
#include <sagitta/schemas/bin_counts.h>

enum { MAX_BINS = 10000 };

typedef struct {
    const char *column;
    int32_t bins;
    double min, max;
    SgDoubles edges;
    int32_t leading;
    SgAnyIn from;
    SgBinCounts entries;

    const double *bin_edges;
    uint32_t n_edges;
} Histogram;

/* The number of edges up to the value. NaN counts as overflow. */
SG_INLINE uint32_t find_bin(const Histogram *self, double value)
{
    uint32_t first = 0;
    for (uint32_t count = self->n_edges; count > 0; count /= 2) {
        first += value < self->bin_edges[first + (count - 1) / 2] ? 0 : (count + 1) / 2;
    }
    return first;
}

/* Without a column, the one entry is the number of rows. */
SG_INLINE uint32_t bin_of_entry(const Histogram *self, uint32_t entry)
{
    const SgAnyIn *from = &self->from;
    return find_bin(self,
                    from->n_columns ? sg_any_value(from, 0, entry) : (double)from->rows.count);
}

SG_INLINE uint32_t count_entries(const Histogram *self)
{
    const SgAnyIn *from = &self->from;
    if (from->n_columns == 0) {
        return 1;
    }
    const uint32_t all = from->in_list[0] ? from->items.count : from->rows.count;
    return self->leading > 0 ? sg_minu(all, (uint32_t)self->leading) : all;
}

SG_INLINE void produce(const Histogram *self, SgTeam *team)
{
    const uint32_t n_entries = count_entries(self), n_bins = self->n_edges + 1;
    uint32_t *counts = NULL;
    if (n_entries > n_bins) {
        counts = SG_ARRAY(team, uint32_t, n_bins);
        SG_FOR_EACH (team, bin, n_bins) {
            counts[bin] = 0;
        }
        sg_wait(team);
        SG_FOR_EACH (team, entry, n_entries) {
            sg_add_to(team, &counts[bin_of_entry(self, entry)], 1);
        }
    }
    /* A row for each bin or for each entry, whichever are fewer. */
    const uint32_t n_rows = sg_minu(n_entries, n_bins);
    sg_add_rows(team, &self->entries.rows, n_rows);
    SG_FOR_EACH (team, row, n_rows) {
        self->entries.bin[row] = counts ? row : bin_of_entry(self, row);
        self->entries.count[row] = counts ? counts[row] : 1;
    }
}

#ifndef SG_CUDA

static SgStatus check_bins(const Histogram *self, SgCall *call)
{
    if (self->edges.count == 0) {
        return self->bins == 0 ? sg_fail_param(call, "bins", -1, "give bins, min and max; or edges")
               : self->min < self->max ? SG_OK
                                       : sg_fail_param(call, "max", -1, "max must be above min");
    }
    if (self->bins != 0 || self->min != 0 || self->max != 0) {
        return sg_fail_param(call, "edges", -1, "give edges, or bins, min and max, but not both");
    }
    return self->edges.count >= 2 && self->edges.count <= MAX_BINS + 1
               ? SG_OK
               : sg_fail_param(call, "edges", -1, "give from 2 to %d edges", MAX_BINS + 1);
}

static double edge_at(const Histogram *self, int32_t index)
{
    return self->edges.count     ? self->edges.values[index]
           : index == self->bins ? self->max
                                 : self->min + (self->max - self->min) * index / self->bins;
}

static SgStatus make_edges(Histogram *self, SgCall *call)
{
    self->n_edges = self->edges.count ? self->edges.count : (uint32_t)self->bins + 1;
    double *edges = sg_table(call, (void *)&self->bin_edges, self->n_edges, sizeof *edges);
    for (int32_t i = 0; edges && i < (int32_t)self->n_edges; i++) {
        edges[i] = edge_at(self, i);
        if (i > 0 && !(edges[i - 1] < edges[i])) {
            return self->edges.count
                       ? sg_fail_param(call, "edges", i, "each edge must be above the one before")
                       : sg_fail_param(call, "bins", -1, "these bins are too narrow to tell apart");
        }
    }
    return call->status;
}

static SgStatus declare(void *module, SgCall *call)
{
    Histogram *self = module;
    if (check_bins(self, call) || make_edges(self, call)) {
        return call->status;
    }
    if (!*self->column) {
        return self->leading > 0
                   ? sg_fail_param(call, "leading", -1, "leading needs a column")
                   : sg_set_bins(call, self->bin_edges, self->n_edges, "rows in an event", NULL);
    }
    if (sg_read_column(call, &self->from, self->column, "column", -1) < 0) {
        return call->status;
    }
    const SgSchema *schema = sg_input_schema(call, &self->from);
    const int32_t column = sg_schema_find(schema, self->column);
    return sg_set_bins(call, self->bin_edges, self->n_edges, self->column,
                       column < 0 ? NULL : sg_schema_column(schema, (uint32_t)column)->unit);
}

static const SgParam params[] = {
    SG_PARAM(Histogram, column,
             .help = "The column to fill from; without one, the number of rows in each event"),
    SG_PARAM(Histogram, bins, .max = MAX_BINS, .help = "The number of equal bins from min to max"),
    SG_PARAM(Histogram, min, .min = -1e300, .max = 1e300, .help = "The first bin's lower edge"),
    SG_PARAM(Histogram, max, .min = -1e300, .max = 1e300,
             .help = "The last bin's upper edge; a value on it is in the overflow"),
    SG_PARAM(Histogram, edges, .help = "Instead of those three: the rising edges of all bins"),
    SG_PARAM(Histogram, leading, .max = INT32_MAX,
             .help = "Take only so many of each event's first values, such as 1 for the hardest "
                     "jet; 0 takes all"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Histogram, from, SgAny, .help = "The product to fill from"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Histogram, entries, SgBinCounts, .help = "The job sums these into the histogram"),
    {0},
};

#endif

SG_PRODUCER(Histogram, produce, .name = "histogram",
            .help = "Counts the values of any column, over the whole job", .params = params,
            .inputs = inputs, .outputs = outputs, .declare = declare);

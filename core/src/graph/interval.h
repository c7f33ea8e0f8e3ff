/* An interval: the conditions that hold for some events, and the modules as they were prepared for
 * them.
 *
 * An interval does not change once it is made, and each batch holds on to its own. So a new one can
 * begin while batches of the last are running. It shares with the last whatever it does not affect.
 */
#ifndef CORE_GRAPH_INTERVAL_H
#define CORE_GRAPH_INTERVAL_H

#include "graph.h"

typedef struct {
    const Graph *graph;
    uint32_t n_changes;     /* of the chain's, that hold */
    ConditionSet *given;    /* NULL in a plan without input */
    Condition **made;       /* by product index */
    Module **modules;       /* those that make conditions, and then the others */
    Module **event_modules; /* the latter, by position */

    /* What an output stores: the input's conditions that no module replaced, used or not, and then
     * the modules'. */
    uint32_t n_conditions;
    const SgProduct **conditions;
    uint64_t checksum;

    uint64_t gpu_version; /* the same in two intervals only if their GPU modules are */
    atomic_bool is_uploaded;
} Interval;

/* Makes a job's intervals, on one thread at a time. */
typedef struct {
    Graph *graph;
    SgCatalogue *catalogue;
    Budget *budget;
    const char *working_folder;
    /* Of the input's first conditions, before any change. It has the graph's own modules, and the
     * tables in Product.condition. */
    Interval *opening;
    Interval *latest; /* NULL before the first event */
    uint64_t n_made;
} Intervals;

/* Makes the opening interval, and then tries every change. In a plan without input, what depends on
 * the input's conditions is left out. */
SgStatus intervals_open(Intervals *intervals, ConditionSet *given, SgError *error);
/* A reference to the interval for the next events, or NULL. */
Interval *intervals_get(Intervals *intervals, ConditionSet *given, uint32_t n_changes,
                        SgError *error);
void intervals_clear(Intervals *intervals);

Interval *interval_ref(Interval *interval);
/* From any thread. `interval` may be NULL. */
void interval_unref(Interval *interval);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interval, interval_unref)

/* NULL unless the product is a condition, and is there. */
Condition *interval_condition(const Interval *interval, const Product *product);
/* Likewise by label. */
Condition *interval_find(const Interval *interval, const char *label);
/* Its rows on the host, for table_check_event(). */
const Table *interval_find_table(const void *interval, const char *label);

#endif

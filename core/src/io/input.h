/* A job's inputs, read one after the other as a single series of events. */
#ifndef CORE_IO_INPUT_H
#define CORE_IO_INPUT_H

#include "events.h"
#include "graph/interval.h"
#include "source.h"

#include <stdatomic.h>

/* For how many microseconds a read waits for a live input's next event: while the job has nothing
 * else to do, and while it has. */
enum { IDLE_PATIENCE = 50000, BUSY_PATIENCE = 2000 };

/* An input with more products for the job's events. */
typedef struct {
    SgJoinReport public; /* the report counts the matches */
    Source *first;       /* its products are the job's */
    Source *current;     /* another, once it had to start again */
    GArray *index;       /* of its events, by source id; NULL while the job is set up */
    bool is_in_step;     /* it gave the latest event, so its conditions are that event's */
} Join;

typedef struct {
    Events *events; /* a reference, or NULL if there are none */
    uint32_t first, count;
    Interval *interval; /* a reference */
    bool is_cut_short;  /* by an interval's border, or since a live input paused */
} EventSlice;

typedef struct {
    Graph *graph;
    SgCatalogue *catalogue;
    GStrv paths;
    char *working_folder; /* that relative paths start from; NULL if they stay as they are */
    char *unfinished;     /* the name of the first input that may lack events, or NULL */
    uint64_t max_events;
    bool skips_failed_events;
    bool needs_checksums; /* each batch takes a checksum of its events */
    bool keeps_ids;       /* keep an event file's own ids; those of several would clash */
    Budget *condition_budget;
    Helpers *helpers; /* threads that a source may use; may be NULL */
    GPtrArray *files; /* the paths that the sources read events from */
    GArray *sizes;    /* int64_t: of those files, when they were first opened */
    Source *first;    /* NULL in a plan without input */
    Source *current;
    char *detector_path; /* of --conditions, or NULL */
    Source *detector;
    GStrv joined_paths;
    GArray *joins; /* Join */

    /* Those of `first`, the joins and the detector, and the originals of patched conditions. NULL
     * in a plan without input. */
    GPtrArray *offered;
    GPtrArray *originals;      /* Product: owns the latter */
    ConditionSet *opening;     /* of the first input, as it opens */
    ConditionSet *conditions;  /* of the event that was last read */
    uint64_t later_conditions; /* a checksum of the later inputs', if any differ */
    Intervals intervals;

    GArray *event_ids;        /* uint64_t, rising: the only ones to read; or NULL */
    GArray *picks;            /* InputPlace: before each of those */
    gint64 delay, patience;   /* in microseconds: after a batch's first event, and before it */
    bool has_paused;          /* the last read gave up waiting */
    atomic_bool is_ending;    /* a live input is to give what has come, and then end */
    gint64 last_call;         /* since then: when it ends even if more is coming */
    EventSlice rest;          /* read, but not yet handed out */
    InputPlace place;         /* of the next event */
    uint64_t start, stop;     /* the positions between which the job's events lie */
    uint32_t *rows_per_event; /* of the last read, by product and extent */
    uint32_t last_count;      /* of events in that batch */
    Events *cycle;            /* in SG_MODE_CYCLE: every event, and the first ones again */
    uint32_t cycle_length;
    SgError end; /* SG_OK until there are no more events */
} Input;

void input_init(Input *input, Graph *graph, SgCatalogue *catalogue, const SgOptions *options,
                Budget *condition_budget);
/* Opens the first source, the joins and the detector. A plan may do without any. */
SgStatus input_open(Input *input, bool is_plan, SgError *error);

/* Once the graph is selected: asks for its products, and checks that all inputs agree. */
SgStatus input_connect(Input *input, SgError *error);
/* Fails if the input is live. `use` completes the sentence "it cannot be ...". */
SgStatus input_check_rereadable(const Input *input, const char *use, SgError *error);
/* Fails if a file has grown or shrunk since then, so that its end may have been missed. */
SgStatus input_check_sizes(const Input *input, SgError *error);
/* Reads everything, so that later reads cycle through it in slices of up to `batch` events. Slices
 * of more than `batch_bytes` may be cut short. */
SgStatus input_hold(Input *input, uint32_t batch, size_t batch_bytes, Budget *budget,
                    SgError *error);
void input_close(Input *input);

/* Makes `current` a fresh source for the input of that index. Returns SG_END if there is none. */
SgStatus input_switch(Input *input, uint64_t index, SgError *error);

static inline bool input_is_live(const Input *input)
{
    return input->first && input->first->is_live;
}

static inline Join *input_join(const Input *input, guint index)
{
    return &g_array_index(input->joins, Join, index);
}

/* ---- input_readers.c ---- */

typedef enum { FOR_EVENTS, FOR_JOIN, FOR_DETECTOR } SourceUse;

/* A source apart from the job's, for the caller to free. */
Source *input_open_source(const Input *input, const char *path, SourceUse use, SgError *error);
/* Whether the chain's reader can do nothing without an input. */
SgStatus input_needs_path(const Input *input, bool *needs_path, SgError *error);

/* ---- input_conditions.c ---- */

/* Lists the products of the sources that are open, and gives them their accounts. */
SgStatus input_offer(Input *input, SgError *error);
/* The conditions for the next event of `source`, which may be those of the last event; or NULL. */
ConditionSet *input_gather_conditions(const Input *input, Source *source, SgError *error);
/* Checks a later input's conditions, and adds its accounts. */
SgStatus input_add_later_source(Input *input, Source *source, SgError *error);
/* After the accounts of all other inputs, which these replace. */
SgStatus input_add_detector_accounts(const Input *input, SgError *error);

/* ---- input_join.c ---- */

/* Once the graph is selected: asks for the joins' products. */
SgStatus joins_connect(Input *input, SgError *error);
/* Lists the joins' events, and checks that some match. It leaves the input anywhere. */
SgStatus joins_start(Input *input, SgError *error);
/* Lets each joined event be matched again. */
void joins_forget_matches(const Input *input);
/* Adds the joins' rows for an event, like source_read(), and sets the bits of those that have it.
 */
SgStatus joins_read(const Input *input, Table *const *tables, EventLabel *label, uint64_t *matches,
                    SgError *error);
/* Fails if no event of a join was matched. */
SgStatus joins_check_matched(const Input *input, SgError *error);
void join_clear(void *data);

/* ---- input_seek.c ---- */

/* Before the first event of a run: finds those that `event_ids` names, and starts the joins. */
SgStatus input_start(Input *input, SgError *error);
/* Goes back to the start if need be, and on to a place in this input, without decoding events. */
SgStatus input_seek(Input *input, InputPlace place, SgError *error);
/* Passes over one event, and tells its numbers. Returns SG_END after the last of all inputs. */
SgStatus input_pass_event(Input *input, EventLabel *label, SgError *error);
/* Goes on to the next of the `picks`. Returns SG_END if there is none, or SG_WAITING. */
SgStatus input_reach_pick(Input *input, SgError *error);
/* At the end of a live input, which could not be searched beforehand: checks its picks and joins.
 */
SgStatus input_check_end(const Input *input, SgError *error);
/* The position behind the first `n_events` that a job reads from the start. */
uint64_t input_position_after(const Input *input, uint64_t n_events);
/* Counts the events, and goes to the start of one of `n_shards` ranges of them. */
SgStatus input_choose_shard(Input *input, uint32_t shard, uint32_t n_shards, SgError *error);

/* ---- input_read.c ---- */

/* Up to `max_count` events, fewer once they reach `max_bytes`, one is skipped, or the delay is
 * over. If it gives none, `end` says why, or is SG_OK since a live input had none within
 * `patience`. Called by one thread at a time. */
Events *input_read_events(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget);
/* The same, but cut into slices of one interval, which come one after the other. */
EventSlice input_read(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget);
/* The sum of a term for each event as it was read, so that it adds up over batches and shards. */
uint64_t checksum_events(const EventSlice *slice);

#endif

/* A job's inputs, read one after the other as a single series of events. */
#ifndef CORE_IO_INPUT_H
#define CORE_IO_INPUT_H

#include "events.h"
#include "source.h"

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
    Source *first;    /* NULL in a plan without input; its products are the job's */
    Source *current;
    InputPlace place;         /* of the next event */
    uint64_t start, stop;     /* the positions between which the job's events lie */
    uint32_t *rows_per_event; /* of the last read, by product and extent */
    Events *cycle;            /* in SG_MODE_CYCLE: every event, and the first ones again */
    uint32_t cycle_length;
    SgError end; /* SG_OK until there are no more events */
} Input;

void input_init(Input *input, Graph *graph, SgCatalogue *catalogue, const SgOptions *options,
                Budget *condition_budget);
/* Opens the first source. A plan may do without one. */
SgStatus input_open(Input *input, bool is_plan, SgError *error);
/* A source apart from the job's, for the caller to free. */
Source *input_open_source(const Input *input, const char *path, SgError *error);
/* Once the graph is selected: asks for its products, and checks that all inputs agree. */
SgStatus input_connect(Input *input, SgError *error);
/* Fails if a file has grown or shrunk since then, so that its end may have been missed. */
SgStatus input_check_sizes(const Input *input, SgError *error);
/* Goes back to the start if need be, and on to a place in this input, without decoding events. */
SgStatus input_seek(Input *input, InputPlace place, SgError *error);
/* Counts the events, and goes to the start of one of `n_shards` ranges of them. */
SgStatus input_choose_shard(Input *input, uint32_t shard, uint32_t n_shards, SgError *error);
/* Reads everything, so that later reads cycle through it in slices of up to `batch` events. Slices
 * of more than `batch_bytes` may be cut short. */
SgStatus input_hold(Input *input, uint32_t batch, size_t batch_bytes, Budget *budget,
                    SgError *error);
void input_close(Input *input);

/* Makes `current` a fresh source for the input of that index. Returns SG_END if there is none. */
SgStatus input_switch(Input *input, uint64_t index, SgError *error);

typedef struct {
    Events *events; /* a reference for the caller, or NULL if there are no more */
    uint32_t first, count;
} EventSlice;

/* Up to `max_count` events, fewer once they reach `max_bytes` or one is skipped. When it gives
 * none, `end` says why. Called by one thread at a time. */
EventSlice input_read(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget);
/* The sum of a term for each event as it was read, so that it adds up over batches and shards. */
uint64_t checksum_events(const EventSlice *slice);

#endif

/* What a job runs on: its device, threads and memory, with their defaults. */
#ifndef CORE_RUN_RESOURCES_H
#define CORE_RUN_RESOURCES_H

#include "device.h"
#include "gpu_pass.h"
#include "graph/rehearsal.h"

/* Behind a gate that rejects most events, the default batch is up to so many times larger. */
enum { MAX_BATCH_GROWTH = 8 };

/* Shared by all workers. */
typedef struct {
    const Graph *graph;
    bool prefers_gpu, uses_gpu;
    DeviceInfo gpu_info;
    SgError no_gpu;

    /* The memory limit is on `budgets`, in which room is reserved for the others: conditions do not
     * grow, and the scheduler bounds how much input is read ahead. */
    Budget budgets[N_SIDES], constant_budgets[N_SIDES], input_budget;

    /* For copying intervals to the GPU, one at a time. */
    GMutex uploading;
    Stream *upload_stream;
    size_t upload_bytes; /* the most that one took, after the first */
    SgError upload_error;

    GPtrArray *output_checks; /* see checks_plan() */
    bool *waits_for_gpu;      /* by position: the host needs results after this GPU module */
    uint32_t last_gpu_end;    /* the position after the last GPU module */
    GpuStreams *streams;

    uint32_t n_threads, n_workers, n_streams, vector_bits;
    TeamOptions team;
    bool threads_take_turns; /* on the workers, which leave their batches on the GPU meanwhile */
    Helpers *read_helpers;
    uint32_t batch;       /* the most events in one */
    uint32_t first_batch; /* until the events' needs are known */
    bool is_batch_fixed;  /* it is smaller only if memory is short */
    bool skip_failed_events;
    atomic_bool is_cancelled;
} Resources;

/* Sets up the memory for conditions, which the input needs as it opens. */
void resources_init(Resources *resources, const SgOptions *options);
/* Once the modules are prepared: places them on devices, and chooses
 * threads and batch size. It notes these choices in the report. */
SgStatus resources_plan(Resources *resources, Graph *graph, const SgOptions *options,
                        SgReport *report, SgError *error);
/* Gives the GPU the constants that it lacks of an interval. Other batches go on meanwhile. */
SgStatus resources_upload(Resources *resources, Interval *interval, SgError *error);
/* For SG_MODE_CYCLE: input_hold(), in memory that the GPU can copy from. */
SgStatus resources_hold_input(Resources *resources, Input *input, SgError *error);
/* The most events in a batch, if the input has so many bytes for each, and the default is to be
 * `growth` times the plain one. */
uint32_t resources_most_events(const Resources *resources, double event_bytes, uint32_t growth);
void resources_report_peaks(const Resources *resources, SgReport *report);
void resources_clear(Resources *resources);

#endif

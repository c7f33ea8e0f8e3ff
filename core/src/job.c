/* A job: everything else in the core, put together behind the public interface. */
#include "core/src/chain/chain.h"
#include "core/src/graph/conditions.h"
#include "core/src/resume/checkpoint.h"
#include "core/src/resume/parts.h"
#include "core/src/run/scheduler.h"
#include "options.h"

#include <sched.h>
#include <string.h>

enum { DEFAULT_GPU_BATCH = 128, FIRST_GPU_BATCH = 8, DEFAULT_STREAMS = 4 };
#define DEFAULT_MEMORY (UINT64_C(6) << 30)
/* Reading cannot be tried again, so an event this small is read even under a lower limit, and can
 * then be skipped. */
#define ALWAYS_READ_BYTES (UINT64_C(64) << 20)

struct SgJob {
    SgCatalogue *catalogue;
    Graph *graph;
    Input input;
    Sinks sinks;
    Report report;
    Checkpoint checkpoint;
    DeviceInfo gpu;
    SgError no_gpu;

    /* The memory limit is on `budgets`, in which room is reserved for the others: conditions do not
     * grow, and the scheduler bounds how much input is read ahead. */
    Budget budgets[N_SIDES], constant_budgets[N_SIDES], input_budget;
    Arena *constants[N_SIDES];

    SharedResources shared;
    SchedulerPlan plan;
    Scheduler *scheduler; /* from the first batch on */
    atomic_bool is_cancelled;
    SgError end; /* SG_OK while there may be more batches */
};

static uint32_t available_processors(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint32_t)CPU_COUNT(&allowed)
                                                               : g_get_num_processors();
}

static uint32_t widest_vector_bits(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        const bool has_avx512 = __builtin_cpu_supports("avx512vl") &&
                                __builtin_cpu_supports("avx512bw") &&
                                __builtin_cpu_supports("avx512dq");
        return has_avx512 ? 512 : 256;
    }
#endif
    return 128;
}

static SgStatus load_chain(SgJob *job, const SgChain *chain, SgError *error)
{
    job->catalogue = sg_catalogue_open();
    for (guint i = 0; i < chain->plugins->len; i++) {
        const ProgramPlugin *own = &g_array_index(chain->plugins, ProgramPlugin, i);
        if (catalogue_add(job->catalogue, own->plugin, own->user_data, error)) {
            return error_prefix(error, "cannot use plugin %s: ", own->plugin->name);
        }
    }
    Setting *settings = chain_resolve(chain, error);
    job->graph = settings ? graph_new(settings, job->catalogue, error) : NULL;
    return job->graph ? SG_OK : error->status;
}

/* Starts CUDA only if a module would use it. A plan shows a wish for the GPU without one. */
static SgStatus choose_devices(SgJob *job, const SgOptions *options, bool *prefers_gpu,
                               SgError *error)
{
    bool needs_gpu = options->device == SG_DEVICE_GPU;
    bool would_use_gpu = false;
    for (guint i = 0; i < job->graph->event_modules->len; i++) {
        const Module *module = job->graph->event_modules->pdata[i];
        needs_gpu |= module->device == SG_DEVICE_GPU;
        would_use_gpu |= options->device == SG_DEVICE_AUTO && module->device == SG_DEVICE_AUTO &&
                         module->plugin->table.produce_gpu;
    }
    *prefers_gpu = options->device == SG_DEVICE_GPU;
    if (!needs_gpu && !would_use_gpu) {
        if (options->device == SG_DEVICE_AUTO) {
            job->report.public.no_gpu_reason = "no module here has a GPU method to use";
        }
        return SG_OK;
    }
    const SgStatus status = device_open(options->gpu, &job->gpu, &job->no_gpu);
    if (status == SG_OK) {
        *prefers_gpu = options->device != SG_DEVICE_CPU;
    } else if (status == SG_INVALID || (needs_gpu && options->mode != SG_MODE_PLAN)) {
        *error = job->no_gpu;
        return error_prefix(error, "the GPU was asked for, but ");
    } else {
        job->report.public.no_gpu_reason = job->no_gpu.message;
    }
    return SG_OK;
}

static uint64_t memory_limit(const SgOptions *options)
{
    return options->memory ? options->memory : DEFAULT_MEMORY;
}

static void init_budget(Budget *budget, MemoryKind kind, uint64_t limit, const SgOptions *options)
{
    budget_init(budget, kind, limit);
    if (limit == UINT64_MAX) {
        budget->max_event_bytes = MAX(memory_limit(options), ALWAYS_READ_BYTES);
    }
    budget->poison = options->poison;
    budget->poison_byte = options->poison_byte;
    budget->starve = options->starve;
}

static bool has_cpu_module(const Graph *graph)
{
    for (guint i = 0; i < graph->event_modules->len; i++) {
        if (((const Module *)graph->event_modules->pdata[i])->side == HOST) {
            return true;
        }
    }
    return false;
}

static void plan_resources(SgJob *job, const SgOptions *options, bool uses_gpu)
{
    SgReport *report = &job->report.public;
    const uint32_t threads =
        host_affordable_threads(options->threads ? options->threads : available_processors());
    const uint32_t streams = host_affordable_threads(
        options->streams ? options->streams : MIN(DEFAULT_STREAMS, threads));
    const bool needs_helpers = uses_gpu && threads > 1 && has_cpu_module(job->graph);
    report->streams = uses_gpu ? streams : 0;
    report->threads = !uses_gpu || needs_helpers ? threads : streams;
    /* One event at a time keeps a CPU thread's data in its cache. */
    report->batch = options->batch ? options->batch : uses_gpu ? DEFAULT_GPU_BATCH : 1;
    report->vector_bits =
        MIN(options->vector_bits ? options->vector_bits : 512, widest_vector_bits());
    if (options->mode == SG_MODE_PLAN) {
        return;
    }
    const uint64_t memory = memory_limit(options);
    const MemoryKind host_kind = uses_gpu ? MEMORY_PINNED : MEMORY_HOST;
    init_budget(&job->budgets[HOST], host_kind, memory, options);
    init_budget(&job->budgets[DEVICE], MEMORY_DEVICE, memory, options);
    init_budget(&job->input_budget, host_kind, UINT64_MAX, options);
    job->shared = (SharedResources){
        job->graph,
        {&job->budgets[HOST], uses_gpu ? &job->budgets[DEVICE] : NULL},
        needs_helpers ? helpers_new(threads, &job->budgets[HOST]) : NULL,
        report->vector_bits,
        report->batch,
        &job->is_cancelled,
    };
    job->plan = (SchedulerPlan){
        .shared = &job->shared,
        .input = &job->input,
        .input_budget = &job->input_budget,
        .n_workers = uses_gpu ? streams : threads,
        .batch = report->batch,
        .first_batch = options->batch || !uses_gpu ? report->batch : FIRST_GPU_BATCH,
        .gpu = options->gpu,
        .skip_failed_events = options->skip_failed_events,
    };
}

static SgStatus open_input(SgJob *job, const SgOptions *options, SgError *error)
{
    input_init(&job->input, job->graph, job->catalogue, options, &job->constant_budgets[HOST]);
    if (options->mode == SG_MODE_MERGE &&
        parts_check(&job->input, &job->checkpoint.record, error)) {
        return error->status;
    }
    return input_open(&job->input, options->mode == SG_MODE_PLAN, error);
}

/* Brings the input to the first event, and opens the sinks. */
static SgStatus get_ready(SgJob *job, const SgOptions *options, SgError *error)
{
    SgReport *report = &job->report.public;
    if (options->mode != SG_MODE_CYCLE) {
        const SgStatus status = checkpoint_open(&job->checkpoint, &job->input, &job->sinks,
                                                &job->report, options, error);
        job->end.status = job->checkpoint.has_nothing_to_do ? SG_END : SG_OK;
        return status;
    }
    if ((options->n_shards > 1 &&
         input_choose_shard(&job->input, options->shard, options->n_shards, error)) ||
        input_hold(&job->input, report->batch, &job->input_budget, error)) {
        return error->status;
    }
    report->events_cycled = job->input.cycle_length;
    return SG_OK;
}

static SgStatus set_up(SgJob *job, const SgChain *chain, const SgOptions *options, SgError *error)
{
    bool prefers_gpu = false;
    if (load_chain(job, chain, error) || open_input(job, options, error) ||
        graph_select(job->graph, job->input.first ? job->input.first->products : NULL, options,
                     error) ||
        input_connect(&job->input, error) ||
        sinks_init(&job->sinks, job->graph, job->catalogue, options, error) ||
        conditions_prepare(job->graph, job->constants[HOST], error) ||
        choose_devices(job, options, &prefers_gpu, error)) {
        return error->status;
    }
    const bool uses_gpu = graph_place(job->graph, prefers_gpu);
    SgReport *report = &job->report.public;
    report_init(&job->report, job->graph, job->input.first, job->sinks.writer, prefers_gpu);
    plan_resources(job, options, uses_gpu);
    if (uses_gpu && *job->gpu.name) {
        report->gpu_name = job->gpu.name;
        report->gpu_driver_version = job->gpu.driver_version;
        report->gpu_runtime_version = job->gpu.runtime_version;
    }
    if (options->mode == SG_MODE_PLAN) {
        job->end.status = SG_END;
        return SG_OK;
    }
    if (uses_gpu && conditions_upload(job->graph, job->constants[DEVICE], error)) {
        return error->status;
    }
    return get_ready(job, options, error);
}

SgJob *sg_job_open(const SgChain *chain, const SgOptions *options, SgError *error)
{
    SgOptions own;
    if (options_adopt(&own, options, error)) {
        return NULL;
    }
    SgJob *job = g_new0(SgJob, 1);
    for (Side side = HOST; side < N_SIDES; side++) {
        init_budget(&job->constant_budgets[side], side == HOST ? MEMORY_HOST : MEMORY_DEVICE,
                    UINT64_MAX, &own);
        job->constants[side] = arena_take(&job->constant_budgets[side]);
        job->constants[side]->exact = true;
    }
    if (set_up(job, chain, &own, error)) {
        sg_job_close(job);
        return NULL;
    }
    return job;
}

/* Each later input brings its conditions again, as it did when the job checked it. */
static void reserve_for_conditions(SgJob *job)
{
    const Budget *host = &job->constant_budgets[HOST];
    const bool has_later_input = g_strv_length(job->input.paths) > 1 && !job->input.cycle;
    job->budgets[HOST].reserved = has_later_input ? host->peak : host->used;
    job->budgets[DEVICE].reserved = job->constant_budgets[DEVICE].used;
}

static SgStatus next_batch(SgJob *job, Batch **batch, SgError *error)
{
    if (job->is_cancelled) {
        return error_set(error, SG_CANCELLED, "the job was cancelled");
    }
    if (job->shared.budgets[DEVICE]) {
        device_use(job->plan.gpu);
    }
    if (!job->scheduler) {
        reserve_for_conditions(job);
        job->scheduler = scheduler_new(&job->plan);
    }
    if (checkpoint_store_if_due(&job->checkpoint, error) ||
        scheduler_next(job->scheduler, batch, error)) {
        return error->status;
    }
    if (sinks_write(&job->sinks, &(*batch)->public, error)) {
        batch_free(*batch);
        return error->status;
    }
    SgReport *report = &job->report.public;
    report_add_batch(&job->report, *batch);
    checkpoint_add_batch(&job->checkpoint, *batch);
    report->peak_host_bytes =
        job->budgets[HOST].peak + job->constant_budgets[HOST].used + job->input_budget.peak;
    report->peak_device_bytes = job->budgets[DEVICE].peak + job->constant_budgets[DEVICE].used;
    return SG_OK;
}

SgStatus sg_job_next(SgJob *job, const SgBatch **batch, SgError *error)
{
    *batch = NULL;
    if (job->end.status == SG_OK) {
        Batch *next = NULL;
        if (next_batch(job, &next, &job->end) == SG_OK) {
            job->end.status = SG_OK;
            *batch = &next->public;
            return SG_OK;
        }
        g_clear_pointer(&job->scheduler, scheduler_free);
        const bool complete = job->end.status == SG_END;
        if (checkpoint_close(&job->checkpoint, complete, error)) {
            if (complete) {
                job->end = *error;
            } else if (!strstr(job->end.message, error->message)) {
                error_append(&job->end, "; and then: %s", error->message);
            }
        }
    }
    *error = job->end;
    return error->status;
}

void sg_job_release(G_GNUC_UNUSED SgJob *job, const SgBatch *batch)
{
    if (batch) {
        batch_free((Batch *)batch);
    }
}

void sg_job_cancel(SgJob *job)
{
    job->is_cancelled = true;
}

const SgReport *sg_job_report(const SgJob *job)
{
    return &job->report.public;
}

void sg_job_close(SgJob *job)
{
    if (!job) {
        return;
    }
    scheduler_free(job->scheduler);
    helpers_free(job->shared.helpers);
    checkpoint_clear(&job->checkpoint);
    sinks_clear(&job->sinks);
    report_clear(&job->report);
    if (job->graph) {
        conditions_clear(job->graph);
    }
    input_close(&job->input);
    graph_free(job->graph);
    for (Side side = HOST; side < N_SIDES; side++) {
        arena_give_back(job->constants[side]);
        budget_clear(&job->constant_budgets[side]);
        budget_clear(&job->budgets[side]);
    }
    budget_clear(&job->input_budget);
    sg_catalogue_close(job->catalogue);
    g_free(job);
}

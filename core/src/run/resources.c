#include "resources.h"

#include "gpu_copy.h"

#include <sched.h>

enum { DEFAULT_GPU_BATCH = 128, FIRST_GPU_BATCH = 8, DEFAULT_STREAMS = 4 };
#define DEFAULT_MEMORY (UINT64_C(6) << 30)
/* Reading cannot be tried again, so an event this small is read even under a lower limit, and can
 * then be skipped. */
#define ALWAYS_READ_BYTES (UINT64_C(64) << 20)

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
    budget->driver = (GpuAllocator){options->gpu, device_allocate, device_free, stream_fill};
    budget->poison = options->poison;
    budget->poison_byte = options->poison_byte;
    budget->starve = options->starve;
}

void resources_init(Resources *resources, const SgOptions *options)
{
    resources->gpu = options->gpu;
    resources->skip_failed_events = options->skip_failed_events;
    for (Side side = HOST; side < N_SIDES; side++) {
        Budget *budget = &resources->constant_budgets[side];
        init_budget(budget, side == HOST ? MEMORY_HOST : MEMORY_DEVICE, UINT64_MAX, options);
        resources->constants[side] = arena_take(budget);
        resources->constants[side]->exact = true;
    }
}

/* Starts CUDA only if a module would use it. A plan shows a wish for the GPU without one. */
static SgStatus choose_device(Resources *resources, const SgOptions *options, SgReport *report,
                              SgError *error)
{
    const GPtrArray *modules = resources->graph->event_modules;
    bool needs_gpu = options->device == SG_DEVICE_GPU;
    bool would_use_gpu = false;
    for (guint i = 0; i < modules->len; i++) {
        const Module *module = modules->pdata[i];
        needs_gpu |= module->device == SG_DEVICE_GPU;
        would_use_gpu |= options->device == SG_DEVICE_AUTO && module->device == SG_DEVICE_AUTO &&
                         module->plugin->table.produce_gpu;
    }
    resources->prefers_gpu = options->device == SG_DEVICE_GPU;
    if (!needs_gpu && !would_use_gpu) {
        if (options->device == SG_DEVICE_AUTO) {
            report->no_gpu_reason = "no module here has a GPU method to use";
        }
        return SG_OK;
    }
    const SgStatus status = device_open(options->gpu, &resources->gpu_info, &resources->no_gpu);
    if (status == SG_OK) {
        resources->prefers_gpu = options->device != SG_DEVICE_CPU;
    } else if (status == SG_INVALID || (needs_gpu && options->mode != SG_MODE_PLAN)) {
        *error = resources->no_gpu;
        return error_prefix(error, "the GPU was asked for, but ");
    } else {
        report->no_gpu_reason = resources->no_gpu.message;
    }
    return SG_OK;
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

SgStatus resources_plan(Resources *resources, Graph *graph, const SgOptions *options,
                        SgReport *report, SgError *error)
{
    resources->graph = graph;
    if (choose_device(resources, options, report, error)) {
        return error->status;
    }
    const bool uses_gpu = resources->uses_gpu = graph_place(graph, resources->prefers_gpu);
    if (uses_gpu && *resources->gpu_info.name) {
        report->gpu_name = resources->gpu_info.name;
        report->gpu_driver_version = resources->gpu_info.driver_version;
        report->gpu_runtime_version = resources->gpu_info.runtime_version;
    }
    const uint32_t threads =
        host_affordable_threads(options->threads ? options->threads : available_processors());
    const uint32_t streams = host_affordable_threads(
        options->streams ? options->streams : MIN(DEFAULT_STREAMS, threads));
    const bool needs_helpers = uses_gpu && threads > 1 && has_cpu_module(graph);
    report->streams = uses_gpu ? streams : 0;
    report->threads = !uses_gpu || needs_helpers ? threads : streams;
    resources->n_workers = uses_gpu ? streams : threads;
    /* One event at a time keeps a CPU thread's data in its cache. */
    resources->batch = report->batch = options->batch ? options->batch
                                       : uses_gpu     ? DEFAULT_GPU_BATCH
                                                      : 1;
    resources->first_batch = options->batch || !uses_gpu ? report->batch : FIRST_GPU_BATCH;
    resources->vector_bits = report->vector_bits =
        MIN(options->vector_bits ? options->vector_bits : 512, widest_vector_bits());
    if (options->mode == SG_MODE_PLAN) {
        return SG_OK;
    }
    const MemoryKind host_kind = uses_gpu ? MEMORY_PINNED : MEMORY_HOST;
    init_budget(&resources->budgets[HOST], host_kind, memory_limit(options), options);
    init_budget(&resources->budgets[DEVICE], MEMORY_DEVICE, memory_limit(options), options);
    init_budget(&resources->input_budget, host_kind, UINT64_MAX, options);
    resources->helpers = needs_helpers ? helpers_new(threads, &resources->budgets[HOST]) : NULL;
    return uses_gpu ? conditions_upload(graph, resources->constants[DEVICE], error) : SG_OK;
}

void resources_report_peaks(const Resources *resources, SgReport *report)
{
    report->peak_host_bytes = resources->budgets[HOST].peak + resources->input_budget.peak +
                              resources->constant_budgets[HOST].used;
    report->peak_device_bytes =
        resources->budgets[DEVICE].peak + resources->constant_budgets[DEVICE].used;
}

void resources_clear(Resources *resources)
{
    helpers_free(resources->helpers);
    for (Side side = HOST; side < N_SIDES; side++) {
        arena_give_back(resources->constants[side]);
        budget_clear(&resources->constant_budgets[side]);
        budget_clear(&resources->budgets[side]);
    }
    budget_clear(&resources->input_budget);
}

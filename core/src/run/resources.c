#include "resources.h"

#include "checks.h"
#include "gpu_copy.h"

#include <sched.h>

/* Events in a batch on a GPU, by default: at first, and then at least and at most. */
enum { FIRST_GPU_BATCH = 8, LEAST_GPU_BATCH = 32, DEFAULT_GPU_BATCH = 512 };
/* With fewer streams the GPU idles during copies. More share its memory, and so get smaller
 * batches. */
enum { DEFAULT_STREAMS = 6, THREADS_TO_FEED_GPU = 4 };
/* So much input keeps a GPU busy. More would only take longer to pin and to fill. */
#define INPUT_BYTES_PER_BATCH 32e6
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
    budget->driver = device_driver(options->gpu);
    budget->poison = options->poison;
    budget->poison_byte = options->poison_byte;
    budget->starve = options->starve;
}

void resources_init(Resources *resources, const SgOptions *options)
{
    resources->skip_failed_events = options->skip_failed_events;
    g_mutex_init(&resources->uploading);
    for (Side side = HOST; side < N_SIDES; side++) {
        Budget *budget = &resources->constant_budgets[side];
        init_budget(budget, side == HOST ? MEMORY_HOST : MEMORY_DEVICE, UINT64_MAX, options);
    }
}

/* Whether the module runs on the GPU, if there is one. */
static bool wants_gpu(const Module *module, const SgOptions *options)
{
    const SgDevice wish = module->device == SG_DEVICE_AUTO ? options->device : module->device;
    return wish != SG_DEVICE_CPU && module->plugin->table.produce_gpu;
}

/* Starts CUDA only if a module would use it. A plan shows a wish for the GPU without one. */
static SgStatus choose_device(Resources *resources, const SgOptions *options, SgReport *report,
                              SgError *error)
{
    const GPtrArray *modules = resources->graph->event_modules;
    bool needs_gpu = options->device == SG_DEVICE_GPU;
    g_autoptr(GPtrArray) plugins = g_ptr_array_new();
    for (guint i = 0; i < modules->len; i++) {
        const Module *module = modules->pdata[i];
        needs_gpu |= module->device == SG_DEVICE_GPU;
        if (wants_gpu(module, options)) {
            g_ptr_array_add(plugins, (void *)&module->plugin->table);
        }
    }
    resources->prefers_gpu = options->device == SG_DEVICE_GPU;
    if (!needs_gpu && plugins->len == 0) {
        if (options->device == SG_DEVICE_AUTO) {
            report->no_gpu_reason = "no module here has a GPU method to use";
        }
        return SG_OK;
    }
    const SgStatus status =
        device_open(options->gpu, plugins, &resources->gpu_info, &resources->no_gpu);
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

static bool comes_from_gpu(const Product *product, uint32_t first)
{
    return product->side == DEVICE && product->producer->position >= first;
}

/* Whether a CPU module, or its gate, needs a product that a GPU module at `first` or later makes.
 */
static bool reads_from_gpu(const Menu *menu, const Module *module, uint32_t first)
{
    bool reads = false;
    for (guint i = 0; i < module->inputs->len; i++) {
        const Binding *binding = wire_at(module->inputs, i)->binding;
        reads |= binding && comes_from_gpu(binding->product, first);
    }
    const Gate *gate = menu_gate(menu, module);
    for (guint i = 0; gate && i < gate->tested->len; i++) {
        reads |= comes_from_gpu(gate->tested->pdata[i], first);
    }
    return reads;
}

/* What a placed graph asks of the workers. */
typedef struct {
    bool has_cpu_module;
    bool has_untrusted_gpu_module, has_gated_gpu_module;
    bool holds_stream_on_cpu; /* a CPU module runs between two runs of GPU modules */
    uint32_t n_waits;
} Workload;

/* A worker waits for the GPU as late as it can: before a module or a check needs its results. */
static Workload plan_waits(Resources *resources)
{
    const GPtrArray *modules = resources->graph->event_modules;
    Workload load = {0};
    bool *waits = resources->waits_for_gpu = g_new0(bool, modules->len + 1);
    uint32_t n_done = 0, gpu_end = 0;
    for (uint32_t i = 0; i <= modules->len; i++) {
        const Module *module = i < modules->len ? modules->pdata[i] : NULL;
        if (module && module->side == DEVICE) {
            gpu_end = resources->last_gpu_end = i + 1;
            load.has_untrusted_gpu_module |= !module->plugin->table.is_trusted;
            load.has_gated_gpu_module |= menu_gate(resources->graph->menu, module) != NULL;
        }
        if (gpu_end > n_done &&
            (!module || ((const GPtrArray *)resources->output_checks->pdata[i])->len > 0 ||
             (module->side == HOST && reads_from_gpu(resources->graph->menu, module, n_done)))) {
            waits[gpu_end - 1] = true;
            n_done = gpu_end;
            load.n_waits++;
        }
        load.has_cpu_module |= module && module->side == HOST;
    }
    for (uint32_t i = 0, n_waits = 0; i < resources->last_gpu_end; n_waits += waits[i++]) {
        load.holds_stream_on_cpu |=
            n_waits > 0 && ((const Module *)modules->pdata[i])->side == HOST;
    }
    return load;
}

/* With CPU modules, each thread has a worker, and they take turns on the streams. Without any, a
 * few threads take turns on the workers. Streams tend to finish together, so there are spare
 * workers, with batches ready. */
static void choose_threads(Resources *resources, Workload load, const SgOptions *options,
                           SgReport *report)
{
    const uint32_t threads =
        host_affordable_threads(options->threads ? options->threads : available_processors());
    const uint32_t usual = load.holds_stream_on_cpu ? threads : DEFAULT_STREAMS;
    const uint32_t streams = !resources->uses_gpu ? 0 : options->streams ? options->streams : usual;
    const bool reads = options->mode != SG_MODE_CYCLE;
    const bool take_turns = resources->threads_take_turns =
        resources->uses_gpu && !load.has_cpu_module;
    const uint32_t useful = reads || options->threads ? streams : MIN(streams, THREADS_TO_FEED_GPU);
    resources->n_threads = take_turns ? MIN(threads, useful) : threads;
    resources->n_workers = !take_turns ? threads : streams + streams / 2;
    resources->n_streams = report->streams = MIN(streams, resources->n_workers);
    resources->read_helpers = helpers_new(threads - 1);
    report->threads = reads ? threads : resources->n_threads;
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
    resources->output_checks = checks_plan(graph, options->poison && options->starve);
    const Workload load = plan_waits(resources);
    choose_threads(resources, load, options, report);
    const uint32_t growth = load.has_gated_gpu_module ? MAX_BATCH_GROWTH : 1;
    /* One event at a time keeps a CPU thread's data in its cache. */
    resources->batch = report->batch = options->batch ? options->batch
                                       : uses_gpu     ? growth * DEFAULT_GPU_BATCH
                                                      : 1;
    resources->is_batch_fixed = options->batch || !uses_gpu;
    resources->first_batch = resources->is_batch_fixed ? resources->batch
                             : load.has_cpu_module     ? 1
                                                       : FIRST_GPU_BATCH;
    resources->team = (TeamOptions){options->team_size, options->isolates_team};
    resources->vector_bits = report->vector_bits =
        MIN(options->vector_bits ? options->vector_bits : 512, widest_vector_bits());
    if (options->mode == SG_MODE_PLAN) {
        return SG_OK;
    }
    init_budget(&resources->budgets[HOST], MEMORY_HOST, memory_limit(options), options);
    init_budget(&resources->budgets[DEVICE], MEMORY_DEVICE, memory_limit(options), options);
    init_budget(&resources->input_budget, MEMORY_HOST, UINT64_MAX, options);
    if (!uses_gpu) {
        return SG_OK;
    }
    /* Pinning or allocating a chunk takes a millisecond, however small it is. */
    for (Side side = HOST; side < N_SIDES; side++) {
        resources->budgets[side].smallest_chunk = MIN(HUGE_PAGE, memory_limit(options) / 1024);
    }
    /* Launches matter only to a lone batch, which has nothing to hide them behind. */
    const bool may_record = resources->n_workers == 1 && load.n_waits == 1 &&
                            !load.has_untrusted_gpu_module && !options->poison &&
                            !options->starve && !device_launches_block();
    resources->streams =
        gpu_streams_new(graph, &resources->budgets[DEVICE], resources->n_streams, may_record);
    return SG_OK;
}

/* Freeing GPU memory waits for all streams, so later intervals take turns on a few arenas. */
static void upload(Resources *resources, const Interval *interval)
{
    Budget *budget = &resources->constant_budgets[DEVICE];
    device_use(budget->driver.gpu);
    g_autoptr(SharedArena) memory = shared_arena_new(budget);
    Arena *arena = memory->arena;
    arena->exact = !resources->upload_stream;
    if (arena->exact) {
        resources->upload_stream = stream_new(0);
    } else {
        arena_expect(arena, resources->upload_bytes);
    }
    arena->stream = resources->upload_stream;
    interval_upload(interval, memory, &resources->upload_error);
    resources->upload_bytes = arena->exact ? 0 : MAX(resources->upload_bytes, arena->peak_live);
}

SgStatus resources_upload(Resources *resources, Interval *interval, SgError *error)
{
    if (!resources->streams || interval->is_uploaded) {
        return SG_OK;
    }
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&resources->uploading);
    if (resources->upload_error.status == SG_OK && !interval->is_uploaded) {
        upload(resources, interval);
    }
    if (resources->upload_error.status != SG_OK) {
        *error = resources->upload_error;
        return error->status;
    }
    interval->is_uploaded = true;
    return SG_OK;
}

SgStatus resources_hold_input(Resources *resources, Input *input, SgError *error)
{
    const size_t bytes =
        resources->is_batch_fixed ? SIZE_MAX : (size_t)(MAX_BATCH_GROWTH * INPUT_BYTES_PER_BATCH);
    if (input_check_rereadable(input, "cycled", error) ||
        input_hold(input, resources->batch, bytes, &resources->input_budget, error)) {
        return error->status;
    }
    if (resources->uses_gpu) {
        arena_pin(input->cycle->arena);
    }
    return SG_OK;
}

uint32_t resources_most_events(const Resources *resources, double event_bytes, uint32_t growth)
{
    const double plain = MIN(INPUT_BYTES_PER_BATCH / MAX(event_bytes, 1), DEFAULT_GPU_BATCH);
    const double enough = MAX(growth * plain, LEAST_GPU_BATCH);
    return resources->is_batch_fixed ? resources->batch : (uint32_t)MIN(enough, resources->batch);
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
    g_clear_pointer(&resources->streams, gpu_streams_free);
    g_clear_pointer(&resources->upload_stream, stream_free);
    g_mutex_clear(&resources->uploading);
    g_free(resources->waits_for_gpu);
    g_clear_pointer(&resources->read_helpers, helpers_free);
    g_clear_pointer(&resources->output_checks, g_ptr_array_unref);
    for (Side side = HOST; side < N_SIDES; side++) {

        budget_clear(&resources->constant_budgets[side]);
        budget_clear(&resources->budgets[side]);
    }
    budget_clear(&resources->input_budget);
}

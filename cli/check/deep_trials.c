#include "cli/check/deep.h"

#include "cli/lib/difference.h"

#include <string.h>

/* A playlist is an order of events: '>' is all events of the input, '<' the same backwards, '0' the
 * first one, and '_' an empty one. */
#define IN_ORDER ">"
#define MIXED "0_>_"

enum { ALL_EVENTS = 1024 }; /* as a batch's size */

typedef struct {
    const char *name;
    const char *hint; /* the usual cause of a failure */
    const char *playlist;
    /* What differs from a plain run, which has one thread, single events and 128-bit vectors. */
    SgOptions options;
    bool leaves_optional_outputs;
} Trial;

#define UNWRITTEN                                                                                  \
    "an output or scratch element that is never written, or a pointer kept across sg_resize()"
#define POISON(byte) .poison = true, .poison_byte = (byte)
#define ON_GPU .device = SG_DEVICE_GPU

static const Trial plain_run = {"a plain CPU run", NULL, IN_ORDER};
static const Trial empty_run = {"an empty event", "reading a row of an input that has none", "_"};
static const Trial reading_back = {"reading its outputs back",
                                   "a division by 0, an overflow, or an index of the wrong input",
                                   IN_ORDER};

/* Each adds one difficulty to those before it, so the first to fail points at the cause. */
static const Trial module_trials[] = {
    {"the events again, backwards", "state kept between events, or memory that is never written",
     "_<"},
    {"memory filled with 0xFF", UNWRITTEN, IN_ORDER, {POISON(0xFF)}},
    {"memory filled with 0x5A", UNWRITTEN, IN_ORDER, {POISON(0x5A)}},
    {"busy, empty and busy events in one batch",
     "reading or writing outside the event's rows",
     MIXED,
     {.batch = ALL_EVENTS}},
    {"forced overflow, in batches of 2",
     "a pointer kept across sg_resize(), or rows beyond its count",
     MIXED,
     {.batch = 2, .starve = true, POISON(0)}},
    {"4 threads",
     "memory shared between threads, such as a static variable",
     MIXED,
     {.threads = 4}},
    {"256-bit vectors", "code that depends on call->vector_bits", IN_ORDER, {.vector_bits = 256}},
    {"512-bit vectors", "code that depends on call->vector_bits", IN_ORDER, {.vector_bits = 512}},
    {"a team of 13, in shuffled orders",
     "a missing sg_wait(), a race between rounds, or a sum that does not use SG_SUM",
     IN_ORDER "_",
     {.team_size = 13, POISON(0)}},
    {"a team of 5, whose members see each other's writes only when they wait",
     "rounds that change the same element without sg_add_to(), or a missing sg_wait()",
     IN_ORDER,
     {.team_size = 5, .isolates_team = true, POISON(0)}},
    {"without its optional outputs", "writing to an output without asking sg_is_bound()", IN_ORDER,
     .leaves_optional_outputs = true},
    {"the GPU",
     "methods that differ: libm, fused multiply-add, the order of sums or rows, or an element that "
     "is never written",
     IN_ORDER,
     {ON_GPU}},
    {"the GPU, empty events",
     "a count that is not reported for an event without rows",
     "___0",
     {ON_GPU, .batch = 2}},
    {"the GPU, busy, empty and busy events in one batch",
     "confusing rows of the event with rows of the batch; see sg_gpu_first()",
     MIXED,
     {ON_GPU, .batch = ALL_EVENTS}},
    {"the GPU, memory filled with 0xFF",
     "an output or scratch element that is never written",
     IN_ORDER,
     {ON_GPU, .batch = 2, POISON(0xFF)}},
    {"the GPU, memory filled with 0x5A",
     "an output or scratch element that is never written",
     IN_ORDER,
     {ON_GPU, .batch = 3, POISON(0x5A)}},
    {"the GPU, forced overflow",
     "a kernel that does not begin with sg_gpu_stopped(), or that cuts its rows to the capacity",
     MIXED,
     {ON_GPU, .batch = 2, .threads = 2, .starve = true, POISON(0)}},
};

static const Trial chain_trials[] = {
    {"all modules, 4 threads and batches of 2",
     "a module that writes outside its own memory",
     IN_ORDER,
     {.threads = 4, .batch = 2, .vector_bits = 512}},
    {"all modules, the GPU, forced overflow",
     "a kernel that does not begin with sg_gpu_stopped(), or a wrong first_item in an input",
     IN_ORDER,
     {ON_GPU, .batch = ALL_EVENTS, .threads = 2, .starve = true, POISON(0xFF)}},
};

/* NULL for a module in Python, which has one output. */
static const SgPlugin *plugin_of(const DeepCheck *check, const SgModuleReport *module)
{
    SgError error;
    return sg_catalogue_plugin(check->catalogue, module->plugin, &error);
}

static void name_subject(const DeepCheck *check, int32_t position)
{
    const SgModuleReport *module = check->plan->modules[position];
    g_snprintf(check->progress->subject, sizeof check->progress->subject, "Module '%s' (plugin %s)",
               module->label, module->plugin);
}

static void set_playlist(Recording *recording, const char *pattern)
{
    const uint32_t empty = recording->source_ids->len;
    GArray *events = g_array_set_size(recording->playlist, 0);
    for (const char *part = pattern; *part; part++) {
        const uint32_t count = *part == '>' || *part == '<' ? empty : 1;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t event = *part == '_' ? empty : *part == '<' ? empty - 1 - i : i;
            g_array_append_val(events, event);
        }
    }
}

/* The products to take from the recording: those of the input and of the modules before `first`. */
static GPtrArray *reused_labels(const DeepCheck *check, int32_t first)
{
    GPtrArray *labels = g_ptr_array_new();
    for (guint i = 0; i < check->recording.products->len; i++) {
        const Recorded *recorded = check->recording.products->pdata[i];
        if (recorded->maker == FROM_INPUT
                ? g_strv_contains(check->plan->read, recorded->product.label)
                : recorded->maker < first) {
            g_ptr_array_add(labels, (void *)recorded->product.label);
        }
    }
    g_ptr_array_add(labels, NULL);
    return labels;
}

/* A job in which the modules from `first` on make the labels in `keep`. */
static SgJob *open_trial(DeepCheck *check, const Trial *trial, int32_t first, const GPtrArray *keep,
                         SgError *error)
{
    check->progress->trial = trial->name;
    check->progress->hint = trial->hint;
    check->recording.first_module = first;
    set_playlist(&check->recording, trial->playlist);
    g_autoptr(GPtrArray) reuse = reused_labels(check, first);
    SgOptions options = trial->options;
    options.size = sizeof options;
    options.max_events = UINT64_MAX;
    options.overwrite = true; /* the sinks are muted, so their files may exist */
    options.keep = (const char *const *)keep->pdata;
    options.reuse = (const char *const *)reuse->pdata;
    options.device = options.device == SG_DEVICE_GPU ? SG_DEVICE_GPU : SG_DEVICE_CPU;
    options.gpu = check->options->job.gpu;
    options.memory = check->options->job.memory;
    options.threads = MAX(options.threads, 1);
    options.batch = CLAMP(options.batch, 1, check->recording.playlist->len);
    options.vector_bits = MAX(options.vector_bits, 128);
    return sg_job_open(check->chain, &options, error);
}

/* Whether, in this trial, a module whose bits may vary runs before the one at `position`, and
 * feeds it. */
static bool has_varying_input(const DeepCheck *check, int32_t position)
{
    const SgModuleReport *module = check->plan->modules[position];
    for (int32_t earlier = MAX(check->recording.first_module, 0); earlier < position; earlier++) {
        const SgModuleReport *source = check->plan->modules[earlier];
        for (uint32_t i = 0; i < module->n_inputs; i++) {
            if (g_strcmp0(module->inputs[i]->from, source->label) == 0 &&
                (source->bits_may_vary || has_varying_input(check, earlier))) {
                return true;
            }
        }
    }
    return false;
}

/* Records one event of a module's output if it is new, and else compares it with the record. */
static int take_result(DeepCheck *check, const SgProduct *product, uint32_t event_in_batch,
                       uint32_t event, int32_t last_module)
{
    Recording *recording = &check->recording;
    Recorded *recorded = recording_find(recording, product->label, last_module + 1);
    if (check->progress->trial == plain_run.name && (!recorded || recorded->maker != last_module)) {
        recorded = recording_add(recording, product, last_module);
    }
    if (event + 1 == recorded->row_offsets->len) {
        recorded_append(recorded, product, event_in_batch);
        return EXIT_DONE;
    }
    const int32_t maker = recorded->maker;
    const bool may_vary = maker != FROM_INPUT && check->plan->modules[maker]->bits_may_vary;
    g_autofree char *difference = first_large_difference(
        product, event_in_batch, &recorded->product, event, may_vary ? DEEP_TOLERANCE : 0);
    if (!difference || (maker != FROM_INPUT && has_varying_input(check, maker))) {
        return EXIT_DONE;
    }
    g_autofree char *place = product->schema->kind == SG_CONDITION ? g_strdup("the conditions")
                             : event == recording->source_ids->len
                                 ? g_strdup("the empty event")
                                 : g_strdup_printf("event %u", event);
    g_autofree char *what = g_strdup_printf("in %s, %s of a plain CPU run", place, difference);
    name_subject(check, MAX(recorded->maker, 0));
    return deep_fault(check->progress, what);
}

static int take_batch(DeepCheck *check, const SgBatch *batch, int32_t last_module)
{
    int status = EXIT_DONE;
    for (uint32_t p = 0; p < batch->n_products && !status; p++) {
        for (uint32_t e = 0; e < batch->n_events && !status; e++) {
            const uint32_t event =
                g_array_index(check->recording.playlist, uint32_t, batch->ids[e]);
            status = take_result(check, batch->products[p], e, event, last_module);
        }
    }
    return status;
}

/* The library numbers events by their position in the playlist; the user knows the input's. */
static int job_failed(const DeepCheck *check, const SgError *error)
{
    static const char prefix[] = "event ";
    char *rest = (char *)error->message;
    const uint64_t position = g_str_has_prefix(rest, prefix)
                                  ? g_ascii_strtoull(rest + strlen(prefix), &rest, 10)
                                  : UINT64_MAX;
    if (position >= check->recording.playlist->len || !strchr(rest, ':')) {
        return deep_fault(check->progress, error->message);
    }
    const uint32_t event = g_array_index(check->recording.playlist, uint32_t, position);
    g_autofree char *what = event == check->recording.source_ids->len
                                ? g_strconcat("the empty event", strchr(rest, ':'), NULL)
                                : g_strdup_printf("event %u%s", event, strchr(rest, ':'));
    return deep_fault(check->progress, what);
}

/* `keep`, which is ended by NULL, is made by the modules from `first` to `last`. */
static int run_trial(DeepCheck *check, const Trial *trial, int32_t first, int32_t last,
                     const GPtrArray *keep)
{
    SgError error;
    g_autoptr(SgJob) job = open_trial(check, trial, first, keep, &error);
    if (!job) {
        return job_failed(check, &error);
    }
    int status = EXIT_DONE;
    const SgReport *report = sg_job_report(job);
    for (uint32_t p = 0; p < report->n_conditions && !status; p++) {
        if (g_strv_contains((const char *const *)keep->pdata, report->conditions[p]->label)) {
            status = take_result(check, report->conditions[p], 0, 0, last);
        }
    }
    for (const SgBatch *batch; !status && sg_job_next(job, &batch, &error) == SG_OK;) {
        status = take_batch(check, batch, last);
        sg_job_release(job, batch);
    }
    return status || error.status == SG_END ? status : job_failed(check, &error);
}

/* The labels of the outputs of the modules from `first` to `last`, and then NULL. */
static GPtrArray *output_labels(const DeepCheck *check, int32_t first, int32_t last,
                                bool with_optional)
{
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    for (int32_t position = first; position <= last; position++) {
        const SgModuleReport *module = check->plan->modules[position];
        const SgPlugin *plugin = plugin_of(check, module);
        g_ptr_array_add(labels, g_strdup(module->label));
        for (const SgPort *port = plugin ? plugin->outputs + 1 : NULL; port && port->name; port++) {
            if (with_optional || !port->optional) {
                g_ptr_array_add(labels, g_strconcat(module->label, ".", port->name, NULL));
            }
        }
    }
    g_ptr_array_add(labels, NULL);
    return labels;
}

/* The library checks what it reads: that numbers are finite, and indices within their targets. */
static int read_back(DeepCheck *check, int32_t position)
{
    const Recording *recording = &check->recording;
    g_autoptr(GPtrArray) keep = g_ptr_array_new();
    for (guint i = 0; i < recording->products->len; i++) {
        const Recorded *recorded = recording->products->pdata[i];
        for (uint32_t c = 0; recorded->maker == position && c < recorded->schema.n_columns; c++) {
            const char *target = recorded->schema.columns[c].refers_to;
            const Recorded *known = target ? recording_find(recording, target, position + 1) : NULL;
            if (known &&
                (known->maker != FROM_INPUT || g_strv_contains(check->plan->read, target))) {
                g_ptr_array_add(keep, (void *)target);
            }
            g_ptr_array_add(keep, (void *)recorded->product.label);
        }
    }
    g_ptr_array_add(keep, NULL);
    return run_trial(check, &reading_back, position + 1, position, keep);
}

static bool applies(const DeepCheck *check, const Trial *trial, const SgModuleReport *module)
{
    const SgReport *plan = check->plan;
    const SgOptions *options = &trial->options;
    if (options->team_size > 0) {
        const SgPlugin *plugin = plugin_of(check, module);
        return !module->is_condition && plugin && plugin->rehearse;
    }
    if (options->device == SG_DEVICE_GPU) {
        return module->device == SG_DEVICE_GPU;
    }
    return module->is_condition ? options->poison || trial->leaves_optional_outputs
                                : options->vector_bits <= plan->vector_bits;
}

static void print_success(const DeepCheck *check, int32_t position, uint32_t n_trials)
{
    const SgModuleReport *module = check->plan->modules[position];
    const GArray *offsets =
        recording_find(&check->recording, module->label, position + 1)->row_offsets;
    const uint32_t rows = g_array_index(offsets, uint32_t, offsets->len - 1);
    printf("  %-16s %-18s %2u trials on %-12s %9u rows%s\n", module->label, module->plugin,
           n_trials, module->device == SG_DEVICE_GPU ? "both devices" : "the CPU", rows,
           rows ? "" : ", so this shows little");
}

int deep_try_module(DeepCheck *check, uint32_t module_position)
{
    const int32_t position = (int32_t)module_position;
    const SgModuleReport *module = check->plan->modules[position];
    g_autoptr(GPtrArray) all = output_labels(check, position, position, true);
    g_autoptr(GPtrArray) required = output_labels(check, position, position, false);
    name_subject(check, position);
    uint32_t n_trials = 1;
    int status = run_trial(check, &plain_run, position, position, all);
    if (!status && !module->is_condition) {
        status = run_trial(check, &empty_run, position, position, all);
        n_trials++;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(module_trials) && !status; i++) {
        const Trial *trial = &module_trials[i];
        const bool is_partial = trial->leaves_optional_outputs;
        if (applies(check, trial, module) && (!is_partial || required->len < all->len)) {
            status = run_trial(check, trial, position, position, is_partial ? required : all);
            n_trials++;
        }
    }
    if (!status && !module->is_condition) {
        status = read_back(check, position);
        n_trials++;
    }
    if (!status) {
        print_success(check, position, n_trials);
    }
    return status;
}

int deep_try_chain(DeepCheck *check)
{
    const int32_t last = (int32_t)check->plan->n_modules - 1;
    g_autoptr(GPtrArray) all = output_labels(check, 0, last, true);
    g_strlcpy(check->progress->subject, "The chain, whose modules pass one by one,",
              sizeof check->progress->subject);
    int status = EXIT_DONE;
    for (size_t i = 0; i < G_N_ELEMENTS(chain_trials) && !status; i++) {
        if (chain_trials[i].options.device != SG_DEVICE_GPU || check->plan->gpu_name) {
            status = run_trial(check, &chain_trials[i], 0, last, all);
        }
    }
    return status;
}

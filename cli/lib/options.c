#include "cli/lib/options.h"

#include "cli/lib/auto_shard.h"
#include "cli/lib/python.h"

#include <string.h>

static bool add_labels(const char *text, void *list)
{
    g_auto(GStrv) labels = g_strsplit(text, ",", 0);
    for (char **label = labels; *label; label++) {
        if (*g_strstrip(*label)) {
            g_ptr_array_add(list, g_strdup(*label));
        }
    }
    return *text;
}

static bool read_events(const char *text, void *target)
{
    return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, target, NULL);
}

static bool add_ids(const char *text, void *list)
{
    g_auto(GStrv) numbers = g_strsplit(text, ",", 0);
    for (char **number = numbers; *number; number++) {
        uint64_t id;
        if (!g_ascii_string_to_unsigned(g_strstrip(*number), 10, 0, UINT64_MAX - 1, &id, NULL)) {
            return false;
        }
        g_array_append_val(list, id);
    }
    return *text;
}

static bool read_seconds(const char *text, void *target)
{
    const double *seconds = target;
    return option_real_number.read(text, target) && *seconds > 0 && *seconds < 1e9;
}

/* K, M, G and T count in 1024s; KB, MB, GB and TB in 1000s. */
static bool read_size(const char *text, void *target)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double bytes = g_ascii_strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : NULL;
    const char *rest = unit + (prefix != NULL);
    const bool is_decimal = g_ascii_strcasecmp(rest, "B") == 0;
    for (const char *step = prefixes; prefix && step <= prefix; step++) {
        bytes *= is_decimal ? 1000 : 1024;
    }
    if (!(bytes >= 1 && bytes < 1e18) || (*rest && !is_decimal && g_ascii_strcasecmp(rest, "iB"))) {
        return false;
    }
    *(uint64_t *)target = (uint64_t)bytes;
    return true;
}

static bool read_device(const char *text, void *target)
{
    static const char *const names[] = {"auto", "cpu", "gpu"};
    for (SgDevice device = SG_DEVICE_AUTO; device <= SG_DEVICE_GPU; device++) {
        if (g_str_equal(text, names[device])) {
            *(SgDevice *)target = device;
            return true;
        }
    }
    return false;
}

static bool read_on_error(const char *text, void *skips)
{
    *(bool *)skips = g_str_equal(text, "skip");
    return *(bool *)skips || g_str_equal(text, "stop");
}

static bool read_gpu(const char *text, void *target)
{
    Options *options = target;
    options->names_gpu = true;
    return option_from_0.read(text, &options->job.gpu);
}

static bool read_poison(const char *text, void *target)
{
    SgOptions *job = target;
    uint32_t byte;
    job->poison = option_from_0.read(text, &byte) && byte <= UINT8_MAX;
    job->poison_byte = (uint8_t)byte;
    return job->poison;
}

static bool read_shard(const char *text, void *target)
{
    Options *options = target;
    SgOptions *job = &options->job;
    options->is_shard_auto = g_str_equal(text, "auto");
    g_auto(GStrv) numbers = g_strsplit(text, "/", 2);
    return options->is_shard_auto ||
           (g_strv_length(numbers) == 2 && option_from_0.read(numbers[0], &job->shard) &&
            option_from_1.read(numbers[1], &job->n_shards) && job->shard < job->n_shards);
}

static const OptionType labels = {add_labels, "labels, separated by commas"};
static const OptionType events = {read_events, "a number from 0"};
static const OptionType ids = {add_ids, "numbers from 0, separated by commas"};
static const OptionType seconds = {read_seconds, "a positive number"};
static const OptionType size = {read_size, "a size such as 500M or 8G"};
static const OptionType device = {read_device, "cpu, gpu or auto"};
static const OptionType on_error = {read_on_error, "stop or skip"};
static const OptionType gpu = {read_gpu, "a number from 0"};
static const OptionType poison = {read_poison, "a number from 0 to 255"};
static const OptionType shard = {read_shard, "I/N, with I from 0 to N - 1, or auto"};

enum { FOR_WORK = FOR_RUN | FOR_BENCH, FOR_ALL = FOR_WORK | FOR_PLAN | FOR_CHECK };

/* An option that names an output or a shard may not repeat, since the user may expect both. Others
 * add to a list, or the last one counts. */
static void add_job_options(GArray *table, Options *to, OptionUse use)
{
    SgOptions *job = &to->job;
    const struct {
        int uses;
        Option option;
    } all[] = {
        {FOR_ALL,
         {"input", "PATH", &option_texts, to->inputs,
          "A file or folder of events, or a pipe of raw data (- for standard input); may be "
          "repeated",
          true}},
        {FOR_ALL,
         {"join", "PATH", &option_texts, to->joined,
          "More products for the same events, matched by source_id; may be repeated", true}},
        {FOR_ALL,
         {"conditions", "PATH", &option_text, &to->conditions,
          "The detector, from a data directory, a folder of tables or an event file"}},
        {FOR_WORK,
         {"event-ids", "3,17", &ids, to->event_ids, "Read only the events with these ids", true}},
        {FOR_RUN,
         {"delay", "SECONDS", &seconds, &job->delay,
          "How long a batch waits for more events from a pipe (default: 0.02)", true}},
        {FOR_RUN,
         {"output", "FILE.h5", &option_text, &to->output, "Where to write the kept products"}},
        {FOR_WORK,
         {"force", NULL, NULL, &job->overwrite, "Replace existing outputs, but never an input"}},
        {FOR_RUN,
         {"resume", NULL, NULL, &job->resume, "Continue the output where an earlier run stopped"}},
        {FOR_RUN,
         {"mended", "PLUGIN", &option_texts, to->mended,
          "With --resume: keep the events that another version of this plugin made", true}},
        {FOR_RUN,
         {"checkpoint", "SECONDS", &seconds, &job->checkpoint_seconds,
          "How often to save the output for --resume (default: 5)", true}},
        {FOR_RUN & ~FOR_SUBMIT,
         {"shard", "I/N|auto", &shard, to,
          "Process part I (from 0) of N; auto takes I and N from srun or mpirun"}},
        {FOR_ALL,
         {"keep", "A,B", &labels, to->keep, "Products to keep, instead of the chain's list", true}},
        {FOR_ALL,
         {"reuse", "A,B", &labels, to->reuse,
          "Products to read from the input instead of computing them", true}},
        {FOR_ALL,
         {"set", "MODULE.KEY=VALUE", &option_texts, to->overrides,
          "Override a setting; may be repeated", true}},
        {FOR_ALL,
         {"device", "cpu|gpu|auto", &device, &job->device,
          "Where modules run (default: auto, a GPU if there is one)", true}},
        {FOR_ALL, {"gpu", "N", &gpu, to, "Which GPU to use (default: 0)", true}},
        {FOR_WORK,
         {"threads", "N", &option_from_1, &job->threads, "Threads on the host (default: all cores)",
          true}},
        {FOR_WORK,
         {"streams", "N", &option_from_1, &job->streams, "Batches on the GPU at once (default: 6)",
          true}},
        {FOR_WORK,
         {"batch", "N", &option_from_1, &job->batch,
          "Events in a batch (default: 1, or chosen to suit a GPU)", true}},
        {FOR_WORK | FOR_CHECK,
         {"events", "N", &events, &job->max_events, "Read at most this many events", true}},
        {FOR_BENCH,
         {"seconds", "S", &seconds, &to->seconds, "How long to measure (default: 5)", true}},
        {FOR_WORK | FOR_CHECK,
         {"memory", "SIZE", &size, &job->memory,
          "Memory limit, on the host and again on the GPU (default: 6G)", true}},
        {FOR_RUN,
         {"on-error", "stop|skip", &on_error, &job->skip_failed_events,
          "What to do with an event that fails (default: stop)", true}},
        {FOR_WORK,
         {"report", "FILE.json", &option_text, &to->report_path, "Write the summary as JSON"}},
        {FOR_WORK,
         {"trace", "FILE.json", &option_text, &to->trace_path,
          "Write a timeline of the modules, for Perfetto"}},
        {FOR_WORK,
         {"vector-bits", "128|256|512", &option_from_1, &job->vector_bits,
          "Widest CPU vectors to use (default: the CPU's widest)", true}},
        {FOR_RUN,
         {"poison", "BYTE", &poison, job, "For debugging: fill each new array with this byte",
          true}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_array_append_vals(table, &all[i].option, all[i].uses & (int)use ? 1 : 0);
    }
}

/* NULL if the list is empty. */
static const char *const *terminate(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return list->len > 1 ? (const char *const *)list->pdata : NULL;
}

int options_parse(Options *options, char **arguments, OptionUse use, const Option *own,
                  const char *summary)
{
    *options = (Options){.job = SG_OPTIONS_INIT, .seconds = 5};
    options->job.keeps_relative_paths = true;
    GPtrArray **lists[] = {&options->inputs, &options->keep,  &options->reuse, &options->overrides,
                           &options->mended, &options->given, &options->joined};
    options->event_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    }
    g_autoptr(GArray) table = g_array_new(TRUE, TRUE, sizeof(Option));
    for (const Option *option = own; option && option->name; option++) {
        g_array_append_vals(table, option, 1);
    }
    add_job_options(table, options, use);
    g_autofree char *help = g_strconcat(
        summary, "\nCHAIN is a file, or an installed chain; `sagitta inspect` lists those.", NULL);
    g_auto(GStrv) operands = parse_command_line(
        arguments, &(CommandLine){"CHAIN", help, 1, 1, (Option *)table->data, options->given});
    if (!operands) {
        return EXIT_USAGE;
    }
    options->chain_name = g_strdup(operands[0]);
    options->job.inputs = terminate(options->inputs);
    options->job.keep = terminate(options->keep);
    options->job.reuse = terminate(options->reuse);
    options->job.mended = terminate(options->mended);
    options->job.output = options->output;
    options->job.joined = terminate(options->joined);
    options->job.conditions = options->conditions;
    options->job.event_ids = (const uint64_t *)options->event_ids->data;
    options->job.n_event_ids = options->event_ids->len;

    SgError error;
    options->chain = sg_chain_open(options->chain_name, &error);
    if (!options->chain) {
        return complain_of(&error);
    }
    for (guint i = 0; i < options->overrides->len; i++) {
        if (sg_chain_set(options->chain, options->overrides->pdata[i], &error)) {
            return complain_of(&error);
        }
    }
    const int status = python_join_chain(options->chain, options->chain_name);
    return status == EXIT_DONE && options->is_shard_auto ? choose_auto_shard(options) : status;
}

void options_clear(Options *options)
{
    sg_chain_close(options->chain);
    g_ptr_array_unref(options->inputs);
    g_ptr_array_unref(options->joined);
    g_array_unref(options->event_ids);
    g_free(options->conditions);
    g_ptr_array_unref(options->keep);
    g_ptr_array_unref(options->reuse);
    g_ptr_array_unref(options->mended);
    g_ptr_array_unref(options->overrides);
    g_ptr_array_unref(options->given);
    g_free(options->chain_name);
    g_free(options->output);
    g_free(options->report_path);
    g_free(options->trace_path);
}

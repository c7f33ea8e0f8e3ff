#include "cli/common/options.h"

#include "cli/common/rank.h"

#include <string.h>

typedef gboolean (*Setter)(const char *name, const char *value, Options *options, GError **error);

static gboolean refuse(const char *name, const char *value, const char *expected, GError **error)
{
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s takes %s, not '%s'", name,
                expected, value);
    return FALSE;
}

static void add_labels(GPtrArray *list, const char *value)
{
    g_auto(GStrv) labels = g_strsplit(value, ",", 0);
    for (char **label = labels; *label; label++) {
        if (*g_strstrip(*label)) {
            g_ptr_array_add(list, g_strdup(*label));
        }
    }
}

static gboolean set_text(const char *name, const char *value, Options *options, GError **error)
{
    if (!*value) {
        return refuse(name, value, "a value", error);
    }
    if (g_str_equal(name, "--input") || g_str_equal(name, "--set")) {
        g_ptr_array_add(name[2] == 'i' ? options->inputs : options->overrides, g_strdup(value));
    } else if (g_str_equal(name, "--keep") || g_str_equal(name, "--reuse")) {
        add_labels(name[2] == 'k' ? options->keep : options->reuse, value);
    } else {
        char **path = g_str_equal(name, "--output")   ? &options->output
                      : g_str_equal(name, "--report") ? &options->report_path
                                                      : &options->trace_path;
        g_free(*path);
        *path = g_strdup(value);
    }
    return TRUE;
}

static gboolean set_count(const char *name, const char *value, Options *options, GError **error)
{
    const struct {
        const char *name;
        uint32_t *target, least;
    } counts[] = {
        {"--gpu", &options->job.gpu, 0},
        {"--threads", &options->job.threads, 1},
        {"--streams", &options->job.streams, 1},
        {"--batch", &options->job.batch, 1},
        {"--vector-bits", &options->job.vector_bits, 1},
    };
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(counts) && !g_str_equal(name, counts[i].name)) {
        i++;
    }
    guint64 count;
    if (!g_ascii_string_to_unsigned(value, 10, counts[i].least, UINT32_MAX, &count, NULL)) {
        return refuse(name, value, counts[i].least ? "a number from 1" : "a number from 0", error);
    }
    *counts[i].target = (uint32_t)count;
    options->names_gpu |= counts[i].target == &options->job.gpu;
    return TRUE;
}

static gboolean set_events(const char *name, const char *value, Options *options, GError **error)
{
    return g_ascii_string_to_unsigned(value, 10, 0, INT64_MAX, &options->job.max_events, NULL) ||
           refuse(name, value, "a number from 0", error);
}

static gboolean set_poison(const char *name, const char *value, Options *options, GError **error)
{
    guint64 byte = 0;
    options->job.poison = g_ascii_string_to_unsigned(value, 10, 0, UINT8_MAX, &byte, NULL);
    options->job.poison_byte = (uint8_t)byte;
    return options->job.poison || refuse(name, value, "a number from 0 to 255", error);
}

static gboolean set_seconds(const char *name, const char *value, Options *options, GError **error)
{
    char *end;
    double *seconds =
        g_str_equal(name, "--seconds") ? &options->seconds : &options->job.checkpoint_seconds;
    *seconds = g_ascii_strtod(value, &end);
    return (!*end && *seconds > 0 && *seconds < 1e9) ||
           refuse(name, value, "a positive number", error);
}

/* K, M, G and T count in 1024s; KB, MB, GB and TB in 1000s. */
static gboolean set_memory(const char *name, const char *value, Options *options, GError **error)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double bytes = g_ascii_strtod(value, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : NULL;
    const char *rest = unit + (prefix != NULL);
    const bool is_decimal = g_ascii_strcasecmp(rest, "B") == 0;
    for (const char *step = prefixes; prefix && step <= prefix; step++) {
        bytes *= is_decimal ? 1000 : 1024;
    }
    if (!(bytes >= 1 && bytes < 1e18) || (*rest && !is_decimal && g_ascii_strcasecmp(rest, "iB"))) {
        return refuse(name, value, "a size such as 500M or 8G", error);
    }
    options->job.memory = (uint64_t)bytes;
    return TRUE;
}

static gboolean set_device(const char *name, const char *value, Options *options, GError **error)
{
    static const char *const names[] = {"auto", "cpu", "gpu"};
    for (SgDevice device = SG_DEVICE_AUTO; device <= SG_DEVICE_GPU; device++) {
        if (g_str_equal(value, names[device])) {
            options->job.device = device;
            return TRUE;
        }
    }
    return refuse(name, value, "cpu, gpu or auto", error);
}

static gboolean set_on_error(const char *name, const char *value, Options *options, GError **error)
{
    options->job.skip_failed_events = g_str_equal(value, "skip");
    return options->job.skip_failed_events || g_str_equal(value, "stop") ||
           refuse(name, value, "stop or skip", error);
}

static gboolean set_shard(const char *name, const char *value, Options *options, GError **error)
{
    options->is_shard_auto = g_str_equal(value, "auto");
    if (options->is_shard_auto) {
        return TRUE;
    }
    g_auto(GStrv) numbers = g_strsplit(value, "/", 2);
    guint64 shard, n_shards;
    if (g_strv_length(numbers) != 2 ||
        !g_ascii_string_to_unsigned(numbers[1], 10, 1, UINT32_MAX, &n_shards, NULL) ||
        !g_ascii_string_to_unsigned(numbers[0], 10, 0, n_shards - 1, &shard, NULL)) {
        return refuse(name, value, "I/N, with I from 0 to N - 1, or auto", error);
    }
    options->job.shard = (uint32_t)shard;
    options->job.n_shards = (uint32_t)n_shards;
    return TRUE;
}

static gboolean set_flag(const char *name, G_GNUC_UNUSED const char *value, Options *options,
                         G_GNUC_UNUSED GError **error)
{
    *(g_str_equal(name, "--force") ? &options->job.overwrite : &options->job.resume) = true;
    return TRUE;
}

enum { FOR_WORK = FOR_RUN | FOR_BENCH, FOR_ALL = FOR_WORK | FOR_PLAN | FOR_CHECK };

static const struct {
    const char *name, *operand;
    Setter set;
    int uses;
    const char *help;
} all_options[] = {
    {"input", "PATH", set_text, FOR_ALL, "A file or folder of events; may be repeated"},
    {"output", "FILE.h5", set_text, FOR_RUN, "Where to write the kept products"},
    {"force", NULL, set_flag, FOR_RUN, "Replace an existing output"},
    {"resume", NULL, set_flag, FOR_RUN, "Continue the output where an earlier run stopped"},
    {"checkpoint", "SECONDS", set_seconds, FOR_RUN, "The most work that a kill undoes (5)"},
    {"shard", "I/N|auto", set_shard, FOR_RUN & ~FOR_SUBMIT,
     "Take range I, from 0, of N ranges of the events (auto: by rank)"},
    {"keep", "A,B", set_text, FOR_ALL, "Products to keep, instead of the chain's list"},
    {"reuse", "A,B", set_text, FOR_ALL, "Stored products to read instead of computing them"},
    {"set", "MODULE.KEY=VALUE", set_text, FOR_ALL, "Override a setting; may be repeated"},
    {"device", "cpu|gpu|auto", set_device, FOR_ALL, "Where modules run (auto: a GPU if found)"},
    {"gpu", "N", set_count, FOR_ALL, "Which GPU (0)"},
    {"threads", "N", set_count, FOR_WORK, "Threads for CPU modules (all cores)"},
    {"streams", "N", set_count, FOR_WORK, "Batches on the GPU at once, a thread each (up to 4)"},
    {"batch", "N", set_count, FOR_WORK, "Events in a batch (1 on the CPU, 128 with a GPU)"},
    {"events", "N", set_events, FOR_WORK | FOR_CHECK, "Stop reading after so many events"},
    {"seconds", "S", set_seconds, FOR_BENCH, "How long to measure (5)"},
    {"memory", "SIZE", set_memory, FOR_WORK | FOR_CHECK, "Limit, for host and GPU separately (6G)"},
    {"on-error", "stop|skip", set_on_error, FOR_RUN, "What to do with an event that fails (stop)"},
    {"report", "FILE.json", set_text, FOR_WORK, "Write the run's figures"},
    {"trace", "FILE.json", set_text, FOR_WORK, "Write a timeline that Perfetto opens"},
    {"vector-bits", "128|256|512", set_count, FOR_WORK, "Widest CPU vectors to use (the widest)"},
    {"poison", "BYTE", set_poison, FOR_RUN, "Allocate each array apart, filled with this byte"},
};

static GStrv parse_with(GOptionContext *context, char **arguments, guint least, guint most)
{
    g_auto(GStrv) words = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error)) {
        complain(EXIT_USAGE, "%s; see %s --help", error->message, g_get_prgname());
        return NULL;
    }
    const guint count = g_strv_length(words) - 1;
    if (count > most) {
        complain(EXIT_USAGE, "unexpected '%s'; see %s --help", words[most + 1], g_get_prgname());
    } else if (count < least) {
        complain(EXIT_USAGE, "an argument is missing; see %s --help", g_get_prgname());
    }
    return count < least || count > most ? NULL : g_strdupv(words + 1);
}

GStrv parse_operands(char **arguments, const char *usage, const char *summary, guint least,
                     guint most)
{
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_option_context_set_summary(context, summary);
    return parse_with(context, arguments, least, most);
}

static GOptionGroup *option_group(Options *options, OptionUse use, const GOptionEntry *own)
{
    GOptionGroup *group = g_option_group_new("main", "", "", options, NULL);
    if (own) {
        g_option_group_add_entries(group, own);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(all_options); i++) {
        /* As file names, values arrive unconverted, whatever the locale. */
        const GOptionEntry entries[] = {
            {all_options[i].name, 0,
             all_options[i].operand ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG,
             G_OPTION_ARG_CALLBACK, (void *)all_options[i].set, all_options[i].help,
             all_options[i].operand},
            {NULL},
        };
        if (all_options[i].uses & (int)use) {
            g_option_group_add_entries(group, entries);
        }
    }
    return group;
}

/* NULL if the list is empty. */
static const char *const *terminate(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return list->len > 1 ? (const char *const *)list->pdata : NULL;
}

int options_parse(Options *options, char **arguments, OptionUse use, const char *summary)
{
    return options_parse_with(options, arguments, use, NULL, summary);
}

int options_parse_with(Options *options, char **arguments, OptionUse use, const GOptionEntry *own,
                       const char *summary)
{
    *options = (Options){.job = SG_OPTIONS_INIT, .seconds = 5};
    GPtrArray **lists[] = {&options->inputs, &options->keep, &options->reuse, &options->overrides};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    }
    g_autoptr(GOptionContext) context = g_option_context_new("CHAIN");
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(
        context, "CHAIN is a file, or an installed chain; `sagitta inspect` lists those.");
    g_option_context_set_main_group(context, option_group(options, use, own));
    g_auto(GStrv) operands = parse_with(context, arguments, 1, 1);
    if (!operands) {
        return EXIT_USAGE;
    }
    options->chain_name = g_strdup(operands[0]);
    options->job.inputs = terminate(options->inputs);
    options->job.keep = terminate(options->keep);
    options->job.reuse = terminate(options->reuse);
    options->job.output = options->output;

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
    return options->is_shard_auto ? rank_apply(options) : EXIT_DONE;
}

void options_clear(Options *options)
{
    sg_chain_close(options->chain);
    g_ptr_array_unref(options->inputs);
    g_ptr_array_unref(options->keep);
    g_ptr_array_unref(options->reuse);
    g_ptr_array_unref(options->overrides);
    g_free(options->chain_name);
    g_free(options->output);
    g_free(options->report_path);
    g_free(options->trace_path);
}

#include "cli/run/execution.h"

enum { MERGE_BATCH = 16 };

static int parse(Options *options, char **arguments, GStrv *parts)
{
    gboolean is_forced = FALSE;
    const GOptionEntry entries[] = {
        {"output", 0, 0, G_OPTION_ARG_FILENAME, (void *)&options->output,
         "Where to write the whole", "FILE.h5"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &is_forced, "Replace an existing output", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)parts, NULL, NULL},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("--output FILE.h5 PART.h5...");
    g_option_context_set_summary(
        context, "Joins the outputs of all shards of a run, in any order, into that of one run.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error)) {
        return complain(EXIT_USAGE, "%s; see sagitta merge --help", error->message);
    }
    if (!options->output || !*options->output || !*parts) {
        return complain(EXIT_USAGE,
                        "merge needs an --output and the parts; see sagitta merge --help");
    }
    options->job.overwrite = is_forced;
    return EXIT_DONE;
}

static int merge(Options *options, guint n_parts)
{
    g_auto(Execution) execution = {0};
    const int status = execution_open(&execution, options);
    if (status) {
        return status;
    }
    for (const SgBatch *batch; (batch = execution_next(&execution));) {
        sg_job_release(execution.job, batch);
        execution_show_progress(&execution, execution.report->progress);
    }
    execution_hide_progress(&execution);
    if (execution.error.status == SG_END) {
        printf("Merged %u part%s into %s: %" PRIu64 " events, %" PRIu64 " of them skipped\n",
               n_parts, n_parts == 1 ? "" : "s", options->output, execution.report->events,
               execution.report->events_skipped);
    }
    return execution_status(&execution);
}

int command_merge(char **arguments)
{
    Options options = {.job = SG_OPTIONS_INIT};
    g_auto(GStrv) parts = NULL;
    const int status = parse(&options, arguments, &parts);
    g_autofree char *output = options.output;
    if (status) {
        return status;
    }
    SgError error;
    g_autoptr(SgChain) chain = options.chain = sg_chain_parse("", "merge", &error);
    options.job.mode = SG_MODE_MERGE;
    options.job.inputs = (const char *const *)parts;
    options.job.output = output;
    options.job.threads = 2; /* one reads while the other writes */
    options.job.batch = MERGE_BATCH;
    return chain ? merge(&options, g_strv_length(parts)) : complain_of(&error);
}

#include "cli/run/execution.h"

enum { MERGE_BATCH = 16 };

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
    g_autofree char *output = NULL;
    g_autoptr(GPtrArray) mended = g_ptr_array_new_with_free_func(g_free);
    const Option table[] = {
        {"output", "FILE.h5", &option_text, (void *)&output, "Where to write the joined events"},
        {"force", NULL, NULL, &options.job.overwrite, "Replace an existing output"},
        {"mended", "PLUGIN", &option_texts, mended,
         "Join parts that different versions of this plugin made", true},
        {0},
    };
    g_auto(GStrv) parts = parse_command_line(
        arguments, &(CommandLine){"--output FILE.h5 PART.h5...",
                                  "Joins the outputs of all shards of a run, given in any order.",
                                  1, G_MAXUINT, table});
    if (!parts || !output) {
        return parts ? complain_of_usage("give --output FILE.h5") : EXIT_USAGE;
    }
    SgError error;
    g_autoptr(SgChain) chain = options.chain = sg_chain_parse("", "merge", &error);
    options.job.mode = SG_MODE_MERGE;
    g_ptr_array_add(mended, NULL);
    options.job.mended = (const char *const *)mended->pdata;
    options.job.inputs = (const char *const *)parts;
    options.job.output = options.output = output;
    options.job.keeps_relative_paths = true;
    options.job.threads = 2; /* one reads while the other writes */
    options.job.batch = MERGE_BATCH;
    return chain ? merge(&options, g_strv_length(parts)) : complain_of(&error);
}

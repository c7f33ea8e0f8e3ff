#include "cli/run/execution.h"

int command_run(char **arguments)
{
    g_auto(Options) options;
    g_auto(Execution) execution = {0};
    int status = options_parse(&options, arguments, FOR_RUN, NULL, "Reconstructs events.");
    if (status || (status = execution_open(&execution, &options))) {
        return status;
    }
    if (execution.report->events_resumed > 0) {
        say("Resuming %s; events done earlier: %" PRIu64, options.output,
            execution.report->events_resumed);
    }
    measurement_start(&execution.measurement, execution.report);
    for (const SgBatch *batch; (batch = execution_next(&execution));) {
        if (batch->skip_reason) {
            execution_hide_progress(&execution);
            say("Skipped %s", batch->skip_reason);
        }
        sg_job_release(execution.job, batch);
        execution_show_progress(&execution, execution.report->progress);
    }
    measurement_stop(&execution.measurement, execution.report);
    return execution_finish(&execution);
}

#include "cli/run/execution.h"

#include "cli/lib/stored.h"
#include "cli/run/signals.h"

#include <unistd.h>

/* After a signal, if a module or a reader keeps the job from stopping. Returns the exit status. */
static int give_up(void *data)
{
    Execution *execution = data;
    if (!execution->report) {
        return complain_of_signal();
    }
    sg_job_stop(execution->job, &execution->error);
    if (execution->options->job.mode == SG_MODE_MERGE) {
        return execution_status(execution);
    }
    if (!execution->measurement.modules) {
        measurement_start(&execution->measurement, execution->report);
    }
    measurement_stop(&execution->measurement, execution->report);
    return execution_finish(execution);
}

static int refuse_job(const Options *options, const SgError *error)
{
    const int status = complain_of(error);
    if (options->output && g_regex_match_simple("\\.(root|parquet)$", options->output,
                                                G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        say("For ROOT or Parquet, write FILE.h5, and convert it with `sagitta export`.");
    }
    return status;
}

int execution_open(Execution *execution, const Options *options)
{
    *execution = (Execution){.options = options, .is_terminal = isatty(STDERR_FILENO)};
    SgSideOutput side_outputs[3];
    json_list_outputs(options, side_outputs);
    SgOptions job = options->job;
    job.side_outputs = side_outputs;
    signals_catch(give_up, execution);
    signals_begin_wait();
    execution->job = sg_job_open(options->chain, &job, &execution->error);
    signals_end_wait();
    if (!execution->job) {
        return refuse_job(options, &execution->error);
    }
    signals_cancel(execution->job);
    execution->report_file = options->report_path ? sg_job_side_output(execution->job, 0) : NULL;
    execution->trace_file = options->trace_path
                                ? sg_job_side_output(execution->job, options->report_path != NULL)
                                : NULL;
    if (execution->trace_file) {
        json_trace_begin(execution->trace_file);
    }
    execution->report = sg_job_report(execution->job);
    execution->error.status = SG_OK;
    execution->start = now_seconds();
    if (options->job.mode != SG_MODE_MERGE) {
        say_plan(options, execution->report);
    }
    say_if_unfinished(execution->report);
    return EXIT_DONE;
}

const SgBatch *execution_next(Execution *execution)
{
    const SgBatch *batch;
    SgError error;
    signals_begin_wait();
    const SgStatus status = sg_job_next(execution->job, &batch, &error);
    signals_end_wait();
    if (status != SG_OK) {
        execution->error = error;
        return NULL;
    }
    if (execution->trace_file) {
        json_trace_batch(execution->trace_file, execution->report, execution->start);
    }
    return batch;
}

void execution_show_progress(Execution *execution, double share)
{
    enum { WIDTH = 30 };
    const double elapsed = execution->is_terminal ? now_seconds() - execution->start : 0;
    if (elapsed < 1 || elapsed < execution->last_drawn + 0.2) {
        return;
    }
    execution->last_drawn = elapsed;
    const uint64_t events = execution->report->events;
    const double own_events = (double)MAX(events - execution->report->events_resumed, 1);
    g_autoptr(GString) line = g_string_new("\r");
    if (share > 0) {
        share = MIN(share, 1);
        for (int i = 0; i < WIDTH; i++) {
            g_string_append_c(line, i < share * WIDTH ? '#' : '.');
        }
        g_string_append_printf(line, " %3.0f%%, %.0f s left, ", 100 * share,
                               elapsed * (double)events / own_events * (1 - share) / share);
    }
    (void)fprintf(stderr, "%s%" PRIu64 " events, %.0f/s\033[K", line->str, events,
                  own_events / elapsed);
}

void execution_hide_progress(Execution *execution)
{
    if (execution->last_drawn > 0) {
        (void)fputs("\r\033[K", stderr);
        execution->last_drawn = 0;
    }
}

int execution_status(const Execution *execution)
{
    const SgStatus status = execution->error.status;
    if (status == SG_OK || status == SG_END) {
        return execution->report->events_skipped > 0 ? EXIT_SKIPPED : EXIT_DONE;
    }
    const int exit_status = status == SG_CANCELLED
                                ? complain_of_signal()
                                : complain(EXIT_FAILED, "%s", execution->error.message);
    g_autofree char *partial = g_strconcat(execution->options->output, ".partial", NULL);
    if (partial && g_file_test(partial, G_FILE_TEST_EXISTS)) {
        say("The events before that are in %s", partial);
    }
    return exit_status;
}

int execution_finish(Execution *execution)
{
    const Options *options = execution->options;
    execution_hide_progress(execution);
    if (execution->measurement.events > 0 || execution->error.status == SG_END) {
        print_summary(execution->report, &execution->measurement);
        (void)fflush(stdout);
    }
    if (execution->report_file) {
        json_write_report(execution->report_file, options, execution->report,
                          &execution->measurement, execution->error.status <= SG_END);
    }
    if (execution->trace_file) {
        json_trace_end(execution->trace_file);
    }
    SgError error;
    const int of_files =
        sg_job_publish_side_outputs(execution->job, &error) ? complain_of(&error) : EXIT_DONE;
    const int of_job = execution_status(execution);
    return of_job ? of_job : of_files;
}

void execution_clear(Execution *execution)
{
    measurement_clear(&execution->measurement);
    if (execution->job) {
        signals_cancel(NULL);
        execution->report = NULL;
        signals_begin_wait();
        sg_job_close(execution->job);
        signals_end_wait();
    }
}

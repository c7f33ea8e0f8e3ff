#include "cli/run/execution.h"

#include "cli/common/stored.h"

#include <signal.h>
#include <unistd.h>

static SgJob *volatile job_to_cancel;
static volatile sig_atomic_t signal_caught;
static _Atomic double patience_ends; /* by now_seconds() */

/* The first signal stops the job in good order. A later one of the user's ends the program, but not
 * one that follows at once: timeout(1) and launchers signal both a process and its group. */
static void cancel_job(int signal_number)
{
    if (signal_caught != signal_number) {
        patience_ends = now_seconds() + 1;
        signal_caught = signal_number;
    } else if (now_seconds() > patience_ends &&
               (signal_number == SIGINT || signal_number == SIGTERM)) {
        sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        (void)raise(signal_number);
    }
    if (job_to_cancel) {
        sg_job_cancel(job_to_cancel);
    }
}

static void catch_signals(void)
{
    const struct sigaction action = {.sa_handler = cancel_job, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* A closed terminal, and the warnings that batch systems send before they kill a job. One that
     * is ignored, as under nohup, stays so. */
    const int others[] = {SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        struct sigaction before;
        if (sigaction(others[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL) {
            sigaction(others[i], &action, NULL);
        }
    }
    /* Messages may go to a pipe whose reader has ended, as `tee` does when the terminal closes. */
    (void)signal(SIGPIPE, SIG_IGN);
    /* A file-size limit then fails the write, like a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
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
    catch_signals();
    execution->job = sg_job_open(options->chain, &job, &execution->error);
    if (!execution->job) {
        return refuse_job(options, &execution->error);
    }
    job_to_cancel = execution->job;
    if (signal_caught) {
        sg_job_cancel(execution->job);
    }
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
    if (sg_job_next(execution->job, &batch, &execution->error) != SG_OK) {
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
    const int exit_status =
        status == SG_CANCELLED
            ? complain(EXIT_SIGNAL_BASE + signal_caught, "stopped by signal %d", signal_caught)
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
    job_to_cancel = NULL;
    measurement_clear(&execution->measurement);
    sg_job_close(execution->job);
}

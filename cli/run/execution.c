#include "cli/run/execution.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static SgJob *volatile job_to_cancel;
static volatile sig_atomic_t signal_caught;
static _Atomic double patience_ends; /* by now_seconds() */

/* The first signal stops the job in good order. A later one ends the program, but not one that
 * follows at once: timeout(1) and launchers signal both a process and its group. */
static void cancel_job(int signal_number)
{
    if (signal_caught != signal_number) {
        patience_ends = now_seconds() + 1;
        signal_caught = signal_number;
    } else if (now_seconds() > patience_ends) {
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
    /* A file-size limit then fails the write, like a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
}

/* By name too, since neither file need exist yet. */
static bool is_same_file(const char *path, const char *other)
{
    if (!other) {
        return false;
    }
    struct stat a, b;
    if (stat(path, &a) == 0 && stat(other, &b) == 0) {
        return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    }
    g_autofree char *first = g_canonicalize_filename(path, NULL);
    g_autofree char *second = g_canonicalize_filename(other, NULL);
    return g_str_equal(first, second);
}

/* Whether the path names a file in an input folder, other than an earlier report. */
static bool is_data_in(const char *path, const char *input)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *inside = g_build_filename(input, name, NULL);
    return !g_str_has_suffix(name, ".json") && g_file_test(inside, G_FILE_TEST_IS_REGULAR) &&
           is_same_file(path, inside);
}

/* Reports and traces are replaced without --force, so a slip must not cost the user's data. This
 * comes before the job opens, so that a refusal leaves no file behind. Returns an exit status. */
static int check_json_path(const Options *options, const char *path, const char *other_json)
{
    if (!path) {
        return EXIT_DONE;
    }
    g_autofree char *partial = g_strconcat(options->output, ".partial", NULL);
    bool is_taken = is_same_file(path, options->output) || is_same_file(path, partial) ||
                    is_same_file(path, other_json) || is_same_file(path, options->chain_name);
    for (const char *const *input = options->job.inputs; input && *input; input++) {
        is_taken |= is_same_file(path, *input) || is_data_in(path, *input);
    }
    if (is_taken) {
        return complain(EXIT_USAGE, "%s is named twice; a report or trace needs a file of its own",
                        path);
    }
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return complain(EXIT_USAGE, "cannot write %s: it is a folder", path);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder, W_OK) == 0
               ? EXIT_DONE
               : complain(EXIT_USAGE, "cannot write %s: %s", path, g_strerror(errno));
}

/* Not even --force replaces an input, unless a merge keeps all of it. Returns an exit status. */
static int check_output_path(const Options *options)
{
    g_autofree char *partial = g_strconcat(options->output, ".partial", NULL);
    for (const char *const *input = options->job.inputs; input && *input; input++) {
        if (is_same_file(*input, partial) ||
            (options->job.mode != SG_MODE_MERGE && is_same_file(*input, options->output))) {
            return complain(EXIT_USAGE,
                            "writing %s would replace the input %s; choose another name",
                            options->output, *input);
        }
    }
    return EXIT_DONE;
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
    if (check_output_path(options) ||
        check_json_path(options, options->report_path, options->trace_path) ||
        check_json_path(options, options->trace_path, NULL)) {
        return EXIT_USAGE;
    }
    catch_signals();
    execution->job = sg_job_open(options->chain, &options->job, &execution->error);
    if (!execution->job) {
        return refuse_job(options, &execution->error);
    }
    job_to_cancel = execution->job;
    if (signal_caught) {
        sg_job_cancel(execution->job);
    }
    if (json_open(&execution->report_file, options->report_path) ||
        json_open(&execution->trace_file, options->trace_path)) {
        return EXIT_USAGE;
    }
    if (execution->trace_file) {
        json_trace_begin(execution->trace_file);
    }
    execution->report = sg_job_report(execution->job);
    execution->error.status = SG_OK;
    execution->start = now_seconds();
    if (options->job.mode != SG_MODE_MERGE) {
        say_plan(options, execution->report);
    }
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
                          &execution->measurement);
    }
    if (execution->trace_file) {
        json_trace_end(execution->trace_file);
    }
    const int of_report = json_close(&execution->report_file, options->report_path);
    const int of_trace = json_close(&execution->trace_file, options->trace_path);
    const int of_job = execution_status(execution);
    return of_job ? of_job : MAX(of_report, of_trace);
}

void execution_clear(Execution *execution)
{
    job_to_cancel = NULL;
    g_clear_pointer(&execution->report_file, fclose);
    g_clear_pointer(&execution->trace_file, fclose);
    measurement_clear(&execution->measurement);
    sg_job_close(execution->job);
}

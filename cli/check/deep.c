/* A deep check runs in a process of its own, so that a plugin's crash can be reported. */
#include "cli/check/deep.h"

#include "cli/lib/describe.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int deep_fault(const Progress *progress, const char *what)
{
    printf("%s fails the trial \"%s\":\n  %s\n", progress->subject, progress->trial, what);
    if (progress->hint) {
        printf("  The usual cause is %s.\n", progress->hint);
    }
    return EXIT_FAILED;
}

static void print_omissions(const DeepCheck *check)
{
    const SgReport *plan = check->plan;
    if (!plan->gpu_name) {
        printf("Not tried: the GPU; %s.\n", plan->no_gpu_reason ? plan->no_gpu_reason
                                            : check->options->job.device == SG_DEVICE_CPU
                                                ? "--device cpu was given"
                                                : "no module here has a GPU method");
    }
    if (plan->vector_bits < 512) {
        printf("Not tried: vectors of more than %u bits, which this CPU lacks.\n",
               plan->vector_bits);
    }
    for (uint32_t i = 0; i < plan->n_modules; i++) {
        if (plan->modules[i]->bits_may_vary) {
            printf("Except for '%s', whose bits may vary: its floats agreed to %g of the largest, "
                   "and\nthe modules that read it were compared only one by one.\n",
                   plan->modules[i]->label, DEEP_TOLERANCE);
        }
    }
    const SgReport *full = check->full_plan ? sg_job_report(check->full_plan) : NULL;
    for (uint32_t i = 0; full && i < full->n_modules; i++) {
        if (!plan_has_module(plan, full->modules[i]->label)) {
            printf("Not tried: module '%s', which needs an --input.\n", full->modules[i]->label);
        }
    }
}

static int run_trials(DeepCheck *check)
{
    const SgReport *plan = check->plan;
    const guint n_events = check->recording.source_ids->len;
    if (plan->n_modules == 0) {
        return complain(EXIT_USAGE, "%s",
                        check->is_simulated
                            ? "--deep needs events for this chain: give --input PATH"
                            : "no module runs on this input, so --deep has nothing to test");
    }
    printf("Testing %s on %u event%s%s and an empty one%s%s:\n", check->options->chain_name,
           n_events, n_events == 1 ? "" : "s",
           check->is_simulated ? " of the demo, as there is no --input," : "",
           plan->gpu_name ? ", with the GPU " : "", plan->gpu_name ? plan->gpu_name : "");
    int status = EXIT_DONE;
    for (uint32_t position = 0; position < plan->n_modules && !status; position++) {
        status = deep_try_module(check, position);
    }
    if (status || (status = deep_try_chain(check))) {
        return status;
    }
    printf("%s passes: every trial gave the same bits, module by module and as a whole.\n",
           check->options->chain_name);
    print_omissions(check);
    return EXIT_DONE;
}

static int work(const Options *options, Progress *progress)
{
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* What was printed before a crash must not be lost with it. */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    g_autoptr(SgCatalogue) catalogue = sg_catalogue_open();
    g_autoptr(GPtrArray) muted_sinks = g_ptr_array_new_with_free_func(g_free);
    DeepCheck check = {options, progress, catalogue, muted_sinks};
    recording_init(&check.recording);
    int status = deep_prepare(&check);
    if (status == EXIT_DONE) {
        status = run_trials(&check);
    }
    /* A fault that was reported may have damaged the heap, too. */
    progress->has_finished = status != EXIT_DONE;
    sg_job_close(check.job);
    sg_job_close(check.full_plan);
    sg_chain_close(check.chain);
    recording_clear(&check.recording);
    progress->has_finished = true;
    return status;
}

static int explain_end(const Progress *progress, int end)
{
    const int signal_number = WIFSIGNALED(end) ? WTERMSIG(end) : 0;
    if (progress->has_finished) {
        return signal_number ? EXIT_FAILED : WEXITSTATUS(end);
    }
    if (signal_number == SIGPIPE) {
        return EXIT_SIGNAL_BASE + signal_number;
    }
    if (signal_number == SIGINT || signal_number == SIGTERM) {
        if (progress->trial) {
            say("%s was in the trial \"%s\".", progress->subject, progress->trial);
        }
        return complain(EXIT_SIGNAL_BASE + signal_number, "stopped by signal %d", signal_number);
    }
    g_autofree char *what =
        signal_number ? g_strdup_printf("it crashed: %s (signal %d)", g_strsignal(signal_number),
                                        signal_number)
                      : g_strdup_printf("it ended the process, with status %d", WEXITSTATUS(end));
    if (!progress->trial) {
        return complain(EXIT_FAILED,
                        "a plugin failed before the trials, in loading, reading the input, making "
                        "conditions or prepare(): %s",
                        what);
    }
    return deep_fault(progress, what);
}

static volatile pid_t worker;

static void pass_signal_on(int signal_number)
{
    (void)kill(worker, signal_number);
}

int deep_check(const Options *options)
{
    Progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* A parent may have left SIGCHLD ignored, which would lose the worker's status. */
    (void)signal(SIGCHLD, SIG_DFL);
    worker = progress == MAP_FAILED ? -1 : fork();
    if (worker < 0) {
        return complain(EXIT_FAILED, "cannot start the trials: %s", g_strerror(errno));
    }
    if (worker == 0) {
        return work(options, progress);
    }
    const struct sigaction action = {.sa_handler = pass_signal_on, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    int end;
    return waitpid(worker, &end, 0) < 0
               ? complain(EXIT_FAILED, "cannot wait for the trials: %s", g_strerror(errno))
               : explain_end(progress, end);
}

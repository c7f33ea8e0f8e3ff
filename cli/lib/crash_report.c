#include "cli/lib/crash_report.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    int number;
    const char *name;
    struct sigaction before;
} crashes[] = {{SIGSEGV, "a segmentation fault"},
               {SIGBUS, "a bus error"},
               {SIGFPE, "an arithmetic fault"},
               {SIGILL, "an illegal instruction"},
               {SIGABRT, "an abort"}};

static bool (*describe_activity)(char *, size_t);

/* In one write, since several threads may crash at once. */
static void report(const char *what)
{
    char activity[4096], line[sizeof activity + 256];
    const bool is_own = describe_activity(activity, sizeof activity);
    if (*activity) {
        char *end = stpcpy(stpcpy(line, "sagitta: "), what);
        end = stpcpy(end, is_own ? " in " : " on another thread, perhaps one started by ");
        end = stpcpy(stpcpy(end, activity), "\n");
        (void)!write(STDERR_FILENO, line, (size_t)(end - line));
    }
}

static void report_signal(int number, siginfo_t *info, __attribute__((unused)) void *context)
{
    size_t i = 0;
    while (crashes[i].number != number) {
        i++;
    }
    report(crashes[i].name);
    sigaction(number, &crashes[i].before, NULL);
    /* A faulting instruction runs again after this. A signal that was sent must be resent. */
    if (info->si_code <= 0) {
        (void)raise(number);
    }
}

/* Otherwise a plugin's exit(0) would pass for a job that is complete. */
static void report_exit(void)
{
    char unused[1];
    if (describe_activity(unused, sizeof unused)) {
        report("a call of exit()");
        _exit(EXIT_FAILURE);
    }
}

void report_crashes(bool (*describe)(char *, size_t))
{
    describe_activity = describe;
    const struct sigaction action = {.sa_sigaction = report_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) {
        sigaction(crashes[i].number, &action, &crashes[i].before);
    }
    (void)atexit(report_exit);
}

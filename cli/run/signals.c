#include "cli/run/signals.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static SgJob *volatile job_to_cancel;
static volatile sig_atomic_t signal_caught;
static _Atomic double grace_ends; /* by now_seconds() */
static sem_t signal_came;
static GMutex main_is_active; /* unlocked only while the main thread waits for the library */
static struct {
    int (*run)(void *data);
    void *data;
} last_resort;

/* The first signal stops the job in good order. A second SIGINT or SIGTERM ends the program, unless
 * it comes within a second: timeout(1) and launchers signal both a process and its group. */
static void cancel_job(int signal_number)
{
    if (signal_caught != signal_number) {
        grace_ends = now_seconds() + 1;
        signal_caught = signal_number;
        sem_post(&signal_came);
    } else if (now_seconds() > grace_ends &&
               (signal_number == SIGINT || signal_number == SIGTERM)) {
        sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        (void)raise(signal_number);
    }
    if (job_to_cancel) {
        sg_job_interrupt(job_to_cancel);
    }
}

/* A module cannot be interrupted, and may take minutes over an event. */
static void *watch(G_GNUC_UNUSED void *unused)
{
    while (sem_wait(&signal_came) != 0) {
    }
    g_usleep(G_USEC_PER_SEC);
    g_mutex_lock(&main_is_active);
    const int status = last_resort.run(last_resort.data);
    (void)fflush(stdout);
    _exit(status); /* exit() would free what the workers are using */
}

void signals_catch(int (*give_up)(void *data), void *data)
{
    const bool is_first = !last_resort.run;
    last_resort.run = give_up;
    last_resort.data = data;
    if (!is_first) {
        return;
    }
    sem_init(&signal_came, 0, 0);
    g_mutex_lock(&main_is_active);
    /* A GThread would take 72 MiB of address space for its stack and heap, which may be capped. */
    pthread_t watcher;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    (void)pthread_create(&watcher, &attributes, watch, NULL);
    pthread_attr_destroy(&attributes);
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

void signals_begin_wait(void)
{
    g_mutex_unlock(&main_is_active);
}

void signals_end_wait(void)
{
    g_mutex_lock(&main_is_active);
}

void signals_cancel(SgJob *job)
{
    job_to_cancel = job;
    if (job && signal_caught) {
        sg_job_interrupt(job);
    }
}

int complain_of_signal(void)
{
    return complain(EXIT_SIGNAL_BASE + signal_caught, "stopped by signal %d", signal_caught);
}

/* Stops the writer at each of its system calls in turn, by a kill or by an error, and resumes. */
#include "tests/plugins/io/reading.h"
#include "tests/plugins/io/sample_source.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { N_EVENTS = 6, BATCH = 2, N_ROWS = 700, REFUSED_EVENT = 2 };

typedef enum { KILL, FAIL_ONCE, FAIL_FOR_GOOD } Mishap;

/* Shared with the child. */
static struct {
    Mishap mishap;
    uint32_t n_calls, fatal_call;     /* from 1; 0 for none */
    uint32_t first_event, last_event; /* that were read */
} * trial;

static bool is_struck(void)
{
    if (!trial || trial->fatal_call == 0) {
        return false;
    }
    trial->n_calls++;
    return trial->mishap == FAIL_FOR_GOOD ? trial->n_calls >= trial->fatal_call
                                          : trial->n_calls == trial->fatal_call;
}

static int strike(void)
{
    if (trial->mishap == KILL) {
        (void)raise(SIGKILL);
    }
    errno = EIO;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* A write that is struck gets half way, in whole sectors. */
EXPORTED ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    if (!is_struck()) {
        return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
    }
    syscall(SYS_pwrite64, descriptor, bytes, size / 1024 * 512, offset);
    return strike();
}

EXPORTED int ftruncate(int descriptor, off_t size)
{
    return is_struck() ? strike() : (int)syscall(SYS_ftruncate, descriptor, size);
}

EXPORTED int rename(const char *from, const char *to)
{
    return is_struck() ? strike() : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

/* What a process wrote outlasts it, so there is no need to wait for the disk here. */
EXPORTED int fdatasync(G_GNUC_UNUSED int descriptor)
{
    return is_struck() ? strike() : 0;
}

EXPORTED int fsync(int descriptor)
{
    return fdatasync(descriptor);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void note_event(uint32_t event)
{
    trial->first_event = MIN(trial->first_event, event);
    trial->last_event = MAX(trial->last_event, event);
}

static SgStatus write_events(const char *path, SgError *error)
{
    const SampleJob job = {N_EVENTS, N_ROWS, .refused_event = REFUSED_EVENT, .on_event = note_event,
                           .options = {.threads = 1,
                                       .batch = BATCH,
                                       .resume = true,
                                       .skip_failed_events = true,
                                       .checkpoint_seconds = 1e-9}};
    return sample_write(job, path, error);
}

/* Returns false if the job ended before that call. */
static bool strike_job(const char *path, Mishap mishap, uint32_t call)
{
    trial->mishap = mishap;
    trial->n_calls = trial->last_event = 0;
    const pid_t child = fork();
    if (child == 0) {
        SgError error;
        trial->fatal_call = call;
        const bool is_done = write_events(path, &error) == SG_END;
        _exit(is_done ? trial->n_calls >= call : !strstr(error.message, g_strerror(EIO)));
    }
    int status = 0;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    trial->fatal_call = 0;
    const bool was_struck = trial->n_calls >= call;
    g_assert_cmpint(status, ==, was_struck && mishap == KILL ? SIGKILL : 0);
    return was_struck;
}

static char *read_record(const char *path)
{
    SgError error;
    SgChain *chain = sg_chain_parse("keep = [\"shapes\"];", "read.cfg", &error);
    const SgOptions options = options_reading(SG_NAMES(path));
    SgJob *job = sg_job_open(chain, &options, &error);
    g_assert_nonnull(job);
    char *record = g_strdup(sg_job_report(job)->provenance->record);
    sg_job_close(job);
    sg_chain_close(chain);
    return record;
}

static void assert_whole(const char *path, const char *expected_record)
{
    g_assert_cmpuint(sample_verify(path, N_ROWS, 0), ==, N_EVENTS - 1);
    g_autofree char *record = read_record(path);
    g_assert_cmpstr(record, ==, expected_record);
}

/* With `twice`, the job that resumes is struck too, early on, where it recovers the file. */
static void strike_everywhere(Mishap mishap, uint32_t stride, bool twice)
{
    g_autofree char *path = test_temporary_path("crash.h5");
    g_autofree char *partial = g_strconcat(path, ".partial", NULL);
    SgError error;
    g_assert_cmpint(write_events(path, &error), ==, SG_END);
    g_autofree char *record = read_record(path);
    uint32_t call = 1;
    for (; g_remove(path) == 0 && strike_job(path, mishap, call); call += stride) {
        if (twice) {
            strike_job(path, mishap, 1 + call % 23);
        }
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            assert_whole(path, record);
        } else if (mishap == FAIL_ONCE && g_file_test(partial, G_FILE_TEST_EXISTS)) {
            g_assert_cmpuint(sample_verify(partial, N_ROWS, 0), >=, BATCH);
        }
        const uint32_t reached = trial->last_event;
        trial->first_event = N_EVENTS;
        g_assert_cmpint(write_events(path, &error), ==, SG_END);
        g_assert_cmpuint(trial->first_event + BATCH, >, reached); /* one batch is repeated */
        assert_whole(path, record);
        g_assert_false(g_file_test(partial, G_FILE_TEST_EXISTS));
    }
    g_assert_cmpuint(call, >, 100);
    g_assert_no_errno(g_remove(path));
}

/* The thorough mode leaves out no call. */
static uint32_t stride_of(uint32_t quick)
{
    return g_test_thorough() ? 1 : quick;
}

static void test_kills(void)
{
    strike_everywhere(KILL, stride_of(11), false);
}

static void test_kills_while_resuming(void)
{
    strike_everywhere(KILL, stride_of(29), true);
}

static void test_errors(void)
{
    strike_everywhere(FAIL_ONCE, stride_of(31), false);
    strike_everywhere(FAIL_FOR_GOOD, stride_of(37), false);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    trial = mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert_true(trial != MAP_FAILED);
    g_test_add_func("/crashes/kills", test_kills);
    g_test_add_func("/crashes/kills-while-resuming", test_kills_while_resuming);
    g_test_add_func("/crashes/errors", test_errors);
    return g_test_run();
}

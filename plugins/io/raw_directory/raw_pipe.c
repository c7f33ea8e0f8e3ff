#include "plugins/io/raw_directory/raw_pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define STANDARD_INPUT "/dev/stdin"
enum { PIECE_BYTES = 1 << 20 };

bool raw_is_pipe(const char *path)
{
    struct stat status;
    return g_str_equal(path, STANDARD_INPUT) ||
           (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

SgStatus raw_pipe_open(RawPipe *pipe, SgCall *call, const char *path)
{
    /* Standard input may be a socket, which cannot be opened by name. Without O_NONBLOCK, opening a
     * pipe would wait for its writer. */
    const int descriptor = g_str_equal(path, STANDARD_INPUT)
                               ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return sg_fail(call, "%s: %s", path, g_strerror(errno));
    }
    *pipe = (RawPipe){.path = g_strdup(path),
                      .descriptor = descriptor,
                      .walk = {UINT64_MAX, .ends = g_array_new(FALSE, FALSE, sizeof(uint64_t))}};
    (void)fcntl(descriptor, F_SETPIPE_SZ, PIECE_BYTES); /* for fewer, larger reads */
    call->is_live = true;
    return isatty(descriptor) ? sg_fail(call, "%s is a terminal; pipe raw data into it", path)
                              : SG_OK;
}

static SgStatus refuse(const RawPipe *pipe, SgCall *call, uint64_t place, const char *cause)
{
    return sg_fail(call, "%s, event %" PRIu64 ", offset %" PRIu64 ": %s", pipe->path, pipe->event,
                   place, cause);
}

/* Drops the records that were read, and makes room for a piece behind the rest. */
static bool make_room(RawPipe *pipe)
{
    const size_t kept = pipe->end - pipe->offset;
    if (pipe->offset > pipe->begin) {
        memmove(pipe->buffer, pipe->buffer + (pipe->offset - pipe->begin), kept);
        pipe->begin = pipe->offset;
    }
    if (kept + PIECE_BYTES > pipe->capacity) {
        const size_t capacity = kept + kept / 2 + 2 * (size_t)PIECE_BYTES;
        char *buffer = g_try_realloc(pipe->buffer, capacity);
        if (!buffer) {
            return false;
        }
        pipe->buffer = buffer;
        pipe->capacity = capacity;
    }
    return true;
}

/* Takes what has come by the deadline. Polling comes first, since a named pipe that has had no
 * writer yet would seem to have ended. */
static SgStatus receive(RawPipe *pipe, SgCall *call, gint64 deadline)
{
    const gint64 milliseconds = (deadline - g_get_monotonic_time() + 999) / 1000;
    const int n_ready =
        poll(&(struct pollfd){pipe->descriptor, POLLIN}, 1, (int)CLAMP(milliseconds, 0, G_MAXINT));
    if (n_ready == 0) {
        return SG_WAITING;
    }
    if (!make_room(pipe)) {
        return refuse(pipe, call, pipe->end, "there is no memory for the rest of the event");
    }
    const ssize_t count =
        n_ready < 0 ? -1
                    : read(pipe->descriptor, pipe->buffer + (pipe->end - pipe->begin), PIECE_BYTES);
    if (count < 0) {
        return errno == EINTR || errno == EAGAIN ? SG_OK
                                                 : refuse(pipe, call, pipe->end, g_strerror(errno));
    }
    if (count == 0) {
        return pipe->end == pipe->offset
                   ? SG_END
                   : refuse(pipe, call, pipe->end, "the source ended in the middle of this event");
    }
    pipe->end += (uint64_t)count;
    raw_walk_through(&pipe->walk, pipe->buffer, pipe->begin, pipe->end, NULL);
    return SG_OK;
}

/* Where the next record ends, or UINT64_MAX while that is not known. */
static uint64_t record_end(const RawPipe *pipe)
{
    const GArray *ends = pipe->walk.ends;
    return ends->len > 0 ? g_array_index(ends, uint64_t, pipe->n_ends_used) : UINT64_MAX;
}

SgStatus raw_pipe_read(RawPipe *pipe, SgCall *call, SgRaw *raw)
{
    const gint64 deadline = g_get_monotonic_time() + (gint64)(1e6 * call->patience);
    const bool is_bound = sg_is_bound(raw->rows);
    if (pipe->n_ends_used == pipe->walk.ends->len) {
        g_array_set_size(pipe->walk.ends, pipe->n_ends_used = 0);
    }
    while (record_end(pipe) > pipe->end) {
        if (pipe->walk.fault && record_end(pipe) == UINT64_MAX) {
            return refuse(pipe, call, pipe->walk.place, pipe->walk.fault);
        }
        /* So the job's memory limit also ends a record that would never end. */
        if (is_bound &&
            !sg_reserve(call, &raw->rows, (pipe->end - pipe->offset) / sizeof *raw->word)) {
            return call->status;
        }
        const SgStatus status = receive(pipe, call, deadline);
        if (status != SG_OK) {
            return status;
        }
    }
    const size_t size = record_end(pipe) - pipe->offset;
    if (is_bound && sg_resize(call, &raw->rows, size / sizeof *raw->word)) {
        memcpy(raw->word, pipe->buffer + (pipe->offset - pipe->begin), size);
    }
    pipe->offset += size;
    pipe->n_ends_used++;
    pipe->event++;
    return call->status;
}

void raw_pipe_close(RawPipe *pipe)
{
    if (pipe->path) {
        g_array_unref(pipe->walk.ends);
        g_free(pipe->walk.fault);
        g_free(pipe->buffer);
        close(pipe->descriptor);
        g_clear_pointer(&pipe->path, g_free);
    }
}

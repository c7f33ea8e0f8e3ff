/* A batch's records lie in the column as they do in the file. So the first read of a batch loads
 * about as much as the batch will need, on several threads, and the later reads only find their
 * records there. A record that is larger than the column's room gets more only once its headers
 * have shown that it lies within the file. */
#include "plugins/io/raw_directory/raw_file.h"

#include "plugins/io/lib/whole_io.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/stat.h>

#define WORD_BYTES sizeof(uint32_t)
/* Waking the helpers takes about as long as reading a piece, which then still fits in the cache. */
enum { PIECE_BYTES = 256 << 10, FEWEST_SHARED_PIECES = 8, MIN_READ_BYTES = 512 };

static bool refuse(const RawFile *file, SgCall *call, uint64_t place, const char *cause)
{
    sg_fail(call, "%s, event %" PRIu64 ", offset %" PRIu64 ": %s", file->path, file->event, place,
            cause);
    return false;
}

static bool refuse_read(const RawFile *file, SgCall *call, uint64_t place, int code)
{
    return refuse(file, call, place,
                  code == ENODATA ? "the file shrank while it was read" : g_strerror(code));
}

struct RawPiece {
    atomic_int outcome; /* 0 until it is read, then -1 or an error number */
    RawGuesses guesses;
};

/* A range of the file on its way into the column, which begins with the next record. */
typedef struct {
    RawFile *file;
    char *column;
    uint64_t begin, end;
    uint32_t n_pieces, n_walked;
    atomic_uint n_taken;
    uint32_t n_threads;
    GMutex walking;
} Load;

static uint64_t piece_begin(const Load *load, uint32_t piece)
{
    return MIN(load->begin + (uint64_t)piece * PIECE_BYTES, load->end);
}

static void walk_loaded_pieces(Load *load)
{
    while (load->n_walked < load->n_pieces && load->file->pieces[load->n_walked].outcome < 0) {
        const RawPiece *piece = &load->file->pieces[load->n_walked++];
        raw_walk_through(&load->file->walk, load->column, load->file->offset,
                         piece_begin(load, load->n_walked), &piece->guesses);
    }
}

/* Whichever thread finds the walk idle takes it on, so that it follows close behind the reading. */
static void load_pieces(void *data, G_GNUC_UNUSED uint32_t thread)
{
    Load *load = data;
    for (uint32_t index; (index = load->n_taken++) < load->n_pieces;) {
        RawPiece *piece = &load->file->pieces[index];
        const uint64_t begin = piece_begin(load, index), end = piece_begin(load, index + 1);
        void *bytes = load->column + (begin - load->file->offset);
        const int code = read_whole(load->file->descriptor, bytes, begin, end - begin);
        piece->guesses.count = 0;
        if (code == 0 && load->n_threads > 1) {
            raw_guess_headers(&piece->guesses, bytes, begin, end);
        }
        piece->outcome = code ? code : -1;
        if (g_mutex_trylock(&load->walking)) {
            walk_loaded_pieces(load);
            g_mutex_unlock(&load->walking);
        }
    }
}

/* Extends the column's rows to hold the file up to `end`, and walks through them. */
static bool load_up_to(RawFile *file, SgCall *call, SgRaw *raw, uint64_t end)
{
    const uint64_t begin = file->offset + raw->rows.count * WORD_BYTES;
    if (!sg_resize(call, &raw->rows, (end - file->offset) / WORD_BYTES)) {
        return false;
    }
    end = file->offset + raw->rows.count * WORD_BYTES;
    const uint32_t n_pieces = (uint32_t)((end - begin + PIECE_BYTES - 1) / PIECE_BYTES);
    if (n_pieces > file->max_pieces) {
        g_free(file->pieces);
        file->max_pieces = n_pieces + n_pieces / 4;
        file->pieces = g_new(RawPiece, file->max_pieces);
    }
    for (uint32_t i = 0; i < n_pieces; i++) {
        atomic_init(&file->pieces[i].outcome, 0);
    }
    Load load = {file, (char *)raw->word, begin, end, n_pieces};
    load.n_threads = n_pieces < FEWEST_SHARED_PIECES ? 1 : MIN(file->max_threads, n_pieces / 2);
    g_mutex_init(&load.walking);
    sg_run_tasks(call, load.n_threads, load_pieces, &load);
    g_mutex_clear(&load.walking);
    walk_loaded_pieces(&load);
    return load.n_walked == n_pieces || refuse_read(file, call, piece_begin(&load, load.n_walked),
                                                    file->pieces[load.n_walked].outcome);
}

/* Where a load should end that must reach `needed`: after the rest of the batch, with a margin. */
static uint64_t likely_end(const RawFile *file, const SgCall *call, const SgRaw *raw,
                           uint64_t needed)
{
    const uint64_t of_batch =
        file->offset + (call->events_wanted + call->events_wanted / 48) * file->mean_bytes;
    const uint64_t end = MAX(needed, of_batch) + file->mean_bytes / 8 + MIN_READ_BYTES;
    const uint64_t room_end = file->offset + raw->rows.capacity * WORD_BYTES;
    return MAX(needed, MIN(MIN(end, room_end), file->walk.file_size));
}

/* Walks until the next record's end is known. */
static bool find_end(RawFile *file, SgCall *call, SgRaw *raw)
{
    RawWalk *walk = &file->walk;
    if (file->n_ends_used == walk->ends->len) {
        g_array_set_size(walk->ends, file->n_ends_used = 0);
    }
    while (walk->ends->len == 0) {
        const uint64_t end = raw_walk_header_end(walk);
        if (walk->fault) {
            return refuse(file, call, walk->place, walk->fault);
        }
        if (end > walk->file_size) {
            walk->fault =
                g_strdup_printf("the file is cut short, at %" PRIu64 " bytes", walk->file_size);
        } else if (end > file->offset + raw->rows.capacity * WORD_BYTES) {
            uint32_t header[2];
            const int code = read_whole(file->descriptor, header, walk->place, end - walk->place);
            if (code != 0) {
                return refuse_read(file, call, walk->place, code);
            }
            raw_walk_through(walk, header, walk->place, end, NULL);
        } else if (!load_up_to(file, call, raw, likely_end(file, call, raw, end))) {
            return false;
        }
    }
    return true;
}

/* Takes over what the last read left in the column, and makes room for a large record. */
static bool prepare_column(RawFile *file, SgCall *call, SgRaw *raw)
{
    const uint64_t loaded =
        call->continues_batch && raw->word == file->spare ? file->spare_bytes : 0;
    const uint64_t wanted = MIN(2 * file->mean_bytes, file->walk.file_size - file->offset);
    return sg_resize(call, &raw->rows, loaded / WORD_BYTES) &&
           sg_reserve(call, &raw->rows, wanted / WORD_BYTES);
}

SgStatus raw_file_read(RawFile *file, SgCall *call, SgRaw *raw)
{
    if (file->offset == file->walk.file_size) {
        return SG_END;
    }
    const bool is_bound = sg_is_bound(raw->rows);
    if ((is_bound && !prepare_column(file, call, raw)) || !find_end(file, call, raw)) {
        return call->status;
    }
    const uint64_t end = g_array_index(file->walk.ends, uint64_t, file->n_ends_used++);
    const uint64_t length = end - file->offset;
    file->spare = NULL;
    if (is_bound && (length <= raw->rows.count * WORD_BYTES ||
                     load_up_to(file, call, raw, likely_end(file, call, raw, end)))) {
        file->spare_bytes = raw->rows.count * WORD_BYTES - length;
        sg_resize(call, &raw->rows, length / WORD_BYTES);
        file->spare = raw->word + raw->rows.count;
    }
    file->n_measured = MIN(file->n_measured + 1, 256);
    file->mean_bytes = ((file->n_measured - 1) * file->mean_bytes + length) / file->n_measured;
    file->offset = end;
    file->event++;
    call->progress = (double)file->offset / (double)file->walk.file_size;
    return call->status;
}

void raw_file_seek(RawFile *file, uint64_t event, uint64_t offset)
{
    file->event = event;
    file->walk.place = file->offset = offset;
    file->walk.feds_left = 0;
    g_array_set_size(file->walk.ends, file->n_ends_used = 0);
    g_clear_pointer(&file->walk.fault, g_free);
    file->spare = NULL;
}

SgStatus raw_file_open(RawFile *file, SgCall *call, const char *path, int32_t read_threads)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return sg_fail(call, "%s: %s", path, g_strerror(errno));
    }
    *file = (RawFile){.path = g_strdup(path),
                      .descriptor = descriptor,
                      .max_threads = 1 + (uint32_t)read_threads,
                      .walk.ends = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        return sg_fail(call, "%s: not a regular file", path);
    }
    file->walk.file_size = (uint64_t)status.st_size;
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    return SG_OK;
}

void raw_file_close(RawFile *file)
{
    if (file->path) {
        g_array_unref(file->walk.ends);
        g_free(file->walk.fault);
        g_free(file->pieces);
        close(file->descriptor);
        g_clear_pointer(&file->path, g_free);
    }
}

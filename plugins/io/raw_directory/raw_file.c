/* A record's length is known only after a walk over its FEDs. So the reader fills the room that the
 * column has, and walks there. A batch's records lie in the column as they do in the file, so what
 * it loads too much serves the next events. Beyond that room it reads only the FEDs' heads, until
 * the whole record is known to lie in the file. */
#include "plugins/io/raw_directory/raw_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORD_BYTES sizeof(uint32_t)
#define FED_HEAD_BYTES (2 * WORD_BYTES)
#define MIN_READ_BYTES 512
#define STRETCH_BYTES (8u << 20) /* read at once, if the column has room for many records */

/* Places are bytes from the record's start. */
typedef struct {
    RawFile *file;
    SgCall *call;
    SgRaw *raw;
    uint64_t remaining; /* in the file */
    uint64_t room;      /* in the column, and not beyond the file's end */
    uint64_t loaded;
} Record;

G_GNUC_PRINTF(3, 4)
static bool refuse(const Record *record, uint64_t place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sg_fail(record->call, "%s, event %" PRIu64 ", offset %" PRIu64 ": %s", record->file->path,
            record->file->event, record->file->offset + place, cause);
    return false;
}

static bool read_exactly(const Record *record, void *bytes, uint64_t place, uint64_t size)
{
    RawFile *file = record->file;
    for (uint64_t done = read_team_read(file->team, bytes, file->offset + place, size);
         done < size;) {
        const ssize_t count = pread(file->descriptor, (char *)bytes + done, size - done,
                                    (off_t)(file->offset + place + done));
        if (count > 0) {
            done += (uint64_t)count;
        } else if (count == 0 || errno != EINTR) {
            return refuse(record, place + done, "%s",
                          count == 0 ? "the file shrank while it was read" : g_strerror(errno));
        }
    }
    return true;
}

static bool load_up_to(Record *record, uint64_t end)
{
    const uint64_t begin = record->loaded;
    if (end <= begin) {
        return true;
    }
    record->loaded = end;
    return sg_resize(record->call, &record->raw->rows, end / WORD_BYTES) &&
           read_exactly(record, (char *)record->raw->word + begin, begin, end - begin);
}

static bool read_words(Record *record, uint64_t place, uint32_t *words, size_t size)
{
    const uint64_t end = place + size;
    if (end > record->remaining) {
        return refuse(record, place, "the file is cut short, at %" PRIu64 " bytes",
                      record->file->size);
    }
    if (end > record->room) {
        return read_exactly(record, words, place, size);
    }
    if (end > record->loaded) {
        const uint64_t likely = MAX(end, record->file->mean_bytes);
        const uint64_t more = record->room > 8 * likely ? STRETCH_BYTES : MIN_READ_BYTES;
        const uint64_t ahead = MIN(likely + likely / 8 + more, record->room);
        if (!load_up_to(record, ahead - ahead % WORD_BYTES)) {
            return false;
        }
    }
    memcpy(words, (const char *)record->raw->word + place, size);
    return true;
}

static bool skip_fed(Record *record, uint64_t *place)
{
    uint32_t head[2] = {0};
    if (!read_words(record, *place, head, sizeof head)) {
        return false;
    }
    const uint32_t id = head[0];
    const uint32_t size = head[1];
    if (id > SG_MAX_FED_ID) {
        return refuse(record, *place, "FED id %u is above %u; the file is damaged, or not raw data",
                      id, SG_MAX_FED_ID);
    }
    const uint64_t rest = record->remaining - *place - FED_HEAD_BYTES;
    if (size > rest) {
        return refuse(record, *place + WORD_BYTES,
                      "FED %u has a size of %u bytes, but only %" PRIu64
                      " follow; the file is cut short or damaged",
                      id, size, rest);
    }
    if (size % sizeof(uint64_t) != 0) {
        return refuse(record, *place + WORD_BYTES,
                      "FED %u has a size of %u bytes, which is not a multiple of 8", id, size);
    }
    *place += FED_HEAD_BYTES + size;
    return true;
}

static bool measure(Record *record, uint64_t *length)
{
    uint32_t n_feds = 0;
    if (!read_words(record, 0, &n_feds, sizeof n_feds)) {
        return false;
    }
    if (n_feds > SG_MAX_FED_ID + 1) {
        return refuse(record, 0,
                      "%u FEDs are more than exist; the file is damaged, or not raw data", n_feds);
    }
    *length = WORD_BYTES;
    for (uint32_t fed = 0; fed < n_feds; fed++) {
        if (!skip_fed(record, length)) {
            return false;
        }
    }
    return true;
}

static bool make_room(Record *record)
{
    SgRows *rows = &record->raw->rows;
    if (record->call->continues_batch && record->raw->word == record->file->spare) {
        record->loaded = record->file->spare_bytes;
    }
    const uint64_t wanted = MIN(2 * record->file->mean_bytes, record->remaining);
    const bool has_room = sg_resize(record->call, rows, record->loaded / WORD_BYTES) &&
                          sg_reserve(record->call, rows, wanted / WORD_BYTES);
    record->room = MIN(rows->capacity * WORD_BYTES, record->remaining);
    return has_room;
}

SgStatus raw_file_read(RawFile *file, SgCall *call, SgRaw *raw)
{
    if (file->offset == file->size) {
        return SG_END;
    }
    const bool is_bound = sg_is_bound(raw->rows);
    Record record = {
        .file = file, .call = call, .raw = raw, .remaining = file->size - file->offset};
    if (is_bound && !make_room(&record)) {
        return call->status;
    }
    file->spare = NULL;
    uint64_t length = 0;
    if (!measure(&record, &length)) {
        return call->status;
    }
    if (is_bound && load_up_to(&record, length)) {
        sg_resize(call, &raw->rows, length / WORD_BYTES);
        file->spare = raw->word + raw->rows.count;
        file->spare_bytes = record.loaded - length;
    }
    file->mean_bytes = file->mean_bytes == 0 ? length : (3 * file->mean_bytes + length) / 4;
    file->offset += length;
    file->event++;
    call->progress = (double)file->offset / (double)file->size;
    return call->status;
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
                      .team = read_team_new(descriptor, read_threads)};
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        return sg_fail(call, "%s: not a regular file", path);
    }
    file->size = (uint64_t)status.st_size;
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    return SG_OK;
}

void raw_file_close(RawFile *file)
{
    if (file->path) {
        read_team_free(file->team);
        close(file->descriptor);
        g_clear_pointer(&file->path, g_free);
    }
}

#include "plugins/io/event_file_writer/atomic_file.h"

#include "plugins/io/lib/spare_memory.h"
#include "plugins/io/lib/whole_io.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { SECTOR = 512, RUN_BYTES = 512 * SECTOR, FLUSH_BYTES = 32 << 20, DIGEST_CHARACTERS = 64 };

/* The stacks of two threads, and the heaps that glibc reserves for them. */
#define THREADS_BYTES (2 * (8 + 64) << 20)
#define UNDO_MARK "Sagitta undo 1\n"
/* Added to an offset in the undo record: the sector held zeros, which do not follow. */
#define WAS_EMPTY 1u

typedef struct {
    uint64_t offset;
    char bytes[SECTOR];
    char *old; /* NULL for zeros */
} Change;

/* Ends the undo record, which lists each changed sector's offset and old bytes. */
typedef struct {
    char digest[DIGEST_CHARACTERS]; /* of those, and of the committed size */
    uint64_t n_bytes, committed;
    char mark[sizeof UNDO_MARK];
} UndoTrailer;

static const char zeros[SECTOR];

static uint64_t round_up(uint64_t offset)
{
    return (offset + SECTOR - 1) / SECTOR * SECTOR;
}

/* ---- The disk ---- */

static bool note_error(AtomicFile *self, int error)
{
    self->error = self->error ? self->error : error;
    return !self->error;
}

static bool note_errno(AtomicFile *self, bool has_succeeded)
{
    return note_error(self, has_succeeded ? 0 : errno);
}

/* Every other use of the disk first waits for the background writes. */
static bool wait_for_writes(AtomicFile *self)
{
    return note_error(self, self->behind ? write_behind_wait(self->behind) : 0);
}

static void disk_read(AtomicFile *self, char *bytes, uint64_t offset, size_t size)
{
    wait_for_writes(self);
    const int error = read_whole(self->descriptor, memset(bytes, 0, size), offset, size);
    note_error(self, error == ENODATA ? 0 : error);
}

static void disk_write(AtomicFile *self, const void *bytes, uint64_t offset, size_t size)
{
    if (wait_for_writes(self)) {
        note_error(self, write_whole(self->descriptor, bytes, offset, size));
    }
}

static void disk_write_soon(AtomicFile *self, const void *bytes, uint64_t offset, size_t size)
{
    if (self->behind && !self->error) {
        note_error(self, write_behind_add(self->behind, bytes, offset, size));
    } else {
        disk_write(self, bytes, offset, size);
    }
}

static bool disk_sync(AtomicFile *self)
{
    return wait_for_writes(self) &&
           note_errno(self, fdatasync(self->descriptor) == 0 || errno == EINVAL);
}

static bool disk_cut(AtomicFile *self, uint64_t size)
{
    return wait_for_writes(self) && note_errno(self, ftruncate(self->descriptor, (off_t)size) == 0);
}

static uint64_t disk_size(AtomicFile *self)
{
    struct stat status;
    return note_errno(self, fstat(self->descriptor, &status) == 0) ? (uint64_t)status.st_size : 0;
}

/* Flushes the page cache in the background, so that a commit has little to wait for. */
static void flush_cache(void *file, G_GNUC_UNUSED void *unused)
{
    (void)sync_file_range(((const AtomicFile *)file)->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

/* ---- Undoing ---- */

static void digest_undo(const void *bytes, const UndoTrailer *trailer, char *digest)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, bytes, (gssize)trailer->n_bytes);
    g_checksum_update(checksum, (const guchar *)&trailer->committed, sizeof trailer->committed);
    memcpy(digest, g_checksum_get_string(checksum), DIGEST_CHARACTERS);
}

static void write_undo(AtomicFile *self, const GList *changes)
{
    g_autoptr(GString) undo = g_string_new(NULL);
    for (const GList *link = changes; link; link = link->next) {
        const Change *change = link->data;
        const uint64_t head = change->offset + (change->old ? 0 : WAS_EMPTY);
        g_string_append_len(undo, (const char *)&head, sizeof head);
        g_string_append_len(undo, change->old ? change->old : "", change->old ? SECTOR : 0);
    }
    UndoTrailer trailer = {.n_bytes = undo->len, .committed = self->committed, .mark = UNDO_MARK};
    digest_undo(undo->str, &trailer, trailer.digest);
    g_string_append_len(undo, (const char *)&trailer, sizeof trailer);
    const uint64_t offset = round_up(MAX(self->size, self->written_end));
    if (disk_cut(self, offset + undo->len)) {
        disk_write(self, undo->str, offset, undo->len);
    }
}

/* An incomplete undo record is ignored: its commit had not changed anything yet. */
static void undo_commit(AtomicFile *self)
{
    const uint64_t size = disk_size(self);
    UndoTrailer trailer = {0};
    if (size >= sizeof trailer) {
        disk_read(self, (char *)&trailer, size - sizeof trailer, sizeof trailer);
    }
    if (memcmp(trailer.mark, UNDO_MARK, sizeof trailer.mark) != 0 ||
        trailer.n_bytes > size - sizeof trailer) {
        return;
    }
    g_autofree char *undo = g_try_malloc0(trailer.n_bytes + sizeof(uint64_t) + SECTOR);
    if (!note_errno(self, undo != NULL) || !undo) {
        return;
    }
    char digest[DIGEST_CHARACTERS];
    disk_read(self, undo, size - sizeof trailer - trailer.n_bytes, trailer.n_bytes);
    digest_undo(undo, &trailer, digest);
    if (memcmp(digest, trailer.digest, sizeof digest) != 0) {
        return;
    }
    for (uint64_t at = 0, head; at < trailer.n_bytes; at += head & WAS_EMPTY ? 0 : SECTOR) {
        memcpy(&head, undo + at, sizeof head);
        at += sizeof head;
        disk_write(self, head & WAS_EMPTY ? zeros : undo + at, head - (head & WAS_EMPTY), SECTOR);
    }
    if (disk_sync(self) && disk_cut(self, trailer.committed)) {
        disk_sync(self);
    }
}

/* ---- Reading and writing ---- */

static void change_free(void *change)
{
    g_free(((Change *)change)->old);
    g_free(change);
}

/* Writes before this offset wait for the commit. */
static uint64_t held_end(const AtomicFile *self)
{
    return MAX(round_up(self->committed), SECTOR);
}

static void set_committed(AtomicFile *self, uint64_t size)
{
    self->committed = self->size = size;
    self->written_end = held_end(self);
}

void atomic_file_open(AtomicFile *self, int descriptor)
{
    *self = (AtomicFile){
        .descriptor = descriptor,
        .changes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, change_free),
    };
    undo_commit(self);
    set_committed(self, disk_size(self));
    self->is_measured = !self->error;
}

void atomic_file_trim(AtomicFile *self)
{
    if (disk_cut(self, self->size)) {
        set_committed(self, self->size);
    }
}

void atomic_file_read(AtomicFile *self, void *bytes, uint64_t offset, size_t size)
{
    disk_read(self, bytes, offset, size);
    const uint64_t end = MIN(offset + size, held_end(self));
    for (uint64_t sector = offset - offset % SECTOR; sector < end; sector += SECTOR) {
        const Change *change = g_hash_table_lookup(self->changes, &sector);
        const uint64_t first = MAX(sector, offset);
        if (change) {
            memcpy((char *)bytes + (first - offset), change->bytes + (first - sector),
                   MIN(sector + SECTOR, end) - first);
        }
    }
}

/* Keeps just the sectors that differ, since a column's last chunk is written again as it fills. */
static void hold_changes(AtomicFile *self, const char *bytes, uint64_t offset, uint64_t end)
{
    const uint64_t start = offset - offset % SECTOR;
    /* The undo record and the table of changes grow by doubling. */
    const size_t for_commit = 128 * (size_t)g_hash_table_size(self->changes);
    if (!note_error(self, has_spare_memory(4 * (end - start) + for_commit) ? 0 : ENOMEM)) {
        return;
    }
    g_autofree char *stored = g_malloc(round_up(end) - start);
    disk_read(self, stored, start, round_up(end) - start);
    for (uint64_t sector = start; sector < end; sector += SECTOR) {
        const char *old = stored + (sector - start);
        const uint64_t first = MAX(sector, offset);
        const size_t size = MIN(sector + SECTOR, end) - first;
        Change *change = g_hash_table_lookup(self->changes, &sector);
        if (!change && memcmp(old + (first - sector), bytes + (first - offset), size) != 0) {
            change = g_new(Change, 1);
            change->offset = sector;
            change->old = memcmp(old, zeros, SECTOR) != 0 ? g_memdup2(old, SECTOR) : NULL;
            memcpy(change->bytes, old, SECTOR);
            g_hash_table_insert(self->changes, &change->offset, change);
        }
        if (change) {
            memcpy(change->bytes + (first - sector), bytes + (first - offset), size);
        }
    }
}

/* Beyond all earlier writes the file holds zeros, so those that pad a chunk are skipped. */
static void write_directly(AtomicFile *self, const char *bytes, uint64_t offset, size_t size)
{
    const size_t tail = size > SECTOR && offset >= self->written_end ? size - SECTOR : 0;
    size_t head = tail;
    while (head >= SECTOR && memcmp(bytes + head - SECTOR, zeros, SECTOR) == 0) {
        head -= SECTOR;
    }
    disk_write_soon(self, bytes, offset, head == tail ? size : head);
    disk_write_soon(self, bytes + tail, offset + tail, head == tail ? 0 : size - tail);
    self->written_end = MAX(self->written_end, offset + size);
    self->unflushed += size;
    if (self->unflushed >= FLUSH_BYTES) {
        self->unflushed = 0;
        /* The threads only save time, so it does not matter if the system refuses them. */
        if (!self->flusher && has_spare_memory(THREADS_BYTES)) {
            self->flusher = g_thread_pool_new(flush_cache, NULL, 1, TRUE, NULL);
            self->behind = self->behind ? self->behind : write_behind_new(self->descriptor);
        }
        if (self->flusher && g_thread_pool_unprocessed(self->flusher) == 0) {
            g_thread_pool_push(self->flusher, self, NULL);
        }
    }
}

void atomic_file_write(AtomicFile *self, const void *bytes, uint64_t offset, size_t size)
{
    const size_t n_held = offset < held_end(self) ? MIN(size, held_end(self) - offset) : 0;
    if (n_held > 0) {
        hold_changes(self, bytes, offset, offset + n_held);
    }
    if (n_held < size) {
        write_directly(self, (const char *)bytes + n_held, offset + n_held, size - n_held);
    }
}

/* ---- Committing ---- */

static int by_offset(const void *first, const void *second)
{
    const uint64_t a = ((const Change *)first)->offset, b = ((const Change *)second)->offset;
    return (a > b) - (a < b);
}

static void make_changes(AtomicFile *self, const GList *changes)
{
    g_autofree char *run = g_malloc(RUN_BYTES);
    size_t size = 0;
    for (const GList *link = changes; link; link = link->next) {
        const Change *change = link->data;
        memcpy(run + size, change->bytes, SECTOR);
        size += SECTOR;
        if (size == RUN_BYTES || !link->next ||
            ((const Change *)link->next->data)->offset != change->offset + SECTOR) {
            disk_write(self, run, change->offset + SECTOR - size, size);
            size = 0;
        }
    }
}

bool atomic_file_commit(AtomicFile *self)
{
    g_autoptr(GList) changes = g_list_sort(g_hash_table_get_values(self->changes), by_offset);
    /* The first commit changes one sector, which happens whole or not at all. */
    const bool needs_undo = self->committed > 0;
    if (needs_undo) {
        write_undo(self, changes);
    }
    disk_sync(self);
    make_changes(self, changes);
    if ((needs_undo && !disk_sync(self)) || !disk_cut(self, self->size)) {
        return false;
    }
    set_committed(self, self->size);
    g_hash_table_remove_all(self->changes);
    return disk_sync(self);
}

void atomic_file_close(AtomicFile *self)
{
    if (self->flusher) {
        g_thread_pool_free(self->flusher, TRUE, TRUE);
    }
    g_clear_pointer(&self->behind, write_behind_free);
    /* If undoing fails too, its record stays for the next attempt. */
    self->error = 0;
    undo_commit(self);
    if (self->is_measured && disk_size(self) > self->committed) {
        disk_cut(self, self->committed);
    }
    g_clear_pointer(&self->changes, g_hash_table_unref);
}

/* A file that changes only by commits, whenever its process or machine stops.
 *
 * Writes beyond the committed size go straight to the disk, since nothing there refers to them yet.
 * Changes within it wait in memory. A commit first appends an undo record with the old bytes, then
 * makes the changes, and then cuts that record off. Only the last step makes it final. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_ATOMIC_FILE_H
#define PLUGINS_IO_EVENT_FILE_WRITER_ATOMIC_FILE_H

#include "plugins/io/event_file_writer/write_behind.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int descriptor;     /* borrowed */
    int error;          /* the errno of the first failure; nothing is written after it */
    bool is_measured;   /* `committed` is known */
    uint64_t committed; /* bytes, like the next three */
    uint64_t size;      /* what a commit will cut it to; the caller sets it */
    uint64_t written_end;
    uint64_t unflushed; /* written since the page cache was last flushed */
    GHashTable *changes;
    /* These two threads start only for a large file. */
    GThreadPool *flusher;
    WriteBehind *behind;
} AtomicFile;

/* Undoes a commit that was interrupted. Until the first commit, the file begins with zeros. */
void atomic_file_open(AtomicFile *self, int descriptor);
/* Drops what a stopped process wrote behind its last commit, once the caller has set `size`. */
void atomic_file_trim(AtomicFile *self);
/* Gives zeros beyond the end. */
void atomic_file_read(AtomicFile *self, void *bytes, uint64_t offset, size_t size);
void atomic_file_write(AtomicFile *self, const void *bytes, uint64_t offset, size_t size);
/* Returns once all is on the disk. */
bool atomic_file_commit(AtomicFile *self);
/* Goes back to the last commit. */
void atomic_file_close(AtomicFile *self);

#endif

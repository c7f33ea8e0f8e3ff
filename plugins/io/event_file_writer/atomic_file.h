/* A file that changes only by commits, whenever its process or machine stops.
 *
 * Writes beyond the committed size go straight to the disk, since nothing there refers to them yet.
 * Changes within it wait in memory. A commit first appends the bytes that they replace, then makes
 * them, and then cuts that undo record off again, which is the one step that decides. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_ATOMIC_FILE_H
#define PLUGINS_IO_EVENT_FILE_WRITER_ATOMIC_FILE_H

#include "plugins/io/event_file_writer/write_behind.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int descriptor;     /* borrowed */
    int error;          /* the number of the first one; nothing is written after it */
    bool is_measured;   /* opening got as far as to learn `committed` */
    uint64_t committed; /* bytes, like the next three */
    uint64_t size;      /* what a commit will cut it to; the user sets it */
    uint64_t written_end;
    uint64_t unsent; /* written since the disk was last told to catch up */
    GHashTable *changes;
    /* These two start once the file has proved large. */
    GThreadPool *sender;
    WriteBehind *behind;
} AtomicFile;

/* Undoes a commit that was interrupted. Until the first commit, the file begins with zeros. */
void atomic_file_open(AtomicFile *self, int descriptor);
/* Drops what a stopped process wrote behind its last commit, whose `size` the user has learnt. */
void atomic_file_trim(AtomicFile *self);
/* Gives zeros beyond the end. */
void atomic_file_read(AtomicFile *self, void *bytes, uint64_t offset, size_t size);
void atomic_file_write(AtomicFile *self, const void *bytes, uint64_t offset, size_t size);
/* Returns once all is on the disk. */
bool atomic_file_commit(AtomicFile *self);
/* Goes back to the last commit. */
void atomic_file_close(AtomicFile *self);

#endif

/* A thread that makes a file's writes in order, while the caller prepares the next ones. Copying
 * into the page cache is half of a writer's work. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_WRITE_BEHIND_H
#define PLUGINS_IO_EVENT_FILE_WRITER_WRITE_BEHIND_H

#include <stddef.h>
#include <stdint.h>

typedef struct WriteBehind WriteBehind;

/* Writes all the bytes at once. Like the functions below, it returns an error number or 0. */
int write_fully(int descriptor, const void *bytes, uint64_t offset, size_t size);

/* NULL if no thread or memory can be had. The descriptor must outlast it. */
WriteBehind *write_behind_new(int descriptor);
/* Waits for the writes first. */
void write_behind_free(WriteBehind *self);
/* Copies the bytes. The error is that of an earlier write; nothing is written after one. */
int write_behind_add(WriteBehind *self, const void *bytes, uint64_t offset, size_t size);
/* Returns once all writes are made. */
int write_behind_wait(WriteBehind *self);

#endif

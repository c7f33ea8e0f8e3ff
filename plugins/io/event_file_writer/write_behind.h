/* A thread that makes a file's writes in order, while the caller prepares the next ones. Copying
 * into the page cache is half of a writer's work. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_WRITE_BEHIND_H
#define PLUGINS_IO_EVENT_FILE_WRITER_WRITE_BEHIND_H

#include <stddef.h>
#include <stdint.h>

typedef struct WriteBehind WriteBehind;

/* NULL if no thread or memory can be had. The descriptor must outlast it. */
WriteBehind *write_behind_new(int descriptor);
/* Waits for the writes first. */
void write_behind_free(WriteBehind *self);
/* Copies the bytes. Like the next function, it returns the error number of an earlier write, or 0.
 * Nothing is written after an error. */
int write_behind_add(WriteBehind *self, const void *bytes, uint64_t offset, size_t size);
/* Returns once all writes are made. */
int write_behind_wait(WriteBehind *self);

#endif

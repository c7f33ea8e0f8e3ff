/* Threads that read a file ahead of a reader who goes through it from start to end. A source is
 * called one event at a time, and one thread's read() calls cannot feed a GPU. */
#ifndef PLUGINS_RAW_DIRECTORY_READ_AHEAD_H
#define PLUGINS_RAW_DIRECTORY_READ_AHEAD_H

#include <stdint.h>

typedef struct ReadAhead ReadAhead;

/* NULL if there are to be no threads, or none can be had. The descriptor must outlast it. */
ReadAhead *read_ahead_new(int descriptor, int32_t n_threads);
void read_ahead_free(ReadAhead *ahead);
/* Copies the leading part of a range, and returns its length. The caller reads the rest itself,
 * and so meets any error. `ahead` may be NULL. */
uint64_t read_ahead_copy(ReadAhead *ahead, void *bytes, uint64_t offset, uint64_t size);

#endif

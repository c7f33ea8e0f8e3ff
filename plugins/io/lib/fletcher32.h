/* The checksum of HDF5's Fletcher-32 filter. HDF5's own loop is not vectorised, and would take most
 * of the time spent on a file. */
#ifndef PLUGINS_IO_LIB_FLETCHER32_H
#define PLUGINS_IO_LIB_FLETCHER32_H

#include <stddef.h>
#include <stdint.h>

/* The filter stores it behind a chunk's bytes. */
uint32_t fletcher32(const void *bytes, size_t size);

#endif

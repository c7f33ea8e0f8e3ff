/* Lets HDF5 reach a file's bytes through functions of ours. Calls need an Hdf5Guard. */
#ifndef PLUGINS_IO_LIB_HDF5_STORAGE_H
#define PLUGINS_IO_LIB_HDF5_STORAGE_H

#include "plugins/io/lib/hdf5_access.h"

typedef struct {
    void *file; /* it must outlast what is opened on it, and so must the two sizes */
    void (*read)(void *file, void *bytes, uint64_t offset, size_t size);
    void (*write)(void *file, const void *bytes, uint64_t offset,
                  size_t size); /* NULL if read-only */
    const uint64_t *size;
    uint64_t *allocated_size; /* HDF5 sets it */
} Hdf5Storage;

/* File access properties, which the caller closes. */
hid_t hdf5_storage_access(Hdf5Storage storage);

#endif

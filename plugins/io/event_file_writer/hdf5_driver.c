#include "plugins/io/event_file_writer/hdf5_driver.h"

#include "plugins/io/lib/hdf5_storage.h"

static void read_bytes(void *file, void *bytes, uint64_t offset, size_t size)
{
    atomic_file_read(file, bytes, offset, size);
}

static void write_bytes(void *file, const void *bytes, uint64_t offset, size_t size)
{
    atomic_file_write(file, bytes, offset, size);
}

hid_t hdf5_driver_access(AtomicFile *file)
{
    return hdf5_storage_access(
        (Hdf5Storage){file, read_bytes, write_bytes, &file->committed, &file->size});
}

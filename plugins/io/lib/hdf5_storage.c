#include "plugins/io/lib/hdf5_storage.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

typedef struct {
    H5FD_t public;
    Hdf5Storage storage;
    haddr_t allocated_end;
} Handle;

static const Hdf5Storage *storage_of(const H5FD_t *handle)
{
    return &((const Handle *)handle)->storage;
}

static H5FD_t *open_handle(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED unsigned flags,
                           hid_t access, G_GNUC_UNUSED haddr_t max_address)
{
    Handle *handle = g_new0(Handle, 1);
    handle->storage = *(const Hdf5Storage *)H5Pget_driver_info(access);
    return &handle->public;
}

static herr_t close_handle(H5FD_t *handle)
{
    g_free(handle);
    return 0;
}

static int compare_handles(const H5FD_t *first, const H5FD_t *second)
{
    const uintptr_t a = (uintptr_t)storage_of(first)->file, b = (uintptr_t)storage_of(second)->file;
    return (a > b) - (a < b);
}

static herr_t query(G_GNUC_UNUSED const H5FD_t *handle, unsigned long *features)
{
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t get_allocated_end(const H5FD_t *handle, G_GNUC_UNUSED H5FD_mem_t type)
{
    return ((const Handle *)handle)->allocated_end;
}

static herr_t set_allocated_end(H5FD_t *handle, G_GNUC_UNUSED H5FD_mem_t type, haddr_t end)
{
    ((Handle *)handle)->allocated_end = *storage_of(handle)->allocated_size = end;
    return 0;
}

static haddr_t get_end(const H5FD_t *handle, G_GNUC_UNUSED H5FD_mem_t type)
{
    return *storage_of(handle)->size;
}

static herr_t read_bytes(H5FD_t *handle, G_GNUC_UNUSED H5FD_mem_t type,
                         G_GNUC_UNUSED hid_t transfer, haddr_t offset, size_t size, void *bytes)
{
    storage_of(handle)->read(storage_of(handle)->file, bytes, offset, size);
    return 0;
}

static herr_t write_bytes(H5FD_t *handle, G_GNUC_UNUSED H5FD_mem_t type,
                          G_GNUC_UNUSED hid_t transfer, haddr_t offset, size_t size,
                          const void *bytes)
{
    storage_of(handle)->write(storage_of(handle)->file, bytes, offset, size);
    return 0;
}

static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED, /* the first number for private use; no file stores it */
#endif
    .name = "sagitta",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_SEMI, /* closing fails, rather than waits, while an object is open */
    .fapl_size = sizeof(Hdf5Storage),
    .open = open_handle,
    .close = close_handle,
    .cmp = compare_handles,
    .query = query,
    .get_eoa = get_allocated_end,
    .set_eoa = set_allocated_end,
    .get_eof = get_end,
    .read = read_bytes,
    .write = write_bytes,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t hdf5_storage_access(Hdf5Storage storage)
{
    /* HDF5 still uses a driver after letting go of it, so this one stays registered. */
    static hid_t registered = H5I_INVALID_HID;
    if (H5Iis_valid(registered) <= 0) {
        registered = H5FDregister(&driver);
    }
    const hid_t access = hdf5_file_access();
    if (H5Pset_driver(access, registered, &storage) < 0) {
        H5Pclose(access);
        return H5I_INVALID_HID;
    }
    return access;
}

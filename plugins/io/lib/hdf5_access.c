#include "plugins/io/lib/hdf5_access.h"

#include "plugins/io/lib/spare_memory.h"

#include <gio/gio.h>
#include <stdlib.h>
#include <unistd.h>

#define METADATA_CACHE_BYTES (256 << 10)

static _Thread_local char first_failure[256];

typedef struct {
    GRecMutex lock;
    pid_t process; /* that started it, or 0 */
    bool has_failed_to_close;
} Library;

/* Each plugin has its own copy of this file's variables, but all share one HDF5 library. So the
 * shared state is attached to a GIO object that exists once per process. */
static Library *shared_library(void)
{
    GObject *const anchor = G_OBJECT(g_vfs_get_local());
    const GQuark key = g_quark_from_string("sagitta-hdf5-library");
    if (!g_object_get_qdata(anchor, key)) {
        Library *library = g_new0(Library, 1);
        g_rec_mutex_init(&library->lock);
        if (!g_object_replace_qdata(anchor, key, NULL, library, NULL, NULL)) {
            g_rec_mutex_clear(&library->lock);
            g_free(library);
        }
    }
    return g_object_get_qdata(anchor, key);
}

/* In place of HDF5's own exit handler, which frees a file again if closing it has failed. In
 * a forked child it would also write to the parent's files. */
static void close_library(void)
{
    if (!shared_library()->has_failed_to_close && shared_library()->process == getpid()) {
        H5close();
    }
}

/* The innermost entry names the cause. For a system call it quotes the system's message. */
static herr_t note_entry(unsigned depth, const H5E_error2_t *entry, G_GNUC_UNUSED void *data)
{
    if (depth == 0 && entry->desc) {
        static const char lead[] = "error message = '";
        const char *quoted = strstr(entry->desc, lead);
        g_strlcpy(first_failure, quoted ? quoted + strlen(lead) : entry->desc,
                  sizeof first_failure);
        first_failure[strcspn(first_failure, quoted ? "'" : "\n")] = '\0';
    }
    return 0;
}

/* The next call would clear the stack, so HDF5 calls this in place of printing it. */
static herr_t note_failure(hid_t stack, G_GNUC_UNUSED void *data)
{
    return first_failure[0] ? 0 : H5Ewalk2(stack, H5E_WALK_UPWARD, note_entry, NULL);
}

Hdf5Guard hdf5_guard(void)
{
    Library *library = shared_library();
    Hdf5Guard guard = {.lock = &library->lock};
    g_rec_mutex_lock(guard.lock);
    if (!library->process) {
        library->process = getpid();
        if (H5dont_atexit() >= 0) {
            (void)atexit(close_library);
        }
    }
    H5Eget_auto2(H5E_DEFAULT, &guard.handler, &guard.handler_data);
    H5Eset_auto2(H5E_DEFAULT, note_failure, NULL);
    first_failure[0] = '\0';
    return guard;
}

void hdf5_guard_release(Hdf5Guard *guard)
{
    /* Entries left on a thread that ends would keep the library from closing at exit. */
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, guard->handler, guard->handler_data);
    g_rec_mutex_unlock(guard->lock);
}

const char *hdf5_failure(void)
{
    return first_failure[0] ? first_failure : "HDF5 gives no reason";
}

void *hdf5_try_realloc(void *memory, size_t size)
{
    void *grown = has_spare_memory(size) ? g_try_realloc(memory, size) : NULL;
    if (!grown && !first_failure[0]) {
        g_strlcpy(first_failure, "the system is out of memory, or caps it (ulimit -v)",
                  sizeof first_failure);
    }
    return grown;
}

bool hdf5_close(Hdf5Id *id)
{
    const bool is_closed = *id <= 0 || H5Idec_ref(*id) >= 0;
    if (!is_closed) {
        shared_library()->has_failed_to_close = true;
    }
    *id = 0;
    return is_closed;
}

hid_t hdf5_file_access(void)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true); /* the reader and the core lock the files */
    /* Columns are read and written in whole chunks, so a cache of chunks would only copy. */
    H5Pset_cache(access, 0, 0, 0, 0.0);
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES;
    H5Pset_mdc_config(access, &cache);
    return access;
}

hid_t hdf5_native_type(SgType type)
{
    const hid_t types[] = {
        [SG_UINT8] = H5T_NATIVE_UINT8,   [SG_INT8] = H5T_NATIVE_INT8,
        [SG_UINT16] = H5T_NATIVE_UINT16, [SG_INT16] = H5T_NATIVE_INT16,
        [SG_UINT32] = H5T_NATIVE_UINT32, [SG_INT32] = H5T_NATIVE_INT32,
        [SG_UINT64] = H5T_NATIVE_UINT64, [SG_INT64] = H5T_NATIVE_INT64,
        [SG_FLOAT32] = H5T_NATIVE_FLOAT, [SG_FLOAT64] = H5T_NATIVE_DOUBLE,
    };
    return types[type];
}

SgType hdf5_column_type(hid_t dataset)
{
    g_auto(Hdf5Id) stored = H5Tcopy(dataset);
    const H5T_class_t class = H5Tget_class(stored);
    if ((class != H5T_INTEGER && class != H5T_FLOAT) || H5Tset_order(stored, H5T_ORDER_LE) < 0) {
        return 0;
    }
    for (SgType type = SG_UINT8; type <= SG_FLOAT64; type++) {
        if (H5Tequal(stored, hdf5_native_type(type)) > 0) {
            return type;
        }
    }
    return 0;
}

hid_t hdf5_text_type(void)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

hid_t hdf5_create_group(hid_t parent, const char *name)
{
    g_auto(Hdf5Id) properties = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(properties, false);
    return H5Gcreate2(parent, name, H5P_DEFAULT, properties, H5P_DEFAULT);
}

hid_t hdf5_create_dataset(hid_t group, const char *name, hid_t type, uint64_t chunk_rows,
                          bool checksums)
{
    g_auto(Hdf5Id) space = H5Screate_simple(1, &(hsize_t){0}, &(hsize_t){H5S_UNLIMITED});
    g_auto(Hdf5Id) properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(properties, 1, &(hsize_t){chunk_rows});
    H5Pset_obj_track_times(properties, false);
    if (checksums) {
        H5Pset_fletcher32(properties);
    }
    return H5Dcreate2(group, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
}

static bool select_rows(hid_t space, hsize_t first, hsize_t count)
{
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0;
}

bool hdf5_append_rows(hid_t dataset, hid_t type, const void *values, uint64_t first, uint64_t count)
{
    if (H5Dset_extent(dataset, &(hsize_t){first + count}) < 0) {
        return false;
    }
    g_auto(Hdf5Id) in_file = H5Dget_space(dataset);
    g_auto(Hdf5Id) in_memory = H5Screate_simple(1, &(hsize_t){count}, NULL);
    return select_rows(in_file, first, count) &&
           H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, values) >= 0;
}

bool hdf5_read_rows(hid_t dataset, hid_t type, void *values, uint64_t first, uint64_t count)
{
    g_auto(Hdf5Id) in_file = H5Dget_space(dataset);
    g_auto(Hdf5Id) in_memory = H5Screate_simple(1, &(hsize_t){count}, NULL);
    return select_rows(in_file, first, count) &&
           H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values) >= 0;
}

static bool write_attribute(hid_t object, const char *name, hid_t type, const void *value)
{
    g_auto(Hdf5Id) space = H5Screate(H5S_SCALAR);
    g_auto(Hdf5Id) attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, value) >= 0;
}

bool hdf5_write_text(hid_t object, const char *name, const char *text)
{
    g_auto(Hdf5Id) type = hdf5_text_type();
    return !text || write_attribute(object, name, type, (const void *)&text);
}

bool hdf5_write_number(hid_t object, const char *name, uint32_t number)
{
    return write_attribute(object, name, H5T_NATIVE_UINT32, &number);
}

bool hdf5_remove_attribute(hid_t object, const char *name)
{
    const htri_t exists = H5Aexists(object, name);
    return exists == 0 || (exists > 0 && H5Adelete(object, name) >= 0);
}

hid_t hdf5_open_scalar(hid_t object, const char *name)
{
    if (H5Aexists(object, name) <= 0) {
        return 0;
    }
    Hdf5Id attribute = H5Aopen(object, name, H5P_DEFAULT);
    g_auto(Hdf5Id) space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) != 1) {
        hdf5_close(&attribute);
    }
    return attribute;
}

bool hdf5_read_number(hid_t object, const char *name, uint32_t *number)
{
    g_auto(Hdf5Id) attribute = hdf5_open_scalar(object, name);
    return attribute && H5Aread(attribute, H5T_NATIVE_UINT32, number) >= 0;
}

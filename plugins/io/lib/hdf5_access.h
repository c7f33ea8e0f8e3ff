/* HDF5 for plugins: one thread at a time, no printing, and errors as text. */
#ifndef PLUGINS_IO_LIB_HDF5_ACCESS_H
#define PLUGINS_IO_LIB_HDF5_ACCESS_H

#include <sagitta/schema.h>

#include <glib.h>
#include <hdf5.h>

/* Every use of HDF5, its constants included, lies within the life of a guard:
 *
 *     g_auto(Hdf5Guard) guard = hdf5_guard();
 *
 * It holds a lock that all plugins in the process share. Guards may nest. */
typedef struct {
    GRecMutex *lock;
    H5E_auto2_t handler; /* the program's own, to be restored */
    void *handler_data;
} Hdf5Guard;

Hdf5Guard hdf5_guard(void) G_GNUC_WARN_UNUSED_RESULT;
void hdf5_guard_release(Hdf5Guard *guard);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hdf5Guard, hdf5_guard_release)

/* Why HDF5 first failed under this thread's latest guard. */
const char *hdf5_failure(void);

/* Like realloc(), but fails while there is still memory for HDF5 and GLib, which crash without. The
 * failure is then hdf5_failure(). */
void *hdf5_try_realloc(void *memory, size_t size);

/* Any identifier. Like a failed call, 0 stands for none. */
typedef hid_t Hdf5Id;
/* False if what was left to write could not be written. */
bool hdf5_close(Hdf5Id *id);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hdf5Id, hdf5_close)

/* File access properties that keep the caches small, however large the file. */
hid_t hdf5_file_access(void);
hid_t hdf5_native_type(SgType type);
/* The type of a dataset's elements in any byte order, or 0 if a column cannot hold them. */
SgType hdf5_column_type(hid_t dataset);
/* UTF-8 of any length. The caller closes it. */
hid_t hdf5_text_type(void);

/* Objects are made without time stamps, so that the same events give the same file. */
hid_t hdf5_create_group(hid_t parent, const char *name);
/* An empty dataset of one dimension, which can grow. */
hid_t hdf5_create_dataset(hid_t group, const char *name, hid_t type, uint64_t chunk_rows,
                          bool checksums);
/* Adds `count` rows to the `first` that the dataset has. */
bool hdf5_append_rows(hid_t dataset, hid_t type, const void *values, uint64_t first,
                      uint64_t count);
bool hdf5_read_rows(hid_t dataset, hid_t type, void *values, uint64_t first, uint64_t count);

/* Attributes. A NULL text is left out. */
bool hdf5_write_text(hid_t object, const char *name, const char *text);
bool hdf5_write_number(hid_t object, const char *name, uint32_t number);
bool hdf5_remove_attribute(hid_t object, const char *name);
/* 0 unless there is such an attribute, with a single value. */
hid_t hdf5_open_scalar(hid_t object, const char *name);
/* To be freed; NULL if there is no such text, or HDF5 cannot read it. */
char *hdf5_read_text(hid_t object, const char *name);
char *hdf5_read_text_row(hid_t dataset, uint64_t row);
bool hdf5_read_number(hid_t object, const char *name, uint32_t *number);

#endif

/* Lets HDF5 keep its file in an AtomicFile. Calls need an Hdf5Guard.
 *
 * HDF5 cannot close a file on which a write has failed, so it is never told: see the file's
 * `error`.
 */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_HDF5_DRIVER_H
#define PLUGINS_IO_EVENT_FILE_WRITER_HDF5_DRIVER_H

#include "plugins/io/event_file_writer/atomic_file.h"
#include "plugins/io/lib/hdf5_access.h"

/* File access properties, which the caller closes. `file` must outlast what is opened with them. */
hid_t hdf5_driver_access(AtomicFile *file);

#endif

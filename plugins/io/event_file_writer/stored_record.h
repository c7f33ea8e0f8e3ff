/* The core's record, as an attribute of the file. Calls need an Hdf5Guard. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_STORED_RECORD_H
#define PLUGINS_IO_EVENT_FILE_WRITER_STORED_RECORD_H

#include "plugins/io/lib/hdf5_access.h"

/* Replaces the file's record. `is_last` is false for that of a checkpoint. */
bool stored_record_write(hid_t file, const char *record, bool is_last);

#endif

/* Writes the group /histograms, and brings its counts up to date. Calls need an Hdf5Guard. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_HISTOGRAMS_WRITER_H
#define PLUGINS_IO_EVENT_FILE_WRITER_HISTOGRAMS_WRITER_H

#include "plugins/io/lib/hdf5_access.h"

#include <sagitta/plugin.h>

bool histograms_write(hid_t file, const SgSinkRequest *request);
/* The most bytes that the file grows by, with the histograms' copy in its record. */
uint64_t histograms_demand(const SgSinkRequest *request);

#endif

/* Writes one product as a group. Calls need an Hdf5Guard. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_PRODUCT_WRITER_H
#define PLUGINS_IO_EVENT_FILE_WRITER_PRODUCT_WRITER_H

#include "plugins/io/event_file_writer/column_writer.h"

typedef struct {
    Hdf5Id group;
    uint32_t n_columns;
    ColumnWriter *columns;
    ColumnWriter offsets;
    uint64_t n_rows;
} ProductWriter;

/* The product's schema must last until the writer is closed. */
bool product_writer_open(ProductWriter *self, hid_t parent, const SgProduct *product);
/* Instead: continues the group that `parent` has. */
bool product_writer_reopen(ProductWriter *self, hid_t parent, const SgProduct *product);
bool product_writer_append(ProductWriter *self, const SgProduct *product, uint32_t n_events);
/* Like column_writer_demand(). */
uint64_t product_writer_demand(const ProductWriter *self, const SgProduct *product,
                               uint32_t n_events);
/* Follows every open, even a failed one. */
bool product_writer_close(ProductWriter *self, bool is_final);

#endif

#include "plugins/io/event_file_writer/product_writer.h"

#include "plugins/io/lib/event_format.h"

static const SgColumn offsets_column = {
    .name = OFFSETS_DATASET,
    .type = SG_UINT64,
    .description = "Event e has rows offsets[e] to offsets[e + 1] - 1",
};

static void init(ProductWriter *self, hid_t group, const SgSchema *schema)
{
    *self = (ProductWriter){
        .group = group,
        .n_columns = schema->n_columns,
        .columns = g_new(ColumnWriter, schema->n_columns),
        .offsets = {group, &offsets_column, schema->n_columns},
    };
    for (uint32_t k = 0; k < schema->n_columns; k++) {
        self->columns[k] = (ColumnWriter){group, sg_schema_column(schema, k), k};
    }
}

bool product_writer_open(ProductWriter *self, hid_t parent, const SgProduct *product)
{
    init(self, hdf5_create_group(parent, product->label), product->schema);
    return event_format_write_schema(self->group, product->schema) &&
           column_writer_append(&self->offsets, &self->n_rows, 1);
}

bool product_writer_reopen(ProductWriter *self, hid_t parent, const SgProduct *product)
{
    init(self, H5Gopen2(parent, product->label, H5P_DEFAULT), product->schema);
    ColumnWriter *offsets = &self->offsets;
    bool is_open = column_writer_reopen(offsets);
    for (uint32_t k = 0; k < self->n_columns && is_open; k++) {
        is_open = column_writer_reopen(&self->columns[k]);
    }
    const uint64_t last = offsets->n_stored + offsets->n_buffered / sizeof self->n_rows - 1;
    return is_open && hdf5_read_rows(offsets->dataset, H5T_NATIVE_UINT64, &self->n_rows, last, 1);
}

static uint32_t column_length(const ColumnWriter *writer, const SgProduct *product,
                              uint32_t n_events)
{
    if (n_events == 0) {
        return 0;
    }
    return writer->column->counted_by ? product->item_offsets[n_events]
                                      : product->offsets[n_events];
}

bool product_writer_append(ProductWriter *self, const SgProduct *product, uint32_t n_events)
{
    for (uint32_t event = 0; event < n_events; event++) {
        self->n_rows += product->offsets[event + 1] - product->offsets[event];
        if (!column_writer_append(&self->offsets, &self->n_rows, 1)) {
            return false;
        }
    }
    for (uint32_t k = 0; k < self->n_columns; k++) {
        const uint32_t length = column_length(&self->columns[k], product, n_events);
        if (length > 0 && !column_writer_append(&self->columns[k], product->columns[k], length)) {
            return false;
        }
    }
    return true;
}

uint64_t product_writer_demand(const ProductWriter *self, const SgProduct *product,
                               uint32_t n_events)
{
    uint64_t demand = column_writer_demand(&self->offsets, n_events);
    for (uint32_t k = 0; k < self->n_columns; k++) {
        const ColumnWriter *writer = &self->columns[k];
        demand += column_writer_demand(writer, column_length(writer, product, n_events));
    }
    return demand;
}

bool product_writer_close(ProductWriter *self, bool is_final)
{
    if (!self->offsets.column) {
        return true;
    }
    bool is_stored = column_writer_close(&self->offsets, is_final);
    for (uint32_t k = 0; k < self->n_columns; k++) {
        is_stored &= column_writer_close(&self->columns[k], is_final);
    }
    g_free(self->columns);
    is_stored &= hdf5_close(&self->group);
    *self = (ProductWriter){0};
    return is_stored;
}

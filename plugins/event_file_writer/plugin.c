#include "plugins/common/event_format.h"
#include "plugins/event_file_writer/events_writer.h"
#include "plugins/event_file_writer/output_file.h"
#include "plugins/event_file_writer/product_writer.h"

typedef struct {
    OutputFile output;
    EventsWriter events;
    uint32_t n_products;
    ProductWriter *products;
    bool is_whole; /* every dataset holds the same events */
} EventFileWriter;

static int32_t recognise(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    return g_str_has_suffix(name, ".h5") || g_str_has_suffix(name, ".hdf5") ? 100 : 1;
}

static bool is_link_name(const char *name)
{
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0;
}

static SgStatus check_names(SgCall *call, const SgProduct *const *products, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        const char *label = products[k]->label;
        const SgSchema *schema = products[k]->schema;
        if (!is_link_name(label) || strcmp(label, EVENTS_GROUP) == 0 ||
            strcmp(label, CONDITIONS_GROUP) == 0) {
            return sg_fail(call, "an event file reserves the label '%s'; rename the module", label);
        }
        for (uint32_t column = 0; column < schema->n_columns; column++) {
            const char *name = sg_schema_column(schema, column)->name;
            if (!is_link_name(name) || strcmp(name, OFFSETS_DATASET) == 0) {
                return sg_fail(call,
                               "cannot store '%s': an event file reserves the name of its "
                               "column '%s'",
                               label, name);
            }
        }
    }
    return SG_OK;
}

static SgStatus write_condition(EventFileWriter *self, SgCall *call, hid_t parent,
                                const SgProduct *condition)
{
    ProductWriter writer;
    bool is_written = product_writer_open(&writer, parent, condition);
    if (is_written && output_file_reserve(&self->output, call,
                                          product_writer_demand(&writer, condition, 1)) == SG_OK) {
        is_written = product_writer_append(&writer, condition, 1);
    }
    is_written &= product_writer_close(&writer);
    return is_written || call->status != SG_OK ? call->status
                                               : output_file_fail(&self->output, call);
}

static SgStatus write_preamble(EventFileWriter *self, SgCall *call, const SgSinkRequest *request)
{
    const hid_t file = self->output.file;
    if (output_file_reserve(&self->output, call, strlen(request->provenance->chain)) != SG_OK) {
        return call->status;
    }
    g_auto(Hdf5Id) group = hdf5_create_group(file, CONDITIONS_GROUP);
    if (group < 0 || !hdf5_write_number(file, "format_version", EVENT_FORMAT_VERSION) ||
        !hdf5_write_text(file, "program_version", request->provenance->version) ||
        !hdf5_write_text(file, "chain", request->provenance->chain)) {
        return output_file_fail(&self->output, call);
    }
    for (uint32_t k = 0; k < request->n_conditions && call->status == SG_OK; k++) {
        write_condition(self, call, group, request->conditions[k]);
    }
    return call->status;
}

/* Reserves the room to take the batch and then close the file. */
static SgStatus reserve(EventFileWriter *self, SgCall *call, const SgBatch *batch)
{
    uint64_t demand = events_writer_demand(&self->events, batch);
    for (uint32_t k = 0; k < self->n_products; k++) {
        if (self->products[k].group) {
            demand +=
                product_writer_demand(&self->products[k], batch->products[k], batch->n_events);
        }
    }
    return output_file_reserve(&self->output, call, demand);
}

static bool open_groups(EventFileWriter *self, const SgSinkRequest *request)
{
    self->n_products = request->n_products;
    self->products = g_new0(ProductWriter, request->n_products);
    for (uint32_t k = 0; k < request->n_products; k++) {
        if (!product_writer_open(&self->products[k], self->output.file, request->products[k])) {
            return false;
        }
    }
    return events_writer_open(&self->events, self->output.file);
}

static SgStatus open_sink(void *module, SgCall *call, const SgSinkRequest *request)
{
    EventFileWriter *self = module;
    if (!request->path) {
        return sg_fail(call, "needs the name of a file: give --output");
    }
    g_auto(Hdf5Guard) guard = hdf5_guard();
    if (check_names(call, request->products, request->n_products) != SG_OK ||
        check_names(call, request->conditions, request->n_conditions) != SG_OK ||
        output_file_create(&self->output, call, request->path, request->overwrite) != SG_OK ||
        write_preamble(self, call, request) != SG_OK) {
        return call->status;
    }
    if (!open_groups(self, request)) {
        return output_file_fail(&self->output, call);
    }
    self->is_whole = reserve(self, call, &(SgBatch){.products = request->products}) == SG_OK;
    return call->status;
}

static SgStatus write_batch(void *module, SgCall *call, const SgBatch *batch)
{
    EventFileWriter *self = module;
    g_auto(Hdf5Guard) guard = hdf5_guard();
    if (reserve(self, call, batch) != SG_OK) {
        return call->status;
    }
    self->is_whole = events_writer_append(&self->events, batch);
    for (uint32_t k = 0; k < self->n_products && self->is_whole; k++) {
        self->is_whole =
            !self->products[k].group ||
            product_writer_append(&self->products[k], batch->products[k], batch->n_events);
    }
    return self->is_whole ? SG_OK : output_file_fail(&self->output, call);
}

static SgStatus close_sink(void *module, SgCall *call, bool complete)
{
    EventFileWriter *self = module;
    g_auto(Hdf5Guard) guard = hdf5_guard();
    bool is_stored = events_writer_close(&self->events);
    for (uint32_t k = 0; k < self->n_products; k++) {
        is_stored &= product_writer_close(&self->products[k]);
    }
    g_clear_pointer(&self->products, g_free);
    if (self->is_whole && !is_stored) {
        output_file_fail(&self->output, call);
    }
    const OutputState state = complete ? OUTPUT_COMPLETE : OUTPUT_INCOMPLETE;
    return output_file_close(&self->output, call,
                             self->is_whole && is_stored ? state : OUTPUT_DAMAGED);
}

SG_PLUGIN(EventFileWriter, .name = "event_file_writer",
          .help = "Writes the kept products and the conditions to an HDF5 event file",
          .recognise = recognise, .open_sink = open_sink, .write = write_batch,
          .close = close_sink);

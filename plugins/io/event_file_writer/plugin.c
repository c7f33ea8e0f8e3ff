#include "plugins/io/event_file_writer/conditions_writer.h"
#include "plugins/io/event_file_writer/events_writer.h"
#include "plugins/io/event_file_writer/histograms_writer.h"
#include "plugins/io/event_file_writer/output_file.h"
#include "plugins/io/event_file_writer/product_writer.h"
#include "plugins/io/event_file_writer/stored_record.h"
#include "plugins/io/lib/event_format.h"
#include "plugins/io/lib/spare_memory.h"

typedef struct {
    const SgSinkRequest *request;
    OutputFile output;
    EventsWriter events;
    ConditionsWriter conditions;
    ProductWriter *products;
    bool is_whole; /* the file is open, and every dataset holds the same events */
} EventFileWriter;

static int32_t recognise(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    /* Any name will do, unless its extension is that of another format. */
    if (g_str_has_suffix(name, ".root") || g_str_has_suffix(name, ".parquet")) {
        return 0;
    }
    return g_str_has_suffix(name, ".h5") || g_str_has_suffix(name, ".hdf5") ? 100 : 1;
}

static bool is_link_name(const char *name)
{
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0;
}

static SgStatus check_names(SgCall *call, const SgProduct *const *products, uint32_t count,
                            bool has_histograms)
{
    for (uint32_t k = 0; k < count; k++) {
        const char *label = products[k]->label;
        const SgSchema *schema = products[k]->schema;
        if (!is_link_name(label) || strcmp(label, EVENTS_GROUP) == 0 ||
            strcmp(label, CONDITIONS_GROUP) == 0 ||
            (has_histograms && strcmp(label, HISTOGRAMS_GROUP) == 0)) {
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

static SgStatus write_preamble(EventFileWriter *self, SgCall *call, const SgSinkRequest *request)
{
    const hid_t file = self->output.file;
    if (output_file_reserve(&self->output, call, strlen(request->provenance->chain)) != SG_OK) {
        return call->status;
    }
    return output_file_check(
        &self->output, call,
        hdf5_write_number(file, VERSION_ATTRIBUTE, FORMAT_WITH_ONE_INTERVAL) &&
            hdf5_write_text(file, "program_version", request->provenance->version) &&
            hdf5_write_text(file, "chain", request->provenance->chain) &&
            (!request->provenance->is_unfinished ||
             hdf5_write_number(file, UNFINISHED_INPUT_ATTRIBUTE, 1)));
}

/* A job has new accounts if it resumes with a mended plugin, or once a condition varies. */
static SgStatus write_accounts(EventFileWriter *self, SgCall *call, const char *accounts)
{
    const hid_t file = self->output.file;
    g_autofree char *stored = hdf5_read_text(file, ACCOUNTS_ATTRIBUTE);
    if (g_strcmp0(stored, accounts) == 0 ||
        output_file_reserve(&self->output, call, strlen(accounts)) != SG_OK) {
        return call->status;
    }
    return output_file_check(&self->output, call,
                             (!stored || H5Adelete(file, ACCOUNTS_ATTRIBUTE) >= 0) &&
                                 hdf5_write_text(file, ACCOUNTS_ATTRIBUTE, accounts));
}

static uint32_t last_interval(const EventFileWriter *self)
{
    return (uint32_t)(self->conditions.n_intervals - 1);
}

/* Reserves the room to take the batch and then commit. */
static SgStatus reserve(EventFileWriter *self, SgCall *call, const SgBatch *batch)
{
    uint64_t demand = events_writer_demand(&self->events, batch, last_interval(self)) +
                      conditions_writer_demand(&self->conditions) +
                      histograms_demand(self->request);
    for (uint32_t k = 0; k < self->request->n_products; k++) {
        demand += product_writer_demand(&self->products[k], batch->products[k], batch->n_events);
    }
    return output_file_reserve(&self->output, call, demand);
}

static SgStatus open_groups(EventFileWriter *self, SgCall *call, bool is_new)
{
    const SgSinkRequest *request = self->request;
    const hid_t file = self->output.file;
    bool is_open = (is_new ? events_writer_open : events_writer_reopen)(&self->events, file);
    for (uint32_t k = 0; k < request->n_products && is_open; k++) {
        is_open = (is_new ? product_writer_open : product_writer_reopen)(&self->products[k], file,
                                                                         request->products[k]);
    }
    self->is_whole = output_file_check(&self->output, call, is_open) == SG_OK &&
                     reserve(self, call, &(SgBatch){.products = request->products}) == SG_OK;
    return call->status;
}

static bool close_groups(EventFileWriter *self, bool is_final)
{
    bool is_stored = events_writer_close(&self->events, is_final);
    for (uint32_t k = 0; self->products && k < self->request->n_products; k++) {
        is_stored &= product_writer_close(&self->products[k], is_final);
    }
    return is_stored;
}

typedef enum { AT_CHECKPOINT, AT_EARLY_STOP, AT_END } Occasion;

/* A checkpoint closes the file like any other stop, and so leaves one that anybody can read. */
static SgStatus commit(EventFileWriter *self, SgCall *call, Occasion occasion)
{
    self->is_whole = false;
    const bool is_stored = close_groups(self, occasion == AT_END) &&
                           conditions_writer_flush(&self->conditions, occasion == AT_END) &&
                           histograms_write(self->output.file, self->request) &&
                           stored_record_write(self->output.file, self->request->provenance->record,
                                               occasion != AT_CHECKPOINT);
    return output_file_check(&self->output, call, is_stored) == SG_OK &&
                   write_accounts(self, call, self->request->provenance->accounts) == SG_OK
               ? output_file_commit(&self->output, call)
               : call->status;
}

static SgStatus tell_provenance(SgCall *call, const char *path, hid_t access, bool complete)
{
    g_auto(Hdf5Id) file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (file < 0) {
        return sg_fail(call, "%s cannot be read: %s%s", complete ? "it" : path, hdf5_failure(),
                       complete ? "" : "; --force starts afresh");
    }
    g_autofree char *version = hdf5_read_text(file, "program_version");
    g_autofree char *chain = hdf5_read_text(file, "chain");
    g_autofree char *record = event_format_read_record(file);
    g_autofree char *accounts = hdf5_read_text(file, ACCOUNTS_ATTRIBUTE);
    sg_tell_provenance(
        call, &(SgProvenance){sizeof(SgProvenance), version, chain, record, .accounts = accounts});
    return call->status;
}

static SgStatus recall(G_GNUC_UNUSED void *module, SgCall *call, const char *path, bool complete)
{
    if (check_spare_memory(call, path) != SG_OK) {
        return call->status;
    }
    g_auto(Hdf5Guard) guard = hdf5_guard();
    g_autofree char *stored = g_strconcat(path, complete ? "" : ".partial", NULL);
    if (!g_file_test(stored, G_FILE_TEST_IS_REGULAR)) {
        return SG_OK;
    }
    OutputFile output = {0};
    if (complete ||
        (output_file_open(&output, call, path) == SG_OK && output_file_has_commit(&output))) {
        g_auto(Hdf5Id) access = complete ? hdf5_file_access() : output_file_access(&output);
        tell_provenance(call, stored, access, complete);
    }
    output_file_close(&output);
    return call->status;
}

static SgStatus open_sink(void *module, SgCall *call, const SgSinkRequest *request)
{
    EventFileWriter *self = module;
    if (!request->path) {
        return sg_fail(call, "needs the name of a file: give --output");
    }
    if (check_spare_memory(call, request->path) != SG_OK) {
        return call->status;
    }
    g_auto(Hdf5Guard) guard = hdf5_guard();
    self->request = request;
    self->products = g_new0(ProductWriter, request->n_products);
    if (check_names(call, request->products, request->n_products, request->n_histograms > 0) !=
            SG_OK ||
        check_names(call, request->conditions, request->n_conditions, false) != SG_OK ||
        output_file_open(&self->output, call, request->path) != SG_OK ||
        output_file_begin(&self->output, call) != SG_OK ||
        (!request->resume && write_preamble(self, call, request) != SG_OK) ||
        conditions_writer_open(&self->conditions, call, &self->output, request) != SG_OK) {
        return call->status;
    }
    return write_accounts(self, call, request->provenance->accounts) == SG_OK
               ? open_groups(self, call, !request->resume)
               : call->status;
}

static SgStatus write_batch(void *module, SgCall *call, const SgBatch *batch)
{
    EventFileWriter *self = module;
    g_auto(Hdf5Guard) guard = hdf5_guard();
    if (conditions_writer_follow(&self->conditions, call, batch,
                                 events_writer_count(&self->events) > 0) != SG_OK) {
        self->is_whole = false;
        return call->status;
    }
    if (reserve(self, call, batch) != SG_OK) {
        return call->status;
    }
    bool is_written = events_writer_append(&self->events, batch, last_interval(self));
    for (uint32_t k = 0; k < self->request->n_products && is_written; k++) {
        is_written = product_writer_append(&self->products[k], batch->products[k], batch->n_events);
    }
    self->is_whole = output_file_check(&self->output, call, is_written) == SG_OK;
    return call->status;
}

static SgStatus checkpoint(void *module, SgCall *call)
{
    EventFileWriter *self = module;
    g_auto(Hdf5Guard) guard = hdf5_guard();
    if (commit(self, call, AT_CHECKPOINT) != SG_OK ||
        output_file_begin(&self->output, call) != SG_OK) {
        return call->status;
    }
    return open_groups(self, call, false);
}

static SgStatus close_sink(void *module, SgCall *call, bool complete)
{
    EventFileWriter *self = module;
    if (!self->request) {
        return call->status; /* HDF5 was not started, and there may be no memory to start it */
    }
    g_auto(Hdf5Guard) guard = hdf5_guard();
    if (self->is_whole) {
        commit(self, call, complete ? AT_END : AT_EARLY_STOP);
    }
    close_groups(self, true);
    conditions_writer_close(&self->conditions);
    output_file_close(&self->output);
    g_clear_pointer(&self->products, g_free);
    return call->status;
}

SG_PLUGIN(EventFileWriter, .name = "event_file_writer",
          .help = "Writes the kept products and the conditions to an HDF5 event file",
          .recognise = recognise, .open_sink = open_sink, .write = write_batch, .close = close_sink,
          .recall = recall, .checkpoint = checkpoint, .signature = "\\x89HDF");

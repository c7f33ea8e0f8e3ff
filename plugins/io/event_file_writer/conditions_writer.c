#include "plugins/io/event_file_writer/conditions_writer.h"

#include "plugins/io/lib/event_format.h"

/* For a resumed job: the number of intervals, and the checksum of the last. An unfinished file has
 * it, unless it holds just the conditions that its job opened with. */
#define PROGRESS_ATTRIBUTE "last_interval"

static SgStatus append(const ConditionsWriter *self, SgCall *call, ProductWriter *writer,
                       const SgProduct *condition, uint64_t copies)
{
    return output_file_reserve(self->output, call,
                               copies * product_writer_demand(writer, condition, 1)) == SG_OK
               ? output_file_check(self->output, call, product_writer_append(writer, condition, 1))
               : call->status;
}

/* `copies` is 2 if the rows may replace committed ones, which the file then saves first. */
static SgStatus write_first(const ConditionsWriter *self, SgCall *call,
                            const SgProduct *const *conditions, uint64_t copies)
{
    g_auto(Hdf5Id) group = hdf5_create_group(self->output->file, CONDITIONS_GROUP);
    output_file_check(self->output, call, group >= 0);
    for (uint32_t k = 0; k < self->request->n_conditions && call->status == SG_OK; k++) {
        ProductWriter writer;
        if (output_file_check(self->output, call,
                              product_writer_open(&writer, group, conditions[k])) == SG_OK) {
            append(self, call, &writer, conditions[k], copies);
        }
        const bool is_stored = product_writer_close(&writer, true);
        if (call->status == SG_OK) {
            output_file_check(self->output, call, is_stored);
        }
    }
    return call->status;
}

SgStatus conditions_writer_open(ConditionsWriter *self, SgCall *call, OutputFile *output,
                                const SgSinkRequest *request)
{
    *self = (ConditionsWriter){output, request, 1, request->conditions_checksum};
    if (!request->resume) {
        return write_first(self, call, request->conditions, 1);
    }
    if (H5Aexists(output->file, PROGRESS_ATTRIBUTE) <= 0) {
        return SG_OK;
    }
    uint64_t progress[2] = {0};
    g_auto(Hdf5Id) attribute = H5Aopen(output->file, PROGRESS_ATTRIBUTE, H5P_DEFAULT);
    g_auto(Hdf5Id) space = H5Aget_space(attribute);
    const bool is_read = H5Sget_simple_extent_npoints(space) == G_N_ELEMENTS(progress) &&
                         H5Aread(attribute, H5T_NATIVE_UINT64, progress) >= 0;
    self->n_intervals = progress[0];
    self->checksum = progress[1];
    return output_file_check(output, call, is_read && self->n_intervals > 0);
}

/* A reader of the first format would not know which conditions belong to which events. */
static bool open_tables(ConditionsWriter *self)
{
    const hid_t file = self->output->file;
    const SgSinkRequest *request = self->request;
    self->group = H5Gopen2(file, CONDITIONS_GROUP, H5P_DEFAULT);
    self->tables = g_new0(ProductWriter, request->n_conditions);
    bool is_open = self->n_intervals > 1 ||
                   (hdf5_remove_attribute(file, VERSION_ATTRIBUTE) &&
                    hdf5_write_number(file, VERSION_ATTRIBUTE, FORMAT_WITH_INTERVALS));
    for (uint32_t k = 0; k < request->n_conditions && is_open; k++) {
        is_open = product_writer_reopen(&self->tables[k], self->group, request->conditions[k]);
    }
    return is_open;
}

SgStatus conditions_writer_follow(ConditionsWriter *self, SgCall *call, const SgBatch *batch,
                                  bool has_events)
{
    if (batch->conditions_checksum == self->checksum) {
        return SG_OK;
    }
    self->checksum = batch->conditions_checksum;
    self->is_changed = true;
    if (!has_events) {
        const bool is_gone = H5Ldelete(self->output->file, CONDITIONS_GROUP, H5P_DEFAULT) >= 0;
        return output_file_check(self->output, call, is_gone) == SG_OK
                   ? write_first(self, call, batch->conditions, 2)
                   : call->status;
    }
    if (self->n_intervals == UINT32_MAX) {
        return sg_fail(call, "%s has %u intervals, which is the limit", self->request->path,
                       UINT32_MAX);
    }
    output_file_check(self->output, call, self->tables || open_tables(self));
    self->n_intervals++;
    for (uint32_t k = 0; k < batch->n_conditions && call->status == SG_OK; k++) {
        append(self, call, &self->tables[k], batch->conditions[k], 1);
    }
    return call->status;
}

uint64_t conditions_writer_demand(const ConditionsWriter *self)
{
    uint64_t demand = 0;
    for (uint32_t k = 0; self->tables && k < self->request->n_conditions; k++) {
        demand += product_writer_demand(&self->tables[k], self->request->conditions[k], 0);
    }
    return demand;
}

bool conditions_writer_close(ConditionsWriter *self)
{
    bool is_stored = true;
    for (uint32_t k = 0; self->tables && k < self->request->n_conditions; k++) {
        is_stored &= product_writer_close(&self->tables[k], true);
    }
    g_clear_pointer(&self->tables, g_free);
    return hdf5_close(&self->group) && is_stored;
}

static bool write_progress(const ConditionsWriter *self)
{
    const uint64_t progress[] = {self->n_intervals, self->checksum};
    g_auto(Hdf5Id) space = H5Screate_simple(1, &(hsize_t){G_N_ELEMENTS(progress)}, NULL);
    g_auto(Hdf5Id) attribute = H5Acreate2(self->output->file, PROGRESS_ATTRIBUTE, H5T_STD_U64LE,
                                          space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, H5T_NATIVE_UINT64, progress) >= 0;
}

bool conditions_writer_flush(ConditionsWriter *self, bool is_final)
{
    const bool is_changed = self->is_changed;
    self->is_changed = false;
    return conditions_writer_close(self) &&
           (!(is_changed || is_final) ||
            (hdf5_remove_attribute(self->output->file, PROGRESS_ATTRIBUTE) &&
             (is_final || write_progress(self))));
}

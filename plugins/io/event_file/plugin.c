#include "plugins/io/event_file/product_reader.h"
#include "plugins/io/lib/event_format.h"
#include "plugins/io/lib/spare_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>

typedef struct {
    FILE *lock; /* the same file, locked against a writer */
    Hdf5Id file;
    ColumnReader ids, source_ids, statuses;
    GPtrArray *products, *conditions; /* of ProductReader */
    ColumnReader intervals;           /* open if there are several */
    uint32_t n_intervals, interval;   /* the latter is the one that was last read */
    uint64_t next_event;
    Hdf5Id reasons;
    uint64_t n_counted, n_skipped; /* the events whose status was looked at, and those skipped */
    char *reason;
} EventFile;

/* Any HDF5 file is claimed, so that the user learns what is wrong with it. */
static int32_t recognise(const char *path)
{
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    if (!file) {
        return 0;
    }
    char start[sizeof signature] = {0};
    const bool is_hdf5 = fread(start, sizeof start - 1, 1, file) == 1 && !strcmp(start, signature);
    (void)fclose(file);
    return is_hdf5 ? 60 : 0;
}

static SgStatus tell_provenance(EventFile *self, SgCall *call, const char *path)
{
    uint32_t version = 0;
    if (!hdf5_read_number(self->file, VERSION_ATTRIBUTE, &version) || version == 0) {
        return sg_fail(call, "%s is an HDF5 file, but not an event file: it has no format_version",
                       path);
    }
    g_autofree char *program = hdf5_read_text(self->file, "program_version");
    g_autofree char *chain = hdf5_read_text(self->file, "chain");
    if (version > EVENT_FORMAT_VERSION) {
        return sg_fail(call,
                       "%s has format version %u, written by Sagitta %s; this release reads "
                       "up to format version %u",
                       path, version, program ? program : "(unknown)", EVENT_FORMAT_VERSION);
    }
    g_autofree char *accounts = hdf5_read_text(self->file, ACCOUNTS_ATTRIBUTE);
    if (!program || !chain || (!accounts && H5Aexists(self->file, ACCOUNTS_ATTRIBUTE) != 0)) {
        return sg_fail(call, "%s: the attribute '%s' is missing or damaged", path,
                       !program ? "program_version"
                       : !chain ? "chain"
                                : ACCOUNTS_ATTRIBUTE);
    }
    g_autofree char *record = event_format_read_record(self->file);
    /* A file that another program wrote may have no record. */
    const bool is_unfinished = (record && !strstr(record, "\ncomplete 1\n")) ||
                               H5Aexists(self->file, CHECKPOINT_ATTRIBUTE) > 0 ||
                               H5Aexists(self->file, UNFINISHED_INPUT_ATTRIBUTE) > 0;
    sg_tell_provenance(call, &(SgProvenance){sizeof(SgProvenance), program, chain, record,
                                             is_unfinished, accounts});
    return call->status;
}

static SgStatus open_events(EventFile *self, SgCall *call, const char *root)
{
    const hid_t file = self->file;
    if (column_reader_open(&self->ids, call, file, root, EVENTS_GROUP "/id", SG_UINT64) != SG_OK ||
        column_reader_open(&self->source_ids, call, file, root, EVENTS_GROUP "/source_id",
                           SG_UINT64) != SG_OK ||
        column_reader_open(&self->statuses, call, file, root, EVENTS_GROUP "/status", SG_UINT8) !=
            SG_OK ||
        column_reader_expect_length(&self->source_ids, call, self->ids.length) != SG_OK ||
        column_reader_expect_length(&self->statuses, call, self->ids.length) != SG_OK) {
        return call->status;
    }
    return SG_OK;
}

/* Every interval has events, and they follow each other. */
static SgStatus open_intervals(EventFile *self, SgCall *call, const char *root)
{
    uint32_t last = 0;
    if (H5Lexists(self->file, EVENTS_GROUP "/" INTERVALS_DATASET, H5P_DEFAULT) > 0 &&
        column_reader_open(&self->intervals, call, self->file, root,
                           EVENTS_GROUP "/" INTERVALS_DATASET, SG_UINT32) == SG_OK &&
        column_reader_expect_length(&self->intervals, call, self->ids.length) == SG_OK &&
        self->ids.length > 0) {
        column_reader_read(&self->intervals, call, self->ids.length - 1, 1, &last);
    }
    self->n_intervals = MIN(last, UINT32_MAX - 1) + 1;
    return call->status;
}

static SgStatus read_conditions(EventFile *self, SgCall *call, bool are_renewed)
{
    for (guint k = 0; k < self->conditions->len && call->status == SG_OK; k++) {
        product_reader_read_interval(self->conditions->pdata[k], call, self->interval, are_renewed);
    }
    return call->status;
}

static SgStatus offer_conditions(EventFile *self, SgCall *call, const char *root)
{
    g_autofree char *place = g_strconcat(root, "/" CONDITIONS_GROUP, NULL);
    g_auto(Hdf5Id) group = H5Gopen2(self->file, CONDITIONS_GROUP, H5P_DEFAULT);
    product_readers_offer(self->conditions, call, group, place, true, self->n_intervals);
    return read_conditions(self, call, false);
}

static SgStatus follow_interval(EventFile *self, SgCall *call, uint64_t event)
{
    const uint32_t before = self->interval;
    if (self->n_intervals == 1 ||
        column_reader_read(&self->intervals, call, event, 1, &self->interval) != SG_OK) {
        return call->status;
    }
    if (self->interval >= self->n_intervals) {
        return sg_fail(call, "%s gives event %" PRIu64 " the interval %u, but the last is %u",
                       self->intervals.place, event, self->interval, self->n_intervals - 1);
    }
    return self->interval == before ? SG_OK : read_conditions(self, call, true);
}

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    EventFile *self = module;
    if (!request->path) {
        return sg_fail(call, "needs an input: an event file");
    }
    if (check_spare_memory(call, request->path) != SG_OK) {
        return call->status;
    }
    /* HDF5's own lock would fail on a file system that has no locks. */
    self->lock = fopen(request->path, "rbe");
    if (self->lock && flock(fileno(self->lock), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return sg_fail(call, "cannot read %s, which is still being written", request->path);
    }
    g_auto(Hdf5Guard) guard = hdf5_guard();
    self->products = g_ptr_array_new_with_free_func(product_reader_free);
    self->conditions = g_ptr_array_new_with_free_func(product_reader_free);
    g_auto(Hdf5Id) access = hdf5_file_access();
    self->file = H5Fopen(request->path, H5F_ACC_RDONLY, access);
    if (self->file < 0) {
        return sg_fail(call,
                       "cannot read %s, which may be cut short, damaged or still being "
                       "written: %s",
                       request->path, hdf5_failure());
    }
    g_autofree char *root = g_strconcat(request->path, ": ", NULL);
    if (tell_provenance(self, call, request->path) != SG_OK ||
        open_events(self, call, root) != SG_OK || open_intervals(self, call, root) != SG_OK ||
        offer_conditions(self, call, root) != SG_OK) {
        return call->status;
    }
    if (request->only_conditions && self->n_intervals > 1) {
        return sg_fail(call,
                       "%s has %u intervals of conditions; write an event of the one that you mean "
                       "to a file of its own, with --event-ids",
                       request->path, self->n_intervals);
    }
    return product_readers_offer(self->products, call, self->file, root, false, self->ids.length);
}

/* Only skipped events have a stored reason, so those that a seek passed must be counted. */
static SgStatus read_reason(EventFile *self, SgCall *call, uint64_t event)
{
    if (event < self->n_counted) {
        self->n_counted = self->n_skipped = 0;
    }
    for (uint8_t status = 0; self->n_counted <= event; self->n_skipped += status != SG_EVENT_OK) {
        if (column_reader_read(&self->statuses, call, self->n_counted++, 1, &status) != SG_OK) {
            return call->status;
        }
    }
    g_auto(Hdf5Guard) guard = hdf5_guard();
    if (!self->reasons) {
        self->reasons = H5Dopen2(self->file, EVENTS_GROUP "/" REASONS_DATASET, H5P_DEFAULT);
    }
    g_free(self->reason);
    call->skip_reason = self->reason =
        self->reasons > 0 ? hdf5_read_text_row(self->reasons, self->n_skipped - 1) : NULL;
    return SG_OK;
}

static SgStatus read_event(void *module, SgCall *call)
{
    EventFile *self = module;
    if (self->next_event == self->ids.length) {
        return SG_END;
    }
    const uint64_t event = self->next_event++;
    call->progress = (double)self->next_event / (double)self->ids.length;
    uint8_t status = SG_EVENT_OK;
    if (column_reader_read(&self->ids, call, event, 1, &call->event_id) != SG_OK ||
        column_reader_read(&self->source_ids, call, event, 1, &call->source_id) != SG_OK ||
        column_reader_read(&self->statuses, call, event, 1, &status) != SG_OK) {
        return call->status;
    }
    if (status > SG_EVENT_TOO_LARGE) {
        return sg_fail(call, "%s gives event %" PRIu64 " the unknown status %u",
                       self->statuses.place, event, status);
    }
    if (call->passes_over || follow_interval(self, call, event) != SG_OK) {
        return call->status;
    }
    if (status != SG_EVENT_OK) {
        call->event_status = read_reason(self, call, event) == SG_OK ? status : 0;
        return call->status;
    }
    for (uint32_t k = 0; k < self->products->len && call->status == SG_OK; k++) {
        product_reader_read(self->products->pdata[k], call, event);
    }
    return call->status;
}

static SgStatus seek(void *module, SgCall *call, uint64_t *n_events,
                     G_GNUC_UNUSED uint64_t bookmark)
{
    EventFile *self = module;
    self->next_event = *n_events = MIN(*n_events, self->ids.length);
    return call->status;
}

static SgStatus close_source(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    EventFile *self = module;
    if (self->products) { /* else HDF5 was not started, and there may be no memory to start it */
        g_auto(Hdf5Guard) guard = hdf5_guard();
        g_clear_pointer(&self->products, g_ptr_array_unref);
        g_clear_pointer(&self->conditions, g_ptr_array_unref);
        column_reader_close(&self->intervals);
        column_reader_close(&self->ids);
        column_reader_close(&self->source_ids);
        column_reader_close(&self->statuses);
        g_clear_pointer(&self->reason, g_free);
        hdf5_close(&self->reasons);
        hdf5_close(&self->file);
    }
    if (self->lock) {
        (void)flock(fileno(self->lock), LOCK_UN); /* also in a child that was forked meanwhile */
        (void)fclose(g_steal_pointer(&self->lock));
    }
    return SG_OK;
}

SG_PLUGIN(EventFile, .name = "event_file",
          .help = "Reads the products and conditions of an HDF5 event file", .recognise = recognise,
          .open_source = open_source, .read = read_event, .close = close_source, .seek = seek,
          .seeks_anywhere = true);

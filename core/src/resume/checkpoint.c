#include "checkpoint.h"

#include "graph/python_module.h"
#include "store/checksum.h"

#include <inttypes.h>

/* By default the interval doubles from the first to the usual, so a short run is saved too. */
#define FIRST_CHECKPOINT_SECONDS 1.0
#define USUAL_CHECKPOINT_SECONDS 5.0

/* ---- What the job does ---- */

/* A file that the chain names counts by its content, so that it may move. */
static void replace_paths(GString *chain, const Module *module)
{
    const Setting *python = setting_python(module->resolved);
    if (python) {
        g_string_replace(chain, python->text, python_module_name(python), 0);
    }
    for (const SgParam *param = module->plugin->table.params; param->name; param++) {
        const char *path = param->is_path ? setting_get(module->resolved, param->name)->text : "";
        const uint64_t content = checksum_file(path);
        if (content != 0) {
            /* A path with escaped characters is not found here, and so may not move. */
            g_autofree char *quoted = g_strconcat("\"", path, "\"", NULL);
            g_string_replace(chain, quoted, "file", 0);
            g_string_append_printf(chain, "%" PRIu64 "\n", content);
        }
    }
}

/* What else decides the events and their products. */
static void describe_input(GString *text, const Input *input)
{
    for (guint i = 0; i < input->graph->producers->len; i++) {
        g_autofree char *changes = account_changes_text(input->graph->producers->pdata[i]);
        g_string_append(text, changes ? changes : "");
    }
    for (guint i = 0; i < input->joins->len; i++) {
        g_autofree char *reader = setting_format(input_join(input, i)->first->module->resolved);
        g_string_append(text, reader);
    }
    for (guint i = 0; input->event_ids && i < input->event_ids->len; i++) {
        g_string_append_printf(text, "%" PRIu64 ",", g_array_index(input->event_ids, uint64_t, i));
    }
}

static char *stream_names(const SgReport *report)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < report->n_event_streams; i++) {
        g_string_append_printf(names, "%s%s", i ? " " : "", report->event_streams[i]->name);
    }
    return names->len ? g_strdup(names->str) : NULL;
}

static SgStatus describe_job(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    const SgReport *report = &checkpoint->report->public;
    const GPtrArray *producers = checkpoint->input->graph->producers;
    g_autoptr(GString) chain = g_string_new(report->chain);
    for (guint i = 0; i < producers->len; i++) {
        replace_paths(chain, producers->pdata[i]);
    }
    replace_paths(chain, checkpoint->input->first->module);
    describe_input(chain, checkpoint->input);
    Fingerprint fingerprint;
    checkpoint->input_times = checksum_times(checkpoint->input->files);
    if (fingerprint_files(checkpoint->input->files, true, &fingerprint, error)) {
        return error->status;
    }
    Record *record = &checkpoint->record;
    *record = (Record){.settings = checksum_text(0, chain->str),
                       .conditions = checkpoint->input->later_conditions,
                       .input = fingerprint.content,
                       .stamp = fingerprint.stamp,
                       .max_events = options->max_events,
                       .shard = options->shard,
                       .n_shards = MAX(options->n_shards, 1),
                       .tallies = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
                       .histograms = g_ptr_array_ref(checkpoint->report->histograms),
                       .streams = stream_names(report)};
    g_array_set_size(record->tallies, checkpoint->report->totals->len);
    for (const char *const *label = report->read; *label; label++) {
        record->settings = checksum_text(record->settings, *label);
    }
    for (uint32_t i = 0; i < report->n_conditions; i++) {
        record->conditions = checksum_product(record->conditions, report->conditions[i], 0);
    }
    checkpoint->input->needs_checksums = fingerprint.stamp != 0;
    return SG_OK;
}

SgStatus checkpoint_init(Checkpoint *checkpoint, Input *input, Sinks *sinks, Report *report,
                         const SgOptions *options, SgError *error)
{
    checkpoint->input = input;
    checkpoint->sinks = sinks;
    checkpoint->report = report;
    checkpoint->conditions_checksum = input->intervals.opening->checksum;
    checkpoint->varying = g_hash_table_new(NULL, NULL);
    checkpoint->files = g_new0(FileState, sinks->count + 1);
    checkpoint->is_merge = options->mode == SG_MODE_MERGE;
    checkpoint->provenance =
        checkpoint->is_merge
            ? *report->public.provenance
            : (SgProvenance){sizeof(SgProvenance), sg_version(), report->public.chain};
    checkpoint->provenance.is_unfinished = input->unfinished != NULL;
    checkpoint->provenance.accounts =
        checkpoint->is_merge ? checkpoint->accounts_text : report->public.accounts;
    if (checkpoint->is_merge) {
        report_take_histograms(report, checkpoint->record.histograms);
    }
    return sinks_can_resume(sinks) && !checkpoint->is_merge
               ? describe_job(checkpoint, options, error)
               : SG_OK;
}

SgStatus checkpoint_sum_whole_input(Checkpoint *checkpoint, const Record *earlier, SgError *error)
{
    Record *record = &checkpoint->record;
    if (record->stamp == 0 || record->n_shards == 1 || record->whole_input != 0) {
        return SG_OK;
    }
    Fingerprint fingerprint = {earlier && earlier->stamp == record->stamp ? earlier->whole_input
                                                                          : 0};
    if (fingerprint.content == 0 &&
        fingerprint_files(checkpoint->input->files, false, &fingerprint, error)) {
        return error->status;
    }
    record->whole_input = fingerprint.content;
    return SG_OK;
}

Record checkpoint_record_for(const Checkpoint *checkpoint, const Sink *sink)
{
    Record record = checkpoint->record;
    if (sink->stream) {
        record.stream = (char *)menu_stream(checkpoint->input->graph->menu, sink->stream)->name;
    }
    return record;
}

/* ---- How far it got ---- */

static void update_record(Checkpoint *checkpoint, bool complete)
{
    const Report *report = checkpoint->report;
    Record *record = &checkpoint->record;
    if (record->tallies && !checkpoint->is_merge) {
        record->is_complete |= complete;
        record->events = report->public.events;
        record->events_kept = report->public.events_kept;
        record->events_skipped = report->public.events_skipped;
        record->stop = checkpoint->input->stop;
        for (guint i = 0; i < record->tallies->len; i++) {
            g_array_index(record->tallies, uint64_t, i) =
                *(const uint64_t *)report->totals->pdata[i];
        }
    }
}

/* Gives a file the job's record, unless it is further than the job. An unfinished merge has no
 * record, since nothing can be resumed from it. Returns whether the file has the job's. */
static bool pass_record(Checkpoint *checkpoint, Sink *sink, bool complete)
{
    FileState *file = checkpoint_file(checkpoint, sink);
    const Record record = checkpoint_record_for(checkpoint, sink);
    const bool is_further = !record.is_complete && file_reach(file) > record.place.position;
    if (!is_further) {
        g_free(file->record_text);
        file->provenance.record = file->record_text =
            record.tallies && (complete || !checkpoint->is_merge) ? record_format(&record)
                                                                  : g_strdup("");
    }
    sink->request.n_histograms =
        is_further || sink->stream ? 0 : checkpoint->report->public.n_histograms;
    return !is_further;
}

SgStatus checkpoint_open(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    const bool is_default = !(options->checkpoint_seconds > 0);
    checkpoint->interval = is_default ? FIRST_CHECKPOINT_SECONDS : options->checkpoint_seconds;
    checkpoint->longest_interval = is_default ? USUAL_CHECKPOINT_SECONDS : checkpoint->interval;
    checkpoint->next_checkpoint = monotonic_seconds() + checkpoint->interval;
    Sinks *sinks = checkpoint->sinks;
    update_record(checkpoint, false);
    for (Sink *sink = sinks->all; sink < sinks->all + sinks->count; sink++) {
        FileState *file = checkpoint_file(checkpoint, sink);
        file->provenance = checkpoint->provenance;
        file->provenance.record = file->record_text;
        if (!file_is_continued(file)) {
            pass_record(checkpoint, sink, false);
        }
        if (!file->is_published && sink_open(sinks, sink, &checkpoint->report->public,
                                             &file->provenance, file_is_continued(file), error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static void note_varying(Checkpoint *checkpoint, const char *label)
{
    g_autoptr(Accounts) accounts = accounts_parse(checkpoint->provenance.accounts);
    accounts_note_varying(accounts, label);
    g_free(checkpoint->accounts_text);
    checkpoint->provenance.accounts = checkpoint->accounts_text = accounts_format(accounts);
    for (guint i = 0; i < checkpoint->sinks->count; i++) {
        checkpoint->files[i].provenance.accounts = checkpoint->accounts_text;
    }
}

/* The accounts describe the opening conditions, so they say which of those did not always hold. */
static void compare_conditions(Checkpoint *checkpoint, const Interval *interval)
{
    const Interval *opening = checkpoint->input->intervals.opening;
    checkpoint->conditions_checksum = interval->checksum;
    for (uint32_t i = 0; i < interval->n_conditions; i++) {
        const char *label = opening->conditions[i]->label;
        if (interval_find(interval, label)->checksum != interval_find(opening, label)->checksum &&
            g_hash_table_add(checkpoint->varying, (void *)label)) {
            note_varying(checkpoint, label);
        }
    }
}

void checkpoint_add_batch(Checkpoint *checkpoint, const Batch *batch)
{
    if (checkpoint->varying && !checkpoint->is_merge &&
        batch->slice.interval->checksum != checkpoint->conditions_checksum) {
        compare_conditions(checkpoint, batch->slice.interval);
    }
    checkpoint->record.place =
        batch->slice.events->ends[batch->slice.first + batch->slice.count - 1];
    checkpoint->record.events_read += batch->input_checksum;
}

SgStatus checkpoint_store_if_due(Checkpoint *checkpoint, SgError *error)
{
    if (!checkpoint->record.tallies || checkpoint->is_merge ||
        !sinks_can_resume(checkpoint->sinks) ||
        checkpoint->report->public.events == checkpoint->record.events ||
        monotonic_seconds() < checkpoint->next_checkpoint) {
        return SG_OK;
    }
    update_record(checkpoint, false);
    Sinks *sinks = checkpoint->sinks;
    SgStatus status = SG_OK;
    for (guint i = sinks->first_writer; status == SG_OK && i < sinks->count; i++) {
        if (sinks->all[i].is_open && pass_record(checkpoint, &sinks->all[i], false)) {
            status = sink_checkpoint(&sinks->all[i], error);
        }
    }
    checkpoint->interval = MIN(2 * checkpoint->interval, checkpoint->longest_interval);
    checkpoint->next_checkpoint = monotonic_seconds() + checkpoint->interval;
    return status;
}

static SgStatus close_sinks(Checkpoint *checkpoint, bool complete, SgError *error)
{
    if (!checkpoint->sinks || !sinks_are_open(checkpoint->sinks)) {
        return SG_OK;
    }
    update_record(checkpoint, complete);
    for (guint i = 0; i < checkpoint->sinks->count; i++) {
        pass_record(checkpoint, &checkpoint->sinks->all[i], complete);
    }
    return sinks_close(checkpoint->sinks, complete, error);
}

static bool are_all_there(const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++) {
        if (!g_file_test(files->pdata[i], G_FILE_TEST_IS_REGULAR)) {
            return false;
        }
    }
    return true;
}

/* A file that was only touched, or moved away, is no fault. */
static SgStatus check_input_unchanged(const Checkpoint *checkpoint, SgError *error)
{
    const GPtrArray *files = checkpoint->input->files;
    Fingerprint fingerprint = {checkpoint->record.input};
    const bool is_touched =
        checkpoint->input_times && checkpoint->input_times != checksum_times(files);
    if (input_check_sizes(checkpoint->input, error) ||
        (is_touched && are_all_there(files) &&
         fingerprint_files(files, true, &fingerprint, error))) {
        return error->status;
    }
    return fingerprint.content == checkpoint->record.input
               ? SG_OK
               : error_set(error, SG_FAILED, "the input changed during the run");
}

SgStatus checkpoint_close(Checkpoint *checkpoint, bool complete, SgError *error)
{
    if (complete && checkpoint->input && check_input_unchanged(checkpoint, error)) {
        /* The events so far may be wrong, so forbid resuming even if the input is restored. */
        checkpoint->record.input = 0;
        SgError unused;
        close_sinks(checkpoint, false, &unused);
        return error->status;
    }
    return close_sinks(checkpoint, complete, error);
}

void checkpoint_clear(Checkpoint *checkpoint)
{
    SgError unused;
    checkpoint_close(checkpoint, false, &unused);
    record_clear(&checkpoint->record);
    for (guint i = 0; checkpoint->files && i < checkpoint->sinks->count; i++) {
        record_clear(&checkpoint->files[i].earlier);
        g_free(checkpoint->files[i].record_text);
    }
    g_free(checkpoint->files);
    g_clear_pointer(&checkpoint->varying, g_hash_table_unref);
    g_free(checkpoint->accounts_text);
}

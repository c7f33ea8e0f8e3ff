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

/* A shard takes a checksum of every byte, so that `merge` can tell if the parts' inputs differ. */
static SgStatus read_whole_input(Checkpoint *checkpoint, const Record *earlier, SgError *error)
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

static FileState *file_of(const Checkpoint *checkpoint, const Sink *sink)
{
    return &checkpoint->files[sink - checkpoint->sinks->all];
}

/* The job's record as the sink's file has it. It borrows all that it points to. */
static Record record_for(const Checkpoint *checkpoint, const Sink *sink)
{
    Record record = checkpoint->record;
    if (sink->stream) {
        record.stream = (char *)menu_stream(checkpoint->input->graph->menu, sink->stream)->name;
    }
    return record;
}

/* ---- Earlier jobs ---- */

/* Whether the input's first events are still those that the earlier job read. */
static bool has_same_events(Input *input, const Record *earlier)
{
    enum { PIECE_EVENTS = 256, PIECE_BYTES = 4 << 20 };
    const bool skips_failed_events = input->skips_failed_events;
    SgError unused;
    if (input_seek(input, (InputPlace){0}, &unused)) {
        return false;
    }
    input->skips_failed_events = true;
    input->stop = input_position_after(input, earlier->events);
    Budget budget;
    budget_init(&budget, MEMORY_HOST, UINT64_MAX);
    budget.max_event_bytes = input->condition_budget->max_event_bytes;
    uint64_t sum = 0;
    for (Events *events; (events = input_read_events(input, PIECE_EVENTS, PIECE_BYTES, &budget));) {
        sum += checksum_events(&(EventSlice){events, 0, events->n_events});
        events_unref(events);
    }
    budget_clear(&budget);
    input->skips_failed_events = skips_failed_events;
    input->stop = input->max_events;
    return sum == earlier->events_read;
}

/* The events so far keep their accounts, beside those of the events to come. */
static SgStatus continue_accounts(Checkpoint *checkpoint, const SgProvenance *provenance,
                                  const char *const *mended, SgError *error)
{
    g_autoptr(Accounts) own = accounts_parse(checkpoint->provenance.accounts);
    g_autoptr(Accounts) earlier = accounts_parse(provenance->accounts);
    if (!earlier) {
        return error_set(error, SG_INVALID, "the accounts of its products are damaged");
    }
    g_autofree char *plugin = accounts_changed_plugin(own, earlier, mended);
    if (plugin) {
        return error_set(
            error, SG_INVALID,
            "it was made by another version of plugin %s; --mended %s keeps its events "
            "all the same",
            plugin, plugin);
    }
    accounts_join(own, earlier, mended);
    g_free(checkpoint->accounts_text);
    checkpoint->provenance.accounts = checkpoint->accounts_text = accounts_format(own);
    return SG_OK;
}

/* Fails with SG_INVALID unless the earlier job did what this one does. */
static SgStatus check_same_job(Checkpoint *checkpoint, const Sink *writer, const Record *earlier,
                               const SgProvenance *provenance, const SgOptions *options,
                               SgError *error)
{
    if (read_whole_input(checkpoint, earlier, error)) {
        return error->status;
    }
    const Record record = record_for(checkpoint, writer), *own = &record;
    g_autofree char *difference =
        record_difference(own, &checkpoint->provenance, earlier, provenance);
    if (difference) {
        return error_set(error, SG_INVALID, "it was made %s", difference);
    }
    if (own->shard != earlier->shard) {
        return error_set(error, SG_INVALID, "it is shard %" PRIu64 "/%" PRIu64, earlier->shard,
                         earlier->n_shards);
    }
    if (own->stamp != earlier->stamp && own->n_shards == 1 &&
        !has_same_events(checkpoint->input, earlier)) {
        return error_set(error, SG_INVALID, "it was made before the input changed");
    }
    return continue_accounts(checkpoint, provenance, options->mended, error);
}

static void continue_file(FileState *file, Record *earlier, const SgProvenance *provenance)
{
    file->earlier = *earlier;
    *earlier = (Record){0};
    file->record_text = g_strdup(provenance->record);
}

static SgStatus accept_complete(Checkpoint *checkpoint, Sink *writer, const SgOptions *options,
                                SgError *error)
{
    g_autofree SgProvenance *provenance = NULL;
    g_auto(Record) earlier = {0};
    if (sink_recall(checkpoint->sinks, writer, true, &provenance, error)) {
        return error->status;
    }
    if (!provenance || !record_parse(&earlier, provenance->record) || !earlier.is_complete) {
        return error_set(error, SG_INVALID, "it is not the output of a complete run");
    }
    if (checkpoint->is_merge) {
        g_autofree char *own = record_format(&checkpoint->record);
        if (!g_str_equal(own, provenance->record) ||
            !g_str_equal(checkpoint->provenance.accounts, provenance->accounts)) {
            return error_set(error, SG_INVALID, "it is not the merge of these parts");
        }
    } else if (check_same_job(checkpoint, writer, &earlier, provenance, options, error)) {
        return error->status;
    }
    continue_file(file_of(checkpoint, writer), &earlier, provenance);
    file_of(checkpoint, writer)->is_published = true;
    sink_forget(checkpoint->sinks, writer);
    return SG_OK;
}

static SgStatus resume_unfinished(Checkpoint *checkpoint, Sink *writer, const SgOptions *options,
                                  SgError *error)
{
    g_autofree SgProvenance *provenance = NULL;
    g_auto(Record) earlier = {0};
    if (sink_recall(checkpoint->sinks, writer, false, &provenance, error)) {
        return error->status;
    }
    if (!provenance || !record_parse(&earlier, provenance->record) || earlier.events == 0) {
        return SG_OK;
    }
    if (!options->resume) {
        return error_set(error, SG_INVALID,
                         "an earlier run stopped after %" PRIu64 " event%s; --resume continues it, "
                         "and --force starts afresh",
                         earlier.events, earlier.events == 1 ? "" : "s");
    }
    if (check_same_job(checkpoint, writer, &earlier, provenance, options, error)) {
        return error->status == SG_INVALID ? error_append(error, "; --force starts afresh")
                                           : error->status;
    }
    continue_file(file_of(checkpoint, writer), &earlier, provenance);
    return SG_OK;
}

static bool is_continued(const FileState *file)
{
    return file->earlier.tallies != NULL;
}

/* With `overwrite`, an output that cannot be continued is replaced. */
static SgStatus use_earlier_output(Checkpoint *checkpoint, Sink *writer, const SgOptions *options,
                                   SgError *error)
{
    const char *path = writer->path;
    const bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (options->overwrite && !options->resume) {
        return SG_OK;
    }
    if ((!exists || options->overwrite) && resume_unfinished(checkpoint, writer, options, error) &&
        !options->overwrite) {
        return error_prefix(error, "cannot %s %s: ", options->resume ? "resume" : "write", path);
    }
    if (exists && checkpoint->sinks->may_exist && !is_continued(file_of(checkpoint, writer)) &&
        accept_complete(checkpoint, writer, options, error) && !options->overwrite) {
        error->status = SG_INVALID;
        error_prefix(error, "%s already exists, and ", path);
        return error_append(error, "; --force replaces it");
    }
    return SG_OK;
}

/* The position in the input before which a file has all its events. */
static uint64_t reach_of(const FileState *file)
{
    return file->earlier.is_complete ? UINT64_MAX : file->earlier.place.position;
}

static void adopt_record(Checkpoint *checkpoint, const Record *earlier)
{
    const Record own = checkpoint->record;
    Record *record = &checkpoint->record;
    *record = *earlier;
    record->stamp = own.stamp;
    record->tallies = own.tallies;
    record->histograms = own.histograms;
    record->stream = own.stream;
    record->streams = own.streams;
    report_resume(checkpoint->report, record->events, record->events_kept, record->events_skipped,
                  earlier->tallies, earlier->histograms);
}

/* Adopts the record of the least advanced file. Of equal ones that is the last, which has the
 * histograms even when it is complete. */
static SgStatus use_earlier_outputs(Checkpoint *checkpoint, const SgOptions *options,
                                    SgError *error)
{
    Sinks *sinks = checkpoint->sinks;
    const FileState *least = &checkpoint->files[sinks->first_writer];
    bool are_published = true;
    for (Sink *writer = sinks->all + sinks->first_writer; writer < sinks->all + sinks->count;
         writer++) {
        if (use_earlier_output(checkpoint, writer, options, error)) {
            return error->status;
        }
        const FileState *file = file_of(checkpoint, writer);
        menu_stream(checkpoint->input->graph->menu, writer->stream)->resumed_at = reach_of(file);
        least = reach_of(file) <= reach_of(least) ? file : least;
        are_published &= file->is_published;
    }
    checkpoint->has_nothing_to_do = are_published;
    if (is_continued(least)) {
        adopt_record(checkpoint, &least->earlier);
    }
    return SG_OK;
}

/* ---- This job ---- */

static SgStatus go_to_first_event(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    Input *input = checkpoint->input;
    const Record *record = &checkpoint->record;
    if (checkpoint->is_merge || record->events == 0) {
        return options->n_shards > 1
                   ? input_choose_shard(input, options->shard, options->n_shards, error)
                   : input_seek(input, (InputPlace){0}, error);
    }
    if (record->is_complete) {
        input->end.status = SG_END;
        return SG_OK;
    }
    input->start = record->n_shards > 1 ? record->place.position - record->events : 0;
    input->stop = record->stop;
    return input_seek(input, record->place, error);
}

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
    FileState *file = file_of(checkpoint, sink);
    const Record record = record_for(checkpoint, sink);
    const bool is_further = !record.is_complete && reach_of(file) > record.place.position;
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

static SgStatus open_sinks(Checkpoint *checkpoint, SgError *error)
{
    Sinks *sinks = checkpoint->sinks;
    update_record(checkpoint, false);
    for (Sink *sink = sinks->all; sink < sinks->all + sinks->count; sink++) {
        FileState *file = file_of(checkpoint, sink);
        file->provenance = checkpoint->provenance;
        file->provenance.record = file->record_text;
        if (!is_continued(file)) {
            pass_record(checkpoint, sink, false);
        }
        if (!file->is_published && sink_open(sinks, sink, &checkpoint->report->public,
                                             &file->provenance, is_continued(file), error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static SgStatus check_resumable(const Checkpoint *checkpoint, SgError *error)
{
    const GPtrArray *others = checkpoint->input->graph->sinks;
    const Module *writer = sinks_writer(checkpoint->sinks);
    if (input_check_rereadable(checkpoint->input, "resumed", error)) {
        return error->status;
    }
    if (!writer || checkpoint->is_merge) {
        return error_set(error, SG_INVALID, "--resume needs a run with an --output");
    }
    if (others->len > 0 || !sinks_can_resume(checkpoint->sinks)) {
        error_set(error, SG_INVALID, "what it writes cannot be resumed");
        return module_blame(others->len > 0 ? others->pdata[0] : writer, error);
    }
    return SG_OK;
}

SgStatus checkpoint_open(Checkpoint *checkpoint, Input *input, Sinks *sinks, Report *report,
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
    const bool is_recorded = sinks_can_resume(sinks);
    if ((options->resume && check_resumable(checkpoint, error)) ||
        (is_recorded && !checkpoint->is_merge && describe_job(checkpoint, options, error)) ||
        (is_recorded && use_earlier_outputs(checkpoint, options, error))) {
        return error->status;
    }
    if (checkpoint->has_nothing_to_do) {
        return SG_OK;
    }
    if (read_whole_input(checkpoint, NULL, error) ||
        go_to_first_event(checkpoint, options, error)) {
        return error->status;
    }
    const bool is_default = !(options->checkpoint_seconds > 0);
    checkpoint->interval = is_default ? FIRST_CHECKPOINT_SECONDS : options->checkpoint_seconds;
    checkpoint->longest_interval = is_default ? USUAL_CHECKPOINT_SECONDS : checkpoint->interval;
    checkpoint->next_checkpoint = monotonic_seconds() + checkpoint->interval;
    return open_sinks(checkpoint, error);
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

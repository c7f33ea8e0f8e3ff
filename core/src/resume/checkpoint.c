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

static SgStatus describe_job(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    const SgReport *report = &checkpoint->report->public;
    const GPtrArray *producers = checkpoint->input->graph->producers;
    g_autoptr(GString) chain = g_string_new(report->chain);
    for (guint i = 0; i < producers->len; i++) {
        replace_paths(chain, producers->pdata[i]);
    }
    replace_paths(chain, checkpoint->input->first->module);
    Fingerprint fingerprint;
    checkpoint->input_times = checksum_times(checkpoint->input->files);
    if (fingerprint_files(checkpoint->input->files, true, &fingerprint, error)) {
        return error->status;
    }
    Record *record = &checkpoint->record;
    *record = (Record){.settings = checksum_text(0, chain->str),
                       .input = fingerprint.content,
                       .stamp = fingerprint.stamp,
                       .max_events = options->max_events,
                       .shard = options->shard,
                       .n_shards = MAX(options->n_shards, 1),
                       .tallies = g_array_new(FALSE, TRUE, sizeof(uint64_t))};
    g_array_set_size(record->tallies, report->n_tallies);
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
    input->stop = earlier->events;
    Budget budget;
    budget_init(&budget, MEMORY_HOST, UINT64_MAX);
    budget.max_event_bytes = input->condition_budget->max_event_bytes;
    uint64_t sum = 0;
    for (EventSlice slice;
         (slice = input_read(input, PIECE_EVENTS, PIECE_BYTES, &budget)).events;) {
        sum += checksum_events(&slice);
        events_unref(slice.events);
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
    checkpoint->provenance.accounts = checkpoint->accounts_text = accounts_format(own);
    return SG_OK;
}

/* Fails with SG_INVALID unless the earlier job did what this one does. */
static SgStatus check_same_job(Checkpoint *checkpoint, const Record *earlier,
                               const SgProvenance *provenance, const SgOptions *options,
                               SgError *error)
{
    const Record *own = &checkpoint->record;
    if (read_whole_input(checkpoint, earlier, error)) {
        return error->status;
    }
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

static void adopt_record(Checkpoint *checkpoint, Record *earlier)
{
    earlier->stamp = checkpoint->record.stamp;
    g_array_set_size(earlier->tallies, checkpoint->record.tallies->len);
    record_clear(&checkpoint->record);
    checkpoint->record = *earlier;
    earlier->tallies = NULL;
    const Record *record = &checkpoint->record;
    report_resume(checkpoint->report, record->events, record->events_kept, record->events_skipped,
                  (const uint64_t *)record->tallies->data);
}

static SgStatus accept_complete(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    g_autofree SgProvenance *provenance = NULL;
    g_auto(Record) earlier = {0};
    if (sinks_recall(checkpoint->sinks, true, &provenance, error)) {
        return error->status;
    }
    if (!provenance || !record_parse(&earlier, provenance->record) || !earlier.is_complete) {
        return error_set(error, SG_INVALID, "it is not the output of a complete run");
    }
    if (check_same_job(checkpoint, &earlier, provenance, options, error)) {
        return error->status;
    }
    adopt_record(checkpoint, &earlier);
    checkpoint->has_nothing_to_do = true;
    return SG_OK;
}

static SgStatus resume_unfinished(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    g_autofree SgProvenance *provenance = NULL;
    g_auto(Record) earlier = {0};
    if (sinks_recall(checkpoint->sinks, false, &provenance, error)) {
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
    if (check_same_job(checkpoint, &earlier, provenance, options, error)) {
        return error->status == SG_INVALID ? error_append(error, "; --force starts afresh")
                                           : error->status;
    }
    adopt_record(checkpoint, &earlier);
    checkpoint->is_resumed = true;
    checkpoint->provenance.record = checkpoint->record_text = g_strdup(provenance->record);
    return SG_OK;
}

/* With `overwrite`, an output that cannot be continued is replaced. */
static SgStatus use_earlier_output(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    const char *path = checkpoint->sinks->path;
    const bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (options->overwrite && !options->resume) {
        return SG_OK;
    }
    if ((!exists || options->overwrite) && resume_unfinished(checkpoint, options, error) &&
        !options->overwrite) {
        return error_prefix(error, "cannot %s %s: ", options->resume ? "resume" : "write", path);
    }
    if (exists && options->resume && !checkpoint->is_resumed &&
        accept_complete(checkpoint, options, error) && !options->overwrite) {
        error->status = SG_INVALID;
        error_prefix(error, "%s already exists, and ", path);
        return error_append(error, "; --force replaces it");
    }
    return SG_OK;
}

/* ---- This job ---- */

static SgStatus go_to_first_event(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    Input *input = checkpoint->input;
    const Record *record = &checkpoint->record;
    if (!checkpoint->is_resumed) {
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

/* An unfinished merge has no record, since nothing can be resumed from it. */
static void write_record(Checkpoint *checkpoint, bool complete)
{
    const SgReport *report = &checkpoint->report->public;
    Record *record = &checkpoint->record;
    if (record->tallies && !checkpoint->is_merge) {
        record->is_complete |= complete;
        record->events = report->events;
        record->events_kept = report->events_kept;
        record->events_skipped = report->events_skipped;
        record->stop = checkpoint->input->stop;
        for (guint i = 0; i < record->tallies->len; i++) {
            g_array_index(record->tallies, uint64_t, i) = report->tallies[i]->sum;
        }
    }
    g_free(checkpoint->record_text);
    checkpoint->provenance.record = checkpoint->record_text =
        record->tallies && (complete || !checkpoint->is_merge) ? record_format(record)
                                                               : g_strdup("");
}

static SgStatus check_resumable(const Checkpoint *checkpoint, SgError *error)
{
    const GPtrArray *others = checkpoint->input->graph->sinks;
    const Module *writer = checkpoint->sinks->writer;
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
    checkpoint->is_merge = options->mode == SG_MODE_MERGE;
    checkpoint->provenance =
        checkpoint->is_merge
            ? *report->public.provenance
            : (SgProvenance){sizeof(SgProvenance), sg_version(), report->public.chain};
    checkpoint->provenance.is_unfinished = input->unfinished != NULL;
    checkpoint->provenance.accounts =
        checkpoint->is_merge ? checkpoint->accounts_text : report->public.accounts;
    const bool is_recorded = sinks_can_resume(sinks);
    if ((options->resume && check_resumable(checkpoint, error)) ||
        (is_recorded && !checkpoint->is_merge && describe_job(checkpoint, options, error)) ||
        (is_recorded && use_earlier_output(checkpoint, options, error))) {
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
    if (!checkpoint->is_resumed) {
        write_record(checkpoint, false);
    }
    return sinks_open(sinks, input->graph, &report->public, &checkpoint->provenance,
                      checkpoint->is_resumed, error);
}

void checkpoint_add_batch(Checkpoint *checkpoint, const Batch *batch)
{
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
    write_record(checkpoint, false);
    const SgStatus status = sinks_checkpoint(checkpoint->sinks, error);
    checkpoint->interval = MIN(2 * checkpoint->interval, checkpoint->longest_interval);
    checkpoint->next_checkpoint = monotonic_seconds() + checkpoint->interval;
    return status;
}

static SgStatus close_sinks(Checkpoint *checkpoint, bool complete, SgError *error)
{
    if (!checkpoint->sinks || checkpoint->sinks->open->len == 0) {
        return SG_OK;
    }
    write_record(checkpoint, complete);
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
    g_free(checkpoint->record_text);
    g_free(checkpoint->accounts_text);
}

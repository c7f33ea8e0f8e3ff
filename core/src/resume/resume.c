#include "resume.h"

#include <inttypes.h>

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
    if (checkpoint_sum_whole_input(checkpoint, earlier, error)) {
        return error->status;
    }
    const Record record = checkpoint_record_for(checkpoint, writer), *own = &record;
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
    continue_file(checkpoint_file(checkpoint, writer), &earlier, provenance);
    checkpoint_file(checkpoint, writer)->is_published = true;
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
    continue_file(checkpoint_file(checkpoint, writer), &earlier, provenance);
    return SG_OK;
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
    if (exists && checkpoint->sinks->may_exist &&
        !file_is_continued(checkpoint_file(checkpoint, writer)) &&
        accept_complete(checkpoint, writer, options, error) && !options->overwrite) {
        error->status = SG_INVALID;
        error_prefix(error, "%s already exists, and ", path);
        return error_append(error, "; --force replaces it");
    }
    return SG_OK;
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
        const FileState *file = checkpoint_file(checkpoint, writer);
        menu_stream(checkpoint->input->graph->menu, writer->stream)->resumed_at = file_reach(file);
        least = file_reach(file) <= file_reach(least) ? file : least;
        are_published &= file->is_published;
    }
    checkpoint->has_nothing_to_do = are_published;
    if (file_is_continued(least)) {
        adopt_record(checkpoint, &least->earlier);
    }
    return SG_OK;
}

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

SgStatus resume_find_start(Checkpoint *checkpoint, const SgOptions *options, SgError *error)
{
    if (sinks_can_resume(checkpoint->sinks) && use_earlier_outputs(checkpoint, options, error)) {
        return error->status;
    }
    if (checkpoint->has_nothing_to_do) {
        return SG_OK;
    }
    return checkpoint_sum_whole_input(checkpoint, NULL, error)
               ? error->status
               : go_to_first_event(checkpoint, options, error);
}

SgStatus resume_check(const Input *input, const Sinks *sinks, const SgOptions *options,
                      SgError *error)
{
    const GPtrArray *others = input->graph->sinks;
    const Module *writer = sinks_writer(sinks);
    if (input_check_rereadable(input, "resumed", error)) {
        return error->status;
    }
    if (!writer || options->mode == SG_MODE_MERGE) {
        return error_set(error, SG_INVALID, "--resume needs a run with an --output");
    }
    if (others->len > 0 || !sinks_can_resume(sinks)) {
        error_set(error, SG_INVALID, "what it writes cannot be resumed");
        return module_blame(others->len > 0 ? others->pdata[0] : writer, error);
    }
    return SG_OK;
}

/* A job: everything else in the core, put together behind the public interface. */
#include "chain/chain.h"

#include "io/job_files.h"
#include "options.h"
#include "resume/parts.h"
#include "resume/resume.h"
#include "run/scheduler.h"

#include <string.h>

struct SgJob {
    SgCatalogue *catalogue;
    Graph *graph;
    Input input;
    Outputs outputs;
    Sinks sinks;
    Report report;
    Checkpoint checkpoint;
    Resources resources;
    Scheduler *scheduler; /* from the first batch on */
    SgError end;          /* SG_OK while there may be more batches */
    GMutex mutex;         /* over `end`, the sinks and the report, for sg_job_stop() */
};

static SgStatus load_chain(SgJob *job, const SgChain *chain, SgError *error)
{
    job->catalogue = sg_catalogue_open();
    catalogue_set_python_loader(job->catalogue, chain->python_loader);
    for (guint i = 0; i < chain->plugins->len; i++) {
        const ProgramPlugin *own = &g_array_index(chain->plugins, ProgramPlugin, i);
        if (catalogue_add(job->catalogue, own->plugin, own->user_data, error)) {
            return error_prefix(error, "cannot use plugin %s: ", own->plugin->name);
        }
    }
    Setting *settings = chain_resolve(chain, error);
    job->graph = settings ? graph_new(settings, job->catalogue, error) : NULL;
    return job->graph ? SG_OK : error->status;
}

static SgStatus open_input(SgJob *job, const SgOptions *options, SgError *error)
{
    input_init(&job->input, job->graph, job->catalogue, options,
               &job->resources.constant_budgets[HOST]);
    if (options->mode == SG_MODE_MERGE &&
        parts_check(&job->input, options->mended, &job->checkpoint.record,
                    &job->checkpoint.accounts_text, error)) {
        return error->status;
    }
    return input_open(&job->input, options->mode == SG_MODE_PLAN, error);
}

static SgStatus open_outputs(SgJob *job, const SgOptions *options, SgError *error)
{
    Checkpoint *checkpoint = &job->checkpoint;
    if ((options->resume && resume_check(&job->input, &job->sinks, options, error)) ||
        checkpoint_init(checkpoint, &job->input, &job->sinks, &job->report, options, error) ||
        resume_find_start(checkpoint, options, error)) {
        return error->status;
    }
    job->end.status = checkpoint->has_nothing_to_do ? SG_END : SG_OK;
    return checkpoint->has_nothing_to_do ? SG_OK : checkpoint_open(checkpoint, options, error);
}

/* Brings the input to the first event, and opens the sinks. */
static SgStatus get_ready(SgJob *job, const SgOptions *options, SgError *error)
{
    SgReport *report = &job->report.public;
    if (input_start(&job->input, error)) {
        return error->status;
    }
    if (options->mode != SG_MODE_CYCLE) {
        return open_outputs(job, options, error);
    }
    if ((options->n_shards > 1 &&
         input_choose_shard(&job->input, options->shard, options->n_shards, error)) ||
        resources_hold_input(&job->resources, &job->input, error)) {
        return error->status;
    }
    report->events_cycled = job->input.cycle_length;
    return SG_OK;
}

static SgStatus set_up(SgJob *job, const SgChain *chain, const SgOptions *options, SgError *error)
{
    if (load_chain(job, chain, error) || open_input(job, options, error)) {
        return error->status;
    }

    /* A merge that was stopped between the files of its streams can be repeated. */
    const bool may_exist = options->resume || job->checkpoint.record.stream;
    if (graph_select(job->graph, job->input.offered, options, error) ||
        input_connect(&job->input, error) ||
        sinks_init(&job->sinks, &job->outputs, &job->input, options->output, may_exist, error) ||
        job_files_claim(&job->outputs, chain->files, &job->input, &job->sinks, options, error) ||
        intervals_open(&job->input.intervals, job->input.opening, error) ||
        graph_audit(job->graph, error) ||
        resources_plan(&job->resources, job->graph, options, &job->report.public, error) ||
        resources_upload(&job->resources, job->input.intervals.opening, error)) {
        return error->status;
    }
    report_init(&job->report, &job->input, sinks_writer(&job->sinks), job->resources.prefers_gpu);

    if (options->mode == SG_MODE_PLAN) {
        job->end.status = SG_END;
        return SG_OK;
    }
    return outputs_open_for_program(&job->outputs, error) ? error->status
                                                          : get_ready(job, options, error);
}

SgJob *sg_job_open(const SgChain *chain, const SgOptions *options, SgError *error)
{
    SgOptions own;
    if (options_adopt(&own, options, error)) {
        return NULL;
    }
    SgJob *job = g_new0(SgJob, 1);
    g_mutex_init(&job->mutex);
    resources_init(&job->resources, &own);
    outputs_init(&job->outputs, own.overwrite);
    if (set_up(job, chain, &own, error)) {
        sg_job_close(job);
        return NULL;
    }
    return job;
}

/* Closes the sinks, and notes why there are no more batches. Only its first call counts. */
static void end_job(SgJob *job, const SgError *reason)
{
    if (job->end.status != SG_OK) {
        return;
    }
    job->end = *reason;
    SgError error;
    if (checkpoint_close(&job->checkpoint, reason->status == SG_END, &error)) {
        if (reason->status == SG_END) {
            job->end = error;
        } else if (!strstr(job->end.message, error.message)) {
            error_append(&job->end, "; and then: %s", error.message);
        }
    }
}

static const SgError cancelled = {SG_CANCELLED, "the job was cancelled"};

/* Takes the next batch from the scheduler to the sinks. Called with the mutex locked. */
static SgStatus next_batch(SgJob *job, Batch **batch, SgError *error)
{
    SgStatus status = SG_WAITING;
    while (status == SG_WAITING) {
        if (job->resources.is_cancelled) {
            *error = cancelled;
            return error->status;
        }
        if (!job->scheduler) {
            job->scheduler = scheduler_new(&job->resources, &job->input);
        }
        if (checkpoint_store_if_due(&job->checkpoint, error)) {
            return error->status;
        }
        g_mutex_unlock(&job->mutex);
        status = scheduler_next(job->scheduler, batch, error);
        g_mutex_lock(&job->mutex);
    }
    if (status != SG_OK && job->input.is_ending) {
        *error = cancelled; /* the signal may have ended the pipe's writer too */
    }
    if (status != SG_OK) {
        return error->status;
    }
    if (job->end.status != SG_OK || sinks_write(&job->sinks, &(*batch)->public, error)) {
        batch_free(*batch);
        return SG_FAILED;
    }
    report_add_batch(&job->report, *batch);
    checkpoint_add_batch(&job->checkpoint, *batch);
    resources_report_peaks(&job->resources, &job->report.public);
    return SG_OK;
}

SgStatus sg_job_next(SgJob *job, const SgBatch **batch, SgError *error)
{
    Batch *next = NULL;
    SgError reason;
    g_mutex_lock(&job->mutex);
    if (job->end.status == SG_OK && next_batch(job, &next, &reason) == SG_OK) {
        g_mutex_unlock(&job->mutex);
        *batch = &next->public;
        return SG_OK;
    }
    end_job(job, &reason);
    g_mutex_unlock(&job->mutex);
    g_clear_pointer(&job->scheduler, scheduler_free);
    *batch = NULL;
    *error = job->end;
    return error->status;
}

SgStatus sg_job_stop(SgJob *job, SgError *error)
{
    sg_job_cancel(job);
    g_mutex_lock(&job->mutex);
    end_job(job, &cancelled);
    g_mutex_unlock(&job->mutex);
    *error = job->end;
    return error->status;
}

void sg_job_release(G_GNUC_UNUSED SgJob *job, const SgBatch *batch)
{
    if (batch) {
        batch_free((Batch *)batch);
    }
}

void sg_job_cancel(SgJob *job)
{
    job->resources.is_cancelled = true;
    job->input.is_ending = true;
}

void sg_job_interrupt(SgJob *job)
{
    if (input_is_live(&job->input)) {
        job->input.is_ending = true;
    } else {
        sg_job_cancel(job);
    }
}

const SgReport *sg_job_report(const SgJob *job)
{
    return &job->report.public;
}

FILE *sg_job_side_output(SgJob *job, uint32_t index)
{
    return outputs_stream_for_program(&job->outputs, index);
}

SgStatus sg_job_publish_side_outputs(SgJob *job, SgError *error)
{
    return outputs_close(&job->outputs, true, true, error);
}

void sg_job_close(SgJob *job)
{
    if (!job) {
        return;
    }
    scheduler_free(job->scheduler);
    checkpoint_clear(&job->checkpoint);
    sinks_clear(&job->sinks);
    outputs_clear(&job->outputs);
    report_clear(&job->report);

    input_close(&job->input);
    graph_free(job->graph);
    resources_clear(&job->resources);
    sg_catalogue_close(job->catalogue);
    g_mutex_clear(&job->mutex);
    g_free(job);
}

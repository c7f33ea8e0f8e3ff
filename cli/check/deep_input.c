/* The events and the plan of a deep check. */
#include "cli/check/deep.h"

#include "cli/lib/python.h"

enum { DEFAULT_EVENTS = 3 };

static SgStatus ignore_request(G_GNUC_UNUSED void *module, G_GNUC_UNUSED SgCall *call,
                               G_GNUC_UNUSED const SgSinkRequest *request)
{
    return SG_OK;
}

static SgStatus ignore_batch(G_GNUC_UNUSED void *module, G_GNUC_UNUSED SgCall *call,
                             G_GNUC_UNUSED const SgBatch *batch)
{
    return SG_OK;
}

/* Copies of the sinks that do nothing, so that a check writes no file. */
static void make_muted_sinks(DeepCheck *check)
{
    for (const char *const *name = sg_catalogue_plugins(check->catalogue); *name; name++) {
        SgError error;
        const SgPlugin *plugin = sg_catalogue_plugin(check->catalogue, *name, &error);
        if (plugin && plugin->write) {
            SgPlugin *muted = g_memdup2(plugin, sizeof *plugin);
            muted->open_sink = ignore_request;
            muted->write = ignore_batch;
            muted->close = NULL;
            g_ptr_array_add(check->muted_sinks, muted);
        }
    }
}

static void mute_sinks(const DeepCheck *check, SgChain *chain)
{
    for (guint i = 0; i < check->muted_sinks->len; i++) {
        sg_chain_add_plugin(chain, check->muted_sinks->pdata[i], NULL);
    }
}

/* Every trial then runs each module on each event, in one interval. */
static SgStatus remove_menu(SgChain *chain, SgError *error)
{
    const bool is_wrong = sg_chain_set(chain, "filter=\"\"", error) ||
                          sg_chain_set(chain, "paths=\"\"", error) ||
                          sg_chain_set(chain, "changes=()", error);
    return is_wrong ? error->status : SG_OK;
}

/* Records the `labels` of the chain's first events, and its conditions, as the input. */
static SgStatus record_input(DeepCheck *check, SgChain *chain, const char *const *labels,
                             SgError *error)
{
    const SgOptions *given = &check->options->job;
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = given->inputs;
    options.joined = given->joined;
    options.conditions = given->conditions;
    options.keep = labels;
    options.device = SG_DEVICE_CPU;
    options.memory = given->memory;
    options.max_events = given->max_events == UINT64_MAX ? DEFAULT_EVENTS : given->max_events;
    options.threads = options.batch = 1;
    options.overwrite = true; /* the sinks are muted, so their files may exist */
    mute_sinks(check, chain);
    g_autoptr(SgJob) job = remove_menu(chain, error) ? NULL : sg_job_open(chain, &options, error);
    if (!job) {
        return error->status;
    }
    Recording *recording = &check->recording;
    const SgReport *report = sg_job_report(job);
    for (uint32_t p = 0; p < report->n_kept; p++) {
        recording_add(recording, report->products[p], FROM_INPUT);
    }
    for (uint32_t p = 0; p < report->n_conditions; p++) {
        const SgProduct *condition = report->conditions[p];
        recorded_append(recording_add(recording, condition, FROM_INPUT), condition, 0);
    }
    for (const SgBatch *batch; sg_job_next(job, &batch, error) == SG_OK;) {
        g_array_append_val(recording->source_ids, batch->source_ids[0]);
        for (uint32_t p = 0; p < batch->n_products; p++) {
            recorded_append(recording->products->pdata[p], batch->products[p], 0);
        }
        sg_job_release(job, batch);
    }
    return error->status == SG_END ? SG_OK : error->status;
}

static SgStatus record_demo(DeepCheck *check, SgError *error)
{
    g_autoptr(SgChain) demo = sg_chain_open("demo", error);
    return demo ? record_input(check, demo,
                               SG_NAMES("digis", "hits", "tracks", "vertices", "calo_hits"), error)
                : error->status;
}

/* Opens the user's chain again, with the recording in place of its reader. */
static SgStatus open_replaying_chain(DeepCheck *check, SgError *error)
{
    const Options *options = check->options;
    check->chain = sg_chain_open(options->chain_name, error);
    if (!check->chain) {
        return error->status;
    }
    for (guint i = 0; i < options->overrides->len; i++) {
        const char *assignment = options->overrides->pdata[i];
        if (!g_regex_match_simple("^\\s*input\\.", assignment, G_REGEX_RAW, 0) &&
            sg_chain_set(check->chain, assignment, error)) {
            return error->status;
        }
    }
    python_join_chain(check->chain, options->chain_name);
    mute_sinks(check, check->chain);
    return recording_connect(&check->recording, check->chain, error);
}

/* The trials choose the devices, whatever the chain says. */
static SgStatus release_devices(SgChain *chain, const SgReport *plan, SgError *error)
{
    for (uint32_t i = 0; i < plan->n_modules; i++) {
        g_autofree char *assignment = g_strconcat(plan->modules[i]->label, ".device=auto", NULL);
        if (sg_chain_set(chain, assignment, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static SgStatus open_plan(DeepCheck *check, SgError *error)
{
    SgOptions options = check->options->job;
    options.inputs = options.joined = NULL;
    options.conditions = NULL;
    options.mode = SG_MODE_PLAN;
    g_autoptr(SgJob) first = sg_job_open(check->chain, &options, error);
    if (!first || release_devices(check->chain, sg_job_report(first), error)) {
        return error->status;
    }
    /* Unlike a plan, a run insists on a GPU that was asked for. */
    options.mode = SG_MODE_RUN;
    options.overwrite = true;
    check->job = sg_job_open(check->chain, &options, error);
    if (!check->job) {
        return error->status;
    }
    check->plan = sg_job_report(check->job);
    return remove_menu(check->chain, error);
}

int deep_prepare(DeepCheck *check)
{
    const Options *options = check->options;
    SgError error;
    SgOptions planning = options->job;
    planning.mode = SG_MODE_PLAN;
    g_autoptr(SgJob) job = sg_job_open(options->chain, &planning, &error);
    if (!job) {
        return complain_of(&error);
    }
    check->is_simulated = !sg_job_report(job)->reader;
    make_muted_sinks(check);
    if (check->is_simulated ? record_demo(check, &error)
                            : record_input(check, options->chain, SG_NAMES("*"), &error)) {
        return complain_of(&error);
    }
    if (check->recording.source_ids->len == 0) {
        return complain(EXIT_USAGE, "--deep needs at least one event, and there is none");
    }
    if (open_replaying_chain(check, &error) || open_plan(check, &error)) {
        return check->is_simulated && error.status == SG_INVALID
                   ? complain(EXIT_USAGE,
                              "--deep needs events for this chain: give --input PATH, as for a "
                              "run. Those of the demo do not fit it:\n  %s",
                              error.message)
                   : complain_of(&error);
    }
    if (check->is_simulated) {
        check->full_plan = g_steal_pointer(&job);
    }
    return EXIT_DONE;
}

/* Cycles through an input that is held in memory, and checks that the passes agree. */
#include "cli/lib/stored.h"
#include "cli/run/execution.h"

#include <sagitta/schemas/truth.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WARM_UP_BATCHES_PER_WORKER = 4, MAX_LATENCIES = 1 << 20 };

/* An event, as it was last sampled. */
typedef struct {
    uint64_t id, checksum;
    uint32_t n_changes;
} Sample;

typedef struct {
    Execution execution;
    GHashTable *samples; /* a set of Sample, by id */
    uint64_t n_batches, n_compared;
    const char *varying; /* a module whose bits may vary, so that passes cannot be compared */
    GArray *latencies;   /* double; kept only while there is one batch in flight */
} Bench;

static uint64_t checksum(const SgBatch *batch, uint32_t event)
{
    uint64_t sum = 0;
    for (uint32_t p = 0; p < batch->n_products; p++) {
        const SgProduct *product = batch->products[p];
        for (uint32_t c = 0; c < product->schema->n_columns; c++) {
            uint32_t count;
            const char *bytes = event_column(product, c, event, &count);
            const size_t size = count * sg_type_size(sg_schema_column(product->schema, c)->type);
            sum = XXH3_64bits_withSeed(bytes, size, sum);
        }
    }
    for (uint32_t s = 0; s < batch->n_streams; s++) {
        const SgBatch *stream = batch->streams[s];
        for (uint32_t own = 0; own < stream->n_events; own++) {
            if (stream->ids[own] == batch->ids[event]) {
                sum = 3 * sum + checksum(stream, own);
                break;
            }
        }
    }
    return sum;
}

/* An event may differ from its earlier self only if a change has come between. */
static void compare_with_earlier(Bench *bench, const SgBatch *batch, uint32_t event)
{
    Execution *execution = &bench->execution;
    const Sample now = {batch->ids[event], checksum(batch, event), execution->report->n_changes};
    const Sample *earlier = g_hash_table_lookup(bench->samples, &now);
    const bool is_comparable = earlier && earlier->n_changes == now.n_changes;
    if (is_comparable && earlier->checksum != now.checksum) {
        execution->error.status = SG_FAILED;
        g_snprintf(execution->error.message, sizeof execution->error.message,
                   "event %" PRIu64 " gave different results in two passes", now.id);
    }
    bench->n_compared += is_comparable;
    g_hash_table_add(bench->samples, g_memdup2(&now, sizeof now));
}

/* Takes one batch, and compares one of its events with an earlier pass. */
static bool take_batch(Bench *bench)
{
    Execution *execution = &bench->execution;
    const double start = bench->latencies ? now_seconds() : 0;
    const SgBatch *batch = execution_next(execution);
    if (!batch) {
        return false;
    }
    if (bench->latencies && bench->latencies->len < MAX_LATENCIES) {
        const double latency = now_seconds() - start;
        g_array_append_val(bench->latencies, latency);
    }
    if (batch->n_events > 0 && !bench->varying) {
        compare_with_earlier(bench, batch, (uint32_t)(bench->n_batches % batch->n_events));
    }
    bench->n_batches++;
    sg_job_release(execution->job, batch);
    return execution->error.status == SG_OK;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static uint32_t n_workers(const SgReport *report)
{
    return MAX(report->threads, report->streams);
}

/* Allocating on a GPU is slow, so there the warm-up lasts until memory stops growing, or for
 * `seconds`. */
static bool warm_up(Bench *bench, double seconds)
{
    const SgReport *report = bench->execution.report;
    const uint64_t least_batches = (uint64_t)WARM_UP_BATCHES_PER_WORKER * n_workers(report);
    uint64_t peak = 0, last_growth = 0;
    while (take_batch(bench)) {
        const uint64_t memory = report->peak_device_bytes + report->peak_host_bytes;
        last_growth = report->streams && memory > peak ? bench->n_batches : last_growth;
        peak = memory;
        const double elapsed = now_seconds() - bench->execution.start;
        if (elapsed >= MIN(1, seconds / 4) &&
            bench->n_batches >= least_batches + (elapsed < seconds ? last_growth : 0)) {
            return true;
        }
    }
    return false;
}

static void measure(Bench *bench, double seconds)
{
    Execution *execution = &bench->execution;
    const SgReport *report = execution->report;
    bool is_going = warm_up(bench, seconds);
    bench->latencies = n_workers(report) == 1 ? g_array_new(FALSE, FALSE, sizeof(double)) : NULL;
    measurement_start(&execution->measurement, report);
    const double start = now_seconds();
    /* Workers tend to finish together, so only whole rounds of batches give the true rate. */
    while (is_going && now_seconds() < start + seconds) {
        execution_show_progress(execution, (now_seconds() - execution->start) /
                                               (start + seconds - execution->start));
        for (uint32_t i = 0; is_going && i < n_workers(report); i++) {
            is_going = take_batch(bench);
        }
    }
    measurement_stop(&execution->measurement, report);
    if (bench->latencies && bench->latencies->len > 0) {
        g_array_sort(bench->latencies, compare_doubles);
        const double *sorted = (const double *)bench->latencies->data;
        execution->measurement.latency_median = sorted[bench->latencies->len / 2];
        execution->measurement.latency_p99 = sorted[(size_t)bench->latencies->len * 99 / 100];
    }
    g_clear_pointer(&bench->latencies, g_array_unref);
}

static bool is_truth(const SgSchema *schema)
{
    return g_strv_contains(SG_NAMES(SgCollisions_schema.name, SgParticles_schema.name,
                                    SgCrossings_schema.name, SgTruthLinks_schema.name,
                                    SgParticleHits_schema.name, SgTrackTruth_schema.name,
                                    SgValidation_schema.name),
                           schema->name);
}

/* Like a trigger, a benchmark keeps neither hits nor truth, unless a stream does. Returns an exit
 * status. */
static int keep_final_results(Options *options)
{
    SgError error;
    options->job.mode = SG_MODE_PLAN;
    g_autoptr(SgJob) plan = sg_job_open(options->chain, &options->job, &error);
    if (!plan) {
        return complain_of(&error);
    }
    const SgReport *report = sg_job_report(plan);
    for (uint32_t i = 0; report->n_event_streams == 0 && i < report->n_kept; i++) {
        if (!g_str_equal(report->kept[i]->label, "hits") &&
            !is_truth(report->products[i]->schema)) {
            g_ptr_array_insert(options->keep, (int)options->keep->len - 1,
                               g_strdup(report->kept[i]->label));
            options->job.keep = (const char *const *)options->keep->pdata;
        }
    }
    return EXIT_DONE;
}

static const char *find_varying_module(const SgReport *report)
{
    for (uint32_t i = 0; i < report->n_modules; i++) {
        if (report->modules[i]->bits_may_vary) {
            return report->modules[i]->label;
        }
    }
    return NULL;
}

int command_bench(char **arguments)
{
    g_auto(Options) options;
    int status = options_parse(&options, arguments, FOR_BENCH, NULL,
                               "Measures events per second, with the input held in host memory.\n"
                               "It keeps what the chain keeps, except hits and the truth.");
    if (status || (!options.job.keep && (status = keep_final_results(&options)))) {
        return status;
    }
    options.job.mode = SG_MODE_CYCLE;
    Bench bench = {.samples = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    status = execution_open(&bench.execution, &options);
    if (status == EXIT_DONE) {
        bench.varying = find_varying_module(bench.execution.report);
        measure(&bench, options.seconds);
        status = execution_finish(&bench.execution);
    }
    if (status == EXIT_DONE && bench.varying) {
        say("Cycled through %" PRIu64
            " events, without comparing passes: the bits of '%s' may vary",
            bench.execution.report->events_cycled, bench.varying);
    } else if (status == EXIT_DONE) {
        say("Cycled through %" PRIu64 " events; %" PRIu64 " samples agreed with an earlier pass",
            bench.execution.report->events_cycled, bench.n_compared);
    }
    g_hash_table_unref(bench.samples);
    execution_clear(&bench.execution);
    return status;
}

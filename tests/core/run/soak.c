/* Cycles through an input, and checks that every event of every pass has the checksum that the CPU
 * gives it, and that memory stays flat. It needs only an installation; see .ci/gpu. */
#include <sagitta/sagitta.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef SG_WITH_GPU
#include <cuda_runtime_api.h>
#endif

/* Buffers grow to the largest batch during the first readings. */
enum { N_READINGS = 10, WARM_UP_READINGS = 2, N_CHECKERS = 4 };

typedef struct {
    SgJob *job;
    uint64_t *expected; /* by event id */
    uint64_t n_wanted;  /* events, until the next reading */
    pthread_mutex_t mutex;
    atomic_bool has_failed;
} Soak;

typedef struct {
    double resident, device; /* MiB */
} Reading;

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 29;
}

/* Independent sums, so that the multiplications overlap. */
static uint64_t mix_bytes(uint64_t sum, const char *bytes, size_t size)
{
    enum { N_SUMS = 8 };
    uint64_t sums[N_SUMS] = {0}, words[N_SUMS];
    size_t at = 0;
    for (; at + sizeof words <= size; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        for (int i = 0; i < N_SUMS; i++) {
            sums[i] = mix(sums[i], words[i]);
        }
    }
    memset(words, 0, sizeof words);
    memcpy(words, bytes + at, size - at);
    for (int i = 0; i < N_SUMS; i++) {
        sum = mix(sum, mix(sums[i], words[i]));
    }
    return mix(sum, size);
}

static uint64_t event_checksum(const SgBatch *batch, uint32_t event)
{
    uint64_t sum = batch->statuses[event];
    for (const SgProduct *const *p = batch->products; p < batch->products + batch->n_products;
         p++) {
        for (uint32_t c = 0; c < (*p)->schema->n_columns; c++) {
            const SgColumn *column = sg_schema_column((*p)->schema, c);
            const uint32_t *range =
                (column->counted_by ? (*p)->item_offsets : (*p)->offsets) + event;
            const size_t width = sg_type_size(column->type);
            sum = mix_bytes(sum, (const char *)(*p)->columns[c] + range[0] * width,
                            (range[1] - range[0]) * width);
        }
    }
    return sum;
}

static void quit(const SgError *error)
{
    (void)fprintf(stderr, "soak: %s\n", error->message);
    exit(EXIT_FAILURE);
}

static uint64_t *checksums_on_cpu(const SgChain *chain, SgOptions options)
{
    SgError error;
    options.device = SG_DEVICE_CPU;
    SgJob *job = sg_job_open(chain, &options, &error);
    if (!job) {
        quit(&error);
    }
    const SgReport *report = sg_job_report(job);
    uint64_t *sums = calloc(report->events_cycled, sizeof *sums);
    for (const SgBatch *batch; report->events < report->events_cycled;) {
        if (sg_job_next(job, &batch, &error)) {
            quit(&error);
        }
        for (uint32_t event = 0; event < batch->n_events; event++) {
            sums[batch->ids[event]] = event_checksum(batch, event);
        }
        sg_job_release(job, batch);
    }
    sg_job_close(job);
    return sums;
}

/* Threads take turns at the job, and sum their batches side by side. */
static void *check_batches(void *data)
{
    Soak *soak = data;
    const SgReport *report = sg_job_report(soak->job);
    while (!soak->has_failed) {
        SgError error;
        const SgBatch *batch = NULL;
        pthread_mutex_lock(&soak->mutex);
        const uint64_t first = report->events, cycle = report->events_cycled;
        if (first < soak->n_wanted && sg_job_next(soak->job, &batch, &error)) {
            quit(&error);
        }
        pthread_mutex_unlock(&soak->mutex);
        if (!batch) {
            break;
        }
        for (uint32_t event = 0; event < batch->n_events; event++) {
            if (event_checksum(batch, event) != soak->expected[batch->ids[event]]) {
                (void)fprintf(stderr, "soak: event %" PRIu64 " differs in pass %" PRIu64 "\n",
                              batch->ids[event], (first + event) / cycle + 1);
                soak->has_failed = true;
            }
        }
        sg_job_release(soak->job, batch);
    }
    return NULL;
}

static void check_until(Soak *soak, uint64_t n_events)
{
    pthread_t threads[N_CHECKERS];
    int n_threads = 0;
    soak->n_wanted = n_events;
    while (n_threads < N_CHECKERS - 1 &&
           pthread_create(&threads[n_threads], NULL, check_batches, soak) == 0) {
        n_threads++;
    }
    check_batches(soak);
    while (n_threads > 0) {
        pthread_join(threads[--n_threads], NULL);
    }
}

/* As the system and the driver see it; the device's figure includes other processes. */
static Reading read_memory(const SgReport *report)
{
    const double mebibyte = 1 << 20;
    Reading reading = {0};
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    const char *resident = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (!resident || fclose(file) != 0) {
        quit(&(SgError){SG_FAILED, "cannot read /proc/self/statm"});
    }
    reading.resident = strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE) / mebibyte;
#ifdef SG_WITH_GPU
    size_t unused, total;
    if (report->gpu_name && cudaMemGetInfo(&unused, &total) == cudaSuccess) {
        reading.device = (double)(total - unused) / mebibyte;
    }
#endif
    if (report->gpu_name && reading.device == 0) {
        quit(&(SgError){SG_FAILED, "cannot read the GPU's memory"});
    }
    return reading;
}

/* An arena may still meet its largest batch late, which adds a little once. */
static bool is_flat(const char *name, double warm, double now)
{
    const bool stayed = now <= 1.02 * warm + 16;
    if (!stayed) {
        (void)fprintf(stderr, "soak: %s memory grew from %.1f to %.1f MiB\n", name, warm, now);
    }
    return stayed;
}

static bool run(Soak *soak, uint64_t n_events)
{
    const SgReport *report = sg_job_report(soak->job);
    const time_t start = time(NULL);
    Reading warm = {0};
    printf("%12s %8s %13s %11s %8s\n", "events", "seconds", "resident MiB", "device MiB",
           "repeats");
    for (uint64_t step = 1; step <= N_READINGS; step++) {
        check_until(soak, n_events * step / N_READINGS);
        const Reading now = read_memory(report);
        printf("%12" PRIu64 " %8.0f %13.1f %11.1f %8" PRIu64 "\n", report->events,
               difftime(time(NULL), start), now.resident, now.device, report->repeats);
        (void)fflush(stdout);
        warm = step <= WARM_UP_READINGS ? now : warm;
        if (soak->has_failed || !is_flat("resident", warm.resident, now.resident) ||
            !is_flat("device", warm.device, now.device)) {
            return false;
        }
    }
    printf("%" PRIu64 " events gave the bits of the CPU, in %" PRIu64 " passes on %s\n",
           report->events, report->events / report->events_cycled,
           report->gpu_name ? report->gpu_name : "the CPU");
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        quit(&(SgError){SG_INVALID, "give CHAIN INPUT|- cpu|gpu EVENTS [MODULE.KEY=VALUE]..."});
    }
    SgError error;
    SgChain *chain = sg_chain_open(argv[1], &error);
    for (int i = 5; i < argc || !chain; i++) {
        if (!chain || sg_chain_set(chain, argv[i], &error)) {
            quit(&error);
        }
    }
    SgOptions options = SG_OPTIONS_INIT;
    const char *const inputs[] = {argv[2], NULL};
    options.mode = SG_MODE_CYCLE;
    options.inputs = strcmp(argv[2], "-") == 0 ? NULL : inputs;
    options.device = strcmp(argv[3], "cpu") == 0 ? SG_DEVICE_CPU : SG_DEVICE_GPU;
    Soak soak = {.expected = checksums_on_cpu(chain, options), .mutex = PTHREAD_MUTEX_INITIALIZER};
    soak.job = sg_job_open(chain, &options, &error);
    if (!soak.job) {
        quit(&error);
    }
    const bool is_good = run(&soak, strtoull(argv[4], NULL, 10));
    sg_job_close(soak.job);
    sg_chain_close(chain);
    free(soak.expected);
    return is_good ? EXIT_SUCCESS : EXIT_FAILURE;
}

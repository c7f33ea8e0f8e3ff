#include "cli/run/summary.h"

#include "cli/lib/accounts.h"

void measurement_start(Measurement *measurement, const SgReport *report)
{
    *measurement = (Measurement){report->events, now_seconds(),
                                 g_array_new(FALSE, FALSE, sizeof(SgModuleReport)),
                                 g_array_new(FALSE, FALSE, sizeof(SgPathReport))};
    for (uint32_t i = 0; i < report->n_modules; i++) {
        g_array_append_vals(measurement->modules, report->modules[i], 1);
    }
    for (uint32_t i = 0; i < report->n_paths; i++) {
        g_array_append_vals(measurement->paths, report->paths[i], 1);
    }
}

void measurement_stop(Measurement *measurement, const SgReport *report)
{
    measurement->events = report->events - measurement->events;
    measurement->seconds = now_seconds() - measurement->seconds;
    for (uint32_t i = 0; i < report->n_modules; i++) {
        SgModuleReport *module = &g_array_index(measurement->modules, SgModuleReport, i);
        module->seconds = report->modules[i]->seconds - module->seconds;
        module->rows = report->modules[i]->rows - module->rows;
        module->events = report->modules[i]->events - module->events;
    }
    const bool is_benchmark = report->events_cycled > 0;
    for (uint32_t i = 0; i < report->n_paths; i++) {
        SgPathReport *path = &g_array_index(measurement->paths, SgPathReport, i);
        path->tried = report->paths[i]->tried - (is_benchmark ? path->tried : 0);
        path->accepted = report->paths[i]->accepted - (is_benchmark ? path->accepted : 0);
    }
}

void measurement_clear(Measurement *measurement)
{
    g_clear_pointer(&measurement->modules, g_array_unref);
    g_clear_pointer(&measurement->paths, g_array_unref);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void say_plan(const Options *options, const SgReport *report)
{
    const char *const *inputs = options->job.inputs;
    if (inputs) {
        g_autofree char *labels = g_strjoinv(", ", (char **)report->read);
        say("Reading %s from %s%s (%s)", *labels ? labels : "only event numbers", inputs[0],
            inputs[1] || report->n_joins ? " and the other inputs" : "", report->reader);
    }
    say_overruled(report);
    if (*report->idle) {
        g_autofree char *labels = g_strjoinv(", ", (char **)report->idle);
        say("You set these modules, but they do not run, since nothing kept needs them: %s",
            labels);
    }
    if (report->gpu_name) {
        say("Running on GPU %u (%s): %u stream%s, batches of up to %u", options->job.gpu,
            report->gpu_name, report->streams, plural(report->streams), report->batch);
    } else {
        say("Running on the CPU: %u thread%s, %u-bit vectors%s%s", report->threads,
            plural(report->threads), report->vector_bits, report->no_gpu_reason ? "; " : "",
            report->no_gpu_reason ? report->no_gpu_reason : "");
    }
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (uint32_t i = 0; i < report->n_modules; i++) {
        if (report->modules[i]->lacks_gpu_method) {
            g_string_append_printf(lacking, "%s%s", lacking->len ? ", " : "",
                                   report->modules[i]->label);
        }
    }
    if (lacking->len) {
        say("On the CPU, for lack of a GPU method: %s", lacking->str);
    }
}

static void print_modules(const SgReport *report, const Measurement *measurement)
{
    const double events = (double)MAX(measurement->events, 1);
    double total = 0;
    for (guint i = 0; i < measurement->modules->len; i++) {
        total += g_array_index(measurement->modules, SgModuleReport, i).seconds;
    }
    printf("%-16s %-16s %-6s %11s %6s %13s %12s%s\n", "module", "plugin", "device", "us/event",
           "share", "rows", "rows/event", report->n_paths ? "        events" : "");
    for (guint i = 0; i < measurement->modules->len; i++) {
        const SgModuleReport *module = &g_array_index(measurement->modules, SgModuleReport, i);
        if (!module->is_condition) {
            printf("%-16s %-16s %-6s %11.2f %5.1f%% %13" PRIu64 " %12.1f", module->label,
                   module->plugin, device_name(module->device), 1e6 * module->seconds / events,
                   total > 0 ? 100 * module->seconds / total : 0, module->rows,
                   (double)module->rows / (double)MAX(module->events, 1));
            if (report->n_paths) {
                printf(" %13" PRIu64, module->events);
            }
            printf("\n");
        }
    }
    if (report->streams > 1) {
        printf("(Streams share the GPU, so their times overlap; --streams 1 shows each alone.)\n");
    }
}

/* Counts that are zero are left out, since most of them count faults. */
static void print_tallies(const SgReport *report)
{
    const char *label = "";
    for (uint32_t i = 0; i < report->n_tallies; i++) {
        const SgTally *tally = report->tallies[i];
        const SgColumn *column = tally->column;
        if (tally->sum == 0 && !column->ratio) {
            continue;
        }
        if (!g_str_equal(label, tally->label)) {
            label = tally->label;
            printf("\n%s\n", label);
        }
        printf("  %-24s %13" PRIu64 "  ", column->name, tally->sum);
        if (column->ratio) {
            printf("%s %.4f\n", column->ratio, tally->ratio);
        } else {
            printf("%s\n", column->description ? column->description : "");
        }
    }
}

static void print_menu(const SgReport *report, const Measurement *measurement)
{
    const double events =
        (double)MAX(report->events_cycled ? measurement->events : report->events, 1);
    printf("\n%-24s %13s %13s %14s\n", "path", "tried", "accepted", "of all events");
    for (guint i = 0; i < measurement->paths->len; i++) {
        const SgPathReport *path = &g_array_index(measurement->paths, SgPathReport, i);
        printf("%-24s %13" PRIu64 " %13" PRIu64 " %13.3f%%\n", path->name, path->tried,
               path->accepted, 100 * (double)path->accepted / events);
    }
    for (uint32_t i = 0; !report->events_cycled && i < report->n_event_streams; i++) {
        const SgStreamReport *stream = report->event_streams[i];
        if (i == 0) {
            printf("\n%-24s %13s %13s %14s\n", "stream", "", "events", "of all events");
        }
        printf("%-24s %13s %13" PRIu64 " %13.3f%%\n", stream->name, "", stream->events,
               100 * (double)stream->events / events);
    }
}

static void print_histograms(const SgReport *report)
{
    if (report->n_histograms > 0) {
        printf("\n%-24s %13s %13s %14s\n", "histogram", "entries", "underflow", "overflow");
    }
    for (uint32_t i = 0; i < report->n_histograms; i++) {
        const SgProduct *histogram = report->histograms[i];
        const uint64_t *counts = histogram_column(histogram, "count");
        uint64_t entries = 0;
        for (uint32_t row = 0; row < histogram->offsets[1]; row++) {
            entries += counts[row];
        }
        printf("%-24s %13" PRIu64 " %13" PRIu64 " %14" PRIu64 "\n", histogram->label, entries,
               counts[0], counts[histogram->offsets[1] - 1]);
    }
}

void print_summary(const SgReport *report, const Measurement *measurement)
{
    print_modules(report, measurement);
    print_tallies(report);
    const bool is_filtered = report->n_paths > 0 && report->paths[0]->is_filter;
    if (report->n_paths > 0 && !is_filtered) {
        print_menu(report, measurement);
    }
    print_histograms(report);
    printf("\n%" PRIu64 " event%s in %.3f s: %.1f events/s\n", measurement->events,
           plural(measurement->events), measurement->seconds,
           (double)measurement->events / measurement->seconds);
    if (report->events_resumed > 0) {
        printf("%" PRIu64 " done earlier, which makes %" PRIu64 "; the tallies include them\n",
               report->events_resumed, report->events);
    }
    if (report->events_kept != report->events && !report->events_cycled) {
        printf("%" PRIu64 " %s\n", report->events_kept - report->events_skipped,
               is_filtered ? "passed the filter" : "accepted by any path");
    }
    if (report->events_skipped > 0) {
        printf("%" PRIu64 " skipped\n", report->events_skipped);
    }
    for (uint32_t i = 0; !report->events_cycled && i < report->n_joins; i++) {
        const SgJoinReport *join = report->joins[i];
        printf("%s: %" PRIu64 " event%s joined, and %" PRIu64 " skipped\n", join->path,
               join->matched, plural(join->matched), join->events - join->matched);
    }
    if (measurement->latency_median > 0) {
        printf("Latency of a batch: median %.3f ms, 99th percentile %.3f ms\n",
               1e3 * measurement->latency_median, 1e3 * measurement->latency_p99);
    }
}

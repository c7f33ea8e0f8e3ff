#include "cli/run/summary.h"

#include "cli/lib/accounts.h"

void measurement_start(Measurement *measurement, const SgReport *report)
{
    *measurement = (Measurement){report->events, now_seconds(),
                                 g_array_new(FALSE, FALSE, sizeof(SgModuleReport))};
    for (uint32_t i = 0; i < report->n_modules; i++) {
        g_array_append_vals(measurement->modules, report->modules[i], 1);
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
    }
}

void measurement_clear(Measurement *measurement)
{
    g_clear_pointer(&measurement->modules, g_array_unref);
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
            inputs[1] ? " and the other inputs" : "", report->reader);
    }
    say_overruled(report);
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
    printf("%-16s %-16s %-6s %11s %6s %13s %12s\n", "module", "plugin", "device", "us/event",
           "share", "rows", "rows/event");
    for (guint i = 0; i < measurement->modules->len; i++) {
        const SgModuleReport *module = &g_array_index(measurement->modules, SgModuleReport, i);
        if (!module->is_condition) {
            printf("%-16s %-16s %-6s %11.2f %5.1f%% %13" PRIu64 " %12.1f\n", module->label,
                   module->plugin, device_name(module->device), 1e6 * module->seconds / events,
                   total > 0 ? 100 * module->seconds / total : 0, module->rows,
                   (double)module->rows / events);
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

void print_summary(const SgReport *report, const Measurement *measurement)
{
    print_modules(report, measurement);
    print_tallies(report);
    printf("\n%" PRIu64 " event%s in %.3f s: %.1f events/s\n", measurement->events,
           plural(measurement->events), measurement->seconds,
           (double)measurement->events / measurement->seconds);
    if (report->events_resumed > 0) {
        printf("%" PRIu64 " done earlier, which makes %" PRIu64 "; the tallies include them\n",
               report->events_resumed, report->events);
    }
    if (report->events_kept != report->events && !report->events_cycled) {
        printf("%" PRIu64 " passed the filter\n", report->events_kept - report->events_skipped);
    }
    if (report->events_skipped > 0) {
        printf("%" PRIu64 " skipped\n", report->events_skipped);
    }
    if (measurement->latency_median > 0) {
        printf("Latency of a batch: median %.3f ms, 99th percentile %.3f ms\n",
               1e3 * measurement->latency_median, 1e3 * measurement->latency_p99);
    }
}

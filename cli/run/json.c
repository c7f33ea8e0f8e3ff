/* The run's report and timeline, as JSON. The program stays in the C locale, so %g has a point. */
#include "cli/run/summary.h"

#include <string.h>
#include <sys/resource.h>

void json_list_outputs(const Options *options, SgSideOutput outputs[3])
{
    if (options->report_path) {
        *outputs++ =
            (SgSideOutput){options->report_path,
                           "\\{\"chain\": \"[^\"]*\", \"events\": \\d+, \"seconds\": ", true};
    }
    if (options->trace_path) {
        *outputs++ =
            (SgSideOutput){options->trace_path,
                           "\\[\n\\{\"name\": \"(thread|process)_name\", \"ph\": \"M\"", true};
    }
    *outputs = (SgSideOutput){0};
}

static void append_string(GString *out, const char *text)
{
    if (!text) {
        g_string_append(out, "null");
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_c(out, '"');
    for (const char *at = valid; *at; at++) {
        if (*at == '"' || *at == '\\' || (unsigned char)*at < ' ') {
            g_string_append_printf(out, "\\u%04x", *at);
        } else {
            g_string_append_c(out, *at);
        }
    }
    g_string_append_c(out, '"');
}

/* Each member is followed by a comma; close_with() removes the last. */
static void add_text(GString *out, const char *key, const char *text)
{
    g_string_append_printf(out, "\"%s\": ", key);
    append_string(out, text);
    g_string_append(out, ", ");
}

static void add_number(GString *out, const char *key, double number)
{
    append_string(out, key);
    g_string_append_printf(out, ": %.15g, ", number);
}

static void close_with(GString *out, const char *bracket)
{
    while (strchr(", \n", out->str[out->len - 1])) {
        g_string_truncate(out, out->len - 1);
    }
    g_string_append_printf(out, "%s,\n", bracket);
}

static char *cpu_name(void)
{
    g_autofree char *text = NULL;
    const char *line = g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL)
                           ? strstr(text, "model name\t: ")
                           : NULL;
    line = line ? strchr(line, ':') + 2 : "unknown";
    return g_strndup(line, strcspn(line, "\n"));
}

static void add_machine(GString *out, const SgReport *report)
{
    g_autofree char *cpu = cpu_name();
    g_string_append(out, "\n\"hardware\": {");
    add_text(out, "cpu", cpu);
    add_text(out, "gpu", report->gpu_name);
    add_number(out, "vector_bits", report->vector_bits);
    close_with(out, "}");
    g_string_append(out, "\"versions\": {");
    add_text(out, "sagitta", sg_version());
    add_text(out, "compiler", __VERSION__);
    if (report->gpu_name) {
        add_number(out, "cuda_driver", report->gpu_driver_version);
        add_number(out, "cuda_runtime", report->gpu_runtime_version);
    }
    close_with(out, "}");
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    g_string_append(out, "\"peak_bytes\": {");
    add_number(out, "resident", 1024.0 * (double)usage.ru_maxrss);
    add_number(out, "host", (double)report->peak_host_bytes);
    add_number(out, "device", (double)report->peak_device_bytes);
    close_with(out, "}");
}

static void add_modules(GString *out, const Measurement *measurement)
{
    g_string_append(out, "\"modules\": [\n");
    for (guint i = 0; i < measurement->modules->len; i++) {
        const SgModuleReport *module = &g_array_index(measurement->modules, SgModuleReport, i);
        if (!module->is_condition) {
            g_string_append(out, "  {");
            add_text(out, "label", module->label);
            add_text(out, "plugin", module->plugin);
            add_text(out, "device", device_name(module->device));
            add_number(out, "events", (double)module->events);
            add_number(out, "seconds", module->seconds);
            add_number(out, "rows", (double)module->rows);
            close_with(out, "}");
        }
    }
    close_with(out, "]");
}

static void add_idle_modules(GString *out, const SgReport *report)
{
    g_string_append(out, "\"idle_modules\": [");
    for (const char *const *label = report->idle; *label; label++) {
        append_string(out, *label);
        g_string_append(out, ", ");
    }
    close_with(out, "]");
}

static void add_tallies(GString *out, const SgReport *report)
{
    g_string_append(out, "\"tallies\": {");
    for (uint32_t i = 0; i < report->n_tallies; i++) {
        const SgTally *tally = report->tallies[i];
        g_autofree char *key = g_strconcat(tally->label, "/", tally->column->name, NULL);
        add_number(out, key, (double)tally->sum);
        if (tally->column->ratio) {
            g_autofree char *ratio = g_strconcat(tally->label, "/", tally->column->ratio, NULL);
            add_number(out, ratio, tally->ratio);
        }
    }
    close_with(out, "}");
}

static void add_joins(GString *out, const SgReport *report)
{
    g_string_append(out, "\"joins\": [");
    for (uint32_t i = 0; !report->events_cycled && i < report->n_joins; i++) {
        const SgJoinReport *join = report->joins[i];
        g_string_append(out, "{");
        add_text(out, "path", join->path);
        add_number(out, "matched", (double)join->matched);
        add_number(out, "skipped", (double)(join->events - join->matched));
        close_with(out, "}");
    }
    close_with(out, "]");
}

static void open_object(GString *out, const char *key)
{
    append_string(out, key);
    g_string_append(out, ": {");
}

static void add_menu(GString *out, const SgReport *report, const Measurement *measurement)
{
    open_object(out, "paths");
    for (guint i = 0; i < measurement->paths->len; i++) {
        const SgPathReport *path = &g_array_index(measurement->paths, SgPathReport, i);
        open_object(out, path->name);
        add_number(out, "tried", (double)path->tried);
        add_number(out, "accepted", (double)path->accepted);
        close_with(out, "}");
    }
    close_with(out, "}");
    open_object(out, "stream_events");
    for (uint32_t i = 0; !report->events_cycled && i < report->n_event_streams; i++) {
        add_number(out, report->event_streams[i]->name, (double)report->event_streams[i]->events);
    }
    close_with(out, "}");
}

/* JSON has no infinity, so the edges are those between the counts. */
static void add_histograms(GString *out, const SgReport *report)
{
    open_object(out, "histograms");
    for (uint32_t i = 0; i < report->n_histograms; i++) {
        const SgProduct *histogram = report->histograms[i];
        const double *low = histogram_column(histogram, "low");
        const uint64_t *counts = histogram_column(histogram, "count");
        open_object(out, histogram->label);
        g_string_append(out, "\"edges\": [");
        for (uint32_t row = 1; row < histogram->offsets[1]; row++) {
            g_string_append_printf(out, "%.17g, ", low[row]);
        }
        close_with(out, "]");
        g_string_append(out, "\"counts\": [");
        for (uint32_t row = 0; row < histogram->offsets[1]; row++) {
            g_string_append_printf(out, "%" PRIu64 ", ", counts[row]);
        }
        close_with(out, "]");
        close_with(out, "}");
    }
    close_with(out, "}");
}

void json_write_report(FILE *file, const Options *options, const SgReport *report,
                       const Measurement *measurement, bool has_ended_well)
{
    g_autoptr(GString) out = g_string_new("{");
    add_text(out, "chain", options->chain_name);
    add_number(out, "events", (double)measurement->events);
    add_number(out, "seconds", measurement->seconds);
    add_number(out, "events_per_second", (double)measurement->events / measurement->seconds);
    g_string_append_printf(out, "\"complete\": %s, ",
                           has_ended_well && !report->unfinished_input ? "true" : "false");
    add_text(out, "unfinished_input", report->unfinished_input);
    add_text(out, "device", report->gpu_name ? "gpu" : "cpu");
    add_number(out, "threads", report->threads);
    add_number(out, "streams", report->streams);
    add_number(out, "batch", report->batch);
    add_number(out, "events_resumed", (double)report->events_resumed);
    add_number(out, "events_skipped", (double)report->events_skipped);
    add_number(out, "repeats", (double)report->repeats);
    if (report->events_cycled == 0) {
        add_number(out, "events_kept", (double)report->events_kept);
    }
    if (measurement->latency_median > 0) {
        add_number(out, "latency_median_seconds", measurement->latency_median);
        add_number(out, "latency_p99_seconds", measurement->latency_p99);
    }
    add_machine(out, report);
    add_modules(out, measurement);
    add_idle_modules(out, report);
    add_tallies(out, report);
    add_joins(out, report);
    add_menu(out, report, measurement);
    add_histograms(out, report);
    close_with(out, "}");
    (void)fprintf(file, "%.*s\n", (int)out->len - 2, out->str);
}

/* A device is a process of the timeline, and each worker has a thread in it. */
static void add_worker(GString *out, SgDevice device, uint32_t worker)
{
    add_number(out, "pid", device);
    add_number(out, "tid", worker + 10000 * device);
}

static void name_worker(GString *out, SgDevice device, uint32_t worker)
{
    g_string_append(out, "{\"name\": \"thread_name\", \"ph\": \"M\", ");
    add_worker(out, device, worker);
    g_string_append_printf(out, "\"args\": {\"name\": \"%s %u\"}},\n",
                           device == SG_DEVICE_GPU ? "stream" : "thread", worker);
}

void json_trace_batch(FILE *file, const SgReport *report, double origin)
{
    /* A GPU's times are rounded, so a module may seem to start just before the last one ends.
     * Perfetto would drop its slice. */
    const double least_gap = 1e-8;
    double last_end[SG_DEVICE_GPU + 1] = {0};
    g_autoptr(GString) out = g_string_new(NULL);
    for (uint32_t i = 0; i < report->n_modules; i++) {
        const SgModuleReport *module = report->modules[i];
        if (module->last_start > 0) {
            if (last_end[module->device] == 0) {
                name_worker(out, module->device, report->last_worker);
            }
            const double start = MAX(module->last_start, last_end[module->device] + least_gap);
            last_end[module->device] = start + module->last_seconds;
            g_string_append(out, "{");
            add_text(out, "name", module->label);
            add_text(out, "cat", device_name(module->device));
            add_text(out, "ph", "X");
            g_string_append_printf(out, "\"ts\": %.3f, \"dur\": %.3f, ", 1e6 * (start - origin),
                                   1e6 * module->last_seconds);
            add_worker(out, module->device, report->last_worker);
            close_with(out, "}");
        }
    }
    (void)fputs(out->str, file);
}

void json_trace_begin(FILE *file)
{
    (void)fputs("[\n", file);
}

void json_trace_end(FILE *file)
{
    for (SgDevice device = SG_DEVICE_CPU; device <= SG_DEVICE_GPU; device++) {
        (void)fprintf(file,
                      "{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": %d, "
                      "\"args\": {\"name\": \"%s\"}}%s\n",
                      device, device_name(device), device == SG_DEVICE_GPU ? "]" : ",");
    }
}

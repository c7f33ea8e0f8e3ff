#include "cli/lib/stored.h"

SgJob *open_stored_events(const char *path, SgError *error)
{
    g_autoptr(SgChain) chain = sg_chain_parse("", path, error);
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = SG_NAMES(path);
    options.keep = SG_NAMES("*");
    options.device = SG_DEVICE_CPU;
    options.keeps_relative_paths = true;
    options.threads = options.batch = 1;
    return sg_job_open(chain, &options, error);
}

void say_if_unfinished(const SgReport *report)
{
    if (report->unfinished_input) {
        say("%s is unfinished, and may lack events: its run stopped early, or read such a file.",
            report->unfinished_input);
    }
}

GStrv recorded_lines(const SgReport *report, const char *key)
{
    g_auto(GStrv) lines = g_strsplit(report->provenance ? report->provenance->record : "", "\n", 0);
    g_autofree char *start = g_strconcat(key, " ", NULL);
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, start)) {
            g_strv_builder_add(found, *line + strlen(start));
        }
    }
    return g_strv_builder_end(found);
}

GStrv recorded_histograms(const SgReport *report)
{
    /* An unfinished stream records its job's, but only so that it can be resumed. */
    g_auto(GStrv) stream = recorded_lines(report, "stream");
    return *stream ? g_new0(char *, 1) : recorded_lines(report, "histogram");
}

const void *event_column(const SgProduct *product, uint32_t column, uint32_t event, uint32_t *count)
{
    const SgColumn *layout = sg_schema_column(product->schema, column);
    const uint32_t *offsets = layout->counted_by ? product->item_offsets : product->offsets;
    *count = offsets[event + 1] - offsets[event];
    return (const char *)product->columns[column] + offsets[event] * sg_type_size(layout->type);
}

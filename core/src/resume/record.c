#include "record.h"

#include <inttypes.h>
#include <string.h>

/* A line is a name and a number. Zeros are left out. */
static const struct {
    const char *name;
    size_t offset;
} fields[] = {
    {"settings_checksum", offsetof(Record, settings)},
    {"conditions_checksum", offsetof(Record, conditions)},
    {"input_checksum", offsetof(Record, input)},
    {"input_times_checksum", offsetof(Record, stamp)},
    {"whole_input_checksum", offsetof(Record, whole_input)},
    {"events_checksum", offsetof(Record, events_read)},
    {"max_events", offsetof(Record, max_events)},
    {"shard", offsetof(Record, shard)},
    {"n_shards", offsetof(Record, n_shards)},
    {"complete", offsetof(Record, is_complete)},
    {"events", offsetof(Record, events)},
    {"events_kept", offsetof(Record, events_kept)},
    {"events_skipped", offsetof(Record, events_skipped)},
    {"next_position", offsetof(Record, place.position)},
    {"next_input", offsetof(Record, place.input)},
    {"next_event", offsetof(Record, place.event)},
    {"next_bookmark", offsetof(Record, place.bookmark)},
    {"stop_position", offsetof(Record, stop)},
};

void record_clear(Record *record)
{
    g_clear_pointer(&record->tallies, g_array_unref);
    g_clear_pointer(&record->histograms, g_ptr_array_unref);
    g_clear_pointer(&record->stream, g_free);
    g_clear_pointer(&record->streams, g_free);
}

char *record_format(const Record *record)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const uint64_t value = G_STRUCT_MEMBER(uint64_t, record, fields[i].offset);
        if (value != 0 && !(record->is_complete && fields[i].offset >= offsetof(Record, place))) {
            g_string_append_printf(text, "%s %" PRIu64 "\n", fields[i].name, value);
        }
    }
    for (guint i = 0; record->tallies && i < record->tallies->len; i++) {
        g_string_append_printf(text, "tally %" PRIu64 "\n",
                               g_array_index(record->tallies, uint64_t, i));
    }
    if (record->stream || record->streams) {
        g_string_append_printf(text, "stream%s %s\n", record->stream ? "" : "s",
                               record->stream ? record->stream : record->streams);
    }
    /* A stream has the histograms only so that the job can be resumed from its file. */
    for (guint i = 0; !(record->stream && record->is_complete) && i < record->histograms->len;
         i++) {
        histogram_format(record->histograms->pdata[i], g_string_append(text, "histogram "));
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

static bool parse_line(Record *record, char *line)
{
    char *space = strchr(line, ' ');
    if (!space) {
        return !*line;
    }
    *space = '\0';
    if (g_str_equal(line, "histogram")) {
        Histogram *histogram = histogram_parse(space + 1);
        g_ptr_array_add(record->histograms, histogram);
        return histogram != NULL;
    }
    if (g_str_equal(line, "stream") || g_str_equal(line, "streams")) {
        char **names = g_str_equal(line, "stream") ? &record->stream : &record->streams;
        g_free(*names);
        *names = g_strdup(space + 1);
        return true;
    }
    uint64_t value;
    if (!g_ascii_string_to_unsigned(space + 1, 10, 0, UINT64_MAX, &value, NULL)) {
        return false;
    }
    if (g_str_equal(line, "tally")) {
        g_array_append_val(record->tallies, value);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (g_str_equal(line, fields[i].name)) {
            G_STRUCT_MEMBER(uint64_t, record, fields[i].offset) = value;
        }
    }
    return true;
}

bool record_parse(Record *record, const char *text)
{
    *record =
        (Record){.tallies = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
                 .histograms = g_ptr_array_new_with_free_func((GDestroyNotify)histogram_free)};
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    bool is_sound = true;
    for (char **line = lines; *line && is_sound; line++) {
        is_sound = parse_line(record, *line);
    }
    if (!is_sound || record->shard >= record->n_shards || record->n_shards > UINT32_MAX ||
        record->place.event > record->place.position) {
        record_clear(record);
        *record = (Record){0};
        return false;
    }
    return true;
}

/* Quotes the first line that differs. */
static char *chain_difference(const char *own_chain, const char *other_chain)
{
    g_auto(GStrv) own = g_strsplit(own_chain, "\n", 0);
    g_auto(GStrv) other = g_strsplit(other_chain, "\n", 0);
    const char *group = "";
    for (size_t i = 0; own[i] && other[i]; i++) {
        if (!g_str_equal(g_strstrip(own[i]), g_strstrip(other[i]))) {
            const int length = (int)strcspn(group, " ");
            return g_strdup_printf("with another chain: %s%.*s%s'%.200s' instead of '%.200s'",
                                   length ? "in module " : "", length, group, length ? ", " : "",
                                   other[i], own[i]);
        }
        group = g_str_has_suffix(own[i], "{") ? own[i] : g_str_equal(own[i], "};") ? "" : group;
    }
    return g_strdup("with another --reuse, --join or --event-ids, or before a change to a file "
                    "that the chain names");
}

char *record_difference(const Record *own, const SgProvenance *own_provenance, const Record *other,
                        const SgProvenance *other_provenance)
{
    if (!g_str_equal(own_provenance->version, other_provenance->version)) {
        return g_strdup_printf("by Sagitta %s instead of %s", other_provenance->version,
                               own_provenance->version);
    }
    if (own->n_shards != other->n_shards) {
        return g_strdup_printf("with --shard %" PRIu64 "/%" PRIu64
                               " instead of a shard of %" PRIu64,
                               other->shard, other->n_shards, own->n_shards);
    }
    if (own->input != other->input || own->whole_input != other->whole_input) {
        return g_strdup("from another input, or before the input changed");
    }
    if (own->max_events != other->max_events) {
        return other->max_events == UINT64_MAX
                   ? g_strdup("without --events")
                   : g_strdup_printf("with --events %" PRIu64, other->max_events);
    }
    if (own->settings != other->settings) {
        return chain_difference(own_provenance->chain, other_provenance->chain);
    }
    if (g_strcmp0(own->stream, other->stream) != 0) {
        return other->stream
                   ? g_strdup_printf("for the stream '%.200s'", other->stream)
                   : g_strdup_printf("as its job's own output, not for the stream '%.200s'",
                                     own->stream);
    }
    return own->conditions != other->conditions ? g_strdup("from an input with other conditions")
                                                : NULL;
}

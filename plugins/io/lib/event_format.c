#include "plugins/io/lib/event_format.h"

static const char *const kind_names[] = {[SG_PER_EVENT] = "per_event",
                                         [SG_CONDITION] = "condition",
                                         [SG_TALLY] = "tally",
                                         [SG_HISTOGRAM] = "histogram"};

static const struct {
    const char *name;
    size_t offset;
    bool is_always_stored;
} column_texts[] = {
    {"unit", offsetof(SgColumn, unit), true},
    {"description", offsetof(SgColumn, description), true},
    {"counted_by", offsetof(SgColumn, counted_by), false},
    {"refers_to", offsetof(SgColumn, refers_to), false},
    {"ratio", offsetof(SgColumn, ratio), false},
    {"ratio_of", offsetof(SgColumn, ratio_of), false},
};

bool event_format_write_schema(hid_t group, const SgSchema *schema)
{
    return hdf5_write_text(group, "schema", schema->name) &&
           hdf5_write_text(group, "kind", kind_names[schema->kind]) &&
           hdf5_write_text(group, "description", schema->description) &&
           hdf5_write_text(group, "rows_of", schema->rows_of) &&
           hdf5_write_text(group, "relative_to", schema->relative_to);
}

bool event_format_write_column(hid_t dataset, const SgColumn *column, uint32_t position)
{
    for (size_t k = 0; k < G_N_ELEMENTS(column_texts); k++) {
        const char *text = G_STRUCT_MEMBER(const char *, column, column_texts[k].offset);
        if (!hdf5_write_text(dataset, column_texts[k].name,
                             !text && column_texts[k].is_always_stored ? "" : text)) {
            return false;
        }
    }
    return hdf5_write_number(dataset, "position", position);
}

/* NULL for an empty text too. */
static const char *read_text(hid_t object, const char *name, GStringChunk *texts)
{
    g_autofree char *text = hdf5_read_text(object, name);
    return text && *text ? g_string_chunk_insert(texts, text) : NULL;
}

bool event_format_read_schema(hid_t group, SgSchema *schema, GStringChunk *texts)
{
    schema->name = read_text(group, "schema", texts);
    schema->description = read_text(group, "description", texts);
    schema->rows_of = read_text(group, "rows_of", texts);
    schema->relative_to = read_text(group, "relative_to", texts);
    g_autofree char *kind_name = hdf5_read_text(group, "kind");
    for (size_t kind = 0; kind < G_N_ELEMENTS(kind_names); kind++) {
        if (g_strcmp0(kind_name, kind_names[kind]) == 0) {
            schema->kind = (SgSchemaKind)kind;
            return schema->name != NULL;
        }
    }
    return false;
}

const char *event_format_read_column(hid_t dataset, SgColumn *column, uint32_t *position,
                                     GStringChunk *texts)
{
    for (size_t k = 0; k < G_N_ELEMENTS(column_texts); k++) {
        g_autofree char *text = hdf5_read_text(dataset, column_texts[k].name);
        if (!text && H5Aexists(dataset, column_texts[k].name) != 0) {
            return column_texts[k].name;
        }
        G_STRUCT_MEMBER(const char *, column, column_texts[k].offset) =
            text && *text ? g_string_chunk_insert(texts, text) : NULL;
    }
    if (!hdf5_read_number(dataset, "position", position)) {
        *position = UINT32_MAX;
    }
    return NULL;
}

char *event_format_read_record(hid_t file)
{
    return hdf5_read_text(file, H5Aexists(file, CHECKPOINT_ATTRIBUTE) > 0 ? CHECKPOINT_ATTRIBUTE
                                                                          : RECORD_ATTRIBUTE);
}

#include "plugins/io/hit_table/hit_table.h"
#include "plugins/io/lib/detector_folder.h"

#define REQUIRED_COLUMNS SG_NAMES("module", "x", "y", "z")

/* NULL for a folder without a table. */
static char *table_path(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? csv_find(path, "hits.csv") : g_strdup(path);
}

static bool is_beside(const char *table, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(table);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* A table that lacks a column gets a low score rather than none, so that the user learns which. */
static bool is_meant_as_hits(const char *table)
{
    g_autofree char *name = g_ascii_strdown(table, -1);
    return (g_str_has_suffix(name, ".csv") || g_str_has_suffix(name, ".csv.gz")) &&
           is_beside(table, "cpefast.bin") && !csv_has_columns(table, SG_NAMES("cell")) &&
           !csv_has_columns(table, SG_NAMES("volume_id")) &&
           !csv_has_columns(table, SG_NAMES("geometry_id"));
}

static int32_t recognise(const char *path)
{
    g_autofree char *table = table_path(path);
    if (!table) {
        return 0;
    }
    if (g_file_test(path, G_FILE_TEST_IS_DIR) && is_beside(table, "raw.bin")) {
        return csv_has_columns(table, REQUIRED_COLUMNS) ? 1 : 0; /* the raw data come first */
    }
    if (csv_has_columns(table, REQUIRED_COLUMNS)) {
        return 50;
    }
    return is_meant_as_hits(table) ? 1 : 0;
}

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    HitTable *self = module;
    g_autofree char *table = request->path ? table_path(request->path) : NULL;
    if (!table) {
        return sg_fail(call, "needs an input: a table of hits, or a folder with hits.csv");
    }
    sg_uses_file(call, table);
    Csv *csv = self->table.csv = csv_open(table, REQUIRED_COLUMNS);
    hit_table_find_columns(self);
    csv_events_open(&self->table, csv, csv_event_column(csv));
    g_autofree char *folder = detector_folder(request, "cpefast.bin");
    if (csv_status(csv, call) != SG_OK ||
        pixel_detector_offer(&self->detector, call, folder) != SG_OK) {
        return call->status;
    }
    SgSchema schema = SgHits_schema;
    schema.is_checked = true;
    return sg_offer(call, "hits", &schema, SG_NAMES("id"), &self->hits);
}

static SgStatus read_event(void *module, SgCall *call)
{
    HitTable *self = module;
    CsvEvents *table = &self->table;
    if (!csv_events_begin(table)) {
        return SG_END;
    }
    for (; csv_events_has_row(table); csv_events_next_row(table), self->n_rows++) {
        if (sg_is_bound(self->hits.rows) && call->status == SG_OK && !table->fault &&
            sg_resize(call, &self->hits.rows, (uint64_t)table->row + 1)) {
            hit_table_read_row(self, table->row);
        }
    }
    call->source_id = table->number;
    call->progress = csv_progress(table->csv);
    return csv_events_end(table, call);
}

static SgStatus close_source(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    HitTable *self = module;
    csv_events_clear(&self->table);
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(HitTable, origin, .choices = SG_NAMES("beam_spot", "detector"),
             .help = "What the table's x, y and z are relative to"),
    SG_PARAM(HitTable, tolerance, .value = 0.1, .min = 0, .max = 1000, .unit = "cm",
             .help = "A hit that is farther from its module is an error"),
    {0},
};

SG_PLUGIN(
    HitTable, .name = "hit_table",
    .help = "Reads CMS pixel hits from a CSV table, with cpefast.bin and beamspot.bin beside it",
    .params = params, .recognise = recognise, .open_source = open_source, .read = read_event,
    .close = close_source, .omits_empty_events = true);

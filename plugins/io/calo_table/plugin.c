#include "plugins/io/calo_table/calo_table.h"
#include "plugins/io/lib/detector_folder.h"

/* NULL for a folder without the table. */
static char *find_hits(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? csv_find(path, "hits.csv") : g_strdup(path);
}

static char *find_cells(const char *hits_path)
{
    g_autofree char *folder = g_path_get_dirname(hits_path);
    return csv_find(folder, "cells.csv");
}

/* A table that lacks a column gets a low score rather than none, so that the user learns which. */
static int32_t recognise(const char *path)
{
    g_autofree char *hits = find_hits(path);
    if (hits && csv_has_columns(hits, HIT_COLUMNS)) {
        return 50;
    }
    g_autofree char *cells = hits ? find_cells(hits) : csv_find(path, "cells.csv");
    const bool is_table =
        !hits || g_regex_match_simple("\\.csv(\\.gz)?$", hits, G_REGEX_CASELESS, 0);
    return cells && is_table && !(hits && csv_has_columns(hits, SG_NAMES("volume_id"))) ? 1 : 0;
}

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    CaloTable *self = module;
    if (!request->path) {
        return sg_fail(call, "needs an input: a folder with cells.csv and hits.csv");
    }
    self->hits_path = find_hits(request->path);
    if (!self->hits_path && !request->only_conditions) {
        return sg_fail(call, "%s has no hits.csv", request->path);
    }
    g_autofree char *folder = detector_folder(request, "cells.csv");
    self->cells_path = csv_find(folder, "cells.csv");
    if (!self->cells_path) {
        return sg_fail(call, "%s needs a cells.csv beside it, with the columns cell, x, y and z",
                       self->hits_path ? self->hits_path : request->path);
    }
    SgSchema cells = SgCaloCells_schema;
    cells.is_checked = true;
    if (sg_offer(call, "calo_cells", &cells, NULL, &self->cells) != SG_OK ||
        sg_offer(call, "calo_hits", &SgCaloHits_schema, NULL, &self->hits) != SG_OK ||
        calo_table_read_cells(self, call) != SG_OK || request->only_conditions) {
        return call->status;
    }
    sg_uses_file(call, self->hits_path);
    return calo_table_open_hits(self, call);
}

static SgStatus close_source(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    CaloTable *self = module;
    g_clear_pointer(&self->csv, csv_close);
    g_clear_pointer(&self->faults, g_array_unref);
    csv_list_clear(&self->rows);
    csv_list_clear(&self->ids);
    csv_index_clear(&self->cell_rows);
    g_clear_pointer(&self->cells_path, g_free);
    g_clear_pointer(&self->hits_path, g_free);
    self->next_row = 0;
    self->next_event = 0;
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(CaloTable, length_unit, .choices = LENGTH_UNITS,
             .help = "The unit of the cells' x, y and z, unless the header gives one"),
    SG_PARAM(CaloTable, max_distance, .value = (double)SG_CALO_MAX_DISTANCE, .min = 1, .max = 5e5,
             .unit = "cm",
             .help = "A larger coordinate is refused, since its unit is probably wrong"),
    SG_PARAM(CaloTable, repeats, .choices = SG_NAMES("refuse", "add"),
             .help = "What to do with several rows for one cell in an event"),
    SG_PARAM(CaloTable, max_gap, .value = -1, .min = -1, .max = INT32_MAX,
             .help =
                 "Up to this many missing event numbers in a row, from 0 on, are events "
                 "without hits. With -1 that is 1000 in a table that counts from 0, and else 0"),
    {0},
};

SG_PLUGIN(CaloTable, .name = "calo_table",
          .help = "Reads any calorimeter from two CSV tables: hits.csv, and cells.csv beside it",
          .params = params, .recognise = recognise, .open_source = open_source,
          .read = calo_table_read_event, .close = close_source, .omits_empty_events = true);

/* A particle's id. ACTS writes it in five parts, which it once packed into one number. */
#include "plugins/io/tracker_tables/tracker_tables.h"

enum { N_PARTS = 5 };

static const struct {
    const char *name;
    int bits; /* in the packed number */
} parts[N_PARTS] = {{"particle_id_pv", 12},
                    {"particle_id_sv", 12},
                    {"particle_id_part", 16},
                    {"particle_id_gen", 8},
                    {"particle_id_subpart", 16}};

/* An id that does not fit keeps its collision, and is numbered within this last secondary vertex.
 */
#define LAST_VERTEX UINT64_C(4095)

bool has_particle_ids(const char *path)
{
    return csv_has_columns(path, SG_NAMES("particle_id")) ||
           csv_has_columns(path, SG_NAMES(parts[0].name));
}

IdColumns find_id_columns(Csv *csv)
{
    IdColumns columns = {.whole = csv_column(csv, "particle_id", .like = "barcode")};
    if (columns.whole != CSV_ABSENT) {
        return columns;
    }
    int present = CSV_ABSENT, missing = -1;
    for (int k = 0; k < N_PARTS; k++) {
        columns.parts[k] = csv_column(csv, parts[k].name);
        present = MAX(present, columns.parts[k]);
        missing = columns.parts[k] == CSV_ABSENT ? k : missing;
    }
    if (present != CSV_ABSENT && missing >= 0) {
        csv_fail(csv, present, "a particle's id has five parts, and the header has no column %s",
                 parts[missing].name);
    }
    return columns;
}

int first_id_column(const IdColumns *columns)
{
    return columns->whole != CSV_ABSENT ? columns->whole : columns->parts[0];
}

static uint64_t number_wide_id(TrackerTables *self, const uint64_t values[N_PARTS])
{
    if (!self->wide_ids) {
        self->wide_ids =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    }
    g_autoptr(GBytes) key = g_bytes_new(values, N_PARTS * sizeof *values);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(self->wide_ids, key));
    if (number == 0) {
        number = g_hash_table_size(self->wide_ids) + 1;
        g_hash_table_insert(self->wide_ids, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    }
    return MIN(values[0], LAST_VERTEX) << 52 | LAST_VERTEX << 40 | number;
}

uint64_t read_particle_id(TrackerTables *self, Csv *csv, const IdColumns *columns)
{
    if (columns->whole != CSV_ABSENT) {
        return csv_unsigned(csv, columns->whole);
    }
    uint64_t values[N_PARTS], packed = 0;
    bool fits = true;
    for (int k = 0; k < N_PARTS; k++) {
        values[k] = csv_unsigned(csv, columns->parts[k]);
        fits &= values[k] >> parts[k].bits == 0;
        packed = packed << parts[k].bits | values[k];
    }
    return fits && values[1] != LAST_VERTEX ? packed : number_wide_id(self, values);
}

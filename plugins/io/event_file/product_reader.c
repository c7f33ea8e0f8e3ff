#include "plugins/io/event_file/product_reader.h"

#include "plugins/io/lib/event_format.h"

#include <inttypes.h>

enum { MAX_PRODUCTS = 4096, MAX_COLUMNS = 1024 };

typedef struct {
    SgView head;
    void *columns[];
} AnyView;

typedef struct {
    SgColumn column;
    uint32_t position;
    ColumnReader reader;
} StoredColumn;

struct ProductReader {
    char *place;
    GStringChunk *texts;
    bool is_condition;
    GArray *columns; /* of StoredColumn, in the schema's order */
    AnyView *view;
    ColumnReader offsets;
    uint64_t n_rows;

    /* The list. Its offsets are not stored, so they are summed on the way. */
    ColumnReader *counts; /* NULL without one */
    uint64_t n_items;
    uint64_t rows_counted, items_counted;
};

static StoredColumn *column_at(const ProductReader *self, uint32_t index)
{
    return &g_array_index(self->columns, StoredColumn, index);
}

/* ---- Reading ---- */

static SgStatus count_items(ProductReader *self, SgCall *call, uint64_t end_row)
{
    if (end_row < self->rows_counted) {
        self->rows_counted = self->items_counted = 0;
    }
    if (column_reader_add(self->counts, call, self->rows_counted, end_row, &self->items_counted) !=
        SG_OK) {
        return call->status;
    }
    self->rows_counted = end_row;
    if (self->items_counted > self->n_items ||
        (end_row == self->n_rows && self->items_counted != self->n_items)) {
        return sg_fail(call,
                       "%s adds up to %" PRIu64 " in %" PRIu64 " rows, but its list has %" PRIu64
                       " entries",
                       self->counts->place, self->items_counted, end_row, self->n_items);
    }
    return SG_OK;
}

/* Finds where the event's rows and items begin and end. */
static SgStatus locate(ProductReader *self, SgCall *call, uint64_t event, uint64_t rows[2],
                       uint64_t items[2])
{
    if (column_reader_read(&self->offsets, call, event, 2, rows) != SG_OK) {
        return call->status;
    }
    if (rows[0] > rows[1] || rows[1] > self->n_rows) {
        return sg_fail(call,
                       "%s gives event %" PRIu64 " the rows %" PRIu64 " to %" PRIu64
                       "; they must rise from 0 to %" PRIu64,
                       self->offsets.place, event, rows[0], rows[1], self->n_rows);
    }
    for (int side = 0; side < 2 && self->counts && call->status == SG_OK; side++) {
        count_items(self, call, rows[side]);
        items[side] = self->items_counted;
    }
    return call->status;
}

static SgStatus fill(ProductReader *self, SgCall *call, uint64_t event)
{
    uint64_t rows[2] = {0};
    uint64_t items[2] = {0};
    SgView *head = &self->view->head;
    if (locate(self, call, event, rows, items) != SG_OK ||
        !sg_resize(call, &head->rows, rows[1] - rows[0]) ||
        !sg_resize(call, &head->items, items[1] - items[0])) {
        return call->status;
    }
    for (uint32_t k = 0; k < self->columns->len && call->status == SG_OK; k++) {
        StoredColumn *stored = column_at(self, k);
        const uint64_t *range = stored->column.counted_by ? items : rows;
        if (self->is_condition) {
            column_reader_read(&stored->reader, call, range[0], range[1] - range[0],
                               self->view->columns[k]);
        } else if (self->view->columns[k]) {
            const SgRows *room = stored->column.counted_by ? &head->items : &head->rows;
            column_reader_read_event(&stored->reader, call, range[0], range[1] - range[0],
                                     self->view->columns[k], room->capacity,
                                     self->offsets.length - 1);
        }
    }
    return call->status;
}

SgStatus product_reader_read(ProductReader *self, SgCall *call, uint64_t event)
{
    return sg_is_bound(self->view->head.rows) ? fill(self, call, event) : SG_OK;
}

SgStatus product_reader_read_interval(ProductReader *self, SgCall *call, uint64_t interval,
                                      bool is_renewed)
{
    if ((!is_renewed || sg_renew(call, self->view) == SG_OK) &&
        fill(self, call, interval) == SG_OK && self->offsets.length == 2) {
        g_auto(Hdf5Guard) guard = hdf5_guard();
        g_array_set_size(self->columns, 0); /* there is no other interval to read */
    }
    return call->status;
}

/* ---- Opening ---- */

static herr_t add_name(G_GNUC_UNUSED hid_t group, const char *name, const H5L_info_t *link,
                       void *names)
{
    if (link->type == H5L_TYPE_HARD) {
        g_ptr_array_add(names, g_strdup(name));
    }
    return ((GPtrArray *)names)->len > MAX_PRODUCTS; /* no limit is higher, so it may stop there */
}

/* Sorted. Links to other places and files are not followed. */
static GPtrArray *list_members(SgCall *call, hid_t group, const char *place, uint32_t limit)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_name, names) < 0) {
        sg_fail(call, "%s/ is missing or damaged: %s", place, hdf5_failure());
    } else if (names->len > limit) {
        sg_fail(call, "%s/ has more than %u members, which is the limit", place, limit);
    }
    return names;
}

static int by_position(const void *first, const void *second)
{
    const uint32_t a = ((const StoredColumn *)first)->position;
    const uint32_t b = ((const StoredColumn *)second)->position;
    return (a > b) - (a < b);
}

static SgStatus open_columns(ProductReader *self, SgCall *call, hid_t group)
{
    g_autoptr(GPtrArray) names = list_members(call, group, self->place, MAX_COLUMNS);
    for (uint32_t k = 0; k < names->len && call->status == SG_OK; k++) {
        const char *name = names->pdata[k];
        if (strcmp(name, OFFSETS_DATASET) == 0) {
            continue;
        }
        StoredColumn stored = {.column.name = g_string_chunk_insert(self->texts, name)};
        if (column_reader_open(&stored.reader, call, group, self->place, name, 0) == SG_OK) {
            stored.column.type = stored.reader.type;
            const char *damaged = event_format_read_column(stored.reader.dataset, &stored.column,
                                                           &stored.position, self->texts);
            if (damaged) {
                sg_fail(call, "%s: the attribute '%s' is damaged, or not text", stored.reader.place,
                        damaged);
            }
        }
        g_array_append_val(self->columns, stored);
    }
    g_array_sort(self->columns, by_position);
    return call->status;
}

static SgStatus open_offsets(ProductReader *self, SgCall *call, hid_t group, uint64_t n_events)
{
    ColumnReader *offsets = &self->offsets;
    uint64_t first = 0;
    if (column_reader_open(offsets, call, group, self->place, OFFSETS_DATASET, SG_UINT64) !=
            SG_OK ||
        column_reader_expect_length(offsets, call, n_events + 1) != SG_OK ||
        column_reader_read(offsets, call, n_events, 1, &self->n_rows) != SG_OK ||
        column_reader_read(offsets, call, 0, 1, &first) != SG_OK) {
        return call->status;
    }
    return first == 0 ? SG_OK : sg_fail(call, "%s does not begin with 0", offsets->place);
}

static ColumnReader *find_counts(const ProductReader *self, const char *name)
{
    for (uint32_t k = 0; k < self->columns->len; k++) {
        StoredColumn *stored = column_at(self, k);
        if (strcmp(stored->column.name, name) == 0 && stored->column.type == SG_UINT32 &&
            !stored->column.counted_by) {
            return &stored->reader;
        }
    }
    return NULL;
}

static SgStatus check_length(ProductReader *self, SgCall *call, const StoredColumn *stored)
{
    if (!stored->column.counted_by) {
        return column_reader_expect_length(&stored->reader, call, self->n_rows);
    }
    ColumnReader *counts = find_counts(self, stored->column.counted_by);
    if (!counts || (self->counts && self->counts != counts)) {
        return sg_fail(call, "%s is counted by '%s', which is not the product's column of counts",
                       stored->reader.place, stored->column.counted_by);
    }
    if (!self->counts) {
        self->counts = counts;
        self->n_items = stored->reader.length;
    }
    return column_reader_expect_length(&stored->reader, call, self->n_items);
}

static SgStatus offer(ProductReader *self, SgCall *call, const char *label, SgSchema schema)
{
    const uint32_t n_columns = self->columns->len;
    g_autofree SgColumn *columns = g_new(SgColumn, n_columns);
    for (uint32_t k = 0; k < n_columns; k++) {
        if (check_length(self, call, column_at(self, k)) != SG_OK) {
            return call->status;
        }
        columns[k] = column_at(self, k)->column;
        columns[k].offset = (uint32_t)(offsetof(AnyView, columns) + k * sizeof(void *));
    }
    schema.n_columns = n_columns;
    schema.columns = columns;
    schema.view_size = (uint32_t)(sizeof(AnyView) + n_columns * sizeof(void *));
    self->view = g_malloc0(schema.view_size);
    return sg_offer(call, label, &schema, NULL, self->view);
}

/* Whether the product `label` has as many rows as this one in every event. */
static bool has_rows_of(ProductReader *self, SgCall *call, hid_t parent, const char *label)
{
    if (H5Lexists(parent, label, H5P_DEFAULT) <= 0) {
        return false;
    }
    g_autofree char *name = g_strconcat(label, "/" OFFSETS_DATASET, NULL);
    g_autofree char *root = g_path_get_dirname(self->place);
    ColumnReader other;
    bool is_same = column_reader_open(&other, call, parent, root, name, SG_UINT64) == SG_OK &&
                   other.length == self->offsets.length;
    for (uint64_t event = 0, own, theirs; is_same && event < other.length; event++) {
        is_same = column_reader_read(&self->offsets, call, event, 1, &own) == SG_OK &&
                  column_reader_read(&other, call, event, 1, &theirs) == SG_OK && own == theirs;
    }
    column_reader_close(&other);
    return is_same;
}

/* Release 1.0 did not store `rows_of`. Without it, truth that was copied from file to file could be
 * paired with hits or tracks that are recomputed. */
static const char *infer_rows_of(ProductReader *self, SgCall *call, hid_t file, const char *schema)
{
    static const char *const matches[][2] = {
        {"truth_links", "hits"},        {"truth_links", "digis"},     {"hit_mask", "hits"},
        {"particle_hits", "particles"}, {"cluster_members", "digis"}, {"track_truth", "tracks"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(matches) && self->n_rows > 0; k++) {
        if (g_str_equal(schema, matches[k][0]) && has_rows_of(self, call, file, matches[k][1])) {
            return matches[k][1];
        }
    }
    return NULL;
}

static SgStatus open_product(ProductReader *self, SgCall *call, hid_t parent, const char *label,
                             bool is_condition, uint64_t n_events)
{
    g_auto(Hdf5Id) group = H5Gopen2(parent, label, H5P_DEFAULT);
    if (group < 0) {
        return sg_fail(call, "%s is damaged, or not a product: %s", self->place, hdf5_failure());
    }
    SgSchema schema = {.size = sizeof(SgSchema), .column_size = sizeof(SgColumn)};
    if (!event_format_read_schema(group, &schema, self->texts) ||
        (schema.kind == SG_CONDITION) != is_condition) {
        return sg_fail(call, "%s is not a %s: its attribute 'schema' or 'kind' is missing or wrong",
                       self->place, is_condition ? "condition" : "product");
    }
    self->is_condition = is_condition;
    if (open_offsets(self, call, group, n_events) != SG_OK ||
        open_columns(self, call, group) != SG_OK) {
        return call->status;
    }
    if (!is_condition && !schema.rows_of && H5Aexists(parent, ACCOUNTS_ATTRIBUTE) == 0) {
        schema.rows_of = infer_rows_of(self, call, parent, schema.name);
    }
    return call->status == SG_OK ? offer(self, call, label, schema) : call->status;
}

static void clear_column(void *stored)
{
    column_reader_close(&((StoredColumn *)stored)->reader);
}

SgStatus product_readers_offer(GPtrArray *readers, SgCall *call, hid_t parent, const char *place,
                               bool are_conditions, uint64_t n_events)
{
    g_autoptr(GPtrArray) labels = list_members(call, parent, place, MAX_PRODUCTS);
    for (uint32_t k = 0; k < labels->len && call->status == SG_OK; k++) {
        const char *label = labels->pdata[k];
        if (strcmp(label, EVENTS_GROUP) == 0 || strcmp(label, CONDITIONS_GROUP) == 0 ||
            (strcmp(label, HISTOGRAMS_GROUP) == 0 &&
             H5Aexists_by_name(parent, label, "schema", H5P_DEFAULT) == 0)) {
            continue;
        }
        ProductReader *self = g_new0(ProductReader, 1);
        self->place = g_strconcat(place, "/", label, NULL);
        self->texts = g_string_chunk_new(1024);
        self->columns = g_array_new(FALSE, FALSE, sizeof(StoredColumn));
        g_array_set_clear_func(self->columns, clear_column);
        g_ptr_array_add(readers, self);
        open_product(self, call, parent, label, are_conditions, n_events);
    }
    return call->status;
}

void product_reader_free(void *reader)
{
    ProductReader *self = reader;
    column_reader_close(&self->offsets);
    g_array_unref(self->columns);
    g_string_chunk_free(self->texts);
    g_free(self->view);
    g_free(self->place);
    g_free(self);
}

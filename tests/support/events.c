/* Events in memory: building them, giving them to a job, and comparing them. */
#include "events.h"

#include <string.h>

/* One product in one event. */
typedef struct {
    uint32_t counts[2]; /* rows, items */
    GPtrArray *columns;
    uint32_t *first_item;
} Rows;

typedef struct {
    const char *label;
    SgSchema schema;
    GPtrArray *events; /* Rows; shorter than the others if the last events are empty */
} Product;

typedef struct {
    uint64_t id;
    SgEventStatus status;
} Event;

struct TestEvents {
    GPtrArray *products;
    GArray *events;
    GStringChunk *strings;
};

static void rows_free(void *data)
{
    Rows *rows = data;
    g_ptr_array_unref(rows->columns);
    g_free(rows->first_item);
    g_free(rows);
}

static void product_free(void *data)
{
    Product *product = data;
    g_ptr_array_unref(product->events);
    g_free((void *)product->schema.columns);
    g_free(product);
}

TestEvents *test_events_new(void)
{
    TestEvents *events = g_new(TestEvents, 1);
    *events = (TestEvents){g_ptr_array_new_with_free_func(product_free),
                           g_array_new(FALSE, FALSE, sizeof(Event)), g_string_chunk_new(1024)};
    return events;
}

void test_events_free(TestEvents *events)
{
    if (events) {
        g_ptr_array_unref(events->products);
        g_array_unref(events->events);
        g_string_chunk_free(events->strings);
        g_free(events);
    }
}

static Product *find_product(const TestEvents *events, const char *label, bool must_exist)
{
    for (guint i = 0; i < events->products->len; i++) {
        if (g_str_equal(((Product *)events->products->pdata[i])->label, label)) {
            return events->products->pdata[i];
        }
    }
    if (must_exist) {
        g_error("there is no product '%s'", label);
    }
    return NULL;
}

static const char *keep(TestEvents *events, const char *text)
{
    return text ? g_string_chunk_insert_const(events->strings, text) : NULL;
}

static Product *ensure_product(TestEvents *events, const char *label, const SgSchema *schema)
{
    Product *product = find_product(events, label, false);
    if (product) {
        return product;
    }
    SgColumn *columns = g_new0(SgColumn, schema->n_columns + 1);
    product = g_new(Product, 1);
    *product = (Product){keep(events, label), *schema, g_ptr_array_new_with_free_func(rows_free)};
    product->schema.name = keep(events, schema->name);
    product->schema.description = keep(events, schema->description);
    product->schema.rows_of = keep(events, schema->rows_of);
    product->schema.relative_to = keep(events, schema->relative_to);
    product->schema.columns = columns;
    product->schema.n_columns = 0;
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        SgColumn column = schema->columns[c];
        const char **texts[] = {&column.name,      &column.unit,       &column.description,
                                &column.refers_to, &column.counted_by, &column.ratio,
                                &column.ratio_of};
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
            *texts[i] = keep(events, *texts[i]);
        }
        if (!column.optional) {
            columns[product->schema.n_columns++] = column;
        }
    }
    g_ptr_array_add(events->products, product);
    return product;
}

static size_t column_bytes(const Product *product, const Rows *rows, uint32_t c)
{
    const SgColumn *column = &product->schema.columns[c];
    return rows->counts[column->counted_by != NULL] * sg_type_size(column->type);
}

static Rows *rows_new(const Product *product, uint32_t n_rows, uint32_t n_items)
{
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){
        {n_rows, n_items}, g_ptr_array_new_with_free_func(g_free), g_new0(uint32_t, n_rows + 1)};
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        g_ptr_array_add(rows->columns, g_malloc0(column_bytes(product, rows, c) + 1));
    }
    return rows;
}

static Rows *rows_at(const Product *product, uint32_t event)
{
    while (product->events->len <= event) {
        g_ptr_array_add(product->events, rows_new(product, 0, 0));
    }
    return product->events->pdata[event];
}

static Rows *replace_rows(Product *product, uint32_t event, uint32_t n_rows, uint32_t n_items)
{
    rows_free(rows_at(product, event));
    return product->events->pdata[event] = rows_new(product, n_rows, n_items);
}

static void *find_column(const Product *product, const Rows *rows, const char *name)
{
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        if (g_str_equal(product->schema.columns[c].name, name)) {
            return rows->columns->pdata[c];
        }
    }
    return NULL;
}

static void bind(const Product *product, const Rows *rows, const SgSchema *schema, void *view)
{
    g_assert_cmpstr(product->schema.name, ==, schema->name);
    *(SgView *)view = (SgView){{rows->counts[0], rows->counts[0], NULL, view},
                               {rows->counts[1], rows->counts[1], NULL, view},
                               rows->first_item};
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        const SgColumn *column = &schema->columns[c];
        void *values = find_column(product, rows, column->name);
        memcpy((char *)view + column->offset, &values, sizeof values);
        const uint32_t *counts =
            column->counted_by ? find_column(product, rows, column->counted_by) : NULL;
        for (uint32_t row = 0; counts && row < rows->counts[0]; row++) {
            rows->first_item[row + 1] = rows->first_item[row] + counts[row];
        }
    }
}

void test_events_next_as(TestEvents *events, uint64_t id, SgEventStatus status)
{
    const Event event = {id, status};
    g_array_append_val(events->events, event);
}

void test_events_next(TestEvents *events)
{
    test_events_next_as(events, events->events->len, SG_EVENT_OK);
}

void test_events_add(TestEvents *events, const char *label, const SgSchema *schema, uint32_t n_rows,
                     uint32_t n_items, void *view)
{
    g_assert_true(schema->kind == SG_CONDITION || events->events->len > 0);
    Product *product = ensure_product(events, label, schema);
    const uint32_t event = schema->kind == SG_CONDITION ? 0 : events->events->len - 1;
    bind(product, replace_rows(product, event, n_rows, n_items), schema, view);
}

void test_events_add_conditions(TestEvents *events, const TestEvents *from)
{
    for (guint i = 0; i < from->products->len; i++) {
        const Product *source = from->products->pdata[i];
        if (source->schema.kind != SG_CONDITION) {
            continue;
        }
        const Rows *old = rows_at(source, 0);
        Rows *rows = replace_rows(ensure_product(events, source->label, &source->schema), 0,
                                  old->counts[0], old->counts[1]);
        for (uint32_t c = 0; c < source->schema.n_columns; c++) {
            memcpy(rows->columns->pdata[c], old->columns->pdata[c], column_bytes(source, old, c));
        }
    }
}

static void copy_event(TestEvents *events, uint32_t to, const SgProduct *from, uint32_t event)
{
    Product *product = ensure_product(events, from->label, from->schema);
    const uint32_t *items = from->item_offsets;
    Rows *rows = replace_rows(product, to, from->offsets[event + 1] - from->offsets[event],
                              items ? items[event + 1] - items[event] : 0);
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        const SgColumn *column = &product->schema.columns[c];
        const size_t first = items && column->counted_by ? items[event] : from->offsets[event];
        memcpy(rows->columns->pdata[c],
               (const char *)from->columns[c] + first * sg_type_size(column->type),
               column_bytes(product, rows, c));
    }
}

TestEvents *test_events_for_job(const SgReport *report)
{
    TestEvents *events = test_events_new();
    for (uint32_t i = 0; i < report->n_conditions; i++) {
        copy_event(events, 0, report->conditions[i], 0);
    }
    for (uint32_t i = 0; i < report->n_kept; i++) {
        ensure_product(events, report->products[i]->label, report->products[i]->schema);
    }
    return events;
}

void test_events_add_batch(TestEvents *events, const SgBatch *batch)
{
    for (uint32_t e = 0; e < batch->n_events; e++) {
        for (uint32_t i = 0; i < batch->n_products; i++) {
            copy_event(events, events->events->len, batch->products[i], e);
        }
        test_events_next_as(events, batch->ids[e], batch->statuses[e]);
    }
}

uint32_t test_events_count(const TestEvents *events)
{
    return events->events->len;
}

static const Event *event_at(const TestEvents *events, uint32_t event)
{
    g_assert_cmpuint(event, <, events->events->len);
    return &g_array_index(events->events, Event, event);
}

uint64_t test_events_id(const TestEvents *events, uint32_t event)
{
    return event_at(events, event)->id;
}

SgEventStatus test_events_status(const TestEvents *events, uint32_t event)
{
    return event_at(events, event)->status;
}

static const Rows *existing_rows(const TestEvents *events, const Product *product, uint32_t event)
{
    g_assert_cmpuint(event, <, product->schema.kind == SG_CONDITION ? 1 : events->events->len);
    return rows_at(product, event);
}

uint32_t test_events_rows(const TestEvents *events, const char *label, uint32_t event)
{
    return existing_rows(events, find_product(events, label, true), event)->counts[0];
}

void test_events_view(const TestEvents *events, const char *label, uint32_t event,
                      const SgSchema *schema, void *view)
{
    const Product *product = find_product(events, label, true);
    bind(product, existing_rows(events, product, event), schema, view);
}

void test_assert_same_product(const TestEvents *found, uint32_t found_event,
                              const TestEvents *expected, uint32_t expected_event,
                              const char *label)
{
    const Product *ours = find_product(found, label, true);
    const Product *theirs = find_product(expected, label, true);
    const Rows *a = existing_rows(found, ours, found_event);
    const Rows *b = existing_rows(expected, theirs, expected_event);
    if (memcmp(a->counts, b->counts, sizeof a->counts) != 0) {
        g_error("event %u: %s has %u rows and %u items, not %u and %u", found_event, label,
                a->counts[0], a->counts[1], b->counts[0], b->counts[1]);
    }
    for (uint32_t c = 0; c < theirs->schema.n_columns; c++) {
        const SgColumn *column = &theirs->schema.columns[c];
        const char *values = find_column(ours, a, column->name);
        g_assert_nonnull(values);
        const char *wanted = b->columns->pdata[c];
        if (memcmp(values, wanted, column_bytes(theirs, b, c)) != 0) {
            size_t byte = 0;
            while (values[byte] == wanted[byte]) {
                byte++;
            }
            g_error("event %u: %s/%s differs in element %zu", found_event, label, column->name,
                    byte / sg_type_size(column->type));
        }
    }
}

void test_assert_same_events(const TestEvents *found, const TestEvents *expected)
{
    g_assert_cmpuint(test_events_count(found), ==, test_events_count(expected));
    for (uint32_t event = 0; event < test_events_count(expected); event++) {
        g_assert_cmpuint(test_events_id(found, event), ==, test_events_id(expected, event));
        g_assert_cmpuint(test_events_status(found, event), ==, test_events_status(expected, event));
        for (guint i = 0; i < expected->products->len; i++) {
            const Product *product = expected->products->pdata[i];
            if (product->schema.kind != SG_CONDITION) {
                test_assert_same_product(found, event, expected, event, product->label);
            }
        }
    }
}

typedef struct {
    GPtrArray *views; /* one for each product */
    uint32_t event;
} Giver;

static SgStatus give(SgCall *call, const Product *product, uint32_t event, SgView *view)
{
    if (event >= product->events->len) {
        return SG_OK;
    }
    const Rows *rows = product->events->pdata[event];
    if (!sg_resize(call, &view->rows, rows->counts[0]) ||
        !sg_resize(call, &view->items, rows->counts[1])) {
        return call->status;
    }
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        void *values;
        memcpy(&values, (char *)view + product->schema.columns[c].offset, sizeof values);
        memcpy(values, rows->columns->pdata[c], column_bytes(product, rows, c));
    }
    return SG_OK;
}

static SgStatus open_giver(void *module, SgCall *call, G_GNUC_UNUSED const SgSourceRequest *request)
{
    Giver *self = module;
    const TestEvents *events = call->user_data;
    self->views = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < events->products->len && call->status == SG_OK; i++) {
        const Product *product = events->products->pdata[i];
        SgView *view = g_malloc0(product->schema.view_size);
        g_ptr_array_add(self->views, view);
        SgSchema schema = product->schema;
        schema.is_checked = true; /* tests give unphysical data to modules on purpose */
        if (sg_offer(call, product->label, &schema, NULL, view) == SG_OK &&
            product->schema.kind == SG_CONDITION) {
            give(call, product, 0, view);
        }
    }
    return call->status;
}

static SgStatus read_given(void *module, SgCall *call)
{
    Giver *self = module;
    const TestEvents *events = call->user_data;
    if (self->event == events->events->len) {
        return SG_END;
    }
    for (guint i = 0; i < events->products->len; i++) {
        const Product *product = events->products->pdata[i];
        SgView *view = self->views->pdata[i];
        if (product->schema.kind != SG_CONDITION && sg_is_bound(view->rows)) {
            give(call, product, self->event, view);
        }
    }
    self->event++;
    return call->status;
}

static SgStatus close_giver(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    g_ptr_array_unref(((Giver *)module)->views);
    return SG_OK;
}

const SgPlugin test_events_source =
    SG_PLUGIN_TABLE(Giver, .name = "test_events", .open_source = open_giver, .read = read_given,
                    .close = close_giver);

#include "cli/check/deep_recording.h"
#include "cli/lib/stored.h"

#include <string.h>

static void recorded_free(void *data)
{
    Recorded *recorded = data;
    for (uint32_t c = 0; c < recorded->schema.n_columns; c++) {
        g_string_free(recorded->bytes[c], TRUE);
    }
    g_free(recorded->bytes);
    g_free((void *)recorded->schema.columns);
    g_free((void *)recorded->product.columns);
    g_array_unref(recorded->row_offsets);
    g_array_unref(recorded->item_offsets);
    g_free(recorded);
}

void recording_init(Recording *recording)
{
    *recording = (Recording){
        .products = g_ptr_array_new_with_free_func(recorded_free),
        .source_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .playlist = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
}

void recording_clear(Recording *recording)
{
    g_ptr_array_unref(recording->products);
    g_array_unref(recording->source_ids);
    g_array_unref(recording->playlist);
}

/* A view of any product: a pointer for each column, in the schema's order. */
typedef struct {
    SgView head;
    void *columns[];
} AnyView;

/* The copy outlasts the schema's job, and describes an AnyView. */
static SgSchema copy_schema(const SgSchema *schema)
{
    SgColumn *columns = g_new(SgColumn, schema->n_columns);
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(schema, c);
        columns[c] = (SgColumn){
            .name = g_intern_string(column->name),
            .type = column->type,
            .offset = (uint32_t)(sizeof(AnyView) + c * sizeof(void *)),
            .counted_by = g_intern_string(column->counted_by),
            .refers_to = g_intern_string(column->refers_to),
        };
    }
    return (SgSchema){
        .size = sizeof(SgSchema),
        .column_size = sizeof(SgColumn),
        .view_size = (uint32_t)(sizeof(AnyView) + schema->n_columns * sizeof(void *)),
        .n_columns = schema->n_columns,
        .columns = columns,
        .name = g_intern_string(schema->name),
        .kind = schema->kind,
    };
}

static void point_at_arrays(Recorded *recorded)
{
    recorded->product.offsets = (const uint32_t *)recorded->row_offsets->data;
    recorded->product.item_offsets = (const uint32_t *)recorded->item_offsets->data;
    for (uint32_t c = 0; c < recorded->schema.n_columns; c++) {
        ((const void **)recorded->product.columns)[c] = recorded->bytes[c]->str;
    }
}

static GArray *offsets_new(void)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
}

Recorded *recording_add(Recording *recording, const SgProduct *product, int32_t maker)
{
    const uint32_t n_columns = product->schema->n_columns;
    Recorded *recorded = g_new(Recorded, 1);
    *recorded = (Recorded){
        .product = {.size = sizeof(SgProduct),
                    .label = g_intern_string(product->label),
                    .schema = &recorded->schema,
                    .columns = g_new(const void *, n_columns)},
        .maker = maker,
        .schema = copy_schema(product->schema),
        .row_offsets = offsets_new(),
        .item_offsets = offsets_new(),
        .bytes = g_new(GString *, n_columns),
    };
    for (uint32_t c = 0; c < recorded->schema.n_columns; c++) {
        recorded->bytes[c] = g_string_new(NULL);
    }
    point_at_arrays(recorded);
    g_ptr_array_add(recording->products, recorded);
    return recorded;
}

static uint32_t count_in(const uint32_t *offsets, uint32_t event)
{
    return offsets ? offsets[event + 1] - offsets[event] : 0;
}

static void append_offset(GArray *offsets, uint32_t count)
{
    const uint32_t end = g_array_index(offsets, uint32_t, offsets->len - 1) + count;
    g_array_append_val(offsets, end);
}

void recorded_append(Recorded *recorded, const SgProduct *from, uint32_t event)
{
    append_offset(recorded->row_offsets, count_in(from->offsets, event));
    append_offset(recorded->item_offsets, count_in(from->item_offsets, event));
    for (uint32_t c = 0; c < recorded->schema.n_columns; c++) {
        uint32_t count;
        const char *values = event_column(from, c, event, &count);
        const size_t size = count * sg_type_size(recorded->schema.columns[c].type);
        g_string_append_len(recorded->bytes[c], values, (gssize)size);
    }
    point_at_arrays(recorded);
}

Recorded *recording_find(const Recording *recording, const char *label, int32_t module)
{
    for (guint i = recording->products->len; i-- > 0;) {
        Recorded *recorded = recording->products->pdata[i];
        if (recorded->maker < module && g_str_equal(recorded->product.label, label)) {
            return recorded;
        }
    }
    return NULL;
}

typedef struct {
    GPtrArray *views; /* AnyView, or NULL if not offered; as the recording's products */
    guint position;   /* in the playlist */
} Player;

static bool fill(SgCall *call, AnyView *view, const SgProduct *product, uint32_t event)
{
    if (!sg_resize(call, &view->head.rows, count_in(product->offsets, event)) ||
        !sg_resize(call, &view->head.items, count_in(product->item_offsets, event))) {
        return false;
    }
    for (uint32_t c = 0; c < product->schema->n_columns; c++) {
        uint32_t count;
        const void *values = event_column(product, c, event, &count);
        memcpy(view->columns[c], values, count * sg_type_size(product->schema->columns[c].type));
    }
    return true;
}

static SgStatus open_player(void *module, SgCall *call,
                            G_GNUC_UNUSED const SgSourceRequest *request)
{
    Player *self = module;
    const Recording *recording = call->user_data;
    self->views = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < recording->products->len && call->status == SG_OK; i++) {
        const Recorded *recorded = recording->products->pdata[i];
        const char *label = recorded->product.label;
        const bool is_offered =
            recording_find(recording, label, recording->first_module) == recorded;
        AnyView *view = is_offered ? g_malloc0(recorded->schema.view_size) : NULL;
        g_ptr_array_add(self->views, view);
        if (view && sg_offer(call, label, &recorded->schema, NULL, view) == SG_OK &&
            recorded->schema.kind == SG_CONDITION) {
            fill(call, view, &recorded->product, 0);
        }
    }
    return call->status;
}

static SgStatus play_event(void *module, SgCall *call)
{
    Player *self = module;
    const Recording *recording = call->user_data;
    if (self->position == recording->playlist->len) {
        return SG_END;
    }
    const uint32_t event = g_array_index(recording->playlist, uint32_t, self->position++);
    if (event == recording->source_ids->len) {
        call->source_id = event;
        return SG_OK;
    }
    call->source_id = g_array_index(recording->source_ids, uint64_t, event);
    for (guint i = 0; i < self->views->len && call->status == SG_OK; i++) {
        const Recorded *recorded = recording->products->pdata[i];
        AnyView *view = self->views->pdata[i];
        if (view && recorded->schema.kind != SG_CONDITION && sg_is_bound(view->head.rows)) {
            fill(call, view, &recorded->product, event);
        }
    }
    return call->status;
}

static SgStatus close_player(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    g_ptr_array_unref(((Player *)module)->views);
    return SG_OK;
}

SgStatus recording_connect(Recording *recording, SgChain *chain, SgError *error)
{
    static const SgPlugin player =
        SG_PLUGIN_TABLE(Player, .name = "recorded events", .open_source = open_player,
                        .read = play_event, .close = close_player);
    sg_chain_add_plugin(chain, &player, recording);
    /* A group's settings are dropped if its plugin changes, but not if it had none. */
    return sg_chain_set(chain, "input.plugin=\"\"", error)
               ? error->status
               : sg_chain_set(chain, "input.plugin=\"recorded events\"", error);
}

#include "source.h"

#include "graph/graph.h"
#include "sized.h"

#include <string.h>

typedef struct {
    Call call;
    Source *source;
} OpenCall;

static SgStatus offer(SgCall *call, const char *label, const SgSchema *theirs,
                      const char *const *optional_columns, void *view)
{
    Source *source = ((OpenCall *)call)->source;
    SgError problem;
    g_autofree SgSchema *schema = schema_adopt(theirs, &problem);
    if (!schema || schema_check_names(schema, optional_columns, &problem)) {
        return sg_fail(call, "%s: product %s: %s", source->name, label, problem.message);
    }
    if (graph_find_product(source->products, label)) {
        return sg_fail(call, "%s: product %s is offered twice", source->name, label);
    }
    Product *product = product_new(label, schema, optional_columns);
    Cursor *cursor = g_new0(Cursor, 1);
    cursor->view = view;
    g_ptr_array_add(source->products, product);
    g_ptr_array_add(source->cursors, cursor);
    cursor->view->rows = cursor->view->items = (SgRows){0};
    if (product_is_condition(product)) {
        cursor->table = product->condition[HOST] = table_new(product, source->arena, 1);
        cursor->binding = binding_new(product, &product->schema, NULL, NULL, &problem);
        cursor_begin(cursor);
    }
    return SG_OK;
}

static void uses_file(SgCall *call, const char *path)
{
    g_ptr_array_add(((OpenCall *)call)->source->files, g_strdup(path));
}

SgProvenance *provenance_copy(const SgProvenance *provenance)
{
    SgProvenance own;
    sized_copy(&own, sizeof own, provenance, provenance->size, 1);
    const char *const texts[] = {own.version, own.chain, own.record, own.accounts};
    size_t size = sizeof(SgProvenance);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        size += (texts[i] ? strlen(texts[i]) : 0) + 1;
    }
    SgProvenance *copy = g_malloc(size);
    *copy = (SgProvenance){sizeof(SgProvenance), .is_unfinished = own.is_unfinished};
    const char **const members[] = {&copy->version, &copy->chain, &copy->record, &copy->accounts};
    char *next = (char *)(copy + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        *members[i] = next;
        next = g_stpcpy(next, texts[i] ? texts[i] : "") + 1;
    }
    return copy;
}

static void tell_provenance(SgCall *call, const SgProvenance *provenance)
{
    Source *source = ((OpenCall *)call)->source;
    g_free(source->provenance);
    source->provenance = provenance_copy(provenance);
}

static void cursor_free(void *cursor)
{
    g_free((void *)((Cursor *)cursor)->binding);
    g_free(cursor);
}

static SgStatus end_conditions(Source *source, SgError *error)
{
    for (guint i = 0; i < source->cursors->len; i++) {
        Cursor *cursor = source->cursors->pdata[i];
        if (!cursor->binding) {
            continue;
        }
        if (cursor_end(cursor, error)) {
            return error_prefix(error, "%s: ", source->name);
        }
        cursor->view = NULL;
    }
    return SG_OK;
}

Source *source_open(Module *module, const char *path, uint64_t max_events, Budget *budget,
                    SgError *error)
{
    g_autoptr(Source) source = g_new(Source, 1);
    *source = (Source){
        .module = module,
        .name = g_strdup(path ? path : module->plugin->table.name),
        .products = g_ptr_array_new_with_free_func((GDestroyNotify)product_free),
        .cursors = g_ptr_array_new_with_free_func(cursor_free),
        .files = g_ptr_array_new_with_free_func(g_free),
        .arena = arena_take(budget),
        .is_open = true,
    };
    source->arena->exact = true;
    source->path = path ? source->name : NULL;
    NOTE_CALLBACK(module, "reading", source->path);
    OpenCall open = {.source = source};
    call_init(&open.call, module, source->arena, error);
    SgHost services = call_services;
    services.offer = offer;
    services.uses_file = uses_file;
    services.tell_provenance = tell_provenance;
    open.call.public.host = &services;
    open.call.names_place = true;
    const SgSourceRequest request = {sizeof request, path, max_events};
    const SgStatus status =
        module->plugin->table.open_source(module->state[HOST], &open.call.public, &request);
    if (call_finish(&open.call, status) || end_conditions(source, error)) {
        return NULL;
    }
    return g_steal_pointer(&source);
}

void source_close(Source *source, bool complete)
{
    if (source->is_open && source->module->plugin->table.close) {
        NOTE_CALLBACK(source->module, "closing", source->path);
        SgError unused;
        Call call;
        call_init(&call, source->module, NULL, &unused);
        source->module->plugin->table.close(source->module->state[HOST], &call.public, complete);
    }
    source->is_open = false;
}

void source_free(Source *source)
{
    if (!source) {
        return;
    }
    source_close(source, false);
    for (guint i = 0; i < source->products->len; i++) {
        table_free(((Product *)source->products->pdata[i])->condition[HOST]);
    }
    g_ptr_array_unref(source->products);
    g_ptr_array_unref(source->cursors);
    g_ptr_array_unref(source->files);
    g_free(source->provenance);
    arena_give_back(source->arena);
    module_free(source->module);
    g_free(source->name);
    g_free(source);
}

SgStatus source_want(Source *source, Product *product, SgError *error)
{
    Product *own = graph_find_product(source->products, product->label);
    guint index;
    if (!own || own->schema.n_columns != product->schema.n_columns ||
        !g_ptr_array_find(source->products, own, &index)) {
        return error_set(error, SG_INVALID, "%s does not have the '%s' of the first input%s",
                         source->name, product->label, own ? ": its columns differ" : "");
    }
    Cursor *cursor = source->cursors->pdata[index];
    cursor->binding = binding_new(product, &own->schema, NULL, NULL, error);
    return cursor->binding ? SG_OK
                           : error_prefix(error, "%s differs from the first input: ", source->name);
}

static bool is_filling(const Cursor *cursor)
{
    return cursor->binding && cursor->view;
}

/* Ends the event in every table, or in none. */
static SgStatus end_event(Source *source, SgError *error)
{
    for (guint i = 0; i < source->cursors->len; i++) {
        if (is_filling(source->cursors->pdata[i]) && cursor_end(source->cursors->pdata[i], error)) {
            while (i-- > 0) {
                Cursor *ended = source->cursors->pdata[i];
                if (is_filling(ended)) {
                    ended->table->n_events--;
                }
            }
            return error_prefix(error, "%s: ", source->name);
        }
    }
    return SG_OK;
}

/* Returns whether the tables hold earlier events. */
static bool begin_event(Source *source, Table *const *tables)
{
    bool continues_batch = false;
    for (guint i = 0; i < source->cursors->len; i++) {
        Cursor *cursor = source->cursors->pdata[i];
        if (is_filling(cursor) && tables) {
            cursor->table = tables[cursor->binding->product->index];
            cursor_begin(cursor);
            continues_batch = cursor->table->n_events > 0;
        } else if (is_filling(cursor)) {
            cursor->view->rows = cursor->view->items = (SgRows){0};
        }
    }
    return continues_batch;
}

SgStatus source_read(Source *source, Table *const *tables, uint32_t n_wanted, Helpers *helpers,
                     EventLabel *label, SgError *error)
{
    const bool continues_batch = begin_event(source, tables);
    Call call;
    SgCall *public = &call.public;
    call_init(&call, source->module, source->arena, error);
    call.names_place = true;
    public->event_id = label->id;
    public->source_id = label->source_id;
    public->progress = -1;
    public->events_wanted = n_wanted;
    call.helpers = helpers;
    NOTE_CALLBACK(source->module, "reading", source->path, &label->id);
    public->continues_batch = continues_batch;
    const SgStatus status = source->module->plugin->table.read(source->module->state[HOST], public);
    *label = (EventLabel){public->event_id,     public->source_id,   public->bookmark,
                          public->event_status, public->skip_reason, public->progress};
    if (call_finish(&call, status == SG_END ? SG_OK : status)) {
        return error->status == SG_OUT_OF_MEMORY ? error_prefix(error, "%s: ", source->name)
                                                 : error->status;
    }
    return status == SG_END || !tables || label->status ? status : end_event(source, error);
}

SgStatus source_seek(Source *source, uint64_t *n_events, uint64_t bookmark, SgError *error)
{
    const SgPlugin *table = &source->module->plugin->table;
    if (!table->seek || *n_events == 0) {
        *n_events = 0;
        return SG_OK;
    }
    Call call;
    call_init(&call, source->module, source->arena, error);
    call.names_place = true;
    NOTE_CALLBACK(source->module, "reading", source->path);
    return call_finish(&call,
                       table->seek(source->module->state[HOST], &call.public, n_events, bookmark));
}

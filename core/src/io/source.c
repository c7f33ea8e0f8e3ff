#include "source.h"

#include "graph/graph.h"
#include "sized.h"

#include <string.h>

typedef struct {
    Call call;
    Source *source;
} SourceCall;

typedef struct {
    Cursor cursor; /* has a view while the product is being filled */
    SgView *view;
    Condition *first, *latest; /* NULL for a product of each event */
} Offer;

static Offer *offer_at(const Source *source, guint index)
{
    return source->offers->pdata[index];
}

static void begin_condition(Source *source, Offer *offer)
{
    condition_unref(offer->latest);
    offer->latest = condition_new(offer->cursor.binding->product, source->arena->budget);
    offer->cursor.table = offer->latest->table[HOST];
    offer->cursor.view = offer->view;
    cursor_begin(&offer->cursor);
    source->has_new_conditions = true;
}

static SgStatus offer(SgCall *call, const char *label, const SgSchema *theirs,
                      const char *const *optional_columns, void *view)
{
    Source *source = ((SourceCall *)call)->source;
    SgError problem;
    g_autofree SgSchema *schema = schema_adopt(theirs, &problem);
    if (!schema || schema_check_names(schema, optional_columns, &problem)) {
        return sg_fail(call, "%s: product %s: %s", source->name, label, problem.message);
    }
    if (graph_find_product(source->products, label)) {
        return sg_fail(call, "%s: product %s is offered twice", source->name, label);
    }
    Product *product = product_new(label, schema, optional_columns);
    Offer *own = g_new0(Offer, 1);
    own->cursor.view = own->view = view;
    g_ptr_array_add(source->products, product);
    g_ptr_array_add(source->offers, own);
    own->view->rows = own->view->items = (SgRows){0};
    if (product_is_condition(product)) {
        own->cursor.binding = binding_new(product, &product->schema, NULL, NULL, &problem);
        begin_condition(source, own);
        own->first = condition_ref(own->latest);
        product->condition = own->first->table[HOST];
    }
    return SG_OK;
}

static SgStatus renew(SgCall *call, void *view)
{
    Source *source = ((SourceCall *)call)->source;
    for (guint i = 0; i < source->offers->len; i++) {
        if (offer_at(source, i)->view == view && offer_at(source, i)->first) {
            begin_condition(source, offer_at(source, i));
            return call->status;
        }
    }
    return sg_fail(call, "sg_renew() takes the view of a condition that was offered");
}

static void uses_file(SgCall *call, const char *path)
{
    g_ptr_array_add(((SourceCall *)call)->source->files, g_strdup(path));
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
    Source *source = ((SourceCall *)call)->source;
    g_free(source->provenance);
    source->provenance = provenance_copy(provenance);
}

static void offer_free(void *data)
{
    Offer *offer = data;
    condition_unref(offer->first);
    condition_unref(offer->latest);
    g_free((void *)offer->cursor.binding);
    g_free(offer);
}

static SgStatus end_conditions(Source *source, SgError *error)
{
    for (guint i = 0; source->has_new_conditions && i < source->offers->len; i++) {
        Offer *offer = offer_at(source, i);
        if (!offer->latest || !offer->cursor.view) {
            continue;
        }
        if (cursor_end(&offer->cursor, error)) {
            return error_prefix(error, "%s: ", source->name);
        }
        offer->cursor.view = NULL;
        offer->latest->checksum = condition_checksum(offer->cursor.table);
    }
    return SG_OK;
}

Condition *source_condition(const Source *source, const char *label)
{
    guint index;
    return g_ptr_array_find(source->products, graph_find_product(source->products, label), &index)
               ? offer_at(source, index)->latest
               : NULL;
}

Source *source_open(Module *module, const SgSourceRequest *request, Budget *budget, SgError *error)
{
    const char *path = request->path;
    g_autoptr(Source) source = g_new(Source, 1);
    *source = (Source){
        .module = module,
        .name = g_strdup(path ? path : module->plugin->table.name),
        .products = g_ptr_array_new_with_free_func((GDestroyNotify)product_free),
        .offers = g_ptr_array_new_with_free_func(offer_free),
        .files = g_ptr_array_new_with_free_func(g_free),
        .arena = arena_take(budget),
        .is_open = true,
        .services = call_services,
    };
    source->arena->exact = true;
    source->services.renew = renew;
    source->path = path ? source->name : NULL;
    NOTE_CALLBACK(module, "reading", source->path);
    SourceCall open = {.source = source};
    call_init(&open.call, module, source->arena, error);
    SgHost services = call_services;
    services.offer = offer;
    services.uses_file = uses_file;
    services.tell_provenance = tell_provenance;
    open.call.public.host = &services;
    open.call.names_place = true;

    const SgStatus status =
        module->plugin->table.open_source(module->state[HOST], &open.call.public, request);
    source->is_live = open.call.public.is_live;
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
    g_ptr_array_unref(source->offers);
    g_ptr_array_unref(source->products);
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
    Cursor *cursor = &offer_at(source, index)->cursor;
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
    for (guint i = 0; i < source->offers->len; i++) {
        if (is_filling(&offer_at(source, i)->cursor) &&
            cursor_end(&offer_at(source, i)->cursor, error)) {
            while (i-- > 0) {
                Cursor *ended = &offer_at(source, i)->cursor;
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
    for (guint i = 0; i < source->offers->len; i++) {
        Cursor *cursor = &offer_at(source, i)->cursor;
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

static SgStatus finish_read(Source *source, Call *call, SgStatus status, EventLabel *label)
{
    const bool has_no_event = status == SG_END || (status == SG_WAITING && source->is_live);
    if (call_finish(call, has_no_event ? SG_OK : status) == SG_OUT_OF_MEMORY) {
        error_prefix(call->error, "%s: ", source->name);
    }
    const SgStatus failure = call->public.status;
    if ((!failure || label->status) && end_conditions(source, call->error)) {
        label->status = SG_EVENT_OK;
        return call->error->status;
    }
    return failure ? call->error->status : status;
}

SgStatus source_read(Source *source, Table *const *tables, uint32_t n_wanted, Helpers *helpers,
                     EventLabel *label, SgError *error)
{
    const bool continues_batch = begin_event(source, tables);
    SourceCall reading;
    reading.source = source;
    Call *call = &reading.call;
    SgCall *public = &call->public;
    call_init(call, source->module, source->arena, error);
    public->host = &source->services;
    call->names_place = true;
    public->event_id = label->id;
    public->source_id = label->source_id;
    public->progress = -1;
    public->events_wanted = n_wanted;
    public->passes_over = !tables;
    if (source->is_live) {
        public->patience = 1e-6 * (double)MAX(source->deadline - g_get_monotonic_time(), 0);
    }
    call->helpers = helpers;
    NOTE_CALLBACK(source->module, "reading", source->path, &label->id);
    public->continues_batch = continues_batch;
    SgStatus status = source->module->plugin->table.read(source->module->state[HOST], public);
    *label = (EventLabel){public->event_id,     public->source_id,   public->bookmark,
                          public->event_status, public->skip_reason, public->progress};
    status = finish_read(source, call, status, label);
    if (status == SG_OK && tables && !label->status) {
        status = end_event(source, error);
    }
    source->next_event += status == SG_OK || (is_failure(status) && label->status);
    source->is_spoilt |= is_failure(status) && !label->status;
    return status;
}

bool source_can_reach(const Source *source, uint64_t event)
{
    return source->is_open && !source->is_spoilt &&
           (event >= source->next_event || source->module->plugin->table.seeks_anywhere);
}

SgStatus source_seek(Source *source, uint64_t event, uint64_t bookmark, SgError *error)
{
    const SgPlugin *table = &source->module->plugin->table;
    if (!table->seek || event == source->next_event || source->is_live ||
        (source->next_event > 0 && !table->seeks_anywhere)) {
        return SG_OK;
    }
    Call call;
    call_init(&call, source->module, source->arena, error);
    call.names_place = true;
    NOTE_CALLBACK(source->module, "reading", source->path);
    source->next_event = event;
    return call_finish(&call, table->seek(source->module->state[HOST], &call.public,
                                          &source->next_event, bookmark));
}

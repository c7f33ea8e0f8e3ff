/* Deciding where each product comes from: a module runs if its inputs are available, and the input
 * supplies the rest. */
#include "menu_connect.h"

typedef struct {
    Graph *graph;
    const GPtrArray *offered; /* NULL if the input is unknown */
    GHashTable *runnable;     /* Module -> 1 + whether it can run */
    GHashTable *needed;       /* labels */
    GPtrArray *order;         /* Module */
    SgError *error;
} Selection;

static Product *stored(const Selection *selection, const char *label)
{
    return graph_find_product(selection->offered, label);
}

/* Without an input, a plan assumes that products with their usual labels will be there. For a port
 * that takes any product, that is every label which does not look like a misspelt one. */
static bool is_usual_label(const Selection *selection, const Wire *wire)
{
    const SgPort *port = wire->port;
    g_autoptr(GPtrArray) made = port->any_schema ? graph_made_labels(selection->graph) : NULL;
    if (made && !is_typing_slip(wire->label, made)) {
        return true;
    }
    return !wire->is_named || g_str_has_prefix(wire->label, INPUT_PREFIX) ||
           g_str_equal(wire->label, port->schema->name) ||
           g_str_equal(wire->label, port->default_label ? port->default_label : port->name);
}

static bool is_essential(const Wire *wire)
{
    return wire->is_named || !wire->port->optional;
}

static bool can_run(Selection *selection, Module *module);

/* The module that will make this label, if any. */
static Module *running_maker(Selection *selection, const char *label)
{
    Module *module = graph_find_maker(selection->graph, label);
    return module && can_run(selection, module) ? module : NULL;
}

static bool is_available(Selection *selection, const Wire *wire)
{
    return running_maker(selection, wire->label) || stored(selection, wire->label) ||
           (!selection->offered && is_essential(wire) && is_usual_label(selection, wire));
}

static const Wire *missing_input(Selection *selection, const Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        if (is_essential(wire) && !is_available(selection, wire)) {
            return wire;
        }
    }
    return NULL;
}

static ReadReason reason_to_read(const Selection *selection, const char *label)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(selection->graph->reused, label));
}

/* Marks a stored product, and all other outputs of its module, to be read instead of made. Returns
 * whether that changed anything. */
static bool reuse(Selection *selection, const char *label, ReadReason reason)
{
    if (reason_to_read(selection, label) >= reason) {
        return false;
    }
    g_hash_table_insert(selection->graph->reused, g_strdup(label), GINT_TO_POINTER(reason));
    Module *module = graph_find_maker(selection->graph, label);
    for (guint i = 0; module && i < module->outputs->len; i++) {
        reuse(selection, wire_at(module->outputs, i)->label, reason);
    }
    return true;
}

/* Whether the user set anything in a module, or in one that makes its conditions. */
static bool is_users_choice(Selection *selection, const Module *module)
{
    bool is_chosen = module_is_set_by_user(module);
    for (guint i = 0; !is_chosen && i < module->inputs->len; i++) {
        const Module *source = running_maker(selection, wire_at(module->inputs, i)->label);
        is_chosen = source && module_follows(module, source) && is_users_choice(selection, source);
    }
    return is_chosen;
}

/* A module that reads no event data, such as a field or a generator, only supplies a default. If
 * the input has its product, that is used instead, unless the user configured the module. */
static bool yields_to_input(Selection *selection, const Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        if (wire_at(module->inputs, i)->port->schema->kind != SG_CONDITION) {
            return false;
        }
    }
    return stored(selection, module->label) && !is_users_choice(selection, module);
}

/* Whether an installed chain makes `label` as the source of a condition that the input replaces.
 * The two would disagree, as its field map would with the input's uniform field. */
static bool conflicts_with_input(Selection *selection, const char *label)
{
    const Module *source = running_maker(selection, label);
    if (!source || is_users_choice(selection, source)) {
        return false;
    }
    for (guint m = 0; m < selection->graph->producers->len; m++) {
        const Module *module = selection->graph->producers->pdata[m];
        for (guint i = 0; module_makes_conditions(module) && i < module->inputs->len; i++) {
            if (g_str_equal(wire_at(module->inputs, i)->label, label) &&
                yields_to_input(selection, module)) {
                return true;
            }
        }
    }
    return false;
}

static bool can_run(Selection *selection, Module *module)
{
    int known = GPOINTER_TO_INT(g_hash_table_lookup(selection->runnable, module));
    if (!known) {
        known = 1 + (!reason_to_read(selection, module->label) &&
                     !yields_to_input(selection, module) && !missing_input(selection, module));
        g_hash_table_insert(selection->runnable, module, GINT_TO_POINTER(known));
    }
    return known == 2;
}

/* Follows an unavailable product back to the first input that is missing. */
static SgStatus refuse_missing(Selection *selection, const char *place, const char *label)
{
    const Module *module = graph_find_maker(selection->graph, label);
    if (!module) {
        return graph_refuse_unknown(selection->graph, place, label, selection->error);
    }
    g_autoptr(GString) trail = g_string_new(label);
    for (const Wire *wire; module && (wire = missing_input(selection, module));) {
        g_string_append_printf(trail, " <- %s", wire->label);
        place = wire->place;
        module = graph_find_maker(selection->graph, wire->label);
    }
    error_set(selection->error, SG_INVALID, "%s: the input has none of %s; it has", place,
              trail->str);
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    graph_add_labels(labels, selection->offered);
    for (guint i = 0; i < labels->len; i++) {
        error_append(selection->error, "%s %s", i ? "," : "", (char *)labels->pdata[i]);
    }
    return error_append(selection->error, "%s", labels->len ? "" : " no products");
}

/* A misspelt label is an error even in a module that does not run. */
static SgStatus check_labels(Selection *selection)
{
    for (guint m = 0; m < selection->graph->producers->len; m++) {
        const Module *module = selection->graph->producers->pdata[m];
        for (guint i = 0; i < module->inputs->len; i++) {
            const Wire *wire = wire_at(module->inputs, i);
            if (!graph_find_maker(selection->graph, wire->label) &&
                !stored(selection, wire->label) && !is_usual_label(selection, wire)) {
                return graph_refuse_unknown(selection->graph, wire->place, wire->label,
                                            selection->error);
            }
        }
    }
    return SG_OK;
}

/* Marks an available product as needed, and all that it is made from. */
static void need(Selection *selection, const char *label)
{
    g_hash_table_add(selection->needed, (void *)label);
    Module *module = running_maker(selection, label);
    if (!module || g_ptr_array_find(selection->order, module, NULL)) {
        return;
    }
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        if (is_available(selection, wire) &&
            (is_essential(wire) || !conflicts_with_input(selection, wire->label))) {
            need(selection, wire->label);
        }
    }
    g_ptr_array_add(selection->order, module);
}

static bool is_read(Selection *selection, const Product *product)
{
    return g_hash_table_contains(selection->needed, product->label) &&
           !running_maker(selection, product->label);
}

static bool is_made_for_each_event(Selection *selection, const char *label)
{
    const Module *module = label ? running_maker(selection, label) : NULL;
    return module && !module_makes_conditions(module) &&
           g_hash_table_contains(selection->needed, label);
}

/* Stored indices mean nothing in a product that is made anew, so what a product points into, or
 * matches row for row, is read too. Sets `changed` if that adds a label. */
static SgStatus reuse_targets(Selection *selection, const Product *product, bool *changed)
{
    const ReadReason reason = MAX(reason_to_read(selection, product->label), READ_FOR_ANOTHER);
    for (uint32_t c = 0; c <= product->schema.n_columns; c++) {
        const bool is_index = c < product->schema.n_columns;
        const char *target = is_index ? product->columns[c].refers_to : product->schema.rows_of;
        if (!target || !g_hash_table_contains(selection->needed, target)) {
            continue;
        }
        const bool is_made = is_made_for_each_event(selection, target);
        if (is_made && !stored(selection, target)) {
            return error_set(selection->error, SG_INVALID,
                             "the stored '%s' %s '%s', which the input does not have",
                             product->label, is_index ? "points into" : "has the rows of", target);
        }
        /* Reusing a product on purpose also reuses its targets on purpose. */
        if (is_made || (reason > READ_FOR_ANOTHER && stored(selection, target) &&
                        !product_is_condition(stored(selection, target)))) {
            *changed |= reuse(selection, target, reason);
        }
    }
    return SG_OK;
}

/* If a product can only be read, so are the stored ones that it was made from. */
static void reuse_history(Selection *selection, const Product *product, bool *changed)
{
    Accounts *accounts = selection->graph->accounts;
    g_autoptr(GPtrArray) ids = account_history(accounts, product->label, HISTORY_WHOLE);
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *label = account_get(accounts, ids->pdata[i], "label");
        if (is_made_for_each_event(selection, label) && stored(selection, label)) {
            *changed |= reuse(selection, label, READ_FOR_ANOTHER);
        }
    }
}

static SgStatus mark_needed(Selection *selection, const Setting *wanted)
{
    for (bool changed = true; changed;) {
        changed = false;
        g_hash_table_remove_all(selection->runnable);
        g_hash_table_remove_all(selection->needed);
        g_ptr_array_set_size(selection->order, 0);
        for (guint i = 0; i < wanted->children->len; i++) {
            const Setting *label = wanted->children->pdata[i];
            if (selection->offered && !running_maker(selection, label->text) &&
                !stored(selection, label->text)) {
                return refuse_missing(selection, label->place, label->text);
            }
            need(selection, label->text);
        }
        for (guint i = 0; selection->offered && i < selection->offered->len; i++) {
            const Product *product = selection->offered->pdata[i];
            if (!is_read(selection, product)) {
                continue;
            }
            if (reuse_targets(selection, product, &changed)) {
                return SG_INVALID;
            }
            if (reason_to_read(selection, product->label) < READ_BY_CHAIN) {
                reuse_history(selection, product, &changed);
            }
        }
    }
    return SG_OK;
}

static SgStatus read_reuse(Selection *selection, const char *const *labels)
{
    for (; labels && *labels; labels++) {
        if (!stored(selection, *labels)) {
            g_autoptr(GPtrArray) names = g_ptr_array_new();
            graph_add_labels(names, selection->offered);
            error_set(selection->error, SG_INVALID, "--reuse: the input does not have '%s'",
                      *labels);
            return error_suggest(selection->error, *labels, names);
        }
        reuse(selection, *labels, READ_BY_OPTION);
    }
    return SG_OK;
}

/* Whether the chain's changes reach a module of conditions, or one that it reads. */
static bool has_changing_conditions(const Graph *graph, const Module *module)
{
    if (!module || !module_makes_conditions(module)) {
        return false;
    }
    bool has_changes = module->changes->len > 0;
    for (guint i = 0; !has_changes && i < module->inputs->len; i++) {
        const Module *source = graph_find_maker(graph, wire_at(module->inputs, i)->label);
        has_changes = has_changing_conditions(graph, source) && module_follows(module, source);
    }
    return has_changes;
}

/* Unlike those of --reuse, the chain's labels are read only if the input has them, and its
 * conditions only until it changes them. */
static SgStatus read_chain_reuse(Selection *selection)
{
    const Setting *list = setting_get(selection->graph->settings, "reuse");
    for (guint i = 0; list && i < list->children->len; i++) {
        const Setting *label = list->children->pdata[i];
        Module *maker = graph_find_maker(selection->graph, label->text);
        if (maker && module_patches_input(maker)) {
            continue; /* it reads the input's itself */
        }
        if (maker && stored(selection, label->text) &&
            has_changing_conditions(selection->graph, maker)) {
            maker->awaits_change = true;
        } else if (stored(selection, label->text)) {
            reuse(selection, label->text, READ_BY_CHAIN);
        } else if (!maker) {
            return graph_refuse_unknown(selection->graph, label->place, label->text,
                                        selection->error);
        }
    }
    return SG_OK;
}

static bool runs(const Selection *selection, const char *label)
{
    Module *module = graph_find_maker(selection->graph, label);
    return module && g_ptr_array_find(selection->order, module, NULL);
}

/* Adds what the chain keeps only when a certain module runs for the sake of `keep`. Labels under
 * `input` are kept if the input has them. */
static SgStatus add_keep_with(Selection *selection, Setting *keep)
{
    const Setting *group = setting_get(selection->graph->settings, "keep_with");
    g_autoptr(Setting) wanted = setting_new(SETTING_LIST, NULL, NULL);
    menu_add_wanted(selection->graph->menu, wanted, keep);
    if (group && (check_labels(selection) || mark_needed(selection, wanted))) {
        return SG_INVALID;
    }
    for (guint i = 0; group && i < group->children->len; i++) {
        const Setting *list = group->children->pdata[i];
        const bool is_input = g_str_equal(list->name, "input");
        for (guint k = 0; k < list->children->len; k++) {
            const Setting *label = list->children->pdata[k];
            if (is_input ? stored(selection, label->text) != NULL : runs(selection, list->name)) {
                setting_put(keep, setting_copy(label));
            }
        }
    }
    return SG_OK;
}

static void add_read(Graph *graph, Product *product)
{
    product->index = graph->products->len;
    g_ptr_array_add(graph->products, product);
    g_ptr_array_add(graph->read, product);
}

/* An unknown input is assumed to have just what the ports ask for. */
static void assume_inputs(Selection *selection, const Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        if (is_available(selection, wire) && !running_maker(selection, wire->label) &&
            !graph_find_product(selection->graph->products, wire->label)) {
            Product *product = product_new(wire->label, wire->port->schema, wire->port->columns);
            product->is_unknown = wire->port->any_schema || schema_is_open(wire->port->schema);
            g_ptr_array_add(selection->graph->own_products, product);
            add_read(selection->graph, product);
        }
    }
}

static SgStatus wire_needed(Selection *selection, const Setting *keep)
{
    Graph *graph = selection->graph;
    menu_mark_only_counted(graph->menu, selection->order, keep);
    for (guint i = 0; selection->offered && i < selection->offered->len; i++) {
        if (is_read(selection, selection->offered->pdata[i])) {
            add_read(graph, selection->offered->pdata[i]);
        }
    }
    for (guint i = 0; i < selection->order->len; i++) {
        Module *module = selection->order->pdata[i];
        if (!selection->offered) {
            assume_inputs(selection, module);
        }
        if (graph_wire(graph, module, selection->needed, selection->error)) {
            return SG_INVALID;
        }
        g_ptr_array_add(module_makes_conditions(module) ? graph->condition_modules
                                                        : graph->event_modules,
                        module);
    }
    return SG_OK;
}

SgStatus graph_select(Graph *graph, const GPtrArray *offered, const SgOptions *options,
                      SgError *error)
{
    g_autoptr(GHashTable) runnable = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    graph->offered = offered;
    Selection selection = {graph, offered, runnable, needed, order, error};

    if (read_reuse(&selection, options->reuse) || read_chain_reuse(&selection)) {
        return error->status;
    }
    const bool keeps_all = options->keep && g_strv_contains(options->keep, "*");
    for (guint i = 0; keeps_all && offered && i < offered->len; i++) {
        reuse(&selection, ((const Product *)offered->pdata[i])->label, READ_BY_CHAIN);
    }
    g_autoptr(Setting) keep = menu_read_keep(graph, options->keep, error);
    const bool is_chains = !options->keep && graph->menu->streams->len == 1;
    if (!keep || (is_chains && add_keep_with(&selection, keep))) {
        return error->status;
    }
    g_autoptr(Setting) wanted = menu_list_wanted(graph, keep);
    const bool is_wrong = check_labels(&selection) || mark_needed(&selection, wanted) ||
                          wire_needed(&selection, keep) || menu_connect(graph, keep, error);
    return is_wrong ? error->status : SG_OK;
}

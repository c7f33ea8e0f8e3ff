/* Declaring a chain's modules, and placing those that run. */
#include "graph.h"

static bool is_reserved(const char *label)
{
    return g_str_equal(label, "input") || g_str_equal(label, "output");
}

Module *graph_find_maker(const Graph *graph, const char *label)
{
    for (guint m = 0; m < graph->producers->len; m++) {
        Module *module = graph->producers->pdata[m];
        for (guint o = 0; o < module->outputs->len; o++) {
            if (g_str_equal(wire_at(module->outputs, o)->label, label)) {
                return module;
            }
        }
    }
    return NULL;
}

Product *graph_find_product(const GPtrArray *products, const char *label)
{
    for (guint i = 0; products && i < products->len; i++) {
        if (g_str_equal(((Product *)products->pdata[i])->label, label)) {
            return products->pdata[i];
        }
    }
    return NULL;
}

GPtrArray *graph_made_labels(const Graph *graph)
{
    GPtrArray *labels = g_ptr_array_new();
    for (guint m = 0; m < graph->producers->len; m++) {
        const Module *module = graph->producers->pdata[m];
        for (guint o = 0; o < module->outputs->len; o++) {
            g_ptr_array_add(labels, wire_at(module->outputs, o)->label);
        }
    }
    return labels;
}

void graph_add_labels(GPtrArray *labels, const GPtrArray *products)
{
    for (guint i = 0; products && i < products->len; i++) {
        g_ptr_array_add(labels, (void *)((const Product *)products->pdata[i])->label);
    }
}

SgStatus graph_refuse_unknown(const Graph *graph, const char *place, const char *label,
                              SgError *error)
{
    g_autoptr(GPtrArray) labels = graph_made_labels(graph);
    graph_add_labels(labels, graph->offered);
    error_set(error, SG_INVALID, "%s: no module makes '%s'%s", place, label,
              graph->offered ? ", and the input does not have it" : "");
    return error_suggest(error, label, labels);
}

/* A module without a plugin is most often a misspelt override. */
static SgStatus suggest_module(const Setting *modules, const Setting *settings, SgError *error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    for (guint i = 0; i < modules->children->len; i++) {
        const Setting *other = modules->children->pdata[i];
        if (setting_get(other, "plugin")) {
            g_ptr_array_add(labels, other->name);
        }
    }
    error_append(error, ", and the chain has no such module to change");
    return error_suggest(error, settings->name, labels);
}

static SgStatus declare(Graph *graph, const Setting *modules, const Setting *settings,
                        SgCatalogue *catalogue, SgError *error)
{
    const Plugin *plugin = module_find_plugin(settings, catalogue, error);
    if (!plugin) {
        return setting_get(settings, "plugin") ? error->status
                                               : suggest_module(modules, settings, error);
    }
    if (plugin->role == PLUGIN_SOURCE) {
        return error_set(error, SG_INVALID, "%s: plugin %s is a source, so its label must be input",
                         settings->place, plugin->table.name);
    }
    Module *module = module_new(settings->name, plugin, settings, error);
    if (!module) {
        return error->status;
    }
    g_ptr_array_add(plugin->role == PLUGIN_SINK ? graph->sinks : graph->producers, module);
    return SG_OK;
}

/* The modules of `path` from `start` on each read the next, and `closing` leads back. */
static SgStatus refuse_cycle(const Graph *graph, const GPtrArray *path, guint start,
                             const Wire *closing, SgError *error)
{
    const Wire *blamed = closing;
    error_set(error, SG_INVALID, "the modules form a cycle: ");
    for (guint p = start; p < path->len; p++) {
        const Module *member = path->pdata[p];
        const Module *next = path->pdata[p + 1 < path->len ? p + 1 : start];
        error_append(error, "%s reads ", member->label);
        /* An input that the chain names is more likely the mistake than a default one. */
        for (guint w = 0; w < member->inputs->len; w++) {
            const Wire *link = wire_at(member->inputs, w);
            const Module *target = graph_find_maker(graph, link->label);
            blamed = target == next && link->is_named && !blamed->is_named ? link : blamed;
        }
    }
    error_append(error, "%s", ((const Module *)path->pdata[start])->label);
    return error_prefix(error, "%s: ", blamed->place);
}

/* `path` holds the modules that are waiting for this one, and `done` those without a cycle. */
static SgStatus check_cycles(const Graph *graph, Module *module, GPtrArray *path, GHashTable *done,
                             SgError *error)
{
    g_ptr_array_add(path, module);
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        Module *producer = graph_find_maker(graph, wire->label);
        guint start;
        if (!producer || g_hash_table_contains(done, producer)) {
            continue;
        }
        if (g_ptr_array_find(path, producer, &start)) {
            return refuse_cycle(graph, path, start, wire, error);
        }
        if (check_cycles(graph, producer, path, done, error)) {
            return error->status;
        }
    }
    g_ptr_array_remove_index(path, path->len - 1);
    g_hash_table_add(done, module);
    return SG_OK;
}

static SgStatus declare_all(Graph *graph, SgCatalogue *catalogue, SgError *error)
{
    const Setting *modules = setting_get(graph->settings, "modules");
    for (guint i = 0; i < modules->children->len; i++) {
        const Setting *settings = modules->children->pdata[i];
        if (!is_reserved(settings->name) && declare(graph, modules, settings, catalogue, error)) {
            return error->status;
        }
    }
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < graph->producers->len; i++) {
        if (check_cycles(graph, graph->producers->pdata[i], path, done, error)) {
            return error->status;
        }
    }
    graph->changes = changes_new(graph->settings, graph->producers, catalogue, error);
    graph->menu = graph->changes ? menu_new(graph->settings, graph->producers, error) : NULL;
    return graph->menu ? SG_OK : error->status;
}

Graph *graph_new(Setting *settings, SgCatalogue *catalogue, SgError *error)
{
    Graph *graph = g_new(Graph, 1);
    *graph = (Graph){
        .settings = settings,
        .producers = g_ptr_array_new_with_free_func((GDestroyNotify)module_free),
        .sinks = g_ptr_array_new_with_free_func((GDestroyNotify)module_free),
        .accounts = g_key_file_new(),
        .reused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .condition_modules = g_ptr_array_new(),
        .event_modules = g_ptr_array_new(),
        .products = g_ptr_array_new(),
        .own_products = g_ptr_array_new_with_free_func((GDestroyNotify)product_free),
        .read = g_ptr_array_new(),
        .ties = g_array_new(FALSE, FALSE, sizeof(Tie)),
    };
    if (declare_all(graph, catalogue, error)) {
        graph_free(graph);
        return NULL;
    }
    return graph;
}

void graph_free(Graph *graph)
{
    if (!graph) {
        return;
    }
    GPtrArray *arrays[] = {graph->producers, graph->sinks,        graph->condition_modules,
                           graph->products,  graph->own_products, graph->event_modules,
                           graph->read};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        g_ptr_array_unref(arrays[i]);
    }
    menu_free(graph->menu);
    changes_free(graph->changes);
    g_array_unref(graph->ties);
    g_key_file_unref(graph->accounts);
    g_hash_table_unref(graph->reused);
    setting_free(graph->settings);
    g_free(graph);
}

static void plan_use(const Binding *binding, const Module *module)
{
    Product *product = binding->product;
    product->last_use[module->side] = module->position;
    if (product->side != module->side) {
        product->is_copied = true;
        for (uint32_t m = 0; m < binding->n_members; m++) {
            product->arrays[binding->members[m].array].is_copied = true;
        }
    }
}

/* Only its numbers of rows are needed on that side. */
static void plan_test(Product *product, Side side, const Module *module)
{
    product->is_copied |= product->side != side;
    if (module && side == DEVICE && product->side == HOST) {
        product->last_use[DEVICE] = module->position;
    }
}

static void plan_delivery(Product *product)
{
    product->is_delivered = true;
    if (product->side == DEVICE) {
        product->is_copied = true;
        for (uint32_t a = 0; a < product->n_arrays; a++) {
            product->arrays[a].is_copied = true;
        }
    }
}

static void place_module(Module *module, const Gate *gate, bool prefer_gpu)
{
    const bool wants_gpu =
        module->device == SG_DEVICE_AUTO ? prefer_gpu : module->device == SG_DEVICE_GPU;
    module->side = wants_gpu && module->plugin->table.produce_gpu ? DEVICE : HOST;
    for (guint i = 0; i < module->inputs->len; i++) {
        if (wire_at(module->inputs, i)->binding) {
            plan_use(wire_at(module->inputs, i)->binding, module);
        }
    }
    for (guint i = 0; gate && i < gate->tested->len; i++) {
        plan_test(gate->tested->pdata[i], module->side, module);
    }
    for (guint i = 0; i < module->made->len; i++) {
        Product *product = module->made->pdata[i];
        product->side = module->side;
        product->last_use[module->side] = module->position;
        if (product->schema.kind >= SG_TALLY) {
            plan_delivery(product);
        }
    }
}

/* A product that is copied stays to the batch's end, since the copy may not have begun. */
static void plan_freeing(const Graph *graph)
{
    for (guint i = 0; i < graph->products->len; i++) {
        Product *product = graph->products->pdata[i];
        if (product->producer && product->side == HOST && !product_is_condition(product) &&
            !product->is_delivered && !product_has_copied_arrays(product)) {
            const Module *last = graph->event_modules->pdata[product->last_use[HOST]];
            g_ptr_array_add(last->finished, product);
        }
    }
}

bool graph_place(Graph *graph, bool prefer_gpu)
{
    bool uses_gpu = false;
    for (guint i = 0; i < graph->event_modules->len; i++) {
        Module *module = graph->event_modules->pdata[i];
        place_module(module, menu_gate(graph->menu, module), prefer_gpu);
        uses_gpu |= module->side == DEVICE;
    }
    for (guint s = 0; s < graph->menu->streams->len; s++) {
        const GPtrArray *kept = menu_stream(graph->menu, s)->kept;
        for (guint i = 0; i < kept->len; i++) {
            plan_delivery(kept->pdata[i]);
        }
    }
    for (guint s = 0; s < graph->menu->steps->len; s++) {
        if (menu_step(graph->menu, s)->product) {
            plan_test(menu_step(graph->menu, s)->product, HOST, NULL);
        }
    }
    plan_freeing(graph);
    return uses_gpu;
}

static void add_resolved(Setting *modules, const Module *module)
{
    if (module) {
        setting_put(modules, setting_copy(module->resolved));
    }
}

char *graph_format(const Graph *graph, const Module *input, const Module *output)
{
    g_autoptr(Setting) root = setting_new(SETTING_GROUP, NULL, NULL);
    Setting *modules = setting_new(SETTING_GROUP, "modules", NULL);
    setting_put(root, modules);
    add_resolved(modules, input);
    for (guint i = 0; i < graph->producers->len; i++) {
        const Module *module = graph->producers->pdata[i];
        add_resolved(modules, !output || module->made->len > 0 ? module : NULL);
    }
    for (guint i = 0; i < graph->sinks->len; i++) {
        add_resolved(modules, graph->sinks->pdata[i]);
    }
    add_resolved(modules, output);

    menu_format(graph->menu, root);
    changes_format(graph->changes, root);
    const Setting *reused = setting_get(graph->settings, "reuse");
    if (reused) {
        Setting *list = setting_new(SETTING_LIST, "reuse", NULL);
        setting_put(root, list);
        for (guint i = 0; i < reused->children->len; i++) {
            const Setting *label = reused->children->pdata[i];
            if (!output || graph_find_product(graph->products, label->text)) {
                setting_put(list, setting_copy(label));
            }
        }
    }
    if (setting_get(graph->settings, "unchecked")) {
        setting_put(root, setting_copy(setting_get(graph->settings, "unchecked")));
    }
    return setting_format(root);
}

#include "menu_connect.h"

/* The menu makes its decisions itself. */
static bool is_decisions(const Menu *menu, const char *label)
{
    return menu_writes_paths(menu) && g_str_equal(label, PATHS_LABEL);
}

void menu_add_wanted(const Menu *menu, Setting *wanted, const Setting *keep)
{
    for (guint i = 0; i < keep->children->len; i++) {
        const Setting *label = keep->children->pdata[i];
        if (!is_decisions(menu, label->text)) {
            setting_put(wanted, setting_copy(label));
        }
    }
}

static bool has_sums(const Graph *graph)
{
    bool is_any = false;
    for (guint m = 0; m < graph->producers->len; m++) {
        is_any |= menu_sums(graph->menu, graph->producers->pdata[m]);
    }
    return is_any;
}

/* With streams, the job's own output has only the decisions. */
static Setting *keep_nothing(const Graph *graph, const char *const *labels, SgError *error)
{
    const Setting *own = setting_get(graph->settings, "keep");
    const Setting *streams = setting_get(graph->settings, "streams");
    if (labels || (own && (own->origin > streams->origin || settings_share_file(own, streams)))) {
        error_set(error, SG_INVALID,
                  "%s: the chain has streams (%s), and each has its own `keep`; change one of "
                  "those, or remove the streams with streams = \"\"",
                  labels ? "--keep" : own->place, streams->place);
        return NULL;
    }
    return setting_new(SETTING_LIST, NULL, NULL);
}

Setting *menu_read_keep(const Graph *graph, const char *const *labels, SgError *error)
{
    const Menu *menu = graph->menu;
    if (menu->streams->len > 1) {
        return keep_nothing(graph, labels, error);
    }
    const Setting *own = setting_get(graph->settings, "keep");
    if (!labels && !own && !menu_writes_paths(menu) && !has_sums(graph)) {
        error_set(error, SG_INVALID, "%s: the chain keeps nothing; add keep = [ \"LABEL\" ];",
                  graph->settings->place);
        return NULL;
    }
    Setting *keep = labels || !own ? setting_new(SETTING_LIST, NULL, NULL) : setting_copy(own);
    for (; labels && *labels; labels++) {
        if (!g_str_equal(*labels, "*")) {
            setting_put(keep, setting_new_text(NULL, "--keep", *labels));
            continue;
        }
        for (guint i = 0; graph->offered && i < graph->offered->len; i++) {
            const Product *product = graph->offered->pdata[i];
            setting_put(keep, setting_new_text(NULL, "--keep", product->label));
        }
    }
    return keep;
}

/* A module that changes is not told: it would read only the columns of its first settings, and a
 * change could then not turn to others. */
void menu_mark_only_counted(const Menu *menu, const GPtrArray *modules, const Setting *keep)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint s = 0; s < menu->steps->len; s++) {
        if (menu_step(menu, s)->label) {
            g_hash_table_add(counted, menu_step(menu, s)->label);
        }
    }
    for (guint s = 0; s < menu->streams->len; s++) {
        const GPtrArray *labels = (s == 0 ? keep : menu_stream(menu, s)->keep)->children;
        for (guint i = 0; i < labels->len; i++) {
            g_hash_table_remove(counted, ((const Setting *)labels->pdata[i])->text);
        }
    }
    for (guint m = modules->len; m-- > 0;) {
        const Module *module = modules->pdata[m];
        for (guint i = 0; i < module->outputs->len; i++) {
            Wire *wire = wire_at(module->outputs, i);
            wire->is_only_counted =
                module->changes->len == 0 && g_hash_table_contains(counted, wire->label);
        }
        for (guint i = 0; i < module->inputs->len; i++) {
            g_hash_table_remove(counted, wire_at(module->inputs, i)->label);
        }
    }
}

Setting *menu_list_wanted(const Graph *graph, const Setting *keep)
{
    const Menu *menu = graph->menu;
    Setting *wanted = setting_new(SETTING_LIST, NULL, NULL);
    for (guint s = 0; s < menu->streams->len; s++) {
        menu_add_wanted(menu, wanted, s == 0 ? keep : menu_stream(menu, s)->keep);
    }
    for (guint s = 0; s < menu->steps->len; s++) {
        const PathStep *step = menu_step(menu, s);
        if (step->label) {
            setting_put(wanted, setting_new_text(NULL, step->place, step->label));
        }
    }
    for (guint m = 0; m < graph->producers->len; m++) {
        const Module *module = graph->producers->pdata[m];
        if (menu_sums(menu, module)) {
            setting_put(wanted, setting_new_text(NULL, module->settings->place, module->label));
        }
    }
    return wanted;
}

static void keep_once(GPtrArray *kept, Product *product)
{
    if (product && !product_is_condition(product) && !g_ptr_array_find(kept, product, NULL)) {
        g_ptr_array_add(kept, product);
    }
}

static SgStatus find_kept(const Graph *graph, const Setting *keep, GPtrArray *kept, SgError *error)
{
    for (guint i = 0; i < keep->children->len; i++) {
        const Setting *label = keep->children->pdata[i];
        Product *product = graph_find_product(graph->products, label->text);
        if (!product) {
            return graph_refuse_unknown(graph, label->place, label->text, error);
        }
        keep_once(kept, product);
    }
    return SG_OK;
}

static SgStatus find_tested(const Graph *graph, PathStep *step, SgError *error)
{
    step->product = graph_find_product(graph->products, step->label);
    if (!step->product) {
        return graph_refuse_unknown(graph, step->place, step->label, error);
    }
    const SgSchemaKind kind = step->product->schema.kind;
    return kind == SG_CONDITION || kind == SG_HISTOGRAM
               ? error_set(error, SG_INVALID, "%s: '%s' is a %s, so it cannot select events",
                           step->place, step->label,
                           kind == SG_CONDITION ? "condition" : "histogram")
               : SG_OK;
}

SgStatus menu_connect(Graph *graph, const Setting *keep, SgError *error)
{
    Menu *menu = graph->menu;
    for (guint s = 0; s < menu->steps->len; s++) {
        if (menu_step(menu, s)->label && find_tested(graph, menu_step(menu, s), error)) {
            return SG_INVALID;
        }
    }
    if (menu_writes_paths(menu)) {
        if (graph_find_product(graph->products, PATHS_LABEL)) {
            return error_set(error, SG_INVALID,
                             "%s: a chain with paths makes its own '" PATHS_LABEL
                             "', so it cannot use the input's",
                             setting_get(graph->settings, "paths")->place);
        }
        menu->decisions = menu_new_decisions(menu);
        menu->decisions->index = graph->products->len;
        g_ptr_array_add(graph->products, menu->decisions);
        g_ptr_array_add(graph->own_products, menu->decisions);
    }
    for (guint s = 0; s < menu->streams->len; s++) {
        const EventStream *stream = menu_stream(menu, s);
        if (find_kept(graph, s == 0 ? keep : stream->keep, stream->kept, error)) {
            return SG_INVALID;
        }
    }
    keep_once(menu_stream(menu, 0)->kept, menu->decisions);
    menu_plan(menu, graph->event_modules);
    return SG_OK;
}

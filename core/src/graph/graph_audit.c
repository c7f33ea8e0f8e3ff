/* Comparing what made the stored products that a job reads with what the job itself would do. */
#include "graph.h"

typedef struct {
    Graph *graph;
    const Product *product; /* the one that is read */
    ReadReason reason;
    GPtrArray *history;  /* its ids */
    GHashTable *visited; /* Module */
    SgError *error;
} Audit;

/* ---- Conditions ---- */

SgStatus graph_refuse_tie(const Tie *tie, SgError *error)
{
    const Module *maker = tie->used->producer;
    return error_set(
        error, SG_INVALID,
        "%s%sthe stored '%s' was made with a different '%s' from this job's, and this job does not "
        "recompute it; use the original '%s', or start from earlier data, such as the raw data",
        maker ? maker->settings->place : "", maker ? ": " : "", tie->stored->label,
        tie->used->label, tie->used->label);
}

/* Whether the module has changes that did not make the input's condition of that label. */
static bool has_other_changes(Accounts *accounts, const Module *module, const char *label)
{
    g_autoptr(GPtrArray) ids = account_history(accounts, label, HISTORY_OF_RECONSTRUCTION);
    g_autofree char *now = account_changes_text(module);
    g_autofree char *then = ids->len ? account_get(accounts, ids->pdata[0], "changes") : NULL;
    return now && g_strcmp0(now, then) != 0;
}

/* Fails if the job has a condition of that label with other content. If the input's varies, only
 * each interval can tell. */
static SgStatus check_condition(const Audit *audit, const char *label, const char *content)
{
    const Graph *graph = audit->graph;
    const Product *offered = graph_find_product(graph->offered, label);
    const Product *used = graph_find_product(graph->products, label);
    const Tie tie = {audit->product, offered, used ? used : offered};
    if (!tie.used || !tie.used->condition) {
        return SG_OK;
    }
    g_array_append_vals(graph->ties, &tie, offered && offered->condition);
    g_autofree char *now = condition_content(tie.used);
    const bool differs = !g_str_equal(now, content) ||
                         (tie.used->producer && !graph->has_live_input &&
                          has_other_changes(graph->accounts, tie.used->producer, label));
    return differs && !condition_varies(graph->accounts, label)
               ? graph_refuse_tie(&tie, audit->error)
               : SG_OK;
}

static SgStatus check_conditions(const Audit *audit)
{
    Accounts *accounts = audit->graph->accounts;
    const Product *product = audit->product;
    if (product_is_condition(product)) {
        return SG_OK; /* its history is itself, which --conditions may replace */
    }
    const char *relative_to = product->schema.relative_to;
    const Product *origin =
        relative_to ? graph_find_product(audit->graph->offered, relative_to) : NULL;
    g_autofree char *stored = origin && origin->condition ? condition_content(origin) : NULL;
    if (stored && check_condition(audit, relative_to, stored)) {
        return SG_INVALID;
    }
    g_autoptr(GPtrArray) ids = account_history(accounts, product->label, HISTORY_OF_RECONSTRUCTION);
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *label = account_get(accounts, ids->pdata[i], "label");
        g_autofree char *content = account_get(accounts, ids->pdata[i], "content");
        if (label && content && check_condition(audit, label, content)) {
            return SG_INVALID;
        }
    }
    return SG_OK;
}

/* A patch cannot move what was measured in the input's detector, such as the positions of hits. */
static SgStatus check_patches(const Audit *audit, const Wire *reader)
{
    const SgSchema *const *needed = reader->port->schema->check_conditions;
    for (; reader->binding && reader->binding->product == audit->product && needed && *needed;
         needed++) {
        const Product *used = graph_find_product(audit->graph->products, (*needed)->name);
        const Product *offered = graph_find_product(audit->graph->offered, (*needed)->name);
        if (used && used->producer && module_patches_input(used->producer) && offered &&
            offered->condition && used->condition) {
            g_autofree char *content = condition_content(offered);
            if (check_condition(audit, used->label, content)) {
                return SG_INVALID;
            }
        }
    }
    return SG_OK;
}

/* ---- Settings ---- */

static const char source_code[] = "source code";

/* How a module differs from what made the account. */
typedef struct {
    const char *key; /* NULL if it does not */
    const char *place;
    SettingOrigin origin;
} Difference;

/* Whether a simulation runs with a value for a parameter that the account's version did not have.
 * It would then make other events. The caller knows that the account lacks that setting. */
static bool is_new_to_simulation(Accounts *accounts, const char *id, const Module *module,
                                 const Setting *given)
{
    if (!given || !module->plugin->table.simulates || module->made->len == 0 ||
        plugin_takes_path(module->plugin, given->name)) {
        return false;
    }
    bool has_settings = false;
    for (const SgParam *param = module->plugin->table.params; param->name; param++) {
        g_autofree char *then = account_get_setting(accounts, id, param->name);
        has_settings |= then != NULL;
    }
    return has_settings;
}

/* Finds a setting of the module that differs from the account. It ignores origins below `least`,
 * and of several prefers the highest origin, such as --set. Where the account lacks a value, or is
 * NULL, every setting that the user changed counts as different. */
static Difference find_difference(Accounts *accounts, const char *id, const Module *module,
                                  SettingOrigin least)
{
    const SgPlugin *table = &module->plugin->table;
    g_autofree char *plugin = account_get(accounts, id, "plugin");
    g_autofree char *code = account_get(accounts, id, "code");
    const bool is_same_plugin = g_strcmp0(plugin, table->name) == 0;
    Difference found = {0};
    for (guint i = 0; i < module->resolved->children->len; i++) {
        const Setting *setting = module->resolved->children->pdata[i];
        const Setting *given = setting_get(module->settings, setting->name);
        const bool is_plugin = g_str_equal(setting->name, "plugin");
        g_autofree char *now = account_setting_text(module, setting);
        g_autofree char *then =
            is_same_plugin ? account_get_setting(accounts, id, setting->name) : NULL;
        /* A default has the origin of the module's `plugin` key, but never counts as a change. */
        const SettingOrigin origin =
            given ? given->origin
                  : MIN(setting_get(module->settings, "plugin")->origin, FROM_OWN_CHAIN);
        const bool is_known = is_plugin ? plugin != NULL : then != NULL;
        const bool differs = is_plugin ? !is_same_plugin : g_strcmp0(then, now) != 0;
        const bool counts = is_known || is_new_to_simulation(accounts, id, module, given);
        if (differs && origin >= (counts ? least : FROM_OWN_CHANGE) &&
            (!found.key || origin > found.origin)) {
            found =
                (Difference){setting->name, given ? given->place : module->settings->place, origin};
        }
    }
    g_autofree char *changes = account_changes_text(module);
    g_autofree char *earlier_changes = account_get(accounts, id, "changes");
    if (changes && g_strcmp0(changes, earlier_changes) != 0 && found.origin < FROM_COMMAND) {
        const Setting *first = g_array_index(module->changes, ModuleChange, 0).settings;
        found = (Difference){"changes", first->place, MAX(first->origin, FROM_OWN_CHANGE)};
    } else if (!changes && earlier_changes && !found.key && least == FROM_INSTALLED_CHAIN) {
        found = (Difference){"changes", module->settings->place, least};
    }
    if (!found.key && least == FROM_INSTALLED_CHAIN && is_same_plugin && code &&
        g_strcmp0(code, table->source_checksum) != 0) {
        found = (Difference){source_code, module->settings->place, least};
    }
    return found;
}

/* The same over all accounts of that module in the product's history. */
static Difference find_in_history(const Audit *audit, const Module *module, SettingOrigin least,
                                  bool *is_in_history)
{
    Accounts *accounts = audit->graph->accounts;
    Difference found = {0};
    *is_in_history = false;
    for (guint i = 0; i < audit->history->len; i++) {
        const char *id = audit->history->pdata[i];
        g_autofree char *label = account_get(accounts, id, "module");
        g_autofree char *simulated = account_get(accounts, id, "simulated");
        /* Simulated digis take the label of unpacked ones, but their settings are unrelated. */
        const bool stands_in = simulated && !module->plugin->table.simulates;
        if (g_strcmp0(label, module->label) == 0 && !stands_in) {
            const Difference own = find_difference(accounts, id, module, least);
            found = own.key && (!found.key || own.origin > found.origin) ? own : found;
            *is_in_history = true;
        }
    }
    return found;
}

/* A module that led to the stored product may run again only with the same settings and code. */
static SgStatus check_made_again(const Audit *audit)
{
    bool shares_a_module = false;
    for (guint i = 0; i < audit->graph->event_modules->len; i++) {
        const Module *module = audit->graph->event_modules->pdata[i];
        bool is_in_history;
        const Difference difference =
            find_in_history(audit, module, FROM_INSTALLED_CHAIN, &is_in_history);
        if (difference.key) {
            return error_set(
                audit->error, SG_INVALID,
                "%s: module '%s' differs in its %s from the one that led to the stored "
                "'%s', so their products would not match; do without '%s', or have "
                "the chain make it again",
                difference.place, module->label, difference.key, audit->product->label,
                audit->product->label);
        }
        shares_a_module |= is_in_history;
    }
    const char *rows_of = audit->product->schema.rows_of;
    const Product *model = rows_of ? graph_find_product(audit->graph->products, rows_of) : NULL;
    if (model && model->producer && !product_is_condition(model) && !shares_a_module) {
        return error_set(audit->error, SG_INVALID,
                         "the input's '%s' must match '%s' row for row, but this job makes '%s' "
                         "anew, and the input does not say how its own were made",
                         audit->product->label, rows_of, rows_of);
    }
    return SG_OK;
}

static SgStatus refuse_or_note(const Audit *audit, const Module *module, Difference difference)
{
    const char *label = audit->product->label;
    if (audit->reason == READ_BY_OPTION ||
        (audit->reason == READ_BY_CHAIN && difference.origin < FROM_COMMAND)) {
        g_autofree char *name = g_strconcat(module->label, ".", difference.key, NULL);
        accounts_note(audit->graph->accounts, label, "held_against", name);
        return SG_OK;
    }
    static const char *const reasons[] = {
        [READ_FOR_LACK_OF_INPUTS] = "the input lacks what it is made from",
        [READ_FOR_ANOTHER] = "another stored product that the job needs was made from it",
        [READ_BY_CHAIN] = "the chain reuses it",
    };
    return error_set(audit->error, SG_INVALID,
                     "%s: the %s of module '%s' would have no effect: '%s' is read, and not made "
                     "again, since %s; --reuse %s accepts the stored one",
                     difference.place, difference.key, module->label, label, reasons[audit->reason],
                     label);
}

/* Checks the modules that would make `label`, but do not run since the product is read. */
static SgStatus check_idle_modules(const Audit *audit, const char *label)
{
    Module *module = graph_find_maker(audit->graph, label);
    if (!module || module->made->len > 0 || !g_hash_table_add(audit->visited, module)) {
        return SG_OK;
    }
    /* If the product could not be made anyway, only the user's own settings must match. */
    const SettingOrigin least =
        audit->reason == READ_FOR_LACK_OF_INPUTS || module_makes_conditions(module)
            ? FROM_OWN_CHAIN
            : FROM_INSTALLED_CHAIN;
    bool is_in_history;
    Difference difference = find_in_history(audit, module, least, &is_in_history);
    if (!is_in_history) {
        difference = find_difference(audit->graph->accounts, NULL, module, least);
    }
    if (difference.key && refuse_or_note(audit, module, difference)) {
        return SG_INVALID;
    }
    for (guint i = 0; i < module->inputs->len; i++) {
        const char *input = wire_at(module->inputs, i)->label;
        if (!graph_find_product(audit->graph->read, input) && check_idle_modules(audit, input)) {
            return SG_INVALID;
        }
    }
    return SG_OK;
}

/* A job that reads none of its input's events must make those same events again. Otherwise
 * simulated events would pass for the input's. */
static SgStatus check_input_is_used(Graph *graph, SgError *error)
{
    const Module *generator = graph->event_modules->len ? graph->event_modules->pdata[0] : NULL;
    const char *ignored = NULL;
    for (guint i = 0; generator && i < graph->offered->len; i++) {
        const Product *product = graph->offered->pdata[i];
        if (product_is_condition(product)) {
            continue;
        }
        g_autoptr(GPtrArray) ids = account_history(graph->accounts, product->label, HISTORY_WHOLE);
        const Audit audit = {.graph = graph, .history = ids};
        bool is_in_history;
        const char *key =
            find_in_history(&audit, generator, FROM_INSTALLED_CHAIN, &is_in_history).key;
        if (graph_find_product(graph->read, product->label) ||
            (is_in_history && (!key || key == source_code))) {
            return SG_OK;
        }
        ignored =
            !ignored || g_str_equal(product->label, generator->label) ? product->label : ignored;
    }
    return !ignored ? SG_OK
                    : error_set(error, SG_INVALID,
                                "%s: module '%s' makes events of its own, and the input's would be "
                                "ignored; give no input, or say what to read, as in --reuse %s",
                                generator->settings->place, generator->label, ignored);
}

/* ---- The job's own accounts ---- */

static SgStatus check_read(Graph *graph, const Product *product, SgError *error)
{
    g_autoptr(GPtrArray) history = account_history(graph->accounts, product->label, HISTORY_WHOLE);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    const ReadReason reason = GPOINTER_TO_INT(g_hash_table_lookup(graph->reused, product->label));
    const Audit audit = {graph, product, reason, history, visited, error};
    for (guint m = 0; m < graph->event_modules->len; m++) {
        const GArray *inputs = ((const Module *)graph->event_modules->pdata[m])->inputs;
        for (guint i = 0; i < inputs->len; i++) {
            if (check_patches(&audit, wire_at(inputs, i))) {
                return error->status;
            }
        }
    }
    const bool is_wrong = check_conditions(&audit) || check_made_again(&audit) ||
                          check_idle_modules(&audit, product->label);
    return is_wrong ? error->status : SG_OK;
}

/* Only the first input gives conditions. An installed chain's default for one that it lacks must
 * not silently replace a later input's. */
static SgStatus check_later_inputs(Graph *graph, const Product *made, SgError *error)
{
    if (!made->condition || graph_find_product(graph->offered, made->label) ||
        module_is_set_by_user(made->producer)) {
        return SG_OK;
    }
    g_autofree char *now = condition_content(made);
    g_autoptr(GPtrArray) ids =
        account_history(graph->accounts, made->label, HISTORY_OF_RECONSTRUCTION);
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *content = account_get(graph->accounts, ids->pdata[i], "content");
        if (content && !g_str_equal(content, now)) {
            return error_set(error, SG_INVALID,
                             "the first input has no '%s', and that of a later input differs from "
                             "the chain's; run them separately",
                             made->label);
        }
    }
    return SG_OK;
}

static void add_made(Graph *graph, const Product *product)
{
    const Product *stored = graph_find_product(graph->offered, product->label);
    const bool varies = condition_varies(graph->accounts, product->label);
    accounts_forget(graph->accounts, product->label);
    accounts_add(graph->accounts, product->producer, product);
    if (stored && stored->condition && product->condition &&
        condition_checksum(stored->condition) != condition_checksum(product->condition)) {
        accounts_note(graph->accounts, product->label, "replaces_input", "true");
    }
    if (varies) {
        accounts_note_varying(graph->accounts, product->label);
    }
}

/* The menu stands in the place of a plugin, and its paths in that of settings. */
static void add_decisions(Graph *graph)
{
    const Menu *menu = graph->menu;
    g_autoptr(GKeyFile) draft = account_draft(PATHS_LABEL);
    account_draft_set(draft, "menu", "true");
    for (guint i = 0; i < menu->paths->len; i++) {
        g_autofree char *text = menu_describe_path(menu, menu_path(menu, i));
        account_draft_set_setting(draft, menu_path(menu, i)->name, text);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint s = 0; s < menu->steps->len; s++) {
        Product *tested = menu_step(menu, s)->product;
        if (tested && g_hash_table_add(seen, tested)) {
            account_draft_add_input(draft, graph->accounts, tested->label);
        }
    }
    accounts_commit(graph->accounts, draft, "made");
}

SgStatus graph_audit(Graph *graph, SgError *error)
{
    const GPtrArray *offered = graph->offered;
    if (offered && check_input_is_used(graph, error)) {
        return error->status;
    }
    /* A job without modules, as in `inspect`, must read any file. */
    for (guint i = 0; offered && graph->producers->len > 0 && i < graph->read->len; i++) {
        if (check_read(graph, graph->read->pdata[i], error)) {
            return error->status;
        }
    }
    for (guint i = 0; offered && i < offered->len; i++) {
        Product *product = offered->pdata[i];
        if (!product_is_condition(product) && !g_ptr_array_find(graph->read, product, NULL)) {
            accounts_forget(graph->accounts, product->label);
        }
    }
    for (guint i = 0; i < graph->own_products->len; i++) {
        const Product *product = graph->own_products->pdata[i];
        if (!product->producer) {
            continue;
        }
        if (check_later_inputs(graph, product, error)) {
            return error->status;
        }
        add_made(graph, product);
    }
    if (graph->menu->decisions) {
        add_decisions(graph);
    }
    return SG_OK;
}

#include "interval.h"

#include "cpu_method.h"
#include "file_paths.h"
#include "store/checksum.h"
#include "store/schema_check.h"
#include "store/table_check.h"

Interval *interval_ref(Interval *interval)
{
    return g_atomic_rc_box_acquire(interval);
}

static guint count_modules(const Graph *graph)
{
    return graph->condition_modules->len + graph->event_modules->len;
}

static void interval_clear(void *data)
{
    Interval *interval = data;
    for (guint i = 0; i < count_modules(interval->graph); i++) {
        module_free(interval->modules[i]);
    }
    for (guint i = 0; i < interval->graph->products->len; i++) {
        condition_unref(interval->made[i]);
    }
    for (uint32_t i = 0; i < interval->n_conditions; i++) {
        g_free((void *)interval->conditions[i]);
    }
    condition_set_unref(interval->given);
    g_free(interval->modules);
    g_free(interval->made);
    g_free(interval->conditions);
}

void interval_unref(Interval *interval)
{
    if (interval) {
        g_atomic_rc_box_release_full(interval, interval_clear);
    }
}

Condition *interval_condition(const Interval *interval, const Product *product)
{
    if (!product || !product_is_condition(product)) {
        return NULL;
    }
    return product->producer ? interval->made[product->index]
           : interval->given ? interval->given->items[product->offer].condition
                             : NULL;
}

Condition *interval_find(const Interval *interval, const char *label)
{
    const Product *product = graph_find_product(interval->graph->products, label);
    return interval_condition(
        interval, product ? product : graph_find_product(interval->graph->offered, label));
}

const Table *interval_find_table(const void *interval, const char *label)
{
    const Condition *condition = interval_find(interval, label);
    return condition ? condition->table[HOST] : NULL;
}

/* ---- One module ---- */

typedef struct {
    Intervals *intervals;
    Interval *interval;
    const Interval *last;  /* NULL for the opening one */
    GHashTable *unchanged; /* Module: those of conditions that are as an installed chain has them */
    SgError *error;
} Making;

static Product *product_at(const GArray *wires, guint index)
{
    const Binding *binding = wire_at(wires, index)->binding;
    return binding ? binding->product : NULL;
}

static bool is_new(const Making *making, const Product *product)
{
    const Condition *condition = interval_condition(making->interval, product);
    return condition && (!making->last || condition != interval_condition(making->last, product));
}

/* Returns false if a condition is not there, as in a plan without input. */
static bool bind_conditions(const Interval *interval, Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        const Product *product = product_at(module->inputs, i);
        const Condition *condition = interval_condition(interval, product);
        if (condition) {
            table_bind_event(condition->table[HOST], wire->binding, 0,
                             wire_view(wire, module->state[HOST]));
        } else if (product && product_is_condition(product)) {
            return false;
        } else if (product) {
            view_bind_empty(wire_view(wire, module->state[HOST]));
        }
    }
    module_link_lists(module, module->state[HOST]);
    return true;
}

static SgStatus check_given(const Making *making, const Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Product *product = product_at(module->inputs, i);
        if (is_new(making, product) && !product->producer &&
            table_check_event(interval_condition(making->interval, product)->table[HOST], 0,
                              interval_find_table, making->interval, making->error)) {
            return error_prefix(making->error, "in the input's conditions, ");
        }
    }
    return SG_OK;
}

static void attach_checks(const Graph *graph, const GArray *wires)
{
    const Setting *unchecked = setting_get(graph->settings, "unchecked");
    for (guint i = 0; i < wires->len; i++) {
        const Wire *wire = wire_at(wires, i);
        bool is_wanted = wire->binding &&
                         g_str_equal(wire->port->schema->name, wire->binding->product->schema.name);
        for (guint k = 0; unchecked && k < unchecked->children->len; k++) {
            is_wanted &=
                !g_str_equal(((Setting *)unchecked->children->pdata[k])->text, wire->label);
        }
        if (is_wanted) {
            schema_check_attach(wire->binding->product, wire->port->schema, graph->products,
                                graph->offered);
        }
    }
}

/* Takes the condition. If its rows are those of the last interval, its readers need no change. */
static void put_made(const Making *making, const Product *product, Condition *condition)
{
    Condition *before = making->last ? making->last->made[product->index] : NULL;
    if (before && before->checksum == condition->checksum) {
        condition_unref(condition);
        condition = condition_ref(before);
    }
    making->interval->made[product->index] = condition;
}

static SgStatus make_conditions(const Making *making, Module *module, Arena *scratch)
{
    Interval *interval = making->interval;
    g_autofree Table **tables = g_new0(Table *, interval->graph->products->len);
    for (guint i = 0; i < module->made->len; i++) {
        const Product *product = module->made->pdata[i];
        interval->made[product->index] = condition_new(product, making->intervals->budget);
        tables[product->index] = interval->made[product->index]->table[HOST];
    }
    const uint64_t no_event = 0;
    const CpuMethod method = {module, NULL, &no_event, 128};
    if (cpu_method_run(&method, 1, tables, scratch, making->error)) {
        return making->error->status;
    }
    for (guint i = 0; i < module->made->len; i++) {
        const Product *product = module->made->pdata[i];
        Condition *condition = interval->made[product->index];
        if (table_check_event(condition->table[HOST], 0, interval_find_table, interval,
                              making->error)) {
            return module_blame(module, making->error);
        }
        condition->checksum = condition_checksum(condition->table[HOST]);
        put_made(making, product, condition);
    }
    return SG_OK;
}

static SgStatus prepare(const Making *making, Module *module)
{
    if (!bind_conditions(making->interval, module)) {
        return SG_OK;
    }
    if (!making->last) {
        attach_checks(making->interval->graph, module->inputs);
        attach_checks(making->interval->graph, module->outputs);
    }
    g_autoptr(SharedArena) scratch = shared_arena_new(making->intervals->budget);
    scratch->arena->exact = true;
    const SgPlugin *table = &module->plugin->table;
    Call call;
    call_init(&call, module, scratch->arena, making->error);
    NOTE_CALLBACK(module);
    call.allows_tables = true;
    call.failure = SG_INVALID;
    const bool is_wrong =
        check_given(making, module) ||
        (table->prepare && call_finish(&call, table->prepare(module->state[HOST], &call.public))) ||
        (module_makes_conditions(module) && make_conditions(making, module, scratch->arena));
    return is_wrong ? making->error->status : SG_OK;
}

/* An installed chain's module, or a reused one, runs in spite of the input's condition if a change
 * sets it. Until that change, the input's condition holds. */
static bool yields_to_input(const Making *making, const Module *module)
{
    bool is_unchanged = module_makes_conditions(module) &&
                        (module_begins_as_installed(module) || module->awaits_change) &&
                        module_count_changes(module, making->interval->n_changes) == 0;
    for (guint i = 0; is_unchanged && i < module->inputs->len; i++) {
        const Product *product = product_at(module->inputs, i);
        is_unchanged = !product || !product->producer ||
                       !module_follows(module, product->producer) ||
                       g_hash_table_contains(making->unchanged, product->producer);
    }
    if (is_unchanged) {
        g_hash_table_add(making->unchanged, (void *)module);
    }
    return is_unchanged && graph_find_product(making->interval->graph->offered, module->label);
}

static SgStatus take_from_input(const Making *making, const Module *module)
{
    const GPtrArray *offered = making->interval->graph->offered;
    const char *missing = NULL;
    for (guint i = 0; i < module->inputs->len; i++) {
        const Product *product = product_at(module->inputs, i);
        missing =
            product && !graph_find_product(offered, product->label) ? product->label : missing;
    }
    for (guint i = 0; !missing && i < module->made->len; i++) {
        const Product *product = module->made->pdata[i];
        const Product *stored = graph_find_product(offered, product->label);
        if (!stored || !product_is_condition(stored) || !have_same_columns(stored, product)) {
            missing = product->label;
            break;
        }
        Condition *copy = condition_copy(interval_condition(making->interval, stored), product,
                                         making->intervals->budget);
        if (!copy) {
            return error_set(making->error, SG_OUT_OF_MEMORY, "there is no memory for '%s'",
                             product->label);
        }
        put_made(making, product, copy);
    }
    return !missing ? SG_OK
                    : error_set(making->error, SG_INVALID,
                                "the input's '%s' would hold until a change, but the input has no "
                                "'%s' like the chain's to go with it; set that module in `modules` "
                                "too, so that it replaces the input's from the start",
                                module->label, missing);
}

/* Fills `*own` with the graph's `module` as this interval has it. */
static SgStatus add_module(const Making *making, Module *module, Module *last, Module **own)
{
    Intervals *intervals = making->intervals;
    Interval *interval = making->interval;
    if (yields_to_input(making, module)) {
        return take_from_input(making, module);
    }
    const guint n_changes = module_count_changes(module, interval->n_changes);
    const bool has_new_settings =
        n_changes != (last ? module_count_changes(module, making->last->n_changes) : 0);
    bool is_affected = !last || has_new_settings;
    for (guint i = 0; i < module->inputs->len; i++) {
        is_affected |= is_new(making, product_at(module->inputs, i));
    }
    if (!is_affected) {
        *own = module_ref(last);
        for (guint i = 0; module_makes_conditions(module) && i < module->made->len; i++) {
            const uint32_t index = ((const Product *)module->made->pdata[i])->index;
            interval->made[index] =
                making->last->made[index] ? condition_ref(making->last->made[index]) : NULL;
        }
        return SG_OK;
    }
    if (!making->last) {
        return prepare(making, *own = module_ref(module));
    }
    g_autoptr(Setting) settings = module_changed_settings(module, n_changes);
    const Plugin *plugin = has_new_settings
                               ? module_find_plugin(settings, intervals->catalogue, making->error)
                               : (last ? last : module)->plugin;
    *own = plugin ? module_new(module->label, plugin, settings, making->error) : NULL;
    if (!*own || graph_wire_like(intervals->graph, *own, module, making->error)) {
        return making->error->status;
    }
    module_start_paths_from(*own, intervals->working_folder);
    if (module->side == DEVICE) {
        interval->gpu_version = intervals->n_made;
    }
    return prepare(making, *own);
}

/* ---- A whole interval ---- */

static void list_condition(Interval *interval, const Product *product)
{
    const Condition *condition = interval_condition(interval, product);
    if (condition) {
        const SgProduct table = table_describe(condition->table[HOST]);
        interval->conditions[interval->n_conditions++] = g_memdup2(&table, sizeof table);
        interval->checksum += checksum_text(condition->checksum, product->label);
    }
}

static void list_conditions(Interval *interval)
{
    const GPtrArray *offered = interval->graph->offered, *own = interval->graph->own_products;
    interval->conditions = g_new(const SgProduct *, (offered ? offered->len : 0) + own->len + 1);
    for (guint i = 0; offered && i < offered->len; i++) {
        if (!graph_find_product(own, ((const Product *)offered->pdata[i])->label)) {
            list_condition(interval, offered->pdata[i]);
        }
    }
    for (guint i = 0; i < own->len; i++) {
        list_condition(interval, own->pdata[i]);
    }
}

static Interval *make_interval(Intervals *intervals, const Interval *last, ConditionSet *given,
                               uint32_t n_changes, SgError *error)
{
    const Graph *graph = intervals->graph;
    const guint n_first = graph->condition_modules->len;
    g_autoptr(Interval) interval = g_atomic_rc_box_new(Interval);
    *interval = (Interval){graph,
                           n_changes,
                           condition_set_ref(given),
                           g_new0(Condition *, graph->products->len + 1),
                           g_new0(Module *, count_modules(graph) + 1),
                           .gpu_version = last ? last->gpu_version : 0};
    interval->event_modules = interval->modules + n_first;
    intervals->n_made++;
    g_autoptr(GHashTable) unchanged = g_hash_table_new(NULL, NULL);
    const Making making = {intervals, interval, last, unchanged, error};
    for (guint i = 0; i < count_modules(graph); i++) {
        Module *module = i < n_first ? graph->condition_modules->pdata[i]
                                     : graph->event_modules->pdata[i - n_first];
        if (add_module(&making, module, last ? last->modules[i] : NULL, &interval->modules[i])) {
            changes_blame(graph->changes, n_changes, error);
            return NULL;
        }
    }
    list_conditions(interval);
    return g_steal_pointer(&interval);
}

SgStatus intervals_open(Intervals *intervals, ConditionSet *given, SgError *error)
{
    const Graph *graph = intervals->graph;
    intervals->opening = make_interval(intervals, NULL, given, 0, error);
    if (!intervals->opening) {
        return error->status;
    }
    for (guint i = 0; i < graph->own_products->len; i++) {
        Product *product = graph->own_products->pdata[i];
        const Condition *condition = interval_condition(intervals->opening, product);
        product->condition = condition ? condition->table[HOST] : NULL;
    }
    g_autoptr(Interval) tried = interval_ref(intervals->opening);
    for (uint32_t n = 1; tried && n <= graph->changes->list->children->len; n++) {
        g_autoptr(Interval) last = tried;
        tried = make_interval(intervals, last, given, n, error);
    }
    return tried ? SG_OK : error->status;
}

/* What graph_audit() checks for the opening conditions. */
static SgStatus check_ties(const Interval *interval, SgError *error)
{
    const GArray *ties = interval->graph->ties;
    for (guint i = 0; i < ties->len; i++) {
        const Tie *tie = &g_array_index(ties, Tie, i);
        const uint64_t recorded = interval->given->items[tie->offered->offer].recorded;
        if (recorded && recorded != interval_condition(interval, tie->used)->checksum) {
            graph_refuse_tie(tie, error);
            return changes_blame(interval->graph->changes, interval->n_changes, error);
        }
    }
    return SG_OK;
}

Interval *intervals_get(Intervals *intervals, ConditionSet *given, uint32_t n_changes,
                        SgError *error)
{
    Interval *last = intervals->latest ? intervals->latest : intervals->opening;
    const bool is_same = last->given == given && last->n_changes == n_changes;
    if (!is_same || !intervals->latest) {
        g_autoptr(Interval) next =
            is_same ? interval_ref(last) : make_interval(intervals, last, given, n_changes, error);
        if (!next || check_ties(next, error)) {
            return NULL;
        }
        interval_unref(intervals->latest);
        intervals->latest = g_steal_pointer(&next);
    }
    return interval_ref(intervals->latest);
}

void intervals_clear(Intervals *intervals)
{
    g_clear_pointer(&intervals->latest, interval_unref);
    g_clear_pointer(&intervals->opening, interval_unref);
}

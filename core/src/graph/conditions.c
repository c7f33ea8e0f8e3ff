#include "conditions.h"

#include "cpu_method.h"
#include "store/schema_check.h"
#include "store/table_check.h"

static Product *condition_of(const Wire *wire)
{
    return wire->binding && product_is_condition(wire->binding->product) ? wire->binding->product
                                                                         : NULL;
}

static const Table *find_condition(const void *graph, const char *label)
{
    const Product *product = graph_find_product(((const Graph *)graph)->products, label);
    return product ? product->condition[HOST] : NULL;
}

/* Returns false if a condition is not there, as in a plan without input. */
static bool bind_conditions(Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        const Product *condition = condition_of(wire);
        if (condition && !condition->condition[HOST]) {
            return false;
        }
        if (condition) {
            table_bind_event(condition->condition[HOST], wire->binding, 0,
                             wire_view(wire, module->state[HOST]));
        } else if (wire->binding) {
            view_bind_empty(wire_view(wire, module->state[HOST]));
        }
    }
    module_link_lists(module, module->state[HOST]);
    return true;
}

static SgStatus check_conditions(const Graph *graph, const Module *module, SgError *error)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const Product *condition = condition_of(wire_at(module->inputs, i));
        if (condition && !condition->producer &&
            table_check_event(condition->condition[HOST], 0, find_condition, graph, error)) {
            return error_prefix(error, "in the input's conditions, ");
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

static SgStatus make_conditions(const Graph *graph, Module *module, Arena *arena, SgError *error)
{
    g_autofree Table **tables = g_new0(Table *, graph->products->len);
    for (guint i = 0; i < module->made->len; i++) {
        Product *product = module->made->pdata[i];
        tables[product->index] = product->condition[HOST] = table_new(product, arena, 1);
    }
    const uint64_t no_event = 0;
    const CpuMethod method = {module, NULL, &no_event, 128};
    SgStatus status = cpu_method_run(&method, 1, tables, arena, error);
    for (guint i = 0; status == SG_OK && i < module->made->len; i++) {
        if (table_check_event(((Product *)module->made->pdata[i])->condition[HOST], 0,
                              find_condition, graph, error)) {
            status = module_blame(module, error);
        }
    }
    return status;
}

static SgStatus prepare_modules(const Graph *graph, const GPtrArray *modules, Arena *arena,
                                SgError *error)
{
    for (guint i = 0; i < modules->len; i++) {
        Module *module = modules->pdata[i];
        const SgPlugin *table = &module->plugin->table;
        if (!bind_conditions(module)) {
            continue;
        }
        attach_checks(graph, module->inputs);
        attach_checks(graph, module->outputs);
        Call call;
        call_init(&call, module, arena, error);
        NOTE_CALLBACK(module);
        call.allows_tables = true;
        call.failure = SG_INVALID;
        if (check_conditions(graph, module, error) ||
            (table->prepare &&
             call_finish(&call, table->prepare(module->state[HOST], &call.public))) ||
            (module_makes_conditions(module) && make_conditions(graph, module, arena, error))) {
            return error->status;
        }
    }
    return SG_OK;
}

SgStatus conditions_prepare(Graph *graph, Arena *arena, SgError *error)
{
    const SgStatus status = prepare_modules(graph, graph->condition_modules, arena, error);
    return status ? status : prepare_modules(graph, graph->event_modules, arena, error);
}

void conditions_clear(Graph *graph)
{
    for (guint i = 0; i < graph->products->len; i++) {
        Product *product = graph->products->pdata[i];
        g_clear_pointer(&product->condition[DEVICE], table_free);
        if (product->producer) {
            g_clear_pointer(&product->condition[HOST], table_free);
        }
    }
}

#include "checks.h"

#include "store/table_check.h"

/* Whether a module, or any module that feeds it, is of a plugin that is not trusted. `is_tainted`
 * has that answer for the earlier modules. */
static bool depends_on_untrusted(const Module *module, const bool *is_tainted)
{
    bool depends = !module->plugin->table.is_trusted;
    for (guint i = 0; i < module->inputs->len; i++) {
        const Binding *binding = wire_at(module->inputs, i)->binding;
        if (binding && binding->product->producer && !product_is_condition(binding->product)) {
            depends |= is_tainted[binding->product->producer->position];
        }
    }
    return depends;
}

static void plan_check(const Graph *graph, Product *product, GPtrArray *checks)
{
    const uint32_t own = product->producer->position;
    g_ptr_array_add(checks->pdata[own], product);
    product->is_copied |= product->side == DEVICE;
    for (uint32_t a = 0; product->side == DEVICE && a < product->n_arrays; a++) {
        product->arrays[a].is_copied = true;
    }
    /* An index into a product that is made later can only be checked then, if it is still used. */
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        const char *label = product->columns[c].refers_to;
        const Product *target = label ? graph_find_product(graph->products, label) : NULL;
        const uint32_t later = target && target->producer ? target->producer->position : 0;
        if (later > own && (product->is_delivered || product_has_copied_arrays(product) ||
                            product->last_use[HOST] >= later)) {
            g_ptr_array_add(checks->pdata[later], product);
        }
    }
}

GPtrArray *checks_plan(const Graph *graph, bool trusts_none)
{
    const GPtrArray *modules = graph->event_modules;
    GPtrArray *checks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    while (checks->len < modules->len) {
        g_ptr_array_add(checks, g_ptr_array_new());
    }
    g_autofree bool *is_tainted = g_new0(bool, modules->len + 1);
    for (guint m = 0; m < modules->len; m++) {
        const Module *module = modules->pdata[m];
        is_tainted[m] = depends_on_untrusted(module, is_tainted);
        for (guint i = 0; i < module->made->len; i++) {
            Product *product = module->made->pdata[i];
            /* Even a trusted plugin can overflow on absurd numbers, which must not reach a file. */
            if (trusts_none || !module->plugin->table.is_trusted ||
                (is_tainted[m] && product->is_delivered)) {
                plan_check(graph, product, checks);
            }
        }
    }
    return checks;
}

typedef struct {
    Batch *batch;
    uint32_t event;
} CheckedEvent;

static bool was_made(const CheckedEvent *at, const Table *table)
{
    const uint8_t *flags = batch_runs_on(at->batch, table->product->producer);
    return !flags || flags[at->event];
}

static const Table *find_target(const void *context, const char *label)
{
    const CheckedEvent *at = context;
    const Product *product = graph_find_product(at->batch->graph->products, label);
    if (!product || product_is_condition(product)) {
        return interval_find_table(at->batch->slice.interval, label);
    }
    const Table *table = at->batch->tables[product->index];
    return table && was_made(at, table) ? table : NULL;
}

SgStatus checks_run(const GPtrArray *products, Batch *batch, SgError *error)
{
    for (guint i = 0; i < products->len; i++) {
        const Product *product = products->pdata[i];
        const Table *table = batch->tables[product->index];
        for (CheckedEvent at = {batch}; table && at.event < table->n_events; at.event++) {
            if (was_made(&at, table) &&
                ((product->side == DEVICE && table_check_list(table, at.event, error)) ||
                 table_check_event(table, at.event, find_target, &at, error))) {
                batch->bad_event = &batch->slice.events->ids[batch->slice.first + at.event];
                return product->producer ? module_blame(product->producer, error)
                                         : error_prefix(error, "in the input, ");
            }
        }
    }
    return SG_OK;
}

#include "report.h"

typedef struct {
    SgTally public;
    const Product *product;
    uint32_t column;
    guint denominator; /* index of the tally that a ratio divides by */
} Tally;

static void *free_later(Report *report, void *memory)
{
    g_ptr_array_add(report->memory, memory);
    return memory;
}

/* Takes the array, and returns its elements, followed by NULL. */
static void *finish_list(Report *report, GPtrArray *list, uint32_t *count)
{
    if (count) {
        *count = list->len;
    }
    g_ptr_array_add(list, NULL);
    return free_later(report, g_ptr_array_free(list, FALSE));
}

static SgEdge *describe_edge(Report *report, const Product *product, Side to)
{
    const SgEdge edge = {product->label, product->producer ? product->producer->label : NULL,
                         product_is_condition(product), product->side != to};
    return free_later(report, g_memdup2(&edge, sizeof edge));
}

static void describe_module(Report *report, const Module *module, bool prefers_gpu,
                            SgModuleReport *out)
{
    *out = (SgModuleReport){
        .label = module->label,
        .plugin = module->plugin->table.name,
        .device = module->side == DEVICE ? SG_DEVICE_GPU : SG_DEVICE_CPU,
        .is_condition = module_makes_conditions(module),
        .bits_may_vary = module->plugin->table.bits_may_vary,
    };
    out->lacks_gpu_method = prefers_gpu && !out->is_condition && !module->plugin->table.produce_gpu;
    GPtrArray *inputs = g_ptr_array_new();
    for (guint i = 0; i < module->inputs->len; i++) {
        const Binding *binding = wire_at(module->inputs, i)->binding;
        if (binding) {
            g_ptr_array_add(inputs, describe_edge(report, binding->product, module->side));
        }
    }
    out->inputs = finish_list(report, inputs, &out->n_inputs);
}

static void describe_modules(Report *report, bool prefers_gpu)
{
    const GPtrArray *first = report->graph->condition_modules;
    const GPtrArray *then = report->graph->event_modules;
    SgModuleReport *modules = free_later(report, g_new(SgModuleReport, first->len + then->len + 1));
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < first->len + then->len; i++) {
        describe_module(report, i < first->len ? first->pdata[i] : then->pdata[i - first->len],
                        prefers_gpu, &modules[i]);
        g_ptr_array_add(list, &modules[i]);
    }
    report->event_modules = modules + first->len;
    report->public.modules = finish_list(report, list, &report->public.n_modules);
}

static SgProduct *describe_table(Report *report, const Table *table)
{
    const SgProduct product = table_describe(table);
    return free_later(report, g_memdup2(&product, sizeof product));
}

static void describe_kept(Report *report)
{
    GPtrArray *edges = g_ptr_array_new();
    GPtrArray *products = g_ptr_array_new();
    for (guint i = 0; i < report->graph->kept->len; i++) {
        const Product *product = report->graph->kept->pdata[i];
        g_ptr_array_add(edges, describe_edge(report, product, HOST));
        g_ptr_array_add(products,
                        describe_table(report, free_later(report, table_new(product, NULL, 0))));
    }
    report->public.kept = finish_list(report, edges, &report->public.n_kept);
    report->public.products = finish_list(report, products, NULL);
}

/* Those of the input that no module replaced, used or not, and then the modules'. */
static void describe_conditions(Report *report, const Source *source)
{
    const Graph *graph = report->graph;
    GPtrArray *conditions = g_ptr_array_new();
    for (guint i = 0; source && i < source->products->len; i++) {
        const Product *product = source->products->pdata[i];
        if (product->condition[HOST] && !graph_find_product(graph->own_products, product->label)) {
            g_ptr_array_add(conditions, describe_table(report, product->condition[HOST]));
        }
    }
    for (guint i = 0; i < graph->own_products->len; i++) {
        const Product *product = graph->own_products->pdata[i];
        if (product->condition[HOST]) {
            g_ptr_array_add(conditions, describe_table(report, product->condition[HOST]));
        }
    }
    report->public.conditions = finish_list(report, conditions, &report->public.n_conditions);
}

static Tally *tally_at(const Report *report, guint index)
{
    return &g_array_index(report->tallies, Tally, index);
}

static void describe_tallies(Report *report)
{
    for (guint i = 0; i < report->graph->own_products->len; i++) {
        const Product *product = report->graph->own_products->pdata[i];
        const guint first = report->tallies->len;
        for (uint32_t c = 0;
             product->producer && product->schema.kind == SG_TALLY && c < product->schema.n_columns;
             c++) {
            const SgColumn *column = &product->columns[c];
            const int32_t of = column->ratio ? product_find_column(product, column->ratio_of) : -1;
            const Tally tally = {
                {product->label, column}, product, c, first + (of < 0 ? c : (guint)of)};
            g_array_append_val(report->tallies, tally);
        }
    }
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < report->tallies->len; i++) {
        g_ptr_array_add(list, tally_at(report, i));
    }
    report->public.tallies = finish_list(report, list, &report->public.n_tallies);
}

void report_init(Report *report, const Graph *graph, const Source *source, const Module *writer,
                 bool prefers_gpu)
{
    report->graph = graph;
    report->memory = g_ptr_array_new_with_free_func(g_free);
    report->tallies = g_array_new(FALSE, FALSE, sizeof(Tally));
    report->public.chain =
        free_later(report, graph_format(graph, source ? source->module : NULL, writer));
    report->public.accounts = free_later(report, accounts_format(graph->accounts));
    report->public.reader = source ? source->module->plugin->table.name : NULL;
    report->public.provenance = source ? source->provenance : NULL;
    report->public.progress = -1;
    GPtrArray *read = g_ptr_array_new();
    for (guint i = 0; i < graph->read->len; i++) {
        g_ptr_array_add(read, (void *)((const Product *)graph->read->pdata[i])->label);
    }
    report->public.read = finish_list(report, read, NULL);
    describe_modules(report, prefers_gpu);
    describe_kept(report);
    describe_conditions(report, source);
    describe_tallies(report);
}

static void update_ratios(Report *report)
{
    for (guint i = 0; i < report->tallies->len; i++) {
        SgTally *tally = &tally_at(report, i)->public;
        const uint64_t whole = tally_at(report, tally_at(report, i)->denominator)->public.sum;
        tally->ratio = tally->column->ratio && whole ? (double)tally->sum / (double)whole : 0;
    }
}

void report_resume(Report *report, uint64_t events, uint64_t kept, uint64_t skipped,
                   const uint64_t *sums)
{
    report->public.events = report->public.events_resumed = events;
    report->public.events_kept = kept;
    report->public.events_skipped = skipped;
    for (guint i = 0; i < report->tallies->len; i++) {
        tally_at(report, i)->public.sum = sums[i];
    }
    update_ratios(report);
}

static void add_tallies(Report *report, const Batch *batch)
{
    for (guint i = 0; i < report->tallies->len; i++) {
        Tally *tally = tally_at(report, i);
        const Table *table = batch->tables[tally->product->index];
        const uint32_t *values = table->arrays[tally->column];
        const uint32_t count = table_rows(table, tally->product->arrays[tally->column].extent);
        for (uint32_t row = 0; row < count; row++) {
            tally->public.sum += values[row];
        }
    }
    update_ratios(report);
}

void report_add_batch(Report *report, const Batch *batch)
{
    SgReport *totals = &report->public;
    const bool is_skipped = batch->public.skip_reason != NULL;
    totals->events += batch->slice.count;
    totals->events_kept += batch->public.n_events;
    totals->events_skipped += is_skipped;
    totals->repeats += batch->repeats;
    totals->progress = batch->slice.events->progress;
    totals->last_worker = batch->worker;
    for (guint i = 0; i < report->graph->event_modules->len; i++) {
        const ModuleRun run = is_skipped ? (ModuleRun){0} : batch->runs[i];
        SgModuleReport *module = &report->event_modules[i];
        module->seconds += run.seconds;
        module->rows += run.rows;
        module->last_start = run.start;
        module->last_seconds = run.seconds;
    }
    if (!is_skipped) {
        add_tallies(report, batch);
    }
}

void report_clear(Report *report)
{
    g_clear_pointer(&report->memory, g_ptr_array_unref);
    g_clear_pointer(&report->tallies, g_array_unref);
}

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
    const char *from = product->producer                           ? product->producer->label
                       : product == report->graph->menu->decisions ? PATHS_LABEL
                                                                   : NULL;
    const SgEdge edge = {product->label, from, product_is_condition(product), product->side != to};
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

/* A chain that the user wrote whole, as `adapt` does, may well have modules for other jobs. */
static void describe_idle_modules(Report *report)
{
    GPtrArray *labels = g_ptr_array_new();
    for (guint m = 0; m < report->graph->producers->len; m++) {
        const Module *module = report->graph->producers->pdata[m];
        const GPtrArray *settings = module->settings->children;
        bool is_changed = module->changes->len > 0;
        for (guint i = 0; i < settings->len; i++) {
            is_changed |= ((const Setting *)settings->pdata[i])->origin >= FROM_OWN_CHANGE;
        }
        if (is_changed && module->made->len == 0) {
            g_ptr_array_add(labels, (void *)module->label);
        }
    }
    report->public.idle = finish_list(report, labels, NULL);
}

static SgProduct *describe_table(Report *report, const Table *table)
{
    const SgProduct product = table_describe(table);
    return free_later(report, g_memdup2(&product, sizeof product));
}

/* The texts of a list in the chain, which may be NULL. */
static const char *const *list_texts(Report *report, const Setting *list, uint32_t *count)
{
    GPtrArray *texts = g_ptr_array_new();
    for (guint i = 0; list && i < list->children->len; i++) {
        g_ptr_array_add(texts, ((const Setting *)list->children->pdata[i])->text);
    }
    return finish_list(report, texts, count);
}

static void describe_stream(Report *report, const EventStream *stream, SgStreamReport *out)
{
    GPtrArray *edges = g_ptr_array_new();
    GPtrArray *products = g_ptr_array_new();
    for (guint i = 0; i < stream->kept->len; i++) {
        const Product *product = stream->kept->pdata[i];
        g_ptr_array_add(edges, describe_edge(report, product, HOST));
        g_ptr_array_add(products,
                        describe_table(report, free_later(report, table_new(product, NULL, 0))));
    }
    *out = (SgStreamReport){stream->name, list_texts(report, stream->paths, NULL)};
    out->kept = finish_list(report, edges, &out->n_kept);
    out->products = finish_list(report, products, NULL);
}

static void describe_streams(Report *report)
{
    const Menu *menu = report->graph->menu;
    SgStreamReport *streams = report->streams =
        free_later(report, g_new(SgStreamReport, menu->streams->len));
    GPtrArray *list = g_ptr_array_new();
    for (guint s = 0; s < menu->streams->len; s++) {
        describe_stream(report, menu_stream(menu, s), &streams[s]);
        if (s > 0) {
            g_ptr_array_add(list, &streams[s]);
            g_ptr_array_add(report->totals, &streams[s].events);
        }
    }
    report->public.event_streams = finish_list(report, list, &report->public.n_event_streams);
    report->public.n_kept = streams[0].n_kept;
    report->public.kept = streams[0].kept;
    report->public.products = streams[0].products;
}

static void describe_path(Report *report, const Path *path, SgPathReport *out)
{
    const Menu *menu = report->graph->menu;
    *out = (SgPathReport){path->name, menu->is_filter, path->prescale.every, path->prescale.offset};
    GPtrArray *tested = g_ptr_array_new();
    for (uint32_t s = path->accepted; s != path->tried; s = menu_step(menu, s)->previous) {
        const Product *product = menu_step(menu, s)->product;
        g_ptr_array_insert(tested, 0, describe_edge(report, product, product->side));
    }
    out->tested = finish_list(report, tested, &out->n_requirements);
    out->requirements = menu->is_filter ? &out->name : list_texts(report, path->requirements, NULL);
    GPtrArray *summed = g_ptr_array_new();
    for (guint m = 0; m < report->graph->event_modules->len; m++) {
        const Module *module = report->graph->event_modules->pdata[m];
        if (module->path && g_str_equal(module->path->text, path->name)) {
            g_ptr_array_add(summed, module->label);
        }
    }
    out->summed = finish_list(report, summed, NULL);
}

static void describe_paths(Report *report)
{
    const Menu *menu = report->graph->menu;
    report->paths = free_later(report, g_new(SgPathReport, menu->paths->len + 1));
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < menu->paths->len; i++) {
        describe_path(report, menu_path(menu, i), &report->paths[i]);
        g_ptr_array_add(list, &report->paths[i]);
        g_ptr_array_add(report->totals, &report->paths[i].tried);
        g_ptr_array_add(report->totals, &report->paths[i].accepted);
    }
    report->public.paths = finish_list(report, list, &report->public.n_paths);
}

void report_take_histograms(Report *report, GPtrArray *histograms)
{
    g_clear_pointer(&report->histograms, g_ptr_array_unref);
    report->histograms = g_ptr_array_ref(histograms);
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < histograms->len; i++) {
        g_ptr_array_add(list, &((Histogram *)histograms->pdata[i])->public);
    }
    report->public.histograms = finish_list(report, list, &report->public.n_histograms);
}

static void describe_histograms(Report *report)
{
    g_autoptr(GPtrArray) histograms = g_ptr_array_new();
    for (guint m = 0; m < report->graph->event_modules->len; m++) {
        const Module *module = report->graph->event_modules->pdata[m];
        if (module->histogram) {
            g_ptr_array_add(histograms, module->histogram);
        }
    }
    report_take_histograms(report, histograms);
}

static void describe_input(Report *report, const Input *input)
{
    report->public.n_conditions = input->intervals.opening->n_conditions;
    report->public.conditions = input->intervals.opening->conditions;
    report->public.unfinished_input = input->unfinished;
    GPtrArray *joins = g_ptr_array_new();
    for (guint i = 0; i < input->joins->len; i++) {
        g_ptr_array_add(joins, &input_join(input, i)->public);
        g_ptr_array_add(report->totals, &input_join(input, i)->public.matched);
    }
    report->public.joins = finish_list(report, joins, &report->public.n_joins);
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
        g_ptr_array_add(report->totals, &tally_at(report, i)->public.sum);
    }
    report->public.tallies = finish_list(report, list, &report->public.n_tallies);
}

void report_init(Report *report, const Input *input, const Module *writer, bool prefers_gpu)
{
    const Graph *graph = input->graph;
    const Source *source = input->first;
    report->graph = graph;
    report->memory = g_ptr_array_new_with_free_func(g_free);
    report->tallies = g_array_new(FALSE, FALSE, sizeof(Tally));
    report->totals = g_ptr_array_new();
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
    describe_idle_modules(report);
    describe_tallies(report);
    describe_paths(report);
    describe_streams(report);
    describe_histograms(report);
    describe_input(report, input);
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
                   const GArray *totals, const GPtrArray *histograms)
{
    report->public.events = report->public.events_resumed = events;
    report->public.events_kept = kept;
    report->public.events_skipped = skipped;
    for (guint i = 0; i < MIN(report->totals->len, totals->len); i++) {
        *(uint64_t *)report->totals->pdata[i] = g_array_index(totals, uint64_t, i);
    }
    for (guint i = 0; i < MIN(report->histograms->len, histograms->len); i++) {
        histogram_add(report->histograms->pdata[i], histograms->pdata[i]);
    }
    update_ratios(report);
}

/* The events that a module's sums cover, or NULL for all. */
static const uint8_t *counted_events(Batch *batch, const Module *module)
{
    return decisions_at_gate(&batch->decisions,
                             batch->graph->menu->counted->pdata[module->position]);
}

static void add_sums(Report *report, Batch *batch)
{
    for (guint i = 0; i < report->tallies->len; i++) {
        Tally *tally = tally_at(report, i);
        const Table *table = batch->tables[tally->product->index];
        const uint32_t *values = table->arrays[tally->column];
        const uint32_t *offsets = table->offsets[tally->product->arrays[tally->column].extent];
        const uint8_t *flags = counted_events(batch, tally->product->producer);
        uint64_t sum = 0;
        for (uint32_t event = 0, row = 0; event < table->n_events; event++) {
            for (const bool counts = !flags || flags[event]; row < offsets[event + 1]; row++) {
                sum += counts ? values[row] : 0;
            }
        }
        tally->public.sum += sum;
    }
    update_ratios(report);
    for (guint m = 0; m < report->graph->event_modules->len; m++) {
        const Module *module = report->graph->event_modules->pdata[m];
        if (module->histogram) {
            const Product *entries = module->made->pdata[0];
            histogram_fill(module->histogram, batch->tables[entries->index],
                           counted_events(batch, module));
        }
    }
}

static void add_decisions(Report *report, Batch *batch, bool is_skipped)
{
    const Menu *menu = report->graph->menu;
    Decisions *decisions = &batch->decisions;
    const uint32_t n_events = batch->slice.count;
    for (guint i = 0; !is_skipped && i < menu->paths->len; i++) {
        const Path *path = menu_path(menu, i);
        report->paths[i].tried += count_flags(decisions_at_step(decisions, path->tried), n_events);
        report->paths[i].accepted +=
            count_flags(decisions_at_step(decisions, path->accepted), n_events);
    }
    for (guint s = 0; s < menu->streams->len; s++) {
        const Gate *gate = is_skipped ? NULL : menu_stream(menu, s)->gate;
        *(s == 0 ? &report->public.events_kept : &report->streams[s].events) +=
            count_flags(decisions_at_gate(decisions, gate), n_events);
    }
}

void report_add_batch(Report *report, Batch *batch)
{
    SgReport *totals = &report->public;
    const bool is_skipped = batch->public.skip_reason != NULL;
    totals->events += batch->slice.count;
    totals->events_skipped += is_skipped;
    totals->repeats += batch->repeats;
    totals->progress = batch->slice.events->progress;
    totals->last_worker = batch->worker;
    totals->n_changes = batch->slice.interval->n_changes;
    for (guint i = 0; i < report->graph->event_modules->len; i++) {
        const ModuleRun run = is_skipped ? (ModuleRun){0} : batch->runs[i];
        SgModuleReport *module = &report->event_modules[i];
        module->seconds += run.seconds;
        module->rows += run.rows;
        module->events += run.events;
        module->last_start = run.start;
        module->last_seconds = run.seconds;
    }
    const uint64_t *joins = batch->slice.events->joins + batch->slice.first;
    for (uint32_t i = 0; i < totals->n_joins; i++) {
        for (uint32_t event = 0; event < batch->slice.count; event++) {
            ((SgJoinReport *)totals->joins[i])->matched += joins[event] >> i & 1;
        }
    }
    add_decisions(report, batch, is_skipped);
    if (!is_skipped) {
        add_sums(report, batch);
    }
}

void report_clear(Report *report)
{
    g_clear_pointer(&report->memory, g_ptr_array_unref);
    g_clear_pointer(&report->tallies, g_array_unref);
    g_clear_pointer(&report->totals, g_ptr_array_unref);
    g_clear_pointer(&report->histograms, g_ptr_array_unref);
}

#include "input.h"

#include <inttypes.h>
#include <sys/stat.h>

Events *events_new(const Graph *graph, Budget *budget, uint32_t max_events)
{
    const guint n_tables = graph->read->len;
    Events *events = g_malloc(sizeof(Events) + n_tables * sizeof(Table *) +
                              max_events * (2 * sizeof(uint64_t) + sizeof(Place)));
    *events = (Events){.arena = arena_take(budget), .n_tables = n_tables, .progress = -1};
    g_atomic_ref_count_init(&events->references);
    events->tables = (Table **)(events + 1);
    events->ids = (uint64_t *)(events->tables + n_tables);
    events->source_ids = events->ids + max_events;
    events->ends = (Place *)(events->source_ids + max_events);
    /* The products that are read have the lowest indices. */
    for (guint i = 0; i < n_tables; i++) {
        const Product *product = graph->read->pdata[i];
        events->tables[i] =
            product_is_condition(product) ? NULL : table_new(product, events->arena, max_events);
    }
    return events;
}

Events *events_ref(Events *events)
{
    g_atomic_ref_count_inc(&events->references);
    return events;
}

void events_unref(Events *events)
{
    if (events && g_atomic_ref_count_dec(&events->references)) {
        for (uint32_t i = 0; i < events->n_tables; i++) {
            table_free(events->tables[i]);
        }
        arena_give_back(events->arena);
        g_free(events->skip_reason);
        g_free(events);
    }
}

/* The chain's `input` module applies if it names no plugin, or one that knows the path. */
static Module *choose_reader(const Input *input, const char *path, SgError *error)
{
    const Setting *settings = setting_get(setting_get(input->graph->settings, "modules"), "input");
    const Plugin *plugin = NULL;
    if (setting_get(settings, "plugin")) {
        plugin = module_find_plugin(settings, input->catalogue, error);
        if (!plugin) {
            return NULL;
        }
        if (plugin->role != PLUGIN_SOURCE) {
            error_set(error, SG_INVALID, "%s: plugin %s is not a source", settings->place,
                      plugin->table.name);
            return NULL;
        }
    }
    if (path && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        error_set(error, SG_INVALID, "%s: no such file or folder", path);
        return NULL;
    }
    if (path && !(plugin && plugin->table.recognise && plugin->table.recognise(path) > 0)) {
        settings = plugin ? NULL : settings;
        plugin = catalogue_recognise(input->catalogue, PLUGIN_SOURCE, path, error);
    }
    return plugin ? module_new("input", plugin, settings, error) : NULL;
}

Source *input_open_source(const Input *input, const char *path, SgError *error)
{
    Module *module = choose_reader(input, path, error);
    return module ? source_open(module, path, input->max_events, input->condition_budget, error)
                  : NULL;
}

/* A reader that the chain gives a file of its own needs no input. */
static bool names_a_file(const Module *module)
{
    for (const SgParam *param = module->plugin->table.params; param->name; param++) {
        if (param->is_path && *setting_get(module->resolved, param->name)->text) {
            return true;
        }
    }
    return false;
}

void input_init(Input *input, Graph *graph, SgCatalogue *catalogue, const SgOptions *options,
                Budget *condition_budget)
{
    *input = (Input){
        .graph = graph,
        .catalogue = catalogue,
        .paths = options->inputs ? g_strdupv((char **)options->inputs) : g_new0(char *, 1),
        .max_events = options->max_events,
        .stop = options->max_events,
        .skips_failed_events = options->skip_failed_events,
        .condition_budget = condition_budget,
        .files = g_ptr_array_new_with_free_func(g_free),
        .sizes = g_array_new(FALSE, FALSE, sizeof(int64_t)),
    };
    input->keeps_ids = g_strv_length(input->paths) < 2 || options->mode == SG_MODE_MERGE;
}

SgStatus input_open(Input *input, bool is_plan, SgError *error)
{
    if (!input->paths[0]) {
        error->status = SG_OK;
        Module *module = choose_reader(input, NULL, error);
        const bool needs_path =
            !module || (module->plugin->table.recognise && !names_a_file(module));
        module_free(module);
        if (error->status != SG_OK || (needs_path && is_plan)) {
            return error->status;
        }
        if (needs_path) {
            return error_set(error, SG_INVALID, "this chain needs an input: give --input PATH");
        }
    }
    input->first = input->current = input_open_source(input, input->paths[0], error);
    return input->first ? SG_OK : error->status;
}

static SgStatus want_products(const Input *input, Source *source, SgError *error)
{
    for (guint i = 0; i < input->graph->read->len; i++) {
        Product *product = input->graph->read->pdata[i];
        if (!product_is_condition(product) && source_want(source, product, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

/* An output carries all conditions of the first input, so even unused ones may not differ. */
static SgStatus check_conditions(const Input *input, const Source *source, SgError *error)
{
    for (guint i = 0; i < input->first->products->len; i++) {
        const Product *first = input->first->products->pdata[i];
        const Product *own = graph_find_product(source->products, first->label);
        if (!product_is_condition(first)) {
            continue;
        }
        if (own && own->condition[HOST] ? !table_equal(own->condition[HOST], first->condition[HOST])
                                        : g_ptr_array_find(input->graph->read, first, NULL)) {
            return error_set(error, SG_INVALID,
                             "the conditions of %s and %s differ in '%s'; run them separately",
                             input->first->name, source->name, first->label);
        }
    }
    return SG_OK;
}

static Source *open_later_source(const Input *input, const char *path, SgError *error)
{
    g_autoptr(Source) source = input_open_source(input, path, error);
    if (!source || check_conditions(input, source, error) || want_products(input, source, error)) {
        return NULL;
    }
    return g_steal_pointer(&source);
}

/* -1 for what is not a file, or no longer there. */
static int64_t file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static void add_files(Input *input, const Source *source, const char *path)
{
    for (guint i = 0; i < source->files->len; i++) {
        g_ptr_array_add(input->files, g_strdup(source->files->pdata[i]));
    }
    if (path && source->files->len == 0) {
        g_ptr_array_add(input->files, g_strdup(path));
    }
    while (input->sizes->len < input->files->len) {
        const int64_t size = file_size(input->files->pdata[input->sizes->len]);
        g_array_append_val(input->sizes, size);
    }
}

SgStatus input_check_sizes(const Input *input, SgError *error)
{
    for (guint i = 0; i < input->files->len; i++) {
        const char *path = input->files->pdata[i];
        const int64_t before = g_array_index(input->sizes, int64_t, i), now = file_size(path);
        if (now >= 0 && now != before) {
            return error_set(error, SG_FAILED,
                             "%s changed during the run, from %" PRId64 " to %" PRId64 " bytes",
                             path, before, now);
        }
    }
    return SG_OK;
}

SgStatus input_connect(Input *input, SgError *error)
{
    input->rows_per_event = g_new0(uint32_t, (size_t)input->graph->read->len * N_EXTENTS + 1);
    if (!input->first) {
        return SG_OK;
    }
    if (want_products(input, input->first, error)) {
        return error->status;
    }
    add_files(input, input->first, input->paths[0]);
    for (guint i = 1; input->paths[0] && input->paths[i]; i++) {
        g_autoptr(Source) later = open_later_source(input, input->paths[i], error);
        if (!later) {
            return error->status;
        }
        add_files(input, later, input->paths[i]);
    }
    return SG_OK;
}

static void close_current(Input *input, bool complete)
{
    if (input->current) {
        source_close(input->current, complete);
    }
    if (input->current != input->first) {
        source_free(input->current);
    }
    input->current = NULL;
}

SgStatus input_switch(Input *input, uint64_t index, SgError *error)
{
    close_current(input, true);
    if (index > 0 && index >= g_strv_length(input->paths)) {
        return SG_END;
    }
    input->place = (Place){input->place.position, index};
    input->current = open_later_source(input, input->paths[index], error);
    return input->current ? SG_OK : (error->status = SG_FAILED);
}

static double progress_of(const Input *input, double in_source)
{
    const double of_inputs =
        ((double)input->place.input + in_source) / MAX(g_strv_length(input->paths), 1);
    const double of_range =
        input->stop == UINT64_MAX
            ? -1
            : (double)(input->place.position - input->start) / (double)(input->stop - input->start);
    return in_source < 0 || input->start > 0 ? of_range : MAX(of_inputs, of_range);
}

static void add_skipped(Events *events, SgEventStatus status, char *reason)
{
    events->last_status = status;
    events->skip_reason = reason;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        if (events->tables[i]) {
            table_append_empty(events->tables[i]);
        }
    }
}

/* Reads from the next input if need be. */
static SgStatus read_next(Input *input, Events *events, EventLabel *label)
{
    SgStatus status = input->current && input->place.position < input->stop ? SG_OK : SG_END;
    while (status == SG_OK) {
        *label = (EventLabel){input->place.position, input->place.position};
        status = source_read(input->current, events->tables, label, &input->end);
        if (status != SG_END) {
            break;
        }
        status = input_switch(input, input->place.input + 1, &input->end);
    }
    return status;
}

static SgStatus read_event(Input *input, Events *events)
{
    EventLabel label = {0};
    const SgStatus status = read_next(input, events, &label);
    const uint64_t id = input->keeps_ids ? label.id : input->place.position;
    if (status > SG_END && label.status && input->skips_failed_events) {
        add_skipped(events, status == SG_OUT_OF_MEMORY ? SG_EVENT_TOO_LARGE : SG_EVENT_FAILED,
                    g_strdup_printf("event %" PRIu64 ": %s", id, input->end.message));
        input->end.status = SG_OK;
    } else if (status != SG_OK) {
        return input->end.status = status;
    } else if (label.status) {
        add_skipped(events, label.status,
                    label.skip_reason
                        ? g_strdup(label.skip_reason)
                        : g_strdup_printf("event %" PRIu64 ": by an earlier job", id));
    }
    place_advance(&input->place, 1, label.bookmark);
    events->ids[events->n_events] = id;
    events->source_ids[events->n_events] = label.source_id;
    events->ends[events->n_events++] = input->place;
    events->progress = progress_of(input, label.progress);
    return SG_OK;
}

static size_t events_bytes(const Events *events)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        bytes += events->tables[i] ? table_bytes(events->tables[i]) : 0;
    }
    return bytes;
}

/* Makes room for as many rows as the last batch had, so that a long one is not copied as it
 * grows. If there is none, reading will say so. */
static void reserve_as_before(const Input *input, Events *events, uint32_t count, size_t max_bytes)
{
    size_t event_bytes = 1;
    for (uint32_t i = 0; i < events->n_tables; i++) {
        for (Extent extent = ROWS; events->tables[i] && extent < N_EXTENTS; extent++) {
            event_bytes += input->rows_per_event[i * N_EXTENTS + extent] *
                           table_row_bytes(events->tables[i], extent);
        }
    }
    count = (uint32_t)MIN(count, max_bytes / event_bytes + 1);
    for (uint32_t i = 0; i < events->n_tables; i++) {
        for (Extent extent = ROWS; events->tables[i] && extent < N_EXTENTS; extent++) {
            const uint64_t rows = (uint64_t)input->rows_per_event[i * N_EXTENTS + extent] * count;
            if (rows > 0) {
                table_allocate(events->tables[i], extent, rows + rows / 8, false);
            }
        }
    }
}

static void remember_rows(Input *input, const Events *events)
{
    for (uint32_t i = 0; i < events->n_tables; i++) {
        for (Extent extent = ROWS; events->tables[i] && extent < N_EXTENTS; extent++) {
            input->rows_per_event[i * N_EXTENTS + extent] =
                table_rows(events->tables[i], extent) / events->n_events;
        }
    }
}

EventSlice input_read(Input *input, uint32_t max_count, size_t max_bytes, Budget *budget)
{
    if (input->cycle) {
        const uint32_t first = (uint32_t)(input->place.position % input->cycle_length);
        input->place.position += max_count;
        return (EventSlice){events_ref(input->cycle), first, max_count};
    }
    if (input->end.status != SG_OK) {
        return (EventSlice){0};
    }
    Events *events = events_new(input->graph, budget, max_count);
    events->needs_checksums = input->needs_checksums;
    reserve_as_before(input, events, max_count, max_bytes);
    while (read_event(input, events) == SG_OK && events->n_events < max_count &&
           !events->last_status && events_bytes(events) < max_bytes) {
    }
    if (events->n_events == 0) {
        events_unref(events);
        return (EventSlice){0};
    }
    remember_rows(input, events);
    return (EventSlice){events, 0, events->n_events};
}

/* Conditions are found in the graph; the rest only if it was read too. */
typedef struct {
    const Graph *graph;
    const Events *events;
} Targets;

static const Table *find_target(const void *context, const char *label)
{
    const Targets *targets = context;
    const Product *product = graph_find_product(targets->graph->products, label);
    if (!product || product_is_condition(product)) {
        return product ? product->condition[HOST] : NULL;
    }
    return product->producer ? NULL : targets->events->tables[product->index];
}

SgStatus input_check_event(const Graph *graph, const Events *events, uint32_t event, SgError *error)
{
    const Targets targets = {graph, events};
    for (uint32_t i = 0; i < events->n_tables; i++) {
        if (events->tables[i] &&
            table_check_event(events->tables[i], event, find_target, &targets, error)) {
            return error_prefix(error, "in the input, ");
        }
    }
    return SG_OK;
}

void input_close(Input *input)
{
    close_current(input, false);
    events_unref(input->cycle);
    source_free(input->first);
    g_strfreev(input->paths);
    g_clear_pointer(&input->files, g_ptr_array_unref);
    g_clear_pointer(&input->sizes, g_array_unref);
    g_free(input->rows_per_event);
}

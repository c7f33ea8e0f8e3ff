#include "input.h"

#include "graph/file_paths.h"

#include <inttypes.h>
#include <sys/stat.h>

/* A batch of a live input waits this long for more events, by default. */
#define USUAL_DELAY_SECONDS 0.02
/* A joined input has a bit in Events.joins. */
enum { MAX_JOINS = 64 };

static char *input_path(const Input *input, const char *given)
{
    return !given                    ? NULL
           : g_str_equal(given, "-") ? g_strdup("/dev/stdin")
                                     : path_from(input->working_folder, given);
}

static GStrv input_paths(const Input *input, const char *const *given)
{
    GStrv paths = g_new0(char *, (given ? g_strv_length((char **)given) : 0) + 1);
    for (size_t i = 0; given && given[i]; i++) {
        paths[i] = input_path(input, given[i]);
    }
    return paths;
}

static int compare_ids(const void *first, const void *second)
{
    const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static GArray *distinct_ids(const uint64_t *given, uint64_t count)
{
    g_autofree uint64_t *sorted = g_memdup2(given, count * sizeof *given);
    qsort(sorted, count, sizeof *sorted, compare_ids);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint64_t i = 0; i < count; i++) {
        g_array_append_vals(ids, &sorted[i], i == 0 || sorted[i] != sorted[i - 1]);
    }
    return ids;
}

void input_init(Input *input, Graph *graph, SgCatalogue *catalogue, const SgOptions *options,
                Budget *condition_budget)
{
    *input = (Input){
        .graph = graph,
        .catalogue = catalogue,
        .working_folder = options->keeps_relative_paths ? NULL : g_get_current_dir(),
        .max_events = options->max_events,
        .stop = options->max_events,
        .skips_failed_events = options->skip_failed_events,
        .condition_budget = condition_budget,
        .files = g_ptr_array_new_with_free_func(g_free),
        .sizes = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .joins = g_array_new(FALSE, TRUE, sizeof(Join)),
        .originals = g_ptr_array_new_with_free_func((GDestroyNotify)product_free),
        .event_ids =
            options->n_event_ids ? distinct_ids(options->event_ids, options->n_event_ids) : NULL,
        .delay =
            (gint64)(1e6 * (options->delay > 0 ? MIN(options->delay, 1e9) : USUAL_DELAY_SECONDS)),
        .patience = IDLE_PATIENCE,
    };
    g_array_set_clear_func(input->joins, join_clear);
    input->paths = input_paths(input, options->inputs);
    input->joined_paths = input_paths(input, options->joined);
    input->detector_path = input_path(input, options->conditions);
    input->intervals = (Intervals){graph, catalogue, condition_budget, input->working_folder};
    input->keeps_ids = g_strv_length(input->paths) < 2 || options->mode == SG_MODE_MERGE;
}

static SgStatus refuse_live(const Source *source, const char *use, SgError *error)
{
    return error_set(error, SG_INVALID, "%s can be read only once, so it cannot be %s",
                     source->name, use);
}

SgStatus input_check_rereadable(const Input *input, const char *use, SgError *error)
{
    return input_is_live(input) ? refuse_live(input->first, use, error) : SG_OK;
}

static SgStatus open_side_sources(Input *input, SgError *error)
{
    if (input->detector_path) {
        input->detector = input_open_source(input, input->detector_path, FOR_DETECTOR, error);
        if (!input->detector) {
            return error_prefix(error, "--conditions: ");
        }
        source_close(input->detector, true);
    }
    if (g_strv_length(input->joined_paths) > MAX_JOINS) {
        return error_set(error, SG_INVALID, "a job joins at most %d inputs", MAX_JOINS);
    }
    for (char **path = input->joined_paths; *path; path++) {
        Source *source = input_open_source(input, *path, FOR_JOIN, error);
        if (!source) {
            return error_prefix(error, "--join: ");
        }
        g_array_append_vals(input->joins, &(Join){{*path}, source, source}, 1);
        if (source->is_live) {
            return refuse_live(source, "joined; make it the --input", error);
        }
    }
    return SG_OK;
}

SgStatus input_open(Input *input, bool is_plan, SgError *error)
{
    bool needs_path = false;
    if (open_side_sources(input, error) ||
        (!input->paths[0] && input_needs_path(input, &needs_path, error))) {
        return error->status;
    }
    if (needs_path) {
        return is_plan && input->joins->len == 0
                   ? SG_OK
                   : error_set(error, SG_INVALID, "this chain needs an input: give --input PATH");
    }
    input->first = input->current = input_open_source(input, input->paths[0], FOR_EVENTS, error);
    return input->first ? input_offer(input, error) : error->status;
}

static SgStatus want_products(const Input *input, Source *source, SgError *error)
{
    for (guint i = 0; i < input->graph->read->len; i++) {
        Product *product = input->graph->read->pdata[i];
        if (!product_is_condition(product) &&
            g_ptr_array_find(input->first->products, product, NULL) &&
            source_want(source, product, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static Source *open_later_source(const Input *input, const char *path, SgError *error)
{
    g_autoptr(Source) source = input_open_source(input, path, FOR_EVENTS, error);
    return source && !want_products(input, source, error) ? g_steal_pointer(&source) : NULL;
}

/* -1 for what is not a file, or no longer there. */
static int64_t file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static void add_files(Input *input, const Source *source, const char *path)
{
    if (!input->unfinished && source->provenance && source->provenance->is_unfinished) {
        input->unfinished = g_strdup(source->name);
    }
    for (guint i = 0; i < source->files->len; i++) {
        g_ptr_array_add(input->files, g_strdup(source->files->pdata[i]));
    }
    if (path && source->files->len == 0 && !source->is_live) {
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
    if (want_products(input, input->first, error) || joins_connect(input, error)) {
        return error->status;
    }
    add_files(input, input->first, input->paths[0]);
    for (guint i = 1; input->paths[0] && input->paths[i]; i++) {
        g_autoptr(Source) later = open_later_source(input, input->paths[i], error);
        if (later && (input->first->is_live || later->is_live)) {
            return refuse_live(later->is_live ? later : input->first, "one of several inputs",
                               error);
        }
        if (!later || input_add_later_source(input, later, error)) {
            return error->status;
        }
        add_files(input, later, input->paths[i]);
    }
    for (guint i = 0; i < input->joins->len; i++) {
        add_files(input, input_join(input, i)->first, input->joined_paths[i]);
    }
    return input_add_detector_accounts(input, error);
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
    input->place = (InputPlace){input->place.position, index};
    input->current = open_later_source(input, input->paths[index], error);
    return input->current ? SG_OK : (error->status = SG_FAILED);
}

void input_close(Input *input)
{
    close_current(input, false);
    events_unref(input->cycle);
    events_unref(input->rest.events);
    intervals_clear(&input->intervals);
    condition_set_unref(input->opening);
    condition_set_unref(input->conditions);
    source_free(input->first);
    source_free(input->detector);
    g_clear_pointer(&input->joins, g_array_unref);
    g_clear_pointer(&input->offered, g_ptr_array_unref);
    g_clear_pointer(&input->originals, g_ptr_array_unref);
    g_clear_pointer(&input->event_ids, g_array_unref);
    g_clear_pointer(&input->picks, g_array_unref);
    g_strfreev(input->joined_paths);
    g_free(input->detector_path);
    g_strfreev(input->paths);
    g_free(input->working_folder);
    g_free(input->unfinished);
    g_clear_pointer(&input->files, g_ptr_array_unref);
    g_clear_pointer(&input->sizes, g_array_unref);
    g_free(input->rows_per_event);
}

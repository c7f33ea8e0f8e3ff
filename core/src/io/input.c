#include "input.h"

#include "graph/file_paths.h"
#include "graph/stored_accounts.h"

#include <inttypes.h>
#include <sys/stat.h>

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
    NOTE_ACTIVITY(plugin ? plugin->table.name : NULL, NULL, "reading", path);
    if (path && !(plugin && plugin->table.recognise && plugin->table.recognise(path) > 0)) {
        settings = plugin ? NULL : settings;
        plugin = catalogue_recognise(input->catalogue, PLUGIN_SOURCE, path, error);
    }
    return plugin ? module_new("input", plugin, settings, error) : NULL;
}

/* A chain's own reader gives way to an event file, which needs no settings. Any other reader that
 * the user names or configures has to be the one that is used. */
static SgStatus check_reader_is_users(const Input *input, const Source *source, SgError *error)
{
    const Setting *settings = setting_get(setting_get(input->graph->settings, "modules"), "input");
    const Setting *named = setting_get(settings, "plugin");
    const char *used = source->module->plugin->table.name;
    if (!named || g_str_equal(named->text, used)) {
        return SG_OK;
    }
    for (guint i = 0; i < settings->children->len; i++) {
        const Setting *setting = settings->children->pdata[i];
        if (setting->origin >= (source->provenance ? FROM_COMMAND : FROM_OWN_CHAIN)) {
            return error_set(error, SG_INVALID,
                             "%s: this is for the reader %s, which cannot read %s; %s can",
                             setting->place, named->text, source->name, used);
        }
    }
    return SG_OK;
}

Source *input_open_source(const Input *input, const char *path, SgError *error)
{
    Module *module = choose_reader(input, path, error);
    if (!module) {
        return NULL;
    }
    module_start_paths_from(module, input->working_folder);
    g_autoptr(Source) source =
        source_open(module, path, input->max_events, input->condition_budget, error);
    return source && !check_reader_is_users(input, source, error) ? g_steal_pointer(&source) : NULL;
}

static SgStatus add_accounts(const Input *input, const Source *source, SgError *error)
{
    return accounts_add_input(input->graph->accounts, source->module, source->products,
                              source->provenance, input->catalogue, error)
               ? error_prefix(error, "%s: ", source->name)
               : SG_OK;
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
        .working_folder = options->keeps_relative_paths ? NULL : g_get_current_dir(),
        .max_events = options->max_events,
        .stop = options->max_events,
        .skips_failed_events = options->skip_failed_events,
        .condition_budget = condition_budget,
        .files = g_ptr_array_new_with_free_func(g_free),
        .sizes = g_array_new(FALSE, FALSE, sizeof(int64_t)),
    };
    for (char **path = input->paths; *path; path++) {
        g_autofree char *given = *path;
        *path = path_from(input->working_folder, given);
    }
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
    return input->first ? add_accounts(input, input->first, error) : error->status;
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
    if (!input->unfinished && source->provenance && source->provenance->is_unfinished) {
        input->unfinished = g_strdup(source->name);
    }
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
        if (!later || add_accounts(input, later, error)) {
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
    input->place = (InputPlace){input->place.position, index};
    input->current = open_later_source(input, input->paths[index], error);
    return input->current ? SG_OK : (error->status = SG_FAILED);
}

void input_close(Input *input)
{
    close_current(input, false);
    events_unref(input->cycle);
    source_free(input->first);
    g_strfreev(input->paths);
    g_free(input->working_folder);
    g_free(input->unfinished);
    g_clear_pointer(&input->files, g_ptr_array_unref);
    g_clear_pointer(&input->sizes, g_array_unref);
    g_free(input->rows_per_event);
}

/* Choosing the plugin that reads a path, and its settings. */
#include "input.h"

#include "graph/file_paths.h"

static bool has_param(const Plugin *plugin, const char *name)
{
    const SgParam *param = plugin->table.params;
    while (param->name && !g_str_equal(param->name, name)) {
        param++;
    }
    return param->name != NULL;
}

static bool is_for_side_source(const Input *input, const char *key)
{
    bool is_taken = input->detector && has_param(input->detector->module->plugin, key);
    for (guint i = 0; i < input->joins->len; i++) {
        is_taken |= has_param(input_join(input, i)->first->module->plugin, key);
    }
    return is_taken;
}

/* Readers share the keys of `input`. One that no reader has is left for the first to refuse. */
static Module *new_reader(const Input *input, const Plugin *plugin, const Setting *given,
                          SourceUse use, SgError *error)
{
    g_autoptr(Setting) settings = given ? setting_copy(given) : NULL;
    for (guint i = settings ? settings->children->len : 0; i-- > 0;) {
        const char *path = ((const Setting *)settings->children->pdata[i])->name;
        g_autofree char *key = g_strndup(path, strcspn(path, "["));
        if (!has_param(plugin, key) && (use != FOR_EVENTS || is_for_side_source(input, key))) {
            g_ptr_array_remove_index(settings->children, i);
        }
    }
    return module_new("input", plugin, settings, error);
}

/* The chain's `input` module applies if it names no plugin, or one that knows the path. */
static Module *choose_reader(const Input *input, const char *path, SourceUse use, SgError *error)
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
        settings = plugin && (use == FOR_EVENTS ||
                              setting_get(settings, "plugin")->origin == FROM_INSTALLED_CHAIN)
                       ? NULL
                       : settings;
        plugin = catalogue_recognise(input->catalogue, PLUGIN_SOURCE, path, error);
    }
    return plugin ? new_reader(input, plugin, settings, use, error) : NULL;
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

Source *input_open_source(const Input *input, const char *path, SourceUse use, SgError *error)
{
    Module *module = choose_reader(input, path, use, error);
    if (!module) {
        return NULL;
    }
    module_start_paths_from(module, input->working_folder);
    const SgSourceRequest request = {
        sizeof request, path, use == FOR_EVENTS ? input->max_events : UINT64_MAX,
        use == FOR_DETECTOR ? NULL : input->detector_path, use == FOR_DETECTOR};
    g_autoptr(Source) source = source_open(module, &request, input->condition_budget, error);
    return source && (use != FOR_EVENTS || !check_reader_is_users(input, source, error))
               ? g_steal_pointer(&source)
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

SgStatus input_needs_path(const Input *input, bool *needs_path, SgError *error)
{
    error->status = SG_OK;
    Module *module = choose_reader(input, NULL, FOR_EVENTS, error);
    *needs_path = !module || (module->plugin->table.recognise && !names_a_file(module));
    module_free(module);
    return error->status;
}

#include "module.h"

#include "chain/params.h"
#include "python_module.h"

#include <string.h>

/* How every list of inputs looks in a module's struct. */
typedef struct {
    const void *views;
    uint32_t count;
} InputList;

const Plugin *module_find_plugin(const Setting *settings, SgCatalogue *catalogue, SgError *error)
{
    if (setting_python(settings)) {
        return python_module_load(settings, catalogue, error);
    }
    const Setting *name = setting_get(settings, "plugin");
    if (!name) {
        error_set(error, SG_INVALID, "%s: module '%s' names no plugin", settings->place,
                  settings->name);
        return NULL;
    }
    if (setting_expect(name, SETTING_TEXT, "a plugin's name, in quotes", error)) {
        return NULL;
    }
    const Plugin *plugin = catalogue_load(catalogue, name->text, error);
    if (!plugin) {
        error_prefix(error, "%s: ", name->place);
    }
    return plugin;
}

/* A plugin's own key of that name comes first. */
static SgStatus read_path(Module *module, GPtrArray *known_keys, SgError *error)
{
    if (module->plugin->role != PLUGIN_PRODUCER || module_kind(module) < SG_TALLY ||
        g_ptr_array_find_with_equal_func(known_keys, "path", g_str_equal, NULL)) {
        return SG_OK;
    }
    g_ptr_array_add(known_keys, "path");
    const Setting *path = setting_get(module->settings, "path");
    if (path && setting_expect(path, SETTING_TEXT, "a path's name, in quotes", error)) {
        return error->status;
    }
    if (path && *path->text) {
        module->path = path;
        setting_put(module->resolved, setting_copy(path));
    }
    return SG_OK;
}

static SgStatus check_keys(Module *module, SgError *error)
{
    if (setting_python(module->settings)) {
        return SG_OK; /* its loader has checked them */
    }
    const SgPlugin *table = &module->plugin->table;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    params_add_names(table->params, known);
    for (const SgPort *port = table->inputs; port->name; port++) {
        g_ptr_array_add(known, (void *)port->name);
    }
    g_ptr_array_add(known, "device");
    g_ptr_array_add(known, "plugin");
    g_ptr_array_add(known, "like");
    g_autofree char *owner = g_strdup_printf("module '%s' (plugin %s)", module->label, table->name);
    return read_path(module, known, error)
               ? error->status
               : setting_check_keys(module->settings, known, owner, error);
}

static SgStatus read_device(Module *module, SgError *error)
{
    const SgParam params[] = {
        {.name = "device", .type = SG_PARAM_INT, .choices = SG_NAMES("auto", "cpu", "gpu")}, {0}};
    g_autoptr(Setting) unused = setting_new(SETTING_GROUP, NULL, NULL);
    int32_t device = SG_DEVICE_AUTO;
    if (params_fill(params, module->settings, &device, unused, module->memory, error)) {
        return error->status;
    }
    module->device = (SgDevice)device;
    if (device == SG_DEVICE_GPU && !module->plugin->table.produce_gpu) {
        return error_set(error, SG_INVALID, "%s: plugin %s has no GPU method in this build",
                         setting_get(module->settings, "device")->place,
                         module->plugin->table.name);
    }
    return SG_OK;
}

static SgStatus add_input(Module *module, const SgPort *port, const Setting *label, bool is_named,
                          SgError *error)
{
    if (setting_expect(label, SETTING_TEXT, "a product's label, in quotes", error)) {
        return error->status;
    }
    if (!*label->text && port->optional) {
        return SG_OK;
    }
    const bool is_patched = module->plugin->role == PLUGIN_PRODUCER &&
                            module_makes_conditions(module) &&
                            g_str_equal(label->text, module->label);
    Wire wire = {port, g_strconcat(is_patched ? INPUT_PREFIX : "", label->text, NULL), label->place,
                 is_named, port->offset};
    if (port->is_list) {
        wire.view_offset = module->state_size;
        module->state_size += port->schema->view_size;
    }
    g_array_append_val(module->inputs, wire);
    return SG_OK;
}

static SgStatus read_input(Module *module, const SgPort *port, SgError *error)
{
    const Setting *given = setting_get(module->settings, port->name);
    const char *fallback = port->default_label ? port->default_label
                           : port->optional    ? ""
                                               : port->name;
    Setting *labels = given ? setting_copy(given)
                            : setting_new_text(port->name, module->settings->place, fallback);
    /* Written out, the default of an optional input would make it a required one. */
    const bool is_implicit = !given && port->optional && *fallback;
    g_autoptr(Setting) unlisted G_GNUC_UNUSED = is_implicit ? labels : NULL;
    if (!is_implicit) {
        setting_put(module->resolved, labels);
    }
    if (!port->is_list || labels->type != SETTING_LIST) {
        return add_input(module, port, labels, given != NULL, error);
    }
    if (labels->children->len == 0 && !port->optional) {
        return error_set(error, SG_INVALID, "%s: %s needs at least one label", labels->place,
                         port->name);
    }
    for (guint i = 0; i < labels->children->len; i++) {
        if (add_input(module, port, labels->children->pdata[i], true, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static SgStatus read_ports(Module *module, SgError *error)
{
    const SgPlugin *table = &module->plugin->table;
    for (const SgPort *port = table->inputs; port->name; port++) {
        if (read_input(module, port, error)) {
            return error->status;
        }
    }
    for (const SgPort *port = table->outputs; port->name; port++) {
        char *label = port == table->outputs ? g_strdup(module->label)
                                             : g_strconcat(module->label, ".", port->name, NULL);
        const Wire wire = {port, label, module->settings->place, false, port->offset};
        g_array_append_val(module->outputs, wire);
    }
    return SG_OK;
}

static SgStatus read_params(Module *module, SgError *error)
{
    const SgParam *params = module->plugin->table.params;
    module->state[HOST] = g_malloc0(module->state_size + 1);
    if (params_fill(params, module->settings, module->state[HOST], module->resolved, module->memory,
                    error)) {
        return error->status;
    }
    for (const SgParam *param = params; param->name; param++) {
        const Constant list = {param->offset, params_list_size(param, module->state[HOST])};
        if (list.size > 0) {
            g_array_append_val(module->constants, list);
        }
    }
    return SG_OK;
}

static void wire_clear(void *wire)
{
    g_free(((Wire *)wire)->label);
    g_free(((Wire *)wire)->binding);
}

static GArray *wires_new(void)
{
    GArray *wires = g_array_new(FALSE, FALSE, sizeof(Wire));
    g_array_set_clear_func(wires, wire_clear);
    return wires;
}

/* Where the views of lists of inputs begin. */
static size_t aligned_module_size(const Plugin *plugin)
{
    return (plugin->table.module_size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
}

Module *module_new(const char *label, const Plugin *plugin, const Setting *settings, SgError *error)
{
    Module *module = g_new0(Module, 1);
    g_atomic_ref_count_init(&module->references);
    module->changes = g_array_new(FALSE, FALSE, sizeof(ModuleChange));
    module->label = g_strdup(label);
    module->plugin = plugin;
    module->settings = settings ? setting_copy(settings) : setting_new(SETTING_GROUP, label, label);
    module->resolved = setting_new(SETTING_GROUP, label, NULL);
    setting_put(module->resolved, setting_new_text("plugin", NULL, plugin->table.name));
    module->inputs = wires_new();
    module->outputs = wires_new();
    module->made = g_ptr_array_new();
    module->finished = g_ptr_array_new();
    module->state_size = aligned_module_size(plugin);
    module->memory = g_ptr_array_new_with_free_func(g_free);
    module->constants = g_array_new(FALSE, FALSE, sizeof(Constant));
    module->workers = g_hash_table_new_full(NULL, NULL, NULL, plugin->table.stop_worker);
    g_mutex_init(&module->workers_mutex);
    if (params_apply_overrides(plugin->table.params, module->settings, error) ||
        check_keys(module, error) || read_device(module, error) || read_ports(module, error) ||
        read_params(module, error)) {
        module_free(module);
        return NULL;
    }
    if (setting_python(module->settings)) {
        python_module_resolve(module);
    }
    return module;
}

Module *module_ref(Module *module)
{
    g_atomic_ref_count_inc(&module->references);
    return module;
}

void module_free(Module *module)
{
    if (!module || !g_atomic_ref_count_dec(&module->references)) {
        return;
    }
    g_hash_table_unref(module->workers);
    g_mutex_clear(&module->workers_mutex);
    shared_arena_unref(module->device_memory);
    g_array_unref(module->changes);
    g_free(module->label);
    histogram_free(module->histogram);
    setting_free(module->settings);
    setting_free(module->resolved);
    g_array_unref(module->inputs);
    g_array_unref(module->outputs);
    g_ptr_array_unref(module->made);
    g_ptr_array_unref(module->finished);
    g_free(module->state[HOST]);
    g_free(module->state[DEVICE]);
    g_ptr_array_unref(module->memory);
    g_array_unref(module->constants);
    g_free(module);
}

void module_link_lists(const Module *module, void *state)
{
    const char *previous = NULL; /* the name of the last wire's port */
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        if (wire->port->is_list && wire->binding) {
            InputList *list = (InputList *)((char *)state + wire->port->offset);
            if (wire->port->name != previous) {
                *list = (InputList){wire_view(wire, state), 0};
            }
            list->count++;
        }
        previous = wire->port->name;
    }
}

void module_instantiate(const Module *module, void *state)
{
    memcpy(state, module->state[module->side], module->state_size);
    if (module->state_size > aligned_module_size(module->plugin)) {
        module_link_lists(module, state);
    }
}

SgStatus module_blame(const Module *module, SgError *error)
{
    return error_prefix(error, "module '%s' (plugin %s): ", module->label,
                        module->plugin->table.name);
}

bool module_begins_as_installed(const Module *module)
{
    for (guint i = 0; i < module->settings->children->len; i++) {
        const Setting *setting = module->settings->children->pdata[i];
        if (setting->origin != FROM_INSTALLED_CHAIN && !g_str_equal(setting->name, "device")) {
            return false;
        }
    }
    return true;
}

bool module_patches_input(const Module *module)
{
    g_autofree char *original = g_strconcat(INPUT_PREFIX, module->label, NULL);
    bool patches = false;
    for (guint i = 0; i < module->inputs->len; i++) {
        patches |= g_str_equal(wire_at(module->inputs, i)->label, original);
    }
    return patches;
}

#include "changes.h"

#include "account.h"
#include "file_paths.h"
#include "store/checksum.h"

#include <inttypes.h>
#include <math.h>

static const char *const start_keys[N_NUMBERINGS] = {"from", "from_source_id"};

/* A chain holds its numbers as doubles. */
#define LARGEST_START 0x1p53

/* ---- Reading them ---- */

static SgStatus read_start(Changes *changes, const Setting *change, SgError *error)
{
    const Numbering numbering = setting_get(change, "from") ? BY_ID : BY_SOURCE_ID;
    const Setting *start = setting_get(change, start_keys[numbering]);
    if (!start || (numbering == BY_ID && setting_get(change, start_keys[BY_SOURCE_ID]))) {
        return error_set(error, SG_INVALID, "%s: a change needs either from or from_source_id",
                         change->place);
    }
    /* As in from = 1e6. */
    const bool is_whole = start->type == SETTING_REAL && start->number == floor(start->number);
    if (!is_whole && setting_expect(start, SETTING_INTEGER, "a whole number", error)) {
        return error->status;
    }
    if (start->number < 0 || start->number >= LARGEST_START) {
        return error_set(error, SG_INVALID, "%s: %s must be from 0 to %.0f", start->place,
                         start->name, LARGEST_START - 1);
    }
    GArray *starts = changes->starts[numbering];
    const uint64_t own = (uint64_t)start->number;
    const uint64_t previous = starts->len ? g_array_index(starts, uint64_t, starts->len - 1) : 0;
    if (starts->len > 0 && own <= previous) {
        return error_set(error, SG_INVALID,
                         "%s: the changes are out of order: %s must rise, but %" PRIu64
                         " follows %" PRIu64,
                         start->place, start->name, own, previous);
    }
    g_array_append_val(starts, own);
    g_array_append_val(changes->n_by_id, changes->starts[BY_ID]->len);
    return SG_OK;
}

static Module *find_module(const GPtrArray *producers, const Setting *own, SgError *error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    for (guint i = 0; i < producers->len; i++) {
        Module *module = producers->pdata[i];
        if (g_str_equal(module->label, own->name)) {
            return module;
        }
        g_ptr_array_add(labels, module->label);
    }
    error_set(error, SG_INVALID,
              "%s: a change may set only the chain's producers, and '%s' is none of them",
              own->place, own->name);
    error_suggest(error, own->name, labels);
    return NULL;
}

static bool alters_graph(const Module *module, const char *key)
{
    bool alters = names_contain(SG_NAMES("plugin", "python", "like", "device"), key) ||
                  (g_str_equal(key, "path") && module_kind(module) >= SG_TALLY);
    for (const SgPort *port = module->plugin->table.inputs; port->name; port++) {
        alters |= g_str_equal(port->name, key);
    }
    return alters;
}

/* A group, which only a module in Python takes, keeps the keys that the change leaves out. */
static void complete_groups(const Module *module, Setting *own)
{
    g_autoptr(Setting) before = NULL;
    for (guint i = 0; i < own->children->len; i++) {
        const Setting *value = own->children->pdata[i];
        if (value->type != SETTING_GROUP) {
            continue;
        }
        before = before ? before : module_changed_settings(module, module->changes->len);
        Setting *group = setting_get(before, value->name);
        if (group && group->type == SETTING_GROUP) {
            setting_merge(group, value);
            setting_put(own, setting_copy(group));
        }
    }
}

/* Checks what one change sets in a module, by making the module. Returns the values as that has
 * resolved them. */
static Setting *read_module_change(Changes *changes, Module *module, const Setting *own,
                                   SgCatalogue *catalogue, SgError *error)
{
    g_autoptr(Setting) settings = setting_copy(module->settings);
    for (guint i = 0; i < own->children->len; i++) {
        const Setting *value = own->children->pdata[i];
        if (alters_graph(module, value->name)) {
            error_set(error, SG_INVALID,
                      "%s: a change may not alter the graph, as another %s for module '%s' would",
                      value->place, value->name, module->label);
            return NULL;
        }
        setting_put(settings, setting_copy(value));
    }
    const Plugin *plugin = module_find_plugin(settings, catalogue, error);
    Module *changed = plugin ? module_new(module->label, plugin, settings, error) : NULL;
    if (!changed) {
        return NULL;
    }
    Setting *resolved = setting_new(SETTING_GROUP, own->name, own->place);
    for (guint i = 0; i < own->children->len; i++) {
        const Setting *value =
            setting_get(changed->resolved, ((const Setting *)own->children->pdata[i])->name);
        g_autofree char *text = account_setting_text(changed, value);
        module->changes_checksum =
            checksum_text(checksum_text(module->changes_checksum, value->name), text);
        setting_put(resolved, setting_copy(value));
    }
    g_autoptr(GPtrArray) paths = module_paths(changed);
    for (guint i = 0; i < paths->len; i++) {
        g_ptr_array_add(changes->paths, g_strdup(*(char **)paths->pdata[i]));
    }
    module_free(changed);
    return resolved;
}

static void module_change_clear(void *change)
{
    g_ptr_array_unref(((ModuleChange *)change)->values);
}

static void add_module_change(Module *module, uint32_t n_changes, const Setting *own)
{
    const ModuleChange change = {n_changes, own, g_ptr_array_new()};
    g_ptr_array_extend(change.values, own->children, NULL, NULL);
    const guint count = module->changes->len;
    const GPtrArray *earlier =
        count ? g_array_index(module->changes, ModuleChange, count - 1).values : NULL;
    for (guint i = 0; earlier && i < earlier->len; i++) {
        if (!setting_get(own, ((const Setting *)earlier->pdata[i])->name)) {
            g_ptr_array_add(change.values, earlier->pdata[i]);
        }
    }
    g_array_set_clear_func(module->changes, module_change_clear);
    g_array_append_val(module->changes, change);
}

static SgStatus read_change(Changes *changes, const Setting *change, const GPtrArray *producers,
                            SgCatalogue *catalogue, SgError *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const char *const *key = SG_NAMES("from", "from_source_id", "modules", "paths"); *key;
         key++) {
        g_ptr_array_add(known, (void *)*key);
    }
    if (setting_check_keys(change, known, "a change", error) ||
        read_start(changes, change, error)) {
        return error->status;
    }
    Setting *resolved = setting_copy(change);
    setting_put(changes->list, resolved);
    Setting *start = setting_get(resolved, start_keys[!setting_get(change, "from")]);
    start->type = SETTING_INTEGER; /* so that it is stored with all its digits */
    const Setting *modules = setting_get(change, "modules");
    for (guint i = 0; modules && i < modules->children->len; i++) {
        Setting *own = modules->children->pdata[i];
        Module *module = find_module(producers, own, error);
        if (!module) {
            return error->status;
        }
        complete_groups(module, own);
        Setting *values = read_module_change(changes, module, own, catalogue, error);
        if (!values) {
            return error->status;
        }
        setting_put(setting_get(resolved, "modules"), values);
        add_module_change(module, changes->list->children->len, own);
        module->changes_checksum =
            checksum_bytes(checksum_text(module->changes_checksum, start->name), &start->number,
                           sizeof start->number);
    }
    return SG_OK;
}

Changes *changes_new(const Setting *settings, const GPtrArray *producers, SgCatalogue *catalogue,
                     SgError *error)
{
    Changes *changes = g_new(Changes, 1);
    *changes = (Changes){
        setting_new(SETTING_LIST, "changes", NULL),
        {g_array_new(FALSE, FALSE, sizeof(uint64_t)), g_array_new(FALSE, FALSE, sizeof(uint64_t))},
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1),
        g_ptr_array_new_with_free_func(g_free)};
    const Setting *list = setting_get(settings, "changes");
    for (guint i = 0; list && i < list->children->len; i++) {
        if (read_change(changes, list->children->pdata[i], producers, catalogue, error)) {
            changes_free(changes);
            return NULL;
        }
    }
    return changes;
}

void changes_free(Changes *changes)
{
    if (changes) {
        setting_free(changes->list);
        g_array_unref(changes->starts[BY_ID]);
        g_array_unref(changes->starts[BY_SOURCE_ID]);
        g_array_unref(changes->n_by_id);
        g_ptr_array_unref(changes->paths);
        g_free(changes);
    }
}

/* ---- Applying them ---- */

static uint32_t count_started(const GArray *starts, uint64_t number)
{
    uint32_t count = 0;
    for (uint32_t end = starts->len; count < end;) {
        const uint32_t middle = (count + end) / 2;
        if (g_array_index(starts, uint64_t, middle) <= number) {
            count = middle + 1;
        } else {
            end = middle;
        }
    }
    return count;
}

SgStatus changes_count(const Changes *changes, uint64_t id, uint64_t source_id, uint32_t *n_changes,
                       SgError *error)
{
    const uint32_t by_id = count_started(changes->starts[BY_ID], id);
    *n_changes = by_id + count_started(changes->starts[BY_SOURCE_ID], source_id);
    if (g_array_index(changes->n_by_id, uint32_t, *n_changes) == by_id) {
        return SG_OK;
    }
    return error_set(error, SG_FAILED,
                     "%s: the changes are out of order: at event %" PRIu64
                     ", whose source_id is %" PRIu64 ", one holds before an earlier one does",
                     ((const Setting *)changes->list->children->pdata[*n_changes])->place, id,
                     source_id);
}

SgStatus changes_blame(const Changes *changes, uint32_t n_changes, SgError *error)
{
    const Setting *last = n_changes ? changes->list->children->pdata[n_changes - 1] : NULL;
    return last ? error_prefix(error, "after the change at %s: ", last->place) : error->status;
}

guint module_count_changes(const Module *module, uint32_t n_changes)
{
    guint count = 0;
    for (guint end = module->changes->len; count < end;) {
        const guint middle = (count + end) / 2;
        if (g_array_index(module->changes, ModuleChange, middle).n_changes <= n_changes) {
            count = middle + 1;
        } else {
            end = middle;
        }
    }
    return count;
}

Setting *module_changed_settings(const Module *module, guint n_own_changes)
{
    Setting *settings = setting_copy(module->settings);
    const GPtrArray *values =
        n_own_changes ? g_array_index(module->changes, ModuleChange, n_own_changes - 1).values
                      : NULL;
    for (guint i = 0; values && i < values->len; i++) {
        setting_put(settings, setting_copy(values->pdata[i]));
    }
    return settings;
}

/* ---- Describing them ---- */

/* Removes from the change what names no member of the chain's group `key`. */
static void keep_present(Setting *change, const Setting *root, const char *key)
{
    const Setting *group = setting_get(change, key), *present = setting_get(root, key);
    for (guint i = group ? group->children->len : 0; i-- > 0;) {
        if (!setting_get(present, ((const Setting *)group->children->pdata[i])->name)) {
            g_ptr_array_remove_index(group->children, i);
        }
    }
}

void changes_format(const Changes *changes, Setting *root)
{
    if (changes->list->children->len == 0) {
        return;
    }
    Setting *list = setting_copy(changes->list);
    setting_put(root, list);
    for (guint i = 0; i < list->children->len; i++) {
        keep_present(list->children->pdata[i], root, "modules");
        keep_present(list->children->pdata[i], root, "paths");
    }
}

/* Checking a chain's top-level keys, and expanding the modules that use `like`. */
#include "chain.h"

static const char *const keys[] = {"changes", "modules", "keep",      "keep_with", "reuse",
                                   "filter",  "extends", "unchecked", "paths",     "streams"};

bool chain_has_key(const char *name)
{
    bool is_key = false;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        is_key |= g_str_equal(keys[i], name);
    }
    return is_key;
}

static GPtrArray *labels_of(const Setting *modules)
{
    GPtrArray *labels = g_ptr_array_new();
    for (guint i = 0; i < modules->children->len; i++) {
        g_ptr_array_add(labels, ((Setting *)modules->children->pdata[i])->name);
    }
    return labels;
}

/* Removes the values that `others` has too, within groups key by key. */
static void remove_shared(Setting *group, const Setting *others)
{
    for (guint i = group->children->len; i-- > 0;) {
        Setting *value = group->children->pdata[i];
        const Setting *other = setting_get(others, value->name);
        const bool are_groups =
            other && value->type == SETTING_GROUP && other->type == SETTING_GROUP;
        if (are_groups) {
            remove_shared(value, other);
        }
        if (other && (!are_groups || value->children->len == 0)) {
            g_ptr_array_remove_index(group->children, i);
        }
    }
}

/* What a change sets in the model also holds for a module that is like it, unless that has a value
 * of its own by then. */
static SgStatus pass_on_changes(const Setting *changes, const Setting *module, const char *model,
                                ChainSize *size, SgError *error)
{
    g_autoptr(Setting) own = setting_copy(module);
    for (guint c = 0; changes && !setting_get(module, "plugin") && c < changes->children->len;
         c++) {
        Setting *changed = setting_get(changes->children->pdata[c], "modules");
        Setting *to = setting_get(changed, module->name);
        if (to) {
            setting_merge(own, to);
        }
        if (!setting_get(changed, model)) {
            continue;
        }
        g_autoptr(Setting) passed = setting_copy(setting_get(changed, model));
        remove_shared(passed, own);
        if (passed->children->len == 0) {
            continue;
        }
        if (setting_add_size(passed, size, error)) {
            return error->status;
        }
        if (!to) {
            setting_put(changed, to = setting_new(SETTING_GROUP, module->name, passed->place));
        }
        setting_merge(to, passed);
    }
    return SG_OK;
}

/* Gives module `label` the settings of the one that its `like` names, with its own on top. */
static SgStatus apply_like(Setting *root, const char *label, guint depth, ChainSize *size,
                           SgError *error)
{
    Setting *modules = setting_get(root, "modules");
    Setting *module = setting_get(modules, label);
    Setting *like = setting_get(module, "like");
    if (!like) {
        return SG_OK;
    }
    if (setting_expect(like, SETTING_TEXT, "a module's label, in quotes", error)) {
        return error->status;
    }
    if (depth == modules->children->len) {
        return error_set(error, SG_INVALID, "%s: the modules are like each other in a cycle",
                         like->place);
    }
    if (!setting_get(modules, like->text)) {
        g_autoptr(GPtrArray) labels = labels_of(modules);
        error_set(error, SG_INVALID, "%s: there is no module '%s'", like->place, like->text);
        return error_suggest(error, like->text, labels);
    }
    if (apply_like(root, like->text, depth + 1, size, error)) {
        return error->status;
    }
    if (setting_add_size(setting_get(modules, like->text), size, error) ||
        pass_on_changes(setting_get(root, "changes"), module, like->text, size, error)) {
        return error_prefix(error, "%s: with a copy of '%s', from ", like->place, like->text);
    }
    g_autoptr(Setting) own = setting_wrap(setting_copy(module), NULL, module->place);
    Setting *model = setting_copy(setting_get(modules, like->text));
    g_free(model->name);
    g_ref_string_release(model->place);
    model->name = g_strdup(label);
    model->place = g_ref_string_acquire(module->place);
    setting_put(modules, model);
    setting_merge(modules, own);
    Setting *merged = setting_get(modules, ((Setting *)own->children->pdata[0])->name);
    g_ptr_array_remove(merged->children, setting_get(merged, "like"));
    return SG_OK;
}

static SgStatus check_each(const Setting *parent, SettingType type, const char *expected,
                           SgError *error)
{
    for (guint i = 0; i < parent->children->len; i++) {
        if (setting_expect(parent->children->pdata[i], type, expected, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static SgStatus check_labels(const Setting *list, SgError *error)
{
    const bool is_wrong =
        list && (setting_expect(list, SETTING_LIST, "a list of labels, in [ ]", error) ||
                 check_each(list, SETTING_TEXT, "a label, in quotes", error));
    return is_wrong ? error->status : SG_OK;
}

static SgStatus check_keep_with(const Setting *group, const Setting *modules, SgError *error)
{
    if (!group) {
        return SG_OK;
    }
    g_autoptr(GPtrArray) labels = labels_of(modules);
    bool is_wrong = setting_expect(group, SETTING_GROUP, "a group, in { }", error) ||
                    setting_check_keys(group, labels, "keep_with", error);
    for (guint i = 0; !is_wrong && i < group->children->len; i++) {
        is_wrong = check_labels(group->children->pdata[i], error);
    }
    return is_wrong ? error->status : SG_OK;
}

static SgStatus check_modules(const Setting *modules, SgError *error)
{
    const bool is_wrong =
        modules && (setting_expect(modules, SETTING_GROUP, "a group, in { }", error) ||
                    check_each(modules, SETTING_GROUP, "a group of settings, in { }", error));
    return is_wrong ? error->status : SG_OK;
}

static SgStatus check_changes(const Setting *list, SgError *error)
{
    bool is_wrong =
        list && (setting_expect(list, SETTING_LIST, "a list of groups, in ( )", error) ||
                 check_each(list, SETTING_GROUP, "a group, in { }", error));
    for (guint i = 0; list && !is_wrong && i < list->children->len; i++) {
        is_wrong = check_modules(setting_get(list->children->pdata[i], "modules"), error);
    }
    return is_wrong ? error->status : SG_OK;
}

static SgStatus check_outline(const Setting *root, SgError *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_ptr_array_add(known, (void *)keys[i]);
    }
    const Setting *extends = setting_get(root, "extends");
    if (extends) {
        return error_set(error, SG_INVALID, "%s: only a chain file can extend another",
                         extends->place);
    }
    const Setting *modules = setting_get(root, "modules");
    const Setting *filter = setting_get(root, "filter");
    const bool is_wrong =
        setting_check_keys(root, known, "a chain", error) || check_modules(modules, error) ||
        check_changes(setting_get(root, "changes"), error) ||
        check_labels(setting_get(root, "keep"), error) ||
        check_labels(setting_get(root, "reuse"), error) ||
        check_labels(setting_get(root, "unchecked"), error) ||
        check_keep_with(setting_get(root, "keep_with"), modules, error) ||
        (filter && setting_expect(filter, SETTING_TEXT, "a label, in quotes", error));
    return is_wrong ? error->status : SG_OK;
}

/* A module with the key `python` need not say that its plugin is "python". */
static void name_python_plugin(Setting *module)
{
    const Setting *python = setting_python(module);
    if (python) {
        Setting *plugin = setting_new_text("plugin", python->place, "python");
        setting_put(module, setting_mark(plugin, python->origin));
    }
}

Setting *chain_resolve(const SgChain *chain, SgError *error)
{
    ChainSize size = {0};
    if (setting_add_size(chain->root, &size, error)) {
        return NULL;
    }
    g_autoptr(Setting) root = setting_copy(chain->root);
    if (!setting_get(root, "modules")) {
        setting_put(root, setting_new(SETTING_GROUP, "modules", root->place));
    }
    if (check_outline(root, error)) {
        return NULL;
    }
    Setting *modules = setting_get(root, "modules");
    for (guint i = 0; i < modules->children->len; i++) {
        if (apply_like(root, ((Setting *)modules->children->pdata[i])->name, 0, &size, error)) {
            return NULL;
        }
        name_python_plugin(modules->children->pdata[i]);
    }
    return g_steal_pointer(&root);
}

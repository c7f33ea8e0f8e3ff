#include "override.h"

#include "chain.h"
#include "chain_text.h"

#include <string.h>

/* The names that a chain file may use as keys. */
#define NAME_PATTERN "(?!(?i:true|false)([.[]|$))[A-Za-z][A-Za-z0-9_-]{0,127}"
#define STEP_PATTERN NAME_PATTERN "(\\[[0-9]{1,9}\\]){0,4}"
#define PATH_PATTERN "^" STEP_PATTERN "(\\." STEP_PATTERN "){0,15}$"

bool override_is_waiting(const Setting *setting)
{
    return strchr(setting->name, '[') != NULL;
}

/* Finds the member of a group, or the element of a list, that `step` names: "key" or "3]". A group
 * gains a member that it lacks. */
static Setting **follow(Setting *parent, const char *step, const Setting *override, SgError *error)
{
    const char *name = parent->name ? parent->name : "that element";
    const bool is_index = g_ascii_isdigit(*step);
    if (parent->type != (is_index ? SETTING_LIST : SETTING_GROUP)) {
        error_set(error, SG_INVALID, "%s: %s is not a %s", override->place, name,
                  is_index ? "list" : "group");
        return NULL;
    }
    guint index = (guint)g_ascii_strtoull(step, NULL, 10);
    if (is_index && index >= parent->children->len) {
        error_set(error, SG_INVALID, "%s: %s has %u element%s, counted from 0", override->place,
                  name, parent->children->len, parent->children->len == 1 ? "" : "s");
        return NULL;
    }
    if (!is_index) {
        if (!setting_get(parent, step)) {
            setting_put(parent, setting_mark(setting_new(SETTING_GROUP, step, override->place),
                                             override->origin));
        }
        g_ptr_array_find(parent->children, setting_get(parent, step), &index);
    }
    return (Setting **)&parent->children->pdata[index];
}

SgStatus override_apply(Setting *group, const Setting *override, SgError *error)
{
    g_auto(GStrv) steps = g_strsplit_set(override->name, ".[", 0);
    Setting **target = &group;
    for (char **step = steps; *step; step++) {
        /* A module's list is one setting, which is now the user's. */
        if ((*target)->type == SETTING_LIST) {
            (*target)->origin = override->origin;
            g_ref_string_release((*target)->place);
            (*target)->place = g_ref_string_acquire(override->place);
        }
        if (!(target = follow(*target, *step, override, error))) {
            return error->status;
        }
    }
    setting_replace(target, override);
    return SG_OK;
}

/* On the command line, text needs no quotes. What begins like a list or a string must be one. */
static Setting *parse_value(const char *key, const char *text, const char *place, SgError *error)
{
    Setting *value = chain_text_parse_value(key, text, place, error);
    if (!value) {
        return *text && strchr("([{\"", *text) ? NULL : setting_new_text(key, place, text);
    }
    if (value->type < SETTING_TEXT) {
        value->text = g_strdup(text);
    }
    return value;
}

/* A change of plugin drops the settings that a module inherits, but keeps those of --set. */
static void repeat_overrides(Setting *changes, const Setting *module)
{
    for (guint i = 0; module && module->type == SETTING_GROUP && i < module->children->len; i++) {
        const Setting *earlier = module->children->pdata[i];
        if (earlier->origin == FROM_COMMAND && !setting_get(changes, earlier->name)) {
            setting_put(changes, setting_copy(earlier));
        }
    }
}

static char *first_name(const char *path)
{
    return g_strndup(path, strcspn(path, ".["));
}

/* Takes the value, whose name is its path within the module. */
static SgStatus set_in_module(Setting *root, const char *label, Setting *value, SgError *error)
{
    Setting *module = setting_get(setting_get(root, "modules"), label);
    g_autofree char *key = first_name(value->name);
    g_autoptr(Setting) own = setting_wrap(value, label, value->place);
    if (strpbrk(value->name, ".[") && (setting_get(module, key) || !override_is_waiting(value))) {
        return module ? override_apply(module, value, error)
                      : error_set(error, SG_INVALID, "%s: the chain has no module '%s'",
                                  value->place, label);
    }
    if (g_str_equal(value->name, "plugin")) {
        repeat_overrides(own, module);
    }
    g_autoptr(Setting) changes =
        setting_wrap(setting_wrap(g_steal_pointer(&own), "modules", value->place), NULL, NULL);
    setting_merge(root, setting_mark(changes, FROM_COMMAND));
    return SG_OK;
}

SgStatus sg_chain_set(SgChain *chain, const char *assignment, SgError *error)
{
    g_autofree char *place =
        g_strdup_printf("--set %.200s%s", assignment, strlen(assignment) > 200 ? "..." : "");
    g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);
    if (g_strv_length(sides) != 2 ||
        !g_regex_match_simple(PATH_PATTERN, g_strstrip(sides[0]), G_REGEX_RAW, 0)) {
        return error_set(error, SG_INVALID,
                         "%s: expected MODULE.KEY=VALUE, or a path such as MODULE.LIST[0].KEY",
                         place);
    }
    const char *path = sides[0];
    g_autofree char *first = first_name(path);
    const char *rest = path + strlen(first);
    const bool is_in_module =
        *rest == '.' &&
        (!chain_has_key(first) || setting_get(setting_get(chain->root, "modules"), first));
    g_autoptr(Setting) value = setting_mark(
        parse_value(is_in_module ? rest + 1 : path, g_strstrip(sides[1]), place, error),
        FROM_COMMAND);
    if (!value) {
        return error->status;
    }
    return is_in_module ? set_in_module(chain->root, first, g_steal_pointer(&value), error)
                        : override_apply(chain->root, value, error);
}

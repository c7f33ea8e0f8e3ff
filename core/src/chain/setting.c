#include "setting.h"

#include <string.h>

Setting *setting_new(SettingType type, const char *name, const char *place)
{
    Setting *setting = g_new0(Setting, 1);
    setting->type = type;
    setting->name = g_strdup(name);
    setting->place = place ? g_ref_string_new(place) : NULL;
    setting->children = g_ptr_array_new_with_free_func((GDestroyNotify)setting_free);
    return setting;
}

Setting *setting_new_text(const char *name, const char *place, const char *text)
{
    Setting *setting = setting_new(SETTING_TEXT, name, place);
    setting->text = g_strdup(text);
    return setting;
}

Setting *setting_wrap(Setting *member, const char *name, const char *place)
{
    Setting *group = setting_new(SETTING_GROUP, name, place);
    setting_put(group, member);
    return group;
}

Setting *setting_copy(const Setting *setting)
{
    Setting *copy = setting_new(setting->type, setting->name, NULL);
    copy->place = setting->place ? g_ref_string_acquire(setting->place) : NULL;
    copy->folder = setting->folder ? g_ref_string_acquire(setting->folder) : NULL;
    copy->origin = setting->origin;
    copy->number = setting->number;
    copy->is_double = setting->is_double;
    copy->text = g_strdup(setting->text);
    for (guint i = 0; i < setting->children->len; i++) {
        g_ptr_array_add(copy->children, setting_copy(setting->children->pdata[i]));
    }
    return copy;
}

void setting_free(Setting *setting)
{
    if (!setting) {
        return;
    }
    g_ptr_array_unref(setting->children);
    g_free(setting->name);
    g_clear_pointer(&setting->place, g_ref_string_release);
    g_clear_pointer(&setting->folder, g_ref_string_release);
    g_free(setting->text);
    g_free(setting);
}

static Setting **find(const Setting *group, const char *name)
{
    for (guint i = 0; group && name && i < group->children->len; i++) {
        Setting **child = (Setting **)&group->children->pdata[i];
        if (g_strcmp0((*child)->name, name) == 0) {
            return child;
        }
    }
    return NULL;
}

Setting *setting_get(const Setting *group, const char *name)
{
    Setting **child = find(group, name);
    return child ? *child : NULL;
}

Setting *setting_python(const Setting *module)
{
    const Setting *plugin = setting_get(module, "plugin");
    return !plugin || g_strcmp0(plugin->text, "python") == 0 ? setting_get(module, "python") : NULL;
}

void setting_put(Setting *parent, Setting *child)
{
    Setting **old = find(parent, child->name);
    if (old) {
        setting_free(*old);
        *old = child;
    } else {
        g_ptr_array_add(parent->children, child);
    }
}

Setting *setting_mark(Setting *setting, SettingOrigin origin)
{
    if (setting) {
        setting->origin = origin;
        for (guint i = 0; i < setting->children->len; i++) {
            setting_mark(setting->children->pdata[i], origin);
        }
    }
    return setting;
}

bool settings_share_file(const Setting *a, const Setting *b)
{
    const char *colon = strrchr(a->place, ':');
    return colon && strncmp(a->place, b->place, (size_t)(colon + 1 - a->place)) == 0;
}

/* The key that says which code a module runs. */
static const Setting *code_of(const Setting *module)
{
    const Setting *python = setting_python(module);
    return python ? python : setting_get(module, "plugin");
}

static bool changes_plugin(const Setting *module, const Setting *changes)
{
    const Setting *before = code_of(module);
    const Setting *after = code_of(changes);
    return before && after && g_strcmp0(before->text, after->text) != 0;
}

static bool merges(const Setting *old, const Setting *change)
{
    return old && old->type == SETTING_GROUP && change->type == SETTING_GROUP &&
           !changes_plugin(old, change);
}

void setting_merge(Setting *group, const Setting *changes)
{
    for (guint i = 0; i < changes->children->len; i++) {
        const Setting *change = changes->children->pdata[i];
        Setting *old = setting_get(group, change->name);
        if (merges(old, change)) {
            setting_merge(old, change);
        } else if (group->origin == FROM_INSTALLED_CHAIN && change->origin == FROM_OWN_CHAIN) {
            setting_put(group, setting_mark(setting_copy(change), FROM_OWN_CHANGE));
        } else {
            setting_put(group, setting_copy(change));
        }
    }
}

void setting_replace(Setting **setting, const Setting *change)
{
    if (merges(*setting, change)) {
        setting_merge(*setting, change);
        return;
    }
    Setting *copy = setting_copy(change);
    g_free(copy->name);
    g_assert(*setting);
    copy->name = g_steal_pointer(&(*setting)->name);
    setting_free(*setting);
    *setting = copy;
}

SgStatus setting_add_size(const Setting *setting, ChainSize *size, SgError *error)
{
    const size_t text_bytes = setting->text ? strlen(setting->text) : 0;
    size->values++;
    size->bytes += text_bytes + (setting->name ? strlen(setting->name) : 0);
    const bool is_crowded =
        setting->type == SETTING_GROUP && setting->children->len > CHAIN_MAX_KEYS;
    const char *problem = text_bytes > CHAIN_MAX_STRING_BYTES ? CHAIN_STRING_TOO_LONG
                          : is_crowded                        ? CHAIN_TOO_MANY_KEYS
                          : size->values > CHAIN_MAX_VALUES   ? CHAIN_TOO_MANY_VALUES
                          : size->bytes > CHAIN_MAX_BYTES     ? CHAIN_TOO_MANY_BYTES
                                                              : NULL;
    if (problem) {
        return error_set(error, SG_INVALID, "%.200s: %s", setting->place, problem);
    }
    for (guint i = 0; i < setting->children->len; i++) {
        if (setting_add_size(setting->children->pdata[i], size, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

SgStatus setting_expect(const Setting *setting, SettingType type, const char *expected,
                        SgError *error)
{
    static const char *const found[] = {"true or false", "a whole number", "a fractional number",
                                        "text",          "a list",         "a group"};
    if (setting->type == type) {
        return SG_OK;
    }
    error_set(error, SG_INVALID, "%s: %s must be %s, not %s", setting->place,
              setting->name ? setting->name : "each element", expected, found[setting->type]);
    const bool has_comma = setting->type == SETTING_TEXT && strchr(setting->text, ',') &&
                           !setting->text[strspn(setting->text, "0123456789+-,")];
    return error_append(error, "%s",
                        has_comma ? "; a number has a decimal point, and a list goes in [ ]" : "");
}

SgStatus setting_check_keys(const Setting *group, const GPtrArray *known, const char *owner,
                            SgError *error)
{
    for (guint i = 0; i < group->children->len; i++) {
        const Setting *child = group->children->pdata[i];
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)known, child->name, g_str_equal, NULL)) {
            error_set(error, SG_INVALID, "%s: %s has no key '%s'", child->place, owner,
                      child->name);
            return error_suggest(error, child->name, known);
        }
    }
    return SG_OK;
}

/* The fewest digits that give the same float, or double. */
static void format_real(GString *out, double number, bool is_double)
{
    static const char *const formats[] = {"%.6g", "%.7g", "%.8g", "%.9g", "%.15g", "%.17g"};
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(digits, sizeof digits, formats[i], number);
        const double read = g_ascii_strtod(digits, NULL);
        if (is_double ? read == number : (float)read == (float)number) {
            break;
        }
    }
    g_string_append_printf(out, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static void format_text(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; text++) {
        if (g_ascii_iscntrl(*text)) {
            g_string_append_printf(out, "\\x%02x", *text);
        } else {
            g_string_append_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
        }
    }
    g_string_append_c(out, '"');
}

static void format_value(GString *out, const Setting *setting, int depth);

/* Members get a line each at `depth`; with a negative one they share a line. */
static void format_members(GString *out, const Setting *group, int depth)
{
    for (guint i = 0; i < group->children->len; i++) {
        const Setting *child = group->children->pdata[i];
        g_string_append_printf(out, "%*s%s = ", depth < 0 ? 1 : 2 * depth, "", child->name);
        format_value(out, child, depth);
        g_string_append(out, depth < 0 ? ";" : ";\n");
    }
}

static void format_list(GString *out, const Setting *list, int depth)
{
    g_string_append_c(out, '(');
    for (guint i = 0; i < list->children->len; i++) {
        const Setting *child = list->children->pdata[i];
        g_string_append(out, i ? "," : "");
        if (child->type == SETTING_GROUP && depth >= 0) {
            g_string_append_printf(out, "\n%*s", 2 * depth + 1, "");
        }
        g_string_append_c(out, ' ');
        format_value(out, child, -1);
    }
    g_string_append(out, " )");
}

static void format_value(GString *out, const Setting *setting, int depth)
{
    switch (setting->type) {
    case SETTING_BOOL:
        g_string_append(out, setting->number != 0 ? "true" : "false");
        break;
    case SETTING_INTEGER:
        g_string_append_printf(out, "%.0f", setting->number);
        break;
    case SETTING_REAL:
        format_real(out, setting->number, setting->is_double);
        break;
    case SETTING_TEXT:
        format_text(out, setting->text);
        break;
    case SETTING_LIST:
        format_list(out, setting, depth);
        break;
    case SETTING_GROUP:
        g_string_append(out, depth < 0 ? "{" : "{\n");
        format_members(out, setting, depth < 0 ? depth : depth + 1);
        g_string_append_printf(out, "%*s}", depth < 0 ? 1 : 2 * depth, "");
        break;
    }
}

char *setting_format(const Setting *group)
{
    GString *out = g_string_new(NULL);
    format_members(out, group, 0);
    return g_string_free(out, FALSE);
}

char *setting_format_value(const Setting *setting)
{
    GString *out = g_string_new(NULL);
    format_value(out, setting, -1);
    return g_string_free(out, FALSE);
}

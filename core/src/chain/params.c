#include "params.h"

#include "chain_text.h"
#include "override.h"

#include <math.h>

/* FLT_MAX as a chain prints it, which is a little more. */
#define LARGEST_FLOAT 3.4028235e38

/* Each reader stores one value, and adds its canonical form to `resolved`. */
typedef struct {
    const SgParam *param;
    Setting *resolved;
    GPtrArray *memory;
    SgError *error;
} Filling;

static void *free_later(const Filling *filling, void *memory)
{
    g_ptr_array_add(filling->memory, memory);
    return memory;
}

static bool takes_doubles(const SgParam *param)
{
    return param->type == SG_PARAM_DOUBLE || param->type == SG_PARAM_DOUBLES;
}

static void resolve_number(const Filling *filling, const Setting *value, SettingType type)
{
    Setting *number = setting_new(type, value->name, value->place);
    number->number = type == SETTING_INTEGER ? (int32_t)value->number : value->number;
    number->is_double = takes_doubles(filling->param);
    setting_put(filling->resolved, number);
}

static SgStatus check_range(const Filling *filling, const Setting *value, double lowest,
                            double highest)
{
    const SgParam *param = filling->param;
    if (param->min != 0 || param->max != 0) {
        lowest = MAX(lowest, param->min);
        highest = MIN(highest, param->max);
    }
    if (value->number >= lowest && value->number <= highest) {
        return SG_OK;
    }
    return error_set(filling->error, SG_INVALID,
                     "%s: %s must be from %.10g to %.10g%s%s, not %.10g", value->place, param->name,
                     lowest, highest, param->unit ? " " : "", param->unit ? param->unit : "",
                     value->number);
}

static SgStatus read_real(const Filling *filling, const Setting *value, void *target)
{
    const bool is_double = takes_doubles(filling->param);
    const double largest = is_double ? G_MAXDOUBLE : LARGEST_FLOAT;
    if ((value->type != SETTING_INTEGER &&
         setting_expect(value, SETTING_REAL, "a number", filling->error)) ||
        check_range(filling, value, -largest, largest)) {
        return SG_INVALID;
    }
    if (is_double) {
        *(double *)target = value->number;
    } else {
        *(float *)target = (float)value->number;
    }
    resolve_number(filling, value, SETTING_REAL);
    return SG_OK;
}

static SgStatus read_choice(const Filling *filling, const Setting *value, int32_t *target)
{
    const char *const *choices = filling->param->choices;
    if (!value->text) {
        return setting_expect(value, SETTING_TEXT, "a name, in quotes", filling->error);
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int32_t i = 0; choices[i]; i++) {
        if (g_str_equal(choices[i], value->text)) {
            *target = i;
            setting_put(filling->resolved, setting_new_text(value->name, value->place, choices[i]));
            return SG_OK;
        }
        g_ptr_array_add(names, (void *)choices[i]);
    }
    error_set(filling->error, SG_INVALID, "%s: %s cannot be '%s'", value->place,
              filling->param->name, value->text);
    return error_suggest(filling->error, value->text, names);
}

static SgStatus read_int(const Filling *filling, const Setting *value, int32_t *target)
{
    if (filling->param->choices) {
        return read_choice(filling, value, target);
    }
    const bool is_whole_real = value->type == SETTING_REAL && value->number == floor(value->number);
    if ((!is_whole_real &&
         setting_expect(value, SETTING_INTEGER, "a whole number", filling->error)) ||
        check_range(filling, value, INT32_MIN, INT32_MAX)) {
        return SG_INVALID;
    }
    *target = (int32_t)value->number;
    resolve_number(filling, value, SETTING_INTEGER);
    return SG_OK;
}

static SgStatus read_bool(const Filling *filling, const Setting *value, bool *target)
{
    if (setting_expect(value, SETTING_BOOL, "true or false", filling->error)) {
        return SG_INVALID;
    }
    *target = value->number != 0;
    resolve_number(filling, value, SETTING_BOOL);
    return SG_OK;
}

static SgStatus read_string(const Filling *filling, const Setting *value, const char **target)
{
    if (!value->text) {
        return setting_expect(value, SETTING_TEXT, "text, in quotes", filling->error);
    }
    const bool is_relative_path = filling->param->is_path && value->folder && *value->text &&
                                  !g_path_is_absolute(value->text);
    *target =
        free_later(filling, is_relative_path ? g_build_filename(value->folder, value->text, NULL)
                                             : g_strdup(value->text));
    setting_put(filling->resolved, setting_new_text(value->name, value->place, *target));
    return SG_OK;
}

static SgStatus read_record(const Filling *filling, const Setting *value, void *target)
{
    const SgParam *param = filling->param;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    params_add_names(param->fields, names);
    g_autofree char *owner = g_strdup_printf("an element of %s", param->name);
    if (setting_expect(value, SETTING_GROUP, "a group, in { }", filling->error) ||
        setting_check_keys(value, names, owner, filling->error)) {
        return SG_INVALID;
    }
    Setting *record = setting_new(SETTING_GROUP, NULL, value->place);
    setting_put(filling->resolved, record);
    return params_fill(param->fields, value, target, record, filling->memory, filling->error);
}

static size_t element_size(const SgParam *param)
{
    return param->type == SG_PARAM_RECORDS   ? param->record_size
           : param->type == SG_PARAM_FLOATS  ? sizeof(float)
           : param->type == SG_PARAM_DOUBLES ? sizeof(double)
           : param->type == SG_PARAM_INTS    ? sizeof(int32_t)
                                             : 0;
}

/* All list types have the layout of SgRecords. A lone number is a list of one. */
static SgStatus read_list(const Filling *filling, const Setting *value, SgRecords *target)
{
    const SgParam *param = filling->param;
    g_autoptr(Setting) list = setting_copy(value);
    if (param->type != SG_PARAM_RECORDS &&
        (value->type == SETTING_INTEGER || value->type == SETTING_REAL)) {
        Setting *only = setting_new(value->type, NULL, value->place);
        only->number = value->number;
        list->type = SETTING_LIST;
        setting_put(list, only);
    }
    if (setting_expect(list, SETTING_LIST, "a list, in [ ]", filling->error)) {
        return SG_INVALID;
    }
    Filling elements = *filling;
    elements.resolved = setting_new(SETTING_LIST, value->name, value->place);
    setting_put(filling->resolved, elements.resolved);
    char *values = free_later(filling, g_malloc0_n(list->children->len + 1, element_size(param)));
    *target = (SgRecords){values, list->children->len};
    for (guint i = 0; i < list->children->len; i++) {
        const Setting *element = list->children->pdata[i];
        void *at = values + i * element_size(param);
        if (param->type == SG_PARAM_RECORDS ? read_record(&elements, element, at)
            : param->type == SG_PARAM_INTS  ? read_int(&elements, element, at)
                                            : read_real(&elements, element, at)) {
            return SG_INVALID;
        }
    }
    return SG_OK;
}

static SgStatus read_value(const Filling *filling, const Setting *value, void *target)
{
    switch (filling->param->type) {
    case SG_PARAM_BOOL:
        return read_bool(filling, value, target);
    case SG_PARAM_INT:
        return read_int(filling, value, target);
    case SG_PARAM_FLOAT:
    case SG_PARAM_DOUBLE:
        return read_real(filling, value, target);
    case SG_PARAM_STRING:
        return read_string(filling, value, target);
    default:
        return read_list(filling, value, target);
    }
}

static Setting *default_of(const SgParam *param, const char *place, SgError *error)
{
    if (element_size(param) > 0) {
        return chain_text_parse_value(param->name, param->text ? param->text : "()", place, error);
    }
    if (param->choices) {
        return setting_new_text(param->name, place, param->choices[(int)param->value]);
    }
    if (param->type == SG_PARAM_STRING) {
        return setting_new_text(param->name, place, param->text ? param->text : "");
    }
    Setting *number =
        setting_new(param->type == SG_PARAM_BOOL ? SETTING_BOOL : SETTING_REAL, param->name, place);
    number->number = param->value;
    return number;
}

SgStatus params_fill(const SgParam *params, const Setting *given, void *target, Setting *resolved,
                     GPtrArray *memory, SgError *error)
{
    for (const SgParam *param = params; param->name; param++) {
        const Setting *set = setting_get(given, param->name);
        if (!set && param->required) {
            return error_set(error, SG_INVALID, "%s: %s is missing%s%s", given->place, param->name,
                             param->help ? ": " : "", param->help ? param->help : "");
        }
        g_autoptr(Setting) fallback = set ? NULL : default_of(param, given->place, error);
        const Filling filling = {param, resolved, memory, error};
        if ((!set && !fallback) ||
            read_value(&filling, set ? set : fallback, (char *)target + param->offset)) {
            return SG_INVALID;
        }
    }
    return SG_OK;
}

SgStatus params_apply_overrides(const SgParam *params, Setting *given, SgError *error)
{
    for (guint i = 0; i < given->children->len;) {
        if (!override_is_waiting(given->children->pdata[i])) {
            i++;
            continue;
        }
        g_autoptr(Setting) override = g_ptr_array_steal_index(given->children, i);
        g_autofree char *key = g_strndup(override->name, strcspn(override->name, ".["));
        const SgParam *param = params;
        while (param->name && !g_str_equal(param->name, key)) {
            param++;
        }
        if (!setting_get(given, key)) {
            /* A key that is no parameter is left for the check of all keys. */
            Setting *list = param->name ? default_of(param, override->place, error)
                                        : setting_new(SETTING_LIST, key, override->place);
            if (!list) {
                return error->status;
            }
            setting_put(given, list);
            if (!param->name) {
                continue;
            }
        }
        if (override_apply(given, override, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

void params_add_names(const SgParam *params, GPtrArray *names)
{
    for (const SgParam *param = params; param->name; param++) {
        g_ptr_array_add(names, (void *)param->name);
    }
}

size_t params_list_size(const SgParam *param, const void *target)
{
    const size_t size = element_size(param);
    return size ? size * ((const SgRecords *)((const char *)target + param->offset))->count : 0;
}

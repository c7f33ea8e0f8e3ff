#include "chain_text.h"

#include "chain_scan.h"

#include <sagitta/text.h>

#include <libconfig.h>
#include <string.h>

typedef struct {
    const char *name;
    char *folder; /* a GRefString */
    bool has_lines;
} Origin;

static char *place_of(const Origin *origin, int line)
{
    return origin->has_lines ? g_strdup_printf("%s:%d", origin->name, MAX(line, 1))
                             : g_strdup(origin->name);
}

static Setting *convert(const config_setting_t *from, const Origin *origin)
{
    g_autofree char *place = place_of(origin, (int)config_setting_source_line(from));
    Setting *setting = setting_new(SETTING_LIST, config_setting_name(from), place);
    setting->folder = origin->folder ? g_ref_string_acquire(origin->folder) : NULL;
    switch (config_setting_type(from)) {
    case CONFIG_TYPE_BOOL:
        setting->type = SETTING_BOOL;
        setting->number = config_setting_get_bool(from);
        break;
    case CONFIG_TYPE_INT:
        setting->type = SETTING_INTEGER;
        setting->number = config_setting_get_int(from);
        break;
    case CONFIG_TYPE_ARRAY: /* see rewrite_number() */
        setting->type = SETTING_INTEGER;
        setting->number = config_setting_get_float_elem(from, 0);
        break;
    case CONFIG_TYPE_FLOAT:
        setting->type = SETTING_REAL;
        setting->number = config_setting_get_float(from);
        break;
    case CONFIG_TYPE_STRING:
        setting->type = SETTING_TEXT;
        setting->text = g_strdup(config_setting_get_string(from));
        break;
    default:
        setting->type = config_setting_is_group(from) ? SETTING_GROUP : SETTING_LIST;
        for (int i = 0; i < config_setting_length(from); i++) {
            g_ptr_array_add(setting->children,
                            convert(config_setting_get_elem(from, (unsigned)i), origin));
        }
    }
    return setting;
}

static Setting *refuse(const Origin *origin, int line, const char *problem, SgError *error)
{
    g_autofree char *place = place_of(origin, line);
    error_set(error, SG_INVALID, "%s: %s", place, problem);
    return NULL;
}

static Setting *refuse_syntax(const Origin *origin, const config_t *config, SgError *error)
{
    refuse(origin, config_error_line(config), config_error_text(config), error);
    if (g_str_equal(config_error_text(config), "syntax error")) {
        error_append(error, "; expected KEY = VALUE; with text in double quotes, a list in [ ] "
                            "with commas, and comments that start with #");
    }
    return NULL;
}

static Setting *parse(const char *text, const Origin *origin, SgError *error)
{
    if (strlen(text) > CHAIN_MAX_BYTES) {
        return refuse(origin, 1, CHAIN_TOO_MANY_BYTES, error);
    }
    g_autoptr(GString) clean = g_string_new(NULL);
    int line = 0;
    const char *problem = chain_scan(text, clean, &line);
    if (problem) {
        return refuse(origin, line, problem, error);
    }
    const char *unknown = strstr(clean->str, "\ufffd");
    if (unknown) {
        for (line = 1; unknown > clean->str; unknown--) {
            line += unknown[-1] == '\n';
        }
        return refuse(origin, line,
                      "a letter here is in an unknown code page; save the file as UTF-8", error);
    }
    config_t config;
    config_init(&config);
    Setting *root = config_read_string(&config, clean->str)
                        ? convert(config_root_setting(&config), origin)
                        : refuse_syntax(origin, &config, error);
    config_destroy(&config);
    return root;
}

Setting *chain_text_parse(const char *text, size_t length, const char *name, const char *folder,
                          SgError *error)
{
    g_autoptr(GRefString) shared_folder = folder ? g_ref_string_new(folder) : NULL;
    const Origin origin = {name, shared_folder, true};
    if (!folder) {
        return parse(text, &origin, error);
    }
    g_autofree char *decoded = g_malloc0(SG_TEXT_ROOM(length) + 1);
    SgTextDecoder *decoder = NULL;
    const ptrdiff_t n_decoded = sg_text_decode(&decoder, text, length, true, decoded);
    sg_text_decoder_free(decoder);
    return (ptrdiff_t)strlen(decoded) == n_decoded
               ? parse(decoded, &origin, error)
               : refuse(&origin, 1, "this is not plain text; save it as UTF-8", error);
}

Setting *chain_text_parse_value(const char *key, const char *text, const char *place,
                                SgError *error)
{
    const Origin origin = {place, NULL, false};
    g_autofree char *statement = g_strdup_printf("value = %s;", text);
    g_autoptr(Setting) root = parse(statement, &origin, error);
    if (!root) {
        return NULL;
    }
    if (root->children->len != 1) {
        return refuse(&origin, 1, "this is more than one value", error);
    }
    Setting *value = g_ptr_array_steal_index(root->children, 0);
    g_free(value->name);
    value->name = g_strdup(key);
    return value;
}

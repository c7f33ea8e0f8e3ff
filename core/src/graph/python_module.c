#include "python_module.h"

#include <math.h>
#include <string.h>

static void add_json_text(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; text++) {
        if (g_ascii_iscntrl(*text) || *text == '"' || *text == '\\') {
            g_string_append_printf(out, "\\u%04x", *text);
        } else {
            g_string_append_c(out, *text);
        }
    }
    g_string_append_c(out, '"');
}

/* Each setting becomes [name, place, folder, value]. A group's value is {"keys": [settings]}. */
static void add_json(GString *out, const Setting *setting)
{
    const char *const texts[] = {setting->name, setting->place, setting->folder};
    g_string_append_c(out, '[');
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        add_json_text(out, texts[i] ? texts[i] : "");
        g_string_append_c(out, ',');
    }
    if (setting->type == SETTING_TEXT) {
        add_json_text(out, setting->text);
    } else if (setting->type == SETTING_REAL) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append(out, isfinite(setting->number)
                                 ? g_ascii_formatd(digits, sizeof digits, "%.17e", setting->number)
                             : setting->number > 0 ? "Infinity"
                                                   : "-Infinity");
    } else if (setting->type < SETTING_REAL) {
        g_autofree char *value = setting_format_value(setting);
        g_string_append(out, value);
    } else {
        g_string_append(out, setting->type == SETTING_GROUP ? "{\"keys\":[" : "[");
        for (guint i = 0; i < setting->children->len; i++) {
            g_string_append(out, i ? "," : "");
            add_json(out, setting->children->pdata[i]);
        }
        g_string_append(out, setting->type == SETTING_GROUP ? "]}" : "]");
    }
    g_string_append_c(out, ']');
}

const Plugin *python_module_load(const Setting *settings, SgCatalogue *catalogue, SgError *error)
{
    const Setting *python = setting_python(settings);
    SgPythonLoader *load = catalogue_python_loader(catalogue);
    if (setting_expect(python, SETTING_TEXT, "\"FILE.py:CLASS\", in quotes", error)) {
        return NULL;
    }
    if (!load) {
        error_set(error, SG_INVALID,
                  "%s: module '%s' is written in Python, so the chain needs the sagitta program or "
                  "Python's sagitta.Job",
                  python->place, settings->name);
        return NULL;
    }
    g_autoptr(GString) json = g_string_new(NULL);
    add_json(json, settings);
    const SgPlugin *table = load(json->str, error);
    const Plugin *plugin = table ? catalogue_adopt(catalogue, table, NULL, error) : NULL;
    if (table && !plugin) {
        error_prefix(error, "%s: module '%s': ", python->place, settings->name);
    }
    return plugin;
}

/* Python gets every digit of a number, so accounts must have them too. */
static Setting *keep_digits(Setting *setting)
{
    setting->is_double = true;
    for (guint i = 0; i < setting->children->len; i++) {
        keep_digits(setting->children->pdata[i]);
    }
    return setting;
}

void python_module_resolve(Module *module)
{
    const Setting *python = setting_python(module->settings);
    const bool is_relative =
        python->folder && strstr(python->text, ".py:") && !g_path_is_absolute(python->text);
    g_autofree char *path =
        is_relative ? g_build_filename(python->folder, python->text, NULL) : g_strdup(python->text);
    setting_put(module->resolved, setting_new_text("python", NULL, path));
    for (guint i = 0; i < module->settings->children->len; i++) {
        const Setting *setting = module->settings->children->pdata[i];
        if (!setting_get(module->resolved, setting->name) &&
            !g_str_equal(setting->name, "device")) {
            setting_put(module->resolved, keep_digits(setting_copy(setting)));
        }
    }
}

const char *python_module_name(const Setting *python)
{
    const char *slash = strrchr(python->text, G_DIR_SEPARATOR);
    return slash ? slash + 1 : python->text;
}

char *python_module_file(const Module *module)
{
    const Setting *python = setting_python(module->resolved);
    const char *end = python ? g_strrstr(python->text, ".py:") : NULL;
    return end ? g_strndup(python->text, (size_t)(end - python->text) + strlen(".py")) : NULL;
}

#include "chain.h"

#include "catalogue.h"
#include "chain_text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>

enum { MAX_EXTENDS = 32 };
#define OVERRIDE_PLACE "--set "
/* What a chain file could have as a key. */
#define NAME_PATTERN "(?!(?i:true|false)(\\.|$))[A-Za-z][A-Za-z0-9_-]{0,127}"

/* The files that a chain extends, directly or not, and the size of it all so far. */
typedef struct {
    int depth;
    GStatBuf files[MAX_EXTENDS];
    size_t file_bytes;
    ChainSize size;
} Lineage;

/* A bare name is an installed chain if there is one, so a stray file cannot stand in for it. */
static char *locate(const char *name, const char *folder, SgError *error)
{
    g_autoptr(SgCatalogue) catalogue = sg_catalogue_open();
    const char *const *installed = sg_catalogue_chains(catalogue);
    if (names_contain(installed, name)) {
        return catalogue_chain_path(catalogue, name);
    }
    g_autofree char *path =
        folder && !g_path_is_absolute(name) ? g_build_filename(folder, name, NULL) : g_strdup(name);
    GStatBuf status;
    if (g_stat(path, &status) != 0) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (; *installed; installed++) {
            g_ptr_array_add(names, (void *)*installed);
        }
        error_set(error, SG_INVALID, "'%s' is neither a file nor an installed chain", path);
        error_suggest(error, name, names);
        return NULL;
    }
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) {
        error_set(error, SG_INVALID, "%s is not a chain, which is a text file", path);
        return NULL;
    }
    return g_steal_pointer(&path);
}

static Setting *read_chain_file(const char *path, Lineage *lineage, SgError *error);

static SgStatus add_to_lineage(Lineage *lineage, const char *path, const char *place,
                               SgError *error)
{
    GStatBuf file = {0};
    (void)g_stat(path, &file);
    for (int i = 0; i < lineage->depth; i++) {
        if (lineage->files[i].st_dev == file.st_dev && lineage->files[i].st_ino == file.st_ino) {
            return error_set(error, SG_INVALID, "%s: the chains extend each other in a cycle",
                             place);
        }
    }
    if (lineage->depth == MAX_EXTENDS) {
        return error_set(error, SG_INVALID,
                         "%s: chains extend each other more than %d deep, which is the limit",
                         place, MAX_EXTENDS);
    }
    lineage->files[lineage->depth++] = file;
    return SG_OK;
}

/* Takes `own`, and returns it merged onto what it extends. */
static Setting *extend(Setting *own, Lineage *lineage, SgError *error)
{
    g_autoptr(Setting) changes = own;
    if (!changes || setting_add_size(changes, &lineage->size, error)) {
        return NULL;
    }
    Setting *extends = setting_get(changes, "extends");
    if (!extends) {
        return g_steal_pointer(&changes);
    }
    if (setting_expect(extends, SETTING_TEXT, "a chain's name or path, in quotes", error)) {
        return NULL;
    }
    g_autofree char *path = locate(extends->text, extends->folder, error);
    if (!path) {
        error_prefix(error, "%s: ", extends->place);
        return NULL;
    }
    Setting *base = add_to_lineage(lineage, path, extends->place, error)
                        ? NULL
                        : read_chain_file(path, lineage, error);
    if (base) {
        g_ptr_array_remove(changes->children, extends);
        setting_merge(base, changes);
    }
    return base;
}

/* A pipe does not tell its size, so the limit is checked on the way. */
static SgStatus read_text(const char *path, GString *text, size_t *total, SgError *error)
{
    FILE *file = fopen(path, "rbe");
    char block[4096];
    for (size_t count = sizeof block; file && count == sizeof block && *total <= CHAIN_MAX_BYTES;) {
        count = fread(block, 1, sizeof block, file);
        g_string_append_len(text, block, (gssize)count);
        *total += count;
    }
    const char *problem = !file || ferror(file)      ? g_strerror(errno)
                          : *total > CHAIN_MAX_BYTES ? CHAIN_TOO_MANY_BYTES
                                                     : NULL;
    if (file) {
        (void)fclose(file);
    }
    return problem ? error_set(error, SG_INVALID, "%s: %s", path, problem) : SG_OK;
}

static Setting *read_chain_file(const char *path, Lineage *lineage, SgError *error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (read_text(path, text, &lineage->file_bytes, error)) {
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return extend(chain_text_parse(text->str, text->len, path, folder, error), lineage, error);
}

static SgChain *chain_new(Setting *root)
{
    if (!root) {
        return NULL;
    }
    SgChain *chain = g_new(SgChain, 1);
    *chain = (SgChain){root, g_array_new(FALSE, FALSE, sizeof(ProgramPlugin))};
    return chain;
}

SgChain *sg_chain_open(const char *name_or_path, SgError *error)
{
    g_autofree char *path = locate(name_or_path, NULL, error);
    Lineage lineage = {0};
    return path ? chain_new(read_chain_file(path, &lineage, error)) : NULL;
}

SgChain *sg_chain_parse(const char *text, const char *name, SgError *error)
{
    Lineage lineage = {0};
    Setting *own = chain_text_parse(text, strlen(text), name, NULL, error);
    return chain_new(extend(own, &lineage, error));
}

/* Whatever is not a value in chain syntax, and does not begin like one, is text. */
static Setting *parse_override(const char *key, const char *text, const char *place, SgError *error)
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

static Setting *wrap(Setting *member, const char *name, const char *place)
{
    Setting *group = setting_new(SETTING_GROUP, name, place);
    setting_put(group, member);
    return group;
}

/* A change of plugin drops what a module inherits, but not what was just asked of it. */
static void repeat_overrides(Setting *changes, const Setting *module)
{
    for (guint i = 0; module && module->type == SETTING_GROUP && i < module->children->len; i++) {
        const Setting *earlier = module->children->pdata[i];
        if (g_str_has_prefix(earlier->place, OVERRIDE_PLACE) &&
            !setting_get(changes, earlier->name)) {
            setting_put(changes, setting_copy(earlier));
        }
    }
}

SgStatus sg_chain_set(SgChain *chain, const char *assignment, SgError *error)
{
    g_autofree char *place = g_strdup_printf(OVERRIDE_PLACE "%.200s%s", assignment,
                                             strlen(assignment) > 200 ? "..." : "");
    g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);
    if (g_strv_length(sides) != 2 ||
        !g_regex_match_simple("^(" NAME_PATTERN "\\.)?" NAME_PATTERN "$", g_strstrip(sides[0]),
                              G_REGEX_RAW, 0)) {
        return error_set(error, SG_INVALID, "%s: expected MODULE.KEY=VALUE", place);
    }
    g_auto(GStrv) names = g_strsplit(sides[0], ".", 2);
    Setting *value =
        parse_override(names[1] ? names[1] : names[0], g_strstrip(sides[1]), place, error);
    if (!value) {
        return error->status;
    }
    if (names[1]) {
        Setting *module = wrap(value, names[0], place);
        if (g_str_equal(names[1], "plugin")) {
            repeat_overrides(module, setting_get(setting_get(chain->root, "modules"), names[0]));
        }
        value = wrap(module, "modules", place);
    }
    g_autoptr(Setting) changes = wrap(value, NULL, place);
    setting_merge(chain->root, changes);
    return SG_OK;
}

void sg_chain_add_plugin(SgChain *chain, const SgPlugin *plugin, void *user_data)
{
    const ProgramPlugin entry = {plugin, user_data};
    g_array_append_val(chain->plugins, entry);
}

void sg_chain_close(SgChain *chain)
{
    if (chain) {
        setting_free(chain->root);
        g_array_unref(chain->plugins);
        g_free(chain);
    }
}

/* Replaces module `label` by the one that it is like, with its own settings on top. */
static SgStatus apply_like(Setting *modules, const char *label, guint depth, ChainSize *size,
                           SgError *error)
{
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
        g_autoptr(GPtrArray) labels = g_ptr_array_new();
        for (guint i = 0; i < modules->children->len; i++) {
            g_ptr_array_add(labels, ((Setting *)modules->children->pdata[i])->name);
        }
        error_set(error, SG_INVALID, "%s: there is no module '%s'", like->place, like->text);
        return error_suggest(error, like->text, labels);
    }
    if (apply_like(modules, like->text, depth + 1, size, error)) {
        return error->status;
    }
    if (setting_add_size(setting_get(modules, like->text), size, error)) {
        return error_prefix(error, "%s: with a copy of '%s', from ", like->place, like->text);
    }
    g_autoptr(Setting) own = wrap(setting_copy(module), NULL, module->place);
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
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    for (guint i = 0; i < modules->children->len; i++) {
        g_ptr_array_add(labels, ((Setting *)modules->children->pdata[i])->name);
    }
    bool is_wrong = setting_expect(group, SETTING_GROUP, "a group, in { }", error) ||
                    setting_check_keys(group, labels, "keep_with", error);
    for (guint i = 0; !is_wrong && i < group->children->len; i++) {
        is_wrong = check_labels(group->children->pdata[i], error);
    }
    return is_wrong ? error->status : SG_OK;
}

static SgStatus check_outline(const Setting *root, SgError *error)
{
    static const char *const keys[] = {"modules", "keep",   "keep_with",
                                       "reuse",   "filter", "extends"};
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
        setting_check_keys(root, known, "a chain", error) ||
        setting_expect(modules, SETTING_GROUP, "a group, in { }", error) ||
        check_each(modules, SETTING_GROUP, "a group of settings, in { }", error) ||
        check_labels(setting_get(root, "keep"), error) ||
        check_labels(setting_get(root, "reuse"), error) ||
        check_keep_with(setting_get(root, "keep_with"), modules, error) ||
        (filter && setting_expect(filter, SETTING_TEXT, "a label, in quotes", error));
    return is_wrong ? error->status : SG_OK;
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
        if (apply_like(modules, ((Setting *)modules->children->pdata[i])->name, 0, &size, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&root);
}

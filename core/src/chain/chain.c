#include "chain.h"

#include "chain_text.h"
#include "installation.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>

enum { MAX_EXTENDS = 32 };
/* The names that a chain file may use as keys. */
#define NAME_PATTERN "(?!(?i:true|false)(\\.|$))[A-Za-z][A-Za-z0-9_-]{0,127}"

/* The files that a chain extends, directly or not, and their total size so far. */
typedef struct {
    int depth;
    GStatBuf files[MAX_EXTENDS];
    size_t file_bytes;
    ChainSize size;
    GPtrArray *paths;
} Lineage;

/* A bare name is an installed chain if there is one, so a stray file cannot stand in for it. */
static char *locate(const char *name, const char *folder, SgError *error)
{
    g_autoptr(GHashTable) installed = installed_chains();
    if (g_hash_table_contains(installed, name)) {
        return g_strdup(g_hash_table_lookup(installed, name));
    }
    g_autofree char *path =
        folder && !g_path_is_absolute(name) ? g_build_filename(folder, name, NULL) : g_strdup(name);
    GStatBuf status;
    if (g_stat(path, &status) != 0) {
        g_autoptr(GPtrArray) names = sorted_names(installed);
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

/* A pipe does not tell its size, so the limit is checked while reading. */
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

static SettingOrigin origin_of(const char *folder)
{
    g_autofree char *installed = installed_folder("chains");
    GStatBuf own, theirs;
    const bool is_installed = g_stat(folder, &own) == 0 && g_stat(installed, &theirs) == 0 &&
                              own.st_dev == theirs.st_dev && own.st_ino == theirs.st_ino;
    return is_installed ? FROM_INSTALLED_CHAIN : FROM_OWN_CHAIN;
}

static Setting *read_chain_file(const char *path, Lineage *lineage, SgError *error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (read_text(path, text, &lineage->file_bytes, error)) {
        return NULL;
    }
    g_ptr_array_add(lineage->paths, g_strdup(path));
    g_autofree char *folder = g_path_get_dirname(path);
    Setting *own = chain_text_parse(text->str, text->len, path, folder, error);
    return extend(setting_mark(own, origin_of(folder)), lineage, error);
}

static SgChain *chain_new(Setting *root, GPtrArray *files)
{
    if (!root) {
        return NULL;
    }
    SgChain *chain = g_new(SgChain, 1);
    *chain =
        (SgChain){root, g_array_new(FALSE, FALSE, sizeof(ProgramPlugin)), g_ptr_array_ref(files)};
    return chain;
}

SgChain *sg_chain_open(const char *name_or_path, SgError *error)
{
    g_autofree char *path = locate(name_or_path, NULL, error);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    Lineage lineage = {.paths = files};
    return path ? chain_new(read_chain_file(path, &lineage, error), files) : NULL;
}

SgChain *sg_chain_parse(const char *text, const char *name, SgError *error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    Lineage lineage = {.paths = files};
    Setting *own = chain_text_parse(text, strlen(text), name, NULL, error);
    return chain_new(extend(setting_mark(own, FROM_OWN_CHAIN), &lineage, error), files);
}

/* On the command line, text needs no quotes. What begins like a list or a string must be one. */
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

SgStatus sg_chain_set(SgChain *chain, const char *assignment, SgError *error)
{
    g_autofree char *place =
        g_strdup_printf("--set %.200s%s", assignment, strlen(assignment) > 200 ? "..." : "");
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
        Setting *module = setting_wrap(value, names[0], place);
        if (g_str_equal(names[1], "plugin")) {
            repeat_overrides(module, setting_get(setting_get(chain->root, "modules"), names[0]));
        }
        value = setting_wrap(module, "modules", place);
    }
    g_autoptr(Setting) changes = setting_wrap(value, NULL, place);
    setting_merge(chain->root, setting_mark(changes, FROM_COMMAND));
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
        g_ptr_array_unref(chain->files);
        g_free(chain);
    }
}

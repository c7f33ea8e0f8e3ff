#include "chain.h"

#include "chain_text.h"
#include "installation.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>

enum { MAX_EXTENDS = 32 };

typedef struct {
    dev_t device;
    ino_t inode;
    bool is_merged; /* or else what it extends is still being read */
} ChainFile;

/* A chain, while its files are merged into it one by one. */
typedef struct {
    Setting *root; /* NULL until the first */
    GArray *files; /* ChainFile */
    GPtrArray *paths;
    int depth;
    size_t file_bytes;
    ChainSize size;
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

static SgStatus add_file(Lineage *lineage, const char *path, const char *place, SgError *error);

static SgStatus add_base(Lineage *lineage, const Setting *name, SgError *error)
{
    if (setting_expect(name, SETTING_TEXT, "a chain's name or path, in quotes", error)) {
        return error->status;
    }
    if (lineage->depth == MAX_EXTENDS) {
        return error_set(error, SG_INVALID,
                         "%s: chains extend each other more than %d deep, which is the limit",
                         name->place, MAX_EXTENDS);
    }
    g_autofree char *path = locate(name->text, name->folder, error);
    if (!path) {
        return error_prefix(error, "%s: ", name->place);
    }
    lineage->depth++;
    const SgStatus status = add_file(lineage, path, name->place, error);
    lineage->depth--;
    return status;
}

/* Takes `own`, which is NULL after an error, and merges it after the chains that it extends. */
static SgStatus add_settings(Lineage *lineage, Setting *own, SgError *error)
{
    g_autoptr(Setting) changes = own;
    if (!changes || setting_add_size(changes, &lineage->size, error)) {
        return error->status;
    }
    Setting *extends = setting_get(changes, "extends");
    const bool is_list = extends && extends->type == SETTING_LIST;
    for (guint i = 0; extends && i < (is_list ? extends->children->len : 1); i++) {
        if (add_base(lineage, is_list ? extends->children->pdata[i] : extends, error)) {
            return error->status;
        }
    }
    g_ptr_array_remove(changes->children, extends);
    if (lineage->root) {
        setting_merge(lineage->root, changes);
    } else {
        lineage->root = g_steal_pointer(&changes);
    }
    return SG_OK;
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

/* A file is merged only once, so that two chains with a common base do not undo each other. */
static SgStatus add_file(Lineage *lineage, const char *path, const char *place, SgError *error)
{
    GStatBuf status = {0};
    (void)g_stat(path, &status);
    const guint index = lineage->files->len;
    for (guint i = 0; i < index; i++) {
        const ChainFile *file = &g_array_index(lineage->files, ChainFile, i);
        if (file->device == status.st_dev && file->inode == status.st_ino) {
            return file->is_merged
                       ? SG_OK
                       : error_set(error, SG_INVALID, "%s: the chains extend each other in a cycle",
                                   place);
        }
    }
    g_array_append_vals(lineage->files, &(ChainFile){status.st_dev, status.st_ino}, 1);
    g_ptr_array_add(lineage->paths, g_strdup(path));
    g_autoptr(GString) text = g_string_new(NULL);
    if (read_text(path, text, &lineage->file_bytes, error)) {
        return error->status;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    Setting *own = chain_text_parse(text->str, text->len, path, folder, error);
    const SgStatus result = add_settings(lineage, setting_mark(own, origin_of(folder)), error);
    g_array_index(lineage->files, ChainFile, index).is_merged = true;
    return result;
}

static Lineage lineage_new(void)
{
    return (Lineage){NULL, g_array_new(FALSE, FALSE, sizeof(ChainFile)),
                     g_ptr_array_new_with_free_func(g_free)};
}

/* Takes the lineage. Returns NULL unless `status` is SG_OK. */
static SgChain *chain_new(Lineage *lineage, SgStatus status)
{
    g_array_unref(lineage->files);
    SgChain *chain = g_new(SgChain, 1);
    *chain =
        (SgChain){lineage->root, g_array_new(FALSE, FALSE, sizeof(ProgramPlugin)), lineage->paths};
    if (status != SG_OK) {
        g_clear_pointer(&chain, sg_chain_close);
    }
    return chain;
}

SgChain *sg_chain_open(const char *name_or_path, SgError *error)
{
    g_autofree char *path = locate(name_or_path, NULL, error);
    Lineage lineage = lineage_new();
    return chain_new(&lineage, path ? add_file(&lineage, path, path, error) : error->status);
}

SgChain *sg_chain_parse(const char *text, const char *name, SgError *error)
{
    Setting *own = chain_text_parse(text, strlen(text), name, NULL, error);
    Lineage lineage = lineage_new();
    return chain_new(&lineage, add_settings(&lineage, setting_mark(own, FROM_OWN_CHAIN), error));
}

void sg_chain_add_plugin(SgChain *chain, const SgPlugin *plugin, void *user_data)
{
    const ProgramPlugin entry = {plugin, user_data};
    g_array_append_val(chain->plugins, entry);
}

bool sg_chain_needs_python(const SgChain *chain)
{
    const Setting *modules = setting_get(chain->root, "modules");
    bool needs = false;
    for (guint i = 0; modules && i < modules->children->len; i++) {
        needs |= setting_python(modules->children->pdata[i]) != NULL;
    }
    return needs;
}

void sg_chain_set_python_loader(SgChain *chain, SgPythonLoader *loader)
{
    chain->python_loader = loader;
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

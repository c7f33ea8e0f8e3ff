#include "catalogue.h"

#include "activity.h"
#include "installation.h"
#include "sized.h"
#include "store/checksum.h"
#include "store/product.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct SgCatalogue {
    GHashTable *files;   /* plugin name -> path */
    GHashTable *plugins; /* name -> Plugin, once loaded */
    GPtrArray *plugin_names, *chain_names;
    GPtrArray *memory;
    SgPythonLoader *python_loader;
};

static void *free_later(SgCatalogue *catalogue, void *memory)
{
    g_ptr_array_add(catalogue->memory, memory);
    return memory;
}

SgCatalogue *sg_catalogue_open(void)
{
    SgCatalogue *catalogue = g_new0(SgCatalogue, 1);
    catalogue->memory = g_ptr_array_new_with_free_func(g_free);
    catalogue->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    catalogue->plugins = g_hash_table_new(g_str_hash, g_str_equal);

    const char *search_path = g_getenv("SAGITTA_PLUGIN_PATH");
    g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "", ":", 0);
    for (char **folder = folders; *folder; folder++) {
        if (**folder) {
            list_folder(catalogue->files, *folder, ".so");
        }
    }
    g_autofree char *installed = installed_folder("plugins");
    list_folder(catalogue->files, installed, ".so");
    catalogue->plugin_names = sorted_names(catalogue->files);

    g_autoptr(GHashTable) chains = installed_chains();
    catalogue->chain_names = sorted_names(chains);
    return catalogue;
}

void sg_catalogue_close(SgCatalogue *catalogue)
{
    if (!catalogue) {
        return;
    }
    g_hash_table_unref(catalogue->files);
    g_hash_table_unref(catalogue->plugins);
    g_ptr_array_unref(catalogue->plugin_names);
    g_ptr_array_unref(catalogue->chain_names);
    g_ptr_array_unref(catalogue->memory);
    g_free(catalogue);
}

const char *const *sg_catalogue_plugins(SgCatalogue *catalogue)
{
    return (const char *const *)catalogue->plugin_names->pdata;
}

const char *const *sg_catalogue_chains(SgCatalogue *catalogue)
{
    return (const char *const *)catalogue->chain_names->pdata;
}

bool sg_catalogue_is_users(SgCatalogue *catalogue, const char *name)
{
    const char *path = g_hash_table_lookup(catalogue->files, name);
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autofree char *installed = installed_folder("plugins");
    return path && !g_str_equal(folder, installed);
}

/* Copies a table whose entries begin with a name, which is NULL in the last, to entries of this
 * release's size. */
static void *widen(SgCatalogue *catalogue, const void *table, size_t their_size, size_t our_size,
                   uint32_t *count)
{
    const char *from = table;
    for (*count = 0; from && *(const char *const *)(from + *count * their_size);) {
        ++*count;
    }
    char *to = free_later(catalogue, g_malloc0_n(*count + 1, our_size));
    sized_copy(to, our_size, from, their_size, *count);
    return to;
}

static SgParam *widen_params(SgCatalogue *catalogue, const SgParam *table, size_t their_size)
{
    uint32_t count;
    SgParam *params = widen(catalogue, table, their_size, sizeof(SgParam), &count);
    for (uint32_t i = 0; i < count; i++) {
        if (params[i].type == SG_PARAM_RECORDS) {
            params[i].fields = widen_params(catalogue, params[i].fields, their_size);
        }
    }
    return params;
}

static SgStatus adopt_schemas(SgCatalogue *catalogue, SgPort *ports, SgError *error)
{
    for (SgPort *port = ports; port->name; port++) {
        if (!port->schema) {
            return error_set(error, SG_INVALID, "port %s has no schema", port->name);
        }
        SgSchema *schema = free_later(catalogue, schema_adopt(port->schema, error));
        if (schema && port->rows_of) {
            schema->rows_of = port->rows_of;
        }
        port->schema = schema;
        port->any_schema |= schema && schema_is_open(schema) && g_str_equal(schema->name, "any");
        if (!port->schema || schema_check_names(port->schema, port->columns, error) ||
            schema_check_names(port->schema, port->optional_columns, error)) {
            return error_prefix(error, "port %s: ", port->name);
        }
    }
    return SG_OK;
}

static SgStatus check_role(Plugin *plugin, SgError *error)
{
    const SgPlugin *table = &plugin->table;
    const bool is_producer = (table->produce_cpu || table->produce_batch) && plugin->n_outputs > 0;
    const bool is_source = table->open_source && table->read;
    const bool is_sink = table->open_sink && table->write;
    if (is_producer + is_source + is_sink != 1) {
        return error_set(error, SG_INVALID,
                         "it must have either produce_cpu and an output, or open_source and read, "
                         "or open_sink and write");
    }
    plugin->role = is_source ? PLUGIN_SOURCE : is_sink ? PLUGIN_SINK : PLUGIN_PRODUCER;
    return SG_OK;
}

static SgStatus copy_plugin(SgCatalogue *catalogue, Plugin *plugin, const SgPlugin *table,
                            SgError *error)
{
    if (table->interface_major != SG_INTERFACE_MAJOR ||
        table->interface_minor > SG_INTERFACE_MINOR) {
        return error_set(error, SG_INVALID,
                         "it was built for plugin interface %u.%u, and Sagitta %s has %u.%u",
                         table->interface_major, table->interface_minor, sg_version(),
                         SG_INTERFACE_MAJOR, SG_INTERFACE_MINOR);
    }
    SgPlugin *own = &plugin->table;
    sized_copy(own, sizeof *own, table, table->size, 1);
    if (sized_check("SgPlugin", table->size, sizeof *own, error) ||
        (own->params && sized_check("SgParam", own->param_size, sizeof(SgParam), error)) ||
        ((own->inputs || own->outputs) &&
         sized_check("SgPort", own->port_size, sizeof(SgPort), error))) {
        return error->status;
    }
    own->params = widen_params(catalogue, own->params, own->param_size);
    SgPort *inputs =
        widen(catalogue, own->inputs, own->port_size, sizeof(SgPort), &plugin->n_inputs);
    SgPort *outputs =
        widen(catalogue, own->outputs, own->port_size, sizeof(SgPort), &plugin->n_outputs);
    own->inputs = inputs;
    own->outputs = outputs;
    own->size = sizeof(SgPlugin);
    own->param_size = sizeof(SgParam);
    own->port_size = sizeof(SgPort);
    if (!own->name) {
        return error_set(error, SG_INVALID, "it has no name");
    }
    if (check_role(plugin, error) || adopt_schemas(catalogue, inputs, error) ||
        adopt_schemas(catalogue, outputs, error)) {
        return error->status;
    }
    return SG_OK;
}

Plugin *catalogue_adopt(SgCatalogue *catalogue, const SgPlugin *table, void *user_data,
                        SgError *error)
{
    Plugin *plugin = free_later(catalogue, g_new0(Plugin, 1));
    plugin->user_data = user_data;
    return copy_plugin(catalogue, plugin, table, error) ? NULL : plugin;
}

SgStatus catalogue_add(SgCatalogue *catalogue, const SgPlugin *table, void *user_data,
                       SgError *error)
{
    Plugin *plugin = catalogue_adopt(catalogue, table, user_data, error);
    if (!plugin) {
        return error->status;
    }
    g_hash_table_insert(catalogue->plugins, (void *)plugin->table.name, plugin);
    return SG_OK;
}

void catalogue_set_python_loader(SgCatalogue *catalogue, SgPythonLoader *loader)
{
    catalogue->python_loader = loader;
}

SgPythonLoader *catalogue_python_loader(const SgCatalogue *catalogue)
{
    return catalogue->python_loader;
}

/* The dynamic loader would die of SIGBUS on a library that a copy or a full disk has cut short. */
static SgStatus check_file(const char *path, SgError *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return error_set(error, SG_INVALID, "it is not a shared library, nor even a plain file");
    }
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_set(error, SG_INVALID, "it cannot be read: %s", g_strerror(errno));
    }
    ElfW(Ehdr) header;
    const bool is_library = fread(&header, sizeof header, 1, file) == 1 &&
                            memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_DYN;
    (void)fclose(file);
    if (!is_library) {
        return error_set(error, SG_INVALID, "it is not a shared library; link it with -shared");
    }
    /* Linkers put the table of sections last. dlopen reports a 32/64-bit mismatch itself. */
    const uint64_t size = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    if (header.e_ehsize == sizeof header && size > (uint64_t)status.st_size) {
        return error_set(error, SG_INVALID, "it is cut short, at %jd of %ju bytes",
                         (intmax_t)status.st_size, (uintmax_t)size);
    }
    return SG_OK;
}

/* dlerror() begins with the file at fault: the plugin, or a library that it needs. */
static SgStatus refuse_library(const char *path, const char *message, SgError *error)
{
    static const char undefined[] = "undefined symbol: ";
    g_autofree char *own = g_strconcat(path, ": ", NULL);
    if (!g_str_has_prefix(message, own)) {
        return error_set(error, SG_INVALID, "a library that it needs does not load: %s", message);
    }
    message += strlen(own);
    if (g_str_has_prefix(message, undefined)) {
        return error_set(error, SG_INVALID,
                         "it uses the undefined symbol %s; link it with the file or library that "
                         "has it",
                         message + strlen(undefined));
    }
    return error_set(error, SG_INVALID, "%s", message);
}

static SgStatus load_file(SgCatalogue *catalogue, const char *name, const char *path,
                          SgError *error)
{
    if (check_file(path, error)) {
        return error->status;
    }
    NOTE_ACTIVITY(name, NULL, "loading", path);
    /* Never unloaded: the CUDA runtime inside a plugin leaves callbacks behind. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) {
        return refuse_library(path, dlerror(), error);
    }
    const SgPlugin *(*describe)(void) = (const SgPlugin *(*)(void))dlsym(library, "sg_plugin");
    const SgPlugin *table = describe ? describe() : NULL;
    dlclose(library);
    if (!table) {
        return error_set(error, SG_INVALID, "it lacks the symbol sg_plugin; see SG_PLUGIN");
    }
    if (table->interface_major == SG_INTERFACE_MAJOR && g_strcmp0(table->name, name) != 0) {
        return error_set(
            error, SG_INVALID,
            "it calls itself '%s', unlike its file; make .name \"%s\", or rename the file",
            table->name ? table->name : "", name);
    }
    if (catalogue_add(catalogue, table, NULL, error)) {
        return error->status;
    }
    Plugin *plugin = g_hash_table_lookup(catalogue->plugins, name);
    if (!plugin->table.source_checksum) {
        plugin->table.source_checksum =
            free_later(catalogue, g_strdup_printf("file %016" PRIx64, checksum_file(path)));
    }
    return SG_OK;
}

bool plugin_takes_path(const Plugin *plugin, const char *param)
{
    const SgParam *found = plugin->table.params;
    while (found->name && !g_str_equal(found->name, param)) {
        found++;
    }
    return found->is_path;
}

const Plugin *catalogue_load(SgCatalogue *catalogue, const char *name, SgError *error)
{
    if (!g_hash_table_contains(catalogue->plugins, name)) {
        const char *path = g_hash_table_lookup(catalogue->files, name);
        if (!path) {
            error_set(error, SG_INVALID, "no plugin '%s' is installed or in SAGITTA_PLUGIN_PATH",
                      name);
            error_suggest(error, name, catalogue->plugin_names);
        } else if (load_file(catalogue, name, path, error)) {
            error_prefix(error, "cannot load plugin %s: ", path);
        }
    }
    return g_hash_table_lookup(catalogue->plugins, name);
}

const SgPlugin *sg_catalogue_plugin(SgCatalogue *catalogue, const char *name, SgError *error)
{
    const Plugin *plugin = catalogue_load(catalogue, name, error);
    return plugin ? &plugin->table : NULL;
}

const Plugin *catalogue_recognise(SgCatalogue *catalogue, PluginRole role, const char *path,
                                  SgError *error)
{
    g_autoptr(GString) tried = g_string_new(NULL);
    g_autoptr(GString) unloadable = g_string_new(NULL);
    const Plugin *best = NULL;
    int32_t best_score = 0;
    for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
        SgError rejection;
        const Plugin *plugin = catalogue_load(catalogue, *name, &rejection);
        if (!plugin) {
            g_string_append_printf(unloadable, "\n  %s", rejection.message);
        } else if (plugin->role == role && plugin->table.recognise) {
            NOTE_ACTIVITY(*name, NULL, "reading", path);
            const int32_t score = plugin->table.recognise(path);
            g_string_append_printf(tried, "%s%s", tried->len ? ", " : "", *name);
            best = score > best_score ? plugin : best;
            best_score = MAX(score, best_score);
        }
    }
    if (!best) {
        error_set(error, SG_INVALID, "%s: none of the %s (%s) knows this format%s", path,
                  role == PLUGIN_SOURCE ? "readers" : "writers", tried->str, unloadable->str);
    }
    return best;
}

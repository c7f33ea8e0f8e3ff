/* Finding and loading plugins. */
#ifndef CORE_GRAPH_CATALOGUE_H
#define CORE_GRAPH_CATALOGUE_H

#include "error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SgCatalogue, sg_catalogue_close)

typedef enum { PLUGIN_PRODUCER, PLUGIN_SOURCE, PLUGIN_SINK } PluginRole;

/* A plugin's tables, checked, and copied into this release's structs. None of them is NULL. */
typedef struct {
    SgPlugin table;
    PluginRole role;
    uint32_t n_inputs, n_outputs;
    void *user_data;
} Plugin;

bool plugin_takes_path(const Plugin *plugin, const char *param);

const Plugin *catalogue_load(SgCatalogue *catalogue, const char *name, SgError *error);
SgStatus catalogue_add(SgCatalogue *catalogue, const SgPlugin *table, void *user_data,
                       SgError *error);
/* Checks and copies a plugin that belongs to one module, and so is not found by its name. */
Plugin *catalogue_adopt(SgCatalogue *catalogue, const SgPlugin *table, void *user_data,
                        SgError *error);
void catalogue_set_python_loader(SgCatalogue *catalogue, SgPythonLoader *loader);
SgPythonLoader *catalogue_python_loader(const SgCatalogue *catalogue);
/* The source or sink that knows `path` best. */
const Plugin *catalogue_recognise(SgCatalogue *catalogue, PluginRole role, const char *path,
                                  SgError *error);

#endif

#include "file_paths.h"

#include <string.h>

char *path_of_stream(const char *output, const char *name)
{
    const char *slash = strrchr(output, '/');
    const char *file = slash ? slash + 1 : output;
    const char *dot = strrchr(file, '.');
    const char *end = dot && dot > file ? dot : file + strlen(file);
    return g_strdup_printf("%.*s.%s%s", (int)(end - output), output, name, end);
}

char *path_from(const char *folder, const char *path)
{
    /* A user's own reader or writer may take a URL. */
    const bool is_relative = *path && !g_path_is_absolute(path) && !strstr(path, "://");
    return folder && is_relative ? g_build_filename(folder, path, NULL) : g_strdup(path);
}

static void add_paths(const SgParam *params, char *values, GPtrArray *members)
{
    for (const SgParam *param = params; param->name; param++) {
        void *member = values + param->offset;
        if (param->type == SG_PARAM_STRING && param->is_path && **(char **)member) {
            g_ptr_array_add(members, member);
        }
        const SgRecords *records = member;
        for (size_t i = 0; param->type == SG_PARAM_RECORDS && i < records->count; i++) {
            add_paths(param->fields, (char *)records->values + i * param->record_size, members);
        }
    }
}

GPtrArray *module_paths(const Module *module)
{
    GPtrArray *members = g_ptr_array_new();
    add_paths(module->plugin->table.params, module->state[HOST], members);
    return members;
}

void module_start_paths_from(Module *module, const char *folder)
{
    g_autoptr(GPtrArray) members = module_paths(module);
    for (guint i = 0; i < members->len; i++) {
        char **path = members->pdata[i];
        *path = path_from(folder, *path);
        g_ptr_array_add(module->memory, *path);
    }
}

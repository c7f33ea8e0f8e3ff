#include "installation.h"

#include <sagitta/sagitta.h>

#include <dlfcn.h>

const char *sg_version(void)
{
    return PACKAGE_VERSION;
}

char *installed_folder(const char *name)
{
    static const char marker;
    Dl_info library;
    g_autofree char *path = dladdr(&marker, &library) ? realpath(library.dli_fname, NULL) : NULL;
    g_autofree char *home = g_path_get_dirname(path ? path : G_DIR_SEPARATOR_S);
    return g_build_filename(home, "sagitta", name, NULL);
}

void list_folder(GHashTable *files, const char *folder, const char *suffix)
{
    g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
    for (const char *file; directory && (file = g_dir_read_name(directory));) {
        if (g_str_has_suffix(file, suffix)) {
            g_autofree char *name = g_strndup(file, strlen(file) - strlen(suffix));
            if (!g_hash_table_contains(files, name)) {
                g_hash_table_insert(files, g_strdup(name), g_build_filename(folder, file, NULL));
            }
        }
    }
}

int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *sorted_names(GHashTable *table)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_texts);
    g_ptr_array_add(names, NULL);
    names->len--;
    return names;
}

GHashTable *installed_chains(void)
{
    GHashTable *chains = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *folder = installed_folder("chains");
    list_folder(chains, folder, ".cfg");
    return chains;
}

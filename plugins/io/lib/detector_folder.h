/* Where a reader of tables looks for the detector's files. */
#ifndef PLUGINS_IO_LIB_DETECTOR_FOLDER_H
#define PLUGINS_IO_LIB_DETECTOR_FOLDER_H

#include "plugins/io/lib/csv.h"

/* The folder of a path, which is the path itself if it is one; to be freed. */
static inline char *folder_of(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? g_strdup(path) : g_path_get_dirname(path);
}

/* The folder of --conditions if that has `name`, packed or not, and else the input's; to be freed.
 */
static inline char *detector_folder(const SgSourceRequest *request, const char *name)
{
    g_autofree char *folder = request->conditions ? folder_of(request->conditions) : NULL;
    g_autofree char *file = folder ? csv_find(folder, name) : NULL;
    return file ? g_steal_pointer(&folder) : folder_of(request->path);
}

#endif

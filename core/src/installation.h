/* The files that are installed beside the library. */
#ifndef CORE_INSTALLATION_H
#define CORE_INSTALLATION_H

#include <glib.h>

/* The path of the installed folder "plugins" or "chains", to be freed. */
char *installed_folder(const char *name);
/* Adds the folder's files that end in `suffix` to a table from name to path, which owns its
 * texts. A name that is there already keeps its path. */
void list_folder(GHashTable *files, const char *folder, const char *suffix);
/* Compares pointers to texts, for sorting. */
int compare_texts(const void *a, const void *b);
/* Copies of a table's keys, sorted, with a NULL behind the array's length. */
GPtrArray *sorted_names(GHashTable *table);
/* The installed chains, as a table from name to path. */
GHashTable *installed_chains(void);

#endif

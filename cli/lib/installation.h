/* Where the running program's own files are, wherever they were moved. */
#ifndef CLI_INSTALLATION_H
#define CLI_INSTALLATION_H

#include "cli/cli.h"

/* What configure decided. */
typedef struct {
    const char *includedir_from_libdir, *docdir_from_libdir;
    const char *cflags, *nvccflags; /* for the same bits on every device */
} Configuration;
extern const Configuration configuration;

/* For a process that is Python's, and so cannot tell where the program is. */
void installation_set_program(const char *path);

/* What these return is to be freed. */
char *library_folder(void);
char *installed_program(void);
/* The folder `name` among the plugins and chains. */
char *installed_folder(const char *name);

#endif

/* A chain: its files merged, and the user's overrides. */
#ifndef CORE_CHAIN_CHAIN_H
#define CORE_CHAIN_CHAIN_H

#include "setting.h"

typedef struct {
    const SgPlugin *plugin;
    void *user_data;
} ProgramPlugin;

struct SgChain {
    Setting *root;
    GArray *plugins;  /* ProgramPlugin */
    GPtrArray *files; /* the paths of those that it was read from */
    SgPythonLoader *python_loader;
};

/* Whether this is a key at the top of a chain. */
bool chain_has_key(const char *name);
/* A checked copy of the settings: `modules` is a group of groups without `like`, and
 * `keep` and `filter`, if present, hold labels. */
Setting *chain_resolve(const SgChain *chain, SgError *error);

#endif

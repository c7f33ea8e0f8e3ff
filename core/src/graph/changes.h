/* A chain's `changes`: from which event on each holds, and what it sets in the modules. The menu
 * reads what it sets in the paths. */
#ifndef CORE_GRAPH_CHANGES_H
#define CORE_GRAPH_CHANGES_H

#include "module.h"

typedef enum { BY_ID, BY_SOURCE_ID, N_NUMBERINGS } Numbering;

typedef struct {
    Setting *list;                /* with the modules' values as they were resolved */
    GArray *starts[N_NUMBERINGS]; /* uint64_t, rising */
    GArray *n_by_id;              /* uint32_t: how many of the first n changes go by id */
    GPtrArray *paths;             /* of the files that they name */
} Changes;

/* Checks them, and gives each of the `producers` its own. The settings must outlast them. */
Changes *changes_new(const Setting *settings, const GPtrArray *producers, SgCatalogue *catalogue,
                     SgError *error);
void changes_free(Changes *changes);
/* How many of the changes hold for an event. Fails if one holds before an earlier one does. */
SgStatus changes_count(const Changes *changes, uint64_t id, uint64_t source_id, uint32_t *n_changes,
                       SgError *error);
/* Puts the place of the last of `n_changes`, if there are any, in front of the message. */
SgStatus changes_blame(const Changes *changes, uint32_t n_changes, SgError *error);
/* Adds them to a resolved chain, as far as they concern its modules and paths. */
void changes_format(const Changes *changes, Setting *root);

/* How many of the first `n_changes` set something in the module. */
guint module_count_changes(const Module *module, uint32_t n_changes);
/* The module's settings after so many of its own changes, for the caller to free. */
Setting *module_changed_settings(const Module *module, guint n_own_changes);

#endif

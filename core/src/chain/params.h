/* Filling a module's struct from its settings, as its plugin's parameter table says. */
#ifndef CORE_CHAIN_PARAMS_H
#define CORE_CHAIN_PARAMS_H

#include "setting.h"

/* Checks and stores each parameter of `given`, a group that may have other keys too. `resolved`
 * receives every parameter, defaults included, and `memory` the lists and strings. */
SgStatus params_fill(const SgParam *params, const Setting *given, void *target, Setting *resolved,
                     GPtrArray *memory, SgError *error);
/* Applies the overrides that wait in a module's settings, to a default list if need be. */
SgStatus params_apply_overrides(const SgParam *params, Setting *given, SgError *error);
void params_add_names(const SgParam *params, GPtrArray *names);
/* The bytes that a filled list parameter points to; 0 for any other kind. */
size_t params_list_size(const SgParam *param, const void *target);

#endif

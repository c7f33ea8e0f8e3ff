/* --set: a value, and the path to where it goes, as in doublets.pairs[0].dphi_max. */
#ifndef CORE_CHAIN_OVERRIDE_H
#define CORE_CHAIN_OVERRIDE_H

#include "setting.h"

/* An override of an element waits in its module, under its path as its name, while the list is not
 * there: it may be a plugin's default, or come through `like`. */
bool override_is_waiting(const Setting *setting);
/* Puts a copy of such an override where its path leads, from `group`. */
SgStatus override_apply(Setting *group, const Setting *override, SgError *error);

#endif

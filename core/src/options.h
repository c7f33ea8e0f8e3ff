/* A caller's options, as a job uses them. */
#ifndef CORE_OPTIONS_H
#define CORE_OPTIONS_H

#include "error.h"

/* Checks them, and makes a shallow copy in this release's layout, with what their mode implies. */
SgStatus options_adopt(SgOptions *own, const SgOptions *given, SgError *error);

#endif

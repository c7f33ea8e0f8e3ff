/* A plugin or program that was built against an earlier release has shorter structs. The core works
 * on copies of its own size, in which the newer fields are zero. */
#ifndef CORE_SIZED_H
#define CORE_SIZED_H

#include "error.h"

/* Fails if `their_size` was never set, or is that of a later release. `type` names the struct. */
SgStatus sized_check(const char *type, size_t their_size, size_t our_size, SgError *error);
/* Copies an array of `count` structs. */
void sized_copy(void *to, size_t our_size, const void *from, size_t their_size, size_t count);

#endif

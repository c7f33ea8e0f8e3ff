/* From chain text to settings, through libconfig and around its traps. */
#ifndef CORE_CHAIN_CHAIN_TEXT_H
#define CORE_CHAIN_CHAIN_TEXT_H

#include "setting.h"

/* A group of everything in the text, which is UTF-8, or UTF-16 with its mark, and is followed by a
 * NUL. Places read "name:line". */
Setting *chain_text_parse(const char *text, size_t length, const char *name, const char *folder,
                          SgError *error);
/* One value, named `key`, with `place` for all its parts. */
Setting *chain_text_parse_value(const char *key, const char *text, const char *place,
                                SgError *error);

#endif

/* From chain text to settings, through libconfig. */
#ifndef CORE_CHAIN_CHAIN_TEXT_H
#define CORE_CHAIN_CHAIN_TEXT_H

#include "setting.h"

/* A group of everything in the text, which is followed by a NUL. With a `folder` it is the bytes of
 * a file there, and is decoded first. Settings give their place as "name:line". */
Setting *chain_text_parse(const char *text, size_t length, const char *name, const char *folder,
                          SgError *error);
/* One value, named `key`, with `place` for all its parts. */
Setting *chain_text_parse_value(const char *key, const char *text, const char *place,
                                SgError *error);

#endif

/* Filling an SgError, and the helpful parts of messages. */
#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include <sagitta/sagitta.h>

#include <glib.h>

/* These return the error's status, so that a caller can return them. */
G_GNUC_PRINTF(3, 4) SgStatus error_set(SgError *error, SgStatus status, const char *format, ...);
G_GNUC_PRINTF(2, 3) SgStatus error_prefix(SgError *error, const char *format, ...);
G_GNUC_PRINTF(2, 3) SgStatus error_append(SgError *error, const char *format, ...);

/* Appends the one of the valid `names` (const char *) that is nearest to `wrong`, and lists them
 * if it is not a likely typing slip. */
SgStatus error_suggest(SgError *error, const char *wrong, const GPtrArray *names);

/* Whether `wrong` is one of the `names` but for a likely typing slip. */
bool is_typing_slip(const char *wrong, const GPtrArray *names);

/* Whether a list ended by NULL, or a NULL list, has `name`. */
bool names_contain(const char *const *names, const char *name);

#endif

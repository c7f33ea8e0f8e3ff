/* Rewrites chain text so that libconfig reads what the user meant, on the same lines. It refuses
 * text that libconfig would misread, parse slowly, or reject without saying why. */
#ifndef CORE_CHAIN_CHAIN_SCAN_H
#define CORE_CHAIN_CHAIN_SCAN_H

#include <glib.h>

/* Appends to `out`, and returns NULL; or returns what is wrong, and its `line`. */
const char *chain_scan(const char *text, GString *out, int *line);

#endif

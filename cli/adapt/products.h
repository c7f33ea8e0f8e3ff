/* A job's products, as typed views. */
#ifndef CLI_ADAPT_PRODUCTS_H
#define CLI_ADAPT_PRODUCTS_H

#include "cli/cli.h"

/* These fill a read-only view of `schema`, in which a column that the product lacks is NULL. They
 * return false if there is no product of that label. */
bool view_condition(const SgReport *report, const char *label, const SgSchema *schema, void *view);
/* For a batch of one event. */
bool view_kept(const SgBatch *batch, const char *label, const SgSchema *schema, void *view);

#endif

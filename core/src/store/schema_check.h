/* Runs the physical check that a schema declares; see SgSchema. */
#ifndef CORE_STORE_SCHEMA_CHECK_H
#define CORE_STORE_SCHEMA_CHECK_H

#include "table.h"

/* The table of that label which goes with the one being checked, or NULL. */
typedef const Table *FindTable(const void *context, const char *label);

/* Gives the product the check of `schema`, which a plugin uses it as, unless it has one or its
 * source has checked it. The conditions that the check needs are looked up in the job's `products`,
 * and then in those `offered` by the input, which may be NULL. */
void schema_check_attach(Product *product, const SgSchema *schema, const GPtrArray *products,
                         const GPtrArray *offered);
/* Passes if the product has no check. The event's numbers must be finite. Any thread may call it.
 */
SgStatus schema_check_event(const Table *table, uint32_t event, FindTable *find,
                            const void *context, SgError *error);

#endif

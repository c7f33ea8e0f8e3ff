/* The accounts of an input's products. */
#ifndef CORE_GRAPH_STORED_ACCOUNTS_H
#define CORE_GRAPH_STORED_ACCOUNTS_H

#include "account.h"

/* Gives each product the account that the input stores, or else that of its reader. Several inputs
 * may be added in turn. `provenance` is NULL unless the input is an event file. */
SgStatus accounts_add_input(Accounts *accounts, const Module *reader, const GPtrArray *products,
                            const SgProvenance *provenance, SgCatalogue *catalogue, SgError *error);

#endif

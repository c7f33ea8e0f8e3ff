/* A module's declare(): choosing the columns of its SgAny ports. */
#ifndef CORE_GRAPH_DECLARE_H
#define CORE_GRAPH_DECLARE_H

#include "module.h"

/* Call it once the inputs are bound. It gives each SgAny wire a port of its own, whose schema lists
 * the chosen columns, and binds those of the inputs. */
SgStatus module_declare(Module *module, SgError *error);

#endif

#ifndef PLUGINS_TRACKING_LIB_BENDING_FIELD_H
#define PLUGINS_TRACKING_LIB_BENDING_FIELD_H

#include "plugins/lib/row_count.h"

#include <sagitta/schemas/geometry.h>

/* For a plugin that turns curvatures around the beam into momenta. */
static inline SgStatus check_bending_field(SgCall *call, const SgFieldIn *field)
{
    if (check_row_count(call, "field", field->rows, 1)) {
        return call->status;
    }
    return field->tesla[0] != 0.0f ? SG_OK
                                   : sg_fail(call, "the field along z is 0, so tracks have no pT; "
                                                   "the plugin `telescope` does without it");
}

#endif

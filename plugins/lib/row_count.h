#ifndef PLUGINS_LIB_ROW_COUNT_H
#define PLUGINS_LIB_ROW_COUNT_H

#include <sagitta/plugin.h>

/* Fails unless a condition has the number of rows that it should. */
static inline SgStatus check_row_count(SgCall *call, const char *name, SgRows rows,
                                       uint32_t expected)
{
    return rows.count == expected
               ? SG_OK
               : sg_fail(call, "%s has %u rows instead of %u", name, rows.count, expected);
}

#endif

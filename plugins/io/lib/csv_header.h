/* Finds a table's header, below any title, and with it the separator. */
#ifndef PLUGINS_IO_LIB_CSV_HEADER_H
#define PLUGINS_IO_LIB_CSV_HEADER_H

#include "plugins/io/lib/csv_rows.h"

/* Moves to the first row that has all the `required` names. On failure, `rows->line` is the line to
 * blame, or 0. */
bool csv_header_find(CsvRows *rows, const char *const *required, char *separator, GError **error);

#endif

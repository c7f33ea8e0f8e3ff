/* What a field of the header may mean: its name, however it is spelt, and its unit. */
#ifndef PLUGINS_IO_LIB_CSV_NAMES_H
#define PLUGINS_IO_LIB_CSV_NAMES_H

#include "plugins/io/lib/csv_rows.h"

enum { CSV_MAX_NAME = 64 };

/* What the decoder puts for a byte that is not UTF-8, such as a Windows code page's micro sign. */
#define CSV_LOST_LETTER "\ufffd"

/* Each is in lower case, without spaces or punctuation. "Var X (mm^2)" has the whole "varxmm2",
 * the stem "varx" and the unit "mm2"; so have "var_x_mm2" and "var_x / mm2". */
typedef struct {
    char whole[CSV_MAX_NAME], stem[CSV_MAX_NAME], unit[CSV_MAX_NAME];
} CsvName;

CsvName csv_name_parse(const char *begin, const char *end);
CsvName csv_name_of(const char *text);

/* Whether the whole of `name` matches a regular expression. False if that is NULL. */
bool csv_name_matches(const char *name, const char *pattern);
/* Whether `name` is `wanted` shortened, extended, reordered or mistyped. */
bool csv_name_resembles(const char *name, const char *wanted);
/* Gives the power of ten that turns one unit into the other. False unless both are known, and
 * measure the same thing. */
bool csv_unit_power(const char *from, const char *to, int *power);

#endif

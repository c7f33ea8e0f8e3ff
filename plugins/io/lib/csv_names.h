/* What a field of the header may mean: its name, however it is spelt, and its unit. */
#ifndef PLUGINS_IO_LIB_CSV_NAMES_H
#define PLUGINS_IO_LIB_CSV_NAMES_H

#include "plugins/io/lib/csv_rows.h"

enum { CSV_MAX_NAME = 64 };

/* The spellings of the column `event`, as a pattern for csv_name_matches(). */
#define EVENT_NAMES "i?(event|evnt|evt|ev)(id|no|nr|nb|num|number|index|idx)?"
/* An event's number is often unique only within one of these. */
#define RUN_NAMES                                                                                  \
    "i?(run|lumi|lumiblock|luminosityblock|lumisection|ls|spill|file)(id|no|nr|num|number)?"
/* Columns that are not read, but may tell events apart, and so may not change within one. */
#define EVENT_LIKE_NAMES                                                                           \
    ".*(event|evt|evnt).*|[in]?ev(id|no|nr|num)?|eid|" RUN_NAMES                                   \
    "|i?(entry|frame|trig|trigger|l1a?|bx|bc|(bunch)?crossing|orbit|shot|shower|batch|readout"     \
    "|time(frame|slice))(id|no|nr|num|number|index)?"                                              \
    "|(collision|interaction)(id|no|nr|num|number|index)"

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

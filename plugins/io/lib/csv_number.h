/* Decimal numbers, read the same way in every locale. */
#ifndef PLUGINS_IO_LIB_CSV_NUMBER_H
#define PLUGINS_IO_LIB_CSV_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* The value is digits * 10^exponent. */
typedef struct {
    uint64_t digits;
    int32_t exponent;
    int32_t n_dropped; /* digits of the text that did not fit */
    bool is_negative;
    bool is_inexact; /* it has more significant digits than `digits` holds */
    bool has_exponent;
    char mark;               /* the decimal point or comma, or 0 */
    const char *begin, *end; /* the text after the sign */
} CsvNumber;

/* False unless the whole text is one number, without thousands separators. */
bool csv_number_parse(const char *begin, const char *end, CsvNumber *number);
/* Correctly rounded; infinite if it is too large. */
double csv_number_to_double(const CsvNumber *number);
/* Gives the magnitude of a whole number and returns NULL, or else returns what is wrong with it. */
const char *csv_number_to_whole(const CsvNumber *number, uint64_t *magnitude);

#endif

/* Streams a table of numbers from CSV text, as programs and spreadsheets save it (doc/formats.md).
 *
 * The first error sticks: later calls do nothing and return 0, so a loop needs one check.
 *
 *     g_autoptr(Csv) csv = csv_open(path, SG_NAMES("cell", "energy"));
 *     const int energy = csv_column(csv, "energy");
 *     while (csv_next(csv)) {
 *         sum += csv_float(csv, energy);
 *     }
 *     return csv_error(csv) ? sg_fail(call, "%s", csv_error(csv)) : SG_OK; */
#ifndef PLUGINS_IO_LIB_CSV_H
#define PLUGINS_IO_LIB_CSV_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CSV_ABSENT (-1)

typedef struct Csv Csv;

/* The header is the first row that has all the `required` names, a list ended by NULL. Names match
 * whatever their case, spaces, hyphens and underscores. Never returns NULL. */
Csv *csv_open(const char *path, const char *const *required);
void csv_close(Csv *csv);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Csv, csv_close)

/* Whether csv_open() would find its header: for a source's recognise(). */
bool csv_has_columns(const char *path, const char *const *required);
/* The path, to be freed, of `name` or else `name`.gz in a folder, in any letter case; or NULL. */
char *csv_find(const char *folder, const char *name);

/* The first error, naming file, line and column; or NULL. */
const char *csv_error(const Csv *csv);
/* The column of that name, or CSV_ABSENT. Two of them are an error. */
int csv_column(Csv *csv, const char *name);
/* Moves to the next row that is not blank. False at the end, and after an error. */
bool csv_next(Csv *csv);
/* The line on which the present row begins, from 1. */
uint64_t csv_line(const Csv *csv);
/* The share of the file that has been read. */
double csv_progress(const Csv *csv);

/* True for an empty field, and for the column CSV_ABSENT. */
bool csv_is_blank(const Csv *csv, int column);
/* Fields of the present row. Anything but a finite number in range is an error. Integers are exact,
 * and may be written as 12.0 or 1.2e1. */
double csv_double(Csv *csv, int column);
float csv_float(Csv *csv, int column);
int64_t csv_integer(Csv *csv, int column, int64_t min, int64_t max);
uint64_t csv_unsigned(Csv *csv, int column);

/* Raises the caller's own error about a field of the present row, or the row if CSV_ABSENT. */
G_GNUC_PRINTF(3, 4) void csv_reject(Csv *csv, int column, const char *format, ...);
/* Likewise, for an error that the following rows cannot be read after. */
G_GNUC_PRINTF(3, 4) void csv_fail(Csv *csv, int column, const char *format, ...);
/* If the error is only about the present row's values, clears it and returns it, to be freed. */
char *csv_take_row_error(Csv *csv);

#endif

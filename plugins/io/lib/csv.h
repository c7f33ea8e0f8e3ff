/* Streams a table of numbers from CSV text, as programs and spreadsheets save it (doc/formats.md).
 *
 * The first error sticks: later calls do nothing and return 0, so a loop needs one check.
 *
 *     g_autoptr(Csv) csv = csv_open(path, SG_NAMES("cell", "energy"));
 *     const int energy = csv_column(csv, "energy", .unit = "GeV");
 *     while (csv_next(csv)) {
 *         sum += csv_float(csv, energy);
 *     }
 *     return csv_status(csv, call); */
#ifndef PLUGINS_IO_LIB_CSV_H
#define PLUGINS_IO_LIB_CSV_H

#include <sagitta/plugin.h>

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CSV_ABSENT (-1)

typedef struct Csv Csv;

/* A column that a reader uses. The texts must last as long as the table is open. Patterns are
 * regular expressions for a whole name, in lower case and without spaces, punctuation or unit. */
typedef struct {
    const char *name;
    const char *unit; /* of the numbers that the reader gets, and of a column that names none */
    const char *also; /* other names that surely mean the same */
    const char *like; /* names that may mean the same, besides those that look like `name` */
} CsvWanted;

/* The header is the first row that has all the `required` names, a list ended by NULL. Names match
 * whatever their case, punctuation and unit. Never returns NULL. */
Csv *csv_open(const char *path, const char *const *required);
void csv_close(Csv *csv);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Csv, csv_close)

/* Whether csv_open() would find its header: for a source's recognise(). */
bool csv_has_columns(const char *path, const char *const *required);
/* The path, to be freed, of `name` or else `name`.gz in a folder, in any letter case; or NULL. */
char *csv_find(const char *folder, const char *name);

/* The first error, naming file, line and column; or NULL. */
const char *csv_error(const Csv *csv);
/* Fails the call with that error, if there is one, and returns the call's status. */
SgStatus csv_status(const Csv *csv, SgCall *call);

/* Ask for every column before the first csv_next(). That refuses a table in which a wanted column
 * is absent and an unread one may be meant as it. */

/* The column, or CSV_ABSENT; the arguments are the fields of a CsvWanted. Two are an error. */
#define csv_column(csv, ...) csv_find_column(csv, &(const CsvWanted){__VA_ARGS__})
int csv_find_column(Csv *csv, const CsvWanted *wanted);
/* Declares unread columns harmless, by a pattern. */
void csv_ignore(Csv *csv, const char *pattern);
/* Makes any other unread column an error: for a table that people type, whose names may be off. */
void csv_expect_no_others(Csv *csv);
/* The column that numbers the events, or CSV_ABSENT. If another column that may number them, such
 * as `run`, changes within an event, that is an error. */
int csv_event_column(Csv *csv);
/* Makes it an error if any such column changes. */
void csv_expect_one_event(Csv *csv);
/* Whether the header gives the column's unit. */
bool csv_has_unit(const Csv *csv, int column);

/* Moves to the next row that is not blank. False at the end, and after an error. */
bool csv_next(Csv *csv);
/* The line on which the present row begins, from 1. */
uint64_t csv_line(const Csv *csv);
/* The share of the file that has been read. */
double csv_progress(const Csv *csv);

/* True for an empty field, and for the column CSV_ABSENT. */
bool csv_is_blank(const Csv *csv, int column);
/* A field as it stands, which is not ended by a zero. It lasts until the next row. */
const char *csv_text(const Csv *csv, int column, size_t *length);
/* Fields of the present row. Anything but a finite number in range is an error. Integers are exact,
 * and may be written as 12.0 or 1.2e1. */
double csv_double(Csv *csv, int column);
float csv_float(Csv *csv, int column);
int64_t csv_integer(Csv *csv, int column, int64_t min, int64_t max);
uint64_t csv_unsigned(Csv *csv, int column);
/* The 64 bits of an integer that is written as signed or as unsigned. */
uint64_t csv_bits(Csv *csv, int column);

/* Raises the caller's own error about a field of the present row, or the row if CSV_ABSENT. */
G_GNUC_PRINTF(3, 4) void csv_reject(Csv *csv, int column, const char *format, ...);
/* Likewise, for an error that the following rows cannot be read after. */
G_GNUC_PRINTF(3, 4) void csv_fail(Csv *csv, int column, const char *format, ...);
/* If the error is only about the present row's values, clears it and returns it, to be freed. */
char *csv_take_row_error(Csv *csv);

#endif

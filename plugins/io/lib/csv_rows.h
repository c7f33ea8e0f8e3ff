/* Splits a stream of text into rows of fields. */
#ifndef PLUGINS_IO_LIB_CSV_ROWS_H
#define PLUGINS_IO_LIB_CSV_ROWS_H

#include "plugins/io/lib/text_stream.h"

#include <stdbool.h>
#include <stdint.h>

#define CSV_MAX_ROW_BYTES (1 << 20)
#define CSV_MAX_FIELDS 20000

/* Without the quotes and spaces around it. It points into the buffer, until the next row. */
typedef struct {
    const char *begin, *end;
} CsvField;

typedef struct {
    TextStream *stream;
    char *buffer;
    size_t capacity;
    size_t start, next, filled; /* offsets in the buffer: this row, the next, the end of the text */
    bool at_end;                /* of the stream */
    CsvField *fields;
    uint32_t n_fields, field_capacity;
    uint64_t line, next_line; /* on which this row and the next begin, from 1 */
} CsvRows;

bool csv_rows_open(CsvRows *rows, const char *path, GError **error);
/* Moves to the next row. False at the end, or with `error` set. */
bool csv_rows_next(CsvRows *rows, char separator, GError **error);
/* The number of fields up to the last that is not blank. */
uint32_t csv_rows_used_fields(const CsvRows *rows);
/* Makes the next call read the present row again. */
void csv_rows_unread(CsvRows *rows);
void csv_rows_close(CsvRows *rows);

#endif

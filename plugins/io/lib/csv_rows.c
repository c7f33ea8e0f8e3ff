#include "plugins/io/lib/csv_rows.h"

#include <string.h>

#define ROW_TOO_LONG "the row is longer than 1 MiB, or a quote is not closed"

static bool is_line_end(char character)
{
    return character == '\n' || character == '\r';
}

static bool is_padding(char character, char separator)
{
    return character == ' ' || (character == '\t' && separator != '\t');
}

static void add_field(CsvRows *rows, const char *begin, const char *end, char separator)
{
    while (end > begin && is_padding(end[-1], separator)) {
        end--;
    }
    if (end - begin >= 2 && *begin == '"' && end[-1] == '"') {
        begin++;
        end--;
        while (begin < end && *begin == ' ') {
            begin++;
        }
        while (end > begin && end[-1] == ' ') {
            end--;
        }
    }
    if (rows->n_fields == rows->field_capacity) {
        if (rows->n_fields > CSV_MAX_FIELDS) {
            return; /* the row will be refused */
        }
        rows->field_capacity = 2 * rows->field_capacity + 32;
        rows->fields = g_renew(CsvField, rows->fields, rows->field_capacity);
    }
    rows->fields[rows->n_fields++] = (CsvField){begin, end};
}

/* Returns the position after the closing quote, or NULL if the text ends first. */
static const char *skip_quoted(const char *at, const char *end, uint64_t *lines)
{
    for (at++; at < end; at++) {
        if (*at == '"' && *++at != '"') {
            return at;
        }
        *lines += *at == '\n';
    }
    return NULL;
}

/* False if the buffer does not hold the whole row. read_more() puts a line end after the text,
 * which stops every loop. */
static bool split_row(CsvRows *rows, char separator)
{
    const char *at = rows->buffer + rows->start;
    const char *const end = rows->buffer + rows->filled;
    uint64_t lines = 1;
    rows->n_fields = 0;
    for (;; at++) {
        while (is_padding(*at, separator)) {
            at++;
        }
        const char *const begin = at;
        if (*at == '"') {
            at = skip_quoted(at, end, &lines);
            if (!at) {
                return false;
            }
        }
        while (*at != separator && !is_line_end(*at)) {
            at++;
        }
        add_field(rows, begin, at, separator);
        if (*at != separator) {
            break;
        }
    }
    if (end - at < 2 && !rows->at_end) {
        return false;
    }
    at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    rows->next = (size_t)(MIN(at, end) - rows->buffer);
    rows->next_line = rows->line + lines;
    return true;
}

static bool refuse(GError **error, const char *reason)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, reason);
    return false;
}

/* For another block of text, and the line end after it. */
static bool make_room(CsvRows *rows)
{
    const size_t needed = rows->filled + TEXT_BLOCK_BYTES + 1;
    char *buffer = needed > rows->capacity ? g_try_realloc(rows->buffer, needed) : rows->buffer;
    if (buffer) {
        rows->buffer = buffer;
        rows->capacity = MAX(rows->capacity, needed);
    }
    return buffer != NULL;
}

static bool read_more(CsvRows *rows, GError **error)
{
    rows->filled -= rows->start;
    if (rows->start > 0) {
        memmove(rows->buffer, rows->buffer + rows->start, rows->filled);
    }
    rows->start = rows->next = 0;
    if (rows->at_end || rows->filled > CSV_MAX_ROW_BYTES) {
        return refuse(error, rows->at_end ? "a quote is never closed" : ROW_TOO_LONG);
    }
    if (!make_room(rows)) {
        return refuse(error, "there is not enough memory for the row");
    }
    const gssize count = text_stream_read(rows->stream, rows->buffer + rows->filled, error);
    rows->filled += (size_t)MAX(count, 0);
    rows->buffer[rows->filled] = '\n';
    rows->at_end = count <= 0;
    return count >= 0;
}

bool csv_rows_open(CsvRows *rows, const char *path, GError **error)
{
    *rows = (CsvRows){.stream = text_stream_open(path, error), .next_line = 1};
    return rows->stream && read_more(rows, error);
}

static bool check_size(const CsvRows *rows, GError **error)
{
    if (rows->n_fields > CSV_MAX_FIELDS) {
        return refuse(error, "the row has more than " G_STRINGIFY(CSV_MAX_FIELDS) " columns");
    }
    return rows->next - rows->start <= CSV_MAX_ROW_BYTES || refuse(error, ROW_TOO_LONG);
}

bool csv_rows_next(CsvRows *rows, char separator, GError **error)
{
    rows->start = rows->next;
    rows->line = rows->next_line;
    while (!rows->at_end || rows->start < rows->filled) {
        if (split_row(rows, separator)) {
            return check_size(rows, error);
        }
        if (!read_more(rows, error)) {
            break;
        }
    }
    rows->n_fields = 0;
    return false;
}

uint32_t csv_rows_used_fields(const CsvRows *rows)
{
    uint32_t count = rows->n_fields;
    while (count > 0 && rows->fields[count - 1].begin == rows->fields[count - 1].end) {
        count--;
    }
    return count;
}

void csv_rows_unread(CsvRows *rows)
{
    rows->next = rows->start;
    rows->next_line = rows->line;
}

void csv_rows_close(CsvRows *rows)
{
    text_stream_close(rows->stream);
    g_free(rows->buffer);
    g_free(rows->fields);
}

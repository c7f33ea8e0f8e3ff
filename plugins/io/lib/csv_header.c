#include "plugins/io/lib/csv_header.h"

#include "plugins/io/lib/csv_names.h"

#include <string.h>

#define MAX_HEADER_LINE 1000
#define MAX_TITLE_BYTES (1 << 20)

/* The row that came nearest to being the header. */
typedef struct {
    uint32_t n_found;
    uint64_t line;
    const char *missing;
    char garbled[CSV_MAX_NAME]; /* a name with a lost letter, which may be the missing one */
} Candidate;

static bool row_has_name(const CsvRows *rows, const char *text)
{
    const CsvName wanted = csv_name_of(text);
    for (const CsvField *field = rows->fields; field < rows->fields + rows->n_fields; field++) {
        /* This passes over rows of numbers quickly. */
        if (!memchr(field->begin, g_ascii_tolower(*text), (size_t)(field->end - field->begin)) &&
            !memchr(field->begin, g_ascii_toupper(*text), (size_t)(field->end - field->begin))) {
            continue;
        }
        const CsvName name = csv_name_parse(field->begin, field->end);
        if (g_str_equal(name.whole, wanted.whole) || g_str_equal(name.stem, wanted.whole)) {
            return true;
        }
    }
    return false;
}

static bool row_is_header(const CsvRows *rows, const char *const *required, Candidate *best)
{
    Candidate row = {.line = rows->line};
    for (; *required; required++) {
        if (row_has_name(rows, *required)) {
            row.n_found++;
        } else if (!row.missing) {
            row.missing = *required;
        }
    }
    if (row.n_found > best->n_found) {
        for (const CsvField *field = rows->fields; field < rows->fields + rows->n_fields; field++) {
            const int length = (int)(field->end - field->begin);
            if (row.missing && length < CSV_MAX_NAME && !*row.garbled &&
                g_strstr_len(field->begin, length, CSV_LOST_LETTER)) {
                g_snprintf(row.garbled, sizeof row.garbled, "%.*s", length, field->begin);
            }
        }
        *best = row;
    }
    return !row.missing;
}

static bool refuse(CsvRows *rows, const char *const *required, Candidate best, GError **error)
{
    g_autofree char *names = g_strjoinv(", ", (char **)required);
    if (best.missing) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "the header has no column %s%s%s; the table needs %s", best.missing,
                    *best.garbled ? ", but has " : "", best.garbled, names);
    } else {
        g_set_error(
            error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
            "%s; expected a header with %s, separated by commas, semicolons or tabs, within "
            "the first %d lines and 1 MiB",
            rows->line == 1 && rows->n_fields == 0 ? "the file is empty" : "no header found", names,
            MAX_HEADER_LINE);
    }
    rows->line = best.line;
    return false;
}

bool csv_header_find(CsvRows *rows, const char *const *required, char *separator, GError **error)
{
    Candidate best = {0};
    for (size_t title_bytes = 0;
         rows->next_line <= MAX_HEADER_LINE && title_bytes <= MAX_TITLE_BYTES;
         title_bytes += rows->next - rows->start) {
        for (const char *candidate = ",;\t"; *candidate; candidate++) {
            *separator = *candidate;
            if (!csv_rows_next(rows, *separator, error)) {
                return !*error && refuse(rows, required, best, error);
            }
            if (row_is_header(rows, required, &best)) {
                return true;
            }
            if (!best.missing &&
                memchr(rows->buffer + rows->start, '\0', rows->next - rows->start)) {
                g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                                    "this is not plain text; save the table as CSV in UTF-8");
                return false;
            }
            if (candidate[1]) {
                csv_rows_unread(rows);
            }
        }
    }
    return refuse(rows, required, best, error);
}

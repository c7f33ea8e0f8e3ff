#include "plugins/io/lib/csv_header.h"

#include <string.h>

#define MAX_HEADER_LINE 1000
#define MAX_TITLE_BYTES (1 << 20)

/* The row that came nearest to being the header. */
typedef struct {
    uint32_t n_found;
    uint64_t line;
    const char *missing;
} Candidate;

/* NumPy writes '#' before its header. */
static const char *skip_punctuation(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '_' || *at == '-' || *at == '#')) {
        at++;
    }
    return at;
}

bool csv_header_is_named(CsvField field, const char *name)
{
    const char *const name_end = name + strlen(name);
    for (const char *at = field.begin;; at++, name++) {
        at = skip_punctuation(at, field.end);
        name = skip_punctuation(name, name_end);
        if (at == field.end || name == name_end) {
            return at == field.end && name == name_end;
        }
        if (g_ascii_tolower(*at) != g_ascii_tolower(*name)) {
            return false;
        }
    }
}

static bool row_has_name(const CsvRows *rows, const char *name)
{
    for (uint32_t field = 0; field < rows->n_fields; field++) {
        if (csv_header_is_named(rows->fields[field], name)) {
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
        *best = row;
    }
    return !row.missing;
}

static bool refuse(CsvRows *rows, const char *const *required, Candidate best, GError **error)
{
    g_autofree char *names = g_strjoinv(", ", (char **)required);
    if (best.missing) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "the header has no column %s; the table needs %s", best.missing, names);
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
            if (candidate[1]) {
                csv_rows_unread(rows);
            }
        }
    }
    return refuse(rows, required, best, error);
}

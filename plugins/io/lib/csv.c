#include "plugins/io/lib/csv.h"

#include "plugins/io/lib/csv_columns.h"
#include "plugins/io/lib/csv_header.h"
#include "plugins/io/lib/csv_number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAX_QUOTED_BYTES 40

struct Csv {
    char *path;
    CsvRows rows;
    char separator;
    char decimal_mark; /* the first one met, or 0 */
    CsvColumns header;
    char **required;
    uint32_t n_header_fields; /* with those that have no name */
    bool has_begun;           /* with the rows */
    uint64_t header_line;
    char *error;
    bool is_row_error;
};

G_GNUC_PRINTF(4, 0)
static void raise_error(Csv *csv, int column, bool is_row_error, const char *format,
                        va_list arguments)
{
    if (csv->error) {
        csv->is_row_error &= is_row_error;
        return;
    }
    GString *message = g_string_new(csv->path);
    const gsize path_length = message->len;
    if (csv->rows.line > 0) {
        g_string_append_printf(message, ", line %" PRIu64, csv->rows.line);
    }
    if (column != CSV_ABSENT) {
        g_string_append_printf(message, ", column %s", csv->header.columns[column].text);
    }
    g_string_append(message, ": ");
    g_string_append_vprintf(message, format, arguments);
    if (strstr(message->str + path_length, CSV_LOST_LETTER)) {
        g_string_append(message, "; " CSV_LOST_LETTER " stands for a character that is not UTF-8, "
                                 "so save the table as CSV in UTF-8");
    }
    csv->error = g_string_free(message, FALSE);
    csv->is_row_error = is_row_error;
}

void csv_reject(Csv *csv, int column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    raise_error(csv, column, true, format, arguments);
    va_end(arguments);
}

void csv_fail(Csv *csv, int column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    raise_error(csv, column, false, format, arguments);
    va_end(arguments);
}

char *csv_take_row_error(Csv *csv)
{
    return csv->is_row_error ? g_steal_pointer(&csv->error) : NULL;
}

/* ---- The header ---- */

Csv *csv_open(const char *path, const char *const *required)
{
    Csv *csv = g_new0(Csv, 1);
    csv->path = g_strdup(path);
    csv->required = g_strdupv((char **)required);
    g_autoptr(GError) error = NULL;
    if (csv_rows_open(&csv->rows, path, &error) &&
        csv_header_find(&csv->rows, required, &csv->separator, &error)) {
        csv->header_line = csv->rows.line;
        csv->n_header_fields = csv->rows.n_fields;
        csv_columns_init(&csv->header, csv->rows.fields, csv_rows_used_fields(&csv->rows));
    } else {
        csv_fail(csv, CSV_ABSENT, "%s", error->message);
        csv_columns_init(&csv->header, NULL, 0);
    }
    return csv;
}

void csv_close(Csv *csv)
{
    if (csv) {
        csv_rows_close(&csv->rows);
        csv_columns_clear(&csv->header);
        g_strfreev(csv->required);
        g_free(csv->path);
        g_free(csv->error);
        g_free(csv);
    }
}

bool csv_has_columns(const char *path, const char *const *required)
{
    g_autoptr(Csv) csv = csv_open(path, required);
    return !csv->error;
}

static char *find_in_any_case(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        return g_steal_pointer(&path);
    }
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *entry; listing && (entry = g_dir_read_name(listing));) {
        if (g_ascii_strcasecmp(entry, name) == 0) {
            return g_build_filename(folder, entry, NULL);
        }
    }
    return NULL;
}

char *csv_find(const char *folder, const char *name)
{
    g_autofree char *compressed = g_strconcat(name, ".gz", NULL);
    char *path = find_in_any_case(folder, name);
    return path ? path : find_in_any_case(folder, compressed);
}

/* Takes a message of csv_columns.h, and returns whether there is one. */
static bool fail_with(Csv *csv, char *problem, const int *column)
{
    if (problem) {
        csv_fail(csv, *column, "%s", problem);
        g_free(problem);
    }
    return problem != NULL;
}

int csv_find_column(Csv *csv, const CsvWanted *wanted)
{
    int column = CSV_ABSENT;
    fail_with(csv, csv_columns_find(&csv->header, wanted, &column), &column);
    if (column == CSV_ABSENT && g_strv_contains((const char *const *)csv->required, wanted->name)) {
        csv_fail(csv, CSV_ABSENT, "the header has no column %s", wanted->name);
    }
    return column;
}

void csv_ignore(Csv *csv, const char *pattern)
{
    for (int k = 0; k < csv->header.count; k++) {
        CsvColumn *column = &csv->header.columns[k];
        column->is_claimed |= csv_name_matches(column->name.whole, pattern);
    }
}

void csv_expect_no_others(Csv *csv)
{
    csv->header.refuses_others = true;
}

int csv_event_column(Csv *csv)
{
    const guint n_missing = csv->header.missing->len;
    csv->header.event_column = csv_column(csv, "event", .also = EVENT_NAMES);
    g_array_set_size(csv->header.missing, n_missing); /* similar names are judged by their values */
    csv->header.holds_events = true;
    return csv->header.event_column;
}

void csv_expect_one_event(Csv *csv)
{
    csv->header.holds_events = csv->header.is_one_event = true;
}

bool csv_has_unit(const Csv *csv, int column)
{
    return column != CSV_ABSENT && *csv->header.columns[column].name.unit;
}

/* ---- Rows ---- */

const char *csv_error(const Csv *csv)
{
    return csv->error;
}

SgStatus csv_status(const Csv *csv, SgCall *call)
{
    return csv->error ? sg_fail(call, "%s", csv->error) : call->status;
}

uint64_t csv_line(const Csv *csv)
{
    return csv->rows.line;
}

double csv_progress(const Csv *csv)
{
    return csv->rows.stream ? text_stream_progress(csv->rows.stream) : 0.0;
}

/* A row may end in an unnamed column, such as an index, only if the header has an empty field for
 * it. Otherwise the row was more likely split at a decimal comma. */
static bool check_width(Csv *csv, uint32_t used)
{
    const uint32_t n_fields = csv->rows.n_fields, n_names = (uint32_t)csv->header.count;
    if (n_fields == csv->n_header_fields || (used <= n_names && n_fields >= n_names)) {
        return true;
    }
    const char *advice = used <= n_names ? ""
                         : csv->separator == ','
                             ? "; give every column a field in the header, and with decimal commas "
                               "separate the fields by semicolons"
                             : "; give every column a field in the header";
    csv_fail(csv, CSV_ABSENT, "the row has %u fields, but the header on line %" PRIu64 " has %u%s",
             n_fields, csv->header_line, csv->n_header_fields, advice);
    return false;
}

/* It ends a table that was copied from Markdown. */
static bool is_code_fence(const CsvRows *rows, uint32_t used)
{
    return used == 1 && rows->fields->end - rows->fields->begin == 3 &&
           memcmp(rows->fields->begin, "```", 3) == 0;
}

bool csv_next(Csv *csv)
{
    g_autoptr(GError) error = NULL;
    int column = CSV_ABSENT;
    if (!csv->has_begun) {
        csv->has_begun = true;
        fail_with(csv, csv_columns_check_unread(&csv->header, &column), &column);
    }
    while (!csv->error && csv_rows_next(&csv->rows, csv->separator, &error)) {
        const uint32_t used = csv_rows_used_fields(&csv->rows);
        if (used > 0 && !is_code_fence(&csv->rows, used)) {
            return check_width(csv, used) &&
                   !fail_with(csv, csv_columns_check_row(&csv->header, csv->rows.fields, &column),
                              &column);
        }
    }
    if (error) {
        csv_fail(csv, CSV_ABSENT, "%s", error->message);
    }
    return false;
}

/* ---- Fields ---- */

bool csv_is_blank(const Csv *csv, int column)
{
    return (uint32_t)column >= csv->rows.n_fields ||
           csv->rows.fields[column].begin == csv->rows.fields[column].end;
}

const char *csv_text(const Csv *csv, int column, size_t *length)
{
    const bool is_blank = csv_is_blank(csv, column);
    *length =
        is_blank ? 0 : (size_t)(csv->rows.fields[column].end - csv->rows.fields[column].begin);
    return is_blank ? "" : csv->rows.fields[column].begin;
}

static void reject_value(Csv *csv, int column, const char *reason)
{
    const CsvField field = csv->rows.fields[column];
    const gssize length = field.end - field.begin;
    g_autofree char *text = g_utf8_make_valid(field.begin, MIN(length, MAX_QUOTED_BYTES));
    csv_reject(csv, column, "'%s%s' %s", text, length > MAX_QUOTED_BYTES ? "..." : "", reason);
}

/* For a new decimal mark. One that may separate thousands is refused rather than guessed. */
static bool accept_mark(Csv *csv, int column, char mark)
{
    if (mark == csv->separator) {
        reject_value(csv, column,
                     "is ambiguous; write no thousands separators, and with decimal commas "
                     "separate the fields by semicolons");
    } else if (csv->decimal_mark) {
        reject_value(csv, column,
                     "has another decimal mark than the numbers before it; use one mark, and no "
                     "thousands separators");
    }
    /* It puts the numbers of other rows in doubt too. */
    csv->is_row_error = false;
    csv->decimal_mark = mark;
    return !csv->error;
}

static bool parse_field(Csv *csv, int column, CsvNumber *number)
{
    if (csv->error || csv_is_blank(csv, column)) {
        csv_reject(csv, column, "the field is empty; expected a number");
        return false;
    }
    const CsvField field = csv->rows.fields[column];
    if (!csv_number_parse(field.begin, field.end, number)) {
        reject_value(csv, column,
                     csv->rows.line == csv->header_line + 1
                         ? "is not a plain, finite number, such as -1234.5; a unit belongs in the "
                           "header, as in \"x (mm)\""
                         : "is not a plain, finite number, such as -1234.5");
        return false;
    }
    number->exponent += csv->header.columns[column].power;
    return !number->mark || number->has_exponent || number->mark == csv->decimal_mark ||
           accept_mark(csv, column, number->mark);
}

double csv_double(Csv *csv, int column)
{
    CsvNumber number;
    const double value = parse_field(csv, column, &number) ? csv_number_to_double(&number) : 0.0;
    if (!isfinite(value)) {
        reject_value(csv, column, "is too large");
        return 0.0;
    }
    return value;
}

float csv_float(Csv *csv, int column)
{
    const float value = (float)csv_double(csv, column);
    if (!isfinite(value)) {
        reject_value(csv, column, "is too large");
        return 0.0f;
    }
    return value;
}

/* Returns the magnitude, which is 0 after an error. */
static uint64_t parse_whole(Csv *csv, int column, bool *is_negative)
{
    CsvNumber number;
    uint64_t magnitude = 0;
    if (parse_field(csv, column, &number)) {
        const char *fault = csv_number_to_whole(&number, &magnitude);
        if (fault) {
            reject_value(csv, column, fault);
        }
    }
    *is_negative = magnitude > 0 && number.is_negative;
    return magnitude;
}

int64_t csv_integer(Csv *csv, int column, int64_t min, int64_t max)
{
    bool is_negative = false;
    const uint64_t magnitude = parse_whole(csv, column, &is_negative);
    const int64_t value = (int64_t)(is_negative ? -magnitude : magnitude);
    if (!csv->error && ((value < 0) != is_negative || value < min || value > max)) {
        g_autofree char *reason =
            g_strdup_printf("is not between %" PRId64 " and %" PRId64, min, max);
        reject_value(csv, column, reason);
        return 0;
    }
    return value;
}

uint64_t csv_bits(Csv *csv, int column)
{
    bool is_negative = false;
    const uint64_t magnitude = parse_whole(csv, column, &is_negative);
    if (is_negative && magnitude > (uint64_t)INT64_MAX + 1) {
        reject_value(csv, column, "does not fit in 64 bits");
    }
    return is_negative ? -magnitude : magnitude;
}

uint64_t csv_unsigned(Csv *csv, int column)
{
    bool is_negative = false;
    const uint64_t magnitude = parse_whole(csv, column, &is_negative);
    if (is_negative) {
        reject_value(csv, column, "is negative");
        return 0;
    }
    return magnitude;
}

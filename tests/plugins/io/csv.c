#include "plugins/io/lib/csv.h"

#include <gio/gio.h>
#include <glib/gstdio.h>
#include <locale.h>

#define REQUIRED ((const char *const[]){"hit_id", "x", NULL})

static char *folder;
static char *path;

static Csv *open_bytes(const void *bytes, size_t size)
{
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size,
                                           G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    return csv_open(path, REQUIRED);
}

static Csv *open_text(const char *text)
{
    return open_bytes(text, strlen(text));
}

static void assert_error(const Csv *csv, const char *pattern)
{
    g_autofree char *whole = g_strconcat("*table.csv", pattern, "*", NULL);
    if (!csv_error(csv) || !g_pattern_match_simple(whole, csv_error(csv))) {
        g_test_message("expected '%s', found '%s'", whole, csv_error(csv));
        g_test_fail();
    }
}

/* Every spelling of the table holds these two rows. */
static void assert_table(Csv *csv)
{
    const int id = csv_column(csv, "hit_id");
    const int x = csv_column(csv, "x", "cm");
    g_assert_cmpstr(csv_error(csv), ==, NULL);
    g_assert_true(csv_next(csv));
    g_assert_cmpint(csv_integer(csv, id, 0, 100), ==, 7);
    g_assert_true(csv_float(csv, x) == -1.25f);
    g_assert_true(csv_next(csv));
    g_assert_cmpint(csv_integer(csv, id, 0, 100), ==, 12);
    g_assert_cmpfloat((double)csv_float(csv, x), ==, 300.0);
    g_assert_false(csv_next(csv));
    g_assert_cmpstr(csv_error(csv), ==, NULL);
    g_assert_true(csv_progress(csv) == 1.0);
}

static void test_spellings(void)
{
    static const char *const tables[] = {
        "hit_id,x\n7,-1.25\n12,300\n",
        "hit_id,x\r\n7,-1.25\r\n12,300\r\n",
        "hit_id,x\r7,-1.25\r12,300",
        "\xef\xbb\xbfhit_id,x\n7,-1.25\n12,300\n",
        "hit_id;x\n7;-1,25\n12,0;300,0\n",
        "hit_id;x\n7;-1,25\n12;3.0e2\n",
        "sep=;\nhit_id;x\n7;-1.25\n12;300\n",
        "hit_id\tnote\tx\n7\t\t-1.25\n12\ta, b; c\t300\n",
        "\"hit_id\",\"x\"\n\"7\",\"-1.25\"\n \"12\" ,\" 300 \"\n",
        "Hit ID , X \n 7 , -1.25\n12,\t300\n",
        "# hit_id,x\n7.000000000000000000e+00,-1.250000000000000000e+00\n1.2e1,3E2\n",
        "x,note,hit_id\n-1.25,\"two\nlines, \"\"quoted\"\"\",7\n+300.,5\" wide,12\n",
        "hit_id,x,\n7,-1.25,0\n12,300,1\n",
        ",hit_id,x\n0,7,-1.25\n1,12,300\n",
        "\nhit_id,x,\n\n7,-1.25,\n   \n12,300\n,,\n\n",
        "Hits of run 5\nsaved by,someone\n\nhit_id,x\n7,\u22121.25\n12,300\n",
    };
    for (size_t k = 0; k < G_N_ELEMENTS(tables); k++) {
        g_test_message("table %zu", k);
        g_autoptr(Csv) csv = open_text(tables[k]);
        assert_table(csv);
    }
}

static void test_utf16(void)
{
    gsize size = 0;
    g_autofree char *bytes =
        g_convert("hit_id\tx\r\n7\t-1,25\r\n12\t300\r\n", -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    g_autoptr(Csv) csv = open_bytes(bytes, size);
    assert_table(csv);
}

/* Letters of a Windows code page, in a title and in a column that is not read. */
static void test_code_page(void)
{
    g_autoptr(Csv) csv =
        open_text("M\xe4rz \x96 \x80\nhit_id,note,x\n7,\xe9,-1.25\n12,Jos\xe9,300");
    assert_table(csv);
}

static void test_units(void)
{
    static const char *const tables[] = {
        "hit_id,x (mm)\n7,-12.5\n12,3000\n",
        "hit_id;x [m]\n7;-0,0125\n12;3\n",
        "hit_id,x_um\n7,-12500.000000000000000000000\n12,3e6\n",
        "hit_id,x in \u00b5m\n7,-12500\n12,3e6\n",
        "hit_id,x/cm\n7,-1.25\n12,300\n",
        "hit_id,x (mm),x\n7,0,-1.25\n12,0,300\n",
    };
    for (size_t k = 0; k < G_N_ELEMENTS(tables); k++) {
        g_test_message("table %zu", k);
        g_autoptr(Csv) csv = open_text(tables[k]);
        assert_table(csv);
    }
}

static void test_units_in_a_code_page(void)
{
    for (const char *const *text = SG_NAMES("hit_id,x (\xb5m)\n7,1\n", "hit_id,x_\xb5m\n7,1\n");
         *text; text++) {
        g_autoptr(Csv) csv = open_text(*text);
        csv_column(csv, "x", "cm");
        assert_error(csv, ", line 1*x*\ufffdm*not UTF-8, so save the table as CSV in UTF-8");
    }
}

static void test_unread_columns(void)
{
    for (const char *const *name = SG_NAMES("charg", "cluster charge", "chrage", "charges", "ADC");
         *name; name++) {
        for (int is_ignored = 0; is_ignored <= 1; is_ignored++) {
            g_autofree char *text = g_strdup_printf("hit_id,x,time,%s%s\n1,2,3,4\n",
                                                    is_ignored ? "ignored " : "", *name);
            g_autoptr(Csv) csv = open_text(text);
            g_assert_cmpint(csv_column(csv, "charge", .like = "adc"), ==, CSV_ABSENT);
            g_assert_cmpint(csv_next(csv), ==, is_ignored);
        }
    }
}

static void append_gzipped(GByteArray *file, const char *text)
{
    g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, 1);
    const size_t room = strlen(text) + 100;
    g_autofree guint8 *bytes = g_malloc(room);
    gsize taken = 0;
    gsize written = 0;
    g_assert_cmpint(g_converter_convert(G_CONVERTER(gzip), text, strlen(text), bytes, room,
                                        G_CONVERTER_INPUT_AT_END, &taken, &written, NULL),
                    ==, G_CONVERTER_FINISHED);
    g_byte_array_append(file, bytes, (guint)written);
}

static void test_gzip_members(void)
{
    g_autoptr(GByteArray) file = g_byte_array_new();
    append_gzipped(file, "hit_id,x\n7,-1.25\n");
    append_gzipped(file, "12,300\n");
    append_gzipped(file, "");
    g_autoptr(Csv) csv = open_bytes(file->data, file->len);
    assert_table(csv);
}

/* Reads rows k, k / 4 until they stop. */
static int64_t count_rows(Csv *csv)
{
    int64_t count = 0;
    for (; csv_next(csv); count++) {
        g_assert_cmpint(csv_integer(csv, 0, 0, INT64_MAX), ==, count);
        g_assert_true(csv_double(csv, 1) == (double)count / 4);
        g_assert_cmpuint(csv_line(csv), ==, 2 * count + 2);
    }
    return count;
}

static void test_long_table(void)
{
    enum { N_ROWS = 100000 };
    g_autoptr(GString) text = g_string_new("hit_id,x,note\r\n");
    for (int k = 0; k < N_ROWS; k++) {
        g_string_append_printf(text, "%d,%d.%02d,\"a\"\"\r\nb\"\r\n", k, k / 4, k % 4 * 25);
    }
    g_autoptr(Csv) plain = open_text(text->str);
    g_assert_cmpint(count_rows(plain), ==, N_ROWS);

    g_autoptr(GByteArray) file = g_byte_array_new();
    append_gzipped(file, text->str);
    g_autoptr(Csv) gzipped = open_bytes(file->data, file->len);
    g_assert_cmpint(count_rows(gzipped), ==, N_ROWS);
    g_assert_cmpstr(csv_error(gzipped), ==, NULL);

    g_autoptr(Csv) cut = open_bytes(file->data, file->len / 2);
    g_assert_cmpint(count_rows(cut), <, N_ROWS);
    assert_error(cut, ", line *: the file is damaged or cut short");
}

static void test_integers_are_exact(void)
{
    g_autoptr(Csv) csv = open_text("hit_id,x\n18446744073709551615,-9223372036854775808\n"
                                   "864691403333042177.000000,9223372036854775807\n"
                                   "-0,9223372036854775808\n");
    g_assert_true(csv_next(csv));
    g_assert_cmpuint(csv_unsigned(csv, 0), ==, UINT64_MAX);
    g_assert_cmpint(csv_integer(csv, 1, INT64_MIN, INT64_MAX), ==, INT64_MIN);
    g_assert_true(csv_next(csv));
    g_assert_cmpuint(csv_unsigned(csv, 0), ==, UINT64_C(864691403333042177));
    g_assert_cmpint(csv_integer(csv, 1, INT64_MIN, INT64_MAX), ==, INT64_MAX);
    g_assert_true(csv_next(csv));
    g_assert_cmpuint(csv_unsigned(csv, 0), ==, 0);
    csv_integer(csv, 1, INT64_MIN, INT64_MAX);
    assert_error(csv, ", line 4, column x: '9223372036854775808' is not between");
}

static void test_doubles_match_strtod(void)
{
    static const char *const formats[] = {"%.17g", "%.4f", "%.8e", "%.25f", "%g"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new("hit_id,x\n");
    double expected[5000];
    for (size_t k = 0; k < G_N_ELEMENTS(expected); k++) {
        const double value = g_rand_double_range(random, -1e3, 1e3) /
                             (double)(UINT64_C(1) << g_rand_int_range(random, 0, 64));
        char number[64];
        g_ascii_formatd(number, sizeof number, formats[k % G_N_ELEMENTS(formats)], value);
        expected[k] = g_ascii_strtod(number, NULL);
        g_string_append_printf(text, "0,%s\n", number);
    }
    g_autoptr(Csv) csv = open_text(text->str);
    for (size_t k = 0; k < G_N_ELEMENTS(expected); k++) {
        g_assert_true(csv_next(csv));
        const double found = csv_double(csv, 1);
        g_assert_cmpmem(&found, sizeof found, &expected[k], sizeof found);
    }
}

static void test_errors(void)
{
    static const char *const cases[][2] = {
        {"", ": the file is empty"},
        {"1,2\n3,4\n", ": no header found; expected a header with hit_id, x"},
        {"title\nhit_id,y\n", ", line 2: the header has no column x"},
        {"hit_id,x,X\n", ", line 1: the header has two columns called x"},
        {"hit_id,x\n1,2\n\n3,NaN\n", ", line 4, column x: 'NaN' is not a plain, finite number"},
        {"hit_id,x\n1,-inf\n", ", line 2, column x: '-inf' is not"},
        {"hit_id,x\n1,1e39\n", ", line 2, column x: '1e39' is too large"},
        {"hit_id,x\n1,1e99999999999\n", ", line 2, column x: * is too large"},
        {"hit_id,x\n1,\n", ", line 2, column x: the field is empty"},
        {"hit_id,x\n1,.\n", ", line 2, column x: '.' is not"},
        {"hit_id,x\n1,2e\n", ", line 2, column x: '2e' is not"},
        {"hit_id,x\n1,2 cm\n", ", line 2, column x: '2 cm' is not"},
        {"hit_id,x\n1.5,2\n", ", line 2, column hit_id: '1.5' is not a whole number"},
        {"hit_id,x\n1.00000000000000000000001,2\n", ", line 2, * is not a whole number"},
        {"hit_id,x\n-1,2\n", ", line 2, column hit_id: '-1' is negative"},
        {"hit_id,x\n18446744073709551616,2\n", ", line 2, * does not fit in 64 bits"},
        {"hit_id,x\n8.64691E+17,2\n", ", line 2, column hit_id: * has lost digits"},
        {"hit_id,x\n1,2,5\n", ", line 2: the row has 3 fields, but the header on line 1 has 2"},
        {"hit_id,x,\n1,2,5,\n", ", line 2: the row has 4 fields, * with decimal commas"},
        {"hit_id,x\n1,2\n3", ", line 3: the row has 1 fields"},
        {"hit_id,x\n1,\"1,234\"\n", ", line 2, column x: '1,234' is ambiguous"},
        {"hit_id;x\n1;2,5\n185.000;1\n", ", line 3, column hit_id: * another decimal mark"},
        {"hit_id,x\n1,\"2\n3,4\n", ", line 2: a quote is never closed"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autoptr(Csv) csv = open_text(cases[k][0]);
        const int id = csv_column(csv, "hit_id");
        const int x = csv_column(csv, "x");
        while (csv_next(csv)) {
            csv_unsigned(csv, id);
            csv_float(csv, x);
        }
        assert_error(csv, cases[k][1]);
    }
}

static void test_endless_row(void)
{
    g_autofree char *text = g_strnfill(3 << 20, 'a');
    g_autoptr(Csv) csv = open_text(text);
    assert_error(csv, ", line 1: the row is longer than 1 MiB");
}

static void test_finding(void)
{
    csv_close(open_text("hit_id,x\n"));
    g_assert_true(csv_has_columns(path, REQUIRED));
    g_assert_false(csv_has_columns(path, (const char *const[]){"x", "y", NULL}));
    g_assert_false(csv_has_columns(folder, REQUIRED));
    g_autofree char *found = csv_find(folder, "TABLE.csv");
    g_assert_cmpstr(found, ==, path);
    g_assert_null(csv_find(folder, "other.csv"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    (void)setlocale(LC_ALL, "");
    folder = g_dir_make_tmp("sagitta-csv-XXXXXX", NULL);
    path = g_build_filename(folder, "table.csv", NULL);
    g_test_add_func("/csv/spellings", test_spellings);
    g_test_add_func("/csv/utf16", test_utf16);
    g_test_add_func("/csv/code-page", test_code_page);
    g_test_add_func("/csv/units", test_units);
    g_test_add_func("/csv/units-in-a-code-page", test_units_in_a_code_page);
    g_test_add_func("/csv/unread-columns", test_unread_columns);
    g_test_add_func("/csv/gzip-members", test_gzip_members);
    g_test_add_func("/csv/long-table", test_long_table);
    g_test_add_func("/csv/integers-are-exact", test_integers_are_exact);
    g_test_add_func("/csv/doubles-match-strtod", test_doubles_match_strtod);
    g_test_add_func("/csv/errors", test_errors);
    g_test_add_func("/csv/endless-row", test_endless_row);
    g_test_add_func("/csv/finding", test_finding);
    const int status = g_test_run();
    g_remove(path);
    g_rmdir(folder);
    return status;
}

/* The limits of doc/limits.md, as the program meets them under a cap on its memory. Tables at the
 * limits on rows take many seconds to write and read, so those run only with `-m slow`. */
#include "tests/plugins/io/tables.h"
#include "tests/support/data_directory.h"
#include "tests/support/harness.h"

#include <gio/gio.h>
#include <hdf5.h>
#include <sys/wait.h>

/* A sanitizer's shadow memory fits under no cap. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CAN_CAP false
#else
#define CAN_CAP true
#endif

#define READ(label) "run hcal --device cpu --threads 1 --keep " label " --input "

static char *folder;

/* Runs the program in the folder, with at most `cap` MiB of address space unless that is 0. */
static void assert_run(unsigned cap, const char *arguments, int exit_status, const char *message)
{
    g_autofree char *limit = cap && CAN_CAP ? g_strdup_printf("ulimit -v %u;", cap << 10) : NULL;
    g_autofree char *script =
        g_strdup_printf("%s sagitta() { \"$SAGITTA_PROGRAM\" \"$@\"; }; %s%s", limit ? limit : "",
                        strchr(arguments, '|') ? "" : "sagitta ", arguments);
    g_autofree char *out = NULL, *err = NULL;
    int status = 0;
    g_assert_true(g_spawn_sync(folder, (char *[]){"/bin/sh", "-c", script, NULL}, NULL, 0, NULL,
                               NULL, &out, &err, &status, NULL));
    test_assert_mentions(err, message);
    g_assert_cmpint(WEXITSTATUS(status), ==, exit_status);
}

/* Writes the head, `count` times the body with its number in place of '@', and the tail. */
static void write_repeated(const char *name, const char *head, const char *body, unsigned count,
                           const char *tail)
{
    g_autoptr(GString) text = g_string_new(head);
    const char *mark = strchr(body, '@');
    for (unsigned k = 0; k < count; k++) {
        if (mark) {
            g_string_append_printf(text, "%.*s%u", (int)(mark - body), body, k);
        }
        g_string_append(text, mark ? mark + 1 : body);
    }
    g_string_append(text, tail);
    test_file_write(folder, name, text->str, text->len);
}

static void write_text(const char *name, const char *text)
{
    test_file_write(folder, name, text, strlen(text));
}

static void test_chains(void)
{
#define OFFSETS "keep = [\"a\"]; modules = { a = { plugin = \"unpack\"; electrons_offset = ["
#define MODULES "keep = []; modules = {"
    static const struct {
        const char *head, *body;
        unsigned count;
        const char *tail, *message;
    } cases[] = {
        {"keep = [];", "# 0123456789abc\n", (4 << 16) - 1, "", NULL},
        {"keep = [];", "# 0123456789abc\n", 4 << 16, "", "more than 4 MiB"},
        {OFFSETS, "1,", 99990, "]; }; };", NULL},
        {OFFSETS, "1,", 2000000, "]; }; };", "c.cfg:1: the chain has more than 100000 values"},
        {MODULES, "m@ = { plugin = \"beam_spot\"; };\n", 1000, "};", NULL},
        {MODULES, "m@ = {};\n", 200000, "};", "c.cfg:1001: a group has more than 1000 keys"},
        {"keep = ", "[", 1000000, "", "nested more than 32 deep"},
        {"", "a", 1000000, " = 1;", "more than 128 characters"},
        {"filter = \"", "a", 4097, "\";", "more than 4096 bytes"},
        {"filter = ", "\"aaaa\" ", 2000, ";", "more than 4096 bytes"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        write_repeated("c.cfg", cases[k].head, cases[k].body, cases[k].count, cases[k].tail);
        assert_run(300, "check c.cfg --device cpu", cases[k].message ? 2 : 0,
                   cases[k].message ? cases[k].message : "");
    }
    assert_run(300, "yes | sagitta check /dev/stdin", 2, "more than 4 MiB");

    write_repeated("long.cfg", OFFSETS, "1,", 60000, "]; }; };");
    write_repeated("c.cfg", "extends = \"long.cfg\"; modules = {", "m@ = { like = \"a\"; };", 900,
                   "};");
    assert_run(300, "check c.cfg", 2, "c.cfg:1: with a copy of 'a', * more than 100000 values");
    write_repeated("c.cfg", "extends = \"long.cfg\"; reuse = [", "\"a\",", 60000, "];");
    assert_run(300, "check c.cfg", 2, "more than 100000 values");
}

static void test_depth_of_extends(void)
{
    write_text("0.cfg", "keep = [];");
    for (int depth = 1; depth <= 33; depth++) {
        g_autofree char *name = g_strdup_printf("%d.cfg", depth);
        g_autofree char *text = g_strdup_printf("extends = \"%d.cfg\";", depth - 1);
        write_text(name, text);
    }
    assert_run(300, "check 32.cfg --device cpu", 0, "");
    assert_run(300, "check 33.cfg", 2, "1.cfg:1: chains extend each other more than 32 deep");
}

static void test_rows_and_headers(void)
{
#define HEADER "module,x,y,z"
#define HIT "0,2.75,0.75,-4.5"
    write_repeated("hits.csv", HEADER, ",c@", 19996, "\n");
    assert_run(300, READ("hits") "hits.csv", 0, "");
    write_repeated("hits.csv", HEADER "\n" HIT, ",", 500000, "\n");
    assert_run(300, READ("hits") "hits.csv", 1, "line 2: the row has more than 20000 columns");
    write_repeated("hits.csv", HEADER ",note\n" HIT ",", "aaaaaaaa", (1 << 17) - 3, "\n");
    assert_run(300, READ("hits") "hits.csv", 0, "");
    write_repeated("hits.csv", HEADER ",note\n" HIT ",", "aaaaaaaa", 1 << 17, "\n");
    assert_run(300, READ("hits") "hits.csv", 1, "line 2: the row is longer than 1 MiB");
    write_repeated("hits.csv", "", "title\n", 999, HEADER "\n");
    assert_run(300, READ("hits") "hits.csv", 0, "");
    write_repeated("hits.csv", "", "title\n", 1000, HEADER "\n");
    assert_run(300, READ("hits") "hits.csv", 1, "no header found; * the first 1000 lines");
}

static GBytes *gzipped(const char *text)
{
    g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, 9);
    char bytes[8192];
    gsize taken = 0, written = 0;
    g_assert_cmpint(g_converter_convert(G_CONVERTER(gzip), text, strlen(text), bytes, sizeof bytes,
                                        G_CONVERTER_INPUT_AT_END, &taken, &written, NULL),
                    ==, G_CONVERTER_FINISHED);
    return g_bytes_new(bytes, written);
}

/* A gzip file of the head, and `count` members of about 1 MB of `row`. */
static void write_bomb(const char *name, const char *head, const char *row, unsigned count)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    while (rows->len < 1000000) {
        g_string_append(rows, row);
    }
    g_autoptr(GBytes) member = gzipped(rows->str);
    g_autoptr(GByteArray) file = g_bytes_unref_to_array(gzipped(head));
    for (unsigned k = 0; k < count; k++) {
        g_byte_array_append(file, g_bytes_get_data(member, NULL), (guint)g_bytes_get_size(member));
    }
    test_file_write(folder, name, file->data, file->len);
}

static void test_gzip_bomb(void)
{
    g_autofree char *spaces = g_strnfill(1000, ' ');
    spaces[0] = '\n';
    write_bomb("bomb.csv.gz", HEADER "\n", spaces, 4000);
    assert_run(300, READ("hits") "bomb.csv.gz", 1, "unpacks to more than 200 times its size");
}

#define FIELD_TABLE                                                                                \
    "run trackml --device cpu --threads 1 --keep field --input detectors.csv --set "               \
    "field_map.plugin=field_table --set field_map.path="

/* Each table is within the limits, and too large for the cap. */
static void test_tables_beyond_the_cap(void)
{
    if (!CAN_CAP) {
        g_test_skip("a sanitizer needs more address space");
        return;
    }
    write_text("detectors.csv", SAMPLE_DETECTOR);
    write_bomb("field.csv.gz", "r,z,br,bz\n", "1,1,1,1\n", 60);
    assert_run(200, FIELD_TABLE "field.csv.gz", 1,
               "field.csv.gz, line *: there is not enough memory");
    write_text("hits.csv", "cell,energy\n");
    write_bomb("cells.csv", "cell,x,y,z\n", "1,1,1,1\n", 60);
    assert_run(200, READ("calo_hits") "hits.csv", 1,
               "cells.csv, line *: there is not enough memory");
    write_text("cells.csv", "cell,x,y,z\n1,1,1,1\n");
    write_bomb("hits.csv", "event,cell,energy\n2,1,1\n", "1,1,1\n", 60);
    assert_run(200, READ("calo_hits") "hits.csv", 1,
               "hits.csv, line *: there is not enough memory");
    write_bomb("hits.csv", HEADER "\n", "0,2.7,0,-4\n", 60);
    assert_run(200, READ("hits") "hits.csv", 1, "memory");
}

static void test_field_grid(void)
{
    write_text("detectors.csv", SAMPLE_DETECTOR);
    write_text("cells.csv", "cell,x,y,z\n"); /* does not make the input a calorimeter's */
    assert_run(
        300,
        "run trackml --device cpu --input detectors.csv --keep field --set field_map.step=0.02", 1,
        "nodes is too large, as the limit is 50000000");
}

static void test_counts_of_rows(void)
{
    write_repeated("hits.csv", HEADER "\n", "0,2.7,0,-4\n", 10000001, "");
    assert_run(0, READ("hits") "hits.csv", 1,
               "line 10000002: * more than 10000000 rows in an event");
    write_text("cells.csv", "cell,x,y,z\n1,1,1,1\n");
    write_repeated("hits.csv", "cell,energy\n", "1,1\n", 10000001, "");
    assert_run(0, READ("calo_hits") "hits.csv", 1, "more than 10000000 rows in an event");
    write_repeated("hits.csv", "event,cell,energy\n2,1,1\n", "1,1,1\n", 50000000, "");
    assert_run(0, READ("calo_hits") "hits.csv", 1,
               "more than 50000000 rows in a table that is not");
    write_repeated("cells.csv", "cell,x,y,z\n", "1,1,1,1\n", 20000001, "");
    assert_run(0, READ("calo_hits") "hits.csv", 1, "more than 20000000 cells");
}

static void test_sizes_of_detectors(void)
{
    write_text("detectors.csv", SAMPLE_DETECTOR);
    write_repeated("field.csv", "r,z,br,bz\n", "1,1,1,1\n", 50000001, "");
    assert_run(0, FIELD_TABLE "field.csv", 1, "more than 50000000 rows");
    write_repeated("detectors.csv", SAMPLE_DETECTOR, "1,1,@,0,0,0,1,0,0,1,0,0,1,1,1,1,1,1\n",
                   1000000, "");
    assert_run(0, READ("geometry") "detectors.csv", 1, "more than 1000000 sensors");
}

static void test_binary_headers(void)
{
    const uint32_t record[] = {1, 1200, 0xfffffff8};
    test_file_write(folder, "raw.bin", record, sizeof record);
    assert_run(300, READ("raw") "raw.bin", 1, "a size of 4294967288 bytes, but only 0 follow");
    test_file_patch(folder, "raw.bin", 0, UINT32_MAX);
    assert_run(300, READ("raw") "raw.bin", 1, "FEDs are more than exist");
    test_file_patch(folder, "gain.bin", 24048, UINT32_MAX);
    assert_run(300, READ("raw") "raw.bin", 1, "gain.bin, * announces 4294967295 entries");
    test_file_cut(folder, "fedIds.bin", (size_t)1 << 30);
    assert_run(300, READ("raw") "raw.bin", 1, "fedIds.bin: expected a regular file of at most 64");
    test_file_patch(folder, "cpefast.bin", 16, UINT32_MAX);
    assert_run(300, READ("raw") "raw.bin", 1, "4294967295 modules; expected 1 to 2000");
}

static hid_t new_event_file(void)
{
    write_text("hits.csv", HEADER "\n" HIT "\n");
    assert_run(0, READ("hits") "hits.csv --force --output e.h5", 0, "");
    g_autofree char *path = g_build_filename(folder, "e.h5", NULL);
    return H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
}

static void test_event_files(void)
{
    hid_t file = new_event_file();
    const hid_t dataset = H5Dopen2(file, "hits/x", H5P_DEFAULT);
    H5Dset_extent(dataset, &(hsize_t){UINT32_MAX});
    H5Dclose(dataset);
    H5Fclose(file);
    assert_run(300, READ("hits") "e.h5", 1, "/hits/x claims 4294967295 entries, which the file");

    static const char *const groups[][3] = {
        {"hits/", "hits/x", "/hits/ has more than 1024 members"},
        {"", "hits", "/ has more than 4096 members"},
    };
    for (size_t k = 0; k < G_N_ELEMENTS(groups); k++) {
        file = new_event_file();
        for (int copy = 0; copy < 4096; copy++) {
            g_autofree char *name = g_strdup_printf("%scopy%d", groups[k][0], copy);
            H5Lcreate_hard(file, groups[k][1], file, name, H5P_DEFAULT, H5P_DEFAULT);
        }
        H5Fclose(file);
        assert_run(300, READ("hits") "e.h5", 1, groups[k][2]);
    }
}

static void run_in_new_folder(const void *test)
{
    folder = test_data_directory(strrchr(g_test_get_path(), '/') + 1);
    ((void (*)(void))test)();
    g_clear_pointer(&folder, g_free);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/limits/chains", test_chains, run_in_new_folder);
    g_test_add_data_func("/limits/depth-of-extends", test_depth_of_extends, run_in_new_folder);
    g_test_add_data_func("/limits/rows-and-headers", test_rows_and_headers, run_in_new_folder);
    g_test_add_data_func("/limits/gzip-bomb", test_gzip_bomb, run_in_new_folder);
    g_test_add_data_func("/limits/beyond-the-cap", test_tables_beyond_the_cap, run_in_new_folder);
    g_test_add_data_func("/limits/field-grid", test_field_grid, run_in_new_folder);
    if (g_test_slow()) {
        g_test_add_data_func("/limits/counts-of-rows", test_counts_of_rows, run_in_new_folder);
        g_test_add_data_func("/limits/detectors", test_sizes_of_detectors, run_in_new_folder);
    }
    g_test_add_data_func("/limits/binary-headers", test_binary_headers, run_in_new_folder);
    g_test_add_data_func("/limits/event-files", test_event_files, run_in_new_folder);
    return g_test_run();
}

/* Which file holds what. An event's tables are named PREFIX-hits.csv, PREFIX-truth.csv and so on.
 */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include "plugins/io/lib/text_stream.h"

#include <string.h>

bool is_detector_table(const char *path)
{
    return !is_folder(path) && csv_has_columns(path, SG_NAMES("layer_id", "cx", "rot_xu"));
}

bool has_hit_columns(const char *path)
{
    return !is_detector_table(path) && (csv_has_columns(path, SG_NAMES("volume_id")) ||
                                        csv_has_columns(path, SG_NAMES("geometry_id")));
}

bool is_measurement_table(const char *path)
{
    return csv_has_columns(path, SG_NAMES("geometry_id", "local0"));
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *list_matching(const char *folder, const char *pattern)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (name[0] != '.' && g_regex_match(regex, name, 0, NULL)) {
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
        }
    }
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

/* ACTS writes such a table for each event, if it is asked to. */
#define EVENT_DETECTOR "event[0-9]+-detectors\\.csv(\\.gz)?$"

char *find_detector_table(const char *input)
{
    if (is_detector_table(input)) {
        return g_strdup(input);
    }
    g_autofree char *folder = is_folder(input) ? g_strdup(input) : g_path_get_dirname(input);
    char *path = csv_find(folder, "detectors.csv");
    path = path ? path : csv_find(folder, "detector.csv");
    g_autoptr(GPtrArray) of_events = path ? NULL : list_matching(folder, EVENT_DETECTOR);
    return of_events && of_events->len > 0 ? g_strdup(of_events->pdata[0]) : path;
}

static bool have_same_text(const char *first, const char *second)
{
    const char *const paths[] = {first, second};
    g_autofree char *block = g_malloc(TEXT_BLOCK_BYTES);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    char digests[2][33];
    for (int k = 0; k < 2; k++) {
        TextStream *stream = text_stream_open(paths[k], NULL);
        for (gssize count; stream && (count = text_stream_read(stream, block, NULL)) > 0;) {
            g_checksum_update(sum, (const guchar *)block, count);
        }
        text_stream_close(stream);
        g_strlcpy(digests[k], g_checksum_get_string(sum), sizeof digests[k]);
        g_checksum_reset(sum);
    }
    return g_str_equal(digests[0], digests[1]);
}

char *find_other_detector_table(const char *path)
{
    if (!g_regex_match_simple(EVENT_DETECTOR, path, G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GPtrArray) tables = list_matching(folder, EVENT_DETECTOR);
    for (guint k = 1; k < tables->len; k++) {
        if (!have_same_text(tables->pdata[0], tables->pdata[k])) {
            return g_strdup(tables->pdata[g_str_equal(path, tables->pdata[k]) ? 0 : k]);
        }
    }
    return NULL;
}

/* The length of PREFIX in a path that ends like that of an event's hits; or -1. */
static gssize prefix_length(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (const char *const *ending =
             SG_NAMES("-hits.csv", "-hits.csv.gz", "-measurements.csv", "-measurements.csv.gz");
         *ending; ending++) {
        if (g_str_has_suffix(lower, *ending)) {
            return (gssize)(strlen(lower) - strlen(*ending));
        }
    }
    return -1;
}

uint64_t event_number(const char *path, uint64_t otherwise)
{
    const gssize end = prefix_length(path);
    gssize first = end;
    while (first > 0 && g_ascii_isdigit(path[first - 1])) {
        first--;
    }
    return first < end ? g_ascii_strtoull(path + first, NULL, 10) : otherwise;
}

char *find_sibling(const char *hit_file, const char *kind)
{
    const gssize length = prefix_length(hit_file);
    if (length < 0) {
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("%.*s-%s.csv", (int)length, hit_file, kind);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    return csv_find(folder, name);
}

static int compare_events(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    const uint64_t numbers[] = {event_number(first, 0), event_number(second, 0)};
    return numbers[0] == numbers[1] ? strcmp(first, second) : CSV_COMPARE(numbers[0], numbers[1]);
}

/* An event that is there both plain and gzipped counts once. */
static GPtrArray *list_folder(const char *folder, const char *kind)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *pattern = g_strdup_printf("-%s\\.csv(\\.gz)?$", kind);
    g_autoptr(GPtrArray) paths = list_matching(folder, pattern);
    for (guint k = 0; k < paths->len; k++) {
        const char *path = paths->pdata[k];
        g_autofree char *plain = g_strndup(path, strlen(path) - strlen(".gz"));
        if (prefix_length(plain) < 0 || !g_file_test(plain, G_FILE_TEST_EXISTS)) {
            g_ptr_array_add(files, g_strdup(path));
        }
    }
    g_ptr_array_sort(files, compare_events);
    g_autofree char *name = g_strconcat(kind, ".csv", NULL);
    g_autofree char *only = files->len == 0 ? csv_find(folder, name) : NULL;
    if (only && has_hit_columns(only)) {
        g_ptr_array_add(files, g_steal_pointer(&only));
    }
    return files;
}

GPtrArray *find_hit_files(const char *input, bool true_hits)
{
    if (!is_folder(input)) {
        GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
        if (prefix_length(input) >= 0 || has_hit_columns(input)) {
            g_ptr_array_add(files, g_strdup(input));
        }
        return files;
    }
    g_autoptr(GPtrArray) measured = true_hits ? NULL : list_folder(input, "measurements");
    /* Any one will do, so that a damaged table is reported and not replaced by the true hits. */
    for (guint k = 0; measured && k < measured->len; k++) {
        if (is_measurement_table(measured->pdata[k])) {
            return g_steal_pointer(&measured);
        }
    }
    return list_folder(input, "hits");
}

/* PREFIX in lower case. */
static char *prefix_of(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    char *prefix = g_ascii_strdown(name, -1);
    char *ending = g_strrstr(prefix, "-measurement-simhit-map");
    ending = ending ? ending : strrchr(prefix, '-');
    if (ending) {
        *ending = '\0';
    }
    return prefix;
}

/* One listing serves all events, of which there may be thousands. */
GPtrArray *find_event_files(const GPtrArray *hit_files)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    if (hit_files->len == 0) {
        return files;
    }
    g_autoptr(GHashTable) prefixes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < hit_files->len; i++) {
        g_hash_table_add(prefixes, prefix_of(hit_files->pdata[i]));
        g_ptr_array_add(files, g_strdup(hit_files->pdata[i]));
    }
    g_autofree char *folder = g_path_get_dirname(hit_files->pdata[0]);
    g_autoptr(GPtrArray) truth =
        list_matching(folder, is_measurement_table(hit_files->pdata[0])
                                  ? "-(particles[^-]*|measurement-simhit-map|hits)\\.csv[^-]*$"
                                  : "-(truth|particles[^-]*)\\.csv[^-]*$");
    for (guint i = 0; i < truth->len; i++) {
        g_autofree char *prefix = prefix_of(truth->pdata[i]);
        if (g_hash_table_contains(prefixes, prefix)) {
            g_ptr_array_add(files, g_strdup(truth->pdata[i]));
        }
    }
    g_ptr_array_sort(files, compare_paths);
    return files;
}

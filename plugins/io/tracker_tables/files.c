/* Which file holds what. An event's tables are named PREFIX-hits.csv, PREFIX-truth.csv and so on.
 */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <string.h>

static bool is_folder(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

static bool is_detector_table(const char *path)
{
    return !is_folder(path) && csv_has_columns(path, SG_NAMES("layer_id", "cx", "rot_xu"));
}

static bool has_hit_columns(const char *path)
{
    return !is_detector_table(path) && (csv_has_columns(path, SG_NAMES("volume_id")) ||
                                        csv_has_columns(path, SG_NAMES("geometry_id")));
}

char *find_detector_table(const char *input)
{
    if (is_detector_table(input)) {
        return g_strdup(input);
    }
    g_autofree char *folder = is_folder(input) ? g_strdup(input) : g_path_get_dirname(input);
    char *path = csv_find(folder, "detectors.csv");
    return path ? path : csv_find(folder, "detector.csv");
}

/* The length of PREFIX in a path that ends like that of an event's hits; or -1. */
static gssize prefix_length(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (const char *const *ending = SG_NAMES("-hits.csv", "-hits.csv.gz"); *ending; ending++) {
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
    return numbers[0] == numbers[1] ? strcmp(first, second) : numbers[0] < numbers[1] ? -1 : 1;
}

/* An event that is there both plain and gzipped counts once. */
static void list_folder(const char *folder, GPtrArray *files)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (name[0] == '.' || prefix_length(name) < 0) {
            continue;
        }
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *plain = g_strndup(path, strlen(path) - strlen(".gz"));
        if (prefix_length(plain) < 0 || !g_file_test(plain, G_FILE_TEST_EXISTS)) {
            g_ptr_array_add(files, g_steal_pointer(&path));
        }
    }
    g_ptr_array_sort(files, compare_events);
    g_autofree char *only = files->len == 0 ? csv_find(folder, "hits.csv") : NULL;
    if (only && has_hit_columns(only)) {
        g_ptr_array_add(files, g_steal_pointer(&only));
    }
}

GPtrArray *find_hit_files(const char *input)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    if (is_folder(input)) {
        list_folder(input, files);
    } else if (prefix_length(input) >= 0 || has_hit_columns(input)) {
        g_ptr_array_add(files, g_strdup(input));
    }
    return files;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* One listing serves all events, of which there may be thousands. */
GPtrArray *find_event_files(const GPtrArray *hit_files)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) prefixes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < hit_files->len; i++) {
        g_autofree char *name = g_path_get_basename(hit_files->pdata[i]);
        g_hash_table_add(prefixes, g_ascii_strdown(name, prefix_length(name)));
        g_ptr_array_add(files, g_strdup(hit_files->pdata[i]));
    }
    g_autofree char *folder = hit_files->len ? g_path_get_dirname(hit_files->pdata[0]) : NULL;
    g_autoptr(GDir) listing = folder ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *prefix = g_ascii_strdown(name, -1);
        char *kind = strrchr(prefix, '-');
        if (!kind || !(g_pattern_match_simple("-truth.csv*", kind) ||
                       g_pattern_match_simple("-particles*.csv*", kind))) {
            continue;
        }
        *kind = '\0';
        if (g_hash_table_contains(prefixes, prefix)) {
            g_ptr_array_add(files, g_build_filename(folder, name, NULL));
        }
    }
    g_ptr_array_sort(files, compare_names);
    return files;
}

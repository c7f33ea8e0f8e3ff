/* Finds files that seem to hold events in a form that is not read. If they were passed over, a
 * chain would lose those events, or simulate others in their place. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <string.h>

#define TABLE_ENDING "\\.(csv|tsv|txt|dat|json|xlsx?|root|parquet)(\\.(gz|bz2|xz|zst|zip))?$"
#define EVENT_NAME "^(event|evt|ev)[-_. ]?[0-9]+"
#define HITS_NAME                                                                                  \
    "(?<![a-z])(rec|sim)?(hits?|measurements?|readings?|clusters?|spacepoints?|digis?|events?)(?!" \
    "[a-z]).*"

static bool name_matches(const char *name, const char *pattern)
{
    return g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* By its name, or by columns that a table of hits or particles has. */
static bool seems_to_hold_events(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    if (name_matches(name, "detectors?\\.csv") || is_detector_table(path)) {
        return false;
    }
    const bool is_field = csv_has_columns(path, SG_NAMES("bz"));
    return !is_field && (name_matches(name, EVENT_NAME "|[0-9]\\.[ct]sv|" HITS_NAME TABLE_ENDING) ||
                         has_hit_columns(path) || csv_has_columns(path, SG_NAMES("x", "y", "z")) ||
                         csv_has_columns(path, SG_NAMES("px", "py")));
}

/* TrackML's events, for one, come in folders beside the detector. */
static char *find_unread_events(const char *folder, int depth)
{
    g_autoptr(GPtrArray) tables = list_matching(folder, TABLE_ENDING);
    for (guint k = 0; k < tables->len; k++) {
        if (seems_to_hold_events(tables->pdata[k])) {
            return g_strdup(tables->pdata[k]);
        }
    }
    g_autoptr(GPtrArray) entries = list_matching(folder, "");
    char *found = NULL;
    for (guint k = 0; !found && depth > 0 && k < entries->len; k++) {
        g_autofree char *own_detector =
            is_folder(entries->pdata[k]) ? csv_find(entries->pdata[k], "detectors.csv") : NULL;
        if (is_folder(entries->pdata[k]) && !own_detector) {
            found = find_unread_events(entries->pdata[k], depth - 1);
        }
    }
    return found;
}

/* Beside events that are read: a table of an event without hits, of a kind that they do not have;
 * or one with hits of the other kind, true or measured.
 */
static char *find_odd_event(const char *folder, const GPtrArray *hit_files)
{
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (guint k = 0; k < hit_files->len; k++) {
        g_hash_table_add(numbers, g_memdup2(&(uint64_t){event_number(hit_files->pdata[k], 0)},
                                            sizeof(uint64_t)));
    }
    g_autoptr(GPtrArray) tables = list_matching(folder, EVENT_NAME ".*" TABLE_ENDING);
    g_autoptr(GHashTable) usual_kinds = g_hash_table_new(g_str_hash, g_str_equal);
    for (int pass = 0; pass < 2; pass++) {
        for (guint k = 0; k < tables->len; k++) {
            char *kind = strpbrk(strrchr(tables->pdata[k], '/'), "0123456789");
            const uint64_t number = g_ascii_strtoull(kind, &kind, 10);
            if (g_hash_table_contains(numbers, &number)) {
                g_hash_table_add(usual_kinds, kind);
            } else if (pass == 1 &&
                       (name_matches(kind, "^-(hits|measurements)\\.") ||
                        (!g_hash_table_contains(usual_kinds, kind) &&
                         !name_matches(kind, "^-(truth|particles|cells|detectors)")))) {
                return g_strdup(tables->pdata[k]);
            }
        }
    }
    return NULL;
}

char *find_unknown_file(const char *input, const GPtrArray *hit_files)
{
    if (!is_folder(input)) {
        return hit_files->len > 0 || is_detector_table(input) ? NULL : g_strdup(input);
    }
    return hit_files->len > 0 ? find_odd_event(input, hit_files) : find_unread_events(input, 1);
}

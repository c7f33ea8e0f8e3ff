#include "cli/lib/paths.h"

#include <string.h>

/* Where the part's number goes in `path`: before its extension. */
static size_t stem_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return dot && dot > name ? (size_t)(dot - path) : strlen(path);
}

/* Such as /dev/stdout, which all may share. */
static bool is_device(const char *path)
{
    return g_str_has_prefix(path, "/dev/std") ||
           (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

char *part_path(const char *path, const char *shard, uint32_t n_shards)
{
    const size_t length = stem_length(path);
    return is_device(path) ? g_strdup(path)
                           : g_strdup_printf("%.*s.part-%s-of-%u%s", (int)length, path, shard,
                                             n_shards, path + length);
}

char *stream_path(const char *path, const char *name)
{
    const size_t length = stem_length(path);
    return g_strdup_printf("%.*s.%s%s", (int)length, path, name, path + length);
}

char *shell_word(const char *text)
{
    const size_t plain = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_");
    return *text && !text[plain] ? g_strdup(text) : g_shell_quote(text);
}

char *part_word(const char *path, const char *shard, uint32_t n_shards)
{
    if (is_device(path)) {
        return shell_word(path);
    }
    g_autofree char *part = part_path(path, "", n_shards);
    const size_t length = stem_length(path) + strlen(".part-");
    g_autofree char *after = shell_word(part + length);
    part[length] = '\0';
    g_autofree char *before = shell_word(part);
    return g_strconcat(before, shard, after, NULL);
}

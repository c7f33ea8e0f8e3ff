#include "error.h"

#include <string.h>

SgStatus error_set(SgError *error, SgStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}

SgStatus error_prefix(SgError *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *prefix = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *cause = g_strdup(error->message);
    return error_set(error, error->status, "%s%s", prefix, cause);
}

SgStatus error_append(SgError *error, const char *format, ...)
{
    const size_t length = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(error->message + length, sizeof error->message - length, format, arguments);
    va_end(arguments);
    return error->status;
}

/* Levenshtein distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strlen(b);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            const size_t replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[length];
}

bool is_typing_slip(const char *wrong, const GPtrArray *names)
{
    bool is_near = false;
    for (guint i = 0; i < names->len; i++) {
        is_near |= edit_distance(wrong, names->pdata[i]) <= MAX(2, strlen(wrong) / 3);
    }
    return is_near;
}

SgStatus error_suggest(SgError *error, const char *wrong, const GPtrArray *names)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (guint i = 0; i < names->len; i++) {
        const size_t distance = edit_distance(wrong, names->pdata[i]);
        if (distance < least) {
            least = distance;
            nearest = names->pdata[i];
        }
    }
    if (!nearest) {
        return error->status;
    }
    if (is_typing_slip(wrong, names)) {
        return error_append(error, "; did you mean '%s'?", nearest);
    }
    error_append(error, "; the nearest is '%s', among", nearest);
    for (guint i = 0; i < names->len; i++) {
        error_append(error, "%s %s", i ? "," : "", (const char *)names->pdata[i]);
    }
    return error->status;
}

bool names_contain(const char *const *names, const char *name)
{
    return names && g_strv_contains(names, name);
}

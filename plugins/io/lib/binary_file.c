#include "plugins/io/lib/binary_file.h"

#include <errno.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES (64 << 20)

SgStatus binary_file_load(BinaryFile *file, SgCall *call, const char *folder, const char *name,
                          size_t min_size)
{
    *file = (BinaryFile){.call = call, .path = g_build_filename(folder, name, NULL)};
    struct stat status;
    if (stat(file->path, &status) != 0) {
        return sg_fail(call, "%s: %s; this input needs %s beside it", file->path, g_strerror(errno),
                       name);
    }
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES) {
        return sg_fail(call, "%s: expected a regular file of at most %d MiB", file->path,
                       MAX_FILE_BYTES >> 20);
    }
    g_autoptr(GError) error = NULL;
    char *contents = NULL;
    if (!g_file_get_contents(file->path, &contents, &file->size, &error)) {
        return sg_fail(call, "%s", error->message);
    }
    file->bytes = (uint8_t *)contents;
    if (file->size < min_size) {
        return sg_fail(call, "%s is cut short: it has %zu bytes, and needs at least %zu",
                       file->path, file->size, min_size);
    }
    return SG_OK;
}

void binary_file_clear(BinaryFile *file)
{
    g_free(file->path);
    g_free(file->bytes);
}

SgStatus binary_file_fail(const BinaryFile *file, size_t offset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return sg_fail(file->call, "%s, offset %zu: %s", file->path, offset, cause);
}

SgStatus binary_file_count(const BinaryFile *file, size_t offset, size_t element_size,
                           uint32_t *count)
{
    *count = binary_file_u32(file, offset);
    const size_t room = (file->size - offset - sizeof *count) / element_size;
    if (*count > room) {
        return binary_file_fail(file, offset,
                                "the file is cut short: it announces %u entries, and holds %zu",
                                *count, room);
    }
    return SG_OK;
}

SgStatus binary_file_check_floats(const BinaryFile *file, size_t offset, size_t count, float min,
                                  float max, const char *what)
{
    for (size_t at = offset; at < offset + count * sizeof(float); at += sizeof(float)) {
        const float value = binary_file_f32(file, at);
        if (!(value >= min && value <= max)) {
            return binary_file_fail(file, at, "%s is %g; expected %g to %g", what, (double)value,
                                    (double)min, (double)max);
        }
    }
    return SG_OK;
}

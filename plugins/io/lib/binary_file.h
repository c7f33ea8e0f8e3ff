/* A small little-endian file of conditions, held in memory. */
#ifndef PLUGINS_IO_LIB_BINARY_FILE_H
#define PLUGINS_IO_LIB_BINARY_FILE_H

#include <sagitta/plugin.h>

#include <glib.h>
#include <string.h>

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "files are read as memory images");

typedef struct {
    SgCall *call;
    char *path;
    uint8_t *bytes;
    size_t size;
} BinaryFile;

/* Fails the call unless the file can be read and has at least `min_size` bytes. */
SgStatus binary_file_load(BinaryFile *file, SgCall *call, const char *folder, const char *name,
                          size_t min_size);
void binary_file_clear(BinaryFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BinaryFile, binary_file_clear)

/* Fails the call, naming the file and the offset. */
G_GNUC_PRINTF(3, 4)
SgStatus binary_file_fail(const BinaryFile *file, size_t offset, const char *format, ...);
/* Reads the count at `offset`, and checks that as many elements follow it. */
SgStatus binary_file_count(const BinaryFile *file, size_t offset, size_t element_size,
                           uint32_t *count);
/* Checks that the `count` floats at `offset` are from `min` to `max`. */
SgStatus binary_file_check_floats(const BinaryFile *file, size_t offset, size_t count, float min,
                                  float max, const char *what);

static inline uint32_t binary_file_u32(const BinaryFile *file, size_t offset)
{
    uint32_t value;
    memcpy(&value, file->bytes + offset, sizeof value);
    return value;
}

static inline float binary_file_f32(const BinaryFile *file, size_t offset)
{
    float value;
    memcpy(&value, file->bytes + offset, sizeof value);
    return value;
}

#endif

#include "tests/support/data_directory.h"

#include "tests/support/harness.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { N_MODULES = TEST_DIRECTORY_MODULES, N_COLUMNS = 416, N_SLOTS = 57600 };

static const struct {
    uint32_t raw_id;
    bool in_barrel;
    float x, z;
} modules[N_MODULES] = {
    {0x12101010, true, 3.0f, -3.0f},
    {0x12201010, true, 7.0f, -3.0f},
    {0x12201014, true, 7.0f, 4.0f},
    {0x15041414, false, 10.0f, 32.0f},
};

#define PUT(bytes, offset, Type, ...)                                                              \
    memcpy((bytes) + (offset), (const Type[]){__VA_ARGS__}, sizeof((const Type[]){__VA_ARGS__}))

void test_file_write(const char *folder, const char *name, const void *bytes, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size,
                                           G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
}

void test_file_patch(const char *folder, const char *name, size_t offset, uint32_t word)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    g_assert_cmpint(pwrite(descriptor, &word, sizeof word, (off_t)offset), ==, sizeof word);
    close(descriptor);
}

void test_file_cut(const char *folder, const char *name, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_no_errno(truncate(path, (off_t)size));
}

static void write_modules(const char *folder)
{
    enum { TAIL = 20 + 112 * N_MODULES };
    uint8_t bytes[TAIL + 3720] = {0};
    PUT(bytes, 0, float, 0.0285f, 0.029f, 0.01f, 0.015f);
    PUT(bytes, 16, uint32_t, N_MODULES);
    for (size_t k = 0; k < N_MODULES; k++) {
        uint8_t *record = bytes + 20 + 112 * k;
        const float x = modules[k].x;
        const float z = modules[k].z;
        PUT(record, 0, uint8_t, modules[k].in_barrel, z > 0);
        PUT(record, 4, uint16_t, (uint16_t)k);
        PUT(record, 8, uint32_t, modules[k].raw_id);
        PUT(record, 12, float, -0.004f, 0.001f, -0.008f, 0.002f);
        PUT(record, 40, float, 0.001f, 0.002f, 0.003f, 0.004f, 0.005f, 0.006f);
        PUT(record, 64, float, x, 0, z);
        if (modules[k].in_barrel) {
            PUT(record, 28, float, 0, -z, -x);
            PUT(record, 76, float, 0, 1, 0, 0, 0, 1, 1, 0, 0);
        } else {
            PUT(record, 28, float, 0, -x, z);
            PUT(record, 76, float, 0, 1, 0, 1, 0, 0, 0, 0, -1);
        }
    }
    PUT(bytes, TAIL + 3560, uint32_t, 0, 1, 3, 3, 3, 4, 4, 4, 4, 4, 4);
    test_file_write(folder, "cpefast.bin", bytes, sizeof bytes);
}

static void write_cabling(const char *folder)
{
    enum { SIZE = 1440132 + N_SLOTS };
    g_autofree uint8_t *bytes = g_malloc0(SIZE);
    for (uint32_t module = 0; module < N_MODULES; module++) {
        for (uint32_t chip = 0; chip < 16; chip++) {
            const size_t slot = module / 2 * 384 + module % 2 * 16 + chip + 1;
            PUT(bytes, 691200 + 4 * slot, uint32_t, modules[module].raw_id);
            PUT(bytes, 921600 + 4 * slot, uint32_t, chip);
            PUT(bytes, 1152000 + 4 * slot, uint32_t, module);
        }
    }
    PUT(bytes, 1440000, uint32_t, 384 + 32);
    PUT(bytes, 1440128, uint32_t, N_SLOTS);
    test_file_write(folder, "cablingMap.bin", bytes, SIZE);
}

static void write_gains(const char *folder)
{
    enum { MODULE_BYTES = 4 * N_COLUMNS, TABLE = 24052 };
    uint8_t bytes[TABLE + N_MODULES * MODULE_BYTES] = {0};
    for (uint32_t module = 0; module < N_MODULES; module++) {
        const uint32_t begin = module * MODULE_BYTES;
        PUT(bytes, 8 + 12 * (size_t)module, uint32_t, begin, begin + MODULE_BYTES, N_COLUMNS);
        for (size_t column = 0; column < N_COLUMNS; column++) {
            PUT(bytes, TABLE + begin + 4 * column, uint8_t, 60 + module, column % 16, 61 + module,
                column % 16);
        }
    }
    PUT(bytes, 24008, float, 2, 255, 0.5f, 10, 1, 0.03125f);
    PUT(bytes, 24032, uint32_t, 80, 253, 255, 254, N_MODULES * MODULE_BYTES);
    test_file_write(folder, "gain.bin", bytes, sizeof bytes);
}

char *test_data_directory(const char *name)
{
    char *folder = test_temporary_path(name);
    g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
    const uint32_t feds[] = {2, 1200, 1201};
    const float beam_spot[11] = {0.25f, -0.5f, 1.0f, 4.0f, 0.001f, 0.002f};
    test_file_write(folder, "fedIds.bin", feds, sizeof feds);
    test_file_write(folder, "beamspot.bin", beam_spot, sizeof beam_spot);
    write_modules(folder);
    write_cabling(folder);
    write_gains(folder);
    return folder;
}

void test_raw_add_event(GArray *words, uint32_t n_feds, const uint32_t *data, uint32_t n_data)
{
    g_array_append_val(words, n_feds);
    const uint32_t length = n_data / 2 + 2; /* in 64-bit words */
    for (uint32_t id = 1200; id < 1200 + n_feds; id++) {
        const uint32_t head[] = {id, 8 * length, id << 8, 0x51000001};
        const uint32_t trailer[] = {0, 0xa0000000 | length};
        g_array_append_vals(words, head, G_N_ELEMENTS(head));
        g_array_append_vals(words, data, n_data);
        g_array_append_vals(words, trailer, G_N_ELEMENTS(trailer));
    }
}

/* The input is a list of edits to the conditions of a data directory, which are too large to mutate
 * whole. Raw data are then turned into hits with them. */
#include "fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#define CHAIN                                                                                      \
    "modules = { input = { plugin = \"raw_directory\"; };" FUZZ_PIXEL_MODULES "};"                 \
    "keep = [ \"digis.counts\", \"hits\" ];"

enum { MODULES, BEAM_SPOT, FEDS, CABLING, GAINS, N_FILES };
static const char *const names[N_FILES] = {"cpefast.bin", "beamspot.bin", "fedIds.bin",
                                           "cablingMap.bin", "gain.bin"};

/* The parts of the files that have a meaning, and a little beyond. */
static const struct {
    int file;
    uint32_t offset, n_words;
} regions[] = {
    {MODULES, 0, 5},
    {MODULES, 20, 4 * 28},
    {MODULES, 4028, 44},
    {BEAM_SPOT, 0, 12},
    {FEDS, 0, 8},
    {CABLING, 691200, 512},
    {CABLING, 921600, 512},
    {CABLING, 1152000, 512},
    {CABLING, 1382400, 128},
    {CABLING, 1440000, 1},
    {CABLING, 1440128, 128},
    {CABLING, 0, 1 << 16},
    {CABLING, 921596, 1},
    {GAINS, 0, 16},
    {GAINS, 24008, 11},
    {GAINS, 24052, 4 * 416},
};

enum { SET, FLIP, CUT, REMOVE };

typedef struct {
    uint8_t region, action;
    uint16_t word;
    uint32_t value;
} Edit;

static char *folder;
static char *originals[N_FILES];
static size_t sizes[N_FILES];

void fuzz_set_up(void)
{
    folder = test_data_directory("conditions");
    for (int file = 0; file < N_FILES; file++) {
        g_autofree char *path = g_build_filename(folder, names[file], NULL);
        g_assert_true(g_file_get_contents(path, &originals[file], &sizes[file], NULL));
    }
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    fuzz_add_raw_events(words);
    fuzz_write(folder, "raw.bin", words->data, words->len * sizeof(uint32_t));
    for (size_t region = 0; region < G_N_ELEMENTS(regions); region++) {
        fuzz_add_seed(&(Edit){(uint8_t)region, FLIP, 1, 1}, sizeof(Edit));
    }
}

/* Returns the file that it changed. */
static int apply(Edit edit)
{
    const size_t region = edit.region % G_N_ELEMENTS(regions);
    const int file = regions[region].file;
    const off_t offset = regions[region].offset + 4 * (off_t)(edit.word % regions[region].n_words);
    g_autofree char *path = g_build_filename(folder, names[file], NULL);
    const int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return file;
    }
    /* The last two end a job at once, so they are rare. */
    const int action = edit.action >= 254 ? CUT + edit.action % 2 : edit.action % 2;
    uint32_t word = 0;
    if (action == REMOVE) {
        unlink(path);
    } else if (action == CUT) {
        g_assert_no_errno(ftruncate(descriptor, offset + (edit.value & 3)));
    } else {
        g_assert_no_errno((int)pread(descriptor, &word, sizeof word, offset));
        word = action == SET ? edit.value : word ^ edit.value;
        g_assert_no_errno((int)pwrite(descriptor, &word, sizeof word, offset));
    }
    close(descriptor);
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_changed[N_FILES] = {false};
    for (size_t at = 0; at + sizeof(Edit) <= size; at += sizeof(Edit)) {
        Edit edit;
        memcpy(&edit, data + at, sizeof edit);
        is_changed[apply(edit)] = true;
    }
    fuzz_run(CHAIN, folder, fuzz_options());
    for (int file = 0; file < N_FILES; file++) {
        if (is_changed[file]) {
            fuzz_write(folder, names[file], originals[file], sizes[file]);
        }
    }
    return 0;
}

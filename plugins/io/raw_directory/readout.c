#include "plugins/io/raw_directory/readout.h"

#include "plugins/io/lib/binary_file.h"
#include "plugins/io/lib/pixel_detector.h"
#include "plugins/io/raw_directory/raw_file.h"

#define WORD_BYTES sizeof(uint32_t)

/* ---- fedIds.bin ---- */

/* Lists name it, but it reads out test modules that are not part of the detector. */
#define PILOT_FED 40u

static SgStatus read_feds(SgFeds *feds, SgCall *call, const char *folder)
{
    g_auto(BinaryFile) file = {0};
    uint32_t count = 0;
    if (binary_file_load(&file, call, folder, "fedIds.bin", WORD_BYTES) != SG_OK ||
        binary_file_count(&file, 0, WORD_BYTES, &count) != SG_OK) {
        return call->status;
    }
    bool is_listed[SG_MAX_FED_ID + 1] = {false};
    for (size_t at = WORD_BYTES; at <= count * WORD_BYTES; at += WORD_BYTES) {
        const uint32_t id = binary_file_u32(&file, at);
        if (id > SG_MAX_FED_ID) {
            return binary_file_fail(&file, at, "FED id %u is above %u", id, SG_MAX_FED_ID);
        }
        if (is_listed[id]) {
            return binary_file_fail(&file, at, "FED %u is listed twice", id);
        }
        is_listed[id] = true;
        if (id != PILOT_FED) {
            if (!sg_resize(call, &feds->rows, feds->rows.count + 1)) {
                return call->status;
            }
            feds->id[feds->rows.count - 1] = id;
        }
    }
    return SG_OK;
}

/* ---- cablingMap.bin: arrays by slot. Slots count the chips from 1, by FED, then link. ---- */

enum { FIRST_FED = 1200, FED_LINKS = 48, LINK_CHIPS = 8, MODULE_CHIPS = 16, N_SLOTS = 57600 };
enum { UNCONNECTED = 9999 };
enum {
    RAW_IDS = 691200,
    CHIPS = 921600,
    MODULES = 1152000,
    BAD_FLAGS = 1382400,
    LAST_SLOT = 1440000,
    N_SKIP_FLAGS = 1440128,
    SKIP_FLAGS = 1440132,
};

static bool is_connected(const BinaryFile *file, uint32_t slot)
{
    const uint32_t raw_id = binary_file_u32(file, RAW_IDS + slot * WORD_BYTES);
    return raw_id != 0 && raw_id != UNCONNECTED;
}

static SgStatus read_slot(SgCabling *cabling, uint32_t row, const BinaryFile *file, uint32_t slot,
                          uint32_t n_modules)
{
    const size_t at = slot * WORD_BYTES;
    const uint32_t raw_id = binary_file_u32(file, RAW_IDS + at);
    const uint32_t chip = binary_file_u32(file, CHIPS + at);
    const uint32_t module = binary_file_u32(file, MODULES + at);
    const uint32_t part = raw_id >> 25 & 7;
    if (part != 1 && part != 2) {
        return binary_file_fail(file, RAW_IDS + at, "raw id 0x%08x is not that of a pixel module",
                                raw_id);
    }
    if (chip >= MODULE_CHIPS) {
        return binary_file_fail(file, CHIPS + at, "chip %u; a module has chips 0 to %d", chip,
                                MODULE_CHIPS - 1);
    }
    if (module >= n_modules) {
        return binary_file_fail(file, MODULES + at, "module %u; the detector has modules 0 to %u",
                                module, n_modules - 1);
    }
    const bool in_barrel = part == 1;
    const bool is_innermost = in_barrel && (raw_id >> 20 & 0xf) == 1;
    const bool at_positive_z = (raw_id >> 2 & 0x3ff) > 4;
    const bool is_skipped =
        slot < binary_file_u32(file, N_SKIP_FLAGS) && file->bytes[SKIP_FLAGS + slot] != 0;
    cabling->fed[row] = FIRST_FED + (slot - 1) / (FED_LINKS * LINK_CHIPS);
    cabling->link[row] = (uint8_t)((slot - 1) / LINK_CHIPS % FED_LINKS + 1);
    cabling->roc[row] = (uint8_t)((slot - 1) % LINK_CHIPS + 1);
    cabling->module[row] = module;
    cabling->chip[row] = (uint8_t)chip;
    cabling->chip0_at_column0[row] = is_innermost || (in_barrel && at_positive_z);
    cabling->direct_address[row] = is_innermost;
    cabling->masked[row] = is_skipped || file->bytes[BAD_FLAGS + slot] != 0;
    return SG_OK;
}

static SgStatus read_cabling(SgCabling *cabling, SgCall *call, const char *folder,
                             uint32_t n_modules)
{
    g_auto(BinaryFile) file = {0};
    uint32_t n_skip_flags = 0;
    if (binary_file_load(&file, call, folder, "cablingMap.bin", SKIP_FLAGS) != SG_OK ||
        binary_file_count(&file, N_SKIP_FLAGS, 1, &n_skip_flags) != SG_OK) {
        return call->status;
    }
    const uint32_t last = binary_file_u32(&file, LAST_SLOT);
    if (last > N_SLOTS) {
        return binary_file_fail(&file, LAST_SLOT, "%u slots are in use, of %d", last, N_SLOTS);
    }
    const uint32_t end = MIN(last + 1, N_SLOTS);
    if (!sg_resize(call, &cabling->rows, end)) {
        return call->status;
    }
    uint32_t n_rows = 0;
    for (uint32_t slot = 1; slot < end; slot++) {
        if (is_connected(&file, slot) &&
            read_slot(cabling, n_rows++, &file, slot, n_modules) != SG_OK) {
            return call->status;
        }
    }
    sg_resize(call, &cabling->rows, n_rows);
    return call->status;
}

/* ---- gain.bin ---- */

typedef struct {
    uint32_t begin, end, n_columns;
} GainRange;

typedef struct {
    float pedestal_min, pedestal_max, gain_min, gain_max, pedestal_step, gain_step;
    uint32_t rows_per_block, n_codes, dead_code, noisy_code, n_bytes;
} GainScale;

enum {
    GAIN_RANGES = 8,
    GAIN_SCALE = GAIN_RANGES + PIXEL_DETECTOR_MAX_MODULES * sizeof(GainRange),
    GAIN_TABLE = GAIN_SCALE + sizeof(GainScale),
};

static SgStatus read_scale(const BinaryFile *file, GainScale *scale)
{
    memcpy(scale, file->bytes + GAIN_SCALE, sizeof *scale);
    if (scale->rows_per_block == 0 || scale->rows_per_block > UINT16_MAX) {
        return binary_file_fail(file, GAIN_SCALE + offsetof(GainScale, rows_per_block),
                                "%u rows per block; expected 1 to %d", scale->rows_per_block,
                                UINT16_MAX);
    }
    if (scale->dead_code > UINT8_MAX || scale->noisy_code > UINT8_MAX) {
        return binary_file_fail(file, GAIN_SCALE + offsetof(GainScale, dead_code),
                                "the codes of dead and noisy blocks, %u and %u, must fit in a byte",
                                scale->dead_code, scale->noisy_code);
    }
    if (binary_file_check_floats(file, GAIN_SCALE, 6, -1e6f, 1e6f, "a gain or pedestal") != SG_OK) {
        return file->call->status;
    }
    return binary_file_count(file, GAIN_SCALE + offsetof(GainScale, n_bytes), 1, &scale->n_bytes);
}

static SgStatus read_blocks(SgGains *gains, uint32_t module, const BinaryFile *file,
                            const GainScale *scale, const SgPixelSensors *sensors)
{
    const size_t at = GAIN_RANGES + module * sizeof(GainRange);
    GainRange range;
    memcpy(&range, file->bytes + at, sizeof range);
    const uint32_t n_columns = sensors->n_columns[module];
    const uint32_t column_blocks = (sensors->n_rows[module] - 1u) / scale->rows_per_block + 1;
    const uint32_t stride = (range.end - range.begin) / n_columns;
    if (range.n_columns != n_columns || range.begin > range.end || range.end > scale->n_bytes ||
        stride < 2 * column_blocks) {
        return binary_file_fail(file, at,
                                "module %u has %u columns in bytes %u to %u of the table's %u; it "
                                "needs %u columns of %u bytes",
                                module, range.n_columns, range.begin, range.end, scale->n_bytes,
                                n_columns, 2 * column_blocks);
    }
    uint32_t item = gains->items.count;
    gains->n_blocks[module] = n_columns * column_blocks;
    if (!sg_resize(file->call, &gains->items, (uint64_t)item + gains->n_blocks[module])) {
        return file->call->status;
    }
    for (size_t column = 0; column < n_columns; column++) {
        const uint8_t *codes = file->bytes + GAIN_TABLE + range.begin + column * stride;
        for (size_t block = 0; block < column_blocks; block++, item++) {
            gains->gain_code[item] = codes[2 * block];
            gains->pedestal_code[item] = codes[2 * block + 1];
        }
    }
    return SG_OK;
}

static SgStatus read_gains(SgGains *gains, SgCall *call, const char *folder,
                           const SgPixelSensors *sensors)
{
    g_auto(BinaryFile) file = {0};
    GainScale scale;
    if (binary_file_load(&file, call, folder, "gain.bin", GAIN_TABLE) != SG_OK ||
        read_scale(&file, &scale) != SG_OK || !sg_resize(call, &gains->rows, sensors->rows.count)) {
        return call->status;
    }
    for (uint32_t module = 0; module < gains->rows.count; module++) {
        gains->rows_per_block[module] = scale.rows_per_block;
        gains->gain_min[module] = scale.gain_min;
        gains->gain_step[module] = scale.gain_step;
        gains->pedestal_min[module] = scale.pedestal_min;
        gains->pedestal_step[module] = scale.pedestal_step;
        gains->dead_code[module] = (uint8_t)scale.dead_code;
        gains->noisy_code[module] = (uint8_t)scale.noisy_code;
        if (read_blocks(gains, module, &file, &scale, sensors) != SG_OK) {
            return call->status;
        }
    }
    return SG_OK;
}

SgStatus readout_offer(Readout *readout, SgCall *call, const char *folder,
                       const SgPixelSensors *sensors)
{
    sg_offer(call, "feds", &SgFeds_schema, NULL, &readout->feds);
    sg_offer(call, "cabling", &SgCabling_schema, NULL, &readout->cabling);
    sg_offer(call, "gains", &SgGains_schema, NULL, &readout->gains);
    if (call->status != SG_OK || read_feds(&readout->feds, call, folder) != SG_OK ||
        read_cabling(&readout->cabling, call, folder, sensors->rows.count) != SG_OK) {
        return call->status;
    }
    return read_gains(&readout->gains, call, folder, sensors);
}

#ifndef PLUGINS_PIXEL_UNPACK_UNPACK_H
#define PLUGINS_PIXEL_UNPACK_UNPACK_H

#include "kernels/physics/pixel/pixel_words.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/digis.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/raw.h>

#define MALFORMED_RECORD "the sizes of the FEDs do not add up to the event's raw data"

typedef struct {
    SgFloats electrons_per_vcal, electrons_offset;
    int32_t electrons_min;

    SgRawIn raw;
    SgFedsIn feds;
    SgCablingIn cabling;
    SgGainsIn gains;
    SgGeometryIn geometry;
    SgDigis digis;
    SgUnpackCounts counts;

    const uint32_t *first_channel; /* by FED id; SG_NONE if it is not unpacked */
    const uint32_t *channels;      /* each one's chip */
    const ModuleGains *modules;
    const uint16_t *gain_codes;
} Unpack;

typedef struct {
    FedData data;
    const uint32_t *channels;
} Fed;

SG_INLINE uint32_t first_channel_of(const Unpack *self, uint32_t fed_id)
{
    return fed_id <= SG_MAX_FED_ID ? self->first_channel[fed_id] : SG_NONE;
}

/* `entry` points at the FED's id in a record that is known to hold its payload. */
SG_INLINE Fed unpack_fed(const Unpack *self, const uint32_t *entry)
{
    const uint32_t first = first_channel_of(self, entry[0]);
    Fed fed = {{entry[1] ? FED_UNLISTED : DATA_WORDS, entry, 0, false}, self->channels};
    if (first != SG_NONE) {
        fed.data = fed_data(entry[0], entry + 2, entry[1] / 4);
        fed.channels += first;
    }
    return fed;
}

typedef struct {
    uint32_t module, row, column, charge;
} Digi;

SG_INLINE void store_digi(const SgDigis *digis, size_t row, Digi digi)
{
    digis->module[row] = digi.module;
    digis->row[row] = (uint16_t)digi.row;
    digis->column[row] = (uint16_t)digi.column;
    digis->charge[row] = (uint16_t)digi.charge;
}

SG_INLINE void store_counts(const SgUnpackCounts *out, size_t row, const uint32_t *counts)
{
    out->data_words[row] = counts[DATA_WORDS];
    out->feds_unlisted[row] = counts[FED_UNLISTED];
    out->feds_crc_error[row] = counts[FED_CRC_ERROR];
    out->feds_bad_length[row] = counts[FED_BAD_LENGTH];
    out->feds_bad_frame[row] = counts[FED_BAD_FRAME];
    out->error_words[row] = counts[WORD_ERROR];
    out->words_bad_channel[row] = counts[WORD_BAD_CHANNEL];
    out->words_unconnected[row] = counts[WORD_UNCONNECTED];
    out->words_masked[row] = counts[WORD_MASKED];
    out->words_bad_address[row] = counts[WORD_BAD_ADDRESS];
    out->words_bad_gain[row] = counts[WORD_BAD_GAIN];
    out->feds_wrong_id[row] = counts[FED_WRONG_ID];
}

SG_METHOD(unpack_cpu);
SG_METHOD(unpack_gpu);

#endif

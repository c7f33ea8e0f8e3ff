#include "plugins/lib/layer_params.h"
#include "plugins/lib/row_count.h"
#include "plugins/pixel/unpack/unpack.h"

/* A table of gains does not say its unit. An ADC count is about 3 calibration units in the tables
 * of Run 2, and about 140 electrons in those of Run 3, so a value between the two tells them apart.
 */
static bool gains_give_electrons(const SgGainsIn *gains)
{
    const double least_electrons_per_count = 20;
    double sum = 0, n_usable = 0;
    for (uint32_t m = 0; m < gains->rows.count; m++) {
        uint64_t codes = 0, count = 0;
        for (uint32_t k = 0, block = gains->first_item[m]; k < gains->n_blocks[m]; k++, block++) {
            const bool is_usable = (gains->pedestal_code[block] != gains->dead_code[m]) &
                                   (gains->pedestal_code[block] != gains->noisy_code[m]);
            codes += is_usable * gains->gain_code[block];
            count += is_usable;
        }
        sum += (double)count * (double)gains->gain_min[m] +
               (double)codes * (double)gains->gain_step[m];
        n_usable += (double)count;
    }
    return sum > least_electrons_per_count * n_usable;
}

/* Completes the conversion to electrons where the chain leaves it open. */
static SgStatus choose_conversion(Unpack *self, SgCall *call, uint32_t n_layers)
{
    /* CMS's constants for the innermost layer, and for the others. */
    static const float run2_factors[] = {50, 47}, run2_offsets[] = {-670, -60}, one = 1, zero = 0;
    const float largest_correction = 10;
    const bool is_run3 = gains_give_electrons(&self->gains);
    const uint32_t n_run2 = sg_minu(n_layers, 2);
    if (self->electrons_per_vcal.count == 0) {
        self->electrons_per_vcal = is_run3 ? (SgFloats){&one, 1} : (SgFloats){run2_factors, n_run2};
    }
    if (self->electrons_offset.count == 0) {
        self->electrons_offset = is_run3 ? (SgFloats){&zero, 1} : (SgFloats){run2_offsets, n_run2};
    }
    for (uint32_t layer = 0; is_run3 && layer < self->electrons_per_vcal.count; layer++) {
        if (self->electrons_per_vcal.values[layer] > largest_correction) {
            return sg_fail_param(call, "electrons_per_vcal", (int32_t)layer,
                                 "the input's gains already give electrons, as those of Run 3 do; "
                                 "remove this setting and electrons_offset");
        }
    }
    check_per_layer(call, "electrons_per_vcal", self->electrons_per_vcal, n_layers);
    return call->status
               ? call->status
               : check_per_layer(call, "electrons_offset", self->electrons_offset, n_layers);
}

static SgStatus prepare_gains(Unpack *self, SgCall *call)
{
    const SgGainsIn *gains = &self->gains;
    ModuleGains *modules = sg_table(call, &self->modules, gains->rows.count, sizeof *modules);
    uint16_t *codes = sg_table(call, &self->gain_codes, gains->items.count, sizeof *codes);
    if (!modules || !codes) {
        return call->status;
    }
    for (uint32_t block = 0; block < gains->items.count; block++) {
        codes[block] = (uint16_t)(gains->gain_code[block] | gains->pedestal_code[block] << 8);
    }
    for (uint32_t m = 0; m < gains->rows.count; m++) {
        const uint32_t rows = sg_minu(sg_maxu(gains->rows_per_block[m], 1), MODULE_ROWS);
        const uint32_t layer = self->geometry.layer[m];
        modules[m] = (ModuleGains){
            .gain_min = gains->gain_min[m],
            .gain_step = gains->gain_step[m],
            .pedestal_min = gains->pedestal_min[m],
            .pedestal_step = gains->pedestal_step[m],
            .electrons_per_vcal = value_for_layer(self->electrons_per_vcal, layer),
            .electrons_offset = value_for_layer(self->electrons_offset, layer),
            .electrons_min = (float)self->electrons_min,
            .first_block = gains->first_item[m],
            .blocks_per_column = gains->n_blocks[m] / MODULE_COLUMNS,
            .blocks_per_65536_rows = (65536 + rows - 1) / rows,
            .dead_code = gains->dead_code[m],
            .noisy_code = gains->noisy_code[m],
        };
    }
    return SG_OK;
}

static SgStatus check_chip(const Unpack *self, SgCall *call, uint32_t row)
{
    const uint32_t module = self->cabling.module[row];
    if (!channel_exists(self->cabling.link[row], self->cabling.roc[row]) ||
        self->cabling.chip[row] >= MODULE_CHIPS ||
        module >= sg_minu(self->gains.rows.count, 1u << (32 - CHIP_MODULE_SHIFT))) {
        return sg_fail(call, "row %u of the cabling has a link, roc, chip or module out of range",
                       row);
    }
    const ModuleGains *gains = &self->modules[module];
    if (!self->cabling.masked[row] &&
        ((MODULE_ROWS - 1) * gains->blocks_per_65536_rows >> 16) >= gains->blocks_per_column) {
        return sg_fail(call, "the gains of module %u do not cover its %d by %d pixels", module,
                       MODULE_ROWS, MODULE_COLUMNS);
    }
    return SG_OK;
}

static bool has_unusable_gains(const Unpack *self, uint32_t module)
{
    const ModuleGains *gains = &self->modules[module];
    uint32_t n_usable = 0;
    for (size_t block = 0; block < self->gains.n_blocks[module]; block++) {
        n_usable += gain_is_usable(gains, self->gain_codes[gains->first_block + block]);
    }
    return n_usable < self->gains.n_blocks[module];
}

static SgStatus prepare_cabling(Unpack *self, SgCall *call)
{
    const SgCablingIn *cabling = &self->cabling;
    const uint32_t n_feds = self->feds.rows.count;
    uint32_t *first = sg_table(call, &self->first_channel, SG_MAX_FED_ID + 1, sizeof *first);
    uint32_t *channels =
        sg_table(call, &self->channels, (size_t)n_feds * FED_CHANNELS, sizeof *channels);
    uint32_t *in_use = SG_SCRATCH(call, uint32_t, self->gains.rows.count); /* flags, by module */
    if (!first || !channels || !in_use) {
        return call->status;
    }
    for (uint32_t m = 0; m < self->gains.rows.count; m++) {
        in_use[m] = CHIP_IN_USE | (has_unusable_gains(self, m) ? 0 : CHIP_ALL_GAINS_USABLE);
    }
    memset(first, 0xff, (SG_MAX_FED_ID + 1) * sizeof *first);
    for (uint32_t fed = 0; fed < n_feds; fed++) {
        if (self->feds.id[fed] > SG_MAX_FED_ID) {
            return sg_fail(call, "FED id %u is above %u", self->feds.id[fed], SG_MAX_FED_ID);
        }
        first[self->feds.id[fed]] = fed * FED_CHANNELS;
    }
    for (uint32_t row = 0; row < cabling->rows.count; row++) {
        const uint32_t channel = channel_of(cabling->link[row], cabling->roc[row]);
        if (check_chip(self, call, row)) {
            return call->status;
        }
        if (cabling->fed[row] <= SG_MAX_FED_ID && first[cabling->fed[row]] != SG_NONE) {
            channels[first[cabling->fed[row]] + channel] =
                cabling->module[row] << CHIP_MODULE_SHIFT | cabling->chip[row] | CHIP_CONNECTED |
                (cabling->chip0_at_column0[row] ? CHIP0_AT_COLUMN0 : 0) |
                (cabling->direct_address[row] ? CHIP_DIRECT_ADDRESS : 0) |
                (cabling->masked[row] ? 0 : in_use[cabling->module[row]]);
        }
    }
    return SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    Unpack *self = module;
    const uint32_t n_layers = count_layers(call, &self->geometry);
    if (!n_layers || check_row_count(call, "gains", self->gains.rows, self->geometry.rows.count) ||
        choose_conversion(self, call, n_layers) || prepare_gains(self, call)) {
        return call->status;
    }
    return prepare_cabling(self, call);
}

static const SgParam params[] = {
    SG_PARAM(Unpack, electrons_per_vcal, .unit = "e",
             .help =
                 "Charge per unit of the gains, for each layer; further layers use the last. "
                 "If empty, [50, 47] for gains of Run 2, and 1 for those of Run 3, in electrons"),
    SG_PARAM(Unpack, electrons_offset, .unit = "e",
             .help =
                 "Added to the charge, likewise. If empty, [-670, -60] for Run 2, and 0 for Run 3"),
    SG_PARAM(Unpack, electrons_min, .value = 100, .min = 0, .max = UINT16_MAX, .unit = "e",
             .help = "A smaller charge is raised to this"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Unpack, raw, SgRaw, .help = "The FEDs' payloads"),
    SG_INPUT(Unpack, feds, SgFeds, .help = "The FEDs to unpack"),
    SG_INPUT(Unpack, cabling, SgCabling, .help = "The chip on each channel"),
    SG_INPUT(Unpack, gains, SgGains, .help = "From ADC counts to calibration units or electrons"),
    SG_INPUT(Unpack, geometry, SgGeometry, .columns = SG_NAMES("layer"), .help = "The layers"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Unpack, digis, SgDigis, .help = "The pixels, in the order of their words"),
    SG_OUTPUT(Unpack, counts, SgUnpackCounts,
              .help = "How many FEDs and words were dropped, and why"),
    {0},
};

SG_PLUGIN(Unpack, .name = "unpack", .help = "Decodes and calibrates CMS pixel raw data",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = unpack_cpu, .produce_gpu = SG_IF_GPU(unpack_gpu));

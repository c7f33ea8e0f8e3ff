#include "readout.h"

#include <string.h>

static const struct {
    uint32_t fed, first_link;
    bool chip0_at_column0, direct_address;
    uint32_t rows_per_block, blocks_per_column;
} modules[N_SENSORS] = {
    {1200, 1, true, true, 80, 2},
    {1200, 3, false, false, 80, 2},
    {1201, 1, true, false, 160, 1},
    {1201, 47, false, true, 53, 4},
};

static void add_cabling(TestEvents *events)
{
    SgFeds feds;
    test_events_add(events, "feds", &SgFeds_schema, 3, 0, &feds);
    memcpy(feds.id, (uint32_t[]){1201, 1202, 1200}, 3 * sizeof *feds.id);
    SgCabling cabling;
    test_events_add(events, "cabling", &SgCabling_schema, 16 * N_SENSORS, 0, &cabling);
    for (uint32_t row = 0; row < cabling.rows.count; row++) {
        const uint32_t m = row / 16, chip = row % 16;
        cabling.fed[row] = modules[m].fed;
        cabling.link[row] = (uint8_t)(modules[m].first_link + chip / 8);
        cabling.roc[row] = (uint8_t)(chip % 8 + 1);
        cabling.module[row] = m;
        cabling.chip[row] = (uint8_t)chip;
        cabling.chip0_at_column0[row] = modules[m].chip0_at_column0;
        cabling.direct_address[row] = modules[m].direct_address;
    }
}

static void add_gains(TestEvents *events)
{
    SgGains gains;
    test_events_add(events, "gains", &SgGains_schema, N_SENSORS, 9 * N_COLUMNS, &gains);
    for (uint32_t m = 0, item = 0; m < N_SENSORS; m++) {
        const uint32_t per_column = modules[m].blocks_per_column;
        gains.n_blocks[m] = N_COLUMNS * per_column;
        gains.rows_per_block[m] = modules[m].rows_per_block;
        gains.gain_min[m] = gains.pedestal_min[m] = 2;
        gains.gain_step[m] = 1.0f / 32;
        gains.pedestal_step[m] = 0.5f;
        gains.dead_code[m] = DEAD_CODE;
        gains.noisy_code[m] = NOISY_CODE;
        for (uint32_t block = 0; block < gains.n_blocks[m]; block++, item++) {
            gains.gain_code[item] = (uint8_t)(m + block % per_column);
            gains.pedestal_code[item] = (uint8_t)(block / per_column % 16 * 2);
        }
    }
}

TestEvents *new_readout(void)
{
    TestEvents *events = new_sensors();
    add_cabling(events);
    add_gains(events);
    return events;
}

uint32_t fed_of_module(uint32_t module)
{
    return modules[module].fed;
}

uint32_t make_word(uint32_t link, uint32_t roc, uint32_t address, uint32_t adc)
{
    return link << 26 | roc << 21 | address << 8 | adc;
}

uint32_t encode(Signal signal)
{
    const uint32_t address =
        modules[signal.module].direct_address
            ? signal.column << 7 | signal.row
            : signal.column / 2 << 8 | (2 * (80 - signal.row) + signal.column % 2);
    return make_word(modules[signal.module].first_link + signal.chip / 8, signal.chip % 8 + 1,
                     address, signal.adc);
}

Pixel digi_of(Signal signal)
{
    const uint32_t m = signal.module, k = signal.chip, r = signal.row, c = signal.column;
    const Pixel placed[2][2] = {
        {{m, r, 52 * (8 - k) - 1 - c}, {m, 159 - r, 52 * (k - 8) + c}},
        {{m, 159 - r, 52 * k + c}, {m, r, 52 * (16 - k) - 1 - c}},
    };
    Pixel pixel = placed[modules[m].chip0_at_column0][k >= 8];
    const uint32_t gain_code = m + pixel.row / modules[m].rows_per_block;
    /* Every step is exact in single precision. */
    const double vcal = (2 + gain_code / 32.0) * (signal.adc - 2.0 - pixel.column % 16);
    pixel.charge = (uint32_t)fmax(100, m == 0 ? 50 * vcal - 670 : 47 * vcal - 60);
    return pixel;
}

GArray *new_record(void)
{
    return g_array_set_size(new_array(sizeof(uint32_t)), 1);
}

void record_add_payload(GArray *record, uint32_t fed, const uint32_t *words, uint32_t n_words)
{
    g_array_index(record, uint32_t, 0)++;
    APPEND(record, uint32_t, fed);
    APPEND(record, uint32_t, 4 * n_words);
    g_array_append_vals(record, words, n_words);
}

void record_add_fed(GArray *record, uint32_t fed, const uint32_t *words, uint32_t n_words)
{
    g_autoptr(GArray) payload = new_array(sizeof(uint32_t));
    APPEND(payload, uint32_t, fed << 8);
    APPEND(payload, uint32_t, 0x51000001);
    g_array_append_vals(payload, words, n_words);
    g_array_set_size(payload, payload->len + n_words % 2 + 1);
    APPEND(payload, uint32_t, 0xa0000000 | (payload->len + 1) / 2);
    record_add_payload(record, fed, (const uint32_t *)payload->data, payload->len);
}

void add_record(TestEvents *events, GArray *record)
{
    SgRaw raw;
    test_events_next(events);
    test_events_add(events, "raw", &SgRaw_schema, record->len, 0, &raw);
    memcpy(raw.word, record->data, record->len * sizeof *raw.word);
    g_array_set_size(g_array_set_size(record, 0), 1);
}

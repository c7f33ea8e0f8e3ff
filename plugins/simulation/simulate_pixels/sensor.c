/* From a passage through silicon to the charge on each pixel.
 *
 * Positions are in cells of one pitch, from the corner of the grid; a big pixel is two cells. */
#include "plugins/simulation/simulate_pixels/simulate_pixels.h"

enum { MIN_STEPS = 8, STEPS_PER_CELL = 4 };

/* One direction of the pixel grid, and of the line on which the charge arrives. */
typedef struct {
    int32_t n_cells, per_chip;
    int32_t first_cell;  /* within its chip: 1 where the border pixel is not big */
    float entry, travel; /* of the particle, from the collecting face to the other one */
    float drift;         /* of charge from the far face */
    float diffusion;     /* of the same charge */
} Axis;

static Axis make_axis(int32_t n_pixels, int32_t per_chip, bool big_border)
{
    const int32_t n_cells = n_pixels + 2 * (n_pixels / per_chip) - (big_border ? 0 : 2);
    return (Axis){.n_cells = n_cells, .per_chip = per_chip, .first_cell = big_border ? 0 : 1};
}

/* Lengths are in cm here. Charge from the middle plane arrives `shift` short of its origin. */
static void aim_axis(Axis *axis, float pitch, float middle, float travel, float shift, float drift,
                     float diffusion)
{
    const float entry = middle - 0.5f * travel - (shift - 0.5f * drift);
    axis->entry = entry / pitch + 0.5f * (float)axis->n_cells;
    axis->travel = travel / pitch;
    axis->drift = -drift / pitch;
    axis->diffusion = diffusion / pitch;
}

/* -1 beyond the grid. */
SG_INLINE int32_t pixel_of_cell(const Axis *axis, int32_t cell)
{
    if (cell < 0 || cell >= axis->n_cells) {
        return -1;
    }
    const int32_t chip = (cell + axis->first_cell) / (axis->per_chip + 2);
    const int32_t within = (cell + axis->first_cell) % (axis->per_chip + 2) - 1;
    return chip * axis->per_chip + (within < 0 ? 0 : within - (within == axis->per_chip));
}

/* A cloud of charge is far narrower than a cell, so it falls on at most two. */
typedef struct {
    int32_t count;
    int32_t pixels[2];
    float shares[2];
} Cloud;

/* `depth` goes from 0 at the collecting face to 1. */
SG_INLINE Cloud spread_cloud(const Axis *axis, float depth)
{
    const float reach = 4.0f;      /* widths */
    const float logistic = 1.702f; /* scales the logistic curve to match erf, to 0.01 */
    const float at = sg_clampf(axis->entry + depth * (axis->travel + axis->drift), -2.0f,
                               (float)axis->n_cells + 2.0f);
    const int32_t cell = (int32_t)(at + 2.0f) - 2;
    const float within = at - (float)cell;
    const float to_edge = sg_minf(within, 1.0f - within);
    const float width = axis->diffusion * sqrtf(depth);
    Cloud cloud = {1, {pixel_of_cell(axis, cell)}, {1.0f}};
    if (width > 0.0f && to_edge < reach * width) {
        cloud.count = 2;
        cloud.pixels[1] = pixel_of_cell(axis, within < 0.5f ? cell - 1 : cell + 1);
        cloud.shares[1] = 1.0f / (1.0f + sg_expf(logistic * to_edge / width));
        cloud.shares[0] = 1.0f - cloud.shares[1];
    }
    return cloud;
}

static bool reserve(SgCall *call, Deposits *deposits, size_t more)
{
    const size_t least = 4096;
    if (deposits->count + more <= deposits->capacity) {
        return true;
    }
    const size_t capacity = 2 * (deposits->count + more) + least;
    Deposit *items = SG_SCRATCH(call, Deposit, capacity);
    if (!items) {
        return false;
    }
    if (deposits->count > 0) {
        memcpy(items, deposits->items, deposits->count * sizeof *items);
    }
    deposits->items = items;
    deposits->capacity = capacity;
    return true;
}

/* Merges with a recent deposit of this passage, which began at `first`, to keep the list short. */
static void add_deposit(Deposits *deposits, size_t first, Deposit deposit)
{
    const size_t recent = 6;
    for (size_t i = deposits->count; i > first && i + recent > deposits->count; i--) {
        Deposit *other = &deposits->items[i - 1];
        if (other->row == deposit.row && other->column == deposit.column) {
            other->electrons += deposit.electrons;
            return;
        }
    }
    deposits->items[deposits->count++] = deposit;
}

static void share_charge(Deposits *deposits, size_t first, Deposit whole, Cloud x, Cloud y)
{
    for (int32_t i = 0; i < x.count; i++) {
        for (int32_t j = 0; j < y.count; j++) {
            if (x.pixels[i] >= 0 && y.pixels[j] >= 0) {
                Deposit part = whole;
                part.row = (uint16_t)x.pixels[i];
                part.column = (uint16_t)y.pixels[j];
                part.electrons *= x.shares[i] * y.shares[j];
                add_deposit(deposits, first, part);
            }
        }
    }
}

bool deposit_charge(const SimulatePixels *self, SgCall *call, const SgFlight *flight,
                    uint32_t particle, SgRandom *random, Deposits *deposits)
{
    const SgPixelSensorsIn *sensors = &self->pixel_sensors;
    const uint32_t m = flight->module;
    const SgRay local = sg_transport_local(&self->transport, flight);
    const float path =
        self->geometry.thickness[m] / sg_maxf(fabsf(local.direction.z), SG_MIN_INCIDENCE_COSINE);
    const SgVec3 travel = sg_vec3_scale(local.direction, local.direction.z < 0.0f ? -path : path);

    Axis x = make_axis(sensors->n_rows[m], sensors->chip_rows[m], sensors->big_border_x[m]);
    Axis y = make_axis(sensors->n_columns[m], sensors->chip_columns[m], sensors->big_border_y[m]);
    aim_axis(&x, sensors->pitch_x[m], local.position.x, travel.x, sensors->shift_x[m],
             sensors->drift_x[m], self->diffusion);
    aim_axis(&y, sensors->pitch_y[m], local.position.y, travel.y, sensors->shift_y[m],
             sensors->drift_y[m], self->diffusion);

    const float cells = sg_maxf(fabsf(x.travel + x.drift), fabsf(y.travel + y.drift));
    const uint32_t steps = (uint32_t)sg_clampf(STEPS_PER_CELL * cells, MIN_STEPS, 1e6f);
    if (!reserve(call, deposits, 4 * (size_t)steps)) {
        return false;
    }
    const size_t first = deposits->count;
    const float share = 1.0f / (float)steps;
    const float phase = sg_random_uniform(random); /* so that the steps favour no pixel */
    SgIonisation ionisation = sg_ionisation(flight->projectile, random);
    for (uint32_t step = 0; step < steps; step++) {
        const float depth = ((float)step + phase) * share;
        const Deposit whole = {.module = m,
                               .particle = particle,
                               .electrons = sg_ionise(&ionisation, path * share, random)};
        share_charge(deposits, first, whole, spread_cloud(&x, depth), spread_cloud(&y, depth));
    }
    return true;
}

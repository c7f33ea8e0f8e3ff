/* Takes each number as the sign and exponent of a float, and counts the mantissas for which
 * inverse.h differs from the device's own division and square root. */
#include "kernels/physics/inverse.h"
#include "tests/toys/toys.h"

#include <sagitta/kernels/team.h>

typedef struct {
    int32_t step;
    NumbersIn numbers;
    Numbers n_wrong;
} Inverses;

SG_INLINE bool is_wrong(float value)
{
    const float positive = sg_clampf(value, SG_LEAST_POSITIVE, SG_MOST_POSITIVE);
    const bool is_in_range = fabsf(value) >= SG_LEAST_POSITIVE && fabsf(value) <= SG_MOST_POSITIVE;
    return sg_inverse(value) != 1.0f / positive || sg_root(value) != sqrtf(positive) ||
           sg_inverse_root(value) != 1.0f / sqrtf(positive) ||
           (is_in_range && sg_signed_inverse(value) != 1.0f / value);
}

SG_INLINE void produce(const Inverses *self, SgTeam *team)
{
    const uint32_t n_mantissas = 1u << 23, step = (uint32_t)self->step;
    const uint32_t first = self->numbers.value[0] * n_mantissas;
    const uint32_t n_wrong =
        SG_COUNT(team, k, n_mantissas / step, is_wrong(sg_bits_float(first + k * step)));
    sg_add_row(team, &self->n_wrong.rows);
    SG_ONCE (team) {
        self->n_wrong.value[0] = n_wrong;
    }
}

static const SgParam params[] = {
    SG_PARAM(Inverses, step, .value = 1, .min = 1, .max = 1 << 23, .help = "Between the mantissas"),
    {0},
};

static const SgPort inputs[] = {SG_INPUT(Inverses, numbers, Numbers, .help = "One number"), {0}};

static const SgPort outputs[] = {SG_OUTPUT(Inverses, n_wrong, Numbers, .help = "The count"), {0}};

SG_PRODUCER(Inverses, produce, .name = "toy_inverse", .help = "Tries inverses and roots",
            .params = params, .inputs = inputs, .outputs = outputs);

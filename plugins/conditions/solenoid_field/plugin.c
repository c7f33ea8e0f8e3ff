/* Near its axis, Maxwell's equations give a solenoid's field from the field f(z) on the axis:
 *
 *     Bz = f - r^2 f'' / 4        Br = -r f' / 2 + r^3 f''' / 16 */
#include "plugins/conditions/lib/field_map.h"

typedef struct {
    SgFloats coefficients;
    float x, y, z;
    float length_unit, step;
    SgGeometryIn geometry;
    SgFieldMap field_map;
} Solenoid;

static double derivative(SgFloats coefficients, uint32_t order, double z)
{
    double sum = 0;
    for (uint32_t power = coefficients.count; power-- > order;) {
        double term = coefficients.values[power];
        for (uint32_t factor = power; factor > power - order; factor--) {
            term *= factor;
        }
        sum = sum * z + term;
    }
    return sum;
}

static SgFieldVector field_at(const void *module, const double point[3])
{
    const Solenoid *self = module;
    const double unit = self->length_unit;
    const double x = (point[0] - (double)self->x) / unit;
    const double y = (point[1] - (double)self->y) / unit;
    const double z = (point[2] - (double)self->z) / unit;
    const double r2 = x * x + y * y;
    const SgFloats f = self->coefficients;
    const double br_over_r = -derivative(f, 1, z) / 2 + r2 * derivative(f, 3, z) / 16;
    return (SgFieldVector){(float)(x * br_over_r), (float)(y * br_over_r),
                           (float)(derivative(f, 0, z) - r2 * derivative(f, 2, z) / 4)};
}

static SgStatus produce(void *module, SgCall *call)
{
    Solenoid *self = module;
    if (self->coefficients.count == 0 || self->coefficients.values[0] == 0.0f) {
        return sg_fail_param(call, "coefficients", -1,
                             "the first is the field at the centre, and may not be 0");
    }
    const double origin[] = {0, 0, 0};
    const double step[] = {self->step, self->step, self->step};
    return sg_field_map_sample(&self->field_map, call, sg_field_region(&self->geometry), origin,
                               step, field_at, self);
}

static const SgParam params[] = {
    SG_PARAM(Solenoid, coefficients, .required = true, .unit = "T",
             .help = "Bz on the axis, as a polynomial in z / length_unit: powers 0, 1, 2 and on"),
    SG_PARAM(Solenoid, x, .min = -1e4, .max = 1e4, .unit = "cm", .help = "The solenoid's centre"),
    SG_PARAM(Solenoid, y, .min = -1e4, .max = 1e4, .unit = "cm", .help = "The solenoid's centre"),
    SG_PARAM(Solenoid, z, .min = -1e4, .max = 1e4, .unit = "cm", .help = "The solenoid's centre"),
    SG_PARAM(Solenoid, length_unit, .value = 100, .min = 0.01, .max = 1e5, .unit = "cm",
             .help = "The unit of z in the polynomial"),
    SG_PARAM(Solenoid, step, .value = 10, .min = 0.01, .max = 1e4, .unit = "cm",
             .help = "Distance between the nodes of the map"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Solenoid, geometry, SgGeometry, .help = "The modules that the map must cover"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Solenoid, field_map, SgFieldMap, .help = "The field"),
    {0},
};

SG_PLUGIN(Solenoid, .name = "solenoid_field",
          .help = "A field map for a solenoid, from a polynomial along its axis", .params = params,
          .inputs = inputs, .outputs = outputs, .produce_cpu = produce);

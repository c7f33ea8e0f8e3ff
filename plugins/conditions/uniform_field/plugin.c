#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>

typedef struct {
    float tesla;
    SgField field;
} UniformField;

static SgStatus produce(void *module, SgCall *call)
{
    UniformField *self = module;
    if (!sg_resize(call, &self->field.rows, 1)) {
        return call->status;
    }
    self->field.tesla[0] = self->tesla;
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(UniformField, tesla, .required = true, .min = -100, .max = 100, .unit = "T",
             .help = "Field along +z"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(UniformField, field, SgField, .help = "The field"),
    {0},
};

SG_PLUGIN(UniformField, .name = "uniform_field", .help = "A magnetic field along the beam",
          .params = params, .outputs = outputs, .produce_cpu = produce);

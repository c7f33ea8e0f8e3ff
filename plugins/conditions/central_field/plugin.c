#include "plugins/conditions/lib/field_map.h"

typedef struct {
    SgFieldMapIn field_map;
    SgBeamSpotIn beam_spot;
    SgFieldGrid grid;
    SgField field;
} CentralField;

static SgStatus prepare(void *module, SgCall *call)
{
    CentralField *self = module;
    return sg_field_grid_prepare(&self->grid, call, &self->field_map, &self->beam_spot);
}

static SgStatus produce(void *module, SgCall *call)
{
    CentralField *self = module;
    if (!sg_resize(call, &self->field.rows, 1)) {
        return call->status;
    }
    self->field.tesla[0] = sg_field_at(&self->grid, 0, 0, 0).z;
    return SG_OK;
}

static const SgPort inputs[] = {
    SG_INPUT(CentralField, field_map, SgFieldMap, .help = "The field everywhere"),
    SG_INPUT(CentralField, beam_spot, SgBeamSpot, .help = "Where to take it"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(CentralField, field, SgField, .help = "The field"),
    {0},
};

SG_PLUGIN(CentralField, .name = "central_field",
          .help = "A map's field at the beam spot, for modules that take a uniform field",
          .inputs = inputs, .outputs = outputs, .prepare = prepare, .produce_cpu = produce);

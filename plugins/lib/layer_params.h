/* Checking parameters against the detector's layers, in prepare(). */
#ifndef PLUGINS_LIB_LAYER_PARAMS_H
#define PLUGINS_LIB_LAYER_PARAMS_H

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>

enum { MAX_LAYERS = 1024 };

/* The number of layers, or 0 after failing the call. */
static inline uint32_t count_layers(SgCall *call, const SgGeometryIn *geometry)
{
    uint32_t last = 0;
    for (uint32_t module = 0; module < geometry->rows.count; module++) {
        last = geometry->layer[module] > last ? geometry->layer[module] : last;
    }
    if (last >= MAX_LAYERS) {
        sg_fail(call, "the geometry has layer %u; the limit is %d layers", last, MAX_LAYERS);
        return 0;
    }
    return last + 1;
}

static inline SgStatus check_layer(SgCall *call, const char *param, uint32_t element, int32_t layer,
                                   uint32_t n_layers)
{
    if ((uint32_t)layer < n_layers) {
        return SG_OK;
    }
    return sg_fail_param(call, param, (int32_t)element,
                         "the detector has no layer %d; the nearest is %u, of layers 0 to %u",
                         layer, layer < 0 ? 0 : n_layers - 1, n_layers - 1);
}

/* A list with a value for each layer, where further layers use the last. */
static inline SgStatus check_per_layer(SgCall *call, const char *param, SgFloats list,
                                       uint32_t n_layers)
{
    return list.count == 0
               ? sg_fail_param(call, param, -1, "give at least one value")
               : check_layer(call, param, list.count - 1, (int32_t)list.count - 1, n_layers);
}

static inline float value_for_layer(SgFloats list, uint32_t layer)
{
    return list.values[layer < list.count ? layer : list.count - 1];
}

#endif

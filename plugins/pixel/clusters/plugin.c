#include "plugins/lib/layer_params.h"
#include "plugins/lib/row_count.h"
#include "plugins/pixel/clusters/clusters.h"

static SgStatus prepare(void *module, SgCall *call)
{
    Clusters *self = module;
    const SgPixelSensorsIn *sensors = &self->pixel_sensors;
    const uint32_t n_layers = count_layers(call, &self->geometry);
    self->n_modules = self->geometry.rows.count;
    ClusterModule *modules = sg_table(call, &self->modules, self->n_modules, sizeof *modules);
    if (!n_layers || !modules || check_per_layer(call, "charge_cut", self->charge_cut, n_layers) ||
        check_row_count(call, "pixel_sensors", sensors->rows, self->n_modules)) {
        return call->status;
    }
    for (uint32_t m = 0; m < self->n_modules; m++) {
        const float cut = value_for_layer(self->charge_cut, self->geometry.layer[m]);
        const bool is_off = self->geometry.is_off && self->geometry.is_off[m];
        modules[m] = (ClusterModule){sensors->n_rows[m], sensors->n_columns[m],
                                     is_off ? UINT32_MAX : (uint32_t)cut};
        self->most_rows = sg_maxu(self->most_rows, sensors->n_rows[m]);
        self->most_columns = sg_maxu(self->most_columns, sensors->n_columns[m]);
    }
    if (self->n_modules > MAX_PIXEL_MODULES ||
        self->most_rows * self->most_columns > MAX_MODULE_PIXELS) {
        return sg_fail(
            call,
            "the limit is %d modules of %d pixels each; the detector has %u of up to %u by %u",
            MAX_PIXEL_MODULES, MAX_MODULE_PIXELS, self->n_modules, self->most_rows,
            self->most_columns);
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Clusters, charge_cut, .text = "[2000, 4000]", .min = 0, .max = 1e9, .unit = "e",
             .help = "A cluster needs more charge than this. One value for each layer; further "
                     "layers use the last"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Clusters, digis, SgDigis, .help = "The pixels, in any order"),
    SG_INPUT(Clusters, geometry, SgGeometry, .columns = SG_NAMES("layer"),
             .optional_columns = SG_NAMES("is_off"),
             .help = "The layers, and the modules that are switched off"),
    SG_INPUT(Clusters, pixel_sensors, SgPixelSensors, .columns = SG_NAMES("n_rows", "n_columns"),
             .help = "The size of each module"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Clusters, clusters, SgClusters, .help = "Those that pass the charge cut"),
    SG_OUTPUT(Clusters, members, SgClusterMembers, .optional = true, .help = "Each digi's cluster"),
    {0},
};

SG_PLUGIN(Clusters, .name = "clusters", .help = "Joins pixels that touch, by side or corner",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = clusters_cpu, .produce_gpu = SG_IF_GPU(clusters_gpu));

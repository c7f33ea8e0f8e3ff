/* The barrel's ladders, for the hole test, from the geometry's modules. */
#include "plugins/lib/layer_params.h"
#include "plugins/lib/row_count.h"
#include "plugins/tracking/ntuplets/ntuplets.h"

typedef struct {
    uint32_t n_modules;
    float r_sum, z_sum, z_low, z_high, half_v;
} ModuleSums;

static void add_module(ModuleSums *sums, const Ntuplets *self, uint32_t m)
{
    const SgGeometryIn *geometry = &self->geometry;
    const float z = geometry->z[m] - self->beam_spot.z[0];
    sums->z_low = sums->n_modules ? sg_minf(z, sums->z_low) : z;
    sums->z_high = sums->n_modules ? sg_maxf(z, sums->z_high) : z;
    sums->z_sum += z;
    sums->r_sum +=
        radius_of(geometry->x[m] - self->beam_spot.x[0], geometry->y[m] - self->beam_spot.y[0]);
    sums->half_v = geometry->half_v[m];
    sums->n_modules++;
}

static Ladder ladder_of(const ModuleSums *sums)
{
    const float count = (float)sums->n_modules;
    const float length = count > 1 ? (sums->z_high - sums->z_low) / (count - 1) : 2 * sums->half_v;
    return (Ladder){sums->r_sum / count, sums->z_sum / count, count * length / 2, length};
}

/* Numbers the ladders through all layers, and returns how many there are. */
static uint32_t count_ladders(const Ntuplets *self, HoleLayer *layers)
{
    const SgGeometryIn *geometry = &self->geometry;
    for (uint32_t m = 0; m < geometry->rows.count; m++) {
        HoleLayer *layer = &layers[geometry->layer[m]];
        if (geometry->in_barrel[m]) {
            layer->n_ladders =
                sg_maxu(layer->n_ladders, sg_minu(geometry->ladder[m], UINT16_MAX) + 1);
        }
    }
    uint32_t count = 0;
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        layers[layer].first_ladder = count;
        layers[layer].tolerance = value_for_layer(self->hole_tolerance, layer);
        count += layers[layer].n_ladders;
    }
    return count;
}

static void find_nearest_disks(const Ntuplets *self, const ModuleSums *disks, HoleLayer *layers)
{
    float low = -INFINITY, high = INFINITY;
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        const float z = disks[layer].n_modules ? ladder_of(&disks[layer]).z_centre : 0;
        low = z < 0 ? sg_maxf(z, low) : low;
        high = z > 0 ? sg_minf(z, high) : high;
    }
    for (uint32_t layer = 0; layer < self->n_layers; layer++) {
        layers[layer].disk_z_low = low;
        layers[layer].disk_z_high = high;
    }
}

SgStatus prepare_ladders(Ntuplets *self, SgCall *call)
{
    const SgGeometryIn *geometry = &self->geometry;
    HoleLayer *layers = sg_table(call, &self->hole_layers, self->n_layers, sizeof *layers);
    if (!layers || check_row_count(call, "beam_spot", self->beam_spot.rows, 1) ||
        check_per_layer(call, "hole_tolerance", self->hole_tolerance, self->n_layers)) {
        return call->status;
    }
    const uint32_t n_ladders = count_ladders(self, layers);
    Ladder *ladders = sg_table(call, &self->ladders, n_ladders, sizeof *ladders);
    ModuleSums *sums = SG_SCRATCH(call, ModuleSums, n_ladders + self->n_layers);
    if (!ladders || !sums) {
        return call->status;
    }
    memset(sums, 0, (n_ladders + self->n_layers) * sizeof *sums);
    ModuleSums *disks = sums + n_ladders;
    for (uint32_t m = 0; m < geometry->rows.count; m++) {
        const uint32_t layer = geometry->layer[m];
        const uint32_t ladder =
            layers[layer].first_ladder + sg_minu(geometry->ladder[m], UINT16_MAX);
        add_module(geometry->in_barrel[m] ? &sums[ladder] : &disks[layer], self, m);
    }
    for (uint32_t ladder = 0; ladder < n_ladders; ladder++) {
        if (sums[ladder].n_modules == 0) {
            return sg_fail_param(
                call, "hole_test", -1,
                "the geometry must number each layer's ladders from 0, without gaps");
        }
        ladders[ladder] = ladder_of(&sums[ladder]);
    }
    find_nearest_disks(self, disks, layers);
    return SG_OK;
}

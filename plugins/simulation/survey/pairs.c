/* The pairs of layers that seeds use, and the windows that hold their doublets. */
#include "plugins/simulation/survey/survey.h"

typedef struct {
    uint32_t count, n_starts;
    float dphi_max, z_min, z_max, dr_max;
} Extremes;

static void add_doublet(Extremes *pair, SpacePoint inner, SpacePoint outer, bool is_start)
{
    if (pair->count++ == 0) {
        pair->z_min = pair->z_max = inner.z;
    }
    pair->n_starts += is_start;
    const float dphi =
        sg_atan2f(inner.x * outer.y - inner.y * outer.x, inner.x * outer.x + inner.y * outer.y);
    pair->dphi_max = sg_maxf(pair->dphi_max, fabsf(dphi));
    pair->z_min = sg_minf(pair->z_min, inner.z);
    pair->z_max = sg_maxf(pair->z_max, inner.z);
    pair->dr_max = sg_maxf(pair->dr_max, outer.r - inner.r);
}

/* Widens the range seen. Fewer doublets give a wider margin. */
static void add_pair(Survey *self, SgCall *call, uint32_t index, Extremes pair, float n_shots)
{
    SgSeedPairs *pairs = &self->pairs;
    const uint32_t row = pairs->rows.count;
    if (!sg_resize(call, &pairs->rows, (uint64_t)row + 1)) {
        return;
    }
    const float margin = 0.02f + 3.0f / (float)pair.count;
    const float z_margin = margin * (pair.z_max - pair.z_min) + 0.1f;
    pairs->inner[row] = index / self->n_layers;
    pairs->outer[row] = index % self->n_layers;
    pairs->is_start[row] = (float)pair.n_starts > self->share_min * n_shots;
    pairs->share[row] = (float)pair.count / n_shots;
    pairs->dphi_max[row] = sg_minf((1.0f + margin) * pair.dphi_max, 0.5f * SG_PI);
    pairs->z_min[row] = pair.z_min - z_margin;
    pairs->z_max[row] = pair.z_max + z_margin;
    pairs->dr_max[row] = (1.0f + margin) * pair.dr_max;
}

SgStatus survey_pairs(Survey *self, SgCall *call, const Sample *sample)
{
    const uint32_t n_pairs = self->n_layers * self->n_layers;
    Extremes *all = SG_SCRATCH(call, Extremes, n_pairs);
    if (!all) {
        return call->status;
    }
    memset(all, 0, n_pairs * sizeof *all);
    for (const TrueSeed *shot = sample->shots; shot < sample->shots + sample->n_shots; shot++) {
        for (uint32_t k = 0; k + 1 < shot->n_hits; k++) {
            add_doublet(&all[shot->layers[k] * self->n_layers + shot->layers[k + 1]],
                        shot->points[k], shot->points[k + 1],
                        k < (uint32_t)self->starts && k + MIN_SEED_HITS <= shot->n_hits);
        }
    }
    for (uint32_t index = 0; index < n_pairs; index++) {
        if ((float)all[index].count > self->share_min * (float)sample->n_shots) {
            add_pair(self, call, index, all[index], (float)sample->n_shots);
        }
    }
    return call->status;
}

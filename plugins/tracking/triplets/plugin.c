#include "plugins/tracking/triplets/triplets.h"

/* Marks the layers that may hold the middle hit, for a straight track from the beam line at `z` to
 * the point `u` of layer `own`. */
static void mark_partners(const Triplets *self, uint32_t own, float u, float z, bool *marks)
{
    const SgLayers *layers = &self->tracker.layers;
    const SgLayer *layer = &layers->layers[own];
    const SgVec3 at =
        layer->is_barrel ? sg_vec3(layer->position, 0, u) : sg_vec3(u, 0, layer->position);
    const SgHelix helix = {.at = at, .cos = 1.0f, .cot = (at.z - z) / at.x};
    for (int round = 0; round < 2; round++) { /* first to count the layers, then to mark */
        SgWalk walk = sg_walk_from(layers, &helix, own, -1);
        SgCrossing crossing = sg_walk_on(layers, &helix, &walk, -1, at.x);
        int32_t depth = 0;
        while (crossing.layer != SG_NONE) {
            const SgCrossing next = sg_walk_on(layers, &helix, &walk, -1, at.x);
            const bool has_inner = next.layer != SG_NONE;
            marks[crossing.layer] |= round == 1 && depth <= self->max_holes && has_inner;
            depth += !crossing.on_edge;
            crossing = next;
        }
        if (depth >= self->max_depth) {
            return;
        }
    }
}

/* Lists the partners of a ring of cells, unless `list` is NULL, and returns their number. */
static uint32_t list_partners(const Triplets *self, uint32_t ring, bool *marks, uint32_t *list)
{
    enum { U_STEPS = 2, Z_STEPS = 12 };
    const uint32_t own = ring / U_BINS;
    const SgLayer *layer = &self->tracker.layers.layers[own];
    const SgOrigin *origin = &self->origin;
    memset(marks, 0, self->tracker.n_layers * sizeof *marks);
    for (int i = 0; layer->is_used && i <= U_STEPS; i++) {
        const float share = ((float)(ring % U_BINS) + (float)i / U_STEPS) / U_BINS;
        for (int k = 0; k <= Z_STEPS; k++) {
            mark_partners(self, own, layer->u_min + share * (layer->u_max - layer->u_min),
                          origin->z_low + (origin->z_high - origin->z_low) * (float)k / Z_STEPS,
                          marks);
        }
    }
    uint32_t count = 0;
    for (uint32_t other = 0; other < self->tracker.n_layers; other++) {
        if (marks[other] && list != NULL) {
            list[count] = other;
        }
        count += marks[other];
    }
    return count;
}

static SgStatus find_partners(Triplets *self, SgCall *call)
{
    const uint32_t n_rings = self->tracker.n_layers * U_BINS;
    bool *marks = SG_SCRATCH(call, bool, self->tracker.n_layers);
    uint32_t *bounds = sg_table(call, (void *)&self->partner_bounds, n_rings + 1, sizeof *bounds);
    if (call->status != SG_OK) {
        return call->status;
    }
    for (uint32_t ring = 0; ring < n_rings; ring++) {
        bounds[ring + 1] = bounds[ring] + list_partners(self, ring, marks, NULL);
    }
    uint32_t *partners = sg_table(call, (void *)&self->partners, bounds[n_rings], sizeof *partners);
    for (uint32_t ring = 0; partners != NULL && ring < n_rings; ring++) {
        list_partners(self, ring, marks, partners + bounds[ring]);
    }
    return call->status;
}

static SgStatus prepare(void *module, SgCall *call)
{
    Triplets *self = module;
    const SgBeamSpotIn *beam = &self->beam_spot;
    const SgTrackerRequest request = {&self->geometry, beam, self->material, 0.0f, self->layers};
    const SgStatus status = sg_tracker_prepare(&self->tracker, call, &request);
    if (status != SG_OK) {
        return status;
    }
    if (self->field.rows.count != 1 || self->field.tesla[0] == 0.0f) {
        return sg_fail(call, "the field must have one row, and not be 0");
    }
    const float min_length = 0.5f; /* cm: a pair of hits does not point better than this */
    const float width = sg_maxf(beam->sigma_x[0], beam->sigma_y[0]);
    self->tesla = self->field.tesla[0];
    self->beam_length = sg_maxf(beam->sigma_z[0], min_length);
    self->origin =
        (SgOrigin){SG_GEV_PER_TESLA_CM * fabsf(self->tesla) / self->pt_min,
                   -self->z_sigmas * self->beam_length, self->z_sigmas * self->beam_length,
                   sqrtf(width * width + self->tip_sigma * self->tip_sigma)};
    return find_partners(self, call);
}

static const SgParam params[] = {
    SG_PARAM(Triplets, layers, .min = 0, .max = INT32_MAX,
             .help = "The layers whose hits are used, in any order; all if there are none"),
    SG_PARAM(Triplets, material, .text = "[0.02]", .min = 0, .max = 10, .unit = "X0",
             .help = "Thickness of a module, for each layer; further layers use the last value"),
    SG_PARAM(Triplets, pt_min, .value = 0.5, .min = 1e-3, .max = 1e4, .unit = "GeV",
             .help = "Lowest pT of the tracks to look for"),
    SG_PARAM(Triplets, z_sigmas, .value = 4, .min = 0.1, .max = 1000,
             .help = "How far along the beam they may begin, in Gaussian lengths of the beam spot"),
    SG_PARAM(Triplets, tip_sigma, .value = 0.003, .min = 0, .max = 100, .unit = "cm",
             .help = "How far beside the beam they may begin, as a Gaussian width"),
    SG_PARAM(Triplets, max_holes, .min = 0, .max = 100,
             .help = "Layers that may be skipped between two hits"),
    SG_PARAM(Triplets, max_depth, .value = 4, .min = 3, .max = INT32_MAX,
             .help = "A triplet lies within so many of the first layers that its track crosses"),
    SG_PARAM(Triplets, chi2_max, .value = 16, .min = 0, .max = 1e4,
             .help = "Largest chi-square of the three hits and the beam line"),
    SG_PARAM(Triplets, score_min, .value = -2,
             .help = "Least logarithm of the odds that the inner hit is not there by chance"),
    SG_PARAM(Triplets, per_hit, .value = 2, .min = 1, .max = MAX_PER_HIT,
             .help = "Of the triplets that end on a hit, keep so many with the highest scores"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Triplets, hits, SgHits, .columns = HIT_CELLS_COLUMNS, .help = "The hits"),
    SG_INPUT(Triplets, mask, SgHitMask, .optional = true, .help = "Hits to leave out"),
    SG_INPUT(Triplets, geometry, SgGeometry, .columns = SG_TRACKER_COLUMNS,
             .help = "Gives the layers, and which follows which"),
    SG_INPUT(Triplets, beam_spot, SgBeamSpot, .help = "Where tracks begin"),
    SG_INPUT(Triplets, field, SgField, .help = "The field, taken as uniform"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Triplets, triplets, SgNtuplets, .help = "By outer hit, and then by falling score"),
    {0},
};

SG_PLUGIN(Triplets, .name = "triplets",
          .help = "Finds seeds of three hits in any detector, with no table of layer pairs",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = triplets_cpu, .produce_gpu = SG_IF_GPU(triplets_gpu));

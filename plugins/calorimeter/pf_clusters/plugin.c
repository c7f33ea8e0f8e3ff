#include "plugins/calorimeter/pf_clusters/pf_clusters.h"

#define ANY_SUBDETECTOR (-1)

typedef struct {
    int32_t subdetector;
    SgFloats hit, seed;
} Thresholds;

static SgStatus check_thresholds(const PfClusters *self, SgCall *call)
{
    const Thresholds *groups = self->thresholds.values;
    for (uint32_t g = 0; g < self->thresholds.count; g++) {
        if (groups[g].hit.count == 0 || groups[g].seed.count == 0) {
            return sg_fail_param(call, "thresholds", (int32_t)g,
                                 "hit and seed each need at least one value");
        }
        for (uint32_t earlier = 0; earlier < g; earlier++) {
            if (groups[earlier].subdetector == groups[g].subdetector) {
                return sg_fail_param(call, "thresholds", (int32_t)g,
                                     "an earlier group is for the same subdetector");
            }
        }
    }
    return SG_OK;
}

/* NULL if the chain has none for it. */
static const Thresholds *thresholds_of(const PfClusters *self, uint32_t subdetector)
{
    const Thresholds *groups = self->thresholds.values;
    const Thresholds *fallback = NULL;
    for (uint32_t g = 0; g < self->thresholds.count; g++) {
        if (groups[g].subdetector == ANY_SUBDETECTOR) {
            fallback = &groups[g];
        } else if ((uint32_t)groups[g].subdetector == subdetector) {
            return &groups[g];
        }
    }
    return fallback;
}

static float at_depth(SgFloats by_depth, uint32_t depth)
{
    return by_depth.values[sg_minu(sg_maxu(depth, 1), by_depth.count) - 1];
}

static SgStatus prepare_cell(const PfClusters *self, SgCall *call, uint32_t cell, float *threshold,
                             float *seed_threshold)
{
    const SgCaloCellsIn *cells = &self->calo_cells;
    const long long id = cells->id[cell];
    const Thresholds *defaults = thresholds_of(self, cells->subdetector[cell]);
    *threshold = cells->threshold[cell];
    *seed_threshold = cells->seed_threshold[cell];
    if (defaults) {
        const uint32_t depth = cells->depth[cell];
        *threshold = *threshold < 0.0f ? at_depth(defaults->hit, depth) : *threshold;
        *seed_threshold =
            *seed_threshold < 0.0f ? at_depth(defaults->seed, depth) : *seed_threshold;
    } else if (*threshold < 0.0f || *seed_threshold < 0.0f) {
        return sg_fail_param(call, "thresholds", -1,
                             "no group is for subdetector %u, and its cell %lld lacks a threshold "
                             "and a seed_threshold of its own",
                             cells->subdetector[cell], id);
    }
    if (!(*threshold >= PF_LEAST_THRESHOLD)) {
        return sg_fail(call, "cell %lld has a threshold of %g GeV; weights need at least %g", id,
                       (double)*threshold, (double)PF_LEAST_THRESHOLD);
    }
    if (cells->n_sides[cell] > sg_minu(SG_CALO_MAX_SIDES, cells->n_neighbours[cell])) {
        return sg_fail(call, "cell %lld has %u sides among %u neighbours; the most is %u", id,
                       cells->n_sides[cell], cells->n_neighbours[cell], SG_CALO_MAX_SIDES);
    }
    const SgVec3 position = {cells->x[cell], cells->y[cell], cells->z[cell]};
    if (!(sg_vec3_length(position) <= PF_MOST_COORDINATE)) {
        return sg_fail(call, "cell %lld is over %g cm away", id, (double)PF_MOST_COORDINATE);
    }
    return SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    PfClusters *self = module;
    const uint32_t n_cells = self->calo_cells.rows.count;
    self->per_cm = SG_PF_SIGMA / self->sigma;
    float *threshold = sg_table(call, &self->threshold, n_cells, sizeof(float));
    float *seed_threshold = sg_table(call, &self->seed_threshold, n_cells, sizeof(float));
    if (!threshold || !seed_threshold) {
        return call->status;
    }
    SgStatus status = check_thresholds(self, call);
    for (uint32_t cell = 0; status == SG_OK && cell < n_cells; cell++) {
        status = prepare_cell(self, call, cell, &threshold[cell], &seed_threshold[cell]);
    }
    return status;
}

static const SgParam threshold_fields[] = {
    SG_PARAM(Thresholds, subdetector, .value = ANY_SUBDETECTOR, .min = -1, .max = INT32_MAX,
             .help = "The cells' subdetector, or -1 for any that has no group of its own"),
    SG_PARAM(
        Thresholds, hit, .required = true, .min = 1e-9, .max = 1e12, .unit = "GeV",
        .help =
            "Least energy of a hit. One value for each depth from 1; deeper cells use the last"),
    SG_PARAM(Thresholds, seed, .required = true, .max = 1e12, .unit = "GeV",
             .help = "A seed needs more energy than this. One value for each depth, as for hit"),
    {0},
};

static const SgParam params[] = {
    SG_PARAM(PfClusters, thresholds, .fields = threshold_fields, .record_size = sizeof(Thresholds),
             .help = "Thresholds by subdetector, for cells that have none of their own"),
    SG_PARAM(PfClusters, sigma, .value = 10, .min = 1e-3, .max = 1e4, .unit = "cm",
             .help = "Width of the Gaussian shower by which clusters share a hit"),
    SG_PARAM(PfClusters, tolerance, .value = 1e-8, .max = 1,
             .help = "Passes end when no cluster moves farther in (eta, phi) than this, times "
                     "(seeds - 1)^2 if the topological cluster has several"),
    SG_PARAM(PfClusters, max_passes, .value = 50, .min = 1, .max = 10000,
             .help = "Passes end after this many, at the latest"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(PfClusters, calo_hits, SgCaloHits, .help = "The energy in each cell"),
    SG_INPUT(PfClusters, calo_cells, SgCaloCells, .help = "The cells and their neighbours"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(PfClusters, pf_clusters, SgPfClusters, .columns = SG_NAMES("pt", "eta", "phi"),
              .help = "A cluster for each seed"),
    {0},
};

SG_PLUGIN(PfClusters, .name = "pf_clusters",
          .help = "Particle-flow clustering: shares a calorimeter's energy among its local maxima",
          .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare,
          .produce_cpu = pf_clusters_cpu, .produce_gpu = SG_IF_GPU(pf_clusters_gpu));

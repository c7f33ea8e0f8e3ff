/* Shoots particles through a detector, and measures the seeds that they leave. */
#ifndef PLUGINS_SIMULATION_SURVEY_SURVEY_H
#define PLUGINS_SIMULATION_SURVEY_SURVEY_H

#include "kernels/physics/seeding/triplet_cuts.h"
#include "plugins/simulation/lib/sensor_transport.h"

#include <sagitta/schemas/survey.h>

enum { MIN_SEED_HITS = 3, MAX_SEED_HITS = 8 };

typedef struct {
    int32_t seed, shots, depth, starts;
    float pt_min, eta_max, z_sigmas, tip_max;
    float supports, share_min, coverage;

    SgGeometryIn geometry;
    SgSensorsIn sensors;
    SgSensorCornersIn corners;
    SgBeamSpotIn beam_spot;
    SgFieldIn field;
    SgFieldMapIn field_map;
    SgTransport transport;
    uint32_t n_layers;

    SgSeedPairs pairs;
    SgSurveyedLayers layers;
    SgSeedLimits limits;
} Survey;

/* A particle's hits in its first layers but those of strips, one in each, relative to the beam
 * spot. */
typedef struct {
    uint32_t n_hits;
    uint32_t layers[MAX_SEED_HITS];
    SpacePoint points[MAX_SEED_HITS];
} TrueSeed;

/* How many of the particles with a seed crossed one layer, and after what path. */
typedef struct {
    uint32_t count;
    double path; /* summed, in cm */
} LayerCrossings;

/* The particles that left MIN_SEED_HITS or more, in scratch memory. */
typedef struct {
    TrueSeed *shots;
    uint32_t n_shots;
    uint32_t n_with_strips;    /* particles that would have a seed if strips counted */
    LayerCrossings *crossings; /* by layer */
    float eta_max;
} Sample;

SgStatus survey_shoot(const Survey *self, SgCall *call, Sample *sample);

/* In prepare(): gives the transport a material for each layer. */
SgStatus survey_estimate_material(Survey *self, SgCall *call);
/* Fills `layers`, except for the cuts. */
SgStatus survey_layers(Survey *self, SgCall *call, const Sample *sample);
SgStatus survey_pairs(Survey *self, SgCall *call, const Sample *sample);
/* Fills `limits`, and the cuts in `layers`. */
SgStatus survey_cuts(Survey *self, SgCall *call, const Sample *sample);

#endif

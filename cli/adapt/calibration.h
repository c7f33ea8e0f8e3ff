/* What `sagitta adapt` learns from a detector's hits. It finds tracks with the chain as it stands,
 * fits the detector to them, and repeats that until nothing changes. It never reads the truth. */
#ifndef CLI_ADAPT_CALIBRATION_H
#define CLI_ADAPT_CALIBRATION_H

#include "cli/cli.h"

#include <math.h>

enum { MAX_TUBES = 3 };

/* Everything that is fitted has a place in one list. */
enum {
    /* These move the hits that a track is expected to leave. */
    BEAM_X, /* cm, at z = Calibration.beam_z */
    BEAM_Y,
    BEAM_SLOPE_X,
    BEAM_SLOPE_Y,
    ENERGY_LOSS, /* GeV per radiation length */
    /* A solenoid's field on its axis changes by the shares FIELD_Z2 * t^2 + FIELD_Z4 * t^4 +
     * FIELD_Z6 * t^6, where t is the distance from its centre over the tracker's half length. */
    FIELD_Z2,
    FIELD_Z4,
    FIELD_Z6,
    COIL_X, /* that centre, cm */
    COIL_Y,
    COIL_Z,
    N_SHIFTS,
    /* The others spread the hits. Each is the logarithm of a variance over its first guess. */
    BEAM_WIDTH = N_SHIFTS,
    PIPE_MATERIAL,
    OVERLAP_MATERIAL, /* of a module that another of its layer follows, over that of one alone */
    FIRST_TUBE,
    FIRST_OF_LAYERS = FIRST_TUBE + MAX_TUBES,
};

/* What each layer has. Across is u, or the one coordinate of a strip. */
enum { ACROSS, ALONG, MATERIAL, N_PER_LAYER };

static inline uint32_t parameter_of(uint32_t layer, int what)
{
    return FIRST_OF_LAYERS + N_PER_LAYER * layer + (uint32_t)what;
}

typedef struct {
    double value, error;
    bool is_free; /* otherwise it has its first guess, which the hits did not contradict */
} Parameter;

typedef struct {
    bool is_barrel;
    double position, low,
        high;           /* cm: a barrel's radius and range in z, or the reverse for a disk */
    double material;    /* the first guess for a module, X0 */
    uint32_t mirror;    /* the lower of this layer and its twin at the other end */
    uint32_t family;    /* the lowest layer of its volume, or of its twin's volume */
    uint32_t n_rows[2]; /* measured coordinates on the fitted tracks: ACROSS and ALONG */
    double variance[2]; /* their mean stated variance, cm^2 */
    /* The mean path through each tube on the way to the next hit, over that through a module. */
    double tube_paths[MAX_TUBES];
} LayerFacts;

typedef enum { NO_FIELD, ALONG_Z, ACROSS_Z } FieldKind;

typedef struct {
    FieldKind field;
    bool is_row_of_planes; /* all layers are flat, and face much the same way */
    bool is_telescope;     /* tracks are not sought from the beam line outwards */
    uint32_t n_layers, n_parameters;
    Parameter *parameters;
    LayerFacts *layers;
    double half_length, pipe_radius; /* cm */
    uint32_t n_tubes;
    double tube_radii[MAX_TUBES]; /* cm: where passive material may lie */
    double hole_rate; /* the share of the crossings between a track's hits that leave none */
    double beam_z, beam_length; /* cm */
    bool has_beam_length;       /* from the user, so it is not fitted */
    bool has_field_map;

    /* What the result rests on. */
    char *obstacle;    /* why nothing was fitted, or NULL */
    char *first_fault; /* why an event was left out, or NULL */
    uint32_t n_events, n_tracks;
    double n_collisions;                     /* as many of equal size would tell as much */
    double lowest_pt;                        /* GeV, of the fitted tracks but the softest tenth */
    double chi2_per_ndf;                     /* their median */
    double field_reach;                      /* cm: nine in ten of them end at a lower |z| */
    double field_change, field_change_error; /* fitted there, as a share of the central field */
    bool map_is_doubtful;
    bool hits_are_unsmeared;
} Calibration;

#define USUAL_BEAM_WIDTH 0.0015    /* cm */
#define USUAL_PIPE_MATERIAL 0.0025 /* X0 */
#define USUAL_TUBE_MATERIAL 0.004  /* X0 */
#define USUAL_ENERGY_LOSS 0.03     /* GeV per X0 */

enum { MIN_COLLISIONS_FOR_TILT = 3, MIN_COLLISIONS_FOR_SIZE = 10 };

static inline double value_of(const Calibration *calibration, uint32_t parameter)
{
    return calibration->parameters[parameter].value;
}

static inline double beam_width(const Calibration *calibration)
{
    return USUAL_BEAM_WIDTH * exp(0.5 * value_of(calibration, BEAM_WIDTH));
}

/* Where the fit sees the width of single collisions, or nothing, the chain has the usual one. */
static inline double chain_beam_width(const Calibration *calibration)
{
    const bool is_known = calibration->n_collisions >= MIN_COLLISIONS_FOR_SIZE &&
                          calibration->parameters[BEAM_WIDTH].error < 0.5;
    return is_known ? beam_width(calibration) : MAX(beam_width(calibration), USUAL_BEAM_WIDTH);
}

static inline double pipe_material(const Calibration *calibration)
{
    return USUAL_PIPE_MATERIAL * exp(value_of(calibration, PIPE_MATERIAL));
}

/* A tube is there only if the hits show it. */
static inline double tube_material(const Calibration *calibration, uint32_t tube)
{
    const Parameter *parameter = &calibration->parameters[FIRST_TUBE + tube];
    return parameter->is_free ? USUAL_TUBE_MATERIAL * exp(parameter->value) : 0;
}

/* The share of a layer's material that a track crosses only once, where modules overlap. */
static inline double support_share(const Calibration *calibration)
{
    return 1 - exp(value_of(calibration, OVERLAP_MATERIAL));
}

static inline double layer_material(const Calibration *calibration, uint32_t layer)
{
    return calibration->layers[layer].material *
           exp(value_of(calibration, parameter_of(layer, MATERIAL)));
}

/* The first guess is five times the sensor. Hits that ask for less than the sensor alone come from
 * a simulation without matter, and a search without any would not forgive the least flaw in the
 * field. */
static inline double chain_material(const Calibration *calibration, uint32_t layer)
{
    return CLAMP(layer_material(calibration, layer), calibration->layers[layer].material / 5, 1);
}

/* For modules that know no tubes, each layer also stands for those that follow it. */
static inline double material_with_tubes(const Calibration *calibration, uint32_t layer)
{
    double sum = chain_material(calibration, layer);
    for (uint32_t tube = 0; tube < calibration->n_tubes; tube++) {
        sum += tube_material(calibration, tube) * calibration->layers[layer].tube_paths[tube];
    }
    return MIN(sum, 1);
}

/* The factor that the chain puts on a layer's stated errors. */
static inline double error_scale(const Calibration *calibration, uint32_t layer, int direction)
{
    return calibration->hits_are_unsmeared
               ? 1
               : exp(0.5 * value_of(calibration, parameter_of(layer, direction)));
}

/* Whether the chain has a fitted solenoid in place of a uniform field. */
static inline bool has_fitted_field(const Calibration *calibration)
{
    return !calibration->has_field_map && calibration->parameters[FIELD_Z2].is_free;
}

static inline bool knows_field_shape(const Calibration *calibration)
{
    return calibration->field_change_error < 0.03;
}

#endif

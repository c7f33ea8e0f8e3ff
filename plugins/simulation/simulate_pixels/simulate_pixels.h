#ifndef PLUGINS_SIMULATION_SIMULATE_PIXELS_SIMULATE_PIXELS_H
#define PLUGINS_SIMULATION_SIMULATE_PIXELS_SIMULATE_PIXELS_H

#include "plugins/simulation/lib/transport.h"

#include <sagitta/schemas/digis.h>
#include <sagitta/schemas/pixel_sensors.h>

typedef struct {
    int32_t seed;
    SgFloats material;
    float max_turns, max_radius, secondaries;
    float diffusion, noise, threshold;

    SgTransport transport;
    uint32_t sort_keys; /* more than any module, row or column number */

    SgParticlesIn particles;
    SgGeometryIn geometry;
    SgPixelSensorsIn pixel_sensors;
    SgBeamSpotIn beam_spot;
    SgFieldIn field;

    SgDigis digis;
    SgTruthLinks truth;
    SgCrossings crossings;
} SimulatePixels;

/* Electrons that a particle, or the background if that is SG_NONE, left in a pixel. */
typedef struct {
    uint32_t module;
    uint16_t row, column;
    uint32_t particle;
    float electrons;
} Deposit;

/* In scratch memory. */
typedef struct {
    Deposit *items;
    size_t count, capacity;
} Deposits;

SG_METHOD(simulate_pixels_cpu);

/* Adds the charge that a flight leaves in its module. On false, return call->status. */
bool deposit_charge(const SimulatePixels *self, SgCall *call, const SgFlight *flight,
                    uint32_t particle, SgRandom *random, Deposits *deposits);
/* Sums the deposits of each pixel, which it reorders, into digis and their truth. */
SgStatus read_out(SimulatePixels *self, SgCall *call, Deposits *deposits, SgRandom *random);

#endif

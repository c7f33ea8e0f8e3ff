/* The CMS pixel detector, as cpefast.bin and beamspot.bin of pixeltrack-standalone describe it. */
#ifndef PLUGINS_IO_LIB_PIXEL_DETECTOR_H
#define PLUGINS_IO_LIB_PIXEL_DETECTOR_H

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/pixel_sensors.h>

/* The files have room for this many modules. */
#define PIXEL_DETECTOR_MAX_MODULES 2000

typedef struct {
    union {
        SgGeometry geometry;
        SgGeometryIn modules; /* the same, for reading */
    };
    SgPixelSensors sensors;
    SgBeamSpot beam_spot;
} PixelDetector;

/* In open_source(): offers `geometry`, `pixel_sensors` and `beam_spot` from files in `folder`. */
SgStatus pixel_detector_offer(PixelDetector *detector, SgCall *call, const char *folder);

#endif

/* The conditions that decode raw data: fedIds.bin, cablingMap.bin and gain.bin. */
#ifndef PLUGINS_IO_RAW_DIRECTORY_READOUT_H
#define PLUGINS_IO_RAW_DIRECTORY_READOUT_H

#include <sagitta/plugin.h>
#include <sagitta/schemas/pixel_sensors.h>
#include <sagitta/schemas/raw.h>

typedef struct {
    SgFeds feds;
    SgCabling cabling;
    SgGains gains;
} Readout;

/* Offers `feds`, `cabling` and `gains` from the files in `folder`. */
SgStatus readout_offer(Readout *readout, SgCall *call, const char *folder,
                       const SgPixelSensors *sensors);

#endif

/* Reads the CSV tables of TrackML and of ACTS. They are in mm and GeV. */
#ifndef PLUGINS_TRACKER_TABLES_H
#define PLUGINS_TRACKER_TABLES_H

#include "plugins/common/csv.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>

#define CM_PER_MM 0.1
#define MAX_TABLE_ID ((1 << 21) - 1) /* of a volume, a layer or a module */

#define TRACKML_HIT_COLUMNS SG_NAMES("x", "y", "z", "volume_id", "layer_id", "module_id")
#define ACTS_HIT_COLUMNS SG_NAMES("geometry_id", "tx", "ty", "tz")

/* A row of the detector table, in cm. */
typedef struct {
    uint64_t key; /* see module_key() */
    uint64_t geometry_id;
    uint64_t line;
    uint32_t volume_id, layer_id, module_id;
    double centre[3], u[3], v[3];
    double half_u_low, half_u_high, half_v, thickness;
    double sigma_u, sigma_v; /* 0 until known */
} Module;

typedef struct {
    char *path;
    GArray *modules;                     /* by key, as the rows of `geometry` */
    GHashTable *by_key, *by_geometry_id; /* to the Module */
} Detector;

typedef struct {
    const char *detector;
    int32_t events;
    SgFloats sigma_u, sigma_v;
    float pixel_sigma_u, pixel_sigma_v, strip_sigma_u, strip_sigma_v, strip_area;
    float thickness, tolerance;
    float beam_x, beam_y, beam_z, beam_sigma_xy, beam_sigma_z;

    SgGeometry geometry;
    SgSensors sensors;
    SgBeamSpot beam_spot;
    SgHits hits;

    Detector table;
    GPtrArray *hit_files; /* a path for each event */
    uint64_t n_events, n_read;
} TrackerTables;

static inline uint64_t module_key(int64_t volume_id, int64_t layer_id, int64_t module_id)
{
    return (uint64_t)((volume_id * (MAX_TABLE_ID + 1) + layer_id) * (MAX_TABLE_ID + 1) + module_id);
}

static inline SgStatus table_status(const Csv *csv, SgCall *call)
{
    return csv_error(csv) ? sg_fail(call, "%s", csv_error(csv)) : call->status;
}

/* files.c. Paths and lists are the caller's to free. */

/* The detector table that `input` is, holds or lies beside; or NULL. */
char *find_detector_table(const char *input);
/* The events' tables of hits that `input` is or holds, in the order of their numbers. */
GPtrArray *find_hit_files(const char *input);
/* The number in a name such as event000021000-hits.csv, or else `otherwise`. */
uint64_t event_number(const char *path, uint64_t otherwise);
/* The table of the same event that has `kind` in place of "hits" in its name; or NULL. */
char *find_sibling(const char *hit_file, const char *kind);

/* modules.c */

SgStatus detector_read(Detector *detector, SgCall *call);
void detector_clear(Detector *detector);

/* layers.c: offers and fills `geometry` and `sensors`, and completes the modules' resolutions. */
SgStatus offer_geometry(TrackerTables *self, SgCall *call);

/* hits.c */
SgStatus read_hits(TrackerTables *self, SgCall *call, const char *path);

#endif

/* Reads the CSV tables of TrackML and of ACTS. They are in mm and GeV. */
#ifndef PLUGINS_TRACKER_TABLES_H
#define PLUGINS_TRACKER_TABLES_H

#include "plugins/io/lib/csv_events.h"
#include "plugins/simulation/lib/sensor_shape.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/truth.h>

#define CM_PER_MM 0.1
#define MAX_LENGTH 1e6               /* mm */
#define MAX_TABLE_ID ((1 << 21) - 1) /* of a volume, a layer or a module */

#define TRACKML_HIT_COLUMNS SG_NAMES("x", "y", "z", "volume_id", "layer_id", "module_id")
#define ACTS_HIT_COLUMNS SG_NAMES("geometry_id", "tx", "ty", "tz")
#define MEASUREMENT_COLUMNS SG_NAMES("geometry_id", "local0", "local1", "var_local0", "var_local1")

#define PARTICLE_COLUMNS SG_NAMES("px", "py", "pz", "q")

/* A row of the detector table, in cm. */
typedef struct {
    uint64_t key; /* see module_key() */
    uint64_t geometry_id;
    uint64_t line;
    uint32_t volume_id, layer_id, module_id;
    uint32_t layer; /* of the geometry */
    double centre[3], u[3], v[3];
    double half_u_low, half_u_high, half_v, thickness;
    double sigma_u, sigma_v;          /* 0 until known */
    uint32_t first_corner, n_corners; /* in the detector's `corners`; none for a trapezoid */
    double origin[2];                 /* of ACTS's local coordinates, along u and v */
    bool is_polar;                    /* those coordinates are a radius and an angle */
    double middle_phi;                /* the angle of v in them */
    double middle_radius, length;     /* of the sensor's middle strip; its length in any shape */
    bool is_strip;
    SgSensorAxis axis;
} Module;

typedef struct {
    char *path;
    Module *modules; /* by key, as the rows of `geometry` */
    uint32_t n_modules;
    CsvList corners; /* SgLocal */
    CsvIndex by_key, by_geometry_id;
} Detector;

/* What the truth needs to know of a hit. */
typedef struct {
    int64_t id;
    uint32_t module;
} HitKey;

typedef struct {
    int key, local[2], variance[2], global[3];
} MeasurementColumns;

/* The table of hits that is being read. It stays open only if it has a further event. */
typedef struct {
    CsvEvents events;
    bool is_acts, has_measurements;
    int id, position[3], module[3];
    MeasurementColumns measurement;
} HitTable;

/* A particle's id: in one column, or in ACTS's five. */
typedef struct {
    int whole, parts[5];
} IdColumns;

typedef struct {
    CsvEvents events;
    IdColumns id;
    int pdg, charge, mass, momentum[3], birthplace[3];
} ParticleTable;

typedef struct {
    const char *detector;
    int32_t events;
    SgFloats sigma_u, sigma_v, error_scale_u, error_scale_v;
    float pixel_sigma_u, pixel_sigma_v, strip_sigma_u, strip_sigma_v, strip_area;
    float thickness, tolerance;
    bool skip_unknown_modules, true_hits, parallel_strips, measured_sigmas;
    float beam_x, beam_y, beam_z, beam_slope_x, beam_slope_y, beam_sigma_xy, beam_sigma_z;

    union {
        SgGeometry geometry;
        SgGeometryIn modules; /* the same, for reading */
    };
    union {
        SgSensors sensors;
        SgSensorsIn shapes; /* likewise */
    };
    union {
        SgSensorCorners corners;
        SgSensorCornersIn outlines;
    };
    SgBeamSpot beam_spot;
    SgHits hits;
    SgHitErrors errors;
    SgParticles particles;
    SgTruthLinks truth;
    SgParticleHits seen;

    Detector table;
    GPtrArray *hit_files; /* paths */
    HitTable hit_table;
    char *unknown_file;           /* which seems to hold events that cannot be read */
    ParticleTable particle_table; /* open if the input is one */
    GHashTable *wide_ids;         /* of this event; see particle_ids.c */
    uint64_t n_events, n_read;    /* of a bare detector; with hits, these count files */
    uint64_t n_given;             /* events */
    uint64_t n_single;            /* the first files that are known to hold one event each */
    char *particle_path;          /* of a table of particles that is the input */
} TrackerTables;

static inline uint64_t module_key(int64_t volume_id, int64_t layer_id, int64_t module_id)
{
    return (uint64_t)((volume_id * (MAX_TABLE_ID + 1) + layer_id) * (MAX_TABLE_ID + 1) + module_id);
}

static inline uint32_t row_of_module(const Detector *detector, const Module *module)
{
    return (uint32_t)(module - detector->modules);
}

/* Once the geometry has been offered. */
static inline SgSensor sensor_of(const TrackerTables *self, const Module *module)
{
    return sg_sensor(&self->modules, &self->shapes, &self->outlines,
                     row_of_module(&self->table, module));
}

/* An entry of `error_scale_u` or `error_scale_v`. */
static inline float error_scale(SgFloats by_layer, const Module *module)
{
    return module->layer < by_layer.count ? by_layer.values[module->layer] : 1.0f;
}

static inline void point_on_module(const Module *module, double u, double v, double point[3])
{
    for (int axis = 0; axis < 3; axis++) {
        point[axis] = module->centre[axis] + u * module->u[axis] + v * module->v[axis];
    }
}

static inline bool is_folder(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* files.c. Paths and lists are the caller's to free. */

bool is_detector_table(const char *path);
bool has_hit_columns(const char *path);
bool is_measurement_table(const char *path);
/* The paths, in order, of the entries whose names match a regular expression in any case. */
GPtrArray *list_matching(const char *folder, const char *pattern);
/* The detector table that `input` is, holds or lies beside; or NULL. */
char *find_detector_table(const char *input);
/* A table beside eventN-detectors.csv that is named like it and differs from it; or NULL. */
char *find_other_detector_table(const char *path);
/* The events' tables of hits that `input` is or holds, in the order of their numbers. Of a folder
 * that has both, these are ACTS's measurements, unless `true_hits` is set. */
GPtrArray *find_hit_files(const char *input, bool true_hits);
/* Those tables, which lie in one folder, and the truth of their events. */
GPtrArray *find_event_files(const GPtrArray *hit_files);
/* The number in a name such as event000021000-hits.csv, or else `otherwise`. */
uint64_t event_number(const char *path, uint64_t otherwise);
/* The table of the same event that has `kind` in place of "hits" or "measurements"; or NULL. */
char *find_sibling(const char *hit_file, const char *kind);

/* unknown_files.c */

/* A file that `input` is or holds, which seems to have events that `hit_files` lack; or NULL. */
char *find_unknown_file(const char *input, const GPtrArray *hit_files);

/* shapes.c */

typedef struct {
    int type;          /* CSV_ABSENT for TrackML's trapezoids */
    int parameters[7]; /* of those, the first three */
} ShapeColumns;

/* In cm. */
double read_length(Csv *csv, int column);
/* Completes a module that has been placed, and appends its corners. */
void read_shape(Csv *csv, const ShapeColumns *columns, Module *module, CsvList *corners);

/* modules.c */

SgStatus detector_read(Detector *detector, SgCall *call);
void detector_clear(Detector *detector);

/* layers.c: offers and fills `geometry` and `sensors`, and completes the modules' resolutions. */
SgStatus offer_geometry(TrackerTables *self, SgCall *call);

/* measurements.c */

/* In a module's frame. The two directions are u and v; in polar coordinates, across and along the
 * radius. */
typedef struct {
    SgLocal at;
    bool is_measured[2];
    double variance[2]; /* 0 if the table gives none */
} Measurement;

MeasurementColumns find_measurement_columns(Csv *csv);
Measurement read_measurement(const HitTable *table, const Module *module);
/* Checks the measurement against its sensor, and against the row's global position. */
SgLocalHit place_measurement(const TrackerTables *self, const Module *module, Measurement measured);

/* measured_sigmas.c: gives the modules the resolutions that the first measurements state. */
SgStatus take_measured_sigmas(TrackerTables *self, SgCall *call, const char *input);

/* hits.c */

/* That of the present row; or NULL, with an error unless such hits are skipped. */
const Module *read_hit_module(const TrackerTables *self, const HitTable *table);
void hit_table_open(HitTable *table, const Detector *detector, const char *path);
/* Appends the next event's HitKeys to `keys`, and fills `hits` if that is bound; or returns SG_END.
 */
SgStatus hit_table_read(TrackerTables *self, SgCall *call, CsvList *keys);

/* particle_ids.c */

bool has_particle_ids(const char *path);
IdColumns find_id_columns(Csv *csv);
/* The first of the columns, or CSV_ABSENT. */
int first_id_column(const IdColumns *columns);
uint64_t read_particle_id(TrackerTables *self, Csv *csv, const IdColumns *columns);

/* particles.c */

/* A table of truth is one event, whatever its columns. */
void particle_table_open(ParticleTable *table, const char *path, bool is_truth);
/* Fills `particles`, if bound, with the table's next event; or returns SG_END. Adds their ids to
 * `ids` unless that is NULL. */
SgStatus particle_table_read(ParticleTable *table, TrackerTables *self, SgCall *call,
                             CsvIndex *ids);
void particle_table_clear(ParticleTable *table);

/* truth.c */

/* Offers the truth if the first event has a table of particles; it opens no file. */
SgStatus offer_truth(TrackerTables *self, SgCall *call);
/* Opens the event's truth only if a product of it is bound. */
SgStatus read_truth(TrackerTables *self, SgCall *call, const char *hit_file, const CsvList *keys);

#endif

/* Reads the CSV tables of TrackML and of ACTS. They are in mm and GeV. */
#ifndef PLUGINS_TRACKER_TABLES_H
#define PLUGINS_TRACKER_TABLES_H

#include "plugins/io/lib/csv_events.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/sensors.h>
#include <sagitta/schemas/truth.h>

#define CM_PER_MM 0.1
#define MAX_TABLE_ID ((1 << 21) - 1) /* of a volume, a layer or a module */

#define TRACKML_HIT_COLUMNS SG_NAMES("x", "y", "z", "volume_id", "layer_id", "module_id")
#define ACTS_HIT_COLUMNS SG_NAMES("geometry_id", "tx", "ty", "tz")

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
    double sigma_u, sigma_v; /* 0 until known */
} Module;

typedef struct {
    char *path;
    Module *modules; /* by key, as the rows of `geometry` */
    uint32_t n_modules;
    CsvIndex by_key, by_geometry_id;
} Detector;

/* What the truth needs to know of a hit. */
typedef struct {
    int64_t id;
    uint32_t layer;
} HitKey;

/* The table of hits that is being read. It stays open only if it has a further event. */
typedef struct {
    CsvEvents events;
    bool is_acts;
    int id, position[3], module[3];
} HitTable;

typedef struct {
    CsvEvents events;
    int id, pdg, charge, mass, momentum[3], birthplace[3];
} ParticleTable;

typedef struct {
    const char *detector;
    int32_t events;
    SgFloats sigma_u, sigma_v;
    float pixel_sigma_u, pixel_sigma_v, strip_sigma_u, strip_sigma_v, strip_area;
    float thickness, tolerance;
    bool skip_unknown_modules;
    float beam_x, beam_y, beam_z, beam_sigma_xy, beam_sigma_z;

    union {
        SgGeometry geometry;
        SgGeometryIn modules; /* the same, for reading */
    };
    SgSensors sensors;
    SgBeamSpot beam_spot;
    SgHits hits;
    SgParticles particles;
    SgTruthLinks truth;
    SgParticleHits seen;

    Detector table;
    GPtrArray *hit_files; /* paths */
    HitTable hit_table;
    char *unknown_file;           /* which seems to hold events that cannot be read */
    ParticleTable particle_table; /* open if the input is one */
    uint64_t n_events, n_read;    /* of a bare detector; with hits, these count files */
} TrackerTables;

static inline uint64_t module_key(int64_t volume_id, int64_t layer_id, int64_t module_id)
{
    return (uint64_t)((volume_id * (MAX_TABLE_ID + 1) + layer_id) * (MAX_TABLE_ID + 1) + module_id);
}

static inline bool is_folder(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* files.c. Paths and lists are the caller's to free. */

bool is_detector_table(const char *path);
bool has_hit_columns(const char *path);
/* The paths, in order, of the entries whose names match a regular expression in any case. */
GPtrArray *list_matching(const char *folder, const char *pattern);
/* The detector table that `input` is, holds or lies beside; or NULL. */
char *find_detector_table(const char *input);
/* A table beside eventN-detectors.csv that is named like it and differs from it; or NULL. */
char *find_other_detector_table(const char *path);
/* The events' tables of hits that `input` is or holds, in the order of their numbers. */
GPtrArray *find_hit_files(const char *input);
/* Those tables, which lie in one folder, and the truth of their events. */
GPtrArray *find_event_files(const GPtrArray *hit_files);
/* The number in a name such as event000021000-hits.csv, or else `otherwise`. */
uint64_t event_number(const char *path, uint64_t otherwise);
/* The table of the same event that has `kind` in place of "hits" in its name; or NULL. */
char *find_sibling(const char *hit_file, const char *kind);

/* unknown_files.c */

/* A file that `input` is or holds, which seems to have events that `hit_files` lack; or NULL. */
char *find_unknown_file(const char *input, const GPtrArray *hit_files);

/* modules.c */

SgStatus detector_read(Detector *detector, SgCall *call);
void detector_clear(Detector *detector);

/* layers.c: offers and fills `geometry` and `sensors`, and completes the modules' resolutions. */
SgStatus offer_geometry(TrackerTables *self, SgCall *call);

/* hits.c */

void hit_table_open(HitTable *table, const Detector *detector, const char *path);
/* Appends the next event's HitKeys to `keys`, and fills `hits` if that is bound; or returns SG_END.
 */
SgStatus hit_table_read(TrackerTables *self, SgCall *call, CsvList *keys);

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

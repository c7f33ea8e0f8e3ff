/* A small sound input for each reader of tables. The folder also needs test_data_directory(). */
#ifndef TESTS_PLUGINS_IO_TABLES_H
#define TESTS_PLUGINS_IO_TABLES_H

enum { MAX_SAMPLE_TABLES = 4 };

typedef struct {
    const char *name;
    const char *chain; /* in which %s stands for the folder */
    const char *input; /* in the folder */
    struct {
        const char *name, *text;
    } tables[MAX_SAMPLE_TABLES];
} TableSample;

#define SAMPLE_DETECTOR                                                                            \
    "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_yu,rot_yv,rot_zu,rot_zv,module_t,"    \
    "module_minhu,module_maxhu,module_hv,pitch_u,pitch_v\n"                                        \
    "9,2,1,100,0,600,0,1,1,0,0,0,0.25,10,20,40,0.08,1.2\n"                                         \
    "8,4,2,30,0,36,0,0,1,0,0,1,0.15,8,8,36,0.05,0.06\n"                                            \
    "8,4,1,0,30,-36,-1,0,0,0,0,1,0.15,8,8,36,0.05,0.06\n"
#define SAMPLE_TRACKER(keep)                                                                       \
    "modules = { input = { plugin = \"tracker_tables\"; }; }; keep = [ " keep " ];"
#define SAMPLE_TRUTH "\"hits\", \"particles\", \"hits.truth\", \"hits.seen\""
#define SAMPLE_FIELD                                                                               \
    "modules = { input = { plugin = \"tracker_tables\"; };"                                        \
    "field_map = { plugin = \"field_table\"; path = \"%s/field.csv\"; };"                          \
    "field = { plugin = \"central_field\"; }; }; keep = [ \"field\" ];"

__attribute__((unused)) static const TableSample table_samples[] = {
    {"hits",
     "modules = { input = { plugin = \"hit_table\"; }; }; keep = [ \"hits\" ];",
     "hits.csv",
     {{"hits.csv", "event,hit_id,module,x,y,z,local_x,var_x,charge,size_y\n"
                   "3,10,0,2.75,0.75,-4.5,0.25,1e-06,25000,8\n"
                   "3,11,3,9.5,0.5,31,0,0.0004,18000,-16\n"
                   "5,12,2,6.75,1,3.125,0.5,2.5e-05,31000,24\n"}}},
    {"calorimeter",
     "modules = { input = { plugin = \"calo_table\"; }; }; keep = [ \"calo_hits\" ];",
     "hits.csv",
     {{"cells.csv", "cell,subdetector,depth,x,y,z,threshold,seed_threshold,n0,n1,n4\n"
                    "7,1,1,180.5,0,-10,0.25,0.5,8,-1,-1\n"
                    "8,1,2,180.5,12.25,-10,,,7,20,-1\n"
                    "20,2,1,150,24.5,400,0.1,0,-1,8,7\n"},
      {"hits.csv", "event,cell,energy\n0,7,1.5\n0,20,0.125\n2,8,30\n2,7,-0.25\n"}}},
    {"trackml",
     SAMPLE_TRACKER(SAMPLE_TRUTH),
     "event7-hits.csv",
     {{"detectors.csv", SAMPLE_DETECTOR},
      {"event7-hits.csv", "hit_id,x,y,z,volume_id,layer_id,module_id\n"
                          "4,30,2.5,40,8,4,2\n2,105.25,-3,600,9,2,1\n9,1.5,30,-20,8,4,1\n"},
      {"event7-particles.csv",
       "particle_id,vx,vy,vz,px,py,pz,q\n"
       "4503668346847232,0.01,0,-2.5,1.25,0,3,1\n77,12,1,0,-0.5,0.25,1,-1\n"},
      {"event7-truth.csv",
       "hit_id,particle_id,weight\n2,77,0.5\n4,4503668346847232,0.5\n9,0,0\n"}}},
    {"acts",
     SAMPLE_TRACKER(SAMPLE_TRUTH),
     "event1-hits.csv",
     {{"detectors.csv",
       "geometry_id,volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_yu,rot_yv,rot_zu,"
       "rot_zv,bounds_type,bound_param0,bound_param1,bound_param2,bound_param3\n"
       "100,8,2,0,0,0,0,1,0,0,1,0,0,1,30,400,3.14,0\n"
       "576460889742377217,8,2,1,30,0,36,0,0,1,0,0,1,6,-8.5,-36,8.5,36\n"
       "102,9,2,1,100,0,600,0,1,1,0,0,0,7,10,20,40,-1\n"},
      {"event1-hits.csv", "particle_id,geometry_id,tx,ty,tz\n"
                          "5,576460889742377217,30,2.5,40\n5,102,105.25,-3,600\n"},
      {"event1-particles_initial.csv", "particle_id,particle_type,px,py,pz,m,q\n"
                                       "5,13,1.25,0,3,0.105,-1\n"}}},
    {"particles",
     SAMPLE_TRACKER("\"particles\""),
     "gun.csv",
     {{"detectors.csv", SAMPLE_DETECTOR},
      {"gun.csv", "event,particle_type,px,py,pz,q,m\n"
                  "4,211,1.5,0,2,1,\n4,-11,0.25,1,-2,1,0.0005\n1,2212,10,-3.5,0,1,\n"}}},
    {"field-rz",
     SAMPLE_FIELD,
     "detectors.csv",
     {{"detectors.csv", SAMPLE_DETECTOR},
      {"field.csv", "r,z,br,bz\n0,-700,0,2\n0,700,0,2\n150.5,-700,-0.0001,1.875\n"
                    "150.5,700,0.0001,1.875\n"}}},
    {"field-xyz",
     SAMPLE_FIELD,
     "detectors.csv",
     {{"detectors.csv", SAMPLE_DETECTOR},
      {"field.csv", "x,y,z,bx,by,bz\n-150,-150,-700,0.125,0,2\n150,-150,-700,0.125,0,1.5\n"
                    "-150,150,-700,-0.5,0,2\n150,150,-700,-0.5,0,1.5\n-150,-150,700,0.125,0.25,2\n"
                    "150,-150,700,0.125,0.25,1.5\n-150,150,700,-0.5,0.25,2\n"
                    "150,150,700,-0.5,0.25,1.5\n"}}},
    {"measurements",
     SAMPLE_TRACKER("\"hits\", \"hits.errors\""),
     "event1-measurements.csv",
     {{"detectors.csv",
       "geometry_id,volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_yu,rot_yv,rot_zu,"
       "rot_zv,bounds_type,bound_param0,bound_param1,bound_param2,bound_param3,bound_param4,"
       "bound_param5,bound_param6\n"
       "101,8,2,1,30,0,36,0,0,1,0,0,1,2,4,8.5,6,36,30,-1,-1\n"
       "102,9,2,1,0,0,600,1,0,0,1,0,0,11,60,300,-0.25,0.25,1,2.5,-4\n"},
      {"event1-measurements.csv",
       "measurement_id,geometry_id,local_key,local0,local1,var_local0,var_local1\n"
       "0,101,6,2.5,4,0.0025,0.04\n1,101,2,-7,0,0.0025,0\n2,102,4,0,1.125,0,0.0001\n"}}},
};

#endif

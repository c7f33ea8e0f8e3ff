/* Small tables, written to folders of their own. */
#ifndef TESTS_SUPPORT_TRACKERS_H
#define TESTS_SUPPORT_TRACKERS_H

#include "tests/support/harness.h"

#include <sagitta/schemas/geometry.h>

/* A disk module at z = 600 mm, listed ahead of a barrel of two ladders at r = 30 mm. */
#define TRACKML_HEADER                                                                             \
    "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,"      \
    "rot_zv,rot_zw,module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v\n"
#define TRACKML_DETECTOR                                                                           \
    TRACKML_HEADER                                                                                 \
    "9,2,1,100,0,600,0,1,0,1,0,0,0,0,-1,0.25,10,20,40,0.08,1.2\n"                                  \
    "8,4,2,30,0,36,0,0,1,1,0,0,0,1,0,0.15,8,8,36,0.05,0.06\n"                                      \
    "8,4,1,30,0,-36,0,0,1,1,0,0,0,1,0,0.15,8,8,36,0.05,0.06\n"                                     \
    "8,4,3,0,30,-36,-1,0,0,0,0,1,0,1,0,0.15,8,8,36,0.05,0.06\n"

#define ACTS_HEADER                                                                                \
    "geometry_id,volume_id,boundary_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,"   \
    "rot_yv,rot_yw,rot_zu,rot_zv,rot_zw,bounds_type,bound_param0,bound_param1,bound_param2,"       \
    "bound_param3\n"

static inline char *new_folder(void)
{
    static int count;
    g_autofree char *name = g_strdup_printf("folder %d", count++);
    char *path = test_temporary_path(name);
    g_assert_cmpint(g_mkdir_with_parents(path, 0700), ==, 0);
    return path;
}

static inline void write_file(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static inline TestEvents *run_on(const char *chain, const char *input, SgError *error)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.threads = 1;
    options.inputs = SG_NAMES(input);
    return test_run_with(chain, NULL, &options, error);
}

static inline void assert_fails(const char *chain, const char *input, const char *pattern)
{
    SgError error = {0};
    test_events_free(run_on(chain, input, &error));
    g_assert_cmpint(error.status, >, SG_END);
    test_assert_mentions(error.message, pattern);
}

#define assert_near(value, expected, tolerance)                                                    \
    g_assert_cmpfloat_with_epsilon((double)(value), (double)(expected), (double)(tolerance))

#endif

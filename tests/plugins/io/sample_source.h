/* A source with products of its own, whose every value follows from its event and row. */
#ifndef TESTS_PLUGINS_IO_SAMPLE_SOURCE_H
#define TESTS_PLUGINS_IO_SAMPLE_SOURCE_H

#include <sagitta/sagitta.h>

/* clang-format off */
#define SHAPES_COLUMNS(X, View)                                                                    \
    X(View, uint8_t, u8, .unit = "µm", .description = "Before names that sort earlier")            \
    X(View, int8_t, i8, .description = "")                                                         \
    X(View, uint16_t, u16, .description = "A number")                                              \
    X(View, int16_t, i16, .description = "A number")                                               \
    X(View, uint32_t, n_corners, .description = "The length of the list")                          \
    X(View, int32_t, parent, .refers_to = "shapes", .description = "An index")                     \
    X(View, uint64_t, u64, .description = "A number")                                              \
    X(View, int64_t, i64, .description = "A number")                                               \
    X(View, float, f32, .unit = "cm", .description = "A number")                                   \
    X(View, double, f64, .description = "A number")                                                \
    X(View, double, angle, .counted_by = "n_corners", .description = "An item")                    \
    X(View, uint8_t, colour, .counted_by = "n_corners", .description = "An item")
SG_SCHEMA(Shapes, SHAPES_COLUMNS, .name = "shape_table", .description = "One row per shape");

#define SCORE_COLUMNS(X, View)                                                                     \
    X(View, uint32_t, tried, .description = "A count")                                             \
    X(View, uint32_t, won, .ratio = "success", .ratio_of = "tried", .description = "A count")
SG_SCHEMA(Score, SCORE_COLUMNS, .name = "score", .kind = SG_TALLY, .description = "One row");

#define SETUP_COLUMNS(X, View) X(View, float, scale, .description = "A constant")
SG_SCHEMA(Setup, SETUP_COLUMNS, .name = "setup", .kind = SG_CONDITION, .description = "One row");
/* clang-format on */

/* A job of the source, which offers `shapes`, `score` and `setup`. Every third event has no
 * shapes, from the second on. */
typedef struct {
    uint32_t n_events, n_rows;
    float scale;
    const char *chain;                /* further text; the module `judge` takes `shapes` */
    const char *extra_label;          /* under which `score` is offered instead */
    uint64_t refused_event;           /* `judge` fails on this one, if it is not 0 */
    void (*on_event)(uint32_t event); /* called before each is made */
    SgOptions options;                /* all 0 for the defaults */
} SampleJob;

#define SAMPLE_SOURCE_ID(event) (UINT64_C(1) << 60 | 7 * (uint64_t)(event))

/* Runs the job into the event file `output`, and returns how it ended. */
SgStatus sample_write(SampleJob job, const char *output, SgError *error);
/* Reads a file, asserts that each event is as the source made it, and returns how many are not
 * skipped. */
uint32_t sample_verify(const char *path, uint32_t n_rows, uint32_t batch);

#endif

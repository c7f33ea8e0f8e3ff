/* A plugin with faults to choose from, for `sagitta check --deep` to find. */
#ifndef TESTS_TOYS_TOY_FLAWED_FLAWED_H
#define TESTS_TOYS_TOY_FLAWED_FLAWED_H

#include <sagitta/plugin.h>

#define SAMPLES_COLUMNS(X, View)                                                                   \
    X(View, uint32_t, value, .description = "Any number")                                          \
    X(View, float, weight, .description = "Another")                                               \
    X(View, uint32_t, n_marks, .description = "1")                                                 \
    X(View, uint8_t, marks, .counted_by = "n_marks", .description = "0")                           \
    X(View, int32_t, parent, .refers_to = "samples", .description = "The row that it came from")
SG_SCHEMA(Samples, SAMPLES_COLUMNS, .name = "toy_samples", .description = "One row per sample");

/* clang-format off */
#define FAULTS(X)                                                                                  \
    X(none) X(unwritten_output) X(unwritten_scratch) X(kept_state) X(reads_next_event)             \
    X(stale_pointer) X(shared_buffer) X(vector_width) X(refuses_empty) X(crashes_on_empty)         \
    X(crashes) X(exits) X(not_a_number) X(wild_index) X(unbound_output)                            \
    X(gpu_rounds) X(gpu_skips_empty) X(gpu_batch_rows) X(gpu_unwritten_scratch) X(gpu_truncates)   \
    X(gpu_ignores_stop) X(gpu_overruns_scratch) X(gpu_first_item)
/* clang-format on */

#define FAULT_CONSTANT(name) FAULT_##name,
enum { FAULTS(FAULT_CONSTANT) };

/* Makes a row for each of its input's. Without an input, it invents 10 + the event's number. */
typedef struct {
    int32_t fault;
    SamplesIn samples;
    Samples made, spare;
} Flawed;

SG_METHOD(flawed_gpu);

#endif

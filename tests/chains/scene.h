/* Simulated collisions as raw data, and one chain that takes them through every method. */
#ifndef TESTS_CHAINS_SCENE_H
#define TESTS_CHAINS_SCENE_H

#include "tests/plugins/pixel/readout.h"

#include <sagitta/schemas/calorimeter.h>
#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/vertices.h>

/* A pixel's charge is read out in steps of this many electrons, up to 255 of them. */
enum { N_SCENES = 3, ELECTRONS_PER_COUNT = 200 };

typedef struct {
    uint32_t cell;
    float energy;
} Deposit;

typedef struct {
    GArray *pixels;   /* Pixel */
    GArray *deposits; /* Deposit */
} Scene;

Scene empty_scene(void);
/* A few collisions in the demo's detector, with the pixels by module, column and row. */
Scene simulated_scene(uint32_t number);
void scene_clear(Scene *scene);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* The demo's detector with a read-out, and no events. */
TestEvents *scene_events_new(void);
/* Starts an event with `raw` and `calo_hits`. FEDs, and the words in each, are in the order of the
 * pixels, and a FED without any is left out. */
void add_scene(TestEvents *events, const Scene *scene);

/* The text, to be freed, of a chain with both fits, both selections, all vertex finders, two
 * passes of building and the calorimeter. `modules` holds changes to them. */
char *every_method_chain(const char *modules, const char *const *keep);

/* Its products, ended by NULL: all; those that do not keep the order of the raw data; those made
 * from hits; and of these the tracks and the vertices. */
extern const char *const every_label[], *const reconstructed_labels[],
                                            *const tracking_labels[], *const track_labels[],
                                                                          *const vertex_labels[];

/* Bit for bit. */
void assert_same_products(const TestEvents *found, uint32_t found_event, const TestEvents *expected,
                          uint32_t expected_event, const char *const *labels);
void assert_no_rows(const TestEvents *events, uint32_t event, const char *const *labels);

#endif

/* Runs a kernel's grid on the CPU, so that its logic can be tested without a GPU.
 *
 * Blocks run one after the other, and a block's threads as fibers that switch only where they
 * wait for each other. That finds wrong logic, missing barriers and, under a sanitizer, overruns.
 * It says nothing about speed, or about races between atomics. */
#ifndef TESTS_EMULATOR_FIBERS_H
#define TESTS_EMULATOR_FIBERS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    unsigned x, y, z;
} EmulatedIndex;

typedef struct {
    EmulatedIndex thread, block, block_size, grid_size;
} EmulatedPlace;

/* Of the running fiber. */
extern __thread EmulatedPlace emulated_place;

typedef enum {
    EMULATED_DONE,
    EMULATED_BAD_SIZES, /* which CUDA would refuse */
    EMULATED_NO_MEMORY,
    EMULATED_TRAP,
} EmulatedLaunch;

/* Blocks are one-dimensional. */
EmulatedLaunch emulator_launch(EmulatedIndex grid, unsigned threads, void (*kernel)(void *),
                               void *arguments);
void emulator_end_thread(void);
/* Ends this thread, and the launch with its block. */
void emulator_trap(void);
/* Waits for the block's live threads, and returns how many of them gave true. */
unsigned emulator_block_barrier(bool vote);
/* Waits for the lanes in `mask`, and returns each one's value. Valid until the next wait. */
const uint64_t *emulator_warp_exchange(uint32_t mask, uint64_t value);

#ifdef __cplusplus
}
#endif

#endif

#include "fibers.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifndef __x86_64__
#error "The GPU emulator needs x86-64"
#endif

enum { WARP = 32, MAX_THREADS = 1024, STACK_SIZE = (64 << 10) + 64, SAVED_REGISTERS = 6 };

typedef enum { READY, AT_BLOCK_BARRIER, AT_WARP_BARRIER, FINISHED } FiberState;

typedef struct {
    void *stack_pointer;
    FiberState state;
    uint32_t mask;
    uint64_t value;
} Fiber;

typedef struct {
    Fiber fibers[MAX_THREADS];
    uint64_t exchanged[MAX_THREADS];
    unsigned votes;
    bool has_trapped;
    void *scheduler_stack_pointer;
    void (*kernel)(void *);
    void *arguments;
    _Alignas(16) char stacks[MAX_THREADS][STACK_SIZE];
} Block;

__thread EmulatedPlace emulated_place;
static __thread Block *block;

/* Unlike swapcontext(), this makes no system call; a test switches millions of times. */
void emulator_switch(void **save, void *resume);
__asm__(".text\n.hidden emulator_switch\n.globl emulator_switch\nemulator_switch:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");

static void suspend(FiberState state, uint32_t mask, uint64_t value)
{
    Fiber *fiber = &block->fibers[emulated_place.thread.x];
    *fiber = (Fiber){NULL, state, mask, value};
    emulator_switch(&fiber->stack_pointer, block->scheduler_stack_pointer);
}

static void fiber_main(void)
{
    block->kernel(block->arguments);
    suspend(FINISHED, 0, 0);
}

void emulator_end_thread(void)
{
    suspend(FINISHED, 0, 0);
}

void emulator_trap(void)
{
    block->has_trapped = true;
    suspend(FINISHED, 0, 0);
}

static void stop(const char *problem)
{
    (void)fprintf(stderr, "GPU emulator: %s, in block (%u, %u)\n", problem, emulated_place.block.x,
                  emulated_place.block.y);
    abort();
}

unsigned emulator_block_barrier(bool vote)
{
    suspend(AT_BLOCK_BARRIER, 0, vote);
    return block->votes;
}

const uint64_t *emulator_warp_exchange(uint32_t mask, uint64_t value)
{
    const unsigned thread = emulated_place.thread.x;
    if (!(mask >> thread % WARP & 1)) {
        stop("a lane is missing from its own mask");
    }
    suspend(AT_WARP_BARRIER, mask, value);
    return &block->exchanged[thread - thread % WARP];
}

/* Frees the lanes that wait with the mask of `lane`, if all that it names have arrived. */
static bool release_lanes(unsigned first, unsigned n_lanes, unsigned lane)
{
    Fiber *warp = &block->fibers[first];
    const uint32_t mask = warp[lane].mask;
    for (unsigned l = 0; l < n_lanes; l++) {
        const bool has_arrived = warp[l].state == AT_WARP_BARRIER && warp[l].mask == mask;
        if ((mask >> l & 1) && !has_arrived && warp[l].state != FINISHED) {
            return false;
        }
    }
    for (unsigned l = 0; l < n_lanes; l++) {
        if (mask >> l & 1) {
            block->exchanged[first + l] = warp[l].value;
            warp[l].state = warp[l].state == FINISHED ? FINISHED : READY;
        }
    }
    return true;
}

/* Runs a warp as far as it can go by itself. The last lane goes first, as do the last warp and
 * block, so that code which leans on the natural order of atomics gives another result. */
static void run_warp(unsigned first, unsigned n_lanes)
{
    for (bool is_moving = true; is_moving;) {
        for (unsigned thread = first + n_lanes; thread-- > first;) {
            if (block->fibers[thread].state == READY) {
                emulated_place.thread.x = thread;
                emulator_switch(&block->scheduler_stack_pointer,
                                block->fibers[thread].stack_pointer);
            }
        }
        is_moving = false;
        for (unsigned lane = 0; lane < n_lanes; lane++) {
            is_moving |= block->fibers[first + lane].state == AT_WARP_BARRIER &&
                         release_lanes(first, n_lanes, lane);
        }
    }
}

static void run_block(unsigned n_threads)
{
    for (unsigned thread = 0; thread < n_threads; thread++) {
        /* As if fiber_main() had been called, with the stack aligned as the ABI wants. */
        void **top = (void **)(block->stacks[thread] + STACK_SIZE) - 2;
        *top = (void *)fiber_main;
        block->fibers[thread] = (Fiber){top - SAVED_REGISTERS, READY};
    }
    for (unsigned n_waiting = n_threads; n_waiting > 0;) {
        for (unsigned warp = (n_threads + WARP - 1) / WARP; warp-- > 0;) {
            const unsigned rest = n_threads - warp * WARP;
            run_warp(warp * WARP, rest < WARP ? rest : WARP);
        }
        n_waiting = block->votes = 0;
        for (unsigned thread = 0; thread < n_threads; thread++) {
            Fiber *fiber = &block->fibers[thread];
            if (fiber->state == AT_WARP_BARRIER) {
                stop("a warp waits for lanes that never come");
            }
            if (fiber->state == AT_BLOCK_BARRIER) {
                block->votes += (unsigned)fiber->value;
                fiber->state = READY;
                n_waiting++;
            }
        }
    }
}

static pthread_key_t block_key;

static void free_block(void *memory)
{
    munmap(memory, sizeof(Block));
}

static void create_block_key(void)
{
    pthread_key_create(&block_key, free_block);
}

EmulatedLaunch emulator_launch(EmulatedIndex grid, unsigned threads, void (*kernel)(void *),
                               void *arguments)
{
    if (!grid.x || !grid.y || grid.y > UINT16_MAX || grid.z != 1 || !threads ||
        threads > MAX_THREADS) {
        return EMULATED_BAD_SIZES;
    }
    if (!block) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, create_block_key);
        block = mmap(NULL, sizeof(Block), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (block == MAP_FAILED) {
            block = NULL;
            return EMULATED_NO_MEMORY;
        }
        pthread_setspecific(block_key, block);
    }
    block->has_trapped = false;
    block->kernel = kernel;
    block->arguments = arguments;
    emulated_place = (EmulatedPlace){.block_size = {threads, 1, 1}, .grid_size = grid};
    for (unsigned y = grid.y; y-- > 0;) {
        for (unsigned x = grid.x; x-- > 0 && !block->has_trapped;) {
            emulated_place.block = (EmulatedIndex){x, y, 0};
            run_block(threads);
        }
    }
    return block->has_trapped ? EMULATED_TRAP : EMULATED_DONE;
}

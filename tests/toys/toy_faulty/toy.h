/* A plugin that takes memory, and goes wrong on request. */
#ifndef TESTS_TOYS_TOY_FAULTY_TOY_H
#define TESTS_TOYS_TOY_FAULTY_TOY_H

#include "tests/toys/toys.h"

typedef enum {
    FAULT_NONE,
    FAULT_LAUNCH,  /* a block with too many threads */
    FAULT_TRAP,    /* a kernel traps, which spoils the whole CUDA context */
    FAULT_ADDRESS, /* likewise by writing to a null pointer */
    FAULT_GREED,   /* asks for a terabyte */
    FAULT_HOG,     /* takes the GPU's free memory behind the core's back, and then needs more */
    FAULT_HOG_AT_START,
    FAULT_DRIFT, /* gives another result in each pass, on the CPU */
    FAULT_LEAK,  /* keeps 64 KiB of the heap for each event, on the CPU */
} Fault;

#define GREED_BYTES ((size_t)1 << 40)

/* Gives each event `rows` rows that count up from its number. */
typedef struct {
    int32_t fault;
    int32_t from;
    int32_t rows;
    Numbers numbers;
} Faulty;

SG_METHOD(faulty_gpu);
SG_METHOD(hog_gpu);

#endif

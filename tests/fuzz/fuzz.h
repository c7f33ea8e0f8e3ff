/* What the libFuzzer targets share. .ci/checks/fuzz builds and runs them. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "tests/support/data_directory.h"
#include "tests/support/harness.h"

#include <string.h>

/* Each target defines these two. The first writes its files, and calls fuzz_add_seed(). */
void fuzz_set_up(void);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Saves a first input in the folder FUZZ_SEEDS, if that is set. */
void fuzz_add_seed(const void *bytes, size_t size);
/* A new folder, to be freed, that is removed at exit. */
char *fuzz_folder(const char *name);
/* Writes or, for NULL `bytes`, removes a file; quicker than test_file_write(). */
void fuzz_write(const char *folder, const char *name, const void *bytes, size_t size);

/* One CPU thread, few events, little memory, and an allocation for each column. */
SgOptions fuzz_options(void);

/* Reads every byte of the batch's columns into a checksum. */
uint64_t fuzz_add_batch(uint64_t checksum, const SgBatch *batch);
/* Runs a job on `input`, and asserts that a failure has a message. SG_END if all went well. */
SgStatus fuzz_run(const char *chain, const char *input, SgOptions options);

/* Appends three events to an array of uint32_t: clusters on every module of test_data_directory(),
 * nothing, and words that are dropped. */
void fuzz_add_raw_events(GArray *words);

/* From raw data to hits, in a chain's `modules`. */
#define FUZZ_PIXEL_MODULES                                                                         \
    "digis = { plugin = \"unpack\"; }; clusters = { plugin = \"clusters\"; };"                     \
    "hits = { plugin = \"rechits\"; };"

#endif

/* Telling whether data has changed. This guards against mishaps, not against forgery. */
#ifndef CORE_STORE_CHECKSUM_H
#define CORE_STORE_CHECKSUM_H

#include "error.h"

/* Each continues the checksum `sum`, which starts at 0. */
uint64_t checksum_bytes(uint64_t sum, const void *bytes, size_t size);
uint64_t checksum_text(uint64_t sum, const char *text);
uint64_t checksum_product(uint64_t sum, const SgProduct *product, uint32_t event);

/* Files that are larger than this together may be sampled. */
#define WHOLLY_READ_BYTES (UINT64_C(256) << 20)

typedef struct {
    uint64_t content; /* of sizes and bytes, wherever the files lie */
    uint64_t stamp;   /* of the times of their last change if they were only sampled; else 0 */
} Fingerprint;

/* A folder among the paths stands for the files in it. */
SgStatus fingerprint_files(const GPtrArray *paths, bool may_sample, Fingerprint *print,
                           SgError *error);
/* Of the times at which those files last changed; never 0. */
uint64_t checksum_times(const GPtrArray *paths);
/* Of all bytes of one file; 0 if it is not a regular file that can be read. */
uint64_t checksum_file(const char *path);

#endif

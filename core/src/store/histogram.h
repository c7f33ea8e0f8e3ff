/* A histogram's bins, and its counts so far. */
#ifndef CORE_STORE_HISTOGRAM_H
#define CORE_STORE_HISTOGRAM_H

#include "table.h"

enum { MAX_BINS = 10000 };

typedef struct {
    SgProduct public; /* low, high and count */
    uint32_t n_rows;  /* the bins, after the underflow and before the overflow */
    double *edges;    /* one more than rows, from minus to plus infinity */
    uint64_t *counts;
    Product *product;
    uint32_t offsets[2];
    const void *columns[3];
} Histogram;

/* Empty. NULL unless there are from 1 to MAX_BINS bins, whose edges are finite and rise. */
Histogram *histogram_new(const char *label, const char *description, const char *unit,
                         const double *edges, uint32_t n_edges);
void histogram_free(Histogram *histogram);
/* Adds the flagged events of a product of kind SG_HISTOGRAM, or all if `flags` is NULL. */
void histogram_fill(Histogram *histogram, const Table *entries, const uint8_t *flags);
/* Adds one with the same bins. */
void histogram_add(Histogram *histogram, const Histogram *other);

/* As words on one line, which lose no bit. */
void histogram_format(const Histogram *histogram, GString *text);
/* NULL if the text is damaged. */
Histogram *histogram_parse(const char *text);

#endif

/* Symmetric, positive definite matrices of n x n doubles, by rows. Only the lower triangle is read.
 */
#ifndef CLI_ADAPT_MATRIX_H
#define CLI_ADAPT_MATRIX_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

static inline double dot_n(const double *a, const double *b, size_t n)
{
    double sums[4] = {0};
    size_t k = 0;
    for (; k + 4 <= n; k += 4) {
        for (size_t lane = 0; lane < 4; lane++) {
            sums[lane] += a[k + lane] * b[k + lane];
        }
    }
    for (; k < n; k++) {
        sums[0] += a[k] * b[k];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Replaces the triangle by Cholesky's L, with L L' = the matrix. False if there is none. */
static inline bool factorise(double *matrix, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        double *row = matrix + i * n;
        for (size_t j = 0; j < i; j++) {
            row[j] = (row[j] - dot_n(row, matrix + j * n, j)) / matrix[j * n + j];
        }
        row[i] = sqrt(row[i] - dot_n(row, row, i));
        if (!(row[i] > 0 && isfinite(row[i]))) {
            return false;
        }
    }
    return true;
}

/* Replaces a vector that is 0 before `first` by L^-1 times it. */
static inline void whiten(const double *factor, size_t n, size_t first, double *vector)
{
    for (size_t i = first; i < n; i++) {
        const double *row = factor + i * n;
        vector[i] = (vector[i] - dot_n(row + first, vector + first, i - first)) / row[i];
    }
}

/* Fills the whole inverse, and spoils the matrix. */
static inline bool invert(double *matrix, size_t n, double *inverse)
{
    if (!factorise(matrix, n)) {
        return false;
    }
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            inverse[i * n + j] = i == j;
        }
        whiten(matrix, n, i, inverse + i * n);
    }
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            matrix[i * n + j] = dot_n(inverse + i * n + i, inverse + j * n + i, n - i);
        }
    }
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            inverse[i * n + j] = inverse[j * n + i] = matrix[i * n + j];
        }
    }
    return true;
}

#endif

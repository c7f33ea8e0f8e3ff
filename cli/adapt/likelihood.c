/* A track's residuals are Gaussian, with the covariance V that its sources give. With V = L L',
 * every column is multiplied by L^-1, and loses its part along the track's own five columns. What
 * is left makes the restricted likelihood: its gradient and information are plain dot products. */
#include "cli/adapt/likelihood.h"

#include "cli/adapt/matrix.h"

/* Real errors have tails. A pull counts up to CAP, so the result describes their core. */
#define CAP 2.5
#define CAPPED_VARIANCE 0.9776 /* of a unit Gaussian */
#define LARGEST_PULL 5.0

/* Fills the lower triangle of V. */
static void sum_covariance(const LinearTrack *linear, double *covariance)
{
    const uint32_t n = linear->n_rows;
    memset(covariance, 0, sizeof *covariance * n * n);
    for (const Source *source = linear->sources; source < linear->sources + linear->n_sources;
         source++) {
        const double *effect = source->effect.at;
        const uint32_t first = source->first_row, end = source->kink ? n : first + 1;
        for (uint32_t i = first; i < end; i++) {
            for (uint32_t j = first; j <= i; j++) {
                covariance[i * n + j] += effect[i] * effect[j];
            }
        }
    }
}

/* Removes a column's parts along the first `count` of the track's, and stores those in `parts`. */
static void remove_track(const LinearTrack *linear, int count, Column *column, double *parts)
{
    for (int k = 0; k < count; k++) {
        const double *axis = linear->of_track[k].at;
        parts[k] = dot_n(axis, column->at, linear->n_rows);
        for (uint32_t row = 0; row < linear->n_rows; row++) {
            column->at[row] -= parts[k] * axis[row];
        }
    }
}

/* Makes the track's columns orthonormal, fits it, and leaves the residuals of that fit. */
static bool solve_track(LinearTrack *linear, const double *factor,
                        double change[N_TRACK_PARAMETERS])
{
    enum { N = N_TRACK_PARAMETERS };
    const uint32_t n = linear->n_rows;
    double parts[N][N];
    for (int k = 0; k < N; k++) {
        Column *column = &linear->of_track[k];
        whiten(factor, n, 0, column->at);
        remove_track(linear, k, column, parts[k]);
        parts[k][k] = sqrt(dot_n(column->at, column->at, n));
        for (uint32_t row = 0; row < n; row++) {
            column->at[row] /= parts[k][k];
        }
    }
    whiten(factor, n, 0, linear->residuals.at);
    remove_track(linear, N, &linear->residuals, change);
    for (int k = N - 1; k >= 0; k--) {
        for (int later = k + 1; later < N; later++) {
            change[k] -= parts[later][k] * change[later];
        }
        change[k] /= parts[k][k];
    }
    return isfinite(change[0]);
}

static void add_information(Likelihood *likelihood, uint32_t a, uint32_t b, double amount)
{
    likelihood->information[MAX(a, b) * (size_t)likelihood->n_parameters + MIN(a, b)] += amount;
}

/* Adds `amount` for a and b, and for b and a. */
static void add_pair(Likelihood *likelihood, const Source *a, const Source *b, double amount)
{
    for (uint32_t i = 0; i < a->n_parameters; i++) {
        for (uint32_t j = 0; j < b->n_parameters; j++) {
            add_information(likelihood, a->parameters[i], b->parameters[j],
                            a->parameters[i] == b->parameters[j] ? 2 * amount : amount);
        }
    }
}

/* `fitted` has each source's value in standard deviations, and `seen` the share of its variance
 * that the track can tell. */
static void add_sources(Likelihood *likelihood, const LinearTrack *linear, const double *fitted,
                        const double *seen)
{
    for (uint32_t i = 0; i < linear->n_sources; i++) {
        const Source *source = &linear->sources[i];
        const double capped = MIN(fitted[i] * fitted[i], CAP * CAP * seen[i]);
        for (uint32_t k = 0; k < source->n_parameters; k++) {
            likelihood->gradient[source->parameters[k]] +=
                0.5 * (capped / CAPPED_VARIANCE - seen[i]);
        }
        add_pair(likelihood, source, source, 0.25 * seen[i] * seen[i]);
        for (const Source *other = linear->sources; other < source; other++) {
            const double shared = dot_n(source->effect.at, other->effect.at, linear->n_rows);
            add_pair(likelihood, source, other, 0.5 * shared * shared);
        }
    }
}

static void add_shifts(Likelihood *likelihood, LinearTrack *linear, const double *factor)
{
    const uint32_t n = linear->n_rows;
    for (uint32_t k = 0; k < N_SHIFTS; k++) {
        Column *column = &linear->of_shifts[k];
        double parts[N_TRACK_PARAMETERS];
        whiten(factor, n, 0, column->at);
        remove_track(linear, N_TRACK_PARAMETERS, column, parts);
        likelihood->gradient[k] += dot_n(column->at, linear->residuals.at, n);
        for (uint32_t other = 0; other <= k; other++) {
            add_information(likelihood, k, other,
                            dot_n(column->at, linear->of_shifts[other].at, n));
        }
    }
}

double fit_track(Track *track, const Calibration *calibration, const StatedField *field,
                 Likelihood *likelihood)
{
    LinearTrack linear;
    double factor[MAX_ROWS * MAX_ROWS], change[N_TRACK_PARAMETERS];
    if (!linearise(&linear, track, calibration, field) || linear.n_rows <= N_TRACK_PARAMETERS) {
        return -1;
    }
    const uint32_t n = linear.n_rows;
    sum_covariance(&linear, factor);
    if (!factorise(factor, n) || !solve_track(&linear, factor, change)) {
        return -1;
    }
    for (int k = 0; k < N_TRACK_PARAMETERS; k++) {
        track->perigee[k] += change[k];
    }
    double fitted[MAX_SOURCES], seen[MAX_SOURCES];
    bool is_sound = true;
    for (uint32_t k = 0; k < linear.n_sources; k++) {
        Source *source = &linear.sources[k];
        double parts[N_TRACK_PARAMETERS];
        whiten(factor, n, source->first_row, source->effect.at);
        remove_track(&linear, N_TRACK_PARAMETERS, &source->effect, parts);
        fitted[k] = dot_n(source->effect.at, linear.residuals.at, n);
        seen[k] = dot_n(source->effect.at, source->effect.at, n);
        is_sound &= fitted[k] * fitted[k] <= LARGEST_PULL * LARGEST_PULL * seen[k] + 1e-9;
        if (source->kink) {
            *source->kink = source->sigma * fitted[k];
        }
    }
    if (is_sound && likelihood) {
        add_sources(likelihood, &linear, fitted, seen);
        add_shifts(likelihood, &linear, factor);
    }
    return is_sound ? dot_n(linear.residuals.at, linear.residuals.at, n) / (n - N_TRACK_PARAMETERS)
                    : -1;
}

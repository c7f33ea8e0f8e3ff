/* Maximises the likelihood times a prior, by Fisher's scoring. The prior ties each layer to its
 * kin, so one that few tracks cross takes after those. Whatever the user stated, or is usual, is
 * kept exactly unless the hits clearly contradict it. */
#include "cli/adapt/detector_fit.h"

#include "cli/adapt/likelihood.h"
#include "cli/adapt/matrix.h"

/* No error is found to be less than this share of the stated one. */
#define LEAST_ERROR_SCALE 0.1

typedef struct {
    Calibration *calibration;
    const StatedField *field;
    Track *tracks;
    uint32_t n_tracks;
    double *chi2s;              /* of each track, as fit_track() returns them */
    uint32_t n_free, *free;     /* the parameters that are fitted, in order */
    double *prior, *covariance; /* among those; the prior is an inverse covariance */
} Fit;

/* ---- The prior ---- */

static double prior_covariance(const Calibration *calibration, uint32_t a, uint32_t b)
{
    static const double widths[FIRST_TUBE] = {[BEAM_X] = 1,          [BEAM_Y] = 1,
                                              [BEAM_SLOPE_X] = 0.03, [BEAM_SLOPE_Y] = 0.03,
                                              [ENERGY_LOSS] = 0.01,  [FIELD_Z2] = 0.3,
                                              [FIELD_Z4] = 0.15,     [FIELD_Z6] = 0.08,
                                              [COIL_X] = 10,         [COIL_Y] = 10,
                                              [COIL_Z] = 20,         [BEAM_WIDTH] = 2.5,
                                              [PIPE_MATERIAL] = 0.1, [OVERLAP_MATERIAL] = 0.5};
    const double of_tubes = 1.5;
    /* What all layers share; a family; a layer and its twin; and a layer alone. */
    static const double of_errors[] = {0.7, 1.0, 0.3, 0.1}, of_material[] = {1.0, 0.5, 0.6, 0.15};
    if (a < FIRST_OF_LAYERS || b < FIRST_OF_LAYERS) {
        return a != b ? 0 : a < FIRST_TUBE ? widths[a] * widths[a] : of_tubes * of_tubes;
    }
    a -= FIRST_OF_LAYERS;
    b -= FIRST_OF_LAYERS;
    if (a % N_PER_LAYER != b % N_PER_LAYER) {
        return 0;
    }
    const LayerFacts *first = &calibration->layers[a / N_PER_LAYER];
    const LayerFacts *second = &calibration->layers[b / N_PER_LAYER];
    /* The barrels of a volume are built alike. Its disks differ, by the services that pass them. */
    const bool are_kin = first->family == second->family;
    const bool are_alike =
        are_kin && first->is_barrel && second->is_barrel && a % N_PER_LAYER == MATERIAL;
    const bool shares[] = {true, are_kin, are_alike || first->mirror == second->mirror, a == b};
    const double *parts = a % N_PER_LAYER == MATERIAL ? of_material : of_errors;
    double sum = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(shares); k++) {
        sum += shares[k] ? parts[k] * parts[k] : 0;
    }
    return sum;
}

static void list_free_parameters(Fit *fit)
{
    Calibration *calibration = fit->calibration;
    fit->n_free = 0;
    for (uint32_t k = 0; k < calibration->n_parameters; k++) {
        if (calibration->parameters[k].is_free) {
            fit->free[fit->n_free++] = k;
        } else {
            calibration->parameters[k].value = first_guess(k);
        }
    }
    const size_t n = fit->n_free;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            fit->covariance[i * n + j] = prior_covariance(calibration, fit->free[i], fit->free[j]);
        }
    }
    invert(fit->covariance, n, fit->prior);
}

/* ---- Steps ---- */

static uint32_t fit_tracks(Fit *fit, uint32_t stride, Likelihood *likelihood)
{
    uint32_t n_fitted = 0;
    for (uint32_t k = 0; k < fit->n_tracks; k += stride) {
        fit->chi2s[k] = fit_track(&fit->tracks[k], fit->calibration, fit->field, likelihood);
        n_fitted += fit->chi2s[k] >= 0;
    }
    return n_fitted;
}

/* The step is one in a variance, as a share of it, though its logarithm is stored. */
static void move_parameter(Calibration *calibration, uint32_t k, double step)
{
    Parameter *parameter = &calibration->parameters[k];
    parameter->value += k < N_SHIFTS ? step
                        : step > 0   ? log1p(MIN(step, 9))
                                     : MAX(step - step * step / 2, -2);
    if (k >= N_SHIFTS) {
        parameter->value = CLAMP(parameter->value, 2 * log(LEAST_ERROR_SCALE),
                                 k == BEAM_WIDTH         ? 12
                                 : k == OVERLAP_MATERIAL ? 0
                                                         : 6);
    } else if (k == ENERGY_LOSS) {
        parameter->value = MAX(parameter->value, 0);
    }
}

/* Returns the largest move in standard deviations, or -1 if there are too few tracks. */
static double take_step(Fit *fit, uint32_t stride)
{
    Calibration *calibration = fit->calibration;
    const size_t all = calibration->n_parameters, n = fit->n_free;
    g_autofree double *gradient = g_new0(double, all), *information = g_new0(double, all *all);
    g_autofree double *slope = g_new(double, n), *curvature = g_new(double, n *n);
    calibration->n_tracks = fit_tracks(fit, stride, &(Likelihood){all, gradient, information});
    for (size_t i = 0; i < n; i++) {
        slope[i] = gradient[fit->free[i]];
        for (size_t j = 0; j < n; j++) {
            const uint32_t other = fit->free[j];
            slope[i] -= fit->prior[i * n + j] * (value_of(calibration, other) - first_guess(other));
            curvature[i * n + j] = fit->prior[i * n + j] + information[fit->free[i] * all + other];
        }
    }
    if (calibration->n_tracks < MIN_TRACKS || !invert(curvature, n, fit->covariance)) {
        return -1;
    }
    double largest = 0;
    for (size_t i = 0; i < n; i++) {
        Parameter *parameter = &calibration->parameters[fit->free[i]];
        const double before = parameter->value;
        move_parameter(calibration, fit->free[i], dot_n(fit->covariance + i * n, slope, n));
        parameter->error = sqrt(fit->covariance[i * n + i]);
        largest = MAX(largest, fabs(parameter->value - before) / parameter->error);
    }
    return largest;
}

static bool converge(Fit *fit, int most_steps)
{
    list_free_parameters(fit);
    double move = INFINITY;
    for (int step = 0; step < most_steps && move > 1; step++) {
        move = take_step(fit, 1);
    }
    return move >= 0;
}

/* ---- What the hits contradict ---- */

static double pull_of(const Calibration *calibration, uint32_t parameter)
{
    return fabs(value_of(calibration, parameter)) / calibration->parameters[parameter].error;
}

static void set_free(Calibration *calibration, uint32_t first, uint32_t last, bool is_free)
{
    for (uint32_t k = first; k <= last; k++) {
        calibration->parameters[k].is_free &= is_free;
    }
}

/* The tracks of one collision share their place in the beam. */
static void judge_beam(Calibration *calibration)
{
    const double shared = beam_width(calibration) / sqrt(calibration->n_collisions);
    for (uint32_t k = BEAM_X; k <= BEAM_SLOPE_Y; k++) {
        Parameter *parameter = &calibration->parameters[k];
        const double lever = k >= BEAM_SLOPE_X ? MAX(calibration->beam_length, 0.1) : 1;
        const double least = 3e-4; /* cm: a smaller move changes nothing */
        const double scatter =
            calibration->n_collisions < MIN_COLLISIONS_FOR_SIZE ? USUAL_BEAM_WIDTH : shared;
        parameter->error = hypot(parameter->error, MAX(shared, scatter) / lever);
        set_free(calibration, k, k,
                 pull_of(calibration, k) > 4 && fabs(parameter->value) * lever > least);
    }
}

static void judge_field(const Fit *fit)
{
    Calibration *calibration = fit->calibration;
    const size_t n = fit->n_free;
    size_t first = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.*): the field's terms are free here */
    while (fit->free[first] != FIELD_Z2) {
        first++;
    }
    const double t2 = pow(calibration->field_reach / calibration->half_length, 2);
    const double powers[] = {t2, t2 * t2, t2 * t2 * t2};
    double covariance[3 * 3], shape[3], variance = 0;
    for (size_t i = 0; i < 3; i++) {
        shape[i] = value_of(calibration, FIELD_Z2 + i);
        for (size_t j = 0; j < 3; j++) {
            covariance[3 * i + j] = fit->covariance[(first + i) * n + first + j];
            variance += powers[i] * covariance[3 * i + j] * powers[j];
        }
    }
    calibration->field_change = dot_n(shape, powers, 3);
    calibration->field_change_error = sqrt(variance);
    factorise(covariance, 3);
    whiten(covariance, 3, 0, shape);
    /* A smaller change may as well come from energy loss or alignment. */
    const bool differs = dot_n(shape, shape, 3) > 30 && fabs(calibration->field_change) > 0.02;
    calibration->map_is_doubtful = differs && calibration->has_field_map;
    set_free(calibration, FIELD_Z2, COIL_Z, differs && !calibration->has_field_map);
    for (uint32_t k = COIL_X; k <= COIL_Z; k++) {
        set_free(calibration, k, k, pull_of(calibration, k) > 3);
    }
}

static void judge_tubes(Calibration *calibration)
{
    for (uint32_t k = FIRST_TUBE; k < FIRST_OF_LAYERS; k++) {
        set_free(calibration, k, k, calibration->parameters[k].error < 0.4);
    }
}

/* Whether the stated errors of each family are contradicted by `n_sigmas`, or any are. */
static bool find_wrong_errors(const Calibration *calibration, double n_sigmas, bool *is_wrong)
{
    bool is_any = false;
    for (uint32_t layer = 0; layer < calibration->n_layers; layer++) {
        const LayerFacts *facts = &calibration->layers[layer];
        for (int direction = ACROSS; direction <= ALONG; direction++) {
            const uint32_t k = parameter_of(layer, direction);
            const double excess = fabs(value_of(calibration, k)) - 2 * log(1.1);
            if (facts->n_rows[direction] > 0 &&
                excess > n_sigmas * calibration->parameters[k].error) {
                is_any = is_wrong[parameter_of(facts->family, direction)] = true;
            }
        }
    }
    return is_any;
}

/* A family's stated errors stand or fall together. Once one has fallen, the others are in doubt. */
static void judge_errors(Calibration *calibration)
{
    g_autofree bool *is_wrong = g_new0(bool, calibration->n_parameters);
    if (find_wrong_errors(calibration, 3.5, is_wrong)) {
        find_wrong_errors(calibration, 1, is_wrong);
    }
    double n_rows = 0, n_tiny = 0;
    for (uint32_t layer = 0; layer < calibration->n_layers; layer++) {
        const LayerFacts *facts = &calibration->layers[layer];
        for (int direction = ACROSS; direction <= ALONG; direction++) {
            const uint32_t k = parameter_of(layer, direction);
            set_free(calibration, k, k, is_wrong[parameter_of(facts->family, direction)]);
            n_rows += facts->n_rows[direction];
            n_tiny += value_of(calibration, k) < 2 * log(0.2) ? facts->n_rows[direction] : 0;
        }
    }
    calibration->hits_are_unsmeared = n_tiny > n_rows / 2;
}

/* ---- The whole fit ---- */

static bool run_fit(Fit *fit)
{
    Calibration *calibration = fit->calibration;
    describe_sample(calibration, fit->tracks, fit->n_tracks);
    for (uint32_t k = 0; k < calibration->n_parameters; k++) {
        calibration->parameters[k].is_free = true;
    }
    set_free(calibration, BEAM_SLOPE_X, BEAM_SLOPE_Y,
             calibration->n_collisions >= MIN_COLLISIONS_FOR_TILT);
    if (!converge(fit, 10)) {
        return false;
    }
    judge_beam(calibration);
    judge_field(fit);
    judge_tubes(calibration);
    judge_errors(calibration);
    const Parameter position[] = {calibration->parameters[BEAM_X], calibration->parameters[BEAM_Y],
                                  calibration->parameters[BEAM_SLOPE_X],
                                  calibration->parameters[BEAM_SLOPE_Y]};
    if (!converge(fit, 3)) {
        return false;
    }
    for (uint32_t k = BEAM_X; k <= BEAM_SLOPE_Y; k++) {
        calibration->parameters[k].error = position[k].error;
    }
    uint32_t count = 0;
    for (uint32_t k = 0; k < fit->n_tracks; k++) {
        if (fit->chi2s[k] >= 0) {
            fit->chi2s[count++] = fit->chi2s[k];
        }
    }
    calibration->chi2_per_ndf = quantile(fit->chi2s, count, 0.5);
    return true;
}

static int stiffer_first(const void *a, const void *b)
{
    const double first = fabs(((const Track *)a)->perigee[QPT]);
    const double second = fabs(((const Track *)b)->perigee[QPT]);
    return (first > second) - (first < second);
}

/* The softest tracks are the least pure, and their masses matter. Only the best fit's momentum is
 * independent of the residuals: a choice by the search's would fake a change of the field. */
static void put_stiffest_first(Calibration *calibration, TrackSample *sample,
                               const StatedField *field)
{
    for (uint32_t k = 0; k < sample->tracks->len; k++) {
        fit_track(&g_array_index(sample->tracks, Track, k), calibration, field, NULL);
    }
    g_array_sort(sample->tracks, stiffer_first); /* a stable sort */
}

/* Near the search's limit, only those are found that begin stiffer than they go on, which would
 * fake a loss of energy. They stay only in a sample that cannot spare them. */
static void drop_softest(TrackSample *sample)
{
    const uint32_t enough = 10 * MIN_TRACKS;
    GArray *tracks = sample->tracks;
    while (tracks->len > enough &&
           1.2 * sample->pt_min * fabs(g_array_index(tracks, Track, tracks->len - 1).perigee[QPT]) >
               1) {
        g_array_set_size(tracks, tracks->len - 1);
    }
    sample->n_stiff = MIN(sample->n_stiff, tracks->len);
}

/* Stiff tracks say little of the energy loss, so the softer ones add what they know. */
void refine_energy_loss(Calibration *calibration, const TrackSample *sample,
                        const StatedField *field)
{
    const size_t n = calibration->n_parameters;
    g_autofree double *gradient = g_new0(double, n), *information = g_new0(double, n *n);
    for (uint32_t k = sample->n_stiff; k < sample->tracks->len; k++) {
        Track *track = &g_array_index(sample->tracks, Track, k);
        fit_track(track, calibration, field, &(Likelihood){n, gradient, information});
    }
    Parameter *loss = &calibration->parameters[ENERGY_LOSS];
    const double weight = pow(loss->error, -2) + information[ENERGY_LOSS * (n + 1)];
    move_parameter(calibration, ENERGY_LOSS, gradient[ENERGY_LOSS] / weight);
    loss->error = 1 / sqrt(weight);
}

bool fit_detector(Calibration *calibration, TrackSample *sample, const StatedField *field)
{
    calibration->n_events = sample->n_events;
    set_free(calibration, 0, N_SHIFTS - 1, false);
    put_stiffest_first(calibration, sample, field); /* also finds the kinks, for the derivatives */
    drop_softest(sample);
    const size_t n = calibration->n_parameters;
    const uint32_t n_tracks = calibration->n_tracks = sample->n_stiff;
    g_autofree double *chi2s = g_new(double, n_tracks);
    g_autofree uint32_t *free = g_new(uint32_t, n);
    g_autofree double *prior = g_new(double, n *n), *covariance = g_new(double, n *n);
    Fit fit = {calibration, field, (Track *)(void *)sample->tracks->data,
               n_tracks,    chi2s, 0,
               free,        prior, covariance};
    return n_tracks >= MIN_TRACKS && run_fit(&fit);
}

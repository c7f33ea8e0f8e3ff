#include "tests/plugins/tracking/fit/simulation.h"

#include "tests/support/gaussian.h"

#include <math.h>

#define MAX_ROWS (2 * SIM_MAX_HITS)

/* A particle on its way. Its azimuth falls by `turn_rate` per length of path. */
typedef struct {
    Vector position;
    double phi, dip;
    double turn_rate;
    double cos_dip, sin_dip;
} Particle;

/* Deflections at each hit. */
typedef struct {
    double phi[SIM_MAX_HITS], dip[SIM_MAX_HITS];
} Kinks;

static Vector add_scaled(Vector a, double scale, Vector b)
{
    return (Vector){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

static Vector mix(double a_scale, Vector a, double b_scale, Vector b)
{
    return add_scaled(add_scaled((Vector){0}, a_scale, a), b_scale, b);
}

static double dot(Vector a, Vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static Vector cross(Vector a, Vector b)
{
    return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static Vector direction(Particle particle)
{
    return (Vector){particle.cos_dip * cos(particle.phi), particle.cos_dip * sin(particle.phi),
                    particle.sin_dip};
}

static Particle launch(const SimPhysics *physics, const double *parameters)
{
    const double phi = parameters[PHI], dip = atan(parameters[COT]);
    return (Particle){{parameters[TIP] * sin(phi), -parameters[TIP] * cos(phi), parameters[ZIP]},
                      phi,
                      dip,
                      0.00299792458 * physics->tesla * parameters[QPT] * cos(dip),
                      cos(dip),
                      sin(dip)};
}

static Particle fly(Particle particle, double path)
{
    const double half_turn = particle.turn_rate * path / 2;
    const double chord =
        path * particle.cos_dip * (half_turn == 0 ? 1 : sin(half_turn) / half_turn);
    particle.position.x += chord * cos(particle.phi - half_turn);
    particle.position.y += chord * sin(particle.phi - half_turn);
    particle.position.z += path * particle.sin_dip;
    particle.phi -= 2 * half_turn;
    return particle;
}

static double path_to_plane(Particle particle, const SimHit *hit)
{
    const Vector normal = cross(hit->u, hit->v);
    const Vector gap = add_scaled(hit->position, -1, particle.position);
    double path = sqrt(dot(gap, gap));
    for (int round = 0; round < 20; round++) {
        const Particle there = fly(particle, path);
        const double step = dot(add_scaled(hit->position, -1, there.position), normal) /
                            dot(direction(there), normal);
        path += step;
        if (fabs(step) < 1e-9) {
            break;
        }
    }
    return path;
}

/* Follows a particle through the track's planes, and gives where it meets each, in local
 * coordinates from the hit. */
static void trace(const SimPhysics *physics, const SimTrack *track, const double *parameters,
                  const Kinks *kinks, double *local)
{
    Particle particle = launch(physics, parameters);
    for (size_t k = 0; k < track->n_hits; k++) {
        const SimHit *hit = &track->hits[k];
        particle = fly(particle, path_to_plane(particle, hit));
        const Vector gap = add_scaled(particle.position, -1, hit->position);
        local[2 * k] = dot(gap, hit->u);
        local[2 * k + 1] = dot(gap, hit->v);
        particle.phi += kinks->phi[k];
        particle.dip += kinks->dip[k];
        particle.cos_dip = cos(particle.dip);
        particle.sin_dip = sin(particle.dip);
    }
}

/* The standard deviations of the kinks. */
static Kinks scattering_widths(const SimPhysics *physics, const SimTrack *track,
                               const double *parameters)
{
    Kinks widths = {0};
    Particle particle = launch(physics, parameters);
    particle = fly(particle, path_to_plane(particle, &track->hits[0]));
    const double least_qpt = physics->scattering_pt_max > 0 ? 1 / physics->scattering_pt_max : 0;
    const double angle = 0.0136 * fmax(fabs(parameters[QPT]), least_qpt) * particle.cos_dip;
    double previous = 0;
    for (guint k = 0; k + 1 < track->n_hits; k++) {
        const Vector normal = cross(track->hits[k].u, track->hits[k].v);
        const double path = path_to_plane(particle, &track->hits[k + 1]);
        const double material =
            physics->material_per_cm * fabs(path) +
            physics->material_per_module / fabs(dot(direction(particle), normal));
        const double variance = material == 0 ? 0
                                              : physics->scattering_scale * material *
                                                    pow(angle * (1 + 0.038 * log(material)), 2);
        widths.dip[k] = sqrt(variance + physics->previous_segment_share * previous);
        widths.phi[k] = widths.dip[k] / particle.cos_dip;
        previous = variance;
        particle = fly(particle, path);
    }
    return widths;
}

/* A module that faces the particle in the barrel, or the beam's direction in a disk. */
static SimHit place_module(Particle particle, const SimSetup *setup)
{
    const Vector ahead = {cos(particle.phi), sin(particle.phi), 0};
    const Vector left = {-ahead.y, ahead.x, 0};
    const Vector v = setup->in_disks ? ahead : (Vector){0, 0, 1};
    const Vector normal = cross(left, v);
    const double cosine = cos(setup->tilt), sine = sin(setup->tilt);
    /* The second turn is the one that faces the particle more. */
    const double towards =
        dot(direction(particle), v) * dot(direction(particle), normal) > 0 ? -1 : 1;
    const Vector turned_normal = mix(cosine, normal, -sine, left);
    return (SimHit){particle.position, mix(cosine, left, sine, normal),
                    mix(cosine, v, towards * sine, turned_normal), pow(setup->sigma_u, 2),
                    pow(setup->sigma_v, 2)};
}

static double random_sign(GRand *random)
{
    return g_rand_boolean(random) ? 1 : -1;
}

SimTrack sim_track(GRand *random, const SimPhysics *physics, const SimSetup *setup)
{
    SimTrack track = {.n_hits = setup->n_hits};
    const double eta =
        setup->in_disks ? g_rand_double_range(random, 1.6, 2.5) : g_rand_double(random);
    track.parameters[PHI] = g_rand_double_range(random, -G_PI, G_PI);
    track.parameters[TIP] = g_rand_double_range(random, -0.2, 0.2);
    track.parameters[QPT] = random_sign(random) / setup->pt;
    track.parameters[COT] = random_sign(random) * sinh(eta);
    track.parameters[ZIP] = g_rand_double_range(random, -10, 10);

    const Particle start = launch(physics, track.parameters);
    const double first_arc = setup->in_disks ? 5 : 3;
    const double spacing = (setup->length - first_arc) / (setup->n_hits - 1);
    for (guint k = 0; k < setup->n_hits; k++) {
        const double arc = first_arc + spacing * (k + g_rand_double_range(random, -0.2, 0.2));
        track.hits[k] = place_module(fly(start, arc / start.cos_dip), setup);
    }

    Kinks kinks = scattering_widths(physics, &track, track.parameters);
    for (guint k = 0; k < setup->n_hits; k++) {
        kinks.phi[k] *= gaussian(random);
        kinks.dip[k] *= gaussian(random);
    }
    double local[MAX_ROWS] = {0};
    trace(physics, &track, track.parameters, &kinks, local);
    for (size_t k = 0; k < setup->n_hits; k++) {
        SimHit *hit = &track.hits[k];
        const double along_u = local[2 * k] + setup->sigma_u * gaussian(random);
        const double along_v = local[2 * k + 1] + setup->sigma_v * gaussian(random);
        hit->position = add_scaled(hit->position, 1, mix(along_u, hit->u, along_v, hit->v));
    }
    return track;
}

/* ---- Least squares ---- */

typedef struct {
    guint size;
    double at[MAX_ROWS][MAX_ROWS];
} Matrix;

/* Gauss-Jordan, for a positive-definite matrix. */
static void invert(Matrix *matrix)
{
    for (guint pivot = 0; pivot < matrix->size; pivot++) {
        const double scale = 1 / matrix->at[pivot][pivot];
        matrix->at[pivot][pivot] = 1;
        for (guint column = 0; column < matrix->size; column++) {
            matrix->at[pivot][column] *= scale;
        }
        for (guint row = 0; row < matrix->size; row++) {
            if (row == pivot) {
                continue;
            }
            const double factor = matrix->at[row][pivot];
            matrix->at[row][pivot] = 0;
            for (guint column = 0; column < matrix->size; column++) {
                matrix->at[row][column] -= factor * matrix->at[pivot][column];
            }
        }
    }
}

static double weighted_product(const Matrix *weights, const double *a, const double *b)
{
    double sum = 0;
    for (guint row = 0; row < weights->size; row++) {
        for (guint column = 0; column < weights->size; column++) {
            sum += a[row] * weights->at[row][column] * b[column];
        }
    }
    return sum;
}

/* A fit's point of linearisation. */
typedef struct {
    const SimPhysics *physics;
    const SimTrack *track;
    double *parameters;
    Kinks kinks;
    double residuals[MAX_ROWS];
} Trial;

/* Of the residuals, by one of the trial's own parameters or kinks. */
static void differentiate(Trial *trial, double *variable, double *derivatives)
{
    const double step = 1e-7, original = *variable;
    *variable += step;
    trace(trial->physics, trial->track, trial->parameters, &trial->kinks, derivatives);
    *variable = original;
    for (guint row = 0; row < 2 * trial->track->n_hits; row++) {
        derivatives[row] = (derivatives[row] - trial->residuals[row]) / step;
    }
}

static void add_kink_covariance(Trial *trial, double *kink, double width, Matrix *covariance)
{
    double derivatives[MAX_ROWS] = {0};
    differentiate(trial, kink, derivatives);
    for (guint row = 0; row < covariance->size; row++) {
        for (guint column = 0; column < covariance->size; column++) {
            covariance->at[row][column] += width * width * derivatives[row] * derivatives[column];
        }
    }
}

static void find_weights(Trial *trial, Matrix *weights)
{
    const SimTrack *track = trial->track;
    const Kinks widths = scattering_widths(trial->physics, track, trial->parameters);
    *weights = (Matrix){.size = 2 * track->n_hits};
    for (size_t k = 0; k < track->n_hits; k++) {
        weights->at[2 * k][2 * k] += track->hits[k].var_u;
        weights->at[2 * k + 1][2 * k + 1] += track->hits[k].var_v;
        add_kink_covariance(trial, &trial->kinks.phi[k], widths.phi[k], weights);
        add_kink_covariance(trial, &trial->kinks.dip[k], widths.dip[k], weights);
    }
    invert(weights);
}

/* One Gauss-Newton step. The chi-square is that of the parameters before it. */
static void improve(const SimPhysics *physics, const SimTrack *track, SimFit *fit)
{
    Trial trial = {physics, track, fit->parameters};
    trace(physics, track, fit->parameters, &trial.kinks, trial.residuals);
    Matrix weights;
    find_weights(&trial, &weights);
    fit->chi2 = weighted_product(&weights, trial.residuals, trial.residuals) / (weights.size - 5);

    double derivatives[N_PARAMETERS][MAX_ROWS] = {0};
    for (guint i = 0; i < N_PARAMETERS; i++) {
        differentiate(&trial, &fit->parameters[i], derivatives[i]);
    }
    Matrix normal = {.size = N_PARAMETERS};
    double gradient[N_PARAMETERS];
    for (guint i = 0; i < N_PARAMETERS; i++) {
        gradient[i] = weighted_product(&weights, derivatives[i], trial.residuals);
        for (guint j = 0; j < N_PARAMETERS; j++) {
            normal.at[i][j] = weighted_product(&weights, derivatives[i], derivatives[j]);
        }
    }
    invert(&normal);
    for (guint i = 0; i < N_PARAMETERS; i++) {
        for (guint j = 0; j < N_PARAMETERS; j++) {
            fit->parameters[i] -= normal.at[i][j] * gradient[j];
            fit->covariance[i][j] = normal.at[i][j];
        }
    }
}

SimFit sim_least_squares(const SimPhysics *physics, const SimTrack *track)
{
    SimFit fit = {0};
    memcpy(fit.parameters, track->parameters, sizeof fit.parameters);
    for (int round = 0; round < 4; round++) {
        improve(physics, track, &fit);
    }
    return fit;
}

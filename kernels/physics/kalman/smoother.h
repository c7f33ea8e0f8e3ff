/* The least-squares solution for a track's deviation from a reference trajectory.
 *
 * A track is a row of nodes. Each has a leg, which begins with random kicks from the material, and
 * a hit at the leg's end. One pass from the last hit to the first sums up what the hits say, and
 * needs no first guess of the errors. A second pass outwards gives the deviation at every hit. The
 * sums are in double precision, since their terms span 12 orders of magnitude. */
#ifndef KERNELS_PHYSICS_KALMAN_SMOOTHER_H
#define KERNELS_PHYSICS_KALMAN_SMOOTHER_H

#include "kernels/physics/kalman/trajectory.h"

#define SG_FOR_PARAMETERS(i) SG_KALMAN_UNROLL for (int i = 0; i < SG_T_PARAMETERS; i++)

/* The random changes at the start of a leg. Scatterers that lie on average `lever` cm further on
 * act there as a turn with an opposite offset, and their spread as an offset alone. */
typedef struct {
    float var_angle, lever, var_offset, var_qop;
} SgNoise;

/* One coordinate of a hit: of_left * left + of_up * up = residual. */
typedef struct {
    float of_left, of_up, residual, var;
} SgCoordinate;

/* With x the deviation, the chi-square is x' weight x - 2 pull' x + constant. */
typedef struct {
    double weight[15]; /* see sg_triangle_index() */
    double pull[SG_T_PARAMETERS];
} SgInformation;

/* The deviation x before a leg becomes transfer (x + noise - kick) - snap at its hit. */
typedef struct {
    SgNoise noise;
    float kick[SG_T_PARAMETERS]; /* what the reference itself does at the start of the leg */
    SgTransfer transfer;
    float snap[2]; /* how far the reference is then moved to the left and up, onto the hit */
    SgCoordinate coordinates[2];
    SgInformation ahead; /* what this hit and the later ones say of x */
} SgLinearNode;

typedef struct {
    double value[SG_T_PARAMETERS];
    double cov[SG_T_PARAMETERS][SG_T_PARAMETERS];
} SgDeviation;

#define SG_WEIGHT(information, i, j) ((information)->weight[sg_triangle_index(i, j)])

/* ---- Inwards. Each step returns its change of the constant. ---- */

SG_INLINE double sg_information_measure(SgInformation *sum, SgCoordinate measured)
{
    const double weight = 1.0 / (double)measured.var, residual = (double)measured.residual;
    const double left = (double)measured.of_left, up = (double)measured.of_up;
    SG_WEIGHT(sum, SG_T_LEFT, SG_T_LEFT) += weight * left * left;
    SG_WEIGHT(sum, SG_T_LEFT, SG_T_UP) += weight * left * up;
    SG_WEIGHT(sum, SG_T_UP, SG_T_UP) += weight * up * up;
    sum->pull[SG_T_LEFT] += weight * left * residual;
    sum->pull[SG_T_UP] += weight * up * residual;
    return weight * residual * residual;
}

/* Counts parameter k from a point that is `shift` lower. */
SG_INLINE double sg_information_shift(SgInformation *sum, int k, float shift)
{
    const double by = (double)shift, before = sum->pull[k];
    SG_FOR_PARAMETERS(i)
    {
        sum->pull[i] += SG_WEIGHT(sum, i, k) * by;
    }
    return by * (before + sum->pull[k]);
}

SG_INLINE void sg_information_transfer(SgInformation *sum, const SgTransfer *transfer)
{
    double of[SG_T_QOP][SG_T_PARAMETERS], half[SG_T_PARAMETERS + 1][SG_T_PARAMETERS];
    SG_KALMAN_UNROLL
    for (int i = 0; i < SG_T_QOP; i++) {
        SG_FOR_PARAMETERS(k)
        {
            of[i][k] = (double)transfer->of[i][k];
        }
    }
    /* The pull is a sixth row. */
    SG_KALMAN_UNROLL
    for (int i = 0; i <= SG_T_PARAMETERS; i++) {
        double row[SG_T_PARAMETERS];
        SG_FOR_PARAMETERS(k)
        {
            row[k] = i < SG_T_PARAMETERS ? SG_WEIGHT(sum, i % SG_T_PARAMETERS, k) : sum->pull[k];
        }
        SG_FOR_PARAMETERS(k)
        {
            half[i][k] =
                (row[0] * of[0][k] + row[1] * of[1][k]) + (row[2] * of[2][k] + row[3] * of[3][k]);
        }
        half[i][SG_T_QOP] += row[SG_T_QOP];
    }
    SG_FOR_PARAMETERS(i)
    {
        sum->pull[i] = half[SG_T_PARAMETERS][i];
        SG_KALMAN_UNROLL
        for (int k = 0; k <= i; k++) {
            const double part = (of[0][i] * half[0][k] + of[1][i] * half[1][k]) +
                                (of[2][i] * half[2][k] + of[3][i] * half[3][k]);
            SG_WEIGHT(sum, i, k) = i == SG_T_QOP ? part + half[SG_T_QOP][k] : part;
        }
    }
}

/* Allows for a random step of variance `var` in parameter k, which moves `other` by `share`. */
SG_INLINE double sg_information_loosen(SgInformation *sum, int k, int other, float share, float var)
{
    double column[SG_T_PARAMETERS];
    SG_FOR_PARAMETERS(i)
    {
        column[i] = SG_WEIGHT(sum, i, k) + (double)share * SG_WEIGHT(sum, i, other);
    }
    const double pull = sum->pull[k] + (double)share * sum->pull[other];
    const double scale =
        (double)var / (1.0 + (double)var * (column[k] + (double)share * column[other]));
    SG_FOR_PARAMETERS(i)
    {
        const double gain = scale * column[i];
        sum->pull[i] -= gain * pull;
        SG_KALMAN_UNROLL
        for (int j = 0; j <= i; j++) {
            SG_WEIGHT(sum, i, j) -= gain * column[j];
        }
    }
    return -scale * pull * pull;
}

/* Takes the sum from behind a node's hit to the start of its leg. */
SG_INLINE double sg_information_add(SgInformation *sum, const SgLinearNode *node)
{
    const SgNoise noise = node->noise;
    double change = sg_information_measure(sum, node->coordinates[0]);
    change += sg_information_measure(sum, node->coordinates[1]);
    change += sg_information_shift(sum, SG_T_LEFT, node->snap[0]);
    change += sg_information_shift(sum, SG_T_UP, node->snap[1]);
    sg_information_transfer(sum, &node->transfer);
    change += sg_information_shift(sum, SG_T_LEFT_ANGLE, node->kick[SG_T_LEFT_ANGLE]);
    change += sg_information_shift(sum, SG_T_UP_ANGLE, node->kick[SG_T_UP_ANGLE]);
    change += sg_information_shift(sum, SG_T_QOP, node->kick[SG_T_QOP]);
    change += sg_information_loosen(sum, SG_T_LEFT_ANGLE, SG_T_LEFT, -noise.lever, noise.var_angle);
    change += sg_information_loosen(sum, SG_T_UP_ANGLE, SG_T_UP, -noise.lever, noise.var_angle);
    change += sg_information_loosen(sum, SG_T_QOP, SG_T_QOP, 0.0f, noise.var_qop);
    if (noise.var_offset > 0.0f) {
        change += sg_information_loosen(sum, SG_T_LEFT, SG_T_LEFT, 0.0f, noise.var_offset);
        change += sg_information_loosen(sum, SG_T_UP, SG_T_UP, 0.0f, noise.var_offset);
    }
    return change;
}

/* The best deviation, by Gauss and Jordan. What the hits leave open, such as q/p without a field,
 * stays that of the reference, with an error of 1 rad, 1 m or 10 e/GeV. */
SG_INLINE double sg_information_solve(const SgInformation *sum, SgDeviation *best)
{
    const double least_weight[SG_T_PARAMETERS] = {1.0, 1.0, 1e-4, 1e-4, 1e-2};
    SG_FOR_PARAMETERS(i)
    {
        SG_FOR_PARAMETERS(k)
        {
            best->cov[i][k] = SG_WEIGHT(sum, i, k);
        }
        best->cov[i][i] += least_weight[i];
    }
    SG_FOR_PARAMETERS(pivot)
    {
        const double inverse = 1.0 / best->cov[pivot][pivot];
        best->cov[pivot][pivot] = 1.0;
        SG_FOR_PARAMETERS(k)
        {
            best->cov[pivot][k] *= inverse;
        }
        SG_FOR_PARAMETERS(i)
        {
            if (i != pivot) {
                const double factor = best->cov[i][pivot];
                best->cov[i][pivot] = 0.0;
                SG_FOR_PARAMETERS(k)
                {
                    best->cov[i][k] -= factor * best->cov[pivot][k];
                }
            }
        }
    }
    double change = 0.0;
    SG_FOR_PARAMETERS(i)
    {
        best->value[i] = 0.0;
        SG_FOR_PARAMETERS(k)
        {
            best->value[i] += best->cov[i][k] * sum->pull[k];
        }
        change -= best->value[i] * sum->pull[i];
    }
    return change;
}

/* ---- Outwards ---- */

/* What the rest of the track says of one quantity, and the variance that it should have. */
typedef struct {
    float value, var;
} SgEstimate;

/* The variance of an estimate that the hits cannot make. */
#define SG_UNKNOWN_VARIANCE 1e8f

SG_INLINE float sg_estimate_chi2(SgEstimate estimate)
{
    return estimate.value * estimate.value / estimate.var;
}

/* The changes at the start of a leg. */
typedef struct {
    float likeliest[SG_T_PARAMETERS];
    SgEstimate left_angle, up_angle, qop; /* each as if it alone were free */
} SgKicks;

typedef double SgSquare[SG_T_PARAMETERS][SG_T_PARAMETERS];

/* product = a b' */
SG_INLINE void sg_square_product(SgSquare product, SgSquare a, SgSquare b)
{
    for (int i = 0; i < SG_T_PARAMETERS; i++) {
        SG_FOR_PARAMETERS(k)
        {
            product[i][k] = (a[i][0] * b[k][0] + a[i][1] * b[k][1]) +
                            (a[i][2] * b[k][2] + a[i][3] * b[k][3]) + a[i][4] * b[k][4];
        }
    }
}

/* Takes a deviation to the end of a flight. */
SG_INLINE void sg_deviation_transfer(SgDeviation *best, const SgTransfer *transfer)
{
    SgSquare of, half;
    double before[SG_T_PARAMETERS];
    SG_FOR_PARAMETERS(i)
    {
        before[i] = best->value[i];
        SG_FOR_PARAMETERS(k)
        {
            of[i][k] = i < SG_T_QOP ? (double)transfer->of[i % SG_T_QOP][k] : (k == i);
        }
    }
    sg_square_product(half, of, best->cov);
    sg_square_product(best->cov, half, of);
    SG_FOR_PARAMETERS(i)
    {
        best->value[i] = 0.0;
        SG_FOR_PARAMETERS(k)
        {
            best->value[i] += of[i][k] * before[k];
        }
    }
}

/* The covariance of the noise, times a vector. */
SG_INLINE void sg_noise_times(SgNoise noise, const double in[SG_T_PARAMETERS],
                              double out[SG_T_PARAMETERS])
{
    const double lever = (double)noise.lever;
    for (int k = 0; k < 2; k++) {
        out[k] = (double)noise.var_angle * (in[k] - lever * in[SG_T_LEFT + k]);
        out[SG_T_LEFT + k] = (double)noise.var_offset * in[SG_T_LEFT + k] - lever * out[k];
    }
    out[SG_T_QOP] = (double)noise.var_qop * in[SG_T_QOP];
}

/* For the step of sg_information_loosen(). `force` is the chi-square's slope, and `spread` its
 * covariance, which is a difference: what rounding leaves of it counts as nothing. */
SG_INLINE SgEstimate sg_free_step_(const double force[SG_T_PARAMETERS], SgSquare spread,
                                   SgSquare weight, int k, int other, double share)
{
    const double var =
        spread[k][k] + share * (2.0 * spread[k][other] + share * spread[other][other]);
    const double noise = 1e-5 * (weight[k][k] + share * share * weight[other][other]) + 1e-4;
    const bool is_known = var > noise;
    const SgEstimate step = {is_known ? (float)((force[k] + share * force[other]) / var) : 0.0f,
                             is_known ? (float)(1.0 / var) : SG_UNKNOWN_VARIANCE};
    return step;
}

/* Takes the best deviation from the start of a node's leg to its hit. */
SG_INLINE SgKicks sg_deviation_advance(SgDeviation *best, const SgLinearNode *node)
{
    SgSquare weight, half, spread, rows;
    double force[SG_T_PARAMETERS], kick[SG_T_PARAMETERS], column[SG_T_PARAMETERS];
    SG_FOR_PARAMETERS(i)
    {
        force[i] = node->ahead.pull[i];
        SG_FOR_PARAMETERS(k)
        {
            weight[i][k] = SG_WEIGHT(&node->ahead, i, k);
            force[i] -= weight[i][k] * best->value[k];
        }
    }
    sg_square_product(half, weight, best->cov);
    sg_square_product(spread, half, weight);
    SG_FOR_PARAMETERS(i)
    {
        SG_FOR_PARAMETERS(k)
        {
            spread[i][k] = weight[i][k] - spread[i][k];
        }
    }
    const double share = -(double)node->noise.lever;
    SgKicks kicks = {{0.0f},
                     sg_free_step_(force, spread, weight, SG_T_LEFT_ANGLE, SG_T_LEFT, share),
                     sg_free_step_(force, spread, weight, SG_T_UP_ANGLE, SG_T_UP, share),
                     sg_free_step_(force, spread, weight, SG_T_QOP, SG_T_QOP, 0.0)};

    /* With Q the noise, W the weight and N the spread: C + Q (1 - N Q - W C) - (Q W C)'. */
    sg_noise_times(node->noise, force, kick);
    SG_FOR_PARAMETERS(i)
    {
        kicks.likeliest[i] = (float)kick[i];
        best->value[i] += kick[i] - (double)node->kick[i];
        sg_noise_times(node->noise, spread[i], rows[i]);
    }
    SG_FOR_PARAMETERS(k)
    {
        double part[SG_T_PARAMETERS];
        SG_FOR_PARAMETERS(i)
        {
            column[i] = 0.5 * ((i == k) - rows[i][k]) - half[i][k];
        }
        sg_noise_times(node->noise, column, part);
        SG_FOR_PARAMETERS(i)
        {
            best->cov[i][k] += part[i];
            best->cov[k][i] += part[i];
        }
    }

    sg_deviation_transfer(best, &node->transfer);
    best->value[SG_T_LEFT] -= (double)node->snap[0];
    best->value[SG_T_UP] -= (double)node->snap[1];
    return kicks;
}

/* A hit, less the track that is fitted without it. The errors are those of that track alone. */
typedef struct {
    float value[2], var[2], cov;
} SgUnbiased;

/* For the best deviation at the node's hit. */
SG_INLINE SgUnbiased sg_deviation_residual(const SgDeviation *best, const SgLinearNode *node)
{
    /* In units of the hit's errors, the track with the hit has the covariance p, below 1. */
    double of[2][2], sigma[2], residual[2], p[2][2];
    for (int i = 0; i < 2; i++) {
        const SgCoordinate measured = node->coordinates[i];
        sigma[i] = (double)sqrtf(measured.var);
        of[i][0] = (double)measured.of_left / sigma[i];
        of[i][1] = (double)measured.of_up / sigma[i];
        residual[i] = (double)measured.residual / sigma[i] - of[i][0] * best->value[SG_T_LEFT] -
                      of[i][1] * best->value[SG_T_UP];
    }
    for (int i = 0; i < 4; i++) {
        const double *a = of[i / 2], *b = of[i % 2];
        p[i / 2][i % 2] = (a[0] * best->cov[SG_T_LEFT][SG_T_LEFT] * b[0] +
                           a[1] * best->cov[SG_T_UP][SG_T_UP] * b[1]) +
                          (a[0] * b[1] + a[1] * b[0]) * best->cov[SG_T_LEFT][SG_T_UP];
    }
    /* The track without it has p / (1 - p). The margin keeps that finite where the other hits say
     * nothing. */
    const double margin = 1e-6;
    const double a = 1.0 + margin - p[0][0], d = 1.0 + margin - p[1][1], b = p[0][1];
    const double determinant = a * d - b * b;
    const bool is_known = a > 0.0 && determinant > 1e-3 * margin * margin;
    const double scale = is_known ? 1.0 / determinant : 0.0;
    const SgUnbiased unbiased = {
        {(float)(sigma[0] * scale * (d * residual[0] + b * residual[1])),
         (float)(sigma[1] * scale * (b * residual[0] + a * residual[1]))},
        {is_known ? (float)(sigma[0] * sigma[0] * scale * (d * p[0][0] + b * b))
                  : SG_UNKNOWN_VARIANCE,
         is_known ? (float)(sigma[1] * sigma[1] * scale * (a * p[1][1] + b * b))
                  : SG_UNKNOWN_VARIANCE},
        (float)(sigma[0] * sigma[1] * scale * b)};
    return unbiased;
}

#endif

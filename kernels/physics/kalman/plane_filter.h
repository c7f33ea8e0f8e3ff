/* A Kalman filter that follows a track from plane to plane, in any direction and any field. It
 * starts from one hit, with wide errors in everything else. */
#ifndef KERNELS_PHYSICS_KALMAN_PLANE_FILTER_H
#define KERNELS_PHYSICS_KALMAN_PLANE_FILTER_H

#include "kernels/physics/kalman/track_fit.h"

typedef struct {
    SgTrajectory track;
    SgDeviation errors; /* its value is 0 between calls */
} SgPlaneFilter;

/* The track is at its first hit, which is still to be added. */
SG_INLINE SgPlaneFilter sg_filter_start(SgTrajectory track, const SgMeasurement *hit,
                                        float var_angle, float var_qop)
{
    SgPlaneFilter filter = {track, {{0.0}, {{0.0}}}};
    const double anywhere = 1e4 * (double)(hit->var_u + hit->var_v);
    for (int k = 0; k < 2; k++) {
        filter.errors.cov[k][k] = (double)var_angle;
        filter.errors.cov[SG_T_LEFT + k][SG_T_LEFT + k] = anywhere;
    }
    filter.errors.cov[SG_T_QOP][SG_T_QOP] = (double)var_qop;
    return filter;
}

/* A track whose momentum is still open scatters as the softest that it may be. */
SG_INLINE void sg_filter_cross(SgPlaneFilter *filter, const SgFitModel *model,
                               SgScatterers material, float qop_max)
{
    const float likely =
        sqrtf(sg_square(filter->track.qop) + 4.0f * (float)filter->errors.cov[SG_T_QOP][SG_T_QOP]);
    const SgNoise noise = sg_fit_matter(model, &filter->track, material, sg_minf(likely, qop_max));
    SG_FOR_PARAMETERS(i)
    {
        double unit[SG_T_PARAMETERS] = {0.0}, row[SG_T_PARAMETERS];
        unit[i] = 1.0;
        sg_noise_times(noise, unit, row);
        SG_FOR_PARAMETERS(k)
        {
            filter->errors.cov[i][k] += row[k];
        }
    }
}

/* The straight path to a plane; NaN if the track grazes it. */
SG_INLINE float sg_path_to_plane(const SgTrajectory *track, SgVec3 point, SgVec3 normal)
{
    const float facing = sg_vec3_dot(track->ahead, normal);
    return fabsf(facing) > 0.02f
               ? sg_vec3_dot(sg_vec3_step(point, track->at, -1.0f), normal) / facing
               : NAN;
}

/* Returns false if the track misses the plane. */
SG_INLINE bool sg_filter_fly(SgPlaneFilter *filter, const SgMagnet *magnet, SgVec3 point,
                             SgVec3 normal)
{
    const float near = 0.01f; /* cm */
    SgTrajectory *track = &filter->track;
    for (int round = 0; round < 8; round++) {
        const float path = sg_path_to_plane(track, point, normal);
        if (!(fabsf(path) > near)) {
            return sg_is_finite(path);
        }
        SgTransfer transfer;
        if (!sg_trajectory_fly(track, magnet, sg_vec3_step(track->at, track->ahead, path),
                               sg_vec3(0, 0, 0), &transfer)) {
            return false;
        }
        sg_deviation_transfer(&filter->errors, &transfer);
    }
    return false;
}

SG_INLINE float sg_filter_var_angle(const SgPlaneFilter *filter)
{
    return (float)(filter->errors.cov[SG_T_LEFT_ANGLE][SG_T_LEFT_ANGLE] +
                   filter->errors.cov[SG_T_UP_ANGLE][SG_T_UP_ANGLE]);
}

/* One coordinate where the track crosses a module, and its derivatives by the parameters. */
typedef struct {
    double of[SG_T_PARAMETERS];
} SgGradient;

/* For the unit vector `axis` in the module, which the track meets after `path` along `ahead`. */
SG_INLINE SgGradient sg_filter_gradient(const SgTrajectory *track, SgVec3 ahead, float path,
                                        SgVec3 axis, SgVec3 normal)
{
    const SgVec3 seen =
        sg_vec3_step(axis, normal, -sg_vec3_dot(axis, ahead) / sg_vec3_dot(normal, ahead));
    const float left = sg_vec3_dot(seen, track->left), up = sg_vec3_dot(seen, track->up);
    const SgGradient gradient = {
        {(double)(left * path), (double)(up * path), (double)left, (double)up, 0.0}};
    return gradient;
}

SG_INLINE double sg_gradient_dot(const SgGradient *gradient, const double x[SG_T_PARAMETERS])
{
    const double *of = gradient->of;
    return (of[0] * x[0] + of[1] * x[1]) + (of[2] * x[2] + of[3] * x[3]);
}

SG_INLINE double sg_filter_covariance(const SgPlaneFilter *filter, const SgGradient *a,
                                      const SgGradient *b)
{
    double joint[SG_T_PARAMETERS];
    SG_FOR_PARAMETERS(i)
    {
        joint[i] = sg_gradient_dot(a, filter->errors.cov[i]);
    }
    return sg_gradient_dot(b, joint);
}

/* The variance that a linear model leaves out while the direction is poorly known. */
SG_INLINE float sg_filter_slack(const SgPlaneFilter *filter)
{
    return sg_filter_var_angle(filter) *
           (float)(filter->errors.cov[SG_T_LEFT][SG_T_LEFT] + filter->errors.cov[SG_T_UP][SG_T_UP]);
}

/* A hit as the filter sees it. A strip counts as a point with a large error along it. */
typedef struct {
    SgGradient gradients[2];
    double residuals[2], variances[2];
    float facing; /* the cosine of incidence */
} SgSighting;

/* For a hit on a module near the track's point. The residuals are NaN if the track grazes that. */
SG_INLINE SgSighting sg_filter_sight(const SgPlaneFilter *filter, const SgMeasurement *hit)
{
    const SgTrajectory *track = &filter->track;
    const SgVec3 normal = sg_vec3_cross(hit->u, hit->v);
    const float path = sg_path_to_plane(track, hit->at, normal);
    const SgVec3 chord = sg_vec3_step(
        track->ahead, sg_bending_of(track->ahead, track->qop, track->field), 0.5f * path);
    const SgVec3 gap = sg_vec3_step(hit->at, track->at, -1.0f);
    const SgVec3 miss =
        sg_vec3_step(gap, chord, -sg_vec3_dot(gap, normal) / sg_vec3_dot(chord, normal));
    const SgSighting sighting = {
        {sg_filter_gradient(track, chord, path, hit->u, normal),
         sg_filter_gradient(track, chord, path, hit->v, normal)},
        {(double)sg_vec3_dot(miss, hit->u), (double)sg_vec3_dot(miss, hit->v)},
        {(double)hit->var_u, (double)hit->var_v},
        fabsf(sg_vec3_dot(chord, normal))};
    return sighting;
}

typedef struct {
    float chi2;
    float looseness; /* the determinant of the residuals' covariance, over that of the hit alone */
} SgAgreement;

SG_INLINE SgAgreement sg_filter_agreement(const SgPlaneFilter *filter, const SgSighting *sighting)
{
    const SgGradient *of = sighting->gradients;
    const double slack = (double)sg_filter_slack(filter), *var = sighting->variances;
    const double first = sg_filter_covariance(filter, &of[0], &of[0]) + var[0] + slack;
    const double both = sg_filter_covariance(filter, &of[0], &of[1]);
    const double second =
        sg_filter_covariance(filter, &of[1], &of[1]) + var[1] + slack - both * both / first;
    const double a = sighting->residuals[0], b = sighting->residuals[1] - both / first * a;
    const SgAgreement agreement = {(float)(a * a / first + b * b / second),
                                   (float)(first * second / (var[0] * var[1]))};
    return agreement;
}

typedef struct {
    float chi2;
    float turn2; /* the square of the angle by which the track was corrected */
} SgCorrection;

SG_INLINE SgCorrection sg_filter_add(SgPlaneFilter *filter, const SgSighting *sighting)
{
    SgDeviation *errors = &filter->errors;
    double x[SG_T_PARAMETERS] = {0.0}, chi2 = 0.0;
    for (int k = 0; k < 2; k++) {
        const SgGradient *gradient = &sighting->gradients[k];
        double joint[SG_T_PARAMETERS];
        SG_FOR_PARAMETERS(i)
        {
            joint[i] = sg_gradient_dot(gradient, errors->cov[i]);
        }
        const double weight = 1.0 / (sg_gradient_dot(gradient, joint) + sighting->variances[k]);
        const double residual = sighting->residuals[k] - sg_gradient_dot(gradient, x);
        chi2 += weight * residual * residual;
        SG_FOR_PARAMETERS(i)
        {
            x[i] += weight * joint[i] * residual;
            SG_FOR_PARAMETERS(j)
            {
                errors->cov[i][j] -= weight * (joint[i] * joint[j]);
            }
        }
    }
    SgTrajectory *track = &filter->track;
    const float left = (float)x[SG_T_LEFT_ANGLE], up = (float)x[SG_T_UP_ANGLE];
    track->at = sg_trajectory_aside(track, track->at, (float)x[SG_T_LEFT], (float)x[SG_T_UP]);
    track->qop += (float)x[SG_T_QOP];
    sg_trajectory_point(track, sg_trajectory_aside(track, track->ahead, left, up), track->left);
    const SgCorrection correction = {(float)chi2, left * left + up * up};
    return correction;
}

#endif

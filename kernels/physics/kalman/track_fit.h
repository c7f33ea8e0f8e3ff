/* The best fit of a track to its hits, in any field and geometry.
 *
 * A reference trajectory flies from hit to hit, and is moved sideways onto each, so that the true
 * track stays near it and smoother.h can solve for the difference. That is repeated if the
 * difference turns out large.
 *
 * The errors are Gaussian, and nature's are not: a hit may be wrong, a nucleus may deflect the
 * track, and an electron may radiate. If the chi-square is high, the fit looks for the one hit,
 * kink or loss of energy that explains most of it, and widens that error alone. */
#ifndef KERNELS_PHYSICS_KALMAN_TRACK_FIT_H
#define KERNELS_PHYSICS_KALMAN_TRACK_FIT_H

#include "kernels/physics/kalman/kalman_ends.h"
#include "kernels/physics/kalman/smoother.h"

typedef struct {
    SgMagnet magnet;
    float mass;         /* GeV */
    float momentum;     /* GeV, for the scattering in a beam of known energy; else 0 */
    float energy_loss;  /* GeV per X0, at beta = 1 */
    float outlier_chi2; /* 0 to widen nothing */
} SgFitModel;

/* The radiation lengths along a leg, and their moments about its start. */
typedef struct {
    float thickness, first_moment, second_moment;
} SgScatterers;

SG_INLINE void sg_scatterers_add(SgScatterers *sum, float thickness, float distance)
{
    sum->thickness += thickness;
    sum->first_moment += thickness * distance;
    sum->second_moment += thickness * distance * distance;
}

/* Aligned, so that a GPU moves four members at once. */
typedef struct __attribute__((aligned(16))) {
    /* The caller sets these six. */
    SgMeasurement hit;
    int32_t is_strip;     /* the coordinate with the larger variance is not measured */
    float taper;          /* 1/cm: the share by which a fanning strip widens along its axis */
    float thickness;      /* X0 of the hit's module, at normal incidence */
    SgScatterers passive; /* since the last hit; for the first, before it, at negative distances */
    uint32_t layer;       /* for the caller's own use */

    /* What the fit has added to the variances: of the hit, and at the start of its leg. */
    float wider_hit[2], wider_angle, wider_qop;
    SgLinearNode linear;

    /* The results of the pass outwards. */
    float own_var[2]; /* of the hit's u and v, where the track crosses it */
    SgKicks kicks;
    SgUnbiased residual;
} SgFitNode;

typedef struct {
    SgTrajectory start;    /* the reference at the first hit, before any material */
    SgDeviation deviation; /* from that */
    float chi2;            /* before any error was widened */
    int32_t ndf;
    uint32_t n_outliers, n_kinks, n_losses, n_rounds;
} SgTrackFit;

typedef enum {
    SG_FIT_IF_PLAIN, /* gives up a track that needs more than one pass inwards; most do not */
    SG_FIT_PARAMETERS,
    SG_FIT_RESIDUALS, /* also fills the nodes' `kicks` and `residual` */
} SgFitGoal;

/* Whether the hit measures u (0) or v (1). */
SG_INLINE int sg_node_measures(const SgFitNode *node, int k)
{
    return !node->is_strip || (k == 0) == (node->hit.var_v >= node->hit.var_u);
}

/* Slows a track in the material of a leg, and returns the noise there. The material acts as on a
 * momentum of 1 / `inverse_p`, unless the model knows the beam's. */
SG_INLINE SgNoise sg_fit_matter(const SgFitModel *model, SgTrajectory *track, SgScatterers material,
                                float inverse_p)
{
    inverse_p = model->momentum > 0.0f ? sg_inverse(model->momentum) : inverse_p;
    const float inverse_beta2 = 1.0f + sg_square(model->mass * inverse_p);
    const SgMaterial effect = sg_material(material.thickness * inverse_beta2, model->energy_loss);
    const float loss = sg_minf(effect.energy_loss * sg_root(inverse_beta2) * inverse_p, 0.3f);
    const float var_angle = effect.scattering * inverse_p * inverse_p;
    const float per_thickness = sg_inverse(sg_maxf(material.thickness, 1e-12f));
    const float lever = material.first_moment * per_thickness;
    const SgNoise noise = {
        var_angle, lever,
        var_angle * sg_maxf(material.second_moment * per_thickness - lever * lever, 0.0f),
        sg_square(SG_STRAGGLING * loss * track->qop)};
    track->qop += track->qop * loss;
    return noise;
}

/* Gives the reference the kicks of a node's leg, and takes it through the leg's material. */
SG_INLINE SgNoise sg_fit_cross_(const SgFitModel *model, SgTrajectory *track, SgScatterers material,
                                const SgFitNode *node)
{
    const float *kick = node->linear.kick;
    if (kick[SG_T_LEFT_ANGLE] != 0.0f || kick[SG_T_UP_ANGLE] != 0.0f) {
        sg_trajectory_point(
            track,
            sg_trajectory_aside(track, track->ahead, kick[SG_T_LEFT_ANGLE], kick[SG_T_UP_ANGLE]),
            track->left);
    }
    track->qop += kick[SG_T_QOP];
    SgNoise noise = sg_fit_matter(model, track, material, fabsf(track->qop));
    noise.var_angle += node->wider_angle;
    noise.var_qop += node->wider_qop;
    return noise;
}

/* Moves the reference sideways onto a hit, and describes the hit. Returns the cosine of incidence.
 */
SG_INLINE float sg_fit_meet_(SgTrajectory *track, SgVec3 line, SgFitNode *node)
{
    const SgMeasurement *hit = &node->hit;
    SgLinearNode *linear = &node->linear;
    const SgVec3 gap = sg_vec3_without(sg_vec3_step(hit->at, track->at, -1.0f), line);
    linear->snap[0] = sg_vec3_dot(gap, track->left);
    linear->snap[1] = sg_vec3_dot(gap, track->up);
    track->at = sg_trajectory_aside(track, track->at, linear->snap[0], linear->snap[1]);

    /* Each axis is seen along the track, and a coordinate is measured across the other's image. */
    const SgVec3 rest = sg_vec3_step(hit->at, track->at, -1.0f);
    const float left = sg_vec3_dot(rest, track->left), up = sg_vec3_dot(rest, track->up);
    const float u_left = sg_vec3_dot(hit->u, track->left), u_up = sg_vec3_dot(hit->u, track->up);
    const float v_left = sg_vec3_dot(hit->v, track->left), v_up = sg_vec3_dot(hit->v, track->up);
    const float area = u_left * v_up - u_up * v_left, facing = sg_maxf(fabsf(area), 1e-3f);
    const float scale = (area < 0.0f ? -1.0f : 1.0f) * sg_inverse(facing);
    const float of[2][2] = {{scale * v_up, -scale * v_left}, {-scale * u_up, scale * u_left}};
    const float width = sg_clampf(1.0f - node->taper * sg_vec3_dot(rest, line), 0.25f, 2.0f);
    for (int k = 0; k < 2; k++) {
        node->own_var[k] =
            (k == 0 ? hit->var_u : hit->var_v) * (sg_node_measures(node, k) ? width * width : 1.0f);
        const float var = node->own_var[k] + node->wider_hit[k];
        const SgCoordinate measured = {of[k][0], of[k][1], of[k][0] * left + of[k][1] * up,
                                       sg_node_measures(node, k) ? var : SG_UNKNOWN_VARIANCE};
        linear->coordinates[k] = measured;
    }
    return facing;
}

/* Flies the reference past all hits, and fills their linear nodes. */
SG_INLINE bool sg_fit_trace_(const SgFitModel *model, SgTrajectory track, SgFitNode *nodes,
                             uint32_t count)
{
    const float coarse = 0.01f; /* cm^2: the reference may meet such a hit anywhere along it */
    float in_module = 0.0f;
    /* A lost track goes on, since a way out of this loop keeps a GPU's lanes apart after it. */
    bool arrives = true;
    for (SgFitNode *node = nodes; node < nodes + count; node++) {
        const SgMeasurement *hit = &node->hit;
        SgScatterers material = node->passive;
        material.thickness += in_module;
        node->linear.noise = sg_fit_cross_(model, &track, material, node);
        const bool is_line = node->is_strip || sg_maxf(hit->var_u, hit->var_v) > coarse;
        const SgVec3 line = !is_line                   ? sg_vec3(0, 0, 0)
                            : hit->var_v >= hit->var_u ? hit->v
                                                       : hit->u;
        arrives = arrives && fabsf(track.qop) < 200.0f &&
                  sg_trajectory_fly(&track, &model->magnet, hit->at, line, &node->linear.transfer);
        in_module = node->thickness * sg_inverse(sg_maxf(sg_fit_meet_(&track, line, node), 0.02f));
    }
    return arrives;
}

/* Returns the chi-square. */
SG_INLINE float sg_fit_solve_(SgFitNode *nodes, uint32_t count, SgFitGoal goal, SgDeviation *best)
{
    SgInformation sum = {{0.0}, {0.0}};
    double chi2 = 0.0;
    for (uint32_t k = count; k-- > 0;) {
        chi2 += sg_information_add(&sum, &nodes[k].linear);
        if (goal != SG_FIT_IF_PLAIN) {
            nodes[k].linear.ahead = sum;
        }
    }
    return (float)(chi2 + sg_information_solve(&sum, best));
}

/* Whether a deviation is too large for a linear model, or for the scattering that was assumed. */
SG_INLINE bool sg_deviation_is_large_(const SgDeviation *best, float qop)
{
    const double *x = best->value, qop2 = x[SG_T_QOP] * x[SG_T_QOP];
    return x[SG_T_LEFT_ANGLE] * x[SG_T_LEFT_ANGLE] + x[SG_T_UP_ANGLE] * x[SG_T_UP_ANGLE] > 1e-3 ||
           (qop2 > (double)(0.01f * qop * qop) && qop2 > best->cov[SG_T_QOP][SG_T_QOP]);
}

/* The pass outwards. Returns whether the deviation is large anywhere. */
SG_INLINE bool sg_fit_smooth_(const SgTrackFit *fit, SgFitNode *nodes, uint32_t count)
{
    SgDeviation best = fit->deviation;
    float qop = fit->start.qop;
    bool is_large = false;
    for (SgFitNode *node = nodes; node < nodes + count; node++) {
        node->kicks = sg_deviation_advance(&best, &node->linear);
        node->residual = sg_deviation_residual(&best, &node->linear);
        qop += node->linear.kick[SG_T_QOP];
        is_large |= sg_deviation_is_large_(&best, qop);
    }
    return is_large;
}

SG_INLINE float sg_node_hit_chi2_(const SgFitNode *node)
{
    const SgUnbiased r = node->residual;
    const float var_u = r.var[0] + node->linear.coordinates[0].var, slope = r.cov / var_u;
    const float var_v = sg_maxf(r.var[1] - slope * r.cov, 0.0f) + node->linear.coordinates[1].var;
    return sg_square(r.value[0]) / var_u + sg_square(r.value[1] - slope * r.value[0]) / var_v;
}

/* Widens the error that is exceeded most, if by more than `least` in chi-square. */
SG_INLINE bool sg_fit_widen_(SgTrackFit *fit, SgFitNode *nodes, uint32_t count, float least)
{
    enum { HIT, KINK, LOSS, KINDS };
    /* One number that is off is as rare as two whose chi-square is higher by this. */
    const float for_one = 3.0f;
    SgFitNode *worst = NULL;
    int kind = HIT;
    for (SgFitNode *node = nodes; node < nodes + count; node++) {
        const SgKicks *kicks = &node->kicks;
        const bool is_slowed = kicks->qop.value * fit->start.qop > 0.0f;
        const float chi2[KINDS] = {sg_node_hit_chi2_(node) + (node->is_strip ? for_one : 0.0f),
                                   sg_estimate_chi2(kicks->left_angle) +
                                       sg_estimate_chi2(kicks->up_angle),
                                   is_slowed ? sg_estimate_chi2(kicks->qop) + for_one : 0.0f};
        SG_KALMAN_UNROLL
        for (int k = 0; k < KINDS; k++) {
            if (chi2[k] > least) {
                least = chi2[k];
                worst = node;
                kind = k;
            }
        }
    }
    if (worst == NULL) {
        return false;
    }
    if (kind == HIT) {
        worst->wider_hit[0] += sg_square(worst->residual.value[0]);
        worst->wider_hit[1] += sg_square(worst->residual.value[1]);
        fit->n_outliers++;
    } else if (kind == KINK) {
        /* An angle that is poorly measured says little of the kink's size. */
        const SgEstimate left = worst->kicks.left_angle, up = worst->kicks.up_angle;
        worst->wider_angle +=
            sg_square(sg_estimate_chi2(left) > sg_estimate_chi2(up) ? left.value : up.value);
        fit->n_kinks++;
    } else {
        worst->wider_qop += sg_square(worst->kicks.qop.value);
        fit->n_losses++;
    }
    return true;
}

/* The fitted track at its first hit. */
SG_INLINE SgTrajectory sg_fit_trajectory(const SgFitModel *model, const SgTrackFit *fit)
{
    const SgTrajectory *start = &fit->start;
    const double *x = fit->deviation.value;
    return sg_trajectory(
        &model->magnet,
        sg_trajectory_aside(start, start->at, (float)x[SG_T_LEFT], (float)x[SG_T_UP]),
        sg_trajectory_aside(start, start->ahead, (float)x[SG_T_LEFT_ANGLE],
                            (float)x[SG_T_UP_ANGLE]),
        start->qop + (float)x[SG_T_QOP]);
}

/* For nodes in the order of flight, and a rough `fit->start` near the first hit. */
SG_INLINE void sg_fit_begin(const SgFitModel *model, SgTrackFit *fit, SgFitNode *nodes,
                            uint32_t count)
{
    fit->n_outliers = fit->n_kinks = fit->n_losses = fit->n_rounds = 0;
    fit->ndf = sg_magnet_is_off(&model->magnet) ? -4 : -5;
    for (SgFitNode *node = nodes; node < nodes + count; node++) {
        fit->ndf += node->is_strip ? 1 : 2;
        node->wider_hit[0] = node->wider_hit[1] = node->wider_angle = node->wider_qop = 0.0f;
        SG_FOR_PARAMETERS(k)
        {
            node->linear.kick[k] = 0.0f;
        }
    }
}

typedef enum { SG_FIT_FAILED, SG_FIT_DONE, SG_FIT_GOES_ON } SgFitOutcome;

/* To give up counts as failure. */
SG_INLINE SgFitOutcome sg_fit_round(const SgFitModel *model, SgTrackFit *fit, SgFitNode *nodes,
                                    uint32_t count, SgFitGoal goal)
{
    const uint32_t max_rounds = 10, max_widened = 4, round = ++fit->n_rounds;
    const bool arrives = sg_fit_trace_(model, fit->start, nodes, count);
    const float chi2 = sg_fit_solve_(nodes, arrives ? count : 0, goal, &fit->deviation);
    if (!arrives || !sg_is_finite(chi2)) {
        return SG_FIT_FAILED;
    }
    const uint32_t n_widened = fit->n_outliers + fit->n_kinks + fit->n_losses;
    fit->chi2 = n_widened == 0 ? sg_maxf(chi2, 0.0f) : fit->chi2;
    const bool may_widen = model->outlier_chi2 > 0.0f && n_widened < max_widened &&
                           fit->ndf > 2 * (int32_t)n_widened + 1 &&
                           chi2 > (float)fit->ndf + 0.6f * model->outlier_chi2;
    const bool is_in_doubt =
        may_widen || round > 1 || sg_deviation_is_large_(&fit->deviation, fit->start.qop);
    if (goal == SG_FIT_IF_PLAIN || (goal == SG_FIT_PARAMETERS && !is_in_doubt)) {
        return is_in_doubt ? SG_FIT_FAILED : SG_FIT_DONE;
    }
    const bool is_large = sg_fit_smooth_(fit, nodes, count);
    if (!is_in_doubt || round == max_rounds ||
        !(is_large || (may_widen && sg_fit_widen_(fit, nodes, count, model->outlier_chi2)))) {
        return SG_FIT_DONE;
    }
    fit->start = sg_fit_trajectory(model, fit);
    for (SgFitNode *node = nodes; node < nodes + count; node++) {
        node->linear.kick[SG_T_LEFT_ANGLE] = node->kicks.likeliest[SG_T_LEFT_ANGLE];
        node->linear.kick[SG_T_UP_ANGLE] = node->kicks.likeliest[SG_T_UP_ANGLE];
        node->linear.kick[SG_T_QOP] = node->kicks.likeliest[SG_T_QOP];
    }
    return SG_FIT_GOES_ON;
}

/* The whole fit. Returns false if it fails. */
SG_INLINE bool sg_fit_track(const SgFitModel *model, SgTrackFit *fit, SgFitNode *nodes,
                            uint32_t count, SgFitGoal goal)
{
    sg_fit_begin(model, fit, nodes, count);
    SgFitOutcome outcome = SG_FIT_GOES_ON;
    while (outcome == SG_FIT_GOES_ON) {
        outcome = sg_fit_round(model, fit, nodes, count, goal);
    }
    return outcome == SG_FIT_DONE;
}

/* The fitted track at its first hit, in the parameters of kalman.h. They cannot describe a flight
 * along the beam, so a track keeps an angle of 1 urad to it. */
SG_INLINE SgKalman sg_fit_state(const SgFitModel *model, const SgTrackFit *fit)
{
    const SgTrajectory track = sg_fit_trajectory(model, fit);
    const float sine = sg_maxf(track.up.z, 1e-6f), secant = 1.0f / sine;
    SgKalman state = {{track.at, track.left.y, -track.left.x, track.ahead.z * secant,
                       track.qop * secant, track.field},
                      {0.0f},
                      fit->chi2,
                      0.0f,
                      0.0f};
    const double c = (double)sg_vec3_dot(fit->start.left, track.left);
    const double s = (double)sg_vec3_dot(fit->start.up, track.left), k = (double)secant;
    /* A neighbour that is higher has further to go to the plane of these parameters. */
    const double turn = (double)(sg_helix_curvature(&state.helix) * track.ahead.z);
    const double tilt = (double)(state.helix.qpt * state.helix.cot);
    SgSquare jacobian = {{c * k, s * k, -s * turn, c * turn, 0.0},
                         {-s * tilt, c * tilt, 0.0, 0.0, k},
                         {-s * k * k, c * k * k, 0.0, 0.0, 0.0},
                         {0.0, 0.0, c, s, 0.0},
                         {0.0, 0.0, -s * k, c * k, 0.0}};
    SgDeviation best = fit->deviation;
    SgSquare half;
    sg_square_product(half, jacobian, best.cov);
    sg_square_product(best.cov, half, jacobian);
    SG_FOR_PARAMETERS(i)
    {
        SG_KALMAN_UNROLL
        for (int j = 0; j <= i; j++) {
            SG_COV(&state, i, j) = (float)best.cov[i][j];
        }
    }
    return state;
}

/* The fitted track at the beam line. Through a map it first flies back to the beam spot, or to the
 * line through it along `line` if that is not 0. Returns false if it does not get there. */
SG_INLINE bool sg_fit_perigee(const SgFitModel *model, SgTrackFit fit, SgVec3 line,
                              SgPerigee *perigee)
{
    const SgBeamPipe no_pipe = {0.0f, 0.0f}; /* it is among the first node's scatterers */
    if (!model->magnet.is_uniform) {
        SgTransfer transfer;
        if (!sg_trajectory_fly(&fit.start, &model->magnet, sg_vec3(0, 0, 0), line, &transfer)) {
            return false;
        }
        sg_deviation_transfer(&fit.deviation, &transfer);
    }
    SgKalman state = sg_fit_state(model, &fit);
    state.helix.field.x = state.helix.field.y = 0.0f;
    *perigee = sg_kalman_perigee(&state, state.helix.field, no_pipe);
    return true;
}

#endif

/* The common vertex of two helices, and their momenta there. Lengths are in cm. */
#ifndef PLUGINS_ANALYSIS_V0_PAIR_FIT_H
#define PLUGINS_ANALYSIS_V0_PAIR_FIT_H

#include <sagitta/kernels/helix.h>
#include <sagitta/schemas/tracks.h>

typedef struct {
    uint32_t row;
    SgTrackHelix helix;
    float centre_x, centre_y, radius;
} Daughter;

SG_INLINE Daughter make_daughter(const SgTracksIn *tracks, uint32_t row, float tesla)
{
    const SgTrackHelix helix =
        sg_track_helix(tracks->pt[row], tracks->eta[row], tracks->phi[row], tracks->tip[row],
                       tracks->zip[row], tracks->charge[row], tesla);
    const SgSinCos azimuth = sg_sincosf(helix.phi);
    const Daughter daughter = {row, helix, helix.start.x - azimuth.sin / helix.curvature,
                               helix.start.y + azimuth.cos / helix.curvature,
                               fabsf(1 / helix.curvature)};
    return daughter;
}

/* Where the fit starts: of the two points at which the circles cross, the one where the tracks are
 * closer in z. If they do not cross, the point between them. */
SG_INLINE SgVec3 first_guess(const Daughter *a, const Daughter *b)
{
    const float dx = b->centre_x - a->centre_x, dy = b->centre_y - a->centre_y;
    const float apart = sg_maxf(sqrtf(dx * dx + dy * dy), 1e-6f);
    const float along = (apart + (a->radius - b->radius) * (a->radius + b->radius) / apart) / 2;
    const float aside = sqrtf(sg_maxf((a->radius - along) * (a->radius + along), 0));
    SgVec3 best = {0, 0, 0};
    float least = 0;
    for (int side = -1; side <= 1; side += 2) {
        const float x = a->centre_x + (along * dx - (float)side * aside * dy) / apart;
        const float y = a->centre_y + (along * dy + (float)side * aside * dx) / apart;
        const float arc_a = sg_helix_arc_to(a->helix, x, y);
        const float arc_b = sg_helix_arc_to(b->helix, x, y);
        const float z_a = a->helix.start.z + arc_a * a->helix.cot;
        const float z_b = b->helix.start.z + arc_b * b->helix.cot;
        /* A crossing behind the beam line is no decay. */
        const float miss = fabsf(z_a - z_b) + sg_maxf(-(arc_a + arc_b), 0);
        if (side < 0 || miss < least) {
            least = miss;
            best = sg_vec3(x, y, (z_a + z_b) / 2);
        }
    }
    return best;
}

/* One of the two distances of a point from a track: to its left, or in z. */
typedef struct {
    float distance, variance;
    SgVec3 gradient;
} Miss;

typedef struct {
    Miss left, z;
    SgVec3 momentum; /* of the likeliest track through the point */
} Passage;

SG_INLINE Passage pass_by(const SgTracksIn *tracks, const Daughter *daughter, SgVec3 point)
{
    const uint32_t t = daughter->row;
    SgTrackHelix helix = daughter->helix;
    const float arc = sg_helix_arc_to(helix, point.x, point.y), turn = helix.curvature * arc;
    const SgVec3 off = sg_vec3_step(point, sg_helix_point(helix, arc), -1);
    const SgSinCos heading = sg_sincosf(helix.phi + turn), half = sg_sincosf(turn / 2);
    const float qpt = (float)tracks->charge[t] / helix.pt, bending = helix.curvature / qpt;

    /* How far each parameter moves the track to the left here, and its covariance with that. */
    const float chord = 2 * half.sin / helix.curvature;
    const float by_phi = chord * half.cos * (1 - helix.curvature * tracks->tip[t]);
    const float by_tip = 2 * half.sin * half.sin - 1, by_qpt = bending * chord * chord / 2;
    const float with_phi = tracks->var_phi[t] * by_phi + tracks->cov_phi_tip[t] * by_tip +
                           tracks->cov_phi_qpt[t] * by_qpt;
    const float with_tip = tracks->cov_phi_tip[t] * by_phi + tracks->var_tip[t] * by_tip +
                           tracks->cov_tip_qpt[t] * by_qpt;
    const float with_qpt = tracks->cov_phi_qpt[t] * by_phi + tracks->cov_tip_qpt[t] * by_tip +
                           tracks->var_qpt[t] * by_qpt;
    const float with_cot = tracks->cov_cot_zip[t] + arc * tracks->var_cot[t];
    const float with_zip = tracks->var_zip[t] + arc * tracks->cov_cot_zip[t];
    const float least_variance = 1e-8f; /* what floats resolve, a metre from the beam */

    Passage passage;
    passage.left.gradient = sg_vec3(-heading.sin, heading.cos, 0);
    passage.left.distance = sg_vec3_dot(off, passage.left.gradient);
    passage.left.variance =
        sg_maxf(with_phi * by_phi + with_tip * by_tip + with_qpt * by_qpt, least_variance);
    passage.z.gradient = sg_vec3(-helix.cot * heading.cos, -helix.cot * heading.sin, 1);
    passage.z.distance = off.z;
    passage.z.variance = sg_maxf(with_zip + arc * with_cot, least_variance);

    const float gain = passage.left.distance / passage.left.variance;
    helix.phi += gain * with_phi;
    helix.curvature += gain * with_qpt * bending;
    helix.pt = 1 / sg_maxf(fabsf(qpt + gain * with_qpt), 1e-6f);
    helix.cot += with_cot * passage.z.distance / passage.z.variance;
    passage.momentum = sg_helix_momentum(helix, arc);
    return passage;
}

/* The vertex's weight matrix is badly conditioned along the flight of two nearly parallel tracks,
 * so it is inverted in double precision. */
typedef struct {
    double matrix[3][3], right[3];
} Equations;

SG_INLINE void add_miss(Equations *equations, Miss miss)
{
    const double gradient[3] = {miss.gradient.x, miss.gradient.y, miss.gradient.z};
    const double weight = 1 / (double)miss.variance;
    for (int i = 0; i < 3; i++) {
        equations->right[i] -= weight * gradient[i] * (double)miss.distance;
        for (int j = 0; j < 3; j++) {
            equations->matrix[i][j] += weight * gradient[i] * gradient[j];
        }
    }
}

/* The inverse of the matrix, times `vector`. */
SG_INLINE SgVec3 solve(const Equations *equations, const double vector[3])
{
    const double(*m)[3] = equations->matrix;
    double result[3] = {0, 0, 0}, determinant = 0;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            const int i1 = (i + 1) % 3, i2 = (i + 2) % 3, j1 = (j + 1) % 3, j2 = (j + 2) % 3;
            const double cofactor = m[i1][j1] * m[i2][j2] - m[i1][j2] * m[i2][j1];
            result[i] += cofactor * vector[j];
            determinant += i == 0 ? cofactor * m[0][j] : 0;
        }
    }
    return sg_vec3((float)(result[0] / determinant), (float)(result[1] / determinant),
                   (float)(result[2] / determinant));
}

typedef struct {
    SgVec3 vertex, momenta[2];
    float chi2;
    float var_radius; /* of the vertex's distance from the beam line */
} PairFit;

/* Least squares, by Gauss and Newton. It gives up at once on a pair far above `chi2_max`. */
SG_INLINE PairFit fit_pair(const SgTracksIn *tracks, const Daughter *a, const Daughter *b,
                           float chi2_max)
{
    const int steps = 3;
    const double damping = 0.01; /* 1/cm^2: keeps the steps of parallel tracks finite */
    PairFit fit = {first_guess(a, b), {{0, 0, 0}, {0, 0, 0}}, 0, 0};
    for (int step = 0;; step++) {
        Equations equations = {{{damping, 0, 0}, {0, damping, 0}, {0, 0, damping}}, {0, 0, 0}};
        fit.chi2 = 0;
        for (int k = 0; k < 2; k++) {
            const Passage passage = pass_by(tracks, k ? b : a, fit.vertex);
            add_miss(&equations, passage.left);
            add_miss(&equations, passage.z);
            fit.chi2 += passage.left.distance * passage.left.distance / passage.left.variance +
                        passage.z.distance * passage.z.distance / passage.z.variance;
            fit.momenta[k] = passage.momentum;
        }
        if (step == steps || (step > 0 && !(fit.chi2 < 100 * chi2_max))) {
            const SgVec3 out = sg_vec3_unit(sg_vec3(fit.vertex.x, fit.vertex.y, 0));
            const double outward[3] = {out.x, out.y, 0};
            fit.var_radius = sg_vec3_dot(out, solve(&equations, outward));
            return fit;
        }
        fit.vertex = sg_vec3_step(fit.vertex, solve(&equations, equations.right), 1);
    }
}

#endif

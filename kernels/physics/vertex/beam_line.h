/* Tracks as seen from a beam line that is off centre or tilted, and the fit of such a line.
 *
 * Tracks are taken as straight between the line and their closest approach to the z axis. Over
 * 2 mm, one of 0.2 GeV in 4 T bends by 12 um, which is a small part of its error. */
#ifndef KERNELS_PHYSICS_VERTEX_BEAM_LINE_H
#define KERNELS_PHYSICS_VERTEX_BEAM_LINE_H

#include "kernels/maths.h"

/* At z, it passes through (x + slope_x * z, y + slope_y * z). */
typedef struct {
    float x, y, slope_x, slope_y;
} BeamLine;

/* Of a track's azimuth, and of its polar angle. */
typedef struct {
    float sin, cos, cot;
} Heading;

SG_INLINE Heading heading_of(float phi, float eta)
{
    const SgSinCos azimuth = sg_sincosf(sg_clampf(phi, -1000.0f, 1000.0f));
    const float growth = sg_expf(sg_clampf(eta, -7.0f, 7.0f));
    const Heading heading = {azimuth.sin, azimuth.cos, 0.5f * (growth - 1.0f / growth)};
    return heading;
}

/* The tip of a track through the point (x, y). */
SG_INLINE float tip_through(Heading heading, float x, float y)
{
    return x * heading.sin - y * heading.cos;
}

/* How far z rises from the closest approach of such a track to the point. */
SG_INLINE float rise_to(Heading heading, float x, float y)
{
    return heading.cot * (x * heading.cos + y * heading.sin);
}

SG_INLINE bool is_z_axis(BeamLine line)
{
    return line.x == 0.0f && line.y == 0.0f && line.slope_x == 0.0f && line.slope_y == 0.0f;
}

/* Where a track passes the line. The floor is for one that is almost parallel to it. */
SG_INLINE float z_at_line(BeamLine line, Heading heading, float zip)
{
    return (zip + rise_to(heading, line.x, line.y)) /
           sg_maxf(1.0f - rise_to(heading, line.slope_x, line.slope_y), 0.25f);
}

/* The signed distance by which it misses the line at that z. */
SG_INLINE float tip_at_line(BeamLine line, Heading heading, float tip, float z)
{
    return tip - tip_through(heading, line.x + line.slope_x * z, line.y + line.slope_y * z);
}

/* The fit takes weighted sums over tracks of a product times 1, z and z^2. In the products, X and Y
 * are the derivatives of tip by x and y, and R is the distance from the present line. */
enum { LINE_XX, LINE_XY, LINE_YY, LINE_XR, LINE_YR, N_LINE_PRODUCTS };
enum { LINE_POWERS = 3, N_LINE_SUMS = (int)N_LINE_PRODUCTS * LINE_POWERS };

SG_INLINE float line_sum(const float *sums, int product, int power)
{
    return sums[product * LINE_POWERS + power];
}

/* Cauchy's weight. Tracks from decays count for little, and yet one step nearly reaches a line that
 * all tracks miss by far. */
SG_INLINE float line_weight(float distance, float variance)
{
    return 1.0f / (variance + 0.25f * (distance * distance));
}

typedef struct {
    BeamLine line;
    float gain; /* in chi-square */
} LineStep;

/* One step of least squares, from sums in which z counts from `z_origin`. Loose priors on the step
 * settle what the tracks cannot tell, such as the tilt of a line with one collision on it. */
SG_INLINE LineStep step_line(BeamLine line, const float *sums, float z_origin)
{
    const float offset_prior = 1.0f, slope_prior = 1e4f; /* 1 cm and 10 mrad, as weights */
    float rows[4][5];                                    /* for x, y, slope_x and slope_y */
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 4; j++) {
            rows[i][j] = line_sum(sums, i % 2 + j % 2, i / 2 + j / 2);
        }
        /* The factor keeps the matrix positive despite rounding. */
        rows[i][i] = 1.001f * rows[i][i] + (i < 2 ? offset_prior : slope_prior);
        rows[i][4] = line_sum(sums, LINE_XR + i % 2, i / 2);
    }
    float gain = 0.0f, inverse[4];
    for (int pivot = 0; pivot < 4; pivot++) {
        inverse[pivot] = 1.0f / rows[pivot][pivot];
        gain += rows[pivot][4] * inverse[pivot] * rows[pivot][4];
        for (int i = 0; i < 4; i++) {
            const float factor = rows[i][pivot] * inverse[pivot];
            for (int j = pivot + 1; j < 5 && i != pivot; j++) {
                rows[i][j] -= factor * rows[pivot][j];
            }
        }
    }
    const float slope_x = rows[2][4] * inverse[2], slope_y = rows[3][4] * inverse[3];
    const float x = rows[0][4] * inverse[0] - slope_x * z_origin;
    const float y = rows[1][4] * inverse[1] - slope_y * z_origin;
    const LineStep step = {{sg_clampf(line.x + x, -100.0f, 100.0f),
                            sg_clampf(line.y + y, -100.0f, 100.0f),
                            sg_clampf(line.slope_x + slope_x, -1.0f, 1.0f),
                            sg_clampf(line.slope_y + slope_y, -1.0f, 1.0f)},
                           gain};
    return step;
}

#endif

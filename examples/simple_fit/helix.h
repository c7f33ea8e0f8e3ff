/* The helix through three points, written once for both devices. */
#ifndef SIMPLE_FIT_HELIX_H
#define SIMPLE_FIT_HELIX_H

#include <sagitta/kernels/maths.h>

/* Lengths are kept above this, in cm, so that hits which coincide give no NaN. */
#define TINY_LENGTH 0.01f

typedef struct {
    float x, y, z;
} Point;

/* A helix, by its parameters at the closest approach to the beam line. */
typedef struct {
    float curvature; /* positive for a turn to the left; never 0 */
    float cos_phi, sin_phi;
    float tip;
    float cot, zip;
} Helix;

/* Where a point lies relative to a helix. */
typedef struct {
    float arc;   /* path along the circle, from the closest approach */
    float aside; /* distance from the circle */
    float above; /* distance in z */
} Offset;

SG_INLINE float squared(float value)
{
    return value * value;
}

SG_INLINE float chord(Point a, Point b)
{
    return sg_maxf(sqrtf(squared(b.x - a.x) + squared(b.y - a.y)), TINY_LENGTH);
}

SG_INLINE Offset offset_from(Helix helix, Point point)
{
    const float k = helix.curvature;
    const float ahead = point.x * helix.cos_phi + point.y * helix.sin_phi;
    const float left = point.y * helix.cos_phi - point.x * helix.sin_phi + helix.tip;
    const float arc = sg_atan2f(k * ahead, 1 - k * left) / k;
    const Offset offset = {arc, left - k * (squared(ahead) + squared(left)) / 2,
                           point.z - helix.zip - helix.cot * arc};
    return offset;
}

/* The circle passes through all three points. The slope uses the first two, which scatter least. */
SG_INLINE Helix helix_through(Point a, Point b, Point c)
{
    const float span = chord(a, c);
    const float turn = (b.x - a.x) * (c.y - b.y) - (b.y - a.y) * (c.x - b.x);
    const float bend = 2 * turn / (chord(a, b) * chord(b, c) * span);
    const float k = fabsf(bend) > 1e-6f ? bend : 1e-6f;

    /* The left normal at a is that of the chord, turned back by half the arc's angle. */
    const float sine = sg_clampf(k * span / 2, -1, 1), cosine = sqrtf(1 - squared(sine));
    const float normal_x = ((c.x - a.x) * sine - (c.y - a.y) * cosine) / span;
    const float normal_y = ((c.x - a.x) * cosine + (c.y - a.y) * sine) / span;

    /* The centre times the curvature stays finite for a straight track. */
    const float centre_x = k * a.x + normal_x, centre_y = k * a.y + normal_y;
    const float norm = sg_maxf(sqrtf(squared(centre_x) + squared(centre_y)), 1e-6f);
    const float power = k * (squared(a.x) + squared(a.y)) + 2 * (a.x * normal_x + a.y * normal_y);
    Helix helix = {k, centre_y / norm, -centre_x / norm, -power / (norm + 1), 0, 0};

    const float first = offset_from(helix, a).arc;
    helix.cot = (b.z - a.z) / sg_maxf(offset_from(helix, b).arc - first, TINY_LENGTH);
    helix.zip = a.z - helix.cot * first;
    return helix;
}

#endif

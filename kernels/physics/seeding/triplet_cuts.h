/* Tests on two doublets that share a hit. None needs a root or a division, so straight and
 * coincident hits are ordinary cases. */
#ifndef KERNELS_PHYSICS_SEEDING_TRIPLET_CUTS_H
#define KERNELS_PHYSICS_SEEDING_TRIPLET_CUTS_H

#include "kernels/physics/seeding/azimuth.h"

typedef struct __attribute__((aligned(16))) {
    float x, y, z, r;
} SpacePoint;

/* A doublet in the r-z plane, from its inner hit to its outer one. */
typedef struct __attribute__((aligned(8))) {
    float dr, dz;
} Segment;

/* The square of a quantity and that of its limit, both times the same factor. */
typedef struct {
    float value2, limit2;
} Deviation;

/* The kink between two segments, against what scattering allows for the momentum along them. With
 * their whole length L and its radial part D, the area between them may be tolerance * L * D. */
SG_INLINE Deviation kink_between(Segment first, Segment second, float tolerance2)
{
    const float area = first.dz * second.dr - second.dz * first.dr;
    const float dr = first.dr + second.dr, dz = first.dz + second.dz;
    const Deviation kink = {area * area, tolerance2 * (dr * dr + dz * dz) * (dr * dr)};
    return kink;
}

SG_INLINE bool segments_align(Segment first, Segment second, float tolerance2)
{
    const Deviation kink = kink_between(first, second, tolerance2);
    return kink.value2 <= kink.limit2;
}

/* How much the circle through three points bends, and how far it passes from the beam. */
typedef struct {
    Deviation curvature, tip;
} TripletCircle;

SG_INLINE TripletCircle circle_through(SpacePoint first, SpacePoint middle, SpacePoint last,
                                       float curvature2_max, float tip_max)
{
    const float ax = first.x - middle.x, ay = first.y - middle.y;
    const float bx = last.x - middle.x, by = last.y - middle.y;
    const float a2 = ax * ax + ay * ay, b2 = bx * bx + by * by;
    const float cross = ax * by - ay * bx;
    /* The centre is C = middle + normal / (2 cross), and the radius R = |normal| / (2 |cross|). */
    const float normal_x = by * a2 - ay * b2, normal_y = ax * b2 - bx * a2;
    const float normal2 = normal_x * normal_x + normal_y * normal_y;
    /* ||C| - R| < tip is |C^2 - R^2 - tip^2| < 2 R tip, here multiplied by cross. */
    const float excess = cross * (middle.r * middle.r - tip_max * tip_max) +
                         (middle.x * normal_x + middle.y * normal_y);
    const TripletCircle circle = {{4 * cross * cross, curvature2_max * normal2},
                                  {excess * excess, tip_max * tip_max * normal2}};
    return circle;
}

SG_INLINE bool circle_passes(SpacePoint first, SpacePoint middle, SpacePoint last,
                             float curvature2_max, float tip_max)
{
    const TripletCircle circle = circle_through(first, middle, last, curvature2_max, tip_max);
    return (circle.curvature.value2 <= circle.curvature.limit2) &
           (circle.tip.value2 < circle.tip.limit2);
}

SG_INLINE Segment segment_between(SpacePoint inner, SpacePoint outer)
{
    const Segment segment = {outer.r - inner.r, outer.z - inner.z};
    return segment;
}

typedef struct __attribute__((aligned(16))) {
    float alignment, tip_max;
    float combined_max; /* of (kink / its limit)^2 + (tip / its limit)^2; infinite for no cut */
    float unused;
} ConnectionCuts;

SG_INLINE bool hits_connect(SpacePoint first, SpacePoint middle, SpacePoint last,
                            ConnectionCuts cuts, float curvature2_max)
{
    const Segment inner = segment_between(first, middle), outer = segment_between(middle, last);
    const float tolerance2 = cuts.alignment * cuts.alignment;
    const Deviation kink = kink_between(inner, outer, tolerance2);
    const Deviation tip = circle_through(first, middle, last, curvature2_max, cuts.tip_max).tip;
    const bool is_off_in_both = kink.value2 * tip.limit2 + tip.value2 * kink.limit2 >
                                cuts.combined_max * kink.limit2 * tip.limit2;
    return segments_align(inner, outer, tolerance2) &
           circle_passes(first, middle, last, curvature2_max, cuts.tip_max) & !is_off_in_both;
}

/* Of two doublets that end on `outer` and point the same way, the longer is redundant: its inner
 * hit is the same track's, on an overlapping module. `wins_tie` settles equal lengths. */
SG_INLINE bool is_shadowed(SpacePoint outer, SpacePoint own, SpacePoint other, float cosine2_min,
                           bool wins_tie)
{
    const float ax = own.x - outer.x, ay = own.y - outer.y, az = own.z - outer.z;
    const float bx = other.x - outer.x, by = other.y - outer.y, bz = other.z - outer.z;
    const float a2 = ax * ax + ay * ay + az * az, b2 = bx * bx + by * by + bz * bz;
    const float dot = ax * bx + ay * by + az * bz;
    return dot * dot >= cosine2_min * a2 * b2 && (a2 > b2 || (a2 == b2 && !wins_tie));
}

/* A row of barrel modules along z, relative to the beam spot. */
typedef struct {
    float r, z_centre;
    float half_length;
    float module_length;
} Ladder;

typedef struct {
    uint32_t first_ladder, n_ladders;
    float tolerance;
    float disk_z_low, disk_z_high; /* the nearest disks on either side */
} HoleLayer;

/* Whether the straight r-z line through a triplet meets a barrel layer where it could leave no hit:
 * between two modules, or, beyond the triplet, between the barrel's end and the first disk. */
SG_INLINE bool points_at_gap(const HoleLayer *layer, const Ladder *ladders, SpacePoint first,
                             SpacePoint last)
{
    const bool is_beyond = ladders[layer->first_ladder].r > first.r + 0.5f * (last.r - first.r);
    const SpacePoint nearest = is_beyond ? last : first;
    const uint32_t number =
        (uint32_t)azimuth_of(nearest.x, nearest.y) * layer->n_ladders / AZIMUTH_TURN;
    const Ladder ladder = ladders[layer->first_ladder + number];
    const float z = first.z + (ladder.r - first.r) * (last.z - first.z) / (last.r - first.r);
    const float from_centre = fabsf(z - ladder.z_centre);
    const float modules =
        sg_clampf((from_centre - ladder.half_length) / ladder.module_length, -1e6f, 1e6f);
    const float from_joint = fabsf(modules - sg_roundf(modules)) * ladder.module_length;
    const bool is_past_barrel =
        from_centre > ladder.half_length && z > layer->disk_z_low && z < layer->disk_z_high;
    return sg_is_finite(z) && (from_joint < layer->tolerance || (is_beyond && is_past_barrel));
}

#endif

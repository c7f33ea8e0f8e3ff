/* A track's path in a uniform field along z, with the same bits on every device. Lengths are in cm,
 * and an arc is measured in the transverse plane, from the closest approach to the beam line. */
#ifndef SAGITTA_KERNELS_HELIX_H
#define SAGITTA_KERNELS_HELIX_H

#include <sagitta/kernels/vec3.h>

typedef struct {
    SgVec3 start; /* relative to the beam spot */
    float pt, phi, cot;
    float curvature; /* d(phi) / d(arc); 0 without a field */
} SgTrackHelix;

/* From the columns of a row of `tracks`. */
SG_INLINE SgTrackHelix sg_track_helix(float pt, float eta, float phi, float tip, float zip,
                                      int charge, float tesla)
{
    const SgSinCos azimuth = sg_sincosf(phi);
    const SgTrackHelix helix = {{tip * azimuth.sin, -tip * azimuth.cos, zip},
                                pt,
                                phi,
                                sg_sinhf(eta),
                                -(float)charge * SG_GEV_PER_TESLA_CM * tesla / pt};
    return helix;
}

SG_INLINE SgVec3 sg_helix_point(SgTrackHelix helix, float arc)
{
    /* Along the chord, so that a nearly straight track loses no digits. */
    const float half = helix.curvature * arc / 2;
    const float chord =
        arc * (fabsf(half) < 0.01f ? 1 - half * half / 6 : sg_sincosf(half).sin / half);
    const SgSinCos azimuth = sg_sincosf(helix.phi + half);
    return sg_vec3(helix.start.x + chord * azimuth.cos, helix.start.y + chord * azimuth.sin,
                   helix.start.z + arc * helix.cot);
}

SG_INLINE SgVec3 sg_helix_momentum(SgTrackHelix helix, float arc)
{
    const SgSinCos azimuth = sg_sincosf(helix.phi + helix.curvature * arc);
    return sg_vec3_scale(sg_vec3(azimuth.cos, azimuth.sin, helix.cot), helix.pt);
}

/* The arc at which it passes closest to (x, y), within half a turn either way. */
SG_INLINE float sg_helix_arc_to(SgTrackHelix helix, float x, float y)
{
    const SgSinCos azimuth = sg_sincosf(helix.phi);
    const float dx = x - helix.start.x, dy = y - helix.start.y;
    const float ahead = dx * azimuth.cos + dy * azimuth.sin;
    const float left = dy * azimuth.cos - dx * azimuth.sin;
    const float k = helix.curvature;
    return k == 0 ? ahead : sg_atan2f(k * ahead, 1 - k * left) / k;
}

#endif

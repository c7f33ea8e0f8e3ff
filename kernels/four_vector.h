/* Four-momenta in GeV, and distances in (eta, phi), with the same bits on every device. */
#ifndef SAGITTA_KERNELS_FOUR_VECTOR_H
#define SAGITTA_KERNELS_FOUR_VECTOR_H

#include <sagitta/kernels/vec3.h>

/* It holds the mass instead of the energy. In floats, E^2 - p^2 would lose a pion's mass at a few
 * hundred GeV. */
typedef struct {
    SgVec3 p;
    float mass;
} SgP4;

/* For |eta| up to 40. */
SG_INLINE SgP4 sg_p4(float pt, float eta, float phi, float mass)
{
    const SgSinCos azimuth = sg_sincosf(phi);
    const SgP4 p4 = {{pt * azimuth.cos, pt * azimuth.sin, pt * sg_sinhf(eta)}, mass};
    return p4;
}

SG_INLINE float sg_p4_energy(SgP4 a)
{
    return sqrtf(sg_vec3_dot(a.p, a.p) + a.mass * a.mass);
}

SG_INLINE float sg_p4_pt(SgP4 a)
{
    return sqrtf(a.p.x * a.p.x + a.p.y * a.p.y);
}

SG_INLINE float sg_p4_phi(SgP4 a)
{
    return sg_atan2f(a.p.y, a.p.x);
}

/* asinh(z / across), which stays finite along the beam. */
SG_INLINE float sg_forwardness_(float z, float across)
{
    return sg_asinhf(sg_clampf(z / sg_maxf(across, 1e-30f), -1e17f, 1e17f));
}

/* Along the beam these two are about 40, with the sign of pz. */
SG_INLINE float sg_p4_eta(SgP4 a)
{
    return sg_forwardness_(a.p.z, sg_p4_pt(a));
}

SG_INLINE float sg_p4_rapidity(SgP4 a)
{
    return sg_forwardness_(a.p.z, sqrtf(a.p.x * a.p.x + a.p.y * a.p.y + a.mass * a.mass));
}

/* The sum, whose mass is the pair's invariant mass. For masses that are not negative. */
SG_INLINE SgP4 sg_p4_add(SgP4 a, SgP4 b)
{
    /* Ea Eb - pa.pb is the sum of Ea Eb - |pa||pb| and |pa||pb| (1 - cos), and each of those can be
     * written without a difference of large numbers. */
    const float tiny = 1e-30f;
    const float pa = sg_vec3_length(a.p), pb = sg_vec3_length(b.p);
    const float ma2 = a.mass * a.mass, mb2 = b.mass * b.mass;
    const float from_masses = (ma2 * pb * pb + mb2 * pa * pa + ma2 * mb2) /
                              sg_maxf(sg_p4_energy(a) * sg_p4_energy(b) + pa * pb, tiny);
    const SgVec3 chord =
        sg_vec3_step(sg_vec3_scale(a.p, 1 / sg_maxf(pa, tiny)), b.p, -1 / sg_maxf(pb, tiny));
    const SgP4 sum = {sg_vec3_step(a.p, b.p, 1),
                      sqrtf(ma2 + mb2 + 2 * from_masses + pa * pb * sg_vec3_dot(chord, chord))};
    return sum;
}

/* a - b, between -pi and pi. */
SG_INLINE float sg_delta_phi(float a, float b)
{
    return (a - b) - 2 * SG_PI * sg_roundf((a - b) * (0.5f / SG_PI));
}

/* The square of the distance in (eta, phi). */
SG_INLINE float sg_delta_r2(float eta_a, float phi_a, float eta_b, float phi_b)
{
    const float d_eta = eta_a - eta_b, d_phi = sg_delta_phi(phi_a, phi_b);
    return d_eta * d_eta + d_phi * d_phi;
}

#endif

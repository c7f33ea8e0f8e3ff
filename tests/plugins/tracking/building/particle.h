/* A particle followed by Runge-Kutta steps in double precision: the truth for the filter. */
#ifndef TESTS_PLUGINS_TRACKING_BUILDING_PARTICLE_H
#define TESTS_PLUGINS_TRACKING_BUILDING_PARTICLE_H

#include "tests/support/gaussian.h"

#include <glib.h>
#include <math.h>

typedef struct {
    double at[3], p[3]; /* cm and GeV */
    double charge;
    double falloff; /* the field on the axis is 2 T - falloff * (z / 1 m)^2 */
} Particle;

static inline double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void solenoid_at(double falloff, const double at[3], double field[3])
{
    const double x = at[0] / 100, y = at[1] / 100, z = at[2] / 100;
    field[0] = falloff * z * x;
    field[1] = falloff * z * y;
    field[2] = 2 - falloff * (z * z - (x * x + y * y) / 2);
}

static inline Particle particle_of(double qpt, double phi, double cot, double z)
{
    const double pt = 1 / fabs(qpt);
    return (Particle){{0, 0, z}, {pt * cos(phi), pt * sin(phi), pt * cot}, qpt < 0 ? -1 : 1, 0};
}

/* `from`, changed for `length` at the rates that hold for `where`. */
static inline Particle drifted(Particle from, const Particle *where, double length)
{
    double field[3];
    solenoid_at(where->falloff, where->at, field);
    const double time = length / sqrt(dot(where->p, where->p));
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        from.at[i] += time * where->p[i];
        from.p[i] +=
            time * 0.00299792458 * from.charge * (where->p[j] * field[k] - where->p[k] * field[j]);
    }
    return from;
}

static inline Particle flown(Particle a, double length)
{
    const Particle b = drifted(a, &a, length / 2);
    const Particle c = drifted(a, &b, length / 2);
    const Particle d = drifted(a, &c, length);
    return drifted(drifted(drifted(drifted(a, &a, length / 6), &b, length / 3), &c, length / 3), &d,
                   length / 6);
}

static inline double height_over(const Particle *particle, const double point[3],
                                 const double normal[3])
{
    return dot(particle->at, normal) - dot(point, normal);
}

/* On a plane that is near. */
static inline Particle landed(Particle particle, const double point[3], const double normal[3])
{
    for (int round = 0; round < 4; round++) {
        const double cosine = dot(particle.p, normal) / sqrt(dot(particle.p, particle.p));
        particle = flown(particle, -height_over(&particle, point, normal) / cosine);
    }
    return particle;
}

#endif

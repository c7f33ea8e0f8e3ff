/* Counter-based random numbers, with the same bits on every device.
 *
 * Number n of a stream is a hash of its key and n (SplitMix64). Streams share no state, so a result
 * depends neither on the thread that makes it nor on the events before it. C does not fix the order
 * in which operands are evaluated, so draw only one number in each statement. */
#ifndef SAGITTA_KERNELS_RANDOM_H
#define SAGITTA_KERNELS_RANDOM_H

#include "maths.h"

typedef struct {
    uint64_t key, counter;
} SgRandom;

SG_INLINE uint64_t sg_random_hash_(uint64_t key, uint64_t counter)
{
    uint64_t bits = key + (counter + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

/* Substream `index` of `parent`. It does not depend on how much has been drawn from `parent`. */
SG_INLINE SgRandom sg_random_branch(SgRandom parent, uint64_t index)
{
    const SgRandom branch = {sg_random_hash_(~parent.key, index), 0};
    return branch;
}

/* The stream of one event; pass call->source_id. `purpose`, such as the plugin's name, gives
 * different numbers to plugins that have the same seed. */
SG_INLINE SgRandom sg_random_for_event(const char *purpose, uint64_t seed, uint64_t source_id)
{
    SgRandom random = {sg_random_hash_(0, seed), 0};
    for (; *purpose; purpose++) {
        random = sg_random_branch(random, (uint8_t)*purpose);
    }
    return sg_random_branch(random, source_id);
}

SG_INLINE uint64_t sg_random_bits(SgRandom *random)
{
    return sg_random_hash_(random->key, random->counter++);
}

/* Strictly between 0 and 1. */
SG_INLINE float sg_random_uniform(SgRandom *random)
{
    return ((float)(int32_t)(sg_random_bits(random) >> 41) + 0.5f) * 0x1p-23f;
}

SG_INLINE float sg_random_between(SgRandom *random, float low, float high)
{
    return low + (high - low) * sg_random_uniform(random);
}

/* +1 or -1. */
SG_INLINE int32_t sg_random_sign(SgRandom *random)
{
    return (sg_random_bits(random) >> 63) ? 1 : -1;
}

/* Positive, of mean 1. */
SG_INLINE float sg_random_exponential(SgRandom *random)
{
    return -sg_logf(sg_random_uniform(random));
}

/* A point of the unit circle. */
SG_INLINE SgSinCos sg_random_azimuth(SgRandom *random)
{
    return sg_sincosf(sg_random_between(random, -SG_PI, SG_PI));
}

typedef struct {
    float first, second;
} SgNormalPair;

/* Two independent Gaussians of mean 0 and width 1 (Box-Muller). The tails end at 5.8. */
SG_INLINE SgNormalPair sg_random_normal_pair(SgRandom *random)
{
    const float radius = sqrtf(2.0f * sg_random_exponential(random));
    const SgSinCos angle = sg_random_azimuth(random);
    const SgNormalPair pair = {radius * angle.cos, radius * angle.sin};
    return pair;
}

SG_INLINE float sg_random_normal(SgRandom *random)
{
    return sg_random_normal_pair(random).first;
}

/* A gamma distribution with an integer `shape`, which is also its mean. */
SG_INLINE float sg_random_gamma(SgRandom *random, uint32_t shape)
{
    float sum = 0.0f;
    for (uint32_t i = 0; i < shape; i++) {
        sum += sg_random_exponential(random);
    }
    return sum;
}

/* Adds up waiting times, so the cost grows with `mean`, which must be below a million. */
SG_INLINE uint32_t sg_random_poisson(SgRandom *random, float mean)
{
    uint32_t count = 0;
    float left = mean - sg_random_exponential(random);
    while (left > 0.0f) {
        left -= sg_random_exponential(random);
        count++;
    }
    return count;
}

#endif

/* Normal deviates for tests, independent of the product's own generator. */
#ifndef TESTS_SUPPORT_GAUSSIAN_H
#define TESTS_SUPPORT_GAUSSIAN_H

#include <glib.h>
#include <math.h>

/* With a NULL `random`, it draws from the test's own sequence. */
static inline double gaussian(GRand *random)
{
    const double first = random ? g_rand_double(random) : g_test_rand_double();
    const double second = random ? g_rand_double(random) : g_test_rand_double();
    return sqrt(-2 * log(1 - first)) * cos(2 * G_PI * second);
}

#endif

/* Sums for pulls and biases. */
#ifndef TESTS_PLUGINS_TRACKING_REFIT_STATISTICS_H
#define TESTS_PLUGINS_TRACKING_REFIT_STATISTICS_H

#include "tests/plugins/simulation/support.h"

#include <sagitta/schemas/residuals.h>

static inline void add_pull(Moments *pulls, double difference, float variance)
{
    moments_add(pulls, difference / sqrt((double)variance));
}

/* Allows four standard errors, and 3 % for what the model neglects. */
static inline void assert_unit_pulls(Moments pulls)
{
    g_assert_cmpfloat(pulls.n, >=, 100);
    g_assert_cmpfloat(fabs(moments_mean(pulls)), <, 0.03 + 4 / sqrt(pulls.n));
    g_assert_cmpfloat(fabs(moments_width(pulls) - 1), <, 0.03 + 4 / sqrt(2 * pulls.n));
}

/* Of all measured coordinates that the other hits predict, by `measured`: strips, and points. */
static inline void add_residual_pulls(Moments *strips, Moments *points, const SgResidualsIn *all)
{
    for (uint32_t row = 0; row < all->rows.count; row++) {
        Moments *pulls = all->measured[row] == 3 ? points : strips;
        g_assert_cmpuint(all->measured[row], >, 0);
        if ((all->measured[row] & 1) && all->var_u[row] < 1) {
            add_pull(pulls, all->residual_u[row], all->var_u[row]);
        }
        if ((all->measured[row] & 2) && all->var_v[row] < 1) {
            add_pull(pulls, all->residual_v[row], all->var_v[row]);
        }
    }
}

#endif

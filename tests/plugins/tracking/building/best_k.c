#include "kernels/physics/kalman/best_k.h"

#include <glib.h>

enum { MAX_CHILDREN = 60, MAX_K = 9, PARENTS = 5 };

/* The order as it is documented, written without the code under test. */
static int by_rank(const void *first, const void *second, void *ranking)
{
    const SgChild *pair[] = {first, second};
    double keys[2][5];
    for (int i = 0; i < 2; i++) {
        keys[i][0] = *(SgRanking *)ranking == SG_BY_SCORE ? -(double)pair[i]->rank.score : 0;
        keys[i][1] = -(double)pair[i]->rank.n_hits;
        keys[i][2] = pair[i]->rank.chi2;
        keys[i][3] = pair[i]->parent;
        keys[i][4] = pair[i]->hit;
    }
    for (int k = 0; k < 5; k++) {
        if (keys[0][k] != keys[1][k]) {
            return keys[0][k] < keys[1][k] ? -1 : 1;
        }
    }
    return 0;
}

static void shuffle(SgChild *children, int count)
{
    for (int i = count - 1; i > 0; i--) {
        const int other = g_test_rand_int_range(0, i + 1);
        const SgChild child = children[i];
        children[i] = children[other];
        children[other] = child;
    }
}

static void check_arrival(SgRanking ranking, uint32_t k, const SgChild *children,
                          const SgChild *sorted, uint32_t count)
{
    SgChild storage[MAX_K];
    SgBestK best = {storage, 0, k, ranking};
    for (uint32_t i = 0; i < count; i++) {
        sg_best_k_offer(&best, children[i]);
    }
    g_assert_cmpmem(storage, best.count * sizeof *sorted, sorted, MIN(count, k) * sizeof *sorted);
}

static void test_same_as_sort(const void *data)
{
    SgRanking ranking = GPOINTER_TO_INT(data);
    for (int trial = 0; trial < 2000; trial++) {
        const int count = g_test_rand_int_range(0, MAX_CHILDREN + 1);
        SgChild children[MAX_CHILDREN], sorted[MAX_CHILDREN];
        for (int i = 0; i < count; i++) {
            /* Few values, so that every kind of tie occurs. */
            sorted[i] = children[i] =
                (SgChild){{g_test_rand_int_range(4, 8), (float)g_test_rand_int_range(0, 4),
                           (float)g_test_rand_int_range(-2, 3)},
                          g_test_rand_int_range(0, PARENTS),
                          i == 0 ? SG_NONE : (uint32_t)i};
        }
        qsort_r(sorted, count, sizeof *sorted, by_rank, &ranking);
        for (uint32_t k = 1; k <= MAX_K; k++) {
            shuffle(children, count);
            check_arrival(ranking, k, children, sorted, count);
        }
    }
}

/* A hit always adds to chi2, so a rule that asked for both would favour holes. */
static void test_more_hits_and_larger_chi2(void)
{
    const SgChild sorted[] = {
        {{6, 4.0f, 0.0f}, 1, 7}, {{5, 2.0f, 0.0f}, 0, 8}, {{5, 3.0f, 0.0f}, 0, 9}};
    for (int first = 0; first < 3; first++) {
        for (int step = 1; step <= 2; step++) {
            const SgChild arrival[] = {sorted[first], sorted[(first + step) % 3],
                                       sorted[(first + 2 * step) % 3]};
            check_arrival(SG_BY_HITS_THEN_CHI2, 1, arrival, sorted, 3);
            check_arrival(SG_BY_HITS_THEN_CHI2, 2, arrival, sorted, 3);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/best_k/same-as-sort/score", GINT_TO_POINTER(SG_BY_SCORE),
                         test_same_as_sort);
    g_test_add_data_func("/best_k/same-as-sort/hits-then-chi2",
                         GINT_TO_POINTER(SG_BY_HITS_THEN_CHI2), test_same_as_sort);
    g_test_add_func("/best_k/more-hits-and-larger-chi2", test_more_hits_and_larger_chi2);
    return g_test_run();
}

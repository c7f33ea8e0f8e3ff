/* The doublets plugin against a loop over all pairs of hits, and with values exactly on its cuts.
 */
#include "tests/plugins/pixel/support.h"

#define AZIMUTH_UNIT (G_PI / 32768)

/* The pairs of pixeltrack-standalone, in its order: the last six jump a layer. */
enum { N_PAIRS = 19, N_ADJACENT_PAIRS = 13 };
static const struct {
    uint32_t inner, outer;
    double azimuth_max, z_min, z_max, dr_max;
} pairs[N_PAIRS] = {
    {0, 1, 522, -20, 20, 20}, {0, 4, 730, 0, 30, 9},    {0, 7, 730, -30, 0, 9},
    {1, 2, 522, -22, 22, 20}, {1, 4, 626, 10, 30, 7},   {1, 7, 626, -30, -10, 7},
    {4, 5, 522, -70, 70, 5},  {7, 8, 522, -70, 70, 5},  {2, 3, 626, -22, 22, 20},
    {2, 4, 626, 15, 30, 6},   {2, 7, 626, -30, -15, 6}, {5, 6, 522, -70, 70, 5},
    {8, 9, 522, -70, 70, 5},  {0, 2, 522, -20, 20, 20}, {1, 3, 522, -22, 22, 20},
    {0, 5, 522, 0, 30, 9},    {0, 8, 522, -30, 0, 9},   {4, 6, 522, -70, 70, 9},
    {7, 9, 522, -70, 70, 9},
};

typedef struct {
    uint32_t layer;
    double r, phi, z;
    int size;
} Point;

static bool sizes_pass(Point inner, Point outer, double slack)
{
    static const int least_towards_disk[N_BARRELS] = {36, 28};
    if (inner.size <= 0 || inner.layer >= N_BARRELS) {
        return true;
    }
    if (outer.layer < N_BARRELS) {
        return outer.size <= 0 || ABS(outer.size - inner.size) <= (inner.layer == 0 ? 28 : 20);
    }
    const double predicted = 15.2 * fabs((outer.z - inner.z) / (outer.r - inner.r));
    return inner.size >= least_towards_disk[inner.layer] &&
           fabs(inner.size - predicted) < 20.5 + 1e-2 * slack;
}

/* A `slack` of 1 widens each cut by what single precision and whole azimuths may miss, and -1
 * narrows it. */
static bool passes(uint32_t pair, Point inner, Point outer, double slack)
{
    const double dr = outer.r - inner.r + 1e-5 * slack;
    const double turn =
        fmax(0, fabs(remainder(outer.phi - inner.phi, 2 * G_PI)) - 5 * AZIMUTH_UNIT * slack);
    return inner.z >= pairs[pair].z_min && inner.z <= pairs[pair].z_max && dr >= 0 &&
           outer.r - inner.r <= pairs[pair].dr_max + 1e-5 * slack &&
           fabs(inner.z * outer.r - inner.r * outer.z) <= 12 * dr + 1e-4 * slack &&
           turn <= pairs[pair].azimuth_max * AZIMUTH_UNIT &&
           turn * turn * (87.78 * 87.78 - inner.r * outer.r) <= dr * dr &&
           sizes_pass(inner, outer, slack);
}

static Point *new_points(const SgHits *hits)
{
    Point *points = g_new(Point, hits->rows.count + 1);
    for (uint32_t i = 0; i < hits->rows.count; i++) {
        const double x = hits->x[i], y = hits->y[i];
        points[i] = (Point){layer_of_module(hits->module[i]), hypot(x, y), atan2(y, x), hits->z[i],
                            hits->size_y[i]};
    }
    return points;
}

/* A matrix by inner and outer hit. No doublet may repeat, and an inner hit's must be adjacent. */
static bool *new_matrix(const SgDoublets *doublets, size_t n_hits)
{
    bool *is_found = g_new0(bool, n_hits *n_hits + 1);
    g_autofree bool *has_begun = g_new0(bool, n_hits + 1);
    for (uint32_t d = 0; d < doublets->rows.count; d++) {
        const uint32_t inner = doublets->inner[d], outer = doublets->outer[d];
        g_assert_cmpuint(MAX(inner, outer), <, n_hits);
        g_assert_false(is_found[inner * n_hits + outer]);
        g_assert_true(!has_begun[inner] || doublets->inner[d - 1] == inner);
        is_found[inner * n_hits + outer] = has_begun[inner] = true;
    }
    return is_found;
}

static uint32_t find_pair(uint32_t inner, uint32_t outer)
{
    uint32_t pair = 0;
    while (pair < N_PAIRS && (pairs[pair].inner != inner || pairs[pair].outer != outer)) {
        pair++;
    }
    return pair;
}

typedef struct {
    uint32_t by_pair[N_PAIRS];
    uint32_t across_0, across_pi;
    uint32_t certain, doubtful;
} Census;

static void count_doublet(Census *census, uint32_t pair, Point inner, Point outer)
{
    census->by_pair[pair]++;
    census->certain++;
    if (inner.phi * outer.phi < 0) {
        *(fabs(inner.phi) < 1 ? &census->across_0 : &census->across_pi) += 1;
    }
}

/* `used` may be NULL. */
static void check_event(const SgHits *hits, const uint8_t *used, uint32_t n_pairs,
                        const SgDoublets *doublets, Census *census)
{
    const size_t n_hits = hits->rows.count;
    g_autofree Point *points = new_points(hits);
    g_autofree bool *is_found = new_matrix(doublets, n_hits);
    for (size_t at = 0; at < n_hits * n_hits; at++) {
        const size_t i = at / n_hits, o = at % n_hits;
        const uint32_t pair = find_pair(points[i].layer, points[o].layer);
        const bool is_tried = pair < n_pairs && !(used && (used[i] || used[o]));
        const bool may = is_tried && passes(pair, points[i], points[o], 1);
        const bool must = may && passes(pair, points[i], points[o], -1);
        if (is_found[at] ? !may : must) {
            g_error("hits %zu and %zu of %zu are %s doublet", i, o, n_hits, must ? "no" : "a");
        }
        census->doubtful += may && !must;
        if (must) {
            count_doublet(census, pair, points[i], points[o]);
        }
    }
}

/* Most are near azimuth 0 or pi, and some have no size, or one at a border. */
static Hit random_hit(GRand *random, uint32_t layer)
{
    const int region = g_rand_int_range(random, 0, 5);
    const double phi = region < 4 ? region % 2 * G_PI + g_rand_double_range(random, -0.09, 0.09)
                                  : g_rand_double_range(random, -G_PI, G_PI);
    const double across = layer_position(layer) + g_rand_double_range(random, -0.4, 0.4);
    Hit hit = layer < N_BARRELS ? hit_at(layer, across, phi, g_rand_double_range(random, -27, 27))
                                : hit_at(layer, g_rand_double_range(random, 4.5, 16), phi, across);
    hit.size = (int16_t)(g_rand_double(random) < 0.1 ? 0 : g_rand_int_range(random, -15, 90));
    return hit;
}

static void add_random_event(TestEvents *input, GRand *random, uint32_t n_hits, int n_layers)
{
    g_autoptr(GArray) hits = new_array(sizeof(Hit));
    for (uint32_t i = 0; i < n_hits; i++) {
        const Hit hit = random_hit(random, (uint32_t)g_rand_int_range(random, 0, n_layers));
        g_array_append_val(hits, hit);
    }
    add_hits(input, hits);
    SgHitMask mask;
    test_events_add(input, "taken", &SgHitMask_schema, n_hits, 0, &mask);
    for (uint32_t i = 0; i < n_hits; i++) {
        mask.used[i] = g_rand_double(random) < 0.2;
    }
}

static Census run_and_check(const TestEvents *input, SgDevice device, bool has_mask,
                            uint32_t n_pairs)
{
    g_autofree char *module =
        g_strdup_printf("doublets = { jumping_pairs = %s; %s };",
                        n_pairs == N_PAIRS ? "true" : "false", has_mask ? "mask = \"taken\";" : "");
    g_autofree char *chain = patatrack_chain(module, "\"doublets\"");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    Census census = {0};
    for (uint32_t event = 0; event < test_events_count(input); event++) {
        VIEW(SgHits, hits, input, "hits", event);
        SgHitMask mask = {0};
        if (has_mask) {
            test_events_view(input, "taken", event, &SgHitMask_schema, &mask);
        }
        VIEW(SgDoublets, doublets, result, "doublets", event);
        check_event(&hits, mask.used, n_pairs, &doublets, &census);
    }
    g_assert_cmpuint(census.doubtful, <, census.certain / 20);
    g_assert_cmpuint(MIN(census.across_0, census.across_pi), >, 100);
    return census;
}

static void check_random_hits(SgDevice device, bool has_mask, uint32_t n_pairs)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(n_pairs + has_mask);
    g_autoptr(TestEvents) input = new_layers(0);
    add_random_event(input, random, 2000, N_LAYERS);
    const Census census = run_and_check(input, device, has_mask, n_pairs);
    for (uint32_t pair = 0; pair < n_pairs; pair++) {
        g_assert_cmpuint(census.by_pair[pair], >=, 5);
    }
}

static void test_random(SgDevice device)
{
    check_random_hits(device, false, N_PAIRS);
}

static void test_mask(SgDevice device)
{
    check_random_hits(device, true, N_PAIRS);
}

static void test_no_jumping_pairs(SgDevice device)
{
    check_random_hits(device, false, N_ADJACENT_PAIRS);
}

static void test_counts(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(TestEvents) input = new_layers(0);
    for (const uint32_t *count = awkward_counts; *count; count++) {
        add_random_event(input, random, *count, 2);
    }
    add_random_event(input, random, 0, 2);
    run_and_check(input, device, false, N_PAIRS);
}

/* One inner hit, at azimuth 0, with as many partners as there are hits. */
static void test_counts_of_partners(SgDevice device)
{
    g_autoptr(TestEvents) input = new_layers(0);
    for (const uint32_t *count = awkward_counts; *count; count++) {
        g_autoptr(GArray) hits = new_array(sizeof(Hit));
        for (uint32_t i = 0; i <= *count; i++) {
            const Hit hit = i == 0 ? hit_at(0, 3, 0, 0) : hit_at(1, 7, 0.03 * sin(i), cos(i));
            g_array_append_val(hits, hit);
        }
        add_hits(input, hits);
    }
    g_autofree char *chain = patatrack_chain("", "\"doublets\"");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t event = 0; awkward_counts[event]; event++) {
        VIEW(SgDoublets, doublets, result, "doublets", event);
        g_assert_cmpuint(doublets.rows.count, ==, awkward_counts[event]);
        g_autofree bool *is_found = new_matrix(&doublets, awkward_counts[event] + 1);
        for (uint32_t outer = 1; outer <= awkward_counts[event]; outer++) {
            g_assert_true(is_found[outer]);
        }
    }
}

/* With so few hits, what lies behind a window in memory is the next layer's hit of the track. */
static void test_lone_track(SgDevice device)
{
    static const double azimuths[] = {-0.06, -0.04, -0.01, 0, 0.01, 0.06, 1, G_PI};
    g_autoptr(TestEvents) input = new_layers(0);
    for (size_t k = 0; k < G_N_ELEMENTS(azimuths); k++) {
        g_autoptr(GArray) hits = new_array(sizeof(Hit));
        for (uint32_t layer = 0; layer < N_BARRELS; layer++) {
            const Hit hit = hit_at(layer, layer_position(layer), azimuths[k], 0);
            g_array_append_val(hits, hit);
        }
        add_hits(input, hits);
    }
    g_autofree char *chain = patatrack_chain("", "\"doublets\"");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    /* Every two layers but the first and last are a pair. */
    static const bool expected[N_BARRELS][N_BARRELS] = {{0, 1, 1, 0}, {0, 0, 1, 1}, {0, 0, 0, 1}};
    for (uint32_t event = 0; event < G_N_ELEMENTS(azimuths); event++) {
        VIEW(SgDoublets, doublets, result, "doublets", event);
        g_autofree bool *is_found = new_matrix(&doublets, N_BARRELS);
        g_assert_cmpmem(is_found, sizeof expected, expected, sizeof expected);
    }
}

/* Events of a few tracks, so that most windows reach the first or last hit of a layer. */
static void test_sparse_events(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(TestEvents) input = new_layers(0);
    for (uint32_t event = 0; event < 40; event++) {
        g_autoptr(GArray) hits = new_array(sizeof(Hit));
        for (uint32_t track = 0; track <= event % 20; track++) {
            const Helix helix = {(event % 3 ? 0 : G_PI) + g_rand_double_range(random, -0.05, 0.02),
                                 1 / g_rand_double_range(random, -0.4, 0.4),
                                 g_rand_double_range(random, -1, 1)};
            for (uint32_t layer = 0; layer < N_BARRELS; layer++) {
                const Hit hit = helix_hit(helix, layer, 0);
                g_array_append_val(hits, hit);
            }
        }
        add_hits(input, hits);
    }
    run_and_check(input, device, false, N_PAIRS);
}

/* Two hits that lie exactly on a cut, and whether they are a doublet. */
typedef struct {
    Hit inner, outer;
    bool passes;
} Case;

static void check_cases(const char *module, const Case *cases, uint32_t n_cases, SgDevice device)
{
    g_autoptr(TestEvents) input = new_layers(0);
    for (uint32_t k = 0; k < n_cases; k++) {
        g_autoptr(GArray) hits = new_array(sizeof(Hit));
        g_array_append_val(hits, cases[k].inner);
        add_hits(input, g_array_append_val(hits, cases[k].outer));
    }
    g_autofree char *chain = patatrack_chain(module, "\"doublets\"");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t k = 0; k < n_cases; k++) {
        if (test_events_rows(result, "doublets", k) != cases[k].passes) {
            g_error("case %u should %s", k, cases[k].passes ? "pass" : "fail");
        }
    }
}

/* The first modules of some layers. */
enum { B1 = 0, B2 = 96, B3 = 320, F1 = 1184, F2 = 1296 };

static void test_on_the_cuts(SgDevice device)
{
    static const Case cases[] = {
        /* The inner z is from -20 to 20. */
        {{B1, 3, 0, 20}, {B2, 7, 0, 40}, true},
        {{B1, 3, 0, 20.000002f}, {B2, 7, 0, 40}, false},
        {{B1, 3, 0, -20}, {B2, 7, 0, -40}, true},
        {{B1, 3, 0, -20.000002f}, {B2, 7, 0, -40}, false},
        /* The line meets the beam within 12 cm. */
        {{B1, 3, 0, 12}, {B2, 7, 0, 12}, true},
        {{B1, 3, 0, 12}, {B2, 7, 0, 11.99999f}, false},
        {{B1, 0, -3, -12}, {B2, 0, -7, -12}, true},
        {{B1, 0, -3, -12}, {B2, 0, -7, -11.99999f}, false},
        /* The radius grows by at most 5 cm, and does not fall. */
        {{F1, 10, 0, 32}, {F2, 15, 0, 44}, true},
        {{F1, 10, 0, 32}, {F2, 15.000001f, 0, 44}, false},
        {{B1, 7, 0, 0}, {B2, 3, 0, 0}, false},
        /* Sizes in the barrel differ by at most 28, then 20, if both are known. */
        {{B1, 3, 0, 0, 8}, {B2, 7, 0, 0, 36}, true},
        {{B1, 3, 0, 0, 8}, {B2, 7, 0, 0, 37}, false},
        {{B2, 7, 0, 0, 28}, {B3, 11, 0, 0, 8}, true},
        {{B2, 7, 0, 0, 29}, {B3, 11, 0, 0, 8}, false},
        {{B2, 7, 0, 0, 99}, {B3, 11, 0, 0, 0}, true},
        {{B2, 7, 0, 0, -8}, {B3, 11, 0, 0, 99}, true},
        /* Towards a disk, the size is at least 36, and within 20 of 15.2 times the slope of 3. */
        {{B1, 3, 0, 14, 36}, {F1, 9, 0, 32}, true},
        {{B1, 3, 0, 14, 35}, {F1, 9, 0, 32}, false},
        {{B1, 3, 0, 14, -9}, {F1, 9, 0, 32}, true},
        {{B1, 3, 0, 14, 66}, {F1, 9, 0, 32}, true},
        {{B1, 3, 0, 14, 67}, {F1, 9, 0, 32}, false},
        {{B3, 11, 0, 26, 26}, {F1, 13, 0, 32}, true},
        {{B3, 11, 0, 26, 25}, {F1, 13, 0, 32}, false},
    };
    check_cases("", cases, G_N_ELEMENTS(cases), device);
}

/* The slope is 2, which predicts a size of 30. */
static void test_on_the_shortfalls(SgDevice device)
{
    static const Case cases[] = {
        {{B1, 3, 0, 6, 24}, {B2, 7, 0, 14, 26}, true},
        {{B1, 3, 0, 6, 23}, {B2, 7, 0, 14, 26}, false},
        {{B1, 3, 0, 6, 24}, {B2, 7, 0, 14, 25}, false},
        {{B1, 3, 0, -6, 24}, {B2, 7, 0, -14, 25}, false},
        /* Long clusters pass, and so do those of unknown size. */
        {{B1, 3, 0, -6, 200}, {B2, 7, 0, -14, 100}, true},
        {{B1, 3, 0, 6, -8}, {B2, 7, 0, 14, 0}, true},
    };
    check_cases("doublets = { pairs = ( { inner = 0; outer = 1; dphi_max = 0.05;"
                "inner_shortfall_max = 6; outer_shortfall_max = 4; } ); };",
                cases, G_N_ELEMENTS(cases), device);
}

/* Each inner hit has a window of two parts in each of nine layers, and all their hits pass. The
 * bystanders are in no window. */
static void check_many_windows(SgDevice device, uint32_t n_bystanders)
{
    enum { PER_LAYER = 40 };
    g_autoptr(TestEvents) input = new_layers(0);
    g_autoptr(GArray) hits = new_array(sizeof(Hit));
    g_autoptr(GString) module = g_string_new("doublets = { pt_min = 0; pairs = (");
    for (uint32_t layer = 0; layer < N_LAYERS; layer++) {
        for (uint32_t k = 0; k < PER_LAYER; k++) {
            const Hit hit = hit_at(layer, 3 + layer, 0.02 * sin(k), 0.1 * cos(k));
            g_array_append_val(hits, hit);
        }
        if (layer > 0) {
            g_string_append_printf(module, "{ inner = 0; outer = %u; dphi_max = 0.05; },", layer);
        }
    }
    const uint32_t n_hits = hits->len;
    for (uint32_t k = 0; k < n_bystanders; k++) {
        const Hit hit = hit_at(N_LAYERS - 1, 12, 1 + 4.0 * k / n_bystanders, 0);
        g_array_append_val(hits, hit);
    }
    add_hits(input, hits);
    g_autofree char *chain = patatrack_chain(g_string_append(module, "); };")->str, "\"doublets\"");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    VIEW(SgDoublets, doublets, result, "doublets", 0);
    g_autofree bool *is_found = new_matrix(&doublets, n_hits);
    for (uint32_t at = 0; at < n_hits * n_hits; at++) {
        g_assert_true(is_found[at] == (at / n_hits < PER_LAYER && at % n_hits >= PER_LAYER));
    }
}

/* The GPU shares out the hits of a large batch differently. */
static void test_many_windows(SgDevice device)
{
    check_many_windows(device, 0);
    check_many_windows(device, 1 << 16);
}

/* Hits on the diagonals are exactly 16384 units of azimuth apart. */
static void test_on_the_window(SgDevice device)
{
    Case cases[] = {{{B1, 2, 2}, {B2, 5, -5}},   {{B1, 2, -2}, {B2, 5, 5}},
                    {{B1, -2, 2}, {B2, -5, -5}}, {{B1, -2, -2}, {B2, -5, 5}},
                    {{B1, 2, 2}, {B2, -5, 5}},   {{B1, 2, -2}, {B2, -5, -5}}};
    for (int units = 16383; units <= 16384; units++) {
        for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
            cases[k].passes = units == 16384;
        }
        g_autofree char *module = g_strdup_printf(
            "doublets = { pt_min = 0; pairs = ( { inner = 0; outer = 1; dphi_max = %.7f; } ); };",
            units * AZIMUTH_UNIT);
        check_cases(module, cases, G_N_ELEMENTS(cases), device);
    }
}

static void test_mask_of_other_hits(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(TestEvents) input = new_layers(0);
    add_random_event(input, random, 20, 2);
    SgHitMask mask;
    test_events_add(input, "taken", &SgHitMask_schema, 19, 0, &mask);
    g_autofree char *chain = patatrack_chain("doublets = { mask = \"taken\"; };", "\"doublets\"");
    test_assert_refused(chain, input, device, SG_FAILED,
                        "has 19 rows, but needs one for each of the 20");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/doublets/random", test_random);
    test_add_on_both_devices("/doublets/mask", test_mask);
    test_add_on_both_devices("/doublets/no-jumping-pairs", test_no_jumping_pairs);
    test_add_on_both_devices("/doublets/counts", test_counts);
    test_add_on_both_devices("/doublets/counts-of-partners", test_counts_of_partners);
    test_add_on_both_devices("/doublets/lone-track", test_lone_track);
    test_add_on_both_devices("/doublets/sparse-events", test_sparse_events);
    test_add_on_both_devices("/doublets/on-the-cuts", test_on_the_cuts);
    test_add_on_both_devices("/doublets/on-the-shortfalls", test_on_the_shortfalls);
    test_add_on_both_devices("/doublets/many-windows", test_many_windows);
    test_add_on_both_devices("/doublets/on-the-window", test_on_the_window);
    test_add_on_both_devices("/doublets/mask-of-other-hits", test_mask_of_other_hits);
    return g_test_run();
}

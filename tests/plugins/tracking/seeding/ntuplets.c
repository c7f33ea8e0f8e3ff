/* The ntuplets plugin against a plain search in double precision, in jets of tracks. */
#include "tests/plugins/pixel/support.h"

typedef struct {
    uint32_t module, layer;
    double x, y, z, r;
} Point;

/* Too near to a cut for single precision to decide is DOUBTFUL. */
typedef enum { NO, DOUBTFUL, YES } Verdict;

static Verdict is_below(double value, double limit, double margin)
{
    return value < limit - margin ? YES : value > limit + margin ? NO : DOUBTFUL;
}

static Verdict aligns(Point a, Point b, Point c)
{
    const double dr = fabs(c.r - a.r), length = hypot(dr, c.z - a.z);
    const double area = fabs(a.z * (b.r - c.r) + b.z * (c.r - a.r) + c.z * (a.r - b.r));
    return is_below(0.9 * area / length, (b.layer < N_BARRELS ? 0.002 : 0.003) * dr, 1e-5);
}

static Verdict connects(Point a, Point b, Point c)
{
    const double a2 = a.r * a.r, b2 = b.r * b.r, c2 = c.r * c.r;
    const double divisor = 2 * (a.x * (b.y - c.y) + b.x * (c.y - a.y) + c.x * (a.y - b.y));
    const double x = (a2 * (b.y - c.y) + b2 * (c.y - a.y) + c2 * (a.y - b.y)) / divisor;
    const double y = (a2 * (c.x - b.x) + b2 * (a.x - c.x) + c2 * (b.x - a.x)) / divisor;
    const double radius = hypot(b.x - x, b.y - y);
    const Verdict is_stiff = is_below(1 / radius, 1 / 30.45, 1e-5);
    const Verdict is_near = is_below(fabs(hypot(x, y) - radius), a.layer == 0 ? 0.15 : 0.25, 1e-3);
    const Verdict is_straight = aligns(a, b, c);
    return MIN(is_straight, MIN(is_stiff, is_near));
}

static double dot_from(Point origin, Point a, Point b)
{
    return (a.x - origin.x) * (b.x - origin.x) + (a.y - origin.y) * (b.y - origin.y) +
           (a.z - origin.z) * (b.z - origin.z);
}

/* Whether the doublet from `rival` to `outer` is parallel to that from `own`, and shorter. */
static Verdict shadows(Point rival, Point own, Point outer)
{
    const double own2 = dot_from(outer, own, own), rival2 = dot_from(outer, rival, rival);
    const double sine2 = 1 - pow(dot_from(outer, own, rival), 2) / (own2 * rival2);
    const Verdict is_parallel = is_below(sine2, 1e-5, 1e-6);
    const Verdict is_shorter = is_below(rival2 / own2, 1, 1e-5);
    return rival.module == own.module ? NO : MIN(is_parallel, is_shorter);
}

/* ---- Events ---- */

static bool pair_starts(uint32_t inner, uint32_t outer)
{
    static const uint32_t outers[N_LAYERS] = {
        [0] = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 5 | 1 << 7 | 1 << 8,
        [1] = 1 << 2 | 1 << 3 | 1 << 4 | 1 << 7,
        [4] = 1 << 5 | 1 << 6,
        [7] = 1 << 8 | 1 << 9,
    };
    return outers[inner] >> outer & 1;
}

static void add_track(GArray *hits, GRand *random, Helix helix)
{
    for (uint32_t crossing = 0; crossing < 2 * N_LAYERS; crossing++) {
        const uint32_t layer = crossing / 2;
        const bool is_overlap = crossing % 2;
        Hit hit = helix_hit(helix, layer, is_overlap ? 0.4 : 0);
        const bool is_ahead = layer < N_BARRELS || layer_position(layer) * helix.cot > 0;
        const bool is_inside = layer < N_BARRELS
                                   ? fabsf(hit.z) < 27
                                   : fabs(layer_position(layer) - helix.z0) < 16 * fabs(helix.cot);
        if (is_ahead && is_inside && g_rand_double(random) < (is_overlap ? 0.25 : 0.9)) {
            hit.module ^= is_overlap && g_rand_double(random) < 0.8;
            hit.x += (float)g_rand_double_range(random, -0.006, 0.006);
            hit.y += (float)g_rand_double_range(random, -0.006, 0.006);
            hit.z += (float)g_rand_double_range(random, -0.012, 0.012);
            g_array_append_val(hits, hit);
        }
    }
}

/* The tracks of a jet are so alike that many triplets mix their hits. */
static GArray *new_jets(GRand *random, uint32_t n_jets)
{
    GArray *hits = new_array(sizeof(Hit));
    for (uint32_t jet = 0; jet < n_jets; jet++) {
        const double phi = g_rand_double_range(random, -G_PI, G_PI);
        const double cot = sinh(g_rand_double_range(random, -2.5, 2.5));
        const double z0 = g_rand_double_range(random, -8, 8);
        for (uint32_t track = 0; track < 3; track++) {
            add_track(hits, random,
                      (Helix){phi + g_rand_double_range(random, -0.02, 0.02),
                              1 / g_rand_double_range(random, -3.3, 3.3),
                              cot + g_rand_double_range(random, -0.01, 0.01), z0});
        }
    }
    shuffle(hits, random);
    return hits;
}

static Point point_of(const GArray *hits, uint32_t index)
{
    const Hit hit = g_array_index(hits, Hit, index);
    return (Point){hit.module, layer_of_module(hit.module),        hit.x, hit.y,
                   hit.z,      hypot((double)hit.x, (double)hit.y)};
}

static bool raises_doubt(const GArray *hits, Doublet a, Doublet b)
{
    if (a.outer != b.inner && a.outer != b.outer) {
        return false;
    }
    const Point inner = point_of(hits, a.inner), outer = point_of(hits, a.outer);
    return DOUBTFUL == (a.outer == b.inner ? connects(inner, outer, point_of(hits, b.outer))
                                           : shadows(point_of(hits, b.inner), inner, outer));
}

/* Pairs hits loosely, but leaves out doublets that would make any verdict doubtful. */
static GArray *new_doublets(const GArray *hits)
{
    GArray *doublets = new_array(sizeof(Doublet));
    for (uint32_t at = 0; at < hits->len * hits->len; at++) {
        const Doublet pair = {at / hits->len, at % hits->len};
        const Point a = point_of(hits, pair.inner), b = point_of(hits, pair.outer);
        bool is_kept = a.layer < b.layer && b.r > a.r + 0.8 &&
                       a.x * b.x + a.y * b.y > 0.98 * a.r * b.r &&
                       fabs(a.z * b.r - a.r * b.z) < 9 * (b.r - a.r);
        for (uint32_t d = 0; is_kept && d < doublets->len; d++) {
            const Doublet other = g_array_index(doublets, Doublet, d);
            is_kept = !raises_doubt(hits, pair, other) && !raises_doubt(hits, other, pair);
        }
        g_array_append_vals(doublets, &pair, is_kept);
    }
    return doublets;
}

/* ---- The plain search ---- */

typedef struct {
    uint32_t hits_min;
    bool early_fishbone, late_fishbone;
} Settings;

typedef struct {
    Doublet hits;
    bool competes; /* in the next fishbone */
    bool is_killed;
    uint32_t longest;
} Cell;

typedef struct {
    uint32_t n_cells, cells[N_LAYERS];
} Path;

typedef struct {
    const GArray *hits;
    Cell *cells;
    uint32_t n_cells;
    GArray *paths;
} Search;

static bool cells_connect(const Search *search, uint32_t from, uint32_t to)
{
    const Doublet a = search->cells[from].hits, b = search->cells[to].hits;
    return a.outer == b.inner &&
           connects(point_of(search->hits, a.inner), point_of(search->hits, a.outer),
                    point_of(search->hits, b.outer)) == YES;
}

static void fishbone(const Search *search)
{
    const Cell *end = search->cells + search->n_cells;
    for (Cell *own = search->cells; own < end; own++) {
        for (const Cell *rival = search->cells; own->competes && rival < end; rival++) {
            own->is_killed |= rival->competes && rival->hits.outer == own->hits.outer &&
                              shadows(point_of(search->hits, rival->hits.inner),
                                      point_of(search->hits, own->hits.inner),
                                      point_of(search->hits, own->hits.outer)) == YES;
        }
    }
}

static void extend(const Search *search, Path path, uint32_t cell, uint32_t hits_min)
{
    path.cells[path.n_cells++] = cell;
    bool goes_on = false;
    for (uint32_t next = 0; next < search->n_cells; next++) {
        if (!search->cells[next].is_killed && cells_connect(search, cell, next)) {
            extend(search, path, next, hits_min);
            goes_on = true;
        }
    }
    if (!goes_on && path.n_cells + 1 >= hits_min) {
        g_array_append_val(search->paths, path);
        for (uint32_t k = 0; k < path.n_cells; k++) {
            Cell *member = &search->cells[path.cells[k]];
            member->longest = MAX(member->longest, path.n_cells);
        }
    }
}

static void find_paths(const Search *search, Settings settings)
{
    Cell *cells = search->cells;
    for (uint32_t from = 0; settings.early_fishbone && from < search->n_cells; from++) {
        for (uint32_t to = 0; to < search->n_cells; to++) {
            if (cells_connect(search, from, to)) {
                cells[from].competes = cells[to].competes = true;
            }
        }
    }
    fishbone(search);
    for (uint32_t c = 0; c < search->n_cells; c++) {
        if (!cells[c].is_killed && pair_starts(point_of(search->hits, cells[c].hits.inner).layer,
                                               point_of(search->hits, cells[c].hits.outer).layer)) {
            extend(search, (Path){0}, c, settings.hits_min);
        }
    }
    for (uint32_t c = 0; c < search->n_cells; c++) {
        cells[c].competes = settings.late_fishbone && cells[c].longest > 0;
    }
    fishbone(search);
}

/* Returns how many are no duplicates. */
static uint32_t check_event(const GArray *hits, const GArray *doublets, Settings settings,
                            const SgNtuplets *found)
{
    g_autofree Cell *cells = g_new0(Cell, doublets->len + 1);
    for (uint32_t c = 0; c < doublets->len; c++) {
        cells[c].hits = g_array_index(doublets, Doublet, c);
    }
    g_autoptr(GArray) paths = new_array(sizeof(Path));
    find_paths(&(Search){hits, cells, doublets->len, paths}, settings);
    g_assert_cmpuint(found->rows.count, ==, paths->len);
    uint32_t n_clean = 0;
    for (uint32_t row = 0; row < paths->len; row++) {
        const Path path = g_array_index(paths, Path, row);
        g_assert_cmpuint(found->n_hits[row], ==, path.n_cells + 1);
        bool is_duplicate = false;
        for (uint32_t k = 0; k < path.n_cells; k++) {
            const Cell *cell = &cells[path.cells[k]];
            g_assert_cmpuint(found->hits[found->first_item[row] + k], ==, cell->hits.inner);
            g_assert_cmpuint(found->hits[found->first_item[row] + k + 1], ==, cell->hits.outer);
            is_duplicate |= cell->is_killed || cell->longest > path.n_cells;
        }
        g_assert_cmpuint(found->duplicate[row], ==, is_duplicate);
        n_clean += !is_duplicate;
    }
    return n_clean;
}

static void check_settings(SgDevice device, Settings settings)
{
    static const uint32_t n_jets[] = {1, 40, 0, 2, 8};
    GArray *hits[G_N_ELEMENTS(n_jets)], *doublets[G_N_ELEMENTS(n_jets)];
    g_autoptr(GRand) random = g_rand_new_with_seed(settings.hits_min);
    g_autoptr(TestEvents) input = new_layers(0);
    for (uint32_t event = 0; event < G_N_ELEMENTS(n_jets); event++) {
        add_hits(input, hits[event] = new_jets(random, n_jets[event]));
        add_doublets(input, doublets[event] = new_doublets(hits[event]));
    }
    g_autofree char *text = g_strdup_printf(
        "hits_min = %u; early_fishbone = %s; late_fishbone = %s;", settings.hits_min,
        settings.early_fishbone ? "true" : "false", settings.late_fishbone ? "true" : "false");
    g_autofree char *chain = automaton_chain(text);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    uint32_t n_clean = 0;
    for (uint32_t event = 0; event < G_N_ELEMENTS(n_jets); event++) {
        VIEW(SgNtuplets, found, result, "ntuplets", event);
        n_clean += check_event(hits[event], doublets[event], settings, &found);
        g_array_unref(hits[event]);
        g_array_unref(doublets[event]);
    }
    g_assert_cmpuint(n_clean, >, settings.hits_min < 5 ? 100 : 3);
}

static void test_defaults(SgDevice device)
{
    check_settings(device, (Settings){3, .early_fishbone = true});
}

static void test_hits_min(SgDevice device)
{
    check_settings(device, (Settings){4, .early_fishbone = true});
    check_settings(device, (Settings){5});
}

static void test_no_fishbone(SgDevice device)
{
    check_settings(device, (Settings){3});
}

static void test_late_fishbone(SgDevice device)
{
    check_settings(device, (Settings){3, .late_fishbone = true});
    check_settings(device, (Settings){4, .late_fishbone = true});
}

static void test_both_fishbones(SgDevice device)
{
    check_settings(device, (Settings){3, .early_fishbone = true, .late_fishbone = true});
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/ntuplets/defaults", test_defaults);
    test_add_on_both_devices("/ntuplets/hits-min", test_hits_min);
    test_add_on_both_devices("/ntuplets/no-fishbone", test_no_fishbone);
    test_add_on_both_devices("/ntuplets/late-fishbone", test_late_fishbone);
    test_add_on_both_devices("/ntuplets/both-fishbones", test_both_fishbones);
    return g_test_run();
}

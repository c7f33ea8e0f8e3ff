/* The clusters plugin against a flood fill, in modules of every density. */
#include "support.h"

static const char chain[] = "modules = { clusters = { plugin = \"clusters\"; }; };"
                            "keep = [ \"clusters\", \"clusters.members\" ];";

typedef struct {
    uint32_t n_pixels;
    uint64_t charge;
    int32_t cluster; /* its row in the product; -1 if it is cut */
    bool is_reached;
} Cell;

typedef Cell Grid[N_COLUMNS][N_ROWS];

/* Returns the Pixels that are connected to `seed`, with each one's summed charge. */
static GArray *flood(Grid grid, Pixel seed)
{
    GArray *reached = new_array(sizeof(Pixel));
    grid[seed.column][seed.row].is_reached = true;
    g_array_append_val(reached, seed);
    for (uint32_t next = 0; next < reached->len; next++) {
        const Pixel from = g_array_index(reached, Pixel, next);
        for (uint32_t k = 0; k < 9; k++) {
            const uint32_t row = from.row + k % 3 - 1, column = from.column + k / 3 - 1;
            Cell *cell = row < N_ROWS && column < N_COLUMNS ? &grid[column][row] : NULL;
            if (cell && cell->n_pixels > 0 && !cell->is_reached) {
                cell->is_reached = true;
                APPEND(reached, Pixel, seed.module, row, column, (uint32_t)cell->charge);
            }
        }
    }
    return reached;
}

static void check_edges(const SgClusters *found, uint32_t row, const GArray *pixels)
{
    uint32_t by_row[N_ROWS] = {0}, by_column[N_COLUMNS] = {0};
    Pixel low = g_array_index(pixels, Pixel, 0), high = low;
    for (uint32_t i = 0; i < pixels->len; i++) {
        const Pixel pixel = g_array_index(pixels, Pixel, i);
        by_row[pixel.row] += pixel.charge;
        by_column[pixel.column] += pixel.charge;
        low.row = MIN(low.row, pixel.row);
        high.row = MAX(high.row, pixel.row);
        high.column = MAX(high.column, pixel.column);
    }
    g_assert_cmpuint(found->module[row], ==, low.module);
    g_assert_cmpuint(found->row_min[row], ==, low.row);
    g_assert_cmpuint(found->row_max[row], ==, high.row);
    g_assert_cmpuint(found->column_min[row], ==, low.column);
    g_assert_cmpuint(found->column_max[row], ==, high.column);
    g_assert_cmpuint(found->charge_row_min[row], ==, by_row[low.row]);
    g_assert_cmpuint(found->charge_row_max[row], ==, by_row[high.row]);
    g_assert_cmpuint(found->charge_column_min[row], ==, by_column[low.column]);
    g_assert_cmpuint(found->charge_column_max[row], ==, by_column[high.column]);
}

/* Returns whether the cluster around `seed` passes the charge cut, and so must be `row`. */
static bool check_cluster(Grid grid, Pixel seed, const SgClusters *found, uint32_t row)
{
    g_autoptr(GArray) reached = flood(grid, seed);
    const Pixel *pixels = (const Pixel *)reached->data;
    uint64_t charge = 0, n_pixels = 0;
    for (uint32_t i = 0; i < reached->len; i++) {
        charge += pixels[i].charge;
        n_pixels += grid[pixels[i].column][pixels[i].row].n_pixels;
    }
    const bool is_kept = charge > (seed.module == 0 ? 2000 : 4000);
    for (uint32_t i = 0; i < reached->len; i++) {
        grid[pixels[i].column][pixels[i].row].cluster = is_kept ? (int32_t)row : -1;
    }
    if (is_kept) {
        g_assert_cmpuint(row, <, found->rows.count);
        g_assert_cmpuint(found->n_pixels[row], ==, n_pixels);
        g_assert_cmpuint(found->charge[row], ==, MIN(charge, UINT32_MAX));
        check_edges(found, row, reached);
    }
    return is_kept;
}

static void check_event(const TestEvents *input, const TestEvents *result, uint32_t event)
{
    VIEW(SgDigis, digis, input, "digis", event);
    VIEW(SgClusters, found, result, "clusters", event);
    VIEW(SgClusterMembers, members, result, "clusters.members", event);
    g_autofree Grid *grids = g_new0(Grid, N_SENSORS);
    for (uint32_t i = 0; i < digis.rows.count; i++) {
        Cell *cell = &grids[digis.module[i]][digis.column[i]][digis.row[i]];
        cell->n_pixels++;
        cell->charge += digis.charge[i];
    }
    uint32_t n_clusters = 0;
    for (uint32_t at = 0; at < N_SENSORS * N_COLUMNS * N_ROWS; at++) {
        Pixel seed = {at / N_ROWS / N_COLUMNS, at % N_ROWS, at / N_ROWS % N_COLUMNS};
        const Cell *cell = &grids[seed.module][seed.column][seed.row];
        if (cell->n_pixels > 0 && !cell->is_reached) {
            seed.charge = (uint32_t)cell->charge;
            n_clusters += check_cluster(grids[seed.module], seed, &found, n_clusters);
        }
    }
    g_assert_cmpuint(found.rows.count, ==, n_clusters);
    g_assert_cmpuint(members.rows.count, ==, digis.rows.count);
    for (uint32_t i = 0; i < digis.rows.count; i++) {
        g_assert_cmpint(members.cluster[i], ==,
                        grids[digis.module[i]][digis.column[i]][digis.row[i]].cluster);
    }
}

static TestEvents *run_and_check(const TestEvents *input, SgDevice device)
{
    TestEvents *result = test_run(chain, input, device);
    for (uint32_t event = 0; event < test_events_count(input); event++) {
        check_event(input, result, event);
    }
    return result;
}

/* Runs the pixels as they are and shuffled. Returns the result, with the first as event 0. */
static TestEvents *run_in_two_orders(GArray *pixels, SgDevice device, uint32_t n_clusters)
{
    g_autoptr(TestEvents) input = new_sensors();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    add_digis(input, pixels);
    shuffle(pixels, random);
    add_digis(input, pixels);
    TestEvents *result = run_and_check(input, device);
    g_assert_cmpuint(test_events_rows(result, "clusters", 0), ==, n_clusters);
    return result;
}

/* The pixels of module 1 that are in a shape, by column and then row. */
static GArray *draw(bool (*contains)(int row, int column))
{
    GArray *pixels = new_array(sizeof(Pixel));
    for (uint32_t at = 0; at < N_COLUMNS * N_ROWS; at++) {
        if (contains((int)(at % N_ROWS), (int)(at / N_ROWS))) {
            APPEND(pixels, Pixel, 1, at % N_ROWS, at / N_ROWS, 4001 + at % 997);
        }
    }
    return pixels;
}

static void check_shape(bool (*contains)(int row, int column), SgDevice device, uint32_t n_pixels,
                        uint32_t n_clusters)
{
    g_autoptr(GArray) pixels = draw(contains);
    g_assert_cmpuint(pixels->len, ==, n_pixels);
    test_events_free(run_in_two_orders(pixels, device, n_clusters));
}

static bool in_squares(int row, int column)
{
    return row < 120 && column < 150 && row % 3 < 2 && column % 3 < 2;
}

static void test_8000_pixels(SgDevice device)
{
    check_shape(in_squares, device, 8000, 2000);
}

static bool in_dots(int row, int column)
{
    return row < 40 && column < 110 && row % 2 == 0 && column % 2 == 0;
}

static void test_1100_clusters(SgDevice device)
{
    check_shape(in_dots, device, 1100, 1100);
}

/* The teeth meet only in the last column. */
static bool in_comb(int row, int column)
{
    return row < 100 && (column < 398 ? row % 2 == 0 : column == 398);
}

static void test_comb(SgDevice device)
{
    check_shape(in_comb, device, 20000, 1);
}

/* Pixels that touch only by their corners. */
static bool in_checkerboard(int row, int column)
{
    return column < 60 && (row + column) % 2 == 0;
}

static void test_checkerboard(SgDevice device)
{
    check_shape(in_checkerboard, device, 4800, 1);
}

/* A line of 20,000 pixels that winds inwards, so its two ends are as far apart as can be. */
static void test_spiral(SgDevice device)
{
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    uint32_t row = 0, column = 0;
    for (uint32_t side = 0; pixels->len < 20000; side++) {
        const uint32_t inset = side == 0 ? 0 : (side - 1) / 2 * 2;
        const uint32_t step = side % 4 < 2 ? 1 : UINT32_MAX;
        for (uint32_t left = (side % 2 ? N_ROWS : N_COLUMNS) - 1 - inset;
             left > 0 && pixels->len < 20000; left--) {
            APPEND(pixels, Pixel, 2, row, column, 100 + left);
            *(side % 2 ? &row : &column) += step;
        }
    }
    test_events_free(run_in_two_orders(pixels, device, 1));
}

/* Their charge does not fit in 32 bits. */
static void test_every_pixel(SgDevice device)
{
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    for (uint32_t at = 0; at < N_COLUMNS * N_ROWS; at++) {
        APPEND(pixels, Pixel, 0, at % N_ROWS, at / N_ROWS, UINT16_MAX);
    }
    APPEND(pixels, Pixel, 1, 0, 0, 5000);
    g_autoptr(TestEvents) result = run_in_two_orders(pixels, device, 2);
    VIEW(SgClusters, found, result, "clusters", 0);
    g_assert_cmpuint(found.n_pixels[0], ==, 66560);
    g_assert_cmpuint(found.charge[0], ==, UINT32_MAX);
    g_assert_cmpuint(found.charge_row_max[0], ==, 416 * 65535);
}

/* Lights a share of a module's last columns, and some pixels twice. */
static void sprinkle(GArray *pixels, GRand *random, uint32_t module, uint32_t n_columns,
                     double share)
{
    for (uint32_t at = (N_COLUMNS - n_columns) * N_ROWS; at < N_COLUMNS * N_ROWS; at++) {
        for (bool fires = g_rand_double(random) < share; fires;
             fires = g_rand_double(random) < 0.03) {
            APPEND(pixels, Pixel, module, at % N_ROWS, at / N_ROWS,
                   (uint32_t)g_rand_int_range(random, 100, 5000));
        }
    }
}

/* Near a share of 0.41, clusters begin to span the module, and are at their most tangled. */
static void test_random(SgDevice device)
{
    static const double shares[] = {0.004, 0.03, 0.15, 0.41, 0.7};
    static const uint32_t widths[N_SENSORS] = {3, 70, 1, 12};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(TestEvents) input = new_sensors();
    for (size_t k = 0; k < G_N_ELEMENTS(shares); k++) {
        g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
        for (uint32_t module = 0; module < N_SENSORS; module++) {
            sprinkle(pixels, random, module, shares[k] < 0.01 ? N_COLUMNS : widths[module],
                     shares[k]);
        }
        add_digis(input, pixels);
        shuffle(pixels, random);
        add_digis(input, pixels);
    }
    test_events_free(run_and_check(input, device));
}

static void test_counts(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(TestEvents) input = new_sensors();
    for (const uint32_t *count = awkward_counts; *count; count++) {
        g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
        sprinkle(pixels, random, *count % N_SENSORS, 20, 0.3);
        g_assert_cmpuint(pixels->len, >, *count);
        add_digis(input, g_array_set_size(pixels, *count));
    }
    test_events_next(input);
    test_events_free(run_and_check(input, device));
}

static void test_repeated_pixel(SgDevice device)
{
    static const uint32_t repeats[] = {2, 3, 12, 5000};
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    for (uint32_t module = 0; module < N_SENSORS; module++) {
        for (uint32_t k = 0; k < repeats[module]; k++) {
            APPEND(pixels, Pixel, module, 20, 30, 1500);
        }
        APPEND(pixels, Pixel, module, 21, 31, 700);
    }
    g_autoptr(TestEvents) result = run_in_two_orders(pixels, device, N_SENSORS);
    VIEW(SgClusters, found, result, "clusters", 0);
    for (uint32_t k = 0; k < N_SENSORS; k++) {
        g_assert_cmpuint(found.n_pixels[k], ==, repeats[k] + 1);
        g_assert_cmpuint(found.charge[k], ==, 1500 * repeats[k] + 700);
        g_assert_cmpuint(found.charge_column_min[k], ==, 1500 * repeats[k]);
    }
}

/* Pixels that would be neighbours if rows ran on into columns, or columns into modules. */
static void test_borders(SgDevice device)
{
    static const Pixel apart[] = {{0, 159, 7, 5000},  {0, 0, 8, 5000},    {0, 159, 415, 5000},
                                  {1, 0, 0, 5000},    {1, 159, 0, 5000},  {1, 80, 200, 5000},
                                  {2, 80, 200, 5000}, {2, 80, 202, 5000}, {2, 82, 202, 5000},
                                  {3, 82, 203, 5000}};
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    g_array_append_vals(pixels, apart, G_N_ELEMENTS(apart));
    test_events_free(run_in_two_orders(pixels, device, G_N_ELEMENTS(apart)));
}

static void test_charge_on_threshold(SgDevice device)
{
    static const Pixel given[] = {{0, 1, 1, 2000}, {0, 5, 5, 2001}, {1, 1, 1, 2001},
                                  {1, 5, 5, 1000}, {1, 6, 6, 3000}, {1, 9, 9, 4001}};
    static const int32_t expected[] = {-1, 0, -1, -1, -1, 1};
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    g_array_append_vals(pixels, given, G_N_ELEMENTS(given));
    g_autoptr(TestEvents) result = run_in_two_orders(pixels, device, 2);
    VIEW(SgClusterMembers, members, result, "clusters.members", 0);
    g_assert_cmpmem(members.cluster, members.rows.count * sizeof(int32_t), expected,
                    sizeof expected);
}

static void test_without_members(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(TestEvents) input = new_sensors();
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    sprinkle(pixels, random, 0, 50, 0.05);
    sprinkle(pixels, random, 3, 80, 0.4);
    add_digis(input, pixels);
    g_autoptr(TestEvents) expected = run_and_check(input, SG_DEVICE_CPU);
    g_autoptr(TestEvents) found =
        test_run("modules = { clusters = { plugin = \"clusters\"; }; }; keep = [ \"clusters\" ];",
                 input, device);
    test_assert_same_product(found, 0, expected, 0, "clusters");
}

static void test_pixel_outside(SgDevice device)
{
    static const Pixel outside[] = {
        {1, N_ROWS, 5, 5000}, {1, 5, N_COLUMNS, 5000}, {3, UINT16_MAX, UINT16_MAX, 5000}};
    for (size_t k = 0; k < G_N_ELEMENTS(outside); k++) {
        g_autoptr(TestEvents) input = new_sensors();
        g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
        APPEND(pixels, Pixel, 1, 1, 1, 5000);
        add_digis(input, g_array_append_val(pixels, outside[k]));
        test_assert_refused(chain, input, device, SG_FAILED,
                            "a digi lies outside the pixels of its module");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/clusters/8000-pixels", test_8000_pixels);
    test_add_on_both_devices("/clusters/1100-clusters", test_1100_clusters);
    test_add_on_both_devices("/clusters/comb", test_comb);
    test_add_on_both_devices("/clusters/checkerboard", test_checkerboard);
    test_add_on_both_devices("/clusters/spiral", test_spiral);
    test_add_on_both_devices("/clusters/every-pixel", test_every_pixel);
    test_add_on_both_devices("/clusters/random", test_random);
    test_add_on_both_devices("/clusters/counts", test_counts);
    test_add_on_both_devices("/clusters/repeated-pixel", test_repeated_pixel);
    test_add_on_both_devices("/clusters/borders", test_borders);
    test_add_on_both_devices("/clusters/charge-on-threshold", test_charge_on_threshold);
    test_add_on_both_devices("/clusters/without-members", test_without_members);
    test_add_on_both_devices("/clusters/pixel-outside", test_pixel_outside);
    return g_test_run();
}

/* The rechits plugin against worked examples, and the formulas in double precision. */
#include "support.h"

typedef struct {
    double local_x, local_y, error_x, error_y;
    int size_x, size_y;
} Measurement;

static void check_hit(const SgHits *hits, uint32_t row, uint32_t module, Measurement expected)
{
    g_assert_cmpuint(hits->module[row], ==, module);
    assert_near(hits->local_x[row], expected.local_x, 1e-6);
    assert_near(hits->local_y[row], expected.local_y, 1e-6);
    assert_near(sqrtf(hits->var_x[row]), expected.error_x, 1e-8);
    assert_near(sqrtf(hits->var_y[row]), expected.error_y, 1e-8);
    g_assert_cmpint(hits->size_x[row], ==, expected.size_x);
    g_assert_cmpint(hits->size_y[row], ==, expected.size_y);
}

/* Each case is a cluster of one or two pixels in module 0, whose Lorentz shift is (-0.004, 0.001)
 * and which spans 1.62 by 6.48 cm. */
static void test_worked_examples(SgDevice device)
{
    static const struct {
        Pixel pixels[2];
        Measurement hit;
    } cases[] = {
        /* The corners: the outermost columns are big, and the outermost rows are not. */
        {{{0, 0, 0, 9000}}, {-0.809, -3.224, 0.005, 0.0085, -8, -16}},
        {{{0, 159, 0, 9000}}, {0.801, -3.224, 0.005, 0.0085, -8, -16}},
        {{{0, 0, 415, 9000}}, {-0.809, 3.226, 0.005, 0.0085, -8, -16}},
        {{{0, 159, 415, 9000}}, {0.801, 3.226, 0.005, 0.0085, -8, -16}},
        /* Next to them, normal pixels. */
        {{{0, 1, 1, 9000}}, {-0.799, -3.2015, 0.002, 0.006, 8, 8}},
        {{{0, 158, 414, 9000}}, {0.791, 3.2035, 0.002, 0.006, 8, 8}},
        /* The big pixels around the centre, alone and together. */
        {{{0, 79, 207, 9000}}, {-0.014, -0.014, 0.003, 0.007, 16, 16}},
        {{{0, 80, 208, 9000}}, {0.006, 0.016, 0.003, 0.007, 16, 16}},
        {{{0, 79, 207, 4000}, {0, 80, 208, 4000}}, {-0.004, 0.001, 0.001, 0.004, 32, 32}},
        /* Far along z, a track crosses more than a pitch, which the charges share 1 to 3. */
        {{{0, 1, 1, 1000}, {0, 1, 2, 3000}}, {-0.799, -3.19025, 0.002, 0.004, 8, 12}},
        /* One pixel twice weighs double. */
        {{{0, 1, 1, 1500}, {0, 1, 1, 1500}}, {-0.799, -3.2015, 0.002, 0.006, 8, 8}},
    };
    g_autoptr(TestEvents) input = new_sensors();
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
        g_array_append_vals(pixels, cases[k].pixels, cases[k].pixels[1].charge ? 2 : 1);
        add_digis(input, pixels);
    }
    g_autofree char *chain = patatrack_chain("", "\"hits\"");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        VIEW(SgHits, hits, result, "hits", k);
        g_assert_cmpuint(hits.rows.count, ==, 1);
        check_hit(&hits, 0, 0, cases[k].hit);
        g_assert_cmpuint(hits.charge[0], ==, cases[k].pixels[0].charge + cases[k].pixels[1].charge);
        assert_near(hits.x[0], 2.75, 1e-6);
        assert_near(hits.y[0], cases[k].hit.local_x + 0.5, 1e-6);
        assert_near(hits.z[0], cases[k].hit.local_y - 1, 1e-6);
    }
}

static int row_edge(int row)
{
    return row + (row >= 80) + (row >= 81);
}

static int column_edge(int column)
{
    return column + 2 * (column / 52) + (column % 52 > 0);
}

typedef struct {
    int (*edge)(int pixel);
    int last;
    double pitch, shift, drift;
    double errors[4]; /* of several pixels, one, one big one, and at the border */
} Axis;

static const Axis x_axis = {row_edge, 159, 0.010, -0.004, -0.008, {0.001, 0.002, 0.003, 0.005}};
static const Axis y_axis = {column_edge, 415, 0.015, 0.001, 0.002, {0.004, 0.006, 0.007, 0.0085}};

typedef struct {
    int low, high;
    int low_charge, high_charge;
} Span;

static int width(const Axis *axis, int pixel)
{
    return axis->edge(pixel + 1) - axis->edge(pixel);
}

static double position(const Axis *axis, Span span, double origin, double origin_z)
{
    const double middle =
        axis->edge(span.low + 1) + axis->edge(span.high) - axis->edge(axis->last + 1);
    const double centre = axis->shift + axis->pitch * middle / 2;
    const double spread = fabs(0.0285 * (origin - centre) / origin_z - axis->drift);
    const double extent = span.high == span.low + 1 && spread <= axis->pitch
                              ? spread
                              : axis->pitch * (width(axis, span.low) + width(axis, span.high)) / 2;
    return centre +
           extent / 2 * (span.high_charge - span.low_charge) / (span.high_charge + span.low_charge);
}

static bool touches_border(const Axis *axis, Span span)
{
    return span.low == 0 || span.high == axis->last;
}

static double error_of(const Axis *axis, Span span)
{
    const int inside = span.high > span.low ? 0 : width(axis, span.low);
    return axis->errors[touches_border(axis, span) ? 3 : inside];
}

static int size_of(const Axis *axis, Span span)
{
    const int size =
        8 * (axis->edge(span.high + 1) - axis->edge(span.low)) -
        8 * ABS(span.low_charge - span.high_charge) / (span.low_charge + span.high_charge);
    return MIN(size, 1023) * (touches_border(axis, span) ? -1 : 1);
}

static Span random_span(GRand *random, const Axis *axis)
{
    const int low = g_rand_int_range(random, 0, axis->last + 1);
    const int length = g_rand_int_range(random, 0, g_rand_double(random) < 0.1 ? 300 : 3);
    Span span = {low, MIN(low + length, axis->last), g_rand_int_range(random, 100, 60000)};
    span.high_charge = span.high > low ? g_rand_int_range(random, 100, 60000) : span.low_charge;
    return span;
}

static void add_random_clusters(TestEvents *input, GRand *random, uint32_t count)
{
    SgClusters clusters;
    test_events_next(input);
    test_events_add(input, "clusters", &SgClusters_schema, count, 0, &clusters);
    for (uint32_t i = 0; i < count; i++) {
        const Span x = random_span(random, &x_axis), y = random_span(random, &y_axis);
        clusters.module[i] = i * N_SENSORS / count;
        clusters.charge[i] = g_rand_int(random);
        clusters.row_min[i] = (uint16_t)x.low;
        clusters.row_max[i] = (uint16_t)x.high;
        clusters.column_min[i] = (uint16_t)y.low;
        clusters.column_max[i] = (uint16_t)y.high;
        clusters.charge_row_min[i] = (uint32_t)x.low_charge;
        clusters.charge_row_max[i] = (uint32_t)x.high_charge;
        clusters.charge_column_min[i] = (uint32_t)y.low_charge;
        clusters.charge_column_max[i] = (uint32_t)y.high_charge;
    }
}

static Measurement measure(const SgClusters *clusters, uint32_t i)
{
    const double centre_x = 3 + 4 * clusters->module[i], centre_z = 6 * clusters->module[i];
    const Span x = {clusters->row_min[i], clusters->row_max[i], (int)clusters->charge_row_min[i],
                    (int)clusters->charge_row_max[i]};
    const Span y = {clusters->column_min[i], clusters->column_max[i],
                    (int)clusters->charge_column_min[i], (int)clusters->charge_column_max[i]};
    return (Measurement){position(&x_axis, x, 0, -centre_x),
                         position(&y_axis, y, -centre_z, -centre_x),
                         error_of(&x_axis, x),
                         error_of(&y_axis, y),
                         size_of(&x_axis, x),
                         size_of(&y_axis, y)};
}

/* Turns the modules so that u = (2, 2, 1) / 3 and v = (-2, 1, 2) / 3. */
static void tilt_modules(TestEvents *input)
{
    VIEW(SgGeometry, geometry, input, "geometry", 0);
    for (uint32_t m = 0; m < N_SENSORS; m++) {
        geometry.u_x[m] = geometry.u_y[m] = geometry.v_z[m] = 2.0f / 3;
        geometry.u_z[m] = geometry.v_y[m] = 1.0f / 3;
        geometry.v_x[m] = -2.0f / 3;
    }
}

static void test_random(SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(TestEvents) input = new_sensors();
    tilt_modules(input);
    for (const uint32_t *count = awkward_counts; *count; count++) {
        add_random_clusters(input, random, *count);
    }
    add_random_clusters(input, random, 0);
    add_random_clusters(input, random, 10000);
    g_autofree char *chain = patatrack_chain("", "\"hits\"");
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t event = 0; event < test_events_count(input); event++) {
        VIEW(SgClusters, clusters, input, "clusters", event);
        VIEW(SgHits, hits, result, "hits", event);
        g_assert_cmpuint(hits.rows.count, ==, clusters.rows.count);
        for (uint32_t i = 0; i < hits.rows.count; i++) {
            const uint32_t m = clusters.module[i];
            const Measurement expected = measure(&clusters, i);
            const double a = expected.local_x / 3, b = expected.local_y / 3;
            check_hit(&hits, i, m, expected);
            g_assert_cmpuint(hits.charge[i], ==, clusters.charge[i]);
            assert_near(hits.x[i], 2.75 + 4 * m + 2 * a - 2 * b, 4e-6);
            assert_near(hits.y[i], 0.5 + 2 * a + b, 4e-6);
            assert_near(hits.z[i], -1.0 + 6 * m + a + 2 * b, 4e-6);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/rechits/worked-examples", test_worked_examples);
    test_add_on_both_devices("/rechits/random", test_random);
    return g_test_run();
}

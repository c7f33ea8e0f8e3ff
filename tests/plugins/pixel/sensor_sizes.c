/* The clusters plugin on many modules, and on sensors of every shape. Each cluster is a short line
 * of pixels, away from the others, so the result is known beforehand. */
#include "support.h"

static const char chain[] = "modules = { clusters = { plugin = \"clusters\"; }; };"
                            "keep = [ \"clusters\", \"clusters.members\" ];";

typedef struct {
    uint32_t n_modules, n_rows, n_columns;
    uint32_t most_lines; /* in a module */
} Detector;

static TestEvents *new_detector(Detector detector)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    SgPixelSensors sensors;
    test_events_add(events, "geometry", &SgGeometry_schema, detector.n_modules, 0, &geometry);
    test_events_add(events, "pixel_sensors", &SgPixelSensors_schema, detector.n_modules, 0,
                    &sensors);
    for (uint32_t m = 0; m < detector.n_modules; m++) {
        geometry.layer[m] = m > 0;
        sensors.n_rows[m] = (uint16_t)detector.n_rows;
        sensors.n_columns[m] = (uint16_t)detector.n_columns;
    }
    return events;
}

/* A line runs over two columns from each of these pixels, which are in the product's order. The
 * last one of a module ends in its last pixel. */
static GArray *choose_lines(Detector detector, GRand *random)
{
    GArray *lines = new_array(sizeof(Pixel));
    const uint32_t along_rows = (detector.n_rows + 1) / 2;
    const uint32_t n_places = along_rows * ((detector.n_columns + 1) / 3);
    for (uint32_t module = 0; module < detector.n_modules; module++) {
        const uint32_t count =
            (uint32_t)g_rand_int_range(random, 0, (int32_t)detector.most_lines + 1);
        for (uint32_t k = count; k-- > 0;) {
            const uint32_t from_end = k * (n_places / count);
            APPEND(lines, Pixel, module, detector.n_rows - 1 - from_end % along_rows * 2,
                   detector.n_columns - 2 - from_end / along_rows * 3, 4001 + lines->len % 1000);
        }
    }
    return lines;
}

static void check_detector(Detector detector, SgDevice device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(detector.n_rows);
    g_autoptr(TestEvents) input = new_detector(detector);
    g_autoptr(GArray) lines = choose_lines(detector, random);
    g_autoptr(GArray) pixels = new_array(sizeof(Pixel));
    for (uint32_t k = 0; k < lines->len; k++) {
        const Pixel first = g_array_index(lines, Pixel, k);
        APPEND(pixels, Pixel, first.module, first.row, first.column + 1, 7);
        g_array_append_val(pixels, first);
    }
    add_digis(input, pixels);
    shuffle(pixels, random);
    add_digis(input, pixels);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    for (uint32_t event = 0; event < 2; event++) {
        VIEW(SgDigis, digis, input, "digis", event);
        VIEW(SgClusters, found, result, "clusters", event);
        VIEW(SgClusterMembers, members, result, "clusters.members", event);
        g_assert_cmpuint(found.rows.count, ==, lines->len);
        for (uint32_t k = 0; k < lines->len; k++) {
            const Pixel first = g_array_index(lines, Pixel, k);
            g_assert_cmpuint(found.module[k], ==, first.module);
            g_assert_cmpuint(found.row_max[k], ==, first.row);
            g_assert_cmpuint(found.column_min[k], ==, first.column);
            g_assert_cmpuint(found.charge_row_max[k], ==, first.charge + 7);
            g_assert_cmpuint(found.charge_column_max[k], ==, 7);
        }
        for (uint32_t digi = 0; digi < digis.rows.count; digi++) {
            const Pixel first = g_array_index(lines, Pixel, members.cluster[digi]);
            g_assert_true(digis.module[digi] == first.module && digis.row[digi] == first.row &&
                          digis.column[digi] - first.column < 2);
        }
    }
}

static void test_many_modules(SgDevice device)
{
    check_detector((Detector){1500, N_ROWS, N_COLUMNS, 2}, device);
    check_detector((Detector){20000, 1, 2, 1}, device);
}

static void test_large_sensors(SgDevice device)
{
    check_detector((Detector){12, 1354, 434, 900}, device);
    check_detector((Detector){20, 4096, 4096, 80}, device);
    check_detector((Detector){3, 65535, 256, 300}, device);
    check_detector((Detector){3, 255, 65535, 300}, device);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/clusters/many-modules", test_many_modules);
    test_add_on_both_devices("/clusters/large-sensors", test_large_sensors);
    return g_test_run();
}

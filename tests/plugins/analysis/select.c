/* The plugin `select`. */
#include "tests/support/harness.h"

#define ROWS_COLUMNS(X, View)                                                                      \
    X(View, float, x, .description = "A float")                                                    \
    X(View, int8_t, sign, .description = "A small number")                                         \
    X(View, uint64_t, id, .description = "More digits than a float has")                           \
    X(View, uint32_t, n, .description = "The length of the list")                                  \
    X(View, uint16_t, list, .counted_by = "n", .description = "10 * row + place")                  \
    X(View, uint32_t, parent, .optional = true, .refers_to = "rows", .description = "From select")
SG_SCHEMA(Rows, ROWS_COLUMNS, .name = "rows", .description = "One row per value of x");

#define FIRST_ID 5000000000u

static const float xs[] = {0.1f, -0.1f, 3, -7, 0};

static TestEvents *new_input(void)
{
    TestEvents *input = test_events_new();
    for (uint32_t event = 0; event < 3; event++) {
        const uint32_t count = event == 1 ? 0 : G_N_ELEMENTS(xs);
        Rows rows;
        test_events_next(input);
        test_events_add(input, "rows", &Rows_schema, count, count * (count - 1) / 2, &rows);
        for (uint32_t row = 0, item = 0; row < count; row++) {
            rows.x[row] = xs[row];
            rows.sign[row] = xs[row] < 0 ? -1 : 1;
            rows.id[row] = FIRST_ID + row;
            for (; rows.n[row] < row; rows.n[row]++) {
                rows.list[item++] = (uint16_t)(10 * row + rows.n[row]);
            }
        }
    }
    return input;
}

static char *chain_with(const char *cuts)
{
    return g_strdup_printf("modules = {\n"
                           "  kept = { plugin = \"select\"; from = \"rows\"; cuts = (%s); };\n"
                           "  again = { plugin = \"select\"; from = \"kept\"; };\n"
                           "}; keep = [\"kept\", \"again\"];",
                           cuts);
}

/* `verdicts` has a character for each row: + if it passes. */
static void check(SgDevice device, const char *cuts, const char *verdicts)
{
    g_autoptr(TestEvents) input = new_input();
    g_autofree char *chain = chain_with(cuts);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    g_assert_cmpuint(test_events_rows(result, "kept", 1), ==, 0);
    RowsIn kept, again;
    test_events_view(result, "kept", 2, &Rows_schema, &kept);
    test_events_view(result, "again", 2, &Rows_schema, &again);
    uint32_t count = 0;
    for (uint32_t row = 0; verdicts[row]; row++) {
        if (verdicts[row] == '+') {
            g_assert_cmpuint(count, <, again.rows.count);
            g_assert_cmpuint(kept.parent[count], ==, row);
            g_assert_cmpuint(again.parent[count], ==, count);
            g_assert_cmpfloat(again.x[count], ==, xs[row]);
            g_assert_cmpuint(again.id[count], ==, FIRST_ID + row);
            g_assert_cmpuint(again.n[count], ==, row);
            for (uint32_t k = 0; k < row; k++) {
                g_assert_cmpuint(again.list[again.first_item[count] + k], ==, 10 * row + k);
            }
            count++;
        }
    }
    g_assert_cmpuint(again.rows.count, ==, count);
}

static void test_cuts(SgDevice device)
{
    check(device, "", "+++++");
    check(device, "{ column = \"x\"; min = -0.1; max = 0.1; }", "++--+");
    check(device, "{ column = \"x\"; abs_min = 0.1; abs_max = 3; }", "+++--");
    check(device, "{ column = \"x\"; equals = 0.1; }", "+----");
    check(device, "{ column = \"id\"; equals = 5000000003; }", "---+-");
    check(device, "{ column = \"sign\"; max = -0.5; }, { column = \"n\"; min = 2; }", "---+-");
    check(device, "{ column = \"x\"; min = 4; }", "-----");
}

static void test_bad_cuts(void)
{
    static const char *const cases[][2] = {
        {"{ column = \"y\"; min = 0; }", "*:2: *rows has no column 'y'*"},
        {"{ column = \"x\"; }", "*the cut on x needs one of min,*"},
        {"{ column = \"list\"; min = 0; }", "*that column is a list*"},
        {"{ column = \"x\"; min = 2; max = 1; }", "*no value can pass*"},
        {"{ column = \"x\"; min = 2; abs_max = 1; }", "*no value can pass*"},
        {"{ column = \"x\"; abs_max = -1; }", "*no value can pass*"},
        {"{ column = \"id\"; equals = 9007199254740993; }", "*2^53*"},
    };
    g_autoptr(TestEvents) input = new_input();
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        g_autofree char *chain = chain_with(cases[k][0]);
        test_assert_refused(chain, input, SG_DEVICE_CPU, SG_INVALID, cases[k][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/select/cuts", test_cuts);
    g_test_add_func("/select/bad-cuts", test_bad_cuts);
    return g_test_run();
}

/* What a team does, against plain loops. */
#include "tests/core/numbers.h"
#include "tests/toys/toy_team/toy.h"

#define CHAIN(settings)                                                                            \
    "modules = { t = { plugin = \"toy_team\"; numbers = [\"numbers\", \"numbers\"]; " settings     \
    " }; }; keep = [\"t\", \"t.copies\", \"t.totals\"];"

static void check_neighbours(const Points *points, uint32_t i)
{
    g_autofree uint8_t *listed = g_malloc0(points->rows.count);
    for (uint32_t k = 0; k < points->n_near[i]; k++) {
        listed[points->near[points->first_item[i] + k]]++;
    }
    uint32_t n_equal = 0;
    for (uint32_t j = 0; j < points->rows.count; j++) {
        const float distance = hypotf(points->eta[i] - points->eta[j],
                                      remainderf(points->phi[i] - points->phi[j], 2 * SG_PI));
        g_assert_true(listed[j] == (distance < TOY_REACH) || fabsf(distance - TOY_REACH) < 1e-5f);
        n_equal += points->value[j] == points->value[i];
    }
    g_assert_cmpuint(points->n_equal[i], ==, n_equal);
}

static void check_points(const Points *points)
{
    for (uint32_t i = 0, before = 0; i < points->rows.count; before += points->value[i++] % 5) {
        g_assert_cmpuint(points->before[i], ==, before);
        check_neighbours(points, i);
        uint32_t by_eta = 0, by_digit = 0;
        for (uint32_t j = 0; j < points->rows.count; j++) {
            const uint32_t digit = points->value[i] % 10, other = points->value[j] % 10;
            by_eta += j < i ? points->eta[j] >= points->eta[i] : points->eta[j] > points->eta[i];
            by_digit += j < i ? other <= digit : other < digit;
        }
        g_assert_cmpuint(points->by_eta[by_eta], ==, i);
        g_assert_cmpuint(points->by_digit[by_digit], ==, i);
    }
}

static void check_copies(const Points *points, const Numbers *copies)
{
    uint32_t row = 0, n_odd = 0;
    for (uint32_t i = 0; i < points->rows.count; i++) {
        for (uint32_t k = points->value[i] % 4; k-- > 0;) {
            g_assert_cmpuint(copies->value[row++], ==, 10 * i + k);
        }
        n_odd += points->value[i] % 2;
    }
    g_assert_cmpuint(copies->value[row++], ==, n_odd);
    for (uint32_t i = 0; i < points->rows.count; i++) {
        g_assert_true(points->value[i] % 2 == 0 || copies->value[row++] == i);
    }
    g_assert_cmpuint(copies->rows.count, ==, row);
}

static void check_totals(const Points *points, const Totals *totals)
{
    const uint32_t n = points->rows.count, *value = points->value;
    double sum_eta = 0, sum_phi = 0;
    uint32_t n_odd = 0, at_min = n ? 0 : SG_NONE, at_max = at_min, lowest = 0, highest = 0;
    bool has_seven = false;
    for (uint32_t i = 0; i < n; i++) {
        sum_eta += (double)points->eta[i];
        sum_phi += (double)points->phi[i] / 3;
        n_odd += value[i] % 2;
        at_min = points->eta[i] < points->eta[at_min] ? i : at_min;
        at_max = value[i] % 10 > value[at_max] % 10 ? i : at_max;
        lowest = value[i] < value[lowest] ? i : lowest;
        highest = MAX(highest, value[i]);
        has_seven |= value[i] == 7;
    }
    g_assert_cmpuint(totals->rows.count, ==, 1);
    g_assert_cmpfloat_with_epsilon((double)totals->sum_eta[0], sum_eta, 1e-4);
    g_assert_cmpfloat_with_epsilon(totals->sum_phi[0], sum_phi, 1e-11);
    g_assert_cmpuint(totals->n_odd[0], ==, n_odd);
    g_assert_cmpuint(totals->n_even[0], ==, n - n_odd);
    g_assert_cmpuint(totals->at_min[0], ==, at_min);
    g_assert_cmpuint(totals->at_max[0], ==, at_max);
    g_assert_cmpuint(totals->highest[0], ==, highest);
    g_assert_cmpuint(totals->lowest[0], ==, n ? value[lowest] : UINT32_MAX);
    g_assert_cmpuint(totals->lowest_pair[0], ==,
                     n ? (uint64_t)value[lowest] << 32 | lowest : UINT64_MAX);
    g_assert_cmpuint(totals->has_seven[0], ==, has_seven);
}

/* The events have 308, 604, no, 302, 600 and 2 points. */
static void test_values(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("7 3 3 12|5 6||9||1");
    g_autoptr(TestEvents) result = test_run(CHAIN("made_up = 300;"), input, device);
    const uint32_t sizes[] = {308, 604, 0, 302, 600, 2};
    for (uint32_t event = 0; event < G_N_ELEMENTS(sizes); event++) {
        Points points;
        Numbers copies;
        Totals totals;
        test_events_view(result, "t", event, &Points_schema, &points);
        test_events_view(result, "t.copies", event, &Numbers_schema, &copies);
        test_events_view(result, "t.totals", event, &Totals_schema, &totals);
        g_assert_cmpuint(points.rows.count, ==, sizes[event]);
        check_points(&points);
        check_copies(&points, &copies);
        check_totals(&points, &totals);
    }
    for (uint32_t size = 2; device == SG_DEVICE_CPU && size <= 32; size += 15) {
        SgOptions options = SG_OPTIONS_INIT;
        options.device = SG_DEVICE_CPU;
        options.team_size = size;
        options.isolates_team = options.starve = size < 32;
        g_autoptr(TestEvents) rehearsed =
            test_run_with(CHAIN("made_up = 300;"), input, &options, NULL);
        test_assert_same_events(rehearsed, result);
    }
}

static void test_kept_rows(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("2 1||4");
    g_autoptr(TestEvents) result = test_run(CHAIN("keep = 4;"), input, device);
    assert_numbers(result, "t.copies", "1 0 10 21|0|0");
}

static void test_refusals(SgDevice device)
{
    g_autoptr(TestEvents) input = events_of("1 2|3 4 5 4|6");
    test_assert_refused(CHAIN("refuse = 4;"), input, device, SG_FAILED,
                        "event 1: module 't' (plugin toy_team): point 1 of 8 has the value 4");
    test_assert_refused(CHAIN("miscounts = true;"), input, device, SG_FAILED,
                        "event 0: module 't' (plugin toy_team): *counts* add up to 8");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/team/values", test_values);
    test_add_on_both_devices("/team/kept-rows", test_kept_rows);
    test_add_on_both_devices("/team/refusals", test_refusals);
    return g_test_run();
}

/* A user's product may hold anything that passes the core's checks: finite numbers, indices within
 * range, and lists that add up. The shipped modules may refuse such an event, but not crash on it.
 */
#include "scene.h"
#include "tests/support/events.h"

#include <float.h>

enum { N_EVENTS = 6 };

static void set_extreme(void *element, SgType type, GRand *random)
{
    static const float floats[] = {0, -1, 1e-45f, 1e-20f, 1e6f, -1e10f, 1e20f, FLT_MAX, -FLT_MAX};
    static const uint8_t bytes[] = {0, 0x7f, 0x80, 0xff};
    if (type == SG_FLOAT32) {
        *(float *)element = floats[g_rand_int_range(random, 0, G_N_ELEMENTS(floats))];
    } else if (type != SG_FLOAT64) {
        memset(element, bytes[g_rand_int_range(random, 0, G_N_ELEMENTS(bytes))],
               sg_type_size(type));
    }
}

/* Changes a share of the elements, by copying others, or else by making them extreme. */
static void mangle_column(char *values, uint32_t count, const SgColumn *column, GRand *random)
{
    const size_t size = sg_type_size(column->type);
    const double share = g_rand_boolean(random) ? 0.1 : 1;
    const int way = g_rand_int_range(random, 0, column->refers_to ? 2 : 4);
    for (uint32_t i = 0; i < count; i++) {
        if (g_rand_double(random) >= share) {
            continue;
        }
        const uint32_t other =
            way == 0 ? (uint32_t)g_rand_int_range(random, 0, (int)count) : i / 8 * 8;
        memmove(values + i * size, values + other * size, size);
        if (way >= 2) {
            set_extreme(values + i * size, column->type, random);
        }
    }
}

/* Some rows give their items to a neighbour. */
static void mangle_counts(uint32_t *counts, uint32_t n_rows, GRand *random)
{
    const double share = g_rand_boolean(random) ? 0.2 : 0.95;
    for (uint32_t row = 0; row + 1 < n_rows; row++) {
        if (g_rand_double(random) < share) {
            const uint32_t moved = counts[row] - MIN(counts[row], g_rand_int(random) % 3);
            counts[row] -= moved;
            counts[row + 1] += moved;
        }
    }
}

static bool is_count(const SgSchema *schema, const SgColumn *column)
{
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        if (g_strcmp0(schema->columns[c].counted_by, column->name) == 0) {
            return true;
        }
    }
    return false;
}

static void mangle(TestEvents *events, const SgProduct *product, GRand *random)
{
    const SgSchema *schema = product->schema;
    g_autofree SgView *view = g_malloc0(schema->view_size);
    for (uint32_t event = 0; event < N_EVENTS; event++) {
        test_events_view(events, product->label, event, schema, view);
        for (uint32_t c = 0; c < schema->n_columns; c++) {
            const SgColumn *column = &schema->columns[c];
            void *values = G_STRUCT_MEMBER(void *, view, column->offset);
            if (!values || g_rand_double(random) > MAX(0.25, 1.0 / schema->n_columns)) {
                continue;
            }
            if (is_count(schema, column)) {
                mangle_counts(values, view->rows.count, random);
            } else {
                mangle_column(values, (column->counted_by ? view->items : view->rows).count, column,
                              random);
            }
        }
    }
}

static void test_mangled_products(SgDevice device)
{
    g_autoptr(TestEvents) scenes = scene_events_new();
    for (uint32_t event = 0; event < N_EVENTS; event++) {
        g_auto(Scene) scene = simulated_scene(event % N_SCENES);
        add_scene(scenes, &scene);
    }
    /* The product to mangle, and others that must be stored with it. */
    static const char *const cases[] = {"digis calo_hits",         "calo_hits raw",
                                        "clusters calo_hits",      "hits calo_hits",
                                        "mask hits calo_hits",     "doublets hits calo_hits",
                                        "ntuplets hits calo_hits", "fit hits calo_hits",
                                        "riemann hits calo_hits",  "scores fit hits calo_hits",
                                        "triplets hits calo_hits", "tracks hits calo_hits",
                                        "building hits calo_hits"};
    SgError error;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i]);
        g_auto(GStrv) labels = g_strsplit(cases[i], " ", 0);
        g_autofree char *text = every_method_chain("", (const char *const *)labels);
        SgOptions options = SG_OPTIONS_INIT;
        options.device = SG_DEVICE_CPU;
        options.threads = 1;
        g_autoptr(TestEvents) events = test_run_with(text, scenes, &options, NULL);

        /* A plan tells the product's schema. */
        SgChain *chain = sg_chain_parse(text, "plan.cfg", &error);
        sg_chain_add_plugin(chain, &test_events_source, scenes);
        sg_chain_set(chain, "input.plugin=test_events", &error);
        SgJob *plan = sg_job_open(chain, &options, &error);
        g_autoptr(GRand) random =
            g_rand_new_with_seed(g_test_quick() ? 1 : (guint32)g_test_rand_int());
        mangle(events, sg_job_report(plan)->products[0], random);
        sg_job_close(plan);
        sg_chain_close(chain);

        const char *const *keep =
            g_strv_contains((const char *const *)labels, "hits")
                ? SG_NAMES("mask", "merged", "stiff", "vertices", "density", "dbscan", "iterative")
                : reconstructed_labels;
        g_autofree char *whole = every_method_chain("", keep);
        options.device = device;
        /* The emulator is slow, and the first batch is repeated for each output that overflows. */
        options.batch = 1;
        options.reuse = (const char *const *)labels;
        options.skip_failed_events = options.poison = true;
        options.memory = 256 << 20;
        g_autoptr(TestEvents) result = test_run_with(whole, events, &options, NULL);
        g_assert_cmpuint(test_events_count(result), ==, N_EVENTS);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/mangled/products", test_mangled_products);
    return g_test_run();
}

/* Which events each module runs on, and an order in which that is known in time. */
#include "menu.h"

typedef struct {
    Menu *menu;
    GPtrArray *modules;
    GPtrArray *needs;  /* by position: a GArray of the steps whose events need the module */
    bool *is_placed;   /* by position */
    bool *is_marked;   /* by step; all false between uses */
    GHashTable *gates; /* GBytes of steps -> Gate */
} Planner;

static uint32_t *step_at(const GArray *steps, guint index)
{
    return &g_array_index(steps, uint32_t, index);
}

/* The module that makes a product for each event, or NULL. */
static const Module *maker_of(const Product *product)
{
    return product && !product_is_condition(product) ? product->producer : NULL;
}

static const Module *input_maker(const Module *module, guint index)
{
    const Binding *binding = wire_at(module->inputs, index)->binding;
    return binding ? maker_of(binding->product) : NULL;
}

static int by_number(const void *first, const void *second)
{
    return (*(const uint32_t *)first > *(const uint32_t *)second) -
           (*(const uint32_t *)first < *(const uint32_t *)second);
}

/* Sorts the steps, and drops each that adds no event, since one before it on its path is there. */
static void simplify(const Planner *planner, GArray *steps)
{
    g_array_sort(steps, by_number);
    guint count = 0;
    for (guint i = 0; i < steps->len; i++) {
        uint32_t step = *step_at(steps, i);
        while (step != 0 && !planner->is_marked[step]) {
            step = menu_step(planner->menu, step)->previous;
        }
        if (!planner->is_marked[step]) {
            planner->is_marked[*step_at(steps, i)] = true;
            *step_at(steps, count++) = *step_at(steps, i);
        }
    }
    g_array_set_size(steps, count);
    for (guint i = 0; i < count; i++) {
        planner->is_marked[*step_at(steps, i)] = false;
    }
}

/* ---- What each module is needed for ---- */

static void need(const Planner *planner, const Module *module, const void *steps, guint count)
{
    if (module) {
        g_array_append_vals(planner->needs->pdata[module->position], steps, count);
    }
}

/* Counts that a module gives beside its product cover the events that it runs on. Under `filter`
 * they cover every event, as tallies do. */
static bool has_sums(const Menu *menu, const Module *module)
{
    for (guint i = 0; i < (menu->is_filter ? module->made->len : 1); i++) {
        if (((const Product *)module->made->pdata[i])->schema.kind >= SG_TALLY) {
            return true;
        }
    }
    return false;
}

static uint32_t counted_step(const Menu *menu, const Module *module)
{
    const Path *path =
        module->path && !menu->is_off ? menu_find_path(menu, module->path->text) : NULL;
    return path ? path->accepted : 0;
}

static void find_needs(const Planner *planner)
{
    const Menu *menu = planner->menu;
    for (guint s = 0; s < menu->steps->len; s++) {
        need(planner, maker_of(menu_step(menu, s)->product), &menu_step(menu, s)->previous, 1);
    }
    for (guint s = 0; s < menu->streams->len; s++) {
        const EventStream *stream = menu_stream(menu, s);
        simplify(planner, stream->steps);
        for (guint i = 0; i < stream->kept->len; i++) {
            need(planner, maker_of(stream->kept->pdata[i]), stream->steps->data,
                 stream->steps->len);
        }
    }
    for (guint m = planner->modules->len; m-- > 0;) {
        const Module *module = planner->modules->pdata[m];
        GArray *steps = planner->needs->pdata[m];
        need(planner, module, &(uint32_t){counted_step(menu, module)}, has_sums(menu, module));
        simplify(planner, steps);
        for (guint i = 0; i < module->inputs->len; i++) {
            need(planner, input_maker(module, i), steps->data, steps->len);
        }
    }
}

/* ---- Their order ---- */

/* What a module waits for: an input, or the decision of one of its steps. */
typedef struct {
    const Module *module; /* NULL if it can run */
    uint32_t *step;       /* NULL for an input */
    uint32_t decided;     /* the last step before that one which is decided */
} Wait;

static bool is_pending(const Planner *planner, const Module *module)
{
    return module && !planner->is_placed[module->position];
}

static Wait find_wait(const Planner *planner, const Module *module)
{
    Wait wait = {0};
    /* NOLINTNEXTLINE(clang-analyzer-core.*): each module in a circle waits for another */
    for (guint i = 0; !wait.module && i < module->inputs->len; i++) {
        wait.module = is_pending(planner, input_maker(module, i)) ? input_maker(module, i) : NULL;
    }
    const GArray *steps = planner->needs->pdata[module->position];
    for (guint i = 0; !wait.module && i < steps->len; i++) {
        for (uint32_t s = *step_at(steps, i); s != 0; s = menu_step(planner->menu, s)->previous) {
            const PathStep *step = menu_step(planner->menu, s);
            if (is_pending(planner, maker_of(step->product))) {
                wait = (Wait){maker_of(step->product), step_at(steps, i), step->previous};
            }
        }
    }
    return wait;
}

/* Paths that test two products in opposite orders make each module wait for the other. One then
 * runs on all events that might need it. Its inputs were made for those, since they were placed
 * when no more was decided than now. */
static void break_circle(const Planner *planner, const Module *module)
{
    Wait wait = find_wait(planner, module);
    for (guint n = 0; n < planner->modules->len || !wait.step; n++) {
        wait = find_wait(planner, wait.module);
    }
    *wait.step = wait.decided;
}

/* The first module that can run. */
static Module *choose_next(const Planner *planner)
{
    for (;;) {
        Module *pending = NULL;
        for (guint m = 0; m < planner->modules->len; m++) {
            pending = planner->is_placed[m] ? pending : planner->modules->pdata[m];
            if (!planner->is_placed[m] && !find_wait(planner, pending).module) {
                return pending;
            }
        }
        break_circle(planner, pending);
    }
}

/* ---- Gates ---- */

static void gate_free(void *gate)
{
    g_array_unref(((Gate *)gate)->steps);
    g_ptr_array_unref(((Gate *)gate)->tested);
    g_free(gate);
}

static Gate *find_gate(const Planner *planner, GArray *steps)
{
    simplify(planner, steps);
    if (steps->len > 0 && *step_at(steps, 0) == 0) {
        return NULL;
    }
    g_autoptr(GBytes) key = g_bytes_new(steps->data, steps->len * sizeof(uint32_t));
    Gate *gate = g_hash_table_lookup(planner->gates, key);
    if (gate) {
        return gate;
    }
    gate = g_new(Gate, 1);
    *gate = (Gate){planner->menu->gates->len, g_array_copy(steps), g_ptr_array_new()};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < steps->len; i++) {
        for (uint32_t s = *step_at(steps, i); s != 0; s = menu_step(planner->menu, s)->previous) {
            Product *product = menu_step(planner->menu, s)->product;
            if (product && g_hash_table_add(seen, product)) {
                g_ptr_array_add(gate->tested, product);
            }
        }
    }
    g_ptr_array_add(planner->menu->gates, gate);
    g_hash_table_insert(planner->gates, g_steal_pointer(&key), gate);
    return gate;
}

void menu_plan(Menu *menu, GPtrArray *modules)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree bool *is_placed = g_new0(bool, modules->len + 1);
    g_autofree bool *is_marked = g_new0(bool, menu->steps->len);
    g_autoptr(GHashTable) gates =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    const Planner planner = {menu, modules, needs, is_placed, is_marked, gates};
    menu->gates = g_ptr_array_new_with_free_func(gate_free);
    menu->runs_on = g_ptr_array_new();
    menu->counted = g_ptr_array_new();
    for (guint m = 0; m < modules->len; m++) {
        ((Module *)modules->pdata[m])->position = m;
        g_ptr_array_add(needs, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    }
    find_needs(&planner);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    g_autoptr(GArray) counted = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    while (order->len < modules->len) {
        Module *module = choose_next(&planner);
        is_placed[module->position] = true;
        g_ptr_array_add(order, module);
        g_ptr_array_add(menu->runs_on, find_gate(&planner, needs->pdata[module->position]));
        *step_at(g_array_set_size(counted, 1), 0) = counted_step(menu, module);
        g_ptr_array_add(menu->counted, find_gate(&planner, counted));
    }
    for (guint m = 0; m < modules->len; m++) {
        modules->pdata[m] = order->pdata[m];
        ((Module *)order->pdata[m])->position = m;
    }
    for (guint s = 0; s < menu->streams->len; s++) {
        menu_stream(menu, s)->gate = find_gate(&planner, menu_stream(menu, s)->steps);
    }
}

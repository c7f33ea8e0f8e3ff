#include "condition.h"

#include "checksum.h"

#include <string.h>

SharedArena *shared_arena_new(Budget *budget)
{
    SharedArena *shared = g_atomic_rc_box_new(SharedArena);
    shared->arena = arena_take(budget);
    return shared;
}

SharedArena *shared_arena_ref(SharedArena *shared)
{
    return g_atomic_rc_box_acquire(shared);
}

static void shared_arena_clear(void *shared)
{
    arena_give_back(((SharedArena *)shared)->arena);
}

void shared_arena_unref(SharedArena *shared)
{
    if (shared) {
        g_atomic_rc_box_release_full(shared, shared_arena_clear);
    }
}

Condition *condition_new(const Product *product, Budget *budget)
{
    Condition *condition = g_atomic_rc_box_new0(Condition);
    condition->memory[HOST] = shared_arena_new(budget);
    condition->memory[HOST]->arena->exact = true;
    condition->table[HOST] = table_new(product, condition->memory[HOST]->arena, 1);
    return condition;
}

Condition *condition_copy(const Condition *from, const Product *product, Budget *budget)
{
    const Table *rows = from->table[HOST];
    Table *reordered = table_slice(rows, 0, 1);
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        reordered->arrays[c] =
            rows->arrays[product_find_column(rows->product, product->columns[c].name)];
    }
    g_autoptr(Condition) copy = condition_new(product, budget);
    copy->checksum = from->checksum;
    reordered->product = product;
    const bool fits = table_append(copy->table[HOST], reordered, 0, 1);
    table_free(reordered);
    return fits ? g_steal_pointer(&copy) : NULL;
}

Condition *condition_ref(Condition *condition)
{
    return g_atomic_rc_box_acquire(condition);
}

/* The rows go with their arenas, which other conditions may be using on another thread. */
static void condition_clear(void *data)
{
    Condition *condition = data;
    for (Side side = HOST; side < N_SIDES; side++) {
        g_free(condition->table[side]);
        shared_arena_unref(condition->memory[side]);
    }
}

void condition_unref(Condition *condition)
{
    if (condition) {
        g_atomic_rc_box_release_full(condition, condition_clear);
    }
}

uint64_t condition_checksum(const Table *table)
{
    const SgProduct whole = table_describe(table);
    uint64_t sum = 0;
    for (uint32_t c = 0; c < whole.schema->n_columns; c++) {
        const SgSchema schema = {.n_columns = 1, .columns = &table->product->columns[c]};
        SgProduct column = whole;
        column.schema = &schema;
        column.columns += c;
        sum += checksum_product(checksum_text(0, schema.columns->name), &column, 0);
    }
    return sum;
}

bool have_same_columns(const Product *a, const Product *b)
{
    bool are_same = a->schema.n_columns == b->schema.n_columns;
    for (uint32_t c = 0; are_same && c < a->schema.n_columns; c++) {
        const int32_t other = product_find_column(b, a->columns[c].name);
        are_same = other >= 0 && b->columns[other].type == a->columns[c].type &&
                   !column_units_differ(&b->columns[other], &a->columns[c]) &&
                   b->arrays[other].extent == a->arrays[c].extent;
    }
    return are_same;
}

ConditionSet *condition_set_new(uint32_t count)
{
    ConditionSet *set =
        g_atomic_rc_box_alloc0(sizeof(ConditionSet) + count * sizeof(GivenCondition));
    set->count = count;
    return set;
}

ConditionSet *condition_set_ref(ConditionSet *set)
{
    return set ? g_atomic_rc_box_acquire(set) : NULL;
}

static void condition_set_clear(void *data)
{
    ConditionSet *set = data;
    for (uint32_t i = 0; i < set->count; i++) {
        condition_unref(set->items[i].condition);
    }
}

void condition_set_unref(ConditionSet *set)
{
    if (set) {
        g_atomic_rc_box_release_full(set, condition_set_clear);
    }
}

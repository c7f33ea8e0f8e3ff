/* The rows of a condition. Intervals share them for as long as they stay the same. */
#ifndef CORE_STORE_CONDITION_H
#define CORE_STORE_CONDITION_H

#include "table.h"

/* An arena that goes back to its budget once nothing refers to it. */
typedef struct {
    Arena *arena;
} SharedArena;

SharedArena *shared_arena_new(Budget *budget);
SharedArena *shared_arena_ref(SharedArena *shared);
/* Any thread may call the functions that drop a reference, which may be NULL. */
void shared_arena_unref(SharedArena *shared);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SharedArena, shared_arena_unref)

typedef struct {
    Table *table[N_SIDES]; /* on the device only once a GPU module needs it */
    SharedArena *memory[N_SIDES];
    uint64_t checksum; /* see condition_checksum(); set it once the table is filled */
} Condition;

/* With an empty table, for one event. */
Condition *condition_new(const Product *product, Budget *budget);
/* The same rows as another product, which has the same columns. NULL if there is no memory. */
Condition *condition_copy(const Condition *from, const Product *product, Budget *budget);
Condition *condition_ref(Condition *condition);
void condition_unref(Condition *condition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Condition, condition_unref)

/* Of a condition's rows, whatever the order of its columns. */
uint64_t condition_checksum(const Table *table);
/* Whether two products have columns of the same names, types and units, in any order. */
bool have_same_columns(const Product *a, const Product *b);

typedef struct {
    Condition *condition; /* NULL for a product of each event */
    /* The checksum of the one that came with the events, or 0. --conditions may replace that. */
    uint64_t recorded;
} GivenCondition;

/* What the input gives for some of its events, by Product.offer. */
typedef struct {
    uint32_t count;
    GivenCondition items[];
} ConditionSet;

ConditionSet *condition_set_new(uint32_t count);
ConditionSet *condition_set_ref(ConditionSet *set);
void condition_set_unref(ConditionSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConditionSet, condition_set_unref)

#endif

/* A product's type within a job, and how a plugin's view maps onto it. */
#ifndef CORE_STORE_PRODUCT_H
#define CORE_STORE_PRODUCT_H

#include "error.h"

typedef enum { HOST, DEVICE, N_SIDES } Side;
typedef enum { ROWS, ITEMS, N_EXTENTS } Extent;

/* An array of a product: one of its columns, or, last, the first_item of a list. */
typedef struct {
    uint32_t element_size;
    Extent extent;
    bool is_copied; /* needed on the side that did not make it */
} Array;

typedef struct Module Module;
typedef struct Table Table;

typedef struct {
    const char *label;
    SgSchema schema; /* with just the columns that exist */
    SgColumn *columns;
    GStringChunk *strings;
    uint32_t n_arrays, n_extents;
    Array *arrays;
    uint32_t count_column; /* if there is a list */

    /* See schema_check.h. */
    bool is_checked;
    SgCheck *check;
    GArray *check_views;

    /* Set by the graph. */
    bool is_unknown; /* a plan without input cannot tell its type, so it fits every port */
    uint32_t index;
    Module *producer; /* NULL if it comes from the input */
    Side side;        /* where it is made */
    bool is_copied;
    bool is_delivered;          /* kept or summed: it outlives the modules */
    uint32_t last_use[N_SIDES]; /* position of the last module that needs it there */
    uint32_t offer;             /* its index among the input's products, if it is one */
    /* Its rows as the job opens; NULL in a plan that has no input. Events have their interval's. */
    const Table *condition;
} Product;

/* Where a view wants the arrays of a product. */
typedef struct {
    Product *product;
    uint32_t n_members;
    struct {
        uint32_t array, offset;
    } members[];
} Binding;

/* A plugin's schema, checked and in this release's layout, which all other functions here expect.
 * It is one block for g_free(), and shares the texts of the original. */
SgSchema *schema_adopt(const SgSchema *theirs, SgError *error);
/* Fails, since `owner` lacks this column, and suggests another. */
SgStatus schema_refuse_column(const SgSchema *schema, const char *owner, const char *name,
                              SgError *error);
/* Whether this is the schema of an SgAny view, whose columns the module has yet to choose. */
bool schema_is_open(const SgSchema *schema);
/* Fails if one of `names`, a list that may be NULL, is not a column. */
SgStatus schema_check_names(const SgSchema *schema, const char *const *names, SgError *error);

/* Copies the schema, with those optional columns that are named. */
Product *product_new(const char *label, const SgSchema *schema,
                     const char *const *optional_columns);
void product_free(Product *product);
const char *product_keep_string(Product *product, const char *text);
/* The column's index, or -1. */
int32_t product_find_column(const Product *product, const char *name);

static inline bool product_is_condition(const Product *product)
{
    return product->schema.kind == SG_CONDITION;
}

/* Whether the other side needs more of it than its numbers of rows. */
static inline bool product_has_copied_arrays(const Product *product)
{
    bool is_any = false;
    for (uint32_t a = 0; a < product->n_arrays; a++) {
        is_any |= product->arrays[a].is_copied;
    }
    return is_any;
}

/* Binds a view of `schema` by name and type, as SgPort says for an input. To be freed. */
Binding *binding_new(Product *product, const SgSchema *schema, const char *const *columns,
                     const char *const *optional_columns, SgError *error);
/* The same for a product whose type may have another name. */
Binding *binding_new_of_any_type(Product *product, const SgSchema *schema,
                                 const char *const *columns, const char *const *optional_columns,
                                 SgError *error);

/* A column that names no unit agrees with any. */
static inline bool column_units_differ(const SgColumn *a, const SgColumn *b)
{
    return a->unit && *a->unit && b->unit && *b->unit && !g_str_equal(a->unit, b->unit);
}

#endif

/* For modules that choose their columns as the job opens, such as a cut on a column that the chain
 * names. Such a port has the view SgAny or SgAnyIn, and takes a product of any type:
 *
 *   SG_INPUT(Module, from, SgAny), with the member `SgAnyIn from`
 *
 * The view starts without columns. The plugin's declare() adds them, with the functions below. */
#ifndef SAGITTA_COLUMNS_H
#define SAGITTA_COLUMNS_H

#include <sagitta/plugin.h>

#define SG_MAX_COLUMNS 128 /* in one such view */

/* These layouts never change. */
typedef struct {
    SgRows rows, items;
    uint32_t *first_item;
    void *columns[SG_MAX_COLUMNS];
    uint32_t n_columns;
    uint8_t types[SG_MAX_COLUMNS]; /* SgType */
    bool in_list[SG_MAX_COLUMNS];  /* the column has an element for each item, not for each row */
    bool is_only_counted; /* paths test its number of rows, and nothing else uses it or keeps it */
} SgAny;

typedef struct {
    SgRows rows, items;
    const uint32_t *first_item;
    const void *columns[SG_MAX_COLUMNS];
    uint32_t n_columns;
    uint8_t types[SG_MAX_COLUMNS];
    bool in_list[SG_MAX_COLUMNS];
} SgAnyIn;

typedef struct {
    const SgAnyIn *views;
    uint32_t count;
} SgAnyList;

#ifndef SG_CUDA
__attribute__((unused)) static const SgSchema SgAny_schema =
    SG_FIELDS_(SgSchema, .size = sizeof(SgSchema), .column_size = sizeof(SgColumn),
               .view_size = sizeof(SgAny), .name = "any", .description = "Any product");
#endif

/* ---- In declare(). After a failure, call->status is set and the job does not open. ---- */

/* The schema of the product behind an input's view, typed or not, with the columns that it has.
 * NULL for an optional input that is absent. */
static inline const SgSchema *sg_input_schema(SgCall *call, const void *view)
{
    return call->host->input_schema(call, view);
}

/* Adds the product's column `name` to the view, and returns its index there, or -1. If the product
 * lacks it, the message points at `param` and `element` as in sg_fail_param(), or at the port if
 * `param` is NULL. */
static inline int32_t sg_read_column(SgCall *call, const SgAnyIn *view, const char *name,
                                     const char *param, int32_t element)
{
    return call->host->read_column(call, view, name, param, element);
}

/* Gives the output a column, which is copied, and returns its index in the view, or -1. It replaces
 * one of the same name. `refers_to` names a port, as in any schema. */
static inline int32_t sg_add_column(SgCall *call, SgAny *view, const SgColumn *column)
{
    return call->host->add_column(call, view, column, sizeof *column);
}

/* Gives the output the type and all columns of the input, so that other plugins read it as they
 * would the input. Each column has the same index in both views, and an index column points into
 * the same product. Call it before any other function on these two views. Without it, an output's
 * type has the name of its plugin. */
static inline SgStatus sg_inherit_columns(SgCall *call, SgAny *output, const SgAnyIn *input)
{
    return call->host->inherit_columns(call, output, input);
}

/* ---- In methods, on both devices. `row` is an item's index for a column of the list. ---- */

/* Exact, except for 64-bit integers beyond 2^53. */
SG_HOST_DEVICE_ static inline double sg_any_value(const SgAnyIn *view, uint32_t column,
                                                  uint32_t row)
{
    const void *values = view->columns[column];
    switch (view->types[column]) {
    case SG_UINT8:
        return ((const uint8_t *)values)[row];
    case SG_INT8:
        return ((const int8_t *)values)[row];
    case SG_UINT16:
        return ((const uint16_t *)values)[row];
    case SG_INT16:
        return ((const int16_t *)values)[row];
    case SG_UINT32:
        return ((const uint32_t *)values)[row];
    case SG_INT32:
        return ((const int32_t *)values)[row];
    case SG_UINT64:
        return (double)((const uint64_t *)values)[row];
    case SG_INT64:
        return (double)((const int64_t *)values)[row];
    case SG_FLOAT32:
        return (double)((const float *)values)[row];
    default:
        return ((const double *)values)[row];
    }
}

/* Copies one element of a column that `to` has inherited from `from`. */
SG_HOST_DEVICE_ static inline void sg_any_copy(const SgAny *to, uint32_t to_row,
                                               const SgAnyIn *from, uint32_t from_row,
                                               uint32_t column)
{
    void *target = to->columns[column];
    const void *source = from->columns[column];
    switch (from->types[column]) {
    case SG_UINT8:
    case SG_INT8:
        ((uint8_t *)target)[to_row] = ((const uint8_t *)source)[from_row];
        break;
    case SG_UINT16:
    case SG_INT16:
        ((uint16_t *)target)[to_row] = ((const uint16_t *)source)[from_row];
        break;
    case SG_UINT32:
    case SG_INT32:
        ((uint32_t *)target)[to_row] = ((const uint32_t *)source)[from_row];
        break;
    case SG_UINT64:
    case SG_INT64:
        ((uint64_t *)target)[to_row] = ((const uint64_t *)source)[from_row];
        break;
    case SG_FLOAT32:
        ((float *)target)[to_row] = ((const float *)source)[from_row];
        break;
    default:
        ((double *)target)[to_row] = ((const double *)source)[from_row];
    }
}

#endif

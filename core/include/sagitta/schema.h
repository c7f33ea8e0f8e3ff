/* Products: tables of typed columns, split by event, and the macros that define them.
 *
 * The structs of all Sagitta's headers grow by these rules, so a new release needs no rebuild:
 * - A struct that you fill has a size field, in itself or in its owner. New fields go at its end.
 *   The core reads missing fields as zero, and refuses the larger struct of a later release.
 * - A struct that the core fills also grows at the end, so lists of them are arrays of pointers.
 * - Enums gain values at the end. Names that end in an underscore are private.
 *
 * The functions of this header allocate nothing, and may be called on any thread. */
#ifndef SAGITTA_SCHEMA_H
#define SAGITTA_SCHEMA_H

/* The compiler then reports an error within a macro at the line that uses it. */
#ifndef SG_WARN_IN_HEADERS
#pragma GCC system_header
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SG_HOST_DEVICE_ __host__ __device__
#else
#define SG_HOST_DEVICE_
#endif

/* SG_CUDA is defined while a file is compiled for the GPU. It then needs none of the tables. */
#if defined(__CUDACC__) && !defined(SG_CUDA)
#define SG_CUDA
#endif

/* Every status from SG_FAILED to SG_CANCELLED is a failure. */
typedef enum {
    SG_OK = 0,
    SG_END,           /* there are no more events */
    SG_FAILED,        /* bad data, or a fault while running */
    SG_INVALID,       /* bad usage or a bad chain, found before any event */
    SG_OUT_OF_MEMORY, /* past the job's memory limit */
    SG_CANCELLED,
    SG_WAITING, /* only from the read() of a live source: the next event has not come yet */
} SgStatus;

typedef enum {
    SG_UINT8 = 1,
    SG_INT8,
    SG_UINT16,
    SG_INT16,
    SG_UINT32,
    SG_INT32,
    SG_UINT64,
    SG_INT64,
    SG_FLOAT32,
    SG_FLOAT64,
} SgType;

/* In bytes; 0 for a type that this header does not know. */
static inline size_t sg_type_size(SgType type)
{
    static const unsigned char sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return (size_t)type < sizeof sizes ? sizes[type] : 0;
}

typedef struct {
    const char *name;
    SgType type;
    uint32_t offset; /* of the column's pointer in a view */
    const char *unit;
    const char *description;
    /* Makes this a column of the product's list: row k has `counted_by`[k] items, stored in row
     * order. The count is uint32_t. A product has at most one list, of any number of columns. */
    const char *counted_by;
    /* Makes this an index (uint32_t, or int32_t with -1 for none) of rows in the same event. In a
     * schema, it names a port of the producer, or the target of an index column of one of its
     * inputs. In a running job, it is the label of the product that the index points into. */
    const char *refers_to;
    /* In a tally: the summary also shows this column's sum over that of `ratio_of`, as `ratio`. */
    const char *ratio;
    const char *ratio_of;
    bool optional; /* exists only where the producer names it */
} SgColumn;

typedef enum {
    SG_PER_EVENT = 0,
    SG_CONDITION, /* one table that lasts for the job */
    SG_TALLY,     /* per event, all uint32_t; the job sums each column for its summary */
    /* Per event, with the uint32_t columns `bin` and `count`; the job sums the counts of each bin.
     * It is a module's first output; see sg_set_bins(). */
    SG_HISTOGRAM,
} SgSchemaKind;

/* Tells whether one event of a product, or a condition, makes physical sense, and if not writes a
 * sentence to `problem`. `views` has the product's read-only view, then those of the schema's
 * `check_conditions`. A column that a product lacks is NULL. Many threads may call it at once. */
typedef bool SgCheck(const void *const *views, char *problem, size_t problem_size);

typedef struct SgSchema {
    uint32_t size;        /* sizeof(SgSchema) */
    uint32_t column_size; /* sizeof(SgColumn) */
    uint32_t view_size;
    uint32_t n_columns;
    const SgColumn *columns; /* read through sg_schema_column() */
    const char *name;
    const char *description;
    SgSchemaKind kind;
    /* Optional. The core calls it on every condition of this type that a module reads or makes,
     * and on every event that comes from the input or from a user's plugin. */
    SgCheck *check;
    /* Ended by NULL. The check is not called in a job that lacks one of them. */
    const struct SgSchema *const *check_conditions;
    /* Set in sg_offer() by a source that makes the check itself, to name the line of a fault. */
    bool is_checked;
    /* These two name a port or a label, as a column's `refers_to` does. */
    const char *rows_of;     /* the product that this one matches row for row */
    const char *relative_to; /* the condition that positions are measured from */
} SgSchema;

#define SG_SCHEMAS(...) SG_ARRAY_OF_(const SgSchema *, __VA_ARGS__, NULL)

static inline const SgColumn *sg_schema_column(const SgSchema *schema, uint32_t index)
{
    return (const SgColumn *)((const char *)schema->columns + (size_t)index * schema->column_size);
}

/* The index of the column of that name, or -1. */
static inline int32_t sg_schema_find(const SgSchema *schema, const char *name)
{
    for (uint32_t i = 0; i < schema->n_columns; i++) {
        if (strcmp(sg_schema_column(schema, i)->name, name) == 0) {
            return (int32_t)i;
        }
    }
    return -1;
}

/* The size of a view. This layout never changes.
 * On the CPU a view shows one event, of `count` rows.
 * On the GPU it shows the batch: event e has rows offsets[e] to offsets[e + 1] - 1. */
typedef struct {
    uint32_t count;    /* on the GPU, only for a condition, which has no offsets */
    uint32_t capacity; /* rows that the columns can hold; on the GPU, for the whole batch */
    uint32_t *offsets; /* GPU only, in device memory */
    void *handle;      /* private to the core */
} SgRows;

/* False for an optional input that is absent, and for an optional output that nobody reads. */
SG_HOST_DEVICE_ static inline bool sg_is_bound(SgRows rows)
{
    return rows.handle != NULL;
}

/* Every view begins like this, and its columns follow. Row k's list starts at item first_item[k] of
 * the event. The core fills first_item after a CPU method; a GPU method must fill it itself.
 * This layout never changes. */
typedef struct {
    SgRows rows;
    SgRows items;
    uint32_t *first_item;
} SgView;

/* On the CPU every column has this many spare rows after its last, so that vector code needs no
 * tail loop. Their values are undefined. In an output that has rows, they may be overwritten. */
#define SG_PADDING_ROWS 16

/* A product of a finished batch, in host memory, for code that does not know its type. */
typedef struct {
    uint32_t size;
    const char *label;
    const SgSchema *schema;       /* lists just the columns that exist */
    const uint32_t *offsets;      /* events + 1 entries, from 0; a condition has one event */
    const uint32_t *item_offsets; /* the same for the list, or NULL without one */
    const void *const *columns;   /* in the schema's order */
} SgProduct;

/* Every status but SG_EVENT_OK means that the event was skipped. */
typedef enum {
    SG_EVENT_OK = 0,
    SG_EVENT_FAILED,    /* skipped: a module refused it */
    SG_EVENT_TOO_LARGE, /* skipped: it does not fit in the memory limit */
} SgEventStatus;

/* Finished events, in input order, with the kept products. Those of a skipped event are empty. */
typedef struct SgBatch {
    uint32_t size;
    uint32_t n_events;
    const uint64_t *ids;        /* position in the whole input, from 0 */
    const uint64_t *source_ids; /* the input's own numbers */
    const uint8_t *statuses;    /* SgEventStatus */
    const char *skip_reason;    /* set if the batch is a skipped event, which always comes alone */
    uint32_t n_products;
    const SgProduct *const *products;
    /* What each of the chain's streams takes of these events, in the order of the job's report. */
    uint32_t n_streams;
    const struct SgBatch *const *streams;
    /* The conditions of these events, in the order of the job's report. Their checksum tells when
     * another interval has begun. */
    uint32_t n_conditions;
    const SgProduct *const *conditions;
    uint64_t conditions_checksum;
} SgBatch;

/* Defines a product once, from a list of its columns:
 *
 *   #define JET_COLUMNS(X, View)                                                  \
 *       X(View, float, pt, .unit = "GeV", .description = "Transverse momentum")
 *   SG_SCHEMA(Jets, JET_COLUMNS, .name = "jets", .description = "One row per jet");
 *
 * gives the views `Jets` (writable), `JetsIn` (read-only) and `JetsList` (several inputs), and the
 * table `Jets_schema`. */
#define SG_SCHEMA(View, COLUMNS, ...)                                                              \
    typedef struct {                                                                               \
        SgRows rows, items;                                                                        \
        uint32_t *first_item;                                                                      \
        COLUMNS(SG_WRITABLE_MEMBER_, View)                                                         \
    } View;                                                                                        \
    typedef struct {                                                                               \
        SgRows rows, items;                                                                        \
        const uint32_t *first_item;                                                                \
        COLUMNS(SG_READABLE_MEMBER_, View)                                                         \
    } View##In;                                                                                    \
    SG_SCHEMA_TABLE_(View, COLUMNS, __VA_ARGS__)                                                   \
    typedef struct {                                                                               \
        const View##In *views; /* in host memory on both devices */                                \
        uint32_t count;                                                                            \
    } View##List

/* clang-format off */
#define SG_WRITABLE_MEMBER_(View, ctype, column, ...) ctype *column;
#define SG_READABLE_MEMBER_(View, ctype, column, ...) const ctype *column;
#define SG_COLUMN_ENTRY_(View, ctype, column, ...)                                                 \
    SG_FIELDS_(SgColumn, .name = #column, .type = SG_TYPE_OF_(ctype),                              \
               .offset = offsetof(View, column), __VA_ARGS__),
#ifdef SG_CUDA
#define SG_SCHEMA_TABLE_(View, COLUMNS, ...)
#else
#define SG_SCHEMA_TABLE_(View, COLUMNS, ...)                                                       \
    static const SgColumn View##_columns[] = {COLUMNS(SG_COLUMN_ENTRY_, View)};                    \
    __attribute__((unused)) static const SgSchema View##_schema = SG_FIELDS_(                      \
        SgSchema, .size = sizeof(SgSchema), .column_size = sizeof(SgColumn),                       \
        .view_size = sizeof(View), .n_columns = sizeof View##_columns / sizeof(SgColumn),          \
        .columns = View##_columns, __VA_ARGS__);
#endif

/* SG_FIELDS_ initialises a struct from named fields, and SG_ARRAY_OF_ is a constant array. */
#ifndef __cplusplus

#define SG_FIELDS_(Struct, ...) {__VA_ARGS__}
#define SG_ARRAY_OF_(Type, ...) ((Type const[]){__VA_ARGS__})
#define SG_TYPE_OF_(ctype)                                                                         \
    _Generic((ctype)0, uint8_t: SG_UINT8, int8_t: SG_INT8, uint16_t: SG_UINT16,                    \
             int16_t: SG_INT16, uint32_t: SG_UINT32, int32_t: SG_INT32, uint64_t: SG_UINT64,       \
             int64_t: SG_INT64, float: SG_FLOAT32, double: SG_FLOAT64)

#else

/* C++ wants named fields in their order, so here each becomes an assignment. */
#define SG_FIELDS_(Struct, ...)                                                                    \
    ([]() -> Struct {                                                                              \
        Struct fields = Struct();                                                                  \
        SG_ASSIGN_32_(__VA_ARGS__, , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , ) \
        return fields;                                                                             \
    }())
#define SG_ASSIGN_8_(a, b, c, d, e, f, g, h)                                                       \
    (void)(fields a); (void)(fields b); (void)(fields c); (void)(fields d);                        \
    (void)(fields e); (void)(fields f); (void)(fields g); (void)(fields h);
#define SG_ASSIGN_32_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p,                              \
                      A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, rest, ...)                   \
    static_assert(sizeof #rest == 1, "too many fields");                                           \
    SG_ASSIGN_8_(a, b, c, d, e, f, g, h) SG_ASSIGN_8_(i, j, k, l, m, n, o, p)                      \
    SG_ASSIGN_8_(A, B, C, D, E, F, G, H) SG_ASSIGN_8_(I, J, K, L, M, N, O, P)
#define SG_ARRAY_OF_(Type, ...)                                                                    \
    ([]() -> Type const * { static Type const elements[] = {__VA_ARGS__}; return elements; }())

#define SG_TYPE_OF_(ctype) sg_column_type_((ctype *)NULL)
extern "C++" {
static inline SgType sg_column_type_(uint8_t *) { return SG_UINT8; }
static inline SgType sg_column_type_(int8_t *) { return SG_INT8; }
static inline SgType sg_column_type_(uint16_t *) { return SG_UINT16; }
static inline SgType sg_column_type_(int16_t *) { return SG_INT16; }
static inline SgType sg_column_type_(uint32_t *) { return SG_UINT32; }
static inline SgType sg_column_type_(int32_t *) { return SG_INT32; }
static inline SgType sg_column_type_(uint64_t *) { return SG_UINT64; }
static inline SgType sg_column_type_(int64_t *) { return SG_INT64; }
static inline SgType sg_column_type_(float *) { return SG_FLOAT32; }
static inline SgType sg_column_type_(double *) { return SG_FLOAT64; }
}

#endif
/* clang-format on */

#endif

#include "product.h"

#include "sized.h"

#include <sagitta/columns.h>

const char *sg_type_name(SgType type)
{
    static const char *const names[] = {"unknown", "uint8",  "int8",  "uint16",  "int16",  "uint32",
                                        "int32",   "uint64", "int64", "float32", "float64"};
    return names[type <= SG_FLOAT64 ? type : 0];
}

static const char *column_problem(const SgSchema *schema, uint32_t index, const char *list_count)
{
    const SgColumn column = schema->columns[index];
    if (sg_schema_find(schema, column.name) != (int32_t)index) {
        return "appears twice";
    }
    if (column.type < SG_UINT8 || column.type > SG_FLOAT64) {
        return "has an unknown type";
    }
    if (column.refers_to && column.type != SG_UINT32 && column.type != SG_INT32) {
        return "is an index, so it must be uint32 or int32";
    }
    if (schema->kind >= SG_TALLY && column.type != SG_UINT32) {
        return "is in a tally or a histogram, so it must be uint32";
    }
    if (column.ratio && (!column.ratio_of || sg_schema_find(schema, column.ratio_of) < 0)) {
        return "has a ratio_of that is not a column";
    }
    if (!column.counted_by) {
        return NULL;
    }
    const int32_t count = sg_schema_find(schema, column.counted_by);
    const SgColumn counter = count < 0 ? column : schema->columns[count];
    if (counter.counted_by || counter.optional || counter.type != SG_UINT32) {
        return "must be counted by a plain uint32 column";
    }
    return list_count && !g_str_equal(list_count, column.counted_by) ? "makes a second list" : NULL;
}

static SgStatus check_schema(const SgSchema *schema, SgError *error)
{
    if (!schema->name || schema->kind > SG_HISTOGRAM) {
        return error_set(error, SG_INVALID, "a schema needs a name and a known kind");
    }
    for (uint32_t i = 0; i < schema->n_columns; i++) {
        if (!schema->columns[i].name) {
            return error_set(error, SG_INVALID, "column %u of %s has no name", i, schema->name);
        }
    }
    const char *list_count = NULL;
    for (uint32_t i = 0; i < schema->n_columns; i++) {
        const SgColumn column = schema->columns[i];
        const char *problem = column_problem(schema, i, list_count);
        if (problem) {
            return error_set(error, SG_INVALID, "column %s of %s %s", column.name, schema->name,
                             problem);
        }
        list_count = list_count ? list_count : column.counted_by;
    }
    return SG_OK;
}

SgSchema *schema_adopt(const SgSchema *theirs, SgError *error)
{
    SgSchema head;
    sized_copy(&head, sizeof head, theirs, theirs->size, 1);
    if (sized_check("SgSchema", theirs->size, sizeof head, error) ||
        sized_check("SgColumn", head.column_size, sizeof(SgColumn), error)) {
        return NULL;
    }
    g_autofree SgSchema *own = g_malloc(sizeof head + head.n_columns * sizeof(SgColumn));
    SgColumn *columns = (SgColumn *)(own + 1);
    sized_copy(columns, sizeof(SgColumn), head.columns, head.column_size, head.n_columns);
    *own = head;
    own->size = sizeof head;
    own->column_size = sizeof(SgColumn);
    own->columns = columns;
    return check_schema(own, error) ? NULL : g_steal_pointer(&own);
}

bool schema_is_open(const SgSchema *schema)
{
    return schema->n_columns == 0 && schema->view_size == sizeof(SgAny);
}

SgStatus schema_refuse_column(const SgSchema *schema, const char *owner, const char *name,
                              SgError *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t i = 0; i < schema->n_columns; i++) {
        g_ptr_array_add(names, (void *)sg_schema_column(schema, i)->name);
    }
    error_set(error, SG_INVALID, "%s has no column '%s'", owner, name);
    return error_suggest(error, name, names);
}

SgStatus schema_check_names(const SgSchema *schema, const char *const *names, SgError *error)
{
    for (; names && *names; names++) {
        if (sg_schema_find(schema, *names) < 0) {
            return schema_refuse_column(schema, schema->name, *names, error);
        }
    }
    return SG_OK;
}

const char *product_keep_string(Product *product, const char *text)
{
    return text ? g_string_chunk_insert(product->strings, text) : NULL;
}

static void add_column(Product *product, SgColumn column)
{
    const char **strings[] = {&column.name,      &column.unit,  &column.description,
                              &column.refers_to, &column.ratio, &column.counted_by,
                              &column.ratio_of};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        *strings[i] = product_keep_string(product, *strings[i]);
    }
    column.optional = false;
    product->columns[product->schema.n_columns++] = column;
    product->arrays[product->n_arrays++] =
        (Array){(uint32_t)sg_type_size(column.type), column.counted_by ? ITEMS : ROWS};
}

Product *product_new(const char *label, const SgSchema *schema, const char *const *optional_columns)
{
    Product *product = g_new0(Product, 1);
    product->strings = g_string_chunk_new(1024);
    product->label = product_keep_string(product, label);
    product->is_checked = schema->is_checked;
    product->columns = g_new0(SgColumn, schema->n_columns + 1);
    product->arrays = g_new0(Array, schema->n_columns + 1);
    product->schema = (SgSchema){
        .size = sizeof(SgSchema),
        .column_size = sizeof(SgColumn),
        .view_size = schema->view_size,
        .columns = product->columns,
        .name = product_keep_string(product, schema->name),
        .description = product_keep_string(product, schema->description),
        .kind = schema->kind,
        .rows_of = product_keep_string(product, schema->rows_of),
        .relative_to = product_keep_string(product, schema->relative_to),
    };
    const char *list_count = NULL;
    for (uint32_t i = 0; i < schema->n_columns; i++) {
        const SgColumn column = schema->columns[i];
        if (!column.optional || names_contain(optional_columns, column.name)) {
            add_column(product, column);
            list_count = list_count ? list_count : column.counted_by;
        }
    }
    product->n_extents = list_count ? 2 : 1;
    if (list_count) {
        product->count_column = (uint32_t)product_find_column(product, list_count);
        product->arrays[product->n_arrays++] = (Array){sizeof(uint32_t), ROWS};
    }
    return product;
}

void product_free(Product *product)
{
    g_string_chunk_free(product->strings);
    g_free(product->columns);
    g_free(product->arrays);
    g_clear_pointer(&product->check_views, g_array_unref);
    g_free(product);
}

int32_t product_find_column(const Product *product, const char *name)
{
    return sg_schema_find(&product->schema, name);
}

static void add_member(Binding *binding, uint32_t array, size_t offset)
{
    binding->members[binding->n_members].array = array;
    binding->members[binding->n_members++].offset = (uint32_t)offset;
}

Binding *binding_new(Product *product, const SgSchema *schema, const char *const *columns,
                     const char *const *optional_columns, SgError *error)
{
    if (!product->is_unknown && (!g_str_equal(product->schema.name, schema->name) ||
                                 product->schema.kind != schema->kind)) {
        error_set(error, SG_INVALID, "it takes a product of type %s, but '%s' is of %s type %s",
                  schema->name, product->label,
                  product->schema.kind == schema->kind ? "the" : "another kind, of",
                  product->schema.name);
        return NULL;
    }
    return binding_new_of_any_type(product, schema, columns, optional_columns, error);
}

Binding *binding_new_of_any_type(Product *product, const SgSchema *schema,
                                 const char *const *columns, const char *const *optional_columns,
                                 SgError *error)
{
    if (product_is_condition(product) != (schema->kind == SG_CONDITION)) {
        error_set(error, SG_INVALID, "it takes %s, but '%s' is %s",
                  product_is_condition(product) ? "a product of each event" : "a condition",
                  product->label, product_is_condition(product) ? "a condition" : "not one");
        return NULL;
    }
    g_autofree Binding *binding =
        g_malloc0(sizeof *binding + (schema->n_columns + 1) * sizeof binding->members[0]);
    binding->product = product;
    bool uses_list = false;
    for (uint32_t i = 0; i < schema->n_columns; i++) {
        const SgColumn wanted = schema->columns[i];
        const bool is_wished = names_contain(optional_columns, wanted.name);
        const bool is_needed =
            !is_wished && (columns ? names_contain(columns, wanted.name) : !wanted.optional);
        const int32_t index = product_find_column(product, wanted.name);
        if (is_needed && index < 0 && !product->is_unknown) {
            schema_refuse_column(&product->schema, product->label, wanted.name, error);
            return NULL;
        }
        if (index < 0 || !(is_needed || is_wished)) {
            continue;
        }
        const SgColumn *found = &product->columns[index];
        if (found->type != wanted.type || g_strcmp0(found->counted_by, wanted.counted_by) != 0) {
            error_set(error, SG_INVALID, "it reads column %s as %s%s, but '%s' has %s%s",
                      wanted.name, wanted.counted_by ? "a list of " : "", sg_type_name(wanted.type),
                      product->label, found->counted_by ? "a list of " : "",
                      sg_type_name(found->type));
            return NULL;
        }
        if (column_units_differ(&wanted, found)) {
            error_set(error, SG_INVALID,
                      "it reads column %s in %s, but in '%s' its unit is %s; convert it first",
                      wanted.name, wanted.unit, product->label, found->unit);
            return NULL;
        }
        /* Only an index has its range checked. */
        if (wanted.refers_to && !found->refers_to) {
            error_set(error, SG_INVALID,
                      "it reads column %s as an index into %s, but in '%s' it has no refers_to",
                      wanted.name, wanted.refers_to, product->label);
            return NULL;
        }
        add_member(binding, (uint32_t)index, wanted.offset);
        uses_list |= wanted.counted_by != NULL;
    }
    if (uses_list) {
        add_member(binding, product->n_arrays - 1, offsetof(SgView, first_item));
    }
    return g_steal_pointer(&binding);
}

#include "cli/adapt/products.h"

static bool view_one(const SgProduct *const *products, uint32_t count, const char *label,
                     const SgSchema *schema, void *view)
{
    memset(view, 0, schema->view_size);
    const SgProduct *product = NULL;
    for (uint32_t k = 0; k < count; k++) {
        product = g_str_equal(products[k]->label, label) ? products[k] : product;
    }
    if (!product) {
        return false;
    }
    SgView *sizes = view;
    sizes->rows.count = product->offsets[1];
    sizes->items.count = product->item_offsets ? product->item_offsets[1] : 0;
    for (uint32_t k = 0; k < schema->n_columns; k++) {
        const SgColumn *column = sg_schema_column(schema, k);
        const int32_t index = sg_schema_find(product->schema, column->name);
        if (index >= 0) {
            memcpy((char *)view + column->offset, (const void *)&product->columns[index],
                   sizeof(void *));
        }
    }
    return true;
}

bool view_condition(const SgReport *report, const char *label, const SgSchema *schema, void *view)
{
    return view_one(report->conditions, report->n_conditions, label, schema, view);
}

bool view_kept(const SgBatch *batch, const char *label, const SgSchema *schema, void *view)
{
    return view_one(batch->products, batch->n_products, label, schema, view);
}

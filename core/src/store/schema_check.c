#include "schema_check.h"

#include <string.h>

/* A product as the check sees it. */
typedef struct {
    Binding *binding; /* NULL for a condition that the job lacks */
    uint32_t view_size;
} CheckedView;

static void clear_view(void *view)
{
    g_free(((CheckedView *)view)->binding);
}

/* Binds whichever columns the product has. */
static void add_view(GArray *views, Product *product, const SgSchema *theirs)
{
    SgError unused;
    g_autofree SgSchema *schema = schema_adopt(theirs, &unused);
    CheckedView view = {NULL, theirs->view_size};
    if (schema && product) {
        g_autofree const char **names = g_new0(const char *, schema->n_columns + 1);
        for (uint32_t c = 0; c < schema->n_columns; c++) {
            names[c] = schema->columns[c].name;
        }
        view.binding = binding_new(product, schema, NULL, names, &unused);
    }
    g_array_append_val(views, view);
}

/* The condition of that type which `user` has an index into, or else the one labelled like it. */
static Product *find_condition(const Product *user, const char *type, const GPtrArray *products)
{
    Product *found = NULL;
    for (guint i = 0; products && i < products->len; i++) {
        Product *product = products->pdata[i];
        if (!product_is_condition(product) || !g_str_equal(product->schema.name, type)) {
            continue;
        }
        for (uint32_t c = 0; c < user->schema.n_columns; c++) {
            if (g_strcmp0(user->columns[c].refers_to, product->label) == 0) {
                return product;
            }
        }
        found = g_str_equal(product->label, type) ? product : found;
    }
    return found;
}

void schema_check_attach(Product *product, const SgSchema *schema, const GPtrArray *products,
                         const GPtrArray *offered)
{
    if (!schema->check || product->check || product->is_checked) {
        return;
    }
    product->check = schema->check;
    product->check_views = g_array_new(FALSE, FALSE, sizeof(CheckedView));
    g_array_set_clear_func(product->check_views, clear_view);
    add_view(product->check_views, product, schema);
    for (const SgSchema *const *needed = schema->check_conditions; needed && *needed; needed++) {
        Product *condition = find_condition(product, (*needed)->name, products);
        add_view(product->check_views,
                 condition ? condition : find_condition(product, (*needed)->name, offered),
                 *needed);
    }
}

SgStatus schema_check_event(const Table *table, uint32_t event, FindTable *find,
                            const void *context, SgError *error)
{
    const Product *product = table->product;
    if (!product->check) {
        return SG_OK;
    }
    const void **views = g_newa(const void *, product->check_views->len);
    for (guint k = 0; k < product->check_views->len; k++) {
        const CheckedView *wanted = &g_array_index(product->check_views, CheckedView, k);
        const Table *from = !wanted->binding ? NULL
                            : k == 0         ? table
                                             : find(context, wanted->binding->product->label);
        if (!from) {
            return SG_OK;
        }
        SgView *view = memset(g_alloca(wanted->view_size), 0, wanted->view_size);
        table_bind_event(from, wanted->binding, k == 0 ? event : 0, view);
        views[k] = view;
    }
    char problem[400] = "";
    if (product->check(views, problem, sizeof problem)) {
        return SG_OK;
    }
    return error_set(error, SG_FAILED,
                     "%s: %s; if that is as intended, add unchecked = [ \"%s\" ]; to the chain",
                     product->label, problem, product->label);
}

/* Binding a module's ports to products, and checking types and indices. */
#include "graph.h"

#include "declare.h"

static SgStatus bind_input(const Graph *graph, const Module *module, Wire *wire, SgError *error)
{
    const SgPort *port = wire->port;
    Product *product = graph_find_product(graph->products, wire->label);
    if (!product) {
        return SG_OK; /* optional, and not available */
    }
    wire->binding = (port->any_schema ? binding_new_of_any_type : binding_new)(
        product, port->schema, port->columns, port->optional_columns, error);
    if (wire->binding && module_makes_conditions(module) && !product_is_condition(product)) {
        error_set(error, SG_INVALID, "a condition cannot be made from the events' '%s'",
                  wire->label);
    } else if (wire->binding) {
        return SG_OK;
    }
    return error_prefix(error, "%s: %s.%s: ", wire->place, module->label, port->name);
}

static const Wire *find_port(const GArray *wires, const char *name)
{
    for (guint i = 0; i < wires->len; i++) {
        const Wire *wire = wire_at(wires, i);
        if (wire->binding && !wire->port->is_list && g_str_equal(wire->port->name, name)) {
            return wire;
        }
    }
    return NULL;
}

/* The label that plays `role` for an input: what its rows match, or what an index column that the
 * module reads points into. */
static const char *role_target_of(const Wire *wire, const char *role)
{
    const SgSchema *schema = wire->port->schema;
    if (wire->binding && g_strcmp0(schema->rows_of, role) == 0) {
        return wire->binding->product->schema.rows_of;
    }
    for (uint32_t m = 0; wire->binding && m < wire->binding->n_members; m++) {
        const uint32_t array = wire->binding->members[m].array;
        const Product *product = wire->binding->product;
        for (uint32_t c = 0; array < product->schema.n_columns && c < schema->n_columns; c++) {
            const SgColumn *column = sg_schema_column(schema, c);
            if (g_str_equal(column->name, product->columns[array].name) &&
                g_strcmp0(column->refers_to, role) == 0) {
                return product->columns[array].refers_to;
            }
        }
    }
    return NULL;
}

/* A schema says what it points into by a role, such as "hits". This finds the product in that role:
 * the one at the port of that name, or the one that an input points into. They must all agree.
 * `target` is NULL if there is none. */
static SgStatus find_role(const Module *module, const char *role, const char **target,
                          SgError *error)
{
    const Wire *port = find_port(module->inputs, role);
    *target = port ? port->label : NULL;
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        const char *own = role_target_of(wire, role);
        if (own && *target && !g_str_equal(own, *target)) {
            return error_set(error, SG_INVALID,
                             "%s: module '%s' takes '%s' as its %s, but its input '%s' %s '%s'",
                             port && port->is_named ? port->place : wire->place, module->label,
                             *target, role, wire->label,
                             g_strcmp0(wire->port->schema->rows_of, role) == 0 ? "has the rows of"
                                                                               : "points into",
                             own);
        }
        *target = own ? own : *target;
    }
    return SG_OK;
}

/* Whether `label` has only some rows of another product, and `producer` has not seen which. */
static bool is_unseen_selection(const Graph *graph, const char *label, const Module *producer)
{
    const Product *product = label ? graph_find_product(graph->products, label) : NULL;
    bool is_unseen = producer && product && product->producer &&
                     wire_at(product->producer->outputs, 0)->inherits_from;
    for (guint i = 0; is_unseen && i < producer->inputs->len; i++) {
        is_unseen = !g_str_equal(wire_at(producer->inputs, i)->label, label);
    }
    return is_unseen;
}

static SgStatus check_input_roles(const Graph *graph, const Module *module, const Wire *wire,
                                  SgError *error)
{
    const SgSchema *schema = wire->port->schema;
    const char *target = NULL;
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        const char *role = sg_schema_column(schema, c)->refers_to;
        if (role && find_role(module, role, &target, error)) {
            return error->status;
        }
    }
    if (!wire->binding || wire->port->any_schema) {
        return SG_OK;
    }
    /* If the product's own schema lacks these, take them from the schema of this port. */
    Product *product = wire->binding->product;
    if (schema->rows_of) {
        if (find_role(module, schema->rows_of, &target, error)) {
            return error->status;
        }
        if (!product->schema.rows_of && is_unseen_selection(graph, target, product->producer)) {
            return error_set(error, SG_INVALID,
                             "%s: module '%s' needs '%s' to match the selection '%s' row for row, "
                             "but it was not made from that",
                             wire->place, module->label, wire->label, target);
        }
        product->schema.rows_of = product_keep_string(product, target);
    }
    if (!product->schema.relative_to) {
        product->schema.relative_to = product_keep_string(product, schema->relative_to);
    }
    return SG_OK;
}

/* Turns a role that an output names into a label, or into `otherwise` if nothing plays it. */
static SgStatus resolve_role(const Module *module, Product *product, const char **role,
                             const char *otherwise, SgError *error)
{
    const char *target = NULL;
    if (*role && find_role(module, *role, &target, error)) {
        return error->status;
    }
    const Wire *sibling = *role && !target ? find_port(module->outputs, *role) : NULL;
    *role = product_keep_string(product, target ? target : sibling ? sibling->label : otherwise);
    return SG_OK;
}

static SgStatus resolve_roles(const Module *module, const Wire *wire, SgError *error)
{
    Product *product = wire->binding->product;
    const Product *model = wire->inherits_from;
    for (uint32_t c = 0; c < product->schema.n_columns; c++) {
        const char **role = &product->columns[c].refers_to;
        /* A column that is still the input's own has a label there already. */
        const bool is_inherited = model && c < model->schema.n_columns &&
                                  wire->port->schema->columns[c].name == model->columns[c].name;
        if (!is_inherited && resolve_role(module, product, role, *role, error)) {
            return error->status;
        }
    }
    SgSchema *schema = &product->schema;
    const bool is_wrong =
        resolve_role(module, product, &schema->rows_of, NULL, error) ||
        (!model && resolve_role(module, product, &schema->relative_to, schema->relative_to, error));
    return is_wrong ? error->status : SG_OK;
}

static SgStatus add_output(Graph *graph, Module *module, Wire *wire, SgError *error)
{
    Product *product = product_new(wire->label, wire->port->schema, wire->port->columns);
    product->producer = module;
    product->is_unknown = wire->inherits_from && wire->inherits_from->is_unknown;
    product->index = graph->products->len;
    g_ptr_array_add(graph->products, product);
    g_ptr_array_add(graph->own_products, product);
    g_ptr_array_add(module->made, product);
    if (product_is_condition(product) != module_makes_conditions(module)) {
        error_set(error, SG_INVALID, "its outputs mix conditions with the events' products");
        return module_blame(module, error);
    }
    if (product->schema.kind == SG_HISTOGRAM &&
        (!module->histogram || module->made->len > 1 || product->n_extents > 1 ||
         product_find_column(product, "bin") < 0 || product_find_column(product, "count") < 0)) {
        error_set(error, SG_INVALID,
                  "a histogram must be its first output, have the columns bin "
                  "and count, and get its edges from sg_set_bins()");
        return module_blame(module, error);
    }
    wire->binding = binding_new(product, &product->schema, NULL, NULL, error);
    return SG_OK;
}

SgStatus graph_wire(Graph *graph, Module *module, GHashTable *needed, SgError *error)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        Wire *wire = wire_at(module->inputs, i);
        if (g_hash_table_contains(needed, wire->label) && bind_input(graph, module, wire, error)) {
            return error->status;
        }
    }
    if (module_declare(module, error)) {
        return error->status;
    }
    for (guint i = 0; i < module->inputs->len; i++) {
        if (check_input_roles(graph, module, wire_at(module->inputs, i), error)) {
            return error->status;
        }
    }
    for (guint i = 0; i < module->outputs->len; i++) {
        Wire *wire = wire_at(module->outputs, i);
        if ((i == 0 || !wire->port->optional || g_hash_table_contains(needed, wire->label)) &&
            add_output(graph, module, wire, error)) {
            return error->status;
        }
    }
    for (guint i = 0; i < module->outputs->len; i++) {
        const Wire *wire = wire_at(module->outputs, i);
        if (wire->binding && resolve_roles(module, wire, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

/* ---- Modules that take another's place ---- */

/* Copies between host and device are planned for the model's columns. */
static bool reads_no_more(const Binding *own, const Binding *model)
{
    uint32_t n_found = 0;
    for (uint32_t m = 0; m < own->n_members; m++) {
        bool is_found = false;
        for (uint32_t k = 0; k < model->n_members; k++) {
            is_found |= own->members[m].array == model->members[k].array;
        }
        n_found += is_found;
    }
    return n_found == own->n_members;
}

/* Leaves the output unbound if its columns are not the product's. */
static void bind_output(Wire *wire, Product *product)
{
    Product *own = product_new(wire->label, wire->port->schema, wire->port->columns);
    SgError unused;
    for (uint32_t c = 0; c < own->schema.n_columns; c++) {
        own->columns[c].refers_to = NULL;
    }
    if (have_same_columns(own, product)) {
        wire->binding = binding_new_of_any_type(product, &own->schema, NULL, NULL, &unused);
    }
    product_free(own);
}

static SgStatus refuse_columns(const Module *module, const Wire *wire, const char *verb,
                               SgError *error)
{
    return error_set(error, SG_INVALID,
                     "a change may not alter the graph, but module '%s' would %s other columns of "
                     "'%s'",
                     module->label, verb, wire->label);
}

SgStatus graph_wire_like(const Graph *graph, Module *module, const Module *model, SgError *error)
{
    module->side = model->side;
    module->position = model->position;
    g_ptr_array_extend(module->made, model->made, NULL, NULL);
    if (module->inputs->len != model->inputs->len || module->outputs->len != model->outputs->len) {
        return error_set(error, SG_INVALID,
                         "a change may not alter the graph, but module '%s' would have other ports",
                         module->label);
    }
    for (guint i = 0; i < module->inputs->len; i++) {
        if (wire_at(model->inputs, i)->binding &&
            bind_input(graph, module, wire_at(module->inputs, i), error)) {
            return error->status;
        }
    }
    for (guint i = 0; i < module->outputs->len; i++) {
        wire_at(module->outputs, i)->is_only_counted = wire_at(model->outputs, i)->is_only_counted;
    }
    if (module_declare(module, error)) {
        return error->status;
    }
    for (guint i = 0; i < module->inputs->len; i++) {
        const Binding *own = wire_at(module->inputs, i)->binding;
        const Binding *planned = wire_at(model->inputs, i)->binding;
        if (planned && !(own && own->product == planned->product && reads_no_more(own, planned))) {
            return refuse_columns(module, wire_at(model->inputs, i), "read", error);
        }
    }
    for (guint i = 0; i < module->outputs->len; i++) {
        const Binding *planned = wire_at(model->outputs, i)->binding;
        Wire *wire = wire_at(module->outputs, i);
        if (planned) {
            bind_output(wire, planned->product);
        }
        if (planned && !wire->binding) {
            return refuse_columns(module, wire, "write", error);
        }
    }
    return SG_OK;
}

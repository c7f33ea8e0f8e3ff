#include "declare.h"

#include "call.h"
#include "sized.h"

#include <sagitta/columns.h>

/* One wire's copy of an SgAny port. The module owns it. */
typedef struct {
    SgPort port;
    SgSchema schema;
    SgColumn columns[SG_MAX_COLUMNS];
} OwnPort;

static const char *keep_text(Module *module, const char *text)
{
    char *copy = g_strdup(text);
    g_ptr_array_add(module->memory, copy);
    return copy;
}

static void copy_ports(Module *module, GArray *wires)
{
    for (guint i = 0; i < wires->len; i++) {
        Wire *wire = wire_at(wires, i);
        wire->chooses_columns = schema_is_open(wire->port->schema);
        if (wire->chooses_columns) {
            OwnPort *own = g_new0(OwnPort, 1);
            g_ptr_array_add(module->memory, own);
            own->port = *wire->port;
            own->schema = *wire->port->schema;
            own->schema.columns = own->columns;
            if (wires == module->outputs && own->port.any_schema) {
                own->schema.name = module->plugin->table.name;
                own->schema.description = own->port.help;
            }
            if (wire->is_only_counted) {
                ((SgAny *)wire_view(wire, module->state[HOST]))->is_only_counted = true;
            }
            own->port.schema = &own->schema;
            wire->port = &own->port;
        }
    }
}

/* The wire of this view. Fails the call if there is none, or if it `must_choose` and does not. */
static Wire *find_wire(SgCall *public, const GArray *wires, const void *view, bool must_choose)
{
    Module *module = ((Call *)public)->module;
    for (guint i = 0; public->status == SG_OK && i < wires->len; i++) {
        Wire *wire = wire_at(wires, i);
        if (wire_view(wire, module->state[HOST]) == view &&
            (wire->chooses_columns || !must_choose)) {
            return wire;
        }
    }
    if (must_choose) {
        sg_fail(public, "declare() can give columns only to the view of an SgAny %s",
                wires == module->inputs ? "input that is bound" : "output");
    }
    return NULL;
}

/* Adds a column to the wire's port and view, or replaces the one of that name. */
static int32_t put_column(SgCall *public, const Wire *wire, SgColumn column)
{
    OwnPort *own = (OwnPort *)wire->port;
    const int32_t found = sg_schema_find(&own->schema, column.name);
    const uint32_t index = found < 0 ? own->schema.n_columns : (uint32_t)found;
    if (index == SG_MAX_COLUMNS) {
        sg_fail(public, "'%s' would have more than %d columns, which is the limit", wire->label,
                SG_MAX_COLUMNS);
        return -1;
    }
    column.offset = (uint32_t)(offsetof(SgAny, columns) + index * sizeof(void *));
    column.optional = false;
    own->columns[index] = column;
    own->schema.n_columns += found < 0;
    SgAny *view = (SgAny *)wire_view(wire, ((Call *)public)->module->state[HOST]);
    view->n_columns = own->schema.n_columns;
    view->types[index] = (uint8_t)column.type;
    view->in_list[index] = column.counted_by != NULL;
    return (int32_t)index;
}

static const SgSchema *input_schema(SgCall *public, const void *view)
{
    const Wire *wire = find_wire(public, ((Call *)public)->module->inputs, view, false);
    return wire && wire->binding ? &wire->binding->product->schema : NULL;
}

static int32_t read_column(SgCall *public, const void *view, const char *name, const char *param,
                           int32_t element)
{
    Module *module = ((Call *)public)->module;
    const Wire *wire = find_wire(public, module->inputs, view, true);
    if (!wire || !wire->binding) {
        sg_fail(public, "it reads column %s of an input that is absent", name);
        return -1;
    }
    const Product *product = wire->binding->product;
    const int32_t index = product_find_column(product, name);
    if (index < 0 && !product->is_unknown) {
        SgError problem;
        schema_refuse_column(&product->schema, product->label, name, &problem);
        sg_fail_param(public, param ? param : wire->port->name, param ? element : -1, "%s",
                      problem.message);
        return -1;
    }
    SgColumn column =
        index < 0 ? (SgColumn){keep_text(module, name), SG_FLOAT32} : product->columns[index];
    column.refers_to = NULL; /* in a port it would name a role, and not a label */
    return put_column(public, wire, column);
}

static int32_t add_column(SgCall *public, void *view, const SgColumn *theirs, size_t size)
{
    Module *module = ((Call *)public)->module;
    Wire *wire = find_wire(public, module->outputs, view, true);
    SgColumn column;
    sized_copy(&column, sizeof column, theirs, size, 1);
    if (!wire || !column.name) {
        sg_fail(public, "sg_add_column() needs a column with a name");
        return -1;
    }
    const char **texts[] = {&column.name,       &column.unit,      &column.description,
                            &column.counted_by, &column.refers_to, &column.ratio,
                            &column.ratio_of};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        *texts[i] = keep_text(module, *texts[i]);
    }
    return put_column(public, wire, column);
}

static SgStatus inherit_columns(SgCall *public, void *output, const void *input)
{
    Module *module = ((Call *)public)->module;
    Wire *to = find_wire(public, module->outputs, output, true);
    const Wire *from = find_wire(public, module->inputs, input, true);
    if (!to || !from || !from->binding || to->port->schema->n_columns > 0 ||
        from->port->schema->n_columns > 0) {
        return sg_fail(public, "sg_inherit_columns() takes a bound input, and two views that have "
                               "no columns yet");
    }
    const Product *model = to->inherits_from = from->binding->product;
    SgSchema *schema = &((OwnPort *)to->port)->schema;
    schema->name = model->schema.name;
    schema->description = model->schema.description;
    schema->relative_to = model->schema.relative_to;
    for (uint32_t c = 0; c < model->schema.n_columns; c++) {
        if (read_column(public, input, model->columns[c].name, NULL, -1) >= 0) {
            put_column(public, to, model->columns[c]);
        }
    }
    return public->status;
}

static SgStatus set_bins(SgCall *public, const double *edges, uint32_t n_edges,
                         const char *quantity, const char *unit)
{
    Module *module = ((Call *)public)->module;
    histogram_free(module->histogram);
    module->histogram = histogram_new(module->label, quantity, unit, edges, n_edges);
    return module->histogram
               ? public->status
               : sg_fail(public,
                         "a histogram has from 1 to %d bins, whose edges are finite and rise",
                         MAX_BINS);
}

static SgStatus bind_chosen(Module *module, SgError *error)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        Wire *wire = wire_at(module->inputs, i);
        if (wire->chooses_columns && wire->binding) {
            g_autofree Binding *empty = wire->binding;
            wire->binding =
                binding_new_of_any_type(empty->product, wire->port->schema, NULL, NULL, error);
            g_assert(wire->binding);
        }
    }
    for (guint i = 0; i < module->outputs->len; i++) {
        g_autofree SgSchema *checked =
            schema_adopt(wire_at(module->outputs, i)->port->schema, error);
        if (!checked) {
            return module_blame(module, error);
        }
    }
    return SG_OK;
}

SgStatus module_declare(Module *module, SgError *error)
{
    copy_ports(module, module->inputs);
    copy_ports(module, module->outputs);
    if (!module->plugin->table.declare) {
        return SG_OK;
    }
    SgHost services = call_services;
    services.input_schema = input_schema;
    services.read_column = read_column;
    services.add_column = add_column;
    services.inherit_columns = inherit_columns;
    services.set_bins = module_kind(module) == SG_HISTOGRAM ? set_bins : services.set_bins;
    Call call;
    call_init(&call, module, NULL, error);
    call.public.host = &services;
    call.allows_tables = true;
    call.failure = SG_INVALID;
    module_link_lists(module, module->state[HOST]);
    NOTE_CALLBACK(module);
    const SgStatus status =
        call_finish(&call, module->plugin->table.declare(module->state[HOST], &call.public));
    return status ? status : bind_chosen(module, error);
}

#include "cli/lib/describe.h"

#include "cli/lib/python.h"

#include <string.h>

static void add_schemas(GTree *schemas, const SgPort *ports)
{
    for (const SgPort *port = ports; port->name; port++) {
        g_tree_insert(schemas, (void *)port->schema->name, (void *)port->schema);
    }
}

GTree *find_schemas(SgCatalogue *catalogue)
{
    GTree *schemas = g_tree_new((GCompareFunc)strcmp);
    /* The user's come last, and so replace installed ones of the same name. */
    for (int is_users = 0; is_users <= 1; is_users++) {
        for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
            SgError error;
            const SgPlugin *plugin = sg_catalogue_is_users(catalogue, *name) == is_users
                                         ? sg_catalogue_plugin(catalogue, *name, &error)
                                         : NULL;
            if (plugin) {
                add_schemas(schemas, plugin->inputs);
                add_schemas(schemas, plugin->outputs);
            }
        }
    }
    return schemas;
}

SgJob *open_chain_plan(const char *name, SgError *error)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.mode = SG_MODE_PLAN;
    options.device = SG_DEVICE_CPU;
    g_autoptr(SgChain) chain = sg_chain_open(name, error);
    if (chain && python_join_chain(chain, name) != EXIT_DONE) {
        *error = (SgError){SG_FAILED, "the chain cannot be opened"};
        return NULL;
    }
    return chain ? sg_job_open(chain, &options, error) : NULL;
}

bool plan_has_module(const SgReport *plan, const char *label)
{
    for (uint32_t i = 0; i < plan->n_modules; i++) {
        if (g_str_equal(plan->modules[i]->label, label)) {
            return true;
        }
    }
    return false;
}

const char *plugin_kind(const SgPlugin *plugin)
{
    return plugin->read          ? "source"
           : plugin->write       ? "sink"
           : plugin->produce_gpu ? "cpu, gpu"
                                 : "cpu";
}

char *param_default(const SgParam *param)
{
    if (param->required) {
        return NULL;
    }
    if (param->choices) {
        return g_strdup_printf("\"%s\"", param->choices[(int)param->value]);
    }
    switch (param->type) {
    case SG_PARAM_BOOL:
        return g_strdup(param->value != 0 ? "true" : "false");
    case SG_PARAM_INT:
    case SG_PARAM_FLOAT:
    case SG_PARAM_DOUBLE:
        return g_strdup_printf("%.10g", param->value);
    case SG_PARAM_STRING:
        return g_strdup_printf("\"%s\"", or_empty(param->text));
    default:
        return g_strdup(param->text ? param->text : "[]");
    }
}

char *param_values(const SgParam *param)
{
    static const char *const types[] = {
        "",       "true or false",         "whole number",    "number",
        "text",   "list of whole numbers", "list of numbers", "list of groups",
        "number", "list of numbers"};
    g_autofree char *choices = param->choices ? g_strjoinv(" | ", (char **)param->choices) : NULL;
    GString *text = g_string_new(choices ? choices : types[param->type]);
    if (param->min != 0 || param->max != 0) {
        g_string_append_printf(text, ", %.10g to %.10g", param->min, param->max);
    }
    if (param->unit) {
        g_string_append_printf(text, ", in %s", param->unit);
    }
    return g_string_free(text, FALSE);
}

char *port_details(const SgPort *port)
{
    GString *text = g_string_new(NULL);
    if (port->columns) {
        g_autofree char *columns = g_strjoinv(" ", (char **)port->columns);
        g_string_append_printf(text, " (%s)", columns);
    }
    g_string_append_printf(text, "%s%s", port->is_list ? ", a list" : "",
                           port->optional ? ", optional" : "");
    if (port->default_label) {
        g_string_append_printf(text, "; default \"%s\"", port->default_label);
    }
    return g_string_free(text, FALSE);
}

char *column_meaning(const SgColumn *column)
{
    GString *text = g_string_new(or_empty(column->description));
    if (column->counted_by) {
        g_string_append_printf(text, " [list, counted by %s]", column->counted_by);
    }
    if (column->refers_to) {
        g_string_append_printf(text, " [index into %s]", column->refers_to);
    }
    g_string_append(text, column->optional ? " [optional]" : "");
    return g_string_free(text, FALSE);
}

static void describe_params(const SgParam *params, int indent)
{
    for (const SgParam *param = params; param->name; param++) {
        g_autofree char *values = param_values(param);
        g_autofree char *usual = param_default(param);
        printf("%*s%s: %s; %s%s\n", indent, "", param->name, values,
               usual ? "default " : "required", or_empty(usual));
        printf("%*s%s\n", indent + 4, "", or_empty(param->help));
        if (param->type == SG_PARAM_RECORDS) {
            describe_params(param->fields, indent + 4);
        }
    }
}

static void describe_ports(const char *title, const SgPort *ports)
{
    if (ports->name) {
        printf("\n%s\n", title);
    }
    for (const SgPort *port = ports; port->name; port++) {
        g_autofree char *details = port_details(port);
        printf("  %s: %s%s\n      %s\n", port->name, port->schema->name, details, port_help(port));
    }
}

void describe_plugin(const SgPlugin *plugin)
{
    printf("Plugin %s (%s)\n%s\n", plugin->name, plugin_kind(plugin), or_empty(plugin->help));
    describe_ports("Inputs", plugin->inputs);
    describe_ports("Outputs", plugin->outputs);
    if (plugin->params->name) {
        printf("\nParameters\n");
    }
    describe_params(plugin->params, 2);
}

void describe_columns(const SgSchema *schema)
{
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(schema, c);
        g_autofree char *meaning = column_meaning(column);
        printf("  %-20s %-8s %-9s %s\n", column->name, sg_type_name(column->type),
               or_empty(column->unit), meaning);
    }
}

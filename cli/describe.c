#include "describe.h"

const char *plugin_kind(const SgPlugin *plugin)
{
    return plugin->read          ? "source"
           : plugin->write       ? "sink"
           : plugin->produce_gpu ? "cpu, gpu"
                                 : "cpu";
}

static void print_default(const SgParam *param)
{
    if (param->required) {
        printf("required");
    } else if (param->choices) {
        printf("default \"%s\"", param->choices[(int)param->value]);
    } else if (param->type == SG_PARAM_BOOL) {
        printf("default %s", param->value != 0 ? "true" : "false");
    } else if (param->type == SG_PARAM_INT || param->type == SG_PARAM_FLOAT) {
        printf("default %.10g", param->value);
    } else if (param->type == SG_PARAM_STRING) {
        printf("default \"%s\"", or_empty(param->text));
    } else {
        printf("default %s", param->text ? param->text : "[]");
    }
}

static void describe_params(const SgParam *params, int indent)
{
    static const char *const types[] = {
        "",     "true or false",         "whole number",    "number",
        "text", "list of whole numbers", "list of numbers", "list of groups"};
    for (const SgParam *param = params; param->name; param++) {
        g_autofree char *choices =
            param->choices ? g_strjoinv(" | ", (char **)param->choices) : NULL;
        printf("%*s%s: %s", indent, "", param->name, choices ? choices : types[param->type]);
        if (param->min != 0 || param->max != 0) {
            printf(", %.10g to %.10g", param->min, param->max);
        }
        if (param->unit) {
            printf(", in %s", param->unit);
        }
        printf("; ");
        print_default(param);
        printf("\n%*s%s\n", indent + 4, "", or_empty(param->help));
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
        printf("  %s: %s%s%s", port->name, port->is_list ? "list of " : "", port->schema->name,
               port->optional ? ", optional" : "");
        if (port->default_label) {
            printf("; default \"%s\"", port->default_label);
        }
        if (port->columns) {
            g_autofree char *columns = g_strjoinv(" ", (char **)port->columns);
            printf(" (%s)", columns);
        }
        printf("\n      %s\n", or_empty(port->help ? port->help : port->schema->description));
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
        printf("  %-20s %-8s %-9s %s", column->name, sg_type_name(column->type),
               or_empty(column->unit), or_empty(column->description));
        if (column->counted_by) {
            printf(" [list, counted by %s]", column->counted_by);
        }
        if (column->refers_to) {
            printf(" [index into %s]", column->refers_to);
        }
        printf("%s\n", column->optional ? " [optional]" : "");
    }
}

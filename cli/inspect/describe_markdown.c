/* The reference page of the manual. */
#include "cli/lib/describe.h"

/* A table's cell, in which nothing is markup. */
static void print_cell(const char *text)
{
    putchar(' ');
    for (text = or_empty(text); *text; text++) {
        const bool is_markup = *text == '|' || *text == '*' || *text == '<' || *text == '\\';
        printf("%s%c", is_markup ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
    printf(" |");
}

static void print_ports(const char *title, const SgPort *ports)
{
    if (ports->name) {
        printf("\n| %s | Product | Meaning |\n|---|---|---|\n", title);
    }
    for (const SgPort *port = ports; port->name; port++) {
        const char *schema = port->schema->name;
        g_autofree char *details = port_details(port);
        printf("| `%s` | [%s](#product-%s)%s |", port->name, schema, schema, details);
        print_cell(port_help(port));
        putchar('\n');
    }
}

static void print_params(const SgParam *params, const char *prefix)
{
    for (const SgParam *param = params; param->name; param++) {
        g_autofree char *values = param_values(param);
        g_autofree char *usual = param_default(param);
        printf("| `%s%s` |", prefix, param->name);
        print_cell(values);
        print_cell(usual ? usual : "required");
        print_cell(param->help);
        putchar('\n');
        if (param->type == SG_PARAM_RECORDS) {
            g_autofree char *within = g_strconcat(prefix, param->name, "[].", NULL);
            print_params(param->fields, within);
        }
    }
}

static void print_plugin(const SgPlugin *plugin)
{
    printf("\n### Plugin %s\n\n%s.\n", plugin->name, or_empty(plugin->help));
    print_ports("Input", plugin->inputs);
    print_ports("Output", plugin->outputs);
    if (plugin->params->name) {
        printf("\n| Parameter | Values | Default | Meaning |\n|---|---|---|---|\n");
    }
    print_params(plugin->params, "");
}

static gboolean print_schema(void *name, void *value, G_GNUC_UNUSED void *unused)
{
    static const char *const kinds[] = {"", " It is a condition.", " It is a tally.",
                                        " It fills a histogram."};
    const SgSchema *schema = value;
    printf("\n### Product %s\n\n%s.%s\n\n| Column | Type | Unit | Meaning |\n|---|---|---|---|\n",
           (const char *)name, or_empty(schema->description), kinds[schema->kind]);
    for (uint32_t c = 0; c < schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(schema, c);
        g_autofree char *meaning = column_meaning(column);
        printf("| `%s` | %s |", column->name, sg_type_name(column->type));
        print_cell(column->unit);
        print_cell(meaning);
        putchar('\n');
    }
    return FALSE;
}

int print_reference(SgCatalogue *catalogue, GTree *schemas)
{
    g_autoptr(GPtrArray) plugins = g_ptr_array_new();
    for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
        SgError error;
        const SgPlugin *plugin = sg_catalogue_plugin(catalogue, *name, &error);
        if (!plugin) {
            return complain_of(&error);
        }
        g_ptr_array_add(plugins, (void *)plugin);
    }
    printf("# Reference\n\n"
           "`sagitta inspect --markdown` writes this page from the plugins' own tables, and\n"
           "`make reference` refreshes it. Columns in brackets after a product are those that an\n"
           "input reads, or the optional ones that an output has.\n\n"
           "## Plugins\n\n| Plugin | Kind | Does |\n|---|---|---|\n");
    for (guint i = 0; i < plugins->len; i++) {
        const SgPlugin *plugin = plugins->pdata[i];
        printf("| [`%s`](#plugin-%s) | %s |", plugin->name, plugin->name, plugin_kind(plugin));
        print_cell(plugin->help);
        putchar('\n');
    }
    for (guint i = 0; i < plugins->len; i++) {
        print_plugin(plugins->pdata[i]);
    }
    printf("\n## Products\n");
    g_tree_foreach(schemas, print_schema, NULL);
    return EXIT_DONE;
}

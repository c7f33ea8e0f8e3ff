#include "describe.h"
#include "options.h"

#include <string.h>

static void add_schemas(GTree *schemas, const SgPort *ports)
{
    for (const SgPort *port = ports; port->name; port++) {
        g_tree_insert(schemas, (void *)port->schema->name, (void *)port->schema);
    }
}

/* By name: every schema that a plugin reads or makes. */
static GTree *find_schemas(SgCatalogue *catalogue)
{
    GTree *schemas = g_tree_new((GCompareFunc)strcmp);
    for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
        SgError error;
        const SgPlugin *plugin = sg_catalogue_plugin(catalogue, *name, &error);
        if (plugin) {
            add_schemas(schemas, plugin->inputs);
            add_schemas(schemas, plugin->outputs);
        }
    }
    return schemas;
}

static int list_everything(SgCatalogue *catalogue, GTree *schemas)
{
    printf("Chains\n");
    for (const char *const *name = sg_catalogue_chains(catalogue); *name; name++) {
        printf("  %s\n", *name);
    }
    printf("\nPlugins\n");
    for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
        SgError error;
        const SgPlugin *plugin = sg_catalogue_plugin(catalogue, *name, &error);
        printf("  %-20s %-9s %s\n", *name, plugin ? plugin_kind(plugin) : "rejected",
               plugin ? or_empty(plugin->help) : error.message);
    }
    printf("\nSchemas\n");
    for (GTreeNode *node = g_tree_node_first(schemas); node; node = g_tree_node_next(node)) {
        const SgSchema *schema = g_tree_node_value(node);
        printf("  %-20s %s\n", schema->name, or_empty(schema->description));
    }
    return EXIT_DONE;
}

static int describe_chain(const char *name)
{
    SgError error;
    SgOptions options = SG_OPTIONS_INIT;
    options.mode = SG_MODE_PLAN;
    options.device = SG_DEVICE_CPU;
    g_autoptr(SgChain) chain = sg_chain_open(name, &error);
    g_autoptr(SgJob) job = chain ? sg_job_open(chain, &options, &error) : NULL;
    if (!job) {
        return complain_of(&error);
    }
    printf("# Chain %s, with every default written out.\n%s", name, sg_job_report(job)->chain);
    return EXIT_DONE;
}

static void describe_conditions(const SgReport *report)
{
    printf("\nConditions\n");
    const SgProduct *provenance = NULL;
    for (uint32_t i = 0; i < report->n_conditions; i++) {
        const SgProduct *condition = report->conditions[i];
        if (g_str_equal(condition->label, "provenance")) {
            provenance = condition;
        } else {
            printf("  %-20s %u rows\n", condition->label, condition->offsets[1]);
        }
    }
    if (provenance) {
        printf("\nMade by\n%.*s\n", (int)provenance->offsets[1],
               (const char *)provenance->columns[0]);
    }
}

static int describe_file(const char *path)
{
    SgError error;
    g_autoptr(SgJob) job = open_stored_events(path, &error);
    if (!job) {
        return complain_of(&error);
    }
    const SgReport *report = sg_job_report(job);
    g_autofree uint64_t *rows = g_new0(uint64_t, report->n_kept + 1);
    uint64_t skipped = 0;
    for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
        for (uint32_t p = 0; p < batch->n_products; p++) {
            rows[p] += batch->products[p]->offsets[batch->n_events];
        }
        skipped += batch->statuses[0] != SG_EVENT_OK;
        sg_job_release(job, batch);
    }
    printf("%s (%s): %" PRIu64 " events, %" PRIu64 " of them skipped\n", path, report->reader,
           report->events, skipped);
    for (uint32_t p = 0; p < report->n_kept; p++) {
        const SgProduct *product = report->products[p];
        printf("\n%s (%s): %" PRIu64 " rows\n", product->label, product->schema->name, rows[p]);
        describe_columns(product->schema);
    }
    describe_conditions(report);
    return error.status == SG_END ? EXIT_DONE : complain_of(&error);
}

int command_inspect(char **arguments)
{
    g_auto(GStrv) names = parse_operands(
        arguments, "[NAME]",
        "Lists plugins, chains and schemas; or describes one of them, a chain file or an input.", 0,
        1);
    if (!names) {
        return EXIT_USAGE;
    }
    g_autoptr(SgCatalogue) catalogue = sg_catalogue_open();
    g_autoptr(GTree) schemas = find_schemas(catalogue);
    const char *name = names[0];
    if (!name) {
        return list_everything(catalogue, schemas);
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (g_strv_contains(sg_catalogue_chains(catalogue), name) || g_str_has_suffix(lower, ".cfg")) {
        return describe_chain(name);
    }
    /* A plugin and the schema that it makes often share their name. */
    SgError error;
    const SgPlugin *plugin = sg_catalogue_plugin(catalogue, name, &error);
    const SgSchema *schema = g_tree_lookup(schemas, name);
    if (plugin) {
        describe_plugin(plugin);
    }
    if (schema) {
        printf("%sSchema %s\n%s\n\n", plugin ? "\n" : "", name, or_empty(schema->description));
        describe_columns(schema);
    }
    if (plugin || schema) {
        return EXIT_DONE;
    }
    if (g_file_test(name, G_FILE_TEST_EXISTS)) {
        return describe_file(name);
    }
    return complain(EXIT_USAGE, "'%s' is no file, chain or schema, and %s", name, error.message);
}

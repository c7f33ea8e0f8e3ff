#include "cli/lib/accounts.h"
#include "cli/lib/describe.h"
#include "cli/lib/options.h"
#include "cli/lib/stored.h"

static int list_everything(SgCatalogue *catalogue, GTree *schemas)
{
    printf("Chains\n");
    for (const char *const *name = sg_catalogue_chains(catalogue); *name; name++) {
        printf("  %s\n", *name);
    }
    printf("\nPlugins\n");
    g_autoptr(GString) rejected = g_string_new(NULL);
    for (const char *const *name = sg_catalogue_plugins(catalogue); *name; name++) {
        SgError error;
        const SgPlugin *plugin = sg_catalogue_plugin(catalogue, *name, &error);
        if (plugin) {
            printf("  %-20s %-9s %s\n", *name, plugin_kind(plugin), or_empty(plugin->help));
        } else {
            g_string_append_printf(rejected, "  %-20s rejected: %s\n", *name, error.message);
        }
    }
    printf("\nSchemas\n");
    for (GTreeNode *node = g_tree_node_first(schemas); node; node = g_tree_node_next(node)) {
        const SgSchema *schema = g_tree_node_value(node);
        printf("  %-20s %s\n", schema->name, or_empty(schema->description));
    }
    if (rejected->len > 0) {
        printf("\nPlugins that do not load\n%s", rejected->str);
    }
    return EXIT_DONE;
}

static int describe_chain(const char *name)
{
    SgError error;
    g_autoptr(SgJob) job = open_chain_plan(name, &error);
    if (!job) {
        return complain_of(&error);
    }
    printf("# Chain %s, with every default written out.\n%s", name, sg_job_report(job)->chain);
    return EXIT_DONE;
}

/* Ends the line of a product. */
static void describe_origin(const SgReport *report, const char *label)
{
    if (report->provenance) {
        print_account(
            *report->provenance->accounts ? report->provenance->accounts : report->accounts, label);
    }
    printf("\n");
}

static void describe_conditions(const SgReport *report, uint64_t n_intervals)
{
    printf("\nConditions");
    if (n_intervals > 1) {
        printf(", in the first of %" PRIu64 " intervals", n_intervals);
    }
    printf("\n");
    for (uint32_t i = 0; i < report->n_conditions; i++) {
        printf("  %-20s %u rows", report->conditions[i]->label, report->conditions[i]->offsets[1]);
        describe_origin(report, report->conditions[i]->label);
    }
    if (report->provenance) {
        printf("\nMade by Sagitta %s\n%s", report->provenance->version, report->provenance->chain);
    }
}

static void describe_sums(const SgReport *report)
{
    g_auto(GStrv) histograms = recorded_histograms(report);
    for (char **line = histograms; *line; line++) {
        printf("%s  %.*s\n", line == histograms ? "\nHistograms\n" : "", (int)strcspn(*line, " "),
               *line);
    }
    g_auto(GStrv) streams = recorded_lines(report, "streams");
    if (*streams) {
        printf("\nStreams, in files of their own: %s\n", *streams);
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
    uint64_t skipped = 0, n_intervals = 0, conditions = 0;
    for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
        for (uint32_t p = 0; p < batch->n_products; p++) {
            rows[p] += batch->products[p]->offsets[batch->n_events];
        }
        skipped += batch->statuses[0] != SG_EVENT_OK;
        n_intervals += batch->conditions_checksum != conditions;
        conditions = batch->conditions_checksum;
        sg_job_release(job, batch);
    }
    printf("%s (%s): %" PRIu64 " events, %" PRIu64 " of them skipped\n", path, report->reader,
           report->events, skipped);
    if (report->unfinished_input) {
        printf(
            "It is unfinished, and may lack events: its run stopped early, or read such a file.\n");
    }
    for (uint32_t p = 0; p < report->n_kept; p++) {
        const SgProduct *product = report->products[p];
        printf("\n%s (%s): %" PRIu64 " rows", product->label, product->schema->name, rows[p]);
        describe_origin(report, product->label);
        describe_columns(product->schema);
    }
    describe_sums(report);
    describe_conditions(report, n_intervals);
    return error.status == SG_END ? EXIT_DONE : complain_of(&error);
}

int command_inspect(char **arguments)
{
    const bool wants_reference = g_strcmp0(arguments[1], "--markdown") == 0;
    g_auto(GStrv) names = parse_operands(
        arguments + wants_reference, "[NAME | --markdown]",
        "Lists plugins, chains and schemas; or describes one of them, a chain file or an input.\n"
        "With --markdown, prints the reference page of all plugins and schemas.",
        0, !wants_reference);
    if (!names) {
        return EXIT_USAGE;
    }
    g_autoptr(SgCatalogue) catalogue = sg_catalogue_open();
    g_autoptr(GTree) schemas = find_schemas(catalogue);
    const char *name = names[0];
    if (wants_reference) {
        return print_reference(catalogue, schemas);
    }
    if (!name) {
        return list_everything(catalogue, schemas);
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const bool is_chain = g_strv_contains(sg_catalogue_chains(catalogue), name) &&
                          !sg_catalogue_is_users(catalogue, name);
    if (is_chain || g_str_has_suffix(lower, ".cfg")) {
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
    if (!plugin && g_strv_contains(sg_catalogue_plugins(catalogue), name)) {
        return complain_of(&error);
    }
    if (plugin || schema) {
        return EXIT_DONE;
    }
    if (g_file_test(name, G_FILE_TEST_EXISTS)) {
        return describe_file(name);
    }
    return complain(EXIT_USAGE, "'%s' is no file, chain or schema, and %s", name, error.message);
}

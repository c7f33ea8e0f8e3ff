/* The commands that build a chain's graph without running it. */
#include "cli/check/deep.h"

/* NULL after complaining, with the exit status in `status`. */
static SgJob *open_plan(Options *options, int *status)
{
    options->job.mode = SG_MODE_PLAN;
    SgError error;
    SgJob *job = sg_job_open(options->chain, &options->job, &error);
    *status = job ? EXIT_DONE : complain_of(&error);
    return job;
}

int command_check(char **arguments)
{
    g_auto(Options) options;
    bool is_deep = false;
    const Option own[] = {
        {"deep", NULL, NULL, &is_deep, "Also test each module for determinism and overflow"}, {0}};
    int status = options_parse(
        &options, arguments, FOR_CHECK, own,
        "Validates a chain. With an input, also against its products and its detector.\n"
        "--deep runs each module in many ways on the first 3 events, and compares the bits.");
    if (status == EXIT_DONE && is_deep) {
        return deep_check(&options);
    }
    g_autoptr(SgJob) job = status ? NULL : open_plan(&options, &status);
    if (!job) {
        return status;
    }
    const SgReport *report = sg_job_report(job);
    printf("%s is valid.\n  runs: ", options.chain_name);
    for (uint32_t i = 0; i < report->n_modules; i++) {
        printf("%s %s", i ? "," : "", report->modules[i]->label);
    }
    g_autofree char *read = g_strjoinv(", ", (char **)report->read);
    printf("\n  reads: %s\n  keeps:", *read ? read : "nothing");
    for (uint32_t i = 0; i < report->n_kept; i++) {
        printf("%s %s", i ? "," : "", report->kept[i]->label);
    }
    printf("\n");
    if (!report->reader) {
        say("With --input, the settings are also checked against its detector.");
    }
    return EXIT_DONE;
}

static void print_edge(const SgEdge *edge, const char *to, SgDevice device)
{
    g_autofree char *label = g_strescape(edge->label, NULL);
    const bool is_copy = edge->is_copied && !edge->is_condition;
    printf("  \"%s\" -> \"%s\" [label=\"%s%s%s\"%s];\n", edge->from ? edge->from : "input", to,
           label, is_copy ? "\\ncopy to " : "", is_copy ? device_name(device) : "",
           is_copy              ? ", color=red, penwidth=2"
           : edge->is_condition ? ", style=dashed, color=gray50, fontcolor=gray50"
                                : "");
}

int command_graph(char **arguments)
{
    g_auto(Options) options;
    int status = options_parse(&options, arguments, FOR_PLAN, NULL,
                               "Prints a chain's graph, for Graphviz's dot.");
    g_autoptr(SgJob) job = status ? NULL : open_plan(&options, &status);
    if (!job) {
        return status;
    }
    const SgReport *report = sg_job_report(job);
    printf("digraph chain {\n  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n"
           "  input [shape=cylinder];\n  output [shape=cylinder];\n");
    for (uint32_t m = 0; m < report->n_modules; m++) {
        const SgModuleReport *module = report->modules[m];
        printf("  \"%s\" [label=\"%s\\n%s, %s\", fillcolor=%s];\n", module->label, module->label,
               module->plugin, module->is_condition ? "once" : device_name(module->device),
               module->is_condition              ? "gray92"
               : module->device == SG_DEVICE_GPU ? "palegreen"
                                                 : "lightblue");
        for (uint32_t i = 0; i < module->n_inputs; i++) {
            print_edge(module->inputs[i], module->label, module->device);
        }
    }
    for (uint32_t i = 0; i < report->n_kept; i++) {
        print_edge(report->kept[i], "output", SG_DEVICE_CPU);
    }
    printf("}\n");
    return EXIT_DONE;
}

/* The commands that build a chain's graph without running it. */
#include "cli/check/deep.h"

#define DECISION_STYLE "color=darkorange3, fontcolor=darkorange3"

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
    for (uint32_t i = 0; i < report->n_paths; i++) {
        printf("%s %s",
               i                             ? ","
               : report->paths[i]->is_filter ? "\n  filter:"
                                             : "\n  paths:",
               report->paths[i]->name);
    }
    for (uint32_t s = 0; s < report->n_event_streams; s++) {
        const SgStreamReport *stream = report->event_streams[s];
        printf("\n  stream %s keeps:", stream->name);
        for (uint32_t i = 0; i < stream->n_kept; i++) {
            printf("%s %s", i ? "," : "", stream->kept[i]->label);
        }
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

/* The nodes of paths and streams have a space in their names, which no module has. */
static void print_path(const SgPathReport *path, bool feeds_output)
{
    g_autofree char *name = g_strescape(path->name, NULL);
    printf("  \"path %s\" [shape=hexagon, style=filled, fillcolor=gold, label=\"%s", name,
           path->is_filter ? "filter" : name);
    if (path->prescale > 1) {
        printf("\\nprescale %u", path->prescale);
    }
    printf("\"];\n");
    for (uint32_t i = 0; i < path->n_requirements; i++) {
        g_autofree char *requirement = g_strescape(path->requirements[i], NULL);
        printf("  \"%s\" -> \"path %s\" [label=\"%u: %s\", " DECISION_STYLE "];\n",
               path->tested[i]->from ? path->tested[i]->from : "input", name, i + 1, requirement);
    }
    for (const char *const *label = path->summed; *label; label++) {
        printf("  \"path %s\" -> \"%s\" [" DECISION_STYLE "];\n", name, *label);
    }
    if (feeds_output) {
        printf("  \"path %s\" -> output [" DECISION_STYLE "];\n", name);
    }
}

/* The decisions are drawn as the paths themselves. */
static void print_kept(const SgReport *report, const SgEdge *const *kept, const char *to)
{
    const bool has_decisions = report->n_paths > 0 && !report->paths[0]->is_filter;
    for (; *kept; kept++) {
        if (!has_decisions || !g_str_equal((*kept)->label, "paths")) {
            print_edge(*kept, to, SG_DEVICE_CPU);
        }
    }
}

static void print_outputs(const SgReport *report)
{
    for (uint32_t i = 0; i < report->n_paths; i++) {
        print_path(report->paths[i], report->n_event_streams == 0);
    }
    for (uint32_t s = 0; s < report->n_event_streams; s++) {
        const SgStreamReport *stream = report->event_streams[s];
        g_autofree char *node = g_strconcat("stream ", stream->name, NULL);
        printf("  \"%s\" [shape=cylinder, label=\"%s\"];\n", node, stream->name);
        for (const char *const *path = stream->paths; *path; path++) {
            printf("  \"path %s\" -> \"%s\" [" DECISION_STYLE "];\n", *path, node);
        }
        print_kept(report, stream->kept, node);
    }
    print_kept(report, report->kept, "output");
    for (uint32_t i = 0; i < report->n_histograms; i++) {
        printf("  \"%s\" -> output [style=dotted];\n", report->histograms[i]->label);
    }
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
    print_outputs(report);
    printf("}\n");
    return EXIT_DONE;
}

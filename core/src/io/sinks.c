#include "sinks.h"

#include "graph/file_paths.h"

SgStatus sinks_init(Sinks *sinks, Outputs *outputs, const Input *input, const SgOptions *options,
                    SgError *error)
{
    const Graph *graph = input->graph;
    SgCatalogue *catalogue = input->catalogue;
    *sinks = (Sinks){.outputs = outputs,
                     .working_folder = input->working_folder,
                     .open = g_ptr_array_new(),
                     .requests = g_new0(SgSinkRequest, graph->sinks->len + 1)};
    if (!options->output) {
        return SG_OK;
    }
    sinks->path = path_from(input->working_folder, options->output);
    const Setting *settings = setting_get(setting_get(graph->settings, "modules"), "output");
    const Plugin *plugin = setting_get(settings, "plugin")
                               ? module_find_plugin(settings, catalogue, error)
                               : catalogue_recognise(catalogue, PLUGIN_SINK, sinks->path, error);
    if (plugin && plugin->role != PLUGIN_SINK) {
        return error_set(error, SG_INVALID, "%s: plugin %s is not a sink", settings->place,
                         plugin->table.name);
    }
    sinks->writer = plugin ? module_new("output", plugin, settings, error) : NULL;
    return sinks->writer ? SG_OK : error->status;
}

#define NOTE_SINK(sinks, sink, ...)                                                                \
    NOTE_CALLBACK(sink, "writing", (sink) == (sinks)->writer ? (sinks)->path : NULL, __VA_ARGS__)

/* The writer's messages name its file, so they need not name the module. */
static void sink_call_init(Call *call, const Sinks *sinks, Module *module, SgError *error)
{
    call_init(call, module, NULL, error);
    call->names_place = module == sinks->writer;
}

bool sinks_can_resume(const Sinks *sinks)
{
    const SgPlugin *table = sinks->writer ? &sinks->writer->plugin->table : NULL;
    return table && table->recall && table->checkpoint;
}

/* A call of recall() or open_sink(). */
typedef struct {
    Call call;
    SgHost services;
    Sinks *sinks;
    bool keeps_content; /* of the partial file */
    SgProvenance **provenance;
} OpenCall;

static FILE *open_output(SgCall *public, const char *given)
{
    OpenCall *open = (OpenCall *)public;
    Outputs *outputs = open->sinks->outputs;
    const Module *module = open->call.module;
    g_autofree char *path = path_from(open->sinks->working_folder, given);
    SgError problem;
    /* The job has claimed the paths that it knew of. Any other is claimed now. */
    Output *output = outputs_find(outputs, path);
    if (!output || output->sink != module) {
        output = outputs_claim_for_sink(outputs, path, OUTPUT_OF_SINK, module, &problem);
    }
    if (!output || output_open(outputs, output, open->keeps_content, &problem)) {
        open->call.failure = problem.status;
        sg_fail(public, "%s", problem.message);
        return NULL;
    }
    return output->file.stream;
}

static void open_call_init(OpenCall *open, Sinks *sinks, Module *module, bool keeps_content,
                           SgError *error)
{
    *open = (OpenCall){.services = call_services, .sinks = sinks, .keeps_content = keeps_content};
    sink_call_init(&open->call, sinks, module, error);
    open->services.open_output = open_output;
    open->call.public.host = &open->services;
}

static void tell_provenance(SgCall *call, const SgProvenance *provenance)
{
    SgProvenance **told = ((OpenCall *)call)->provenance;
    g_free(*told);
    *told = provenance_copy(provenance);
}

SgStatus sinks_recall(Sinks *sinks, bool complete, SgProvenance **provenance, SgError *error)
{
    Module *writer = sinks->writer;
    OpenCall recall;
    open_call_init(&recall, sinks, writer, true, error);
    NOTE_CALLBACK(writer, "reading the earlier output", sinks->path);
    recall.provenance = provenance;
    *provenance = NULL;
    recall.services.tell_provenance = tell_provenance;
    return call_finish(&recall.call,
                       writer->plugin->table.recall(writer->state[HOST], &recall.call.public,
                                                    sinks->path, complete));
}

SgStatus sinks_open(Sinks *sinks, const Graph *graph, const SgReport *report,
                    const SgProvenance *provenance, bool resume, SgError *error)
{
    for (guint i = 0; i <= graph->sinks->len; i++) {
        Module *module = i < graph->sinks->len ? graph->sinks->pdata[i] : sinks->writer;
        if (!module) {
            break;
        }
        sinks->requests[i] = (SgSinkRequest){
            .size = sizeof(SgSinkRequest),
            .path = module == sinks->writer ? sinks->path : NULL,
            .overwrite = sinks->outputs->overwrite,
            .provenance = provenance,
            .resume = resume,
            .n_products = report->n_kept,
            .n_conditions = report->n_conditions,
            .products = report->products,
            .conditions = report->conditions,
        };
        g_ptr_array_add(sinks->open, module);
        NOTE_SINK(sinks, module);
        OpenCall open;
        open_call_init(&open, sinks, module, resume, error);
        if (call_finish(&open.call,
                        module->plugin->table.open_sink(module->state[HOST], &open.call.public,
                                                        &sinks->requests[i]))) {
            return error->status;
        }
    }
    return SG_OK;
}

SgStatus sinks_write(Sinks *sinks, const SgBatch *batch, SgError *error)
{
    for (guint i = 0; i < sinks->open->len && batch->n_events > 0; i++) {
        Module *module = sinks->open->pdata[i];
        NOTE_SINK(sinks, module, batch->ids, batch->n_events);
        Call call;
        sink_call_init(&call, sinks, module, error);
        if (call_finish(&call,
                        module->plugin->table.write(module->state[HOST], &call.public, batch))) {
            return error->status;
        }
    }
    return outputs_flush(sinks->outputs, error);
}

SgStatus sinks_checkpoint(Sinks *sinks, SgError *error)
{
    Module *writer = sinks->writer;
    NOTE_SINK(sinks, writer);
    Call call;
    sink_call_init(&call, sinks, writer, error);
    return call_finish(&call, writer->plugin->table.checkpoint(writer->state[HOST], &call.public));
}

SgStatus sinks_close(Sinks *sinks, bool complete, SgError *error)
{
    SgStatus status = SG_OK;
    while (sinks->open && sinks->open->len > 0) {
        Module *module = g_ptr_array_steal_index(sinks->open, 0);
        SgError later;
        NOTE_SINK(sinks, module);
        Call call;
        sink_call_init(&call, sinks, module, status == SG_OK ? error : &later);
        if (module->plugin->table.close &&
            call_finish(&call, module->plugin->table.close(module->state[HOST], &call.public,
                                                           complete && status == SG_OK))) {
            status = error->status;
        }
    }
    return outputs_close(sinks->outputs, false, complete && status == SG_OK, error) ? error->status
                                                                                    : status;
}

void sinks_clear(Sinks *sinks)
{
    g_clear_pointer(&sinks->open, g_ptr_array_unref);
    module_free(sinks->writer);
    g_free(sinks->requests);
    g_free(sinks->path);
}

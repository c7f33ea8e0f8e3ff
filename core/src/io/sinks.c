#include "sinks.h"

#include "graph/file_paths.h"

static SgStatus add_writers(Sinks *sinks, const Input *input, const char *output, SgError *error)
{
    const Graph *graph = input->graph;
    g_autofree char *path = path_from(input->working_folder, output);
    const Setting *settings = setting_get(setting_get(graph->settings, "modules"), "output");
    const Plugin *plugin = setting_get(settings, "plugin")
                               ? module_find_plugin(settings, input->catalogue, error)
                               : catalogue_recognise(input->catalogue, PLUGIN_SINK, path, error);
    if (plugin && plugin->role != PLUGIN_SINK) {
        return error_set(error, SG_INVALID, "%s: plugin %s is not a sink", settings->place,
                         plugin->table.name);
    }
    for (guint i = 1; i <= graph->menu->streams->len; i++) {
        const guint stream = i % graph->menu->streams->len;
        const char *name = menu_stream(graph->menu, stream)->name;
        Module *writer = plugin ? module_new("output", plugin, settings, error) : NULL;
        if (!writer) {
            return error->status;
        }
        sinks->all[sinks->count++] =
            (Sink){writer, name ? path_of_stream(path, name) : g_strdup(path), stream};
    }
    return SG_OK;
}

SgStatus sinks_init(Sinks *sinks, Outputs *outputs, const Input *input, const char *output,
                    bool may_exist, SgError *error)
{
    const GPtrArray *own = input->graph->sinks;
    *sinks = (Sinks){.all = g_new0(Sink, own->len + input->graph->menu->streams->len),
                     .count = own->len,
                     .first_writer = own->len,
                     .may_exist = may_exist,
                     .outputs = outputs,
                     .working_folder = input->working_folder,
                     .intervals = &input->intervals};
    for (guint i = 0; i < own->len; i++) {
        sinks->all[i].module = own->pdata[i];
    }
    return output ? add_writers(sinks, input, output, error) : SG_OK;
}

#define NOTE_SINK(sink, ...) NOTE_CALLBACK((sink)->module, "writing", (sink)->path, __VA_ARGS__)

/* A writer's messages name its file, so they need not name the module. */
static void sink_call_init(Call *call, const Sink *sink, SgError *error)
{
    call_init(call, sink->module, NULL, error);
    call->names_place = sink->path != NULL;
}

Module *sinks_writer(const Sinks *sinks)
{
    return sinks->count > sinks->first_writer ? sinks->all[sinks->count - 1].module : NULL;
}

bool sinks_can_resume(const Sinks *sinks)
{
    const Module *writer = sinks_writer(sinks);
    return writer && writer->plugin->table.recall && writer->plugin->table.checkpoint;
}

bool sinks_are_open(const Sinks *sinks)
{
    bool is_any = false;
    for (guint i = 0; i < sinks->count; i++) {
        is_any |= sinks->all[i].is_open;
    }
    return is_any;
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

static void open_call_init(OpenCall *open, Sinks *sinks, const Sink *sink, bool keeps_content,
                           SgError *error)
{
    *open = (OpenCall){.services = call_services, .sinks = sinks, .keeps_content = keeps_content};
    sink_call_init(&open->call, sink, error);
    open->services.open_output = open_output;
    open->call.public.host = &open->services;
}

static void tell_provenance(SgCall *call, const SgProvenance *provenance)
{
    SgProvenance **told = ((OpenCall *)call)->provenance;
    g_free(*told);
    *told = provenance_copy(provenance);
}

SgStatus sink_recall(Sinks *sinks, Sink *writer, bool complete, SgProvenance **provenance,
                     SgError *error)
{
    Module *module = writer->module;
    OpenCall recall;
    open_call_init(&recall, sinks, writer, true, error);
    NOTE_CALLBACK(module, "reading the earlier output", writer->path);
    recall.provenance = provenance;
    *provenance = NULL;
    recall.services.tell_provenance = tell_provenance;
    return call_finish(&recall.call,
                       module->plugin->table.recall(module->state[HOST], &recall.call.public,
                                                    writer->path, complete));
}

void sink_forget(Sinks *sinks, const Sink *writer)
{
    partial_file_close(&outputs_find(sinks->outputs, writer->path)->file, false);
}

SgStatus sink_open(Sinks *sinks, Sink *sink, const SgReport *report, const SgProvenance *provenance,
                   bool resume, SgError *error)
{
    const SgStreamReport *stream = sink->stream ? report->event_streams[sink->stream - 1] : NULL;
    sink->request = (SgSinkRequest){
        .size = sizeof(SgSinkRequest),
        .path = sink->path,
        .overwrite = sinks->outputs->overwrite,
        .provenance = provenance,
        .resume = resume,
        .n_products = stream ? stream->n_kept : report->n_kept,
        .n_conditions = report->n_conditions,
        .products = stream ? stream->products : report->products,
        .conditions = report->conditions,
        .n_histograms = stream ? 0 : report->n_histograms,
        .histograms = report->histograms,
        .conditions_checksum = sinks->intervals->opening->checksum,
    };
    sink->is_open = true;
    Module *module = sink->module;
    NOTE_SINK(sink);
    OpenCall open;
    open_call_init(&open, sinks, sink, resume, error);
    return call_finish(&open.call, module->plugin->table.open_sink(
                                       module->state[HOST], &open.call.public, &sink->request));
}

SgStatus sinks_write(Sinks *sinks, const SgBatch *whole, SgError *error)
{
    for (const Sink *sink = sinks->all; sink < sinks->all + sinks->count; sink++) {
        const SgBatch *batch = sink->stream ? whole->streams[sink->stream - 1] : whole;
        if (!sink->is_open || batch->n_events == 0) {
            continue;
        }
        Module *module = sink->module;
        NOTE_SINK(sink, batch->ids, batch->n_events);
        Call call;
        sink_call_init(&call, sink, error);
        if (call_finish(&call,
                        module->plugin->table.write(module->state[HOST], &call.public, batch))) {
            return error->status;
        }
    }
    return outputs_flush(sinks->outputs, error);
}

SgStatus sink_checkpoint(Sink *writer, SgError *error)
{
    Module *module = writer->module;
    NOTE_SINK(writer);
    Call call;
    sink_call_init(&call, writer, error);
    return call_finish(&call, module->plugin->table.checkpoint(module->state[HOST], &call.public));
}

SgStatus sinks_close(Sinks *sinks, bool complete, SgError *error)
{
    SgStatus status = SG_OK;
    for (Sink *sink = sinks->all; sink < sinks->all + sinks->count; sink++) {
        Module *module = sink->module;
        SgError later;
        NOTE_SINK(sink);
        Call call;
        sink_call_init(&call, sink, status == SG_OK ? error : &later);
        if (sink->is_open && module->plugin->table.close &&
            call_finish(&call, module->plugin->table.close(module->state[HOST], &call.public,
                                                           complete && status == SG_OK))) {
            status = error->status;
        }
        sink->is_open = false;
    }
    return outputs_close(sinks->outputs, false, complete && status == SG_OK, error) ? error->status
                                                                                    : status;
}

void sinks_clear(Sinks *sinks)
{
    for (guint i = sinks->first_writer; i < sinks->count; i++) {
        module_free(sinks->all[i].module);
        g_free(sinks->all[i].path);
    }
    g_free(sinks->all);
}

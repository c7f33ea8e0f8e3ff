#include "sinks.h"

#include "source.h"

SgStatus sinks_init(Sinks *sinks, const Graph *graph, SgCatalogue *catalogue,
                    const SgOptions *options, SgError *error)
{
    *sinks = (Sinks){.path = g_strdup(options->output),
                     .overwrite = options->overwrite,
                     .open = g_ptr_array_new(),
                     .requests = g_new0(SgSinkRequest, graph->sinks->len + 1)};
    if (!sinks->path) {
        return SG_OK;
    }
    if (!sinks->overwrite && !options->resume && g_file_test(sinks->path, G_FILE_TEST_EXISTS)) {
        return error_set(error, SG_INVALID, "%s already exists; --force replaces it", sinks->path);
    }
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

/* The writer's messages name its file, which is what the user knows it by. */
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

typedef struct {
    Call call;
    SgProvenance **provenance;
} RecallCall;

static void tell_provenance(SgCall *call, const SgProvenance *provenance)
{
    SgProvenance **told = ((RecallCall *)call)->provenance;
    g_free(*told);
    *told = provenance_copy(provenance);
}

SgStatus sinks_recall(Sinks *sinks, bool complete, SgProvenance **provenance, SgError *error)
{
    Module *writer = sinks->writer;
    RecallCall recall = {.provenance = provenance};
    *provenance = NULL;
    sink_call_init(&recall.call, sinks, writer, error);
    SgHost services = call_services;
    services.tell_provenance = tell_provenance;
    recall.call.public.host = &services;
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
            .overwrite = sinks->overwrite,
            .provenance = provenance,
            .resume = resume,
            .n_products = report->n_kept,
            .n_conditions = report->n_conditions,
            .products = report->products,
            .conditions = report->conditions,
        };
        g_ptr_array_add(sinks->open, module);
        Call call;
        sink_call_init(&call, sinks, module, error);
        if (call_finish(&call, module->plugin->table.open_sink(module->state[HOST], &call.public,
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
        Call call;
        sink_call_init(&call, sinks, module, error);
        if (call_finish(&call,
                        module->plugin->table.write(module->state[HOST], &call.public, batch))) {
            return error->status;
        }
    }
    return SG_OK;
}

SgStatus sinks_checkpoint(Sinks *sinks, SgError *error)
{
    Module *writer = sinks->writer;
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
        Call call;
        sink_call_init(&call, sinks, module, status == SG_OK ? error : &later);
        if (module->plugin->table.close &&
            call_finish(&call, module->plugin->table.close(module->state[HOST], &call.public,
                                                           complete && status == SG_OK))) {
            status = error->status;
        }
    }
    return status;
}

void sinks_clear(Sinks *sinks)
{
    g_clear_pointer(&sinks->open, g_ptr_array_unref);
    module_free(sinks->writer);
    g_free(sinks->requests);
    g_free(sinks->path);
}

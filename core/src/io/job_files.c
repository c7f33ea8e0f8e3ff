#include "job_files.h"

#include "graph/file_paths.h"
#include "graph/python_module.h"

#include <dlfcn.h>

/* The plugin's own file, and those that its parameters name. */
static void protect_module(Outputs *outputs, Module *module, const char *working_folder)
{
    Dl_info library;
    if (dladdr(module->plugin->table.name, &library)) {
        outputs_protect(outputs, library.dli_fname);
    }
    g_autofree char *script = python_module_file(module);
    if (script) {
        outputs_protect(outputs, script);
    }
    module_start_paths_from(module, working_folder);
    g_autoptr(GPtrArray) paths = module_paths(module);
    for (guint i = 0; i < paths->len; i++) {
        outputs_protect(outputs, *(char **)paths->pdata[i]);
    }
}

static void protect_all(Outputs *outputs, const char *const *paths, size_t most)
{
    for (size_t i = 0; paths && i < most && paths[i]; i++) {
        outputs_protect(outputs, paths[i]);
    }
}

static void protect_input(Outputs *outputs, const Input *input)
{
    protect_all(outputs, (const char *const *)input->paths, SIZE_MAX);
    protect_all(outputs, (const char *const *)input->joined_paths, SIZE_MAX);
    if (input->detector) {
        g_autofree char *folder = g_path_get_dirname(input->detector_path);
        const bool has_neighbours =
            !input->detector->provenance && !g_file_test(input->detector_path, G_FILE_TEST_IS_DIR);
        outputs_protect(outputs, has_neighbours ? folder : input->detector_path);
    }
    protect_all(outputs, (const char *const *)input->files->pdata, input->files->len);
    if (!input->first) {
        return;
    }
    protect_module(outputs, input->first->module, NULL);
    /* A reader that names its files of events looks for the detector beside them. */
    for (guint i = 0; input->first->files->len > 0 && i < input->files->len; i++) {
        g_autofree char *folder = g_path_get_dirname(input->files->pdata[i]);
        if (!g_file_test(input->files->pdata[i], G_FILE_TEST_IS_DIR)) {
            outputs_protect(outputs, folder);
        }
    }
}

/* A sink that the chain names gets no --output, so its path parameters say what it writes. */
static SgStatus claim_parameters(Outputs *outputs, Module *sink, const char *working_folder,
                                 SgError *error)
{
    module_start_paths_from(sink, working_folder);
    g_autoptr(GPtrArray) paths = module_paths(sink);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = *(char **)paths->pdata[i];
        if (!g_file_test(path, G_FILE_TEST_IS_DIR) &&
            !outputs_claim_for_sink(outputs, path, OUTPUT_OF_SINK, sink, error)) {
            return module_blame(sink, error);
        }
    }
    return SG_OK;
}

static SgStatus claim_writers(Outputs *outputs, const Sinks *sinks, SgError *error)
{
    const OutputKind kind = sinks->may_exist          ? OUTPUT_RESUMED
                            : sinks_can_resume(sinks) ? OUTPUT_RESUMABLE
                                                      : OUTPUT_OF_SINK;
    for (guint i = sinks->first_writer; i < sinks->count; i++) {
        const Sink *writer = &sinks->all[i];
        protect_module(outputs, writer->module, sinks->working_folder);
        if (!outputs_claim_for_sink(outputs, writer->path, kind, writer->module, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

SgStatus job_files_claim(Outputs *outputs, const GPtrArray *chain_files, const Input *input,
                         const Sinks *sinks, const SgOptions *options, SgError *error)
{
    const Graph *graph = input->graph;
    protect_all(outputs, (const char *const *)chain_files->pdata, chain_files->len);
    protect_all(outputs, options->side_inputs, SIZE_MAX);
    protect_input(outputs, input);
    for (guint i = 0; i < graph->producers->len; i++) {
        protect_module(outputs, graph->producers->pdata[i], input->working_folder);
    }
    for (guint i = 0; i < graph->changes->paths->len; i++) {
        g_autofree char *path = path_from(input->working_folder, graph->changes->paths->pdata[i]);
        outputs_protect(outputs, path);
    }
    if (claim_writers(outputs, sinks, error)) {
        return error->status;
    }
    for (guint i = 0; options->mode == SG_MODE_RUN && i < graph->sinks->len; i++) {
        if (claim_parameters(outputs, graph->sinks->pdata[i], input->working_folder, error)) {
            return error->status;
        }
    }
    for (const SgSideOutput *side = options->side_outputs; side && side->path; side++) {
        g_autofree char *path = path_from(input->working_folder, side->path);
        SgSideOutput own = *side;
        own.path = path;
        if (!outputs_claim_for_program(outputs, &own, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

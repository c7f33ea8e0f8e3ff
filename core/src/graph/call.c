#include "call.h"

#include <string.h>

SgStatus out_of_memory(const Arena *arena, SgError *error)
{
    if (arena->refused == SIZE_MAX) {
        return error_set(error, SG_OUT_OF_MEMORY, "a product needs more than %u rows",
                         TABLE_MAX_ROWS);
    }
    g_autofree char *needed = g_format_size_full(arena->refused, G_FORMAT_SIZE_IEC_UNITS);
    const Budget *budget = arena->budget;
    const bool is_gpu = budget->kind == MEMORY_DEVICE;
    error_set(error, SG_OUT_OF_MEMORY, "it needs at least %s of %s memory", needed,
              is_gpu ? "GPU" : "host");
    if (budget->is_exhausted) {
        return error_append(error, ", but %s",
                            is_gpu ? "the GPU is out of memory; nvidia-smi shows what holds it"
                                   : "the system is out of memory, or caps it (ulimit -v)");
    }
    return arena->refused > budget->max_event_bytes
               ? error_append(error, ", which is more than --memory allows")
               : error->status;
}

static const char *place_of_param(const Module *module, const char *param, int32_t element)
{
    const Setting *setting = setting_get(module->settings, param);
    if (setting && element >= 0 && (guint)element < setting->children->len) {
        setting = setting->children->pdata[element];
    }
    return setting ? setting->place : module->settings->place;
}

G_GNUC_PRINTF(4, 0)
static SgStatus fail(SgCall *public, const char *param, int32_t element, const char *format,
                     va_list arguments)
{
    Call *call = (Call *)public;
    if (public->status == SG_OK) {
        g_autofree char *reason = g_strdup_vprintf(format, arguments);
        public->status = error_set(call->error, param ? SG_INVALID : call->failure, "%s", reason);
        if (param) {
            call->names_place = true;
            error_prefix(call->error, "%s: %s.%s: ", place_of_param(call->module, param, element),
                         call->module->label, param);
        }
    }
    return public->status;
}

static void refuse_memory(Call *call, const Arena *arena)
{
    if (call->public.status == SG_OK) {
        call->public.status = out_of_memory(arena, call->error);
    }
}

static bool grow(SgCall *public, SgRows *rows, uint64_t count)
{
    Cursor *cursor = rows->handle;
    if (!cursor || !cursor->view || (rows != &cursor->view->rows && rows != &cursor->view->items)) {
        sg_fail(public, "sg_resize() takes the rows or items of a bound output, in CPU code");
        return false;
    }
    if (!cursor_grow(cursor, rows == &cursor->view->rows ? ROWS : ITEMS, count)) {
        refuse_memory((Call *)public, cursor->table->arena);
        return false;
    }
    return true;
}

static size_t padded_size(size_t count, size_t element_size)
{
    size_t size;
    const bool fits = g_size_checked_add(&size, count, SG_PADDING_ROWS) &&
                      g_size_checked_mul(&size, size, element_size);
    return fits ? size : SIZE_MAX;
}

static void *scratch(SgCall *public, size_t count, size_t element_size)
{
    Call *call = (Call *)public;
    if (!call->scratch) {
        sg_fail(public, "this callback has no scratch memory");
        return NULL;
    }
    void *memory = arena_allocate(call->scratch, padded_size(count, element_size), true);
    if (!memory) {
        refuse_memory(call, call->scratch);
    }
    return memory;
}

static void *table(SgCall *public, void *member, size_t count, size_t element_size)
{
    Call *call = (Call *)public;
    Module *module = call->module;
    const Constant constant = {(uintptr_t)member - (uintptr_t)module->state[HOST],
                               padded_size(count, element_size)};
    if (!call->allows_tables || constant.offset >= module->plugin->table.module_size) {
        sg_fail(public, "sg_table() takes a pointer member of the module, in prepare()");
        return NULL;
    }
    void *memory = host_allocate(constant.size);
    if (!memory) {
        sg_fail(public, "there is no memory for a table of %zu elements", count);
        return NULL;
    }
    g_ptr_array_add(module->memory, memset(memory, 0, constant.size));
    g_array_append_val(module->constants, constant);
    memcpy(member, &memory, sizeof memory);
    return memory;
}

static SgStatus no_offer(SgCall *call, G_GNUC_UNUSED const char *label,
                         G_GNUC_UNUSED const SgSchema *schema,
                         G_GNUC_UNUSED const char *const *optional_columns,
                         G_GNUC_UNUSED void *view)
{
    return sg_fail(call, "sg_offer() is for open_source()");
}

static SgStatus no_renew(SgCall *call, G_GNUC_UNUSED void *view)
{
    return sg_fail(call, "sg_renew() is for read()");
}

static SgRows no_scratch_rows(SgCall *call)
{
    sg_fail(call, "sg_gpu_scratch_rows() is for GPU methods");
    return (SgRows){0};
}

static uint32_t no_gpu_error(SgCall *call, G_GNUC_UNUSED const char *message)
{
    sg_fail(call, "sg_gpu_error() is for GPU methods");
    return 0;
}

static void no_file(SgCall *call, G_GNUC_UNUSED const char *path)
{
    sg_fail(call, "sg_uses_file() is for open_source()");
}

static void no_provenance(SgCall *call, G_GNUC_UNUSED const SgProvenance *provenance)
{
    sg_fail(call, "sg_tell_provenance() is for open_source() and recall()");
}

static FILE *no_output(SgCall *call, G_GNUC_UNUSED const char *path)
{
    sg_fail(call, "sg_open_output() is for open_sink() and recall()");
    return NULL;
}

static void run_tasks(SgCall *call, uint32_t n_tasks, SgTask *task, void *data)
{
    helpers_run(((Call *)call)->helpers, n_tasks, task, data);
}

static const SgSchema *no_input_schema(SgCall *call, G_GNUC_UNUSED const void *view)
{
    sg_fail(call, "sg_input_schema() is for declare()");
    return NULL;
}

static int32_t no_read_column(SgCall *call, G_GNUC_UNUSED const void *view,
                              G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char *param,
                              G_GNUC_UNUSED int32_t element)
{
    sg_fail(call, "sg_read_column() is for declare()");
    return -1;
}

static int32_t no_add_column(SgCall *call, G_GNUC_UNUSED void *view,
                             G_GNUC_UNUSED const SgColumn *column, G_GNUC_UNUSED size_t size)
{
    sg_fail(call, "sg_add_column() is for declare()");
    return -1;
}

static SgStatus no_inherit_columns(SgCall *call, G_GNUC_UNUSED void *output,
                                   G_GNUC_UNUSED const void *input)
{
    return sg_fail(call, "sg_inherit_columns() is for declare()");
}

static void no_gpu_copy(SgCall *call, G_GNUC_UNUSED void *to, G_GNUC_UNUSED const void *from,
                        G_GNUC_UNUSED size_t size)
{
    sg_fail(call, "sg_gpu_copy() is for GPU methods");
}

static SgStatus no_gpu_wait(SgCall *call)
{
    return sg_fail(call, "sg_gpu_wait() is for GPU methods");
}

static SgStatus no_gpu_layout(SgCall *call, G_GNUC_UNUSED struct SgLayout_ *layout)
{
    return sg_fail(call, "only a GPU method has a layout");
}

static SgStatus no_set_bins(SgCall *call, G_GNUC_UNUSED const double *edges,
                            G_GNUC_UNUSED uint32_t n_edges, G_GNUC_UNUSED const char *quantity,
                            G_GNUC_UNUSED const char *unit)
{
    return sg_fail(call, "sg_set_bins() is for declare(), in a module that makes a histogram");
}

const SgHost call_services = {
    .size = sizeof(SgHost),
    .fail = fail,
    .grow = grow,
    .scratch = scratch,
    .table = table,
    .offer = no_offer,
    .renew = no_renew,
    .scratch_rows = no_scratch_rows,
    .gpu_error = no_gpu_error,
    .uses_file = no_file,
    .tell_provenance = no_provenance,
    .open_output = no_output,
    .run_tasks = run_tasks,
    .input_schema = no_input_schema,
    .read_column = no_read_column,
    .add_column = no_add_column,
    .inherit_columns = no_inherit_columns,
    .gpu_copy = no_gpu_copy,
    .gpu_wait = no_gpu_wait,
    .gpu_layout = no_gpu_layout,
    .set_bins = no_set_bins,
};

void call_init(Call *call, Module *module, Arena *scratch_arena, SgError *error)
{
    /* Copying a blank struct is faster than clearing one, which gcc does with `rep stos`. */
    static const SgCall blank = {.size = sizeof blank, .host = &call_services, .vector_bits = 128};
    memcpy(&call->public, &blank, sizeof blank);
    call->public.user_data = module->plugin->user_data;
    call->module = module;
    call->scratch = scratch_arena;
    call->helpers = NULL;
    call->failure = SG_FAILED;
    call->allows_tables = call->names_place = false;
    call->error = error;
}

SgStatus call_find_worker(Call *call)
{
    Module *module = call->module;
    if (!module->plugin->table.start_worker) {
        return SG_OK;
    }
    g_mutex_lock(&module->workers_mutex);
    const bool is_started =
        g_hash_table_lookup_extended(module->workers, call->scratch, NULL, &call->public.worker);
    g_mutex_unlock(&module->workers_mutex);
    if (is_started) {
        return SG_OK;
    }
    void *state = g_alloca(module->state_size + 1);
    module_instantiate(module, state);
    NOTE_CALLBACK(module);
    if (call_finish(call, module->plugin->table.start_worker(state, &call->public))) {
        return call->error->status = SG_INVALID; /* no event is to blame */
    }
    g_mutex_lock(&module->workers_mutex);
    g_hash_table_insert(module->workers, call->scratch, call->public.worker);
    g_mutex_unlock(&module->workers_mutex);
    return SG_OK;
}

SgStatus call_finish(Call *call, SgStatus returned)
{
    if (call->scratch) {
        arena_free_scratch(call->scratch);
    }
    if (returned != SG_OK) {
        sg_fail(&call->public, "it failed without saying why");
    }
    if (call->public.status != SG_OK && !call->names_place) {
        module_blame(call->module, call->error);
    }
    return call->public.status;
}

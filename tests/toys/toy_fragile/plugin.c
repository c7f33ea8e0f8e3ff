/* A reader that crashes or hangs at the step that its file's name gives, such as open.fragile. */
#include <sagitta/plugin.h>

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    bool crashes_in_task;
} Fragile;

static int32_t recognise(const char *path)
{
    if (g_str_has_suffix(path, "recognise.fragile")) {
        abort();
    }
    return g_str_has_suffix(path, ".fragile") ? 100 : 0;
}

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    if (g_str_has_suffix(request->path, "open.fragile")) {
        abort();
    }
    if (g_str_has_suffix(request->path, "hang.fragile")) {
        (void)fputs("hanging\n", stderr);
        g_usleep((gulong)600 * G_USEC_PER_SEC);
    }
    ((Fragile *)module)->crashes_in_task = g_str_has_suffix(request->path, "task.fragile");
    return call->status;
}

/* The reading thread waits in its own task, so that a helper takes the other. */
static void crash_on_helper(void *reading_thread, G_GNUC_UNUSED uint32_t index)
{
    if (g_thread_self() != reading_thread) {
        abort();
    }
    g_usleep((gulong)60 * G_USEC_PER_SEC);
}

static SgStatus read_event(void *module, SgCall *call)
{
    if (call->source_id < 3) {
        return SG_OK;
    }
    if (!((Fragile *)module)->crashes_in_task) {
        abort();
    }
    sg_run_tasks(call, 2, crash_on_helper, g_thread_self());
    return SG_END;
}

SG_PLUGIN(Fragile, .name = "toy_fragile", .recognise = recognise, .open_source = open_source,
          .read = read_event);

#include "helpers.h"

struct Helpers {
    uint32_t max_threads;
    GThreadPool *pool;
    GMutex mutex;
    GCond finished;

    /* The latest helpers_run(). */
    SgTask *task;
    void *data;
    Activity activity;
    uint32_t n_tasks, n_taken, n_running;
};

static void take_tasks(void *data, G_GNUC_UNUSED void *unused)
{
    Helpers *helpers = data;
    g_mutex_lock(&helpers->mutex);
    while (helpers->n_taken < helpers->n_tasks) {
        const uint32_t index = helpers->n_taken++;
        helpers->n_running++;
        g_mutex_unlock(&helpers->mutex);
        const Activity outer = activity_swap(helpers->activity);
        helpers->task(helpers->data, index);
        activity_swap(outer);
        g_mutex_lock(&helpers->mutex);
        if (--helpers->n_running == 0) {
            g_cond_signal(&helpers->finished);
        }
    }
    g_mutex_unlock(&helpers->mutex);
}

Helpers *helpers_new(uint32_t max_threads)
{
    Helpers *helpers = g_new0(Helpers, 1);
    helpers->max_threads = max_threads;
    g_mutex_init(&helpers->mutex);
    g_cond_init(&helpers->finished);
    /* An exclusive pool, since GLib's shared threads would outlive the job. */
    helpers->pool = g_thread_pool_new(take_tasks, NULL, 0, TRUE, NULL);
    return helpers;
}

void helpers_free(Helpers *helpers)
{
    g_thread_pool_free(helpers->pool, TRUE, TRUE);
    g_cond_clear(&helpers->finished);
    g_mutex_clear(&helpers->mutex);
    g_free(helpers);
}

void helpers_run(Helpers *helpers, uint32_t n_tasks, SgTask *task, void *data)
{
    if (!helpers || n_tasks < 2) {
        for (uint32_t index = 0; index < n_tasks; index++) {
            task(data, index);
        }
        return;
    }
    g_mutex_lock(&helpers->mutex);
    helpers->task = task;
    helpers->data = data;
    helpers->activity = activity_current();
    helpers->n_tasks = n_tasks;
    helpers->n_taken = 0;
    g_mutex_unlock(&helpers->mutex);
    const int n_helpers = (int)MIN(n_tasks - 1, helpers->max_threads);
    if (n_helpers > g_thread_pool_get_max_threads(helpers->pool)) {
        g_thread_pool_set_max_threads(helpers->pool, n_helpers, NULL);
    }
    for (int i = 0; i < n_helpers && i < (int)g_thread_pool_get_num_threads(helpers->pool); i++) {
        g_thread_pool_push(helpers->pool, helpers, NULL);
    }
    take_tasks(helpers, NULL);
    g_mutex_lock(&helpers->mutex);
    while (helpers->n_running > 0) {
        g_cond_wait(&helpers->finished, &helpers->mutex);
    }
    g_mutex_unlock(&helpers->mutex);
}

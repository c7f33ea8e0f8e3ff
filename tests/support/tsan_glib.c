/* Preloaded under ThreadSanitizer, which cannot see GLib's mutexes, since they are futexes, nor
 * what is built on them. Each function calls GLib's own, and announces the order that it gives. */
#include <dlfcn.h>
#include <glib.h>

void __tsan_acquire(void *address);
void __tsan_release(void *address);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

#define GLIB_OWN(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

void g_mutex_lock(GMutex *mutex)
{
    GLIB_OWN(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    GLIB_OWN(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    GLIB_OWN(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_atomic_ref_count_dec(gatomicrefcount *count)
{
    __tsan_release(count);
    const gboolean is_last = GLIB_OWN(g_atomic_ref_count_dec)(count);
    if (is_last) {
        __tsan_acquire(count);
    }
    return is_last;
}

/* A queue allocates on one thread and frees on another, in an order that only GLib knows. */
#define UNWATCHED(statement)                                                                       \
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);                                                 \
    statement;                                                                                     \
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__)

GAsyncQueue *g_async_queue_new(void)
{
    UNWATCHED(GAsyncQueue *queue = GLIB_OWN(g_async_queue_new)());
    return queue;
}

void g_async_queue_push(GAsyncQueue *queue, gpointer data)
{
    __tsan_release(data);
    UNWATCHED(GLIB_OWN(g_async_queue_push)(queue, data));
}

void g_async_queue_push_front(GAsyncQueue *queue, gpointer data)
{
    __tsan_release(data);
    UNWATCHED(GLIB_OWN(g_async_queue_push_front)(queue, data));
}

gpointer g_async_queue_pop(GAsyncQueue *queue)
{
    UNWATCHED(gpointer data = GLIB_OWN(g_async_queue_pop)(queue));
    __tsan_acquire(data);
    return data;
}

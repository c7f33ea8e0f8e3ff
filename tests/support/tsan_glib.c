/* Preloaded under ThreadSanitizer, which cannot see GLib's mutexes, since they are futexes, nor its
 * reference counts. Each function calls GLib's own, and announces the order that it gives. */
#include <dlfcn.h>
#include <glib.h>

void __tsan_acquire(void *address);
void __tsan_release(void *address);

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

#include "plugins/io/event_file_writer/write_behind.h"

#include "plugins/io/lib/whole_io.h"

#include <glib.h>
#include <string.h>

/* A slot takes a chunk with its checksum. */
enum { SLOT_BYTES = 257 << 10, N_SLOTS = 8 };

typedef struct {
    uint64_t offset;
    size_t size;
    char bytes[SLOT_BYTES];
} Slot;

struct WriteBehind {
    int descriptor;
    GThreadPool *pool; /* of one thread */
    GMutex mutex;
    GCond progressed;
    int error;
    uint64_t n_added, n_written; /* write n is in slot n % N_SLOTS */
    Slot slots[N_SLOTS];
};

/* Only this thread sets the error, so it reads it without the lock. */
static void write_slot(void *task, void *owner)
{
    const Slot *slot = task;
    WriteBehind *self = owner;
    const int error = self->error
                          ? self->error
                          : write_whole(self->descriptor, slot->bytes, slot->offset, slot->size);
    g_mutex_lock(&self->mutex);
    self->error = error;
    self->n_written++;
    g_cond_signal(&self->progressed);
    g_mutex_unlock(&self->mutex);
}

WriteBehind *write_behind_new(int descriptor)
{
    WriteBehind *self = g_try_new0(WriteBehind, 1);
    if (!self) {
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    self->descriptor = descriptor;
    g_mutex_init(&self->mutex);
    g_cond_init(&self->progressed);
    self->pool = g_thread_pool_new(write_slot, self, 1, TRUE, &error);
    if (error) {
        g_clear_pointer(&self, write_behind_free);
    }
    return self;
}

void write_behind_free(WriteBehind *self)
{
    if (self->pool) {
        g_thread_pool_free(self->pool, FALSE, TRUE);
    }
    g_cond_clear(&self->progressed);
    g_mutex_clear(&self->mutex);
    g_free(self);
}

static int wait_until(WriteBehind *self, uint64_t most_waiting)
{
    g_mutex_lock(&self->mutex);
    while (self->n_added - self->n_written > most_waiting) {
        g_cond_wait(&self->progressed, &self->mutex);
    }
    const int error = self->error;
    g_mutex_unlock(&self->mutex);
    return error;
}

int write_behind_add(WriteBehind *self, const void *bytes, uint64_t offset, size_t size)
{
    int error = 0;
    for (size_t done = 0; done < size && !(error = wait_until(self, N_SLOTS - 1));
         done += SLOT_BYTES) {
        Slot *slot = &self->slots[self->n_added++ % N_SLOTS];
        slot->offset = offset + done;
        slot->size = MIN(size - done, SLOT_BYTES);
        memcpy(slot->bytes, (const char *)bytes + done, slot->size);
        g_thread_pool_push(self->pool, slot, NULL);
    }
    return error;
}

int write_behind_wait(WriteBehind *self)
{
    return wait_until(self, 0);
}

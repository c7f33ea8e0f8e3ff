#include "plugins/raw_directory/read_ahead.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* The reader steps back a little after each event, so the block behind it stays. */
enum { BLOCK_BYTES = 1 << 20, N_BLOCKS = 12, BLOCKS_BEHIND = 1 };

typedef struct {
    uint64_t offset, length;
    bool is_loading;
    char bytes[BLOCK_BYTES];
} Block;

struct ReadAhead {
    int descriptor;
    GThreadPool *pool;
    GMutex mutex;
    GCond loaded;
    uint64_t n_requested;   /* blocks from the file's start */
    Block blocks[N_BLOCKS]; /* block n of the file is at n % N_BLOCKS */
};

static void load_block(void *task, void *owner)
{
    Block *block = task;
    ReadAhead *ahead = owner;
    const ssize_t length =
        pread(ahead->descriptor, block->bytes, BLOCK_BYTES, (off_t)block->offset);
    g_mutex_lock(&ahead->mutex);
    block->length = length > 0 ? (uint64_t)length : 0;
    block->is_loading = false;
    g_cond_signal(&ahead->loaded);
    g_mutex_unlock(&ahead->mutex);
}

ReadAhead *read_ahead_new(int descriptor, int32_t n_threads)
{
    ReadAhead *ahead = n_threads > 0 ? g_try_new0(ReadAhead, 1) : NULL;
    if (!ahead) {
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    ahead->descriptor = descriptor;
    g_mutex_init(&ahead->mutex);
    g_cond_init(&ahead->loaded);
    ahead->pool = g_thread_pool_new(load_block, ahead, n_threads, TRUE, &error);
    if (error) {
        g_clear_pointer(&ahead, read_ahead_free);
    }
    return ahead;
}

void read_ahead_free(ReadAhead *ahead)
{
    if (!ahead) {
        return;
    }
    if (ahead->pool) {
        g_thread_pool_free(ahead->pool, TRUE, TRUE);
    }
    g_cond_clear(&ahead->loaded);
    g_mutex_clear(&ahead->mutex);
    g_free(ahead);
}

static Block *idle_block(ReadAhead *ahead, uint64_t number)
{
    Block *block = &ahead->blocks[number % N_BLOCKS];
    g_mutex_lock(&ahead->mutex);
    while (block->is_loading) {
        g_cond_wait(&ahead->loaded, &ahead->mutex);
    }
    g_mutex_unlock(&ahead->mutex);
    return block;
}

static void request_from(ReadAhead *ahead, uint64_t number)
{
    for (uint64_t next = MAX(ahead->n_requested, number); next < number + N_BLOCKS - BLOCKS_BEHIND;
         ahead->n_requested = ++next) {
        Block *block = idle_block(ahead, next);
        block->offset = next * BLOCK_BYTES;
        block->is_loading = true;
        g_thread_pool_push(ahead->pool, block, NULL);
    }
}

uint64_t read_ahead_copy(ReadAhead *ahead, void *bytes, uint64_t offset, uint64_t size)
{
    uint64_t done = 0;
    while (ahead && done < size) {
        const uint64_t at = offset + done;
        request_from(ahead, at / BLOCK_BYTES);
        const Block *block = idle_block(ahead, at / BLOCK_BYTES);
        if (at < block->offset || at >= block->offset + block->length) {
            break;
        }
        const uint64_t length = MIN(size - done, block->offset + block->length - at);
        memcpy((char *)bytes + done, block->bytes + (at - block->offset), length);
        done += length;
    }
    return done;
}

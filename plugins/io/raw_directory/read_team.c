#include "plugins/io/raw_directory/read_team.h"

#include <glib.h>
#include <unistd.h>

/* Waking the helpers takes about as long as reading a piece. */
enum { PIECE_BYTES = 256 << 10, FEWEST_PIECES = 8 };

struct ReadTeam {
    int descriptor;
    int32_t n_helpers;
    GThreadPool *pool;
    GMutex mutex;
    GCond finished;
    /* The range. A piece that fails shortens it. */
    char *bytes;
    uint64_t offset, size, n_taken;
    uint32_t n_reading;
};

static void read_pieces(void *task, G_GNUC_UNUSED void *unused)
{
    ReadTeam *team = task;
    g_mutex_lock(&team->mutex);
    while (team->n_taken < team->size) {
        const uint64_t first = team->n_taken, size = MIN(team->size - first, PIECE_BYTES);
        team->n_taken += size;
        team->n_reading++;
        g_mutex_unlock(&team->mutex);
        const ssize_t count =
            pread(team->descriptor, team->bytes + first, size, (off_t)(team->offset + first));
        g_mutex_lock(&team->mutex);
        team->size = count == (ssize_t)size ? team->size : MIN(team->size, first);
        team->n_reading--;
    }
    g_cond_signal(&team->finished);
    g_mutex_unlock(&team->mutex);
}

ReadTeam *read_team_new(int descriptor, int32_t n_helpers)
{
    ReadTeam *team = g_new0(ReadTeam, 1);
    team->descriptor = descriptor;
    team->n_helpers = MIN(n_helpers, (int32_t)g_get_num_processors() - 1);
    g_mutex_init(&team->mutex);
    g_cond_init(&team->finished);
    return team;
}

void read_team_free(ReadTeam *team)
{
    if (team->pool) {
        g_thread_pool_free(team->pool, TRUE, TRUE);
    }
    g_cond_clear(&team->finished);
    g_mutex_clear(&team->mutex);
    g_free(team);
}

uint64_t read_team_read(ReadTeam *team, void *bytes, uint64_t offset, uint64_t size)
{
    if (team->n_helpers <= 0 || size < FEWEST_PIECES * PIECE_BYTES) {
        return 0;
    }
    if (!team->pool) {
        /* If no thread can be had, the caller reads every piece. */
        g_autoptr(GError) ignored = NULL;
        team->pool = g_thread_pool_new(read_pieces, NULL, team->n_helpers, TRUE, &ignored);
    }
    g_mutex_lock(&team->mutex);
    team->bytes = bytes;
    team->offset = offset;
    team->size = size;
    team->n_taken = 0;
    g_mutex_unlock(&team->mutex);
    for (guint k = team->pool ? g_thread_pool_unprocessed(team->pool) : G_MAXUINT;
         k < (guint)team->n_helpers; k++) {
        g_thread_pool_push(team->pool, team, NULL);
    }
    read_pieces(team, NULL);
    g_mutex_lock(&team->mutex);
    while (team->n_reading > 0) {
        g_cond_wait(&team->finished, &team->mutex);
    }
    size = team->size;
    g_mutex_unlock(&team->mutex);
    return size;
}

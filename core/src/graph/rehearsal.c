#include "rehearsal.h"

#include <sagitta/team_host.h>

#include <ucontext.h>

enum { STACK_BYTES = 1 << 20, COMPARED_BYTES = 256 };

typedef struct {
    SgMember_ public;
    ucontext_t context;
    void *stack;
    bool has_returned;
} Member;

/* Memory that the members share: an array of an output, which may move and grow, or of scratch. */
typedef struct {
    const Cursor *cursor; /* NULL for scratch */
    uint32_t array;
    uint8_t *bytes;
    size_t size;
    GByteArray *agreed; /* in isolation: as it was at the last barrier */
} Region;

typedef struct {
    uint32_t region;
    size_t place;
    uint8_t value;
} Write;

/* Rows that a round has added. */
typedef struct {
    const SgRows *rows;
    uint64_t round;
    uint32_t first, count;
} Added;

typedef struct {
    const void *state;
    Call *call;
    const SgHost *host; /* the call's own */
    Member *running;
    ucontext_t director;
    GArray *regions, *writes, *added;
    _Alignas(16) char exchange[SG_EXCHANGE_BYTES_];
} Rehearsal;

/* makecontext() cannot pass a pointer. */
static _Thread_local Rehearsal *rehearsal;

static const SgRows *rows_of(const Region *region)
{
    const Cursor *cursor = region->cursor;
    const bool is_list = cursor->table->product->arrays[region->array].extent == ITEMS;
    return is_list ? &cursor->view->items : &cursor->view->rows;
}

static size_t element_size(const Region *region)
{
    return region->cursor->table->product->arrays[region->array].element_size;
}

static Region *find_region(guint index)
{
    Region *region = &g_array_index(rehearsal->regions, Region, index);
    if (region->cursor) {
        const Table *table = region->cursor->table;
        region->bytes = table_event_array(table, region->array, table->n_events);
        region->size = rows_of(region)->count * element_size(region);
    }
    return region;
}

static void add_region(Region region)
{
    region.agreed = g_byte_array_new();
    g_array_append_val(rehearsal->regions, region);
}

static void clear_region(void *region)
{
    g_byte_array_unref(((Region *)region)->agreed);
}

/* ---- What a member may ask for ---- */

static void end_turn(G_GNUC_UNUSED SgCall *call)
{
    swapcontext(&rehearsal->running->context, &rehearsal->director);
}

static void *scratch(SgCall *call, size_t count, size_t size)
{
    void *bytes = rehearsal->host->scratch(call, count, size);
    if (bytes) {
        add_region((Region){.bytes = bytes, .size = count * size});
    }
    return bytes;
}

static void publish(G_GNUC_UNUSED SgCall *call, const void *word, size_t size)
{
    for (guint r = 0; r < rehearsal->regions->len; r++) {
        const Region *region = find_region(r);
        const size_t place = (uintptr_t)word - (uintptr_t)region->bytes;
        if (place < region->agreed->len) {
            memcpy(region->agreed->data + place, word, size);
        }
    }
}

static void note_added(G_GNUC_UNUSED SgCall *call, const SgRows *rows, uint64_t round,
                       uint32_t count)
{
    const Added added = {rows, round, rows->count - count, count};
    g_array_append_val(rehearsal->added, added);
}

static void run_member(void)
{
    Call *call = rehearsal->call;
    call->module->plugin->table.rehearse(rehearsal->state, &call->public,
                                         &rehearsal->running->public);
    rehearsal->running->has_returned = true;
}

/* ---- Isolation ---- */

/* After a turn: notes what the member has written, and takes it back. */
static void withhold_writes(void)
{
    for (guint r = 0; r < rehearsal->regions->len; r++) {
        const Region *region = find_region(r);
        const uint8_t *agreed = region->agreed->data;
        const size_t size = MIN(region->size, region->agreed->len);
        for (size_t start = 0; start < size; start += COMPARED_BYTES) {
            const size_t end = MIN(start + COMPARED_BYTES, size);
            const bool is_changed = memcmp(region->bytes + start, agreed + start, end - start) != 0;
            for (size_t place = start; is_changed && place < end; place++) {
                if (region->bytes[place] != agreed[place]) {
                    const Write write = {r, place, region->bytes[place]};
                    g_array_append_val(rehearsal->writes, write);
                    region->bytes[place] = agreed[place];
                }
            }
        }
    }
}

static void release_writes(void)
{
    for (guint w = 0; w < rehearsal->writes->len; w++) {
        const Write *write = &g_array_index(rehearsal->writes, Write, w);
        const Region *region = find_region(write->region);
        region->bytes[write->place] = region->agreed->data[write->place] = write->value;
    }
    g_array_set_size(rehearsal->writes, 0);
}

/* Takes in the new rows and arrays. */
static void agree_on_sizes(void)
{
    for (guint r = 0; r < rehearsal->regions->len; r++) {
        const Region *region = find_region(r);
        const guint size = (guint)MIN(region->size, G_MAXINT),
                    known = MIN(region->agreed->len, size);
        g_byte_array_append(g_byte_array_set_size(region->agreed, known), region->bytes + known,
                            size - known);
    }
}

/* ---- Barriers ---- */

static int by_round(const void *a, const void *b)
{
    const Added *first = a, *second = b;
    return (first->round > second->round) - (first->round < second->round);
}

/* Added rows lie at the end of their arrays, in the order of the turns. */
static void put_rows_in_order(void)
{
    g_array_sort(rehearsal->added, by_round); /* it is stable */
    for (guint r = 0; rehearsal->added->len > 0 && r < rehearsal->regions->len; r++) {
        const Region *region = find_region(r);
        g_autoptr(GString) ordered = g_string_new(NULL);
        for (guint k = 0; region->cursor && k < rehearsal->added->len; k++) {
            const Added *added = &g_array_index(rehearsal->added, Added, k);
            if (added->rows == rows_of(region)) {
                const size_t size = element_size(region);
                g_string_append_len(ordered, (char *)region->bytes + added->first * size,
                                    (gssize)(added->count * size));
            }
        }
        if (ordered->len > 0 && ordered->len <= region->size) {
            memcpy(region->bytes + region->size - ordered->len, ordered->str, ordered->len);
        }
    }
    g_array_set_size(rehearsal->added, 0);
}

static void direct(Member *members, TeamOptions options, SgCall *call)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)call->source_id);
    uint32_t order[SG_REHEARSAL_MEMBERS_] = {0};
    for (uint32_t n_returned = 0; n_returned == 0;) {
        for (uint32_t k = 0; k < options.size; k++) {
            const int32_t other = g_rand_int_range(random, 0, (int32_t)k + 1);
            order[k] = order[other];
            order[other] = k;
        }
        for (uint32_t k = 0; k < options.size; k++) {
            rehearsal->running = &members[order[k]];
            swapcontext(&rehearsal->director, &rehearsal->running->context);
            if (call->status != SG_OK) {
                return;
            }
            n_returned += rehearsal->running->has_returned;
            withhold_writes();
        }
        release_writes();
        put_rows_in_order();
        if (options.is_isolated) {
            agree_on_sizes();
        }
        if (n_returned > 0 && n_returned < options.size) {
            sg_fail(call, "some members of its team wait for others that have returned; outside "
                          "loops, all must take the same path");
        }
    }
}

static void start_member(Member *member, uint32_t rank, uint32_t size)
{
    *member = (Member){{rank, size, rehearsal->exchange, end_turn, end_turn, publish, note_added},
                       .stack = g_malloc(STACK_BYTES)};
    getcontext(&member->context);
    member->context.uc_stack = (stack_t){.ss_sp = member->stack, .ss_size = STACK_BYTES};
    member->context.uc_link = &rehearsal->director;
    makecontext(&member->context, run_member, 0);
}

SgStatus rehearse(TeamOptions options, const void *state, Call *call, const Cursor *cursors,
                  guint n_cursors)
{
    g_autoptr(GArray) regions = g_array_new(FALSE, FALSE, sizeof(Region));
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(Write));
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(Added));
    g_array_set_clear_func(regions, clear_region);
    Rehearsal own = {state,         call, call->public.host, .regions = regions, .writes = writes,
                     .added = added};
    rehearsal = &own;
    for (guint i = 0; i < n_cursors; i++) {
        for (uint32_t c = 0; c < cursors[i].table->product->schema.n_columns; c++) {
            add_region((Region){&cursors[i], c});
        }
    }
    g_autofree Member *members = g_new(Member, options.size);
    for (uint32_t rank = 0; rank < options.size; rank++) {
        start_member(&members[rank], rank, options.size);
    }
    SgHost services = *own.host;
    services.scratch = scratch;
    call->public.host = &services;
    direct(members, options, &call->public);
    call->public.host = own.host;
    for (uint32_t rank = 0; rank < options.size; rank++) {
        g_free(members[rank].stack);
    }
    rehearsal = NULL;
    return call->public.status;
}

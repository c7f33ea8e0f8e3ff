#include "activity.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum { SIGNAL_STACK_BYTES = 128 << 10 };

/* A thread has one from its first activity to its end. Notes are reused but never freed, so that a
 * signal handler can walk their list without a lock. */
typedef struct Note {
    Activity activity;
    pthread_t thread; /* a signal handler may not read thread-local storage, which can allocate */
    atomic_bool is_taken;
    struct Note *next;
    char signal_stack[SIGNAL_STACK_BYTES]; /* a handler needs it after a stack overflow */
} Note;

static Note *_Atomic all_notes;

static void give_back_note(void *data)
{
    Note *note = data;
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_sp == note->signal_stack) {
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    }
    note->activity = (Activity){0};
    note->is_taken = false;
}

static GPrivate own_note = G_PRIVATE_INIT(give_back_note);

static Note *take_note(void)
{
    Note *note = all_notes;
    while (note && atomic_exchange(&note->is_taken, true)) {
        note = note->next;
    }
    if (!note) {
        note = g_new(Note, 1);
        note->activity = (Activity){0};
        atomic_init(&note->is_taken, true);
        note->next = all_notes;
        while (!atomic_compare_exchange_weak(&all_notes, &note->next, note)) {
        }
    }
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE)) {
        sigaltstack(&(stack_t){.ss_sp = note->signal_stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
    }
    note->thread = pthread_self();
    g_private_set(&own_note, note);
    return note;
}

Activity activity_swap(Activity activity)
{
    Note *note = g_private_get(&own_note);
    note = note ? note : take_note();
    const Activity outer = note->activity;
    note->activity = activity;
    return outer;
}

Activity activity_current(void)
{
    const Note *note = g_private_get(&own_note);
    return note ? note->activity : (Activity){0};
}

/* A signal handler may not call printf(), so the text is put together by hand. */
typedef struct {
    char *next, *last;
} Text;

static void add(Text *text, const char *const *parts)
{
    for (; *parts; parts++) {
        for (const char *c = *parts; *c && text->next < text->last; c++) {
            *text->next++ = *c;
        }
    }
    *text->next = '\0';
}

static void add_number(Text *text, const char *lead, uint64_t number)
{
    char digits[21] = {0}, *first = &digits[20];
    do {
        *--first = (char)('0' + number % 10);
    } while (number /= 10);
    add(text, SG_NAMES(lead, first));
}

static void describe(Text *text, Activity activity)
{
    add(text, activity.module
                  ? SG_NAMES("module '", activity.module, "' (plugin ", activity.plugin, ")")
                  : SG_NAMES("plugin ", activity.plugin));
    if (activity.file) {
        add(text, SG_NAMES(", ", activity.verb, " ", activity.file));
    }
    if (activity.ids) {
        add_number(text, activity.n_events > 1 ? ", at events " : ", at event ", activity.ids[0]);
    }
    if (activity.ids && activity.n_events > 1) {
        add_number(text, " to ", activity.ids[activity.n_events - 1]);
    }
}

bool sg_describe_activity(char *buffer, size_t size)
{
    Text text = {buffer, buffer + size - 1};
    *buffer = '\0';
    const Note *own = all_notes;
    while (own && !(own->activity.plugin && pthread_equal(own->thread, pthread_self()))) {
        own = own->next;
    }
    for (const Note *note = all_notes; note; note = note->next) {
        const Activity activity = note->activity;
        if (activity.plugin && (!own || note == own)) {
            add(&text, SG_NAMES(text.next > buffer ? "; " : ""));
            describe(&text, activity);
        }
    }
    return own != NULL;
}

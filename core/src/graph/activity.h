/* What each thread is doing for a plugin, so that a crash can be traced to it. */
#ifndef CORE_GRAPH_ACTIVITY_H
#define CORE_GRAPH_ACTIVITY_H

#include "error.h"

/* What it points to must outlast the activity. */
typedef struct {
    const char *plugin;      /* NULL while the thread works for none */
    const char *module;      /* may be NULL */
    const char *verb, *file; /* such as "reading" and a path; `file` may be NULL */
    const uint64_t *ids;     /* of the events; NULL if it is not about any */
    uint32_t n_events;
} Activity;

/* Makes this the calling thread's activity, and returns the one that it had. */
Activity activity_swap(Activity activity);
Activity activity_current(void);

static inline void activity_restore(Activity *outer)
{
    activity_swap(*outer);
}

/* Notes an activity, given by its fields, until the end of the enclosing block. */
#define NOTE_ACTIVITY(...)                                                                         \
    __attribute__((cleanup(activity_restore), unused)) Activity outer_activity =                   \
        activity_swap((Activity){__VA_ARGS__})

/* Likewise for a callback of a Module. */
#define NOTE_CALLBACK(of, ...) NOTE_ACTIVITY((of)->plugin->table.name, (of)->label, __VA_ARGS__)

#endif

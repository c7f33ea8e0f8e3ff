/* One open source plugin: what it offers, and its events. */
#ifndef CORE_IO_SOURCE_H
#define CORE_IO_SOURCE_H

#include "graph/call.h"

typedef struct {
    Module *module;
    char *name;               /* the path, or else the plugin's name */
    const char *path;         /* NULL if it has none */
    GPtrArray *products;      /* offered; conditions have their first rows */
    GPtrArray *offers;        /* one for each product */
    GPtrArray *files;         /* the paths that it says it reads events from */
    SgProvenance *provenance; /* NULL unless it told one */
    Arena *arena;
    SgHost services; /* of read() */
    bool is_open;
    bool is_live;            /* see SgCall */
    bool is_spoilt;          /* it cannot read on */
    bool has_new_conditions; /* since its user last cleared this */
    uint64_t next_event;     /* how many it has passed */
    gint64 deadline;         /* of a live read, on GLib's monotonic clock */
} Source;

/* An event, apart from its products. */
typedef struct {
    uint64_t id, source_id;
    uint64_t bookmark;
    uint8_t status;
    const char *skip_reason; /* if it was stored as skipped; lasts until the next read */
    double progress;
} EventLabel;

static inline bool is_failure(SgStatus status)
{
    return status > SG_END && status != SG_WAITING;
}

/* Takes the module. */
Source *source_open(Module *module, const SgSourceRequest *request, Budget *budget, SgError *error);
/* Closes the plugin; the products last until source_free(). */
void source_close(Source *source, bool complete);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* As it holds for the event that was last read. NULL if it offers none of that label. */
Condition *source_condition(const Source *source, const char *label);
/* Has later reads fill `product`, which may be another source's product of the same label. */
SgStatus source_want(Source *source, Product *product, SgError *error);
/* Adds an event to the tables, which are indexed by product. Returns SG_END after the last, or
 * SG_WAITING at the deadline. On failure the tables are as before, and the label has a status if
 * the source can read on. A skipped event adds nothing. Without tables, it passes over the event.
 * `n_wanted` is for SgCall.events_wanted. */
SgStatus source_read(Source *source, Table *const *tables, uint32_t n_wanted, Helpers *helpers,
                     EventLabel *label, SgError *error);
/* Whether it can still reach that event, which counts from its first. */
bool source_can_reach(const Source *source, uint64_t event);
/* Then moves `next_event` as near to it as the plugin's seek() can. `bookmark` may be 0. */
SgStatus source_seek(Source *source, uint64_t event, uint64_t bookmark, SgError *error);

/* A copy in one block, for g_free(). */
SgProvenance *provenance_copy(const SgProvenance *provenance);

#endif

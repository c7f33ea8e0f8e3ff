/* What the core gives to a producer that is written once. Authors use <sagitta/kernels/team.h>, and
 * need none of this. These layouts never change. */
#ifndef SAGITTA_TEAM_HOST_H
#define SAGITTA_TEAM_HOST_H

#include <sagitta/plugin.h>

/* ---- Refusals ---- */

typedef struct {
    uint32_t numbers[3];
    char text[244];
} SgRefusal_;

enum { SG_REFUSAL_BYTES_ = sizeof(SgRefusal_) + 32 };

/* The numbers take the places of the text's first three %u. Nothing else in it is a format. */
static inline void sg_format_refusal_(char to[SG_REFUSAL_BYTES_], const char *text,
                                      const uint32_t numbers[3])
{
    const size_t size = SG_REFUSAL_BYTES_;
    int used = 0;
    for (int k = 0; k < 3 && strstr(text, "%u"); k++) {
        const int length = (int)(strstr(text, "%u") - text);
        used += snprintf(to + used, size - (size_t)used, "%.*s%u", length, text, numbers[k]);
        text += length + 2;
    }
    (void)snprintf(to + used, size - (size_t)used, "%s", text);
}

/* ---- On the GPU ---- */

typedef enum {
    SG_PART_INPUT_ = 1, /* the rows or the items of a view; its arrays follow it */
    SG_PART_OUTPUT_,
    SG_PART_ARRAY_,
    SG_PART_LINK_, /* a pointer to the place in the module that `size` gives */
} SgPartKind_;

/* A member of the module's struct that differs from event to event. */
typedef struct {
    uint32_t kind;   /* SgPartKind_ */
    uint32_t offset; /* in the module */
    uint32_t size;   /* of an array's elements; for rows or items, the number of their arrays */
    uint32_t counts; /* for an output's first_item, the offset of the counts; else 0 */
} SgPart_;

enum { SG_ZERO_BYTES_ = 128 };

typedef struct SgLayout_ {
    const SgPart_ *parts; /* they last for the call */
    uint32_t n_parts;
    uint32_t module_size; /* with the views of its lists of inputs */
    uint32_t error;       /* for sg_gpu_fail(); the reason is then read from `refusal` */
    SgRefusal_ *refusal;  /* device memory */
    void *zeros; /* SG_ZERO_BYTES_ of device memory, aligned to 8, and cleared for each attempt */
} SgLayout_;

/* ---- In a rehearsal, where the members of a team take turns on one CPU thread ---- */

enum { SG_REHEARSAL_MEMBERS_ = 32, SG_EXCHANGE_BYTES_ = 2048 };

typedef struct SgMember_ {
    uint32_t rank, size;
    void *exchange; /* SG_EXCHANGE_BYTES_, which the team shares */
    void (*wait)(SgCall *call);
    void (*leave)(SgCall *call); /* after a failure; it does not return */
    /* The member has changed these bytes atomically. */
    void (*publish)(SgCall *call, const void *word, size_t size);
    /* The last `count` rows were added in this round of the team's loops. */
    void (*added)(SgCall *call, const SgRows *rows, uint64_t round, uint32_t count);
} SgMember_;

#endif

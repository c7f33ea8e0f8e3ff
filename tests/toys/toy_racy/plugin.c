/* A producer that is written once, with one of the mistakes that only a team shows. */
#include <sagitta/kernels/team.h>

#define RACY_COLUMNS(X, View)                                                                      \
    X(View, uint32_t, count, .description = "Of the values above 1/2")                             \
    X(View, uint32_t, last, .description = "The last of those")                                    \
    X(View, float, sum, .description = "Of all values")                                            \
    X(View, float, next, .description = "The following value")
SG_SCHEMA(Racy, RACY_COLUMNS, .name = "racy", .description = "One row per value");

enum { NONE, INCREMENT, LAST_WRITER, EARLY_READ, LATE_READ, SHARED_SUM, OWN_SUM, EARLY_RETURN };
enum { N = 100 };

typedef struct {
    int32_t flaw;
    Racy out;
} Module;

SG_INLINE void produce(const Module *self, SgTeam *team)
{
    const Racy *out = &self->out;
    const int32_t flaw = self->flaw;
    sg_add_rows(team, &out->rows, N);
    float *values = SG_ARRAY(team, float, N);
    SG_FOR_EACH (team, i, N) {
        values[i] = sg_sincosf((float)(i + team->source_id)).sin;
        out->count[i] = out->last[i] = 0;
        out->sum[i] = 0;
    }
    if (flaw != EARLY_READ) {
        sg_wait(team);
    }
    SG_FOR_EACH (team, i, N) {
        out->next[i] = values[(i + 1) % N];
    }
    if (flaw != LATE_READ) {
        sg_wait(team);
    }
    SG_FOR_EACH (team, i, N) {
        values[i] *= values[i];
    }
    float sum = SG_SUM(team, i, N, flaw == OWN_SUM ? 0 : values[i]);
    bool has_first = false;
    SG_FOR_EACH (team, i, N) {
        has_first |= i == 0;
        sum += flaw == OWN_SUM ? values[i] : 0;
        if (flaw == SHARED_SUM) {
            out->sum[1] += values[i] / (float)(i + 1);
        }
        if (values[i] > 0.5f && flaw == INCREMENT) {
            out->count[0]++;
        } else if (values[i] > 0.5f && flaw == LAST_WRITER) {
            out->last[0] = i;
        } else if (values[i] > 0.5f) {
            sg_add_to(team, &out->count[0], 1);
            sg_raise_to(team, &out->last[0], i);
        }
    }
    SG_ONCE (team) {
        out->sum[0] = sum;
    }
    if (flaw == EARLY_RETURN && has_first) {
        return;
    }
    sg_wait(team);
}

static const SgParam params[] = {
    SG_PARAM(Module, flaw, .help = "The mistake",
             .choices = SG_NAMES("none", "increment", "last_writer", "early_read", "late_read",
                                 "shared_sum", "own_sum", "early_return")),
    {0},
};

static const SgPort outputs[] = {SG_OUTPUT(Module, out, Racy, .help = "The results"), {0}};

SG_PRODUCER(Module, produce, .name = "toy_racy", .help = "Breaks a rule of teams", .params = params,
            .outputs = outputs);

/* The short way to cut on tracks. */
#include "plugins/analysis/lib/selection.h"

#include <sagitta/schemas/tracks.h>

#define NO_LIMIT 1e30

typedef struct {
    float pt_min, pt_max;
    float eta_min, eta_max;
    float tip_max, zip_max;
    float chi2_max;
    int32_t hits_min, hits_max;
    int32_t charge;
    int32_t quality_min; /* the index of its name */

    Selection selection;
    SgAnyIn tracks;
    SgAny selected;
} SelectTracks;

SG_INLINE void produce(const SelectTracks *self, SgTeam *team)
{
    select_rows(team, &self->selection, &self->tracks, &self->selected);
}

static SgStatus declare(void *module, SgCall *call)
{
    SelectTracks *self = (SelectTracks *)module;
    if (self->pt_max < self->pt_min) {
        return sg_fail_param(call, "pt_max", -1, "it is below pt_min, so no track can pass");
    }
    if (self->eta_max < self->eta_min) {
        return sg_fail_param(call, "eta_max", -1, "it is below eta_min, so no track can pass");
    }
    if (self->hits_max < self->hits_min) {
        return sg_fail_param(call, "hits_max", -1, "it is below hits_min, so no track can pass");
    }
    static const uint8_t qualities[] = {SG_QUALITY_BAD, SG_QUALITY_LOOSE, SG_QUALITY_STRICT,
                                        SG_QUALITY_TIGHT, SG_QUALITY_HIGH_PURITY};
    const struct {
        const char *column;
        double min, max;
    } ranges[] = {
        {"pt", self->pt_min, self->pt_max},
        {"eta", self->eta_min, self->eta_max},
        {"tip", -self->tip_max, self->tip_max},
        {"zip", -self->zip_max, self->zip_max},
        {"chi2", -HUGE_VAL, self->chi2_max},
        {"n_hits", (double)self->hits_min, (double)self->hits_max},
        {"charge", self->charge > 0 ? 0 : -HUGE_VAL, self->charge < 0 ? 0 : HUGE_VAL},
        {"quality", (double)qualities[self->quality_min], HUGE_VAL},
    };
    Selection *selection = &self->selection;
    selection->n_cuts = sizeof ranges / sizeof *ranges;
    selection->parent = SG_NONE;
    if (!self->selected.is_only_counted) {
        sg_inherit_columns(call, &self->selected, &self->tracks);
    }
    Cut *cuts = (Cut *)sg_table(call, (void *)&selection->cuts, selection->n_cuts, sizeof *cuts);
    for (uint32_t k = 0; k < selection->n_cuts && call->status == SG_OK; k++) {
        const int32_t column = sg_read_column(call, &self->tracks, ranges[k].column, NULL, -1);
        const Cut cut = {ranges[k].min, ranges[k].max, 0, HUGE_VAL, (uint32_t)column};
        cuts[k] = cut;
    }
    return call->status;
}

static const SgParam params[] = {
    SG_PARAM(SelectTracks, pt_min, .max = NO_LIMIT, .unit = "GeV", .help = "Lowest pT"),
    SG_PARAM(SelectTracks, pt_max, .value = NO_LIMIT, .max = NO_LIMIT, .unit = "GeV",
             .help = "Highest pT"),
    SG_PARAM(SelectTracks, eta_min, .value = -NO_LIMIT, .help = "Lowest eta, with its sign"),
    SG_PARAM(SelectTracks, eta_max, .value = NO_LIMIT, .help = "Highest eta, with its sign"),
    SG_PARAM(SelectTracks, tip_max, .value = NO_LIMIT, .max = NO_LIMIT, .unit = "cm",
             .help = "Largest |tip|"),
    SG_PARAM(SelectTracks, zip_max, .value = NO_LIMIT, .max = NO_LIMIT, .unit = "cm",
             .help = "Largest |zip|"),
    SG_PARAM(SelectTracks, chi2_max, .value = NO_LIMIT, .max = NO_LIMIT,
             .help = "Largest chi-square per degree of freedom"),
    SG_PARAM(SelectTracks, hits_min, .value = 3, .max = INT32_MAX, .help = "Fewest hits"),
    SG_PARAM(SelectTracks, hits_max, .value = INT32_MAX, .min = 3, .max = INT32_MAX,
             .help = "Most hits"),
    SG_PARAM(SelectTracks, charge, .min = -1, .max = 1, .unit = "e",
             .help = "The charge to keep, or 0 for both"),
    SG_PARAM(SelectTracks, quality_min,
             .choices = SG_NAMES("any", "loose", "strict", "tight", "high_purity"),
             .help = "Lowest quality"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(SelectTracks, tracks, SgAny, .help = "The tracks to choose from"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(SelectTracks, selected, SgAny, .help = "Those that pass, in their order"),
    {0},
};

SG_PRODUCER(SelectTracks, produce, .name = "select_tracks",
            .help = "Keeps the tracks within limits; a value on a limit passes", .params = params,
            .inputs = inputs, .outputs = outputs, .declare = declare);

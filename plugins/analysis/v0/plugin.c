/* K-shorts and Lambdas, from pairs of opposite tracks that meet away from the beam. */
#include "pair_fit.h"

#include <sagitta/kernels/four_vector.h>
#include <sagitta/kernels/team.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/v0.h>

typedef struct {
    float tip_sigmas, chi2_max, flight_sigmas, radius_min, pointing_max;
    float k_short_window, lambda_window;
    SgTracksIn tracks;
    SgFieldIn field;
    SgV0 v0;
    float tesla;
} Decays;

enum { N_HYPOTHESES = 3 };

typedef struct {
    int32_t pdg;
    float mass, window, plus_mass, minus_mass; /* GeV */
} Hypothesis;

SG_INLINE Hypothesis hypothesis(const Decays *self, int number)
{
    const float pion = 0.139570f, proton = 0.938272f;
    const Hypothesis k_short = {310, 0.497611f, self->k_short_window, pion, pion};
    const Hypothesis lambda = {3122, 1.115683f, self->lambda_window, proton, pion};
    const Hypothesis anti_lambda = {-3122, lambda.mass, lambda.window, pion, proton};
    return number == 0 ? k_short : number == 1 ? lambda : anti_lambda;
}

SG_INLINE SgP4 parent(Hypothesis decay, SgVec3 plus, SgVec3 minus)
{
    const SgP4 a = {plus, decay.plus_mass}, b = {minus, decay.minus_mass};
    return sg_p4_add(a, b);
}

/* Wherever two tracks meet, their mass is at least that for equal azimuths. The fit may lower it a
 * little. */
SG_INLINE bool is_too_heavy(const Decays *self, const Daughter *plus, const Daughter *minus)
{
    const SgVec3 a = sg_vec3(plus->helix.pt, 0, plus->helix.pt * plus->helix.cot);
    const SgVec3 b = sg_vec3(minus->helix.pt, 0, minus->helix.pt * minus->helix.cot);
    for (int number = 0; number < N_HYPOTHESES; number++) {
        const Hypothesis decay = hypothesis(self, number);
        if (parent(decay, a, b).mass < decay.mass + 1.5f * decay.window) {
            return false;
        }
    }
    return true;
}

/* Whether the pair is a particle that flew there from the beam. A failed fit's NaN fails this. */
SG_INLINE bool is_decay(const Decays *self, const PairFit *fit)
{
    const SgVec3 at = fit->vertex, p = sg_vec3_step(fit->momenta[0], fit->momenta[1], 1);
    const float radius = sqrtf(at.x * at.x + at.y * at.y);
    return fit->chi2 <= self->chi2_max && radius >= self->radius_min &&
           radius >= self->flight_sigmas * sqrtf(fit->var_radius) &&
           fabsf(at.x * p.y - at.y * p.x) < self->pointing_max * (at.x * p.x + at.y * p.y);
}

SG_INLINE void try_pair(const Decays *self, SgTeam *team, const Daughter *plus,
                        const Daughter *minus)
{
    if (is_too_heavy(self, plus, minus)) {
        return;
    }
    const PairFit fit = fit_pair(&self->tracks, plus, minus, self->chi2_max);
    for (int number = 0; number < N_HYPOTHESES && is_decay(self, &fit); number++) {
        const Hypothesis decay = hypothesis(self, number);
        const SgP4 p4 = parent(decay, fit.momenta[0], fit.momenta[1]);
        if (fabsf(p4.mass - decay.mass) <= decay.window) {
            const uint32_t row = sg_add_row(team, &self->v0.rows);
            self->v0.plus[row] = plus->row;
            self->v0.minus[row] = minus->row;
            self->v0.x[row] = fit.vertex.x;
            self->v0.y[row] = fit.vertex.y;
            self->v0.z[row] = fit.vertex.z;
            self->v0.pdg[row] = decay.pdg;
            self->v0.mass[row] = p4.mass;
            self->v0.pt[row] = sg_p4_pt(p4);
            self->v0.eta[row] = sg_p4_eta(p4);
            self->v0.phi[row] = sg_p4_phi(p4);
            self->v0.chi2[row] = fit.chi2;
        }
    }
}

/* The tracks of one charge that miss the beam. */
SG_INLINE const Daughter *find_daughters(const Decays *self, SgTeam *team, int charge,
                                         uint32_t *count)
{
    const SgTracksIn *tracks = &self->tracks;
    const SgIndices chosen =
        SG_WHERE(team, t, tracks->rows.count,
                 tracks->charge[t] == charge &&
                     fabsf(tracks->tip[t]) >= self->tip_sigmas * sqrtf(tracks->var_tip[t]));
    Daughter *daughters = SG_ARRAY(team, Daughter, chosen.count);
    SG_FOR_EACH (team, k, chosen.count) {
        daughters[k] = make_daughter(tracks, chosen.at[k], self->tesla);
    }
    sg_wait(team);
    *count = chosen.count;
    return daughters;
}

SG_INLINE void produce(const Decays *self, SgTeam *team)
{
    uint32_t n_plus = 0, n_minus = 0;
    const Daughter *plus = find_daughters(self, team, 1, &n_plus);
    const Daughter *minus = find_daughters(self, team, -1, &n_minus);
    SG_FOR_EACH (team, a, n_plus) {
        for (uint32_t b = 0; b < n_minus; b++) {
            try_pair(self, team, &plus[a], &minus[b]);
        }
    }
}

static SgStatus prepare(void *module, SgCall *call)
{
    Decays *self = (Decays *)module;
    if (self->field.rows.count != 1 || self->field.tesla[0] == 0) {
        return sg_fail(call, "needs one field that is not 0, since masses come from momenta");
    }
    self->tesla = self->field.tesla[0];
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Decays, tip_sigmas, .value = 2, .max = 1e3,
             .help = "Each track must miss the beam line by this many standard deviations"),
    SG_PARAM(Decays, chi2_max, .value = 10, .max = 1e6, .help = "Highest chi2 of the vertex fit"),
    SG_PARAM(Decays, flight_sigmas, .value = 8, .max = 1e3,
             .help = "The decay must be this many standard deviations from the beam line"),
    SG_PARAM(Decays, radius_min, .value = 0.3, .max = 1e3, .unit = "cm",
             .help = "Least distance of the decay from the beam line"),
    SG_PARAM(Decays, pointing_max, .value = 0.03, .max = 1e3,
             .help = "Largest tangent of the transverse angle between the flight and the momentum"),
    SG_PARAM(Decays, k_short_window, .value = 0.07, .max = 10, .unit = "GeV",
             .help = "Largest difference from the K-short's mass"),
    SG_PARAM(Decays, lambda_window, .value = 0.03, .max = 10, .unit = "GeV",
             .help = "Largest difference from the Lambda's mass"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Decays, tracks, SgTracks, .help = "The tracks to pair"),
    SG_INPUT(Decays, field, SgField, .help = "The field, which is taken to be uniform"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Decays, v0, SgV0, .help = "The candidates, by positive and then by negative track"),
    {0},
};

SG_PRODUCER(Decays, produce, .name = "v0", .help = "Finds K-shorts and Lambdas in pairs of tracks",
            .params = params, .inputs = inputs, .outputs = outputs, .prepare = prepare);

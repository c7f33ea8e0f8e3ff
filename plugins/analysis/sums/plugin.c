/* Missing and total transverse momentum. */
#include <sagitta/kernels/team.h>
#include <sagitta/schemas/candidates.h>
#include <sagitta/schemas/sums.h>

typedef struct {
    SgCandidatesIn particles;
    SgSums sums;
} Sums;

SG_INLINE void produce(const Sums *self, SgTeam *team)
{
    const float *pt = self->particles.pt, *phi = self->particles.phi;
    const uint32_t n = self->particles.rows.count;
    SG_FOR_EACH (team, i, n) {
        if (!(pt[i] >= 0 && pt[i] <= 1e9f && fabsf(phi[i]) <= 1000)) {
            SG_REFUSE(team, "particle %u needs pt from 0 to 1e9 GeV, and |phi| up to 1000", i);
        }
    }
    const float px = SG_SUM(team, i, n, pt[i] * sg_sincosf(phi[i]).cos);
    const float py = SG_SUM(team, i, n, pt[i] * sg_sincosf(phi[i]).sin);
    const float sum_pt = SG_SUM(team, i, n, pt[i]);
    sg_add_row(team, &self->sums.rows);
    SG_ONCE (team) {
        self->sums.met[0] = sqrtf(px * px + py * py);
        self->sums.met_phi[0] = sg_atan2f(-py, -px);
        self->sums.sum_pt[0] = sum_pt;
    }
}

static const SgPort inputs[] = {
    SG_INPUT(Sums, particles, SgCandidates, .any_schema = true, .columns = SG_NAMES("pt", "phi"),
             .default_label = "tracks", .help = "Any product with pt and phi"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Sums, sums, SgSums, .help = "The event's sums"),
    {0},
};

SG_PRODUCER(Sums, produce, .name = "sums", .help = "Missing and total transverse momentum",
            .inputs = inputs, .outputs = outputs);

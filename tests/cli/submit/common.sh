# shellcheck shell=bash
# For the quick tests, which must see no real launcher. `toy.cfg` has 12 events; `whole.h5` is their
# result.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"

unset "${!SLURM_@}" "${!OMPI_@}" "${!PMI@}" "${!MPI_@}" "${!MV2_@}" ENVIRONMENT
cat >toy.cfg <<'END'
modules = {
  input = { plugin = "numbered_events"; events = 12; };
  toy   = { plugin = "toy_faulty"; };
};
keep = ["toy"];
END
"$program" run toy.cfg --device cpu --output whole.h5 &>/dev/null

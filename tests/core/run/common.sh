# shellcheck shell=bash
# For the tests in this folder, which need nothing but the program and toy_faulty, and so also run
# from an installation. `toy.cfg` has 60 events, and two modules around the one that goes wrong.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"

cat >toy.cfg <<'END'
modules = {
  input  = { plugin = "numbered_events"; events = 60; };
  before = { plugin = "toy_faulty"; };
  toy    = { plugin = "toy_faulty"; };
  after  = { plugin = "toy_faulty"; };
};
keep = ["before", "toy", "after"];
END

needs_gpu() {
    "$program" run toy.cfg --device gpu --events 1 >out 2>err && return
    mentions err 'the GPU was asked for, but '
    skip "there is no GPU"
}

# Sanitizers map terabytes, and hold on to freed memory.
needs_plain_build() {
    (ulimit -v 4000000 && "$program" --version) &>/dev/null || skip "this build has a sanitizer"
}

# figure FILE.json KEY: a whole number of a report.
figure() { sed -n "s/.*\"$2\": \([0-9][0-9]*\).*/\1/p" "$1"; }

# stopped_early FILE.h5 RUN_ARGUMENT...: there is no FILE.h5, and its partial file holds the first
# events of that run. Their number is left in `events`.
stopped_early() {
    test ! -e "$1"
    expect 0 inspect "$1.partial"
    events=$(sed -n '1s/.*: \([0-9]*\) event.*/\1/p' out)
    expect 0 run "${@:2}" --device cpu --events "$events" --output beginning.h5 --force
    expect 0 compare "$1.partial" beginning.h5
    rm "$1.partial"
}

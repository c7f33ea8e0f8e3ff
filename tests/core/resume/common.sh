# shellcheck shell=bash
# Small inputs, and comparisons that go beyond events and products.
# shellcheck disable=SC2034
top=$(realpath "$(dirname "$0")/../../..")
# shellcheck source=tests/support/tap.sh
. "$top/tests/support/tap.sh"

demo=(demo --device cpu --set particles.pileup=1)

# 60 events; with `greedy`, those from the 20th on do not fit in memory.
cat >toy.cfg <<'END'
modules = {
  input = { plugin = "numbered_events"; events = 60; };
  toy   = { plugin = "toy_faulty"; rows = 50000; from = 20; };
};
keep = ["toy"];
END
greedy=(toy.cfg --device cpu --set toy.fault=greed --memory 16M)

# calorimeter FOLDER N_EVENTS
calorimeter() {
    mkdir "$1"
    printf '%s\n' cell,subdetector,depth,x,y,z {0..3},1,1,180,0,10 >"$1/cells.csv"
    awk -v n="$2" 'BEGIN { print "event,cell,energy (GeV)"
        for (e = 0; e < n; e++) print e "," e % 4 "," 2 + e }' >"$1/hits.csv"
}

needs_data() { [[ -d ${SAGITTA_TEST_DATA:-} ]] || skip "SAGITTA_TEST_DATA is not set"; }

# same A.h5 B.h5: attributes, conditions and skip reasons too, where HDF5's tools are installed.
same() {
    expect 0 compare "$1" "$2"
    if command -v h5diff >/dev/null; then
        h5diff "$1" "$2" >out || fail "h5diff $1 $2: $(cat out)"
    fi
}

# sharded STATUS N RUN_ARGUMENT...: merges the shards last first, and compares with a single run.
sharded() {
    local shard parts=()
    expect "$1" run "${@:3}" --force --output whole.h5
    for ((shard = 0; shard < $2; shard++)); do
        "$program" run "${@:3}" --shard "$shard/$2" --batch $((shard + 1)) --force \
            --output "part$shard.h5" >out 2>err || (($? == $1)) || fail "shard $shard: $(cat err)"
        parts=("part$shard.h5" "${parts[@]}")
    done
    expect "$1" merge --force --output merged.h5 "${parts[@]}"
    same whole.h5 merged.h5
    expect "$1" run "${@:3}" --resume --output merged.h5
    mentions out '^0 events in'
}

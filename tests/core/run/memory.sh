#!/usr/bin/env bash
# --memory holds, in the report and as the system sees it, however many workers compete for it.
# shellcheck source=tests/core/run/common.sh
. "$(dirname "$0")/common.sh"

at_most() { (($2 <= $3)) || fail "$1 is $2, above $3"; }

# within MEGABYTES RUN_ARGUMENT...: leaves the report in limited.json.
within() {
    expect 0 run "${@:2}" --memory "$1M" --report limited.json
    at_most "the host's peak" "$(figure limited.json host)" $(($1 << 20))
    at_most "the GPU's peak" "$(figure limited.json device)" $(($1 << 20))
}

# Each event takes 1 MB. Without a limit, these workers would hold all of them at once.
products=(toy.cfg --set toy.rows=250000 --threads 32 --batch 4)

products_on() {
    local limit
    expect 0 run "${products[@]}" --device cpu --events 24 --output free.h5 --force
    for limit in 2 5 16; do
        within "$limit" "${products[@]}" "$@" --events 24 --output limited.h5 --force
        expect 0 compare free.h5 limited.h5
    done
}

products_on_cpu() { products_on --device cpu; }

products_on_gpu() {
    needs_gpu
    products_on --device gpu --streams 8
    products_on --device gpu --streams 3 --set toy.device=cpu
}

input_read_ahead() {
    expect 0 run "${products[@]}" --device cpu --events 40 --output stored.h5
    echo 'keep = ["toy"];' >copy.cfg
    within 12 copy.cfg --input stored.h5 --threads 32 --batch 4
}

input_beyond_the_limit() {
    expect 0 run toy.cfg --device cpu --set toy.rows=17000000 --events 1 --output large.h5
    echo 'keep = ["toy"];' >copy.cfg
    expect 1 run copy.cfg --input large.h5 --memory 64M
    mentions err 'large.h5: it needs at least 64.8.*MiB of host memory.*more than --memory'
}

# Each event takes 4 MB. A thread's stack and heap add a little that is not counted.
resident_memory() {
    needs_plain_build
    local job=(toy.cfg --device cpu --threads 32 --events 200) idle
    within 40 "${job[@]}"
    idle=$(figure limited.json resident)
    within 40 "${job[@]}" --set toy.rows=1000000
    at_most "resident memory" "$(figure limited.json resident)" $((idle + (42 << 20)))
}

# The soak test must be able to fail.
soak_finds_faults() {
    local soak=("${SAGITTA_SOAK:-$G_TEST_BUILDDIR/core/run/soak.test}" toy.cfg - cpu 2000 toy.rows=37)
    if "${soak[@]}" toy.fault=drift toy.from=59 >out 2>err; then fail "drift was missed"; fi
    mentions err 'event 59 differs in pass [12]'
    needs_plain_build
    if "${soak[@]}" toy.fault=leak >out 2>err; then fail "the leak was missed"; fi
    mentions err 'resident memory grew'
    "${soak[@]}" >out
    mentions out '^[0-9]+ events gave the bits of the CPU'
}

run_tests products_on_cpu products_on_gpu input_read_ahead input_beyond_the_limit resident_memory \
    soak_finds_faults

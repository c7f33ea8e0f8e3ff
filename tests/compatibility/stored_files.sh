#!/usr/bin/env bash
# The event files that earlier releases wrote open whole, and can be processed further.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

here=$G_TEST_SRCDIR/compatibility
libdir=$(realpath "$G_TEST_BUILDDIR/../core/.libs")
one=(--device cpu --threads 1)
export LC_ALL=C SAGITTA_PLUGIN_PATH=$scratch

build_tools() {
    local cc="${BUILD_CC:-cc} -std=c11 -ffp-contract=off"
    $cc -I"$libdir/sagitta/include" -fPIC -shared -o probe.so "$here/probe.c"
    $cc -I"$libdir/sagitta/include" -o print_file "$here/print_file.c" -L"$libdir" \
        -Wl,-rpath,"$libdir" -lsagitta
}

# Each of these takes the folder of a release.

has_its_values() {
    ./print_file values "$1/events.h5" | diff "$1/values.txt" -
    mentions "$1/values.txt" '^event 1, source_id 1, status 1: .*it was asked to'
    mentions "$1/values.txt" '^3 events, 1 skipped'
}

is_copied_whole() {
    : >empty.cfg
    expect 3 run empty.cfg "${one[@]}" --input "$1/events.h5" --keep '*' --output copy.h5 --force
    expect 0 compare "$1/events.h5" copy.h5
    ./print_file values copy.h5 | diff "$1/values.txt" -
}

its_chain_gives_the_stored_bits() {
    ./print_file chain "$1/events.h5" >stored.cfg
    expect 3 run stored.cfg "${one[@]}" --input "$1/events.h5" --output probed.h5 --force
    mentions out '^ *probe '
    expect 0 compare "$1/events.h5" probed.h5
}

# The two good events have ten muons, one of which has only three hits.
its_hits_give_the_muons() {
    local chain
    for chain in pixel:10 patatrack:10 patatrack-quadruplets:9; do
        expect 3 run "${chain%:*}" "${one[@]}" --input "$1/events.h5" --output tracks.h5 --force
        expect 0 inspect tracks.h5
        mentions out "^tracks \(tracks\): ${chain#*:} rows"
    done
}

tests=()
for folder in "$here"/[0-9]*; do
    for name in has_its_values is_copied_whole its_chain_gives_the_stored_bits its_hits_give_the_muons; do
        tests+=("${folder##*/}:$name")
        eval "${tests[-1]}() { $name ${folder@Q}; }"
    done
done
run_tests build_tools "${tests[@]}"

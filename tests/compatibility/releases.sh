#!/usr/bin/env bash
# What was made against each frozen release still works with today's library.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=tests/compatibility/common.sh
. "$G_TEST_SRCDIR/compatibility/common.sh"

copy_headers "$scratch/today"
release= # the folder of the release under test
one=(--device cpu --threads 1)

old_program_reads_old_file() {
    build_outside "$release/vendor/outside" "$release/vendor/include"
    ./program values "$release/events.h5" | diff "$release/values.txt" -
    mentions "$release/values.txt" '^event 1, source_id 1, status 1: .*it was asked to'
    mentions "$release/values.txt" '^3 events, 1 skipped'
}

old_file_is_copied_whole() {
    : >empty.cfg
    expect 3 run empty.cfg "${one[@]}" --input "$release/events.h5" --keep '*' --output copy.h5
    expect 0 compare "$release/events.h5" copy.h5
    ./program values copy.h5 | diff "$release/values.txt" -
}

old_plugin_gives_the_stored_bits() {
    export SAGITTA_PLUGIN_PATH=$PWD
    ./program chain "$release/events.h5" >stored.cfg
    expect 3 run stored.cfg "${one[@]}" --input "$release/events.h5" --output probed.h5
    mentions out '^ *probe '
    expect 0 compare "$release/events.h5" probed.h5
}

old_gpu_plugin_runs() {
    local sources=$release/vendor/outside nvcc=$BUILD_NVCC
    [[ $GPU_KIND != none ]] || skip "this build has no GPU methods"
    expect 0 graph demo --keep tracks
    grep -q gpu out || skip "there is no GPU"
    [[ $GPU_KIND != emulator ]] || nvcc=$tree/tests/install/emulated_nvcc.sh
    $cc -I"$release/vendor/include" -DSG_WITH_GPU -fPIC -c "$sources/plugin.c"
    $nvcc -I"$release/vendor/include" -fmad=false -Xcompiler=-fPIC -c "$sources/gpu.cu"
    $nvcc -shared -o my_plugin.so plugin.o gpu.o
    export SAGITTA_PLUGIN_PATH=$PWD
    for device in cpu gpu; do
        expect 0 run "$sources/example.cfg" "${small[@]}" --keep my_plugin --output $device.h5 \
            --set my_plugin.device=$device --set my_plugin.pt_min=0
    done
    expect 0 compare cpu.h5 gpu.h5
}

old_chains_run() {
    local chain
    for chain in "$release"/chains/*.cfg; do
        expect 0 check "$chain" --device cpu
    done
    # Each finds the ten muons of the good events, but for one that lacks a quadruplet.
    for chain in pixel patatrack patatrack-quadruplets; do
        expect 3 run "$release/chains/$chain.cfg" "${one[@]}" --input "$release/events.h5" \
            --output "$chain.h5"
        expect 0 inspect "$chain.h5"
        mentions out "^tracks \(tracks\): $([[ $chain == *quadruplets ]] && echo 9 || echo 10) rows"
    done
    expect 0 run "$release/chains/demo.cfg" "${small[@]}" --events 1 --output demo.h5
    expect 0 run "$release/chains/hcal.cfg" "${one[@]}" --input demo.h5 --output hcal.h5
    expect 0 inspect hcal.h5
    mentions out '^pf_clusters \(pf_clusters\): [1-9]'
}

old_chains_run_on_samples() {
    [[ -d ${SAGITTA_TEST_DATA:-} ]] || skip "SAGITTA_TEST_DATA is not set"
    expect 0 run "$release/chains/patatrack-check.cfg" "${one[@]}" --events 1 --input "$SAGITTA_TEST_DATA/cms-ttbar-pu50"
    expect 0 run "$release/chains/trackml.cfg" "${one[@]}" --events 1 --input "$SAGITTA_TEST_DATA/trackml-small"
}

old_sources_compile() {
    $cc -I"$scratch/today" -fsyntax-only "$release"/vendor/outside/*.c
}

layouts_are_unchanged() {
    $cc -I"$release/vendor/include" -o layout "$release/layout.c"
    ./layout >layout.txt
    $cc -I"$scratch/today" -o layout "$release/layout.c"
    ./layout | diff layout.txt -
}

names_remain() {
    list_names "$scratch/today" >names.txt
    comm -23 "$release/names.txt" names.txt >lost
    test ! -s lost || fail "these are gone: $(cat lost)"
    if grep '^symbol' names.txt | grep -v ' sg_'; then fail "the library exports these"; fi
}

tests=()
for folder in "$G_TEST_SRCDIR"/compatibility/[0-9]*; do
    version=${folder##*/}
    mkdir "$version"
    for name in old_program_reads_old_file old_file_is_copied_whole \
        old_plugin_gives_the_stored_bits old_gpu_plugin_runs old_chains_run \
        old_chains_run_on_samples old_sources_compile layouts_are_unchanged names_remain; do
        tests+=("$version:$name")
        eval "$version:$name() { release=\$G_TEST_SRCDIR/compatibility/$version; cd $version; $name; }"
    done
done
run_tests "${tests[@]}"

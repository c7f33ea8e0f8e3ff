#!/usr/bin/env bash
# How a run ends: its exit status, its message, and the files that it leaves.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

success() {
    expect 0 run demo "${small[@]}" --output success.h5
    mentions out '^3 events in'
    mentions out '^tracks +tracks +cpu'
    mentions err '^Running on the CPU'
    test "$(echo success.h5*)" = success.h5
}

bad_usage() {
    expect 2
    expect 2 walk
    mentions err "no command 'walk'"
    expect 2 run
    expect 2 run demo --speed 11
    expect 2 run demo --threads 0
    mentions err '--threads takes a number from 1'
    expect 2 run demo --memory lots
    expect 2 run pixel
    mentions err 'needs an input'
    expect 2 run pixel --input absent
    test ! -s out
}

bad_chain() {
    expect 2 run dmeo
    mentions err "did you mean 'demo'"
    printf 'extends = "demo";\nmodules = { fit = { methd = "riemann"; }; };\n' >typo.cfg
    expect 2 run typo.cfg --output typo.h5
    mentions err "typo.cfg:2: .*'methd'; did you mean 'method'"
    test ! -e typo.h5.partial
    expect 2 run demo --set particles.device=gpu
    mentions err 'no GPU method'
}

failed_event() {
    expect 1 run demo "${small[@]}" --memory 1K --output failed.h5
    mentions err "event 0: module '.*--memory"
    test ! -e failed.h5
    expect 0 inspect failed.h5.partial
}

skipped_events() {
    expect 3 run demo "${small[@]}" --memory 1K --on-error skip --output skipped.h5
    mentions err '^Skipped event 2'
    expect 0 inspect skipped.h5
    mentions out ' 3 events, 3 of them skipped'
}

force() {
    echo precious >force.h5
    expect 2 run demo "${small[@]}" --output force.h5
    mentions err '--force'
    expect 1 run demo "${small[@]}" --output force.h5 --force --memory 1K
    test "$(cat force.h5)" = precious
    expect 0 run demo "${small[@]}" --output force.h5 --force
    expect 0 inspect force.h5
    mentions out ' 3 events'
}

# What a stopped run leaves must be the beginning of what a whole run would give.
stopped_by() {
    local status=0 events tries light=(--device cpu --set particles.pileup=3)
    env --default-signal="$1" "$program" run demo "${light[@]}" --events 10000 --output "$1.h5" --trace "$1.json" &>err &
    # The trace leaves its buffer after a few events.
    for ((tries = 0; tries < 1200; tries++)); do
        [[ ! -s $1.json.partial ]] || break
        sleep 0.05
    done
    kill -s "$1" $!
    wait $! || status=$?
    ((status == $2)) || fail "status $status instead of $2: $(cat err)"
    mentions err "are in $1.h5.partial"
    test ! -e "$1.h5"
    holds "$1.json" 'length > 2'
    expect 0 inspect "$1.h5.partial"
    events=$(sed -n '1s/.*: \([0-9]*\) events.*/\1/p' out)
    ((events > 0))
    expect 0 run demo "${light[@]}" --events "$events" --output "$1-whole.h5"
    expect 0 compare "$1.h5.partial" "$1-whole.h5"
}

interrupted() { stopped_by INT 130; }
terminated() { stopped_by TERM 143; }
hung_up() { stopped_by HUP 129; }
warned_by_batch_system() { stopped_by USR2 140; }

without_gpu() {
    [[ $GPU_KIND != emulator ]] || skip "the emulator is always there"
    export CUDA_VISIBLE_DEVICES=-1
    expect 1 run demo --device gpu --output gpu.h5
    mentions err 'the GPU was asked for, but .'
    test ! -e gpu.h5.partial
    expect 0 run demo "${small[@]}" --device auto
    mentions err '^Running on the CPU.*; .'
}

full_disk() {
    local status=0
    "$program" run demo "${small[@]}" >/dev/full 2>err || status=$?
    ((status == 1))
    mentions err 'cannot write the results'
    expect 1 run demo "${small[@]}" --report /dev/full
}

misplaced_report() {
    local option
    expect 0 run demo "${small[@]}" --output input.h5
    cp input.h5 copy.h5
    for option in --report --trace; do
        expect 2 run pixel --device cpu --input input.h5 "$option" ./input.h5
        cmp input.h5 copy.h5
        expect 2 run demo "${small[@]}" --output new.h5 "$option" new.h5
        expect 2 run demo "${small[@]}" --output new.h5 "$option" absent/file.json
        expect 2 run demo "${small[@]}" --output new.h5 "$option" .
    done
    expect 2 run demo "${small[@]}" --report both.json --trace both.json
    test ! -e new.h5.partial
}

other_format() {
    expect 2 run demo "${small[@]}" --output tracks.root
    mentions err 'sagitta export'
    test ! -e tracks.root
    test ! -e tracks.root.partial
}

run_tests success bad_usage bad_chain failed_event skipped_events force interrupted terminated \
    hung_up warned_by_batch_system without_gpu full_disk misplaced_report other_format

#!/usr/bin/env bash
# Resuming after kills, signals and faults, and when that is refused.
# shellcheck source=tests/core/resume/common.sh
. "$(dirname "$0")/common.sh"

toy=(toy.cfg --device cpu)
"$program" run "${toy[@]}" --output toy.h5 &>/dev/null

kills() {
    SAGITTA_PROGRAM=$program KILLS=4 CHECKPOINT=0.01 OPTIONS='--events 40 --set particles.pileup=1' \
        "$top/.ci/checks/kills"
}

terminated() {
    local status=0 run=("${toy[@]}" --set toy.rows=1 --events 100000 --threads 1)
    mkfifo trace
    "$program" run "${run[@]}" --output signal.h5 --trace trace >out 2>err &
    # The run cannot end while nobody reads its trace.
    {
        head -c 10000 && sleep 0.3 && kill -TERM $!
        # timeout(1) sends its signal twice.
        sleep 0.02 && { kill -TERM $! || :; } && cat
    } <trace >/dev/null
    wait $! || status=$?
    ((status == 143))
    mentions err 'stopped by signal 15'
    expect 0 run "${run[@]}" --output signal.h5 --resume --batch 100
    mentions out '^[1-9][0-9]* done earlier, which makes 100000'
    expect 0 run "${run[@]}" --output unbroken.h5 --batch 100
    same signal.h5 unbroken.h5
}

always_allowed() {
    expect 0 run "${toy[@]}" --resume --output always.h5
    mentions out '^60 events in'
    same always.h5 toy.h5
    touch -d 2001-01-01 always.h5
    expect 0 run "${toy[@]}" --resume --force --output always.h5
    mentions out '^0 events in'
    test always.h5 -ot toy.cfg
    expect 2 run "${toy[@]}" --resume --events 3 --output always.h5
    mentions err 'always.h5 already exists, and it was made without --events'
    expect 0 run "${toy[@]}" --resume --events 3 --output always.h5 --force
    mentions out '^3 events in'
    expect 2 run "${toy[@]}" --resume
}

failing_module() {
    expect 1 run "${greedy[@]}" --output failed.h5
    cp failed.h5.partial before
    expect 2 run "${greedy[@]}" --output failed.h5
    mentions err 'stopped after 20 events; --resume continues it'
    expect 2 run "${greedy[@]}" --output failed.h5 --resume --set toy.rows=7
    mentions err "cannot resume failed.h5: .*module toy, 'rows = 50000;' instead of 'rows = 7;'"
    expect 2 run "${greedy[@]}" --output failed.h5 --resume --shard 0/2
    cmp before failed.h5.partial
    expect 3 run "${greedy[@]}" --output failed.h5 --resume --on-error skip --batch 7
    mentions out '^40 events in'
    expect 3 run "${greedy[@]}" --output failed.h5 --resume
    mentions out '^40 skipped'
    expect 3 run "${greedy[@]}" --output skipping.h5 --on-error skip
    expect 0 compare failed.h5 skipping.h5
}

# within KILOBYTES STATUS ARGUMENT...
within() { (ulimit -f "$1" && expect "${@:2}"); }

file_size_limit() {
    within 6000 1 run "${toy[@]}" --output limited.h5
    mentions err 'cannot write limited.h5: File too large'
    test ! -e limited.h5
    expect 0 inspect limited.h5.partial
    within 100 1 run "${toy[@]}" --output limited.h5 --resume
    expect 0 run "${toy[@]}" --output limited.h5 --resume
    mentions out '^[1-9][0-9] done earlier'
    same limited.h5 toy.h5
}

full_disk() {
    mkdir disk
    unshare -rm mount -t tmpfs tmpfs disk 2>/dev/null || skip "a tmpfs cannot be mounted"
    export program
    export -f expect mentions fail
    unshare -rm bash -ec '
        mount -t tmpfs -o size=6M tmpfs disk
        expect 1 run "$@" --output disk/full.h5
        mentions err "cannot write disk/full.h5: No space left on device"
        expect 0 inspect disk/full.h5.partial
        mount -o remount,ro disk
        expect 1 run "$@" --output disk/full.h5 --resume
        mentions err "Read-only file system"
        mount -o remount,rw,size=32M disk
        expect 0 run "$@" --output disk/full.h5 --resume
        mentions out "^[1-9][0-9] done earlier"
        expect 0 compare disk/full.h5 toy.h5' - "${toy[@]}"
}

unwritable_folder() {
    expect 1 run "${toy[@]}" --output absent/out.h5 --resume
    mentions err 'cannot write absent/out.h5: No such file'
    mkdir -m 555 locked
    [[ ! -w locked ]] || return 0
    expect 1 run "${toy[@]}" --output locked/out.h5
    mentions err 'cannot write locked/out.h5: Permission denied'
}

moved_or_changed_input() {
    calorimeter calo 40000
    local run=(hcal --device cpu --batch 500 --output calo.h5 --resume)
    within 1400 1 run "${run[@]}" --input calo
    cp -r calo changed
    sed -i 's/^39998,2,40000$/39998,2,40001/' changed/hits.csv
    expect 2 run "${run[@]}" --input changed
    mentions err 'before the input changed'
    cp -r calo moved
    rm -r calo
    expect 0 run "${run[@]}" --input moved
    mentions out '^[1-9][0-9]* done earlier'
    expect 0 run hcal --device cpu --batch 500 --input moved --output calo-whole.h5
    same calo.h5 calo-whole.h5
}

# A table that is cut at the end of a row looks whole.
input_changes_meanwhile() {
    calorimeter table 40000
    cp table/hits.csv before.csv
    local status=0 run=(hcal --device cpu --threads 1 --batch 50 --input table --output cut.h5)
    mkfifo held
    "$program" run "${run[@]}" --trace held >out 2>err &
    { head -c 100 && truncate -s "$(head -n 39001 before.csv | wc -c)" table/hits.csv && cat; } \
        <held >/dev/null
    wait $! || status=$?
    ((status == 1))
    mentions err 'table/hits.csv changed during the run'
    test ! -e cut.h5
    cp before.csv table/hits.csv
    expect 2 run "${run[@]}" --resume
}

# The same size, so only its bytes tell. A file that is just touched does no harm.
input_is_edited_meanwhile() {
    calorimeter edited 40000
    mkfifo paused
    local status edit
    for edit in 0 1; do # the first hit's cell, which is 0
        status=0
        "$program" run hcal --device cpu --threads 1 --batch 50 --input edited --trace paused \
            --output "edit$edit.h5" >out 2>err &
        { head -c 100 && printf %s $edit | dd of=edited/hits.csv bs=1 seek=26 conv=notrunc &&
            cat; } <paused &>/dev/null
        wait $! || status=$?
        ((status == edit))
    done
    mentions err 'the input changed during the run'
    test ! -e edit1.h5
}

output_is_input() {
    cp toy.h5 own.h5
    cp toy.h5 own.h5.partial
    expect 2 run "${toy[@]}" --reuse toy --input own.h5 --output ./own.h5 --force
    mentions err 'would replace the input own.h5'
    expect 2 run "${toy[@]}" --reuse toy --input toy.h5 --input own.h5.partial --output own.h5 --force
    cmp toy.h5 own.h5.partial
    calorimeter own 3
    expect 2 run hcal --device cpu --input own --report own/hits.csv
    mentions own/hits.csv '^2,2,4$'
    ln -s elsewhere.h5 link.h5
    expect 2 run "${toy[@]}" --output link.h5
    test -L link.h5
}

closed_streams() {
    local status=0
    "$program" run "${greedy[@]}" --on-error skip --checkpoint 0.001 --output closed.h5 \
        >out 2>&- || status=$?
    ((status == 3))
    expect 3 run "${greedy[@]}" --on-error skip --output open.h5
    same closed.h5 open.h5
}

# Too large to be read whole at every start. Its end is sparse, and never reached.
large_input() {
    needs_data
    cp -r "$SAGITTA_TEST_DATA/cms-muons" large
    chmod -R u+w large
    for _ in {1..8}; do cat "$SAGITTA_TEST_DATA/cms-muons/raw.bin"; done >large/raw.bin
    truncate -s 300M large/raw.bin
    local run=(pixel --device cpu --input large --keep raw --events 1600 --batch 50)
    # A byte between the first two samples, in a FED's payload.
    flip() { printf '%b' "$1" | dd of=large/raw.bin bs=1 seek=26022 conv=notrunc status=none; }
    flip '\1'
    expect 0 run "${run[@]}" --output large-whole.h5
    expect 0 run "${run[@]}" --shard 0/2 --output large0.h5
    within 8000 1 run "${run[@]}" --output large.h5
    flip '\2'
    expect 2 run "${run[@]}" --output large.h5 --resume
    mentions err 'before the input changed'
    expect 0 run "${run[@]}" --shard 1/2 --output large1.h5
    expect 2 merge --output large-merged.h5 large0.h5 large1.h5
    flip '\1'
    expect 0 run "${run[@]}" --output large.h5 --resume
    mentions out '^[1-9][0-9]* done earlier'
    expect 0 compare large.h5 large-whole.h5
    expect 0 run "${run[@]}" --shard 1/2 --output large1.h5 --force
    expect 0 merge --output large-merged.h5 large0.h5 large1.h5
    expect 0 run "${run[@]}" --output large-merged.h5 --resume
}

run_tests kills terminated always_allowed failing_module file_size_limit full_disk \
    unwritable_folder moved_or_changed_input input_changes_meanwhile output_is_input \
    input_is_edited_meanwhile closed_streams large_input

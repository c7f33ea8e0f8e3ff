#!/usr/bin/env bash
# A user's plugin is not trusted: what it writes is checked, and if it crashes or hangs, the program
# says where, or stops all the same.
# shellcheck source=tests/core/run/common.sh
. "$(dirname "$0")/common.sh"
ulimit -c 0

cat >careless.cfg <<'END'
modules = {
  input   = { plugin = "numbered_events"; events = 30; };
  numbers = { plugin = "toy_faulty"; rows = 5; };
  toy     = { plugin = "toy_careless"; numbers = "numbers"; };
};
keep = ["toy"];
END
grep -v numbered_events careless.cfg >fragile.cfg
blamed="module 'toy' \(plugin toy_careless\)"

# refused SLIP MESSAGE ARGUMENT...: the run stops at event 21, or skips just that.
refused() {
    local job=(careless.cfg --set "toy.slip=$1" "${@:3}")
    expect 1 run "${job[@]}" --output "$1.h5" --force
    mentions err "^sagitta: event 21: $blamed: .*$2"
    stopped_early "$1.h5" careless.cfg
    ((events == 21))
    expect 3 run "${job[@]}" --on-error skip
    mentions out '^1 skipped'
}

bad_values() {
    refused index "element 33 of toy/row points beyond the 5 rows of 'numbers'" "$@"
    refused negative 'element 33 of toy/rival points beyond' "$@"
    refused nan 'element 33 of toy/weight is not a finite number' "$@"
    refused infinity 'element 33 of toy/notes is not a finite number' "$@"
    refused list '(add up to 38|but 35 items come before it)' "$@"
}

bad_values_on_cpu() {
    bad_values --device cpu --threads 3 --batch 4
    refused size 'more rows than there is room for' --device cpu
}

bad_values_on_gpu() {
    needs_gpu
    bad_values --device gpu --batch 8
    refused index 'points beyond the 5 rows' --device gpu --set numbers.device=cpu
    expect 1 run careless.cfg --device gpu --set toy.slip=size --on-error skip
    mentions err "$blamed: the rows of 'toy' were not counted with sg_gpu_set_count"
}

# Single events would hide this fault.
index_from_start_of_batch() {
    needs_gpu
    expect 1 run careless.cfg --device gpu --batch 8 --set toy.slip=batch --on-error skip --output b.h5
    mentions err "$blamed: .*points beyond.*depend on the batch"
    test ! -e b.h5
}

index_into_a_later_product() {
    expect 1 run careless.cfg --device cpu --set 'toy.numbers=""' --set numbers.rows=1 \
        --set toy.slip=negative --keep toy,numbers
    mentions err "event 21: $blamed: element 33 of toy/rival points beyond"
}

# crashes SIGNAL MESSAGE ARGUMENT...
crashes() {
    expect $((128 + $(kill -l "$1"))) run "${@:3}" --device cpu 2>/dev/null
    mentions err "^sagitta: $2"
}

crashes_name_module_and_event() {
    needs_plain_build
    local threads
    for threads in 1 4; do
        local job=(careless.cfg --threads "$threads" --set)
        crashes SEGV "a segmentation fault in $blamed, at event 21$" "${job[@]}" toy.slip=segfault
        crashes SEGV "a segmentation fault in $blamed, at event 21$" "${job[@]}" toy.slip=recursion
        crashes ABRT "an abort in $blamed, at event 21$" "${job[@]}" toy.slip=abort
        crashes SEGV ".* on another thread.*$blamed, at event 21" "${job[@]}" toy.slip=thread
        expect 1 run "${job[@]}" toy.slip=exit --device cpu
        mentions err "^sagitta: a call of exit\(\) in $blamed, at event 21$"
    done
}

crashes_name_the_file() {
    needs_plain_build
    touch {recognise,open,read,task}.fragile
    local reader="module 'input' \(plugin toy_fragile\), reading"
    crashes ABRT 'an abort in plugin toy_fragile, reading recognise.fragile$' fragile.cfg --input recognise.fragile
    crashes ABRT "an abort in $reader open.fragile$" fragile.cfg --input open.fragile
    crashes ABRT "an abort in $reader read.fragile, at event 3$" fragile.cfg --input read.fragile
    crashes ABRT "an abort in $reader task.fragile, at event 3$" fragile.cfg --input task.fragile --threads 2
}

# stop_when_hanging ARGUMENT...: the hang would last ten minutes.
stop_when_hanging() {
    local status=0
    : >err
    "$program" run "$@" --device cpu >out 2>err &
    until grep -q hanging err; do
        kill -0 $!
        sleep 0.05
    done
    kill -TERM $!
    timeout 60 tail --pid=$! -s 0.05 -f /dev/null || { kill -KILL $! && fail "it did not stop"; }
    wait $! || status=$?
    ((status == 143)) || fail "status $status: $(cat err)"
    mentions err 'stopped by signal 15'
}

signal_stops_a_hanging_module() {
    local threads job=(careless.cfg --set toy.slip=hang)
    TOY_IS_MENDED=1 expect 0 run "${job[@]}" --device cpu --output whole.h5
    for threads in 4 1; do
        stop_when_hanging "${job[@]}" --threads "$threads" --output "$threads.h5"
        TOY_IS_MENDED=1 expect 0 run "${job[@]}" --device cpu --output "$threads.h5" --resume
        cp err resumed
        expect 0 compare whole.h5 "$threads.h5"
    done
    mentions resumed 'events done earlier: 21$'
}

signal_stops_a_hanging_reader() {
    touch hang.fragile
    stop_when_hanging fragile.cfg --input hang.fragile --output never.h5
    test ! -e never.h5
}

bench_keeps_own_products() {
    expect 0 bench careless.cfg --device cpu --threads 1 --seconds 0.01
    mentions out '^toy +toy_careless'
    expect 0 bench demo --device cpu --threads 1 --seconds 0.01 --events 1 --set particles.pileup=1 \
        --set numbers.plugin=toy_faulty --set 'keep=["hits", "hit_truth", "validation", "numbers"]'
    mentions out '^numbers +toy_faulty'
    if grep -E '^(hits|hit_truth|validation) ' out; then fail "hits or truth were kept"; fi
}

run_tests bad_values_on_cpu bad_values_on_gpu index_from_start_of_batch index_into_a_later_product \
    crashes_name_module_and_event crashes_name_the_file signal_stops_a_hanging_module \
    signal_stops_a_hanging_reader bench_keeps_own_products

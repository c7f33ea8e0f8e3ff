#!/usr/bin/env bash
# `sagitta check --deep` finds planted faults, and none in the installed chains.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

flawed=$G_TEST_SRCDIR/toys/flawed.cfg

# finds FAULT TRIAL SYMPTOM: the check blames the suspect alone. The last two are patterns.
finds() {
    local device=cpu
    [[ $1 != gpu_* ]] || device=gpu
    expect 1 check --deep "$flawed" --set suspect.fault="$1" --device $device
    mentions out "^Module 'suspect' \(plugin toy_flawed\) fails the trial \"($2)\""
    mentions out "^  ($3)"
    mentions out '^  before '
    if grep -E '^  after |passes' out; then fail "it went on after the first fault"; fi
}

needs_gpu() {
    expect 0 check --deep "$flawed"
    grep -q 'with the GPU' out || skip "there is no GPU"
}

sound_modules_pass() {
    expect 0 check --deep "$flawed" --device cpu --events 2
    mentions out '^  after +toy_flawed +[0-9]+ trials on the CPU +21 rows$'
    mentions out 'passes'
    mentions out '^Not tried: the GPU; --device cpu'
}

# races FLAW TRIAL SYMPTOM: likewise, for a producer that is written once.
races() {
    expect 1 check --deep racy.cfg --set racy.flaw="$1" --device cpu
    mentions out "^Module 'racy' \(plugin toy_racy\) fails the trial \"a team of $2"
    mentions out "^  ($3)"
}

teams_without_a_gpu() {
    echo 'modules = { input = { plugin = "numbered_events"; }; racy = { plugin = "toy_racy"; }; };
          keep = [ "racy" ];' >racy.cfg
    expect 0 check --deep racy.cfg
    races increment '5, whose' 'in event 0, racy/count\[0\] is'
    races last_writer 13 'in event [0-2], racy/last\[0\] is'
    races early_read 13 'in event 0, racy/next\['
    races late_read 13 'in event 0, racy/next\['
    races shared_sum 13 'in event [0-2], racy/sum\[1\] is'
    races own_sum 13 'in event 0, racy/sum\[0\] is'
    races early_return 13 'event 0: .* wait for others that have returned'
}

unwritten_memory() {
    finds unwritten_output '.*backwards|memory filled.*' 'in event [0-2], suspect/weight\[7\] is'
    finds unwritten_scratch 'memory filled with 0xFF' \
        'in event 0, suspect/value\[0\] is 10001 against 10000 '
}

impure_modules() {
    finds kept_state '.*backwards' 'in event 2, suspect/value\[0\] is 12005 against 12002 '
    finds reads_next_event 'busy, empty and busy.*' 'in event 0, suspect/value\[0\] is 10001 '
    finds shared_buffer '4 threads' 'in event [0-2], suspect/value\[0\]'
    finds unbound_output 'without its optional outputs' 'event 0: .*bound output'
}

# What freed memory does is not defined, so it may show in any trial, and in any way.
stale_pointer() {
    finds stale_pointer '.*' ''
}

vector_width() {
    expect 0 check --deep "$flawed" --device cpu
    if grep -q 'more than 128 bits' out; then skip "this CPU has one vector width"; fi
    finds vector_width '256-bit vectors' 'in event 0, suspect/value\[0\] is 10001 '
}

invalid_values() {
    finds not_a_number 'a plain CPU run' 'event 0: .*suspect/weight is not a finite number'
    finds wild_index 'a plain CPU run' 'event 0: .*9 of suspect/parent points beyond'
}

failures_and_crashes() {
    ulimit -c 0
    finds refuses_empty 'an empty event' 'the empty event: .*it has no rows'
    finds crashes_on_empty 'an empty event' 'it crashed: Segmentation fault'
    finds crashes 'a plain CPU run' 'it crashed: Segmentation fault'
    finds exits 'a plain CPU run' 'it ended the process, with status 0'
}

gpu_faults() {
    needs_gpu
    finds gpu_rounds 'the GPU' 'in event 0, suspect/weight\[5\] is 1.66666675 against 1.66666663 '
    finds gpu_batch_rows 'the GPU, busy, empty.*' '.*suspect/parent points beyond.*depend on the batch'
    finds gpu_skips_empty 'the GPU, empty events' ''
    finds gpu_unwritten_scratch 'the GPU, memory filled with 0xFF' 'in event 0, suspect/value\[0\]'
    finds gpu_truncates 'the GPU, forced overflow' 'in event 0, suspect/value has 0 elements against 10'
    finds gpu_ignores_stop 'the GPU, forced overflow' '.*beyond the capacity of suspect/value'
    finds gpu_overruns_scratch 'the GPU, forced overflow' '.*beyond the capacity of a scratch array'
    finds gpu_first_item 'the GPU, busy, empty.*' '.*suspect/first_item\[0\] is 10, but 0 items'
}

own_device_does_not_spare_a_module() {
    needs_gpu
    expect 1 check --deep "$flawed" --set suspect.fault=gpu_rounds --set suspect.device=cpu
    mentions out 'fails the trial "the GPU"'
}

demo_passes() {
    expect 0 check --deep demo --events 2 --set particles.pileup=1 --set particles.jets=2
    mentions out '^  vertices +vertices .* [1-9][0-9]* rows$'
}

chain_without_input_borrows_the_demo() {
    expect 0 check --deep pixel --events 1 --device cpu
    mentions out 'on 1 event of the demo'
    mentions out '^  tracks +tracks .* [1-9][0-9]* rows$'
    mentions out "^Not tried: module 'digis', which needs an --input"
    expect 2 check --deep trackml --events 1 --device cpu
    mentions err 'give --input PATH'
}

stored_input_with_filter_and_reuse() {
    expect 0 run demo "${small[@]}" --keep digis,hits,tracks,calo_hits --output stored.h5
    for chain in hcal patatrack patatrack-quadruplets; do
        expect 0 check --deep $chain --input stored.h5 --device cpu
    done
    expect 0 check --deep pixel --input stored.h5 --device cpu --reuse tracks \
        --set hard.plugin=select_tracks --set hard.pt_min=1e4 --set filter=hard
    mentions out '^  hard .* 0 rows, so this shows little'
    if grep '^  fit ' out; then fail "it tested a module that does not run"; fi
}

# This sink fails if it is opened without a path.
sinks_are_not_opened() {
    "$program" run "$flawed" --device cpu --set copy.plugin=event_file_writer && fail "it ran"
    expect 0 check --deep "$flawed" --device cpu --set copy.plugin=event_file_writer
}

needs_an_event() {
    expect 2 check --deep "$flawed" --events 0
    mentions err 'at least one event'
}

run_tests sound_modules_pass unwritten_memory impure_modules stale_pointer vector_width \
    invalid_values failures_and_crashes gpu_faults own_device_does_not_spare_a_module demo_passes \
    chain_without_input_borrows_the_demo stored_input_with_filter_and_reuse \
    sinks_are_not_opened needs_an_event teams_without_a_gpu

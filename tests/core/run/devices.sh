#!/usr/bin/env bash
# A device that fails or runs out of memory ends the run, even with --on-error skip, since no event
# is to blame. The message has the place and cause, and the events before it are kept.
# shellcheck source=tests/core/run/common.sh
. "$(dirname "$0")/common.sh"

# ends FAULT ARGUMENT...: with the message left in the file `message`.
ends() {
    expect 1 run toy.cfg --set "toy.fault=$1" --set toy.from=20 --on-error skip --output "$1.h5" \
        "${@:2}"
    cp err message
    if grep Skipped message; then fail "an event was skipped"; fi
    stopped_early "$1.h5" toy.cfg
}

# gpu_fault FAULT MESSAGE CAUSE [ARGUMENT]...: event by event, and then with batches in flight.
gpu_fault() {
    needs_gpu
    ends "$1" --device gpu --streams 1 --batch 1 "${@:4}"
    mentions message "^sagitta: event 20: $2"
    ((events == 20))
    ends "$1" --device gpu --streams 4 --batch 3 "${@:4}"
    mentions message "^sagitta: (event [0-9]+|in the batch of events [0-9]+ to [0-9]+): .*$3"
}

blamed="module 'toy' \(plugin toy_faulty\): "

bad_launch() { gpu_fault launch "${blamed}CUDA error: invalid" 'CUDA error: invalid'; }

# The launch after the fault may be the last.
spoilt_context() {
    gpu_fault "$1" "CUDA error: $2.*in flight: 'toy';.*CUDA_LAUNCH_BLOCKING=1" 'CUDA error'
    CUDA_LAUNCH_BLOCKING=1 ends "$1" --device gpu --streams 1 --batch 4
    mentions message "^sagitta: in the batch of events 20 to 23: ${blamed}CUDA error: $2"
}

kernel_trap() { spoilt_context trap '.'; }

illegal_address() {
    [[ ${GPU_KIND-} != emulator ]] || skip "the emulator has no address space of its own"
    spoilt_context address 'an illegal memory access'
}

gpu_full='of GPU memory, but the GPU is out of memory'

limit_above_the_card() {
    gpu_fault greed "${blamed}it needs at least 1.0.*TiB $gpu_full" "$gpu_full" --memory 2T
}

card_taken_in_mid_run() { gpu_fault hog "$blamed.*$gpu_full" 'out of memory'; }

# Which allocation finds the card full depends on the driver, and the output may not be open yet.
card_taken_at_start() {
    needs_gpu
    expect 1 run toy.cfg --device gpu --set toy.fault=hog_at_start --on-error skip --output start.h5
    mentions err '^sagitta: .*out of memory'
    test ! -e start.h5
    [[ ! -e start.h5.partial ]] || stopped_early start.h5 toy.cfg
}

# The same event is to blame if it is the user's limit that it passes.
limit_below_the_card() {
    needs_gpu
    expect 3 run toy.cfg --device gpu --streams 1 --batch 1 --set toy.fault=greed --set toy.from=58 \
        --on-error skip
    mentions err "^Skipped event 58: $blamed.*with --memory at 6.0"
}

needs_emulator() { [[ ${GPU_KIND-} == emulator ]] || skip "only the emulator can mock this"; }

# The emulator aborts if any thread touches GPU 0.
only_the_chosen_gpu() {
    needs_emulator
    local job=(toy.cfg --set toy.rows=50000 --batch 3 --threads 4)
    export CUDA_VISIBLE_DEVICES=0,1 EMULATED_GPU_ONLY=1
    expect 0 run "${job[@]}" --gpu 1 --set toy.device=cpu --output one.h5
    expect 0 run "${job[@]}" --gpu 1 --memory 2M
    ulimit -c 0
    expect 134 run "${job[@]}" --gpu 0 2>/dev/null
}

gpu_without_code() {
    needs_emulator
    export EMULATED_GPU_IS_FOREIGN=1
    local why='plugin toy_faulty cannot run on emulator.*no kernel image.*--with-cuda-archs=61'
    expect 0 run toy.cfg
    mentions err "^Running on the CPU.*$why"
    expect 1 run toy.cfg --device gpu
    mentions err "the GPU was asked for, but $why"
}

host_is_full() {
    needs_plain_build
    ulimit -v 2000000
    ends greed --device cpu --threads 4 --memory 2T
    mentions message "^sagitta: event 20: $blamed.*host memory, but the system is out of memory"
    ((events == 20))
}

# From caps under which nothing fits to those under which all does, with more threads than any of
# them has room for. Each event takes 12 MB.
any_cap_on_the_host() {
    needs_plain_build
    local cap status statuses=
    local job=(toy.cfg --device cpu --events 6 --set toy.rows=3000000 --keep toy)
    expect 0 run "${job[@]}" --output free.h5
    for cap in 90 120 150 180 250 600; do
        status=0
        (ulimit -v $((cap * 1024)) && exec "$program" run "${job[@]}" --threads 64 --force \
            --output capped.h5) >out 2>err || status=$?
        statuses+=$status
        case $status in
        0) expect 0 compare free.h5 capped.h5 ;;
        1) mentions err '^sagitta: .*memory' ;;
        *) fail "status $status under $cap MiB: $(cat err)" ;;
        esac
    done
    [[ $statuses == 1*0 ]] || fail "the caps do not span the need: $statuses"
}

run_tests bad_launch kernel_trap illegal_address limit_above_the_card card_taken_in_mid_run \
    card_taken_at_start limit_below_the_card only_the_chosen_gpu gpu_without_code host_is_full \
    any_cap_on_the_host

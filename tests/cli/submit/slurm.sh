#!/usr/bin/env bash
# submit and --shard auto with the real Slurm that .ci/checks/slurm starts, and with real mpirun.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
: "${SLURM_CONF:?run this through .ci/checks/slurm}"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_oob_tcp_if_include=lo

short=(demo --device cpu --events 8 --set particles.pileup=3)
long=(demo --device cpu --events 240 --set particles.pileup=10 --checkpoint 0.05)

# eventually COMMAND...: within two minutes.
eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*; queued: $(squeue)"
        sleep 0.05
    done
}

queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
# The file itself is locked while it is written.
has_saved_events() { { cp "$1" copy.h5 && "$program" inspect copy.h5; } 2>&1 | grep -qE ': [1-9][0-9]* event'; }
array_job() { sed -n 's/.*job array \([0-9]*\).*/\1/p' out; }

single_runs() {
    expect 0 run "${short[@]}" --output short.h5
    expect 0 run "${long[@]}" --output long.h5
}

awkward_names() {
    local folder="it's \"100%j\" \$HOME *"
    mkdir "$folder"
    expect 0 run "${short[@]}" --keep hits --output "$folder/the hits.h5"
    expect 0 run pixel --device cpu --input "$folder/the hits.h5" --output from-hits.h5
    expect 0 submit pixel --device cpu --input "$folder/the hits.h5" --output "$folder/a b.h5" \
        --jobs 3 --sbatch "--partition other --time=5 --comment='two words'"
    test "$(squeue --noheader --format '%P %l %k' | sort -u)" = 'other 5:00 two words'
    eventually queue_is_empty
    expect 0 compare from-hits.h5 "$folder/a b.h5"
    cd "$folder/a b.h5.parts"
    test "$(echo ./*)" = './merge.log ./merge.sh ./queue.sh ./shard-0.log ./shard-1.log ./shard-2.log ./shard.sh'
}

# One shard dies of SIGKILL with its script, as on a failing node, and Slurm cancels another.
killed_shards() {
    local array
    expect 0 submit "${long[@]}" --output killed.h5 --jobs 3 --threads 1
    array=$(array_job)
    eventually test -e killed.h5.parts/killed.part-2-of-3.h5.partial
    scancel "${array}_2"
    eventually has_saved_events killed.h5.parts/killed.part-1-of-3.h5.partial
    scancel --full --signal=KILL "${array}_1"
    expect 2 submit "${long[@]}" --output killed.h5 --jobs 3
    mentions err 'still queued or running'
    eventually queue_is_empty
    mentions killed.h5.parts/merge.log '^Queued shards 1,2 as'
    mentions killed.h5.parts/shard-1.log '^Resuming .*events done earlier: [1-9]'
    expect 0 compare long.h5 killed.h5
}

failure_for_good() {
    expect 0 submit "${short[@]}" --output failed.h5 --jobs 2 --retries 1 --memory 1K
    eventually queue_is_empty
    mentions failed.h5.parts/merge.log 'with --memory at'
    mentions failed.h5.parts/merge.log 'shards 0,1 failed, after 1 retries, so .*failed.h5 was not'
    test ! -e failed.h5
    expect 0 submit "${short[@]}" --output failed.h5 --jobs 2
    eventually queue_is_empty
    expect 0 compare short.h5 failed.h5
}

stopped_by_the_user() {
    expect 0 submit "${short[@]}" --output stopped.h5 --jobs 2 --sbatch=--begin=now+3600
    scancel --name "$(sed -n 's/.*scancel --name //p' err)"
    eventually queue_is_empty
    test ! -e stopped.h5
}

refused_by_slurm() {
    expect 1 submit "${short[@]}" --output refused.h5 --jobs 2 --merge-sbatch=--partition=absent
    mentions err 'invalid partition'
    eventually queue_is_empty
}

# launch NAME N LAUNCHER...: and merges with the command that rank 0 prints.
launch() {
    "${@:3}" "$program" run "${short[@]}" --shard auto --output "$1.h5" >"$1.log" 2>&1 ||
        fail "$(cat "$1.log")"
    merge_as_told "$1" "$2"
}

merge_as_told() {
    test "$(cat "$1"*.log | grep -c "takes shard ./$2")" = "$2"
    eval "expect 0 $(sed -n 's/^When all have finished: sagitta //p' "$1"*.log)"
    expect 0 compare short.h5 "$1.h5"
}

with_srun() { launch srun 3 srun --ntasks 3; }
with_srun_and_pmi() { launch pmi 2 srun --ntasks 2 --mpi pmi2; }
with_open_mpi() { launch open 3 mpirun.openmpi --oversubscribe -n 3; }
with_mpich() { launch mpich 3 mpirun.mpich -n 3; }

# batch NAME PREFIX SBATCH_OPTION...: a batch script that runs the program behind PREFIX.
batch() {
    sbatch --quiet --output "$1-%j.log" "${@:3}" \
        --wrap "$2 $(printf '%q ' "$program" run "${short[@]}" --shard auto --output "$1.h5")"
    eventually queue_is_empty
}

mpirun_in_an_allocation() {
    batch inside 'mpirun.openmpi --oversubscribe -n 3' --ntasks 4
    batch hydra 'mpirun.mpich -n 3' --ntasks 4
    merge_as_told inside 3
    merge_as_told hydra 3
}

job_arrays() {
    batch array '' --array 1-3
    batch both srun --array 0-1 --ntasks 2
    merge_as_told array 3
    merge_as_told both 4
}

batch_script_is_no_launcher() {
    batch alone '' --ntasks 4
    mentions alone-*.log 'needs a launcher'
}

run_tests single_runs awkward_names killed_shards failure_for_good stopped_by_the_user \
    refused_by_slurm with_srun with_srun_and_pmi with_open_mpi with_mpich mpirun_in_an_allocation \
    job_arrays batch_script_is_no_launcher

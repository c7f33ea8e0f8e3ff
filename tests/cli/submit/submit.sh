#!/usr/bin/env bash
# submit, with stand-ins for Slurm's commands. slurm.sh has the real ones.
# shellcheck source=tests/cli/submit/common.sh
. "$(dirname "$0")/common.sh"

# This sbatch runs a job at once, except the tasks in LOST_TASKS in an array's first round. It
# appends its arguments to $SLURM_MOCK/calls.
export SLURM_MOCK=$scratch/mock
mkdir mock
cat >mock/sbatch <<'END'
#!/usr/bin/env bash
printf '[%s]' "$@" >>"$SLURM_MOCK/calls"
echo >>"$SLURM_MOCK/calls"
while [[ $1 == -* ]]; do
    case $1 in
    --array=*) array=${1#*=} && array=${array%\%*} ;;
    --output=*) log=${1#*=} ;;
    --partition=absent) exit 1 ;;
    esac
    shift
done
echo "$(wc -l <"$SLURM_MOCK/calls");cluster"
case ${array-} in
'') "$@" >>"$log" 2>&1 ;;
*-*) tasks=$(seq "${array%-*}" "${array#*-}" | grep -vx "${LOST_TASKS-}") ;;
*) tasks=${array//,/ } ;;
esac
for task in ${tasks-}; do SLURM_ARRAY_TASK_ID=$task "$@" >>"${log/\%a/$task}" 2>&1; done
exit 0
END
# shellcheck disable=SC2016
{
    printf '#!/bin/sh\necho "$QUEUED"\n' >mock/squeue
    printf '#!/bin/sh\necho "scancel $*" >>"$SLURM_MOCK/calls"\n' >mock/scancel
    printf '#!/bin/sh\necho "${SLURM_LIMITS-MaxArraySize            = 1001}"\n' >mock/scontrol
}
chmod +x mock/*
PATH=$SLURM_MOCK:$PATH

submit() {
    : >mock/calls
    expect "$1" submit toy.cfg --device cpu --jobs 3 "${@:2}"
}

calls() { test "$(wc -l <mock/calls)" = "$1" || fail "not $1 calls: $(cat mock/calls)"; }

success() {
    local name="it's \"a\" \$b *.h5"
    submit 0 --output "$name" --threads=2 --report 'the report.json' \
        --sbatch "--time=5 --comment='two words'" --sbatch=--gpus=1 --merge-sbatch=--time=1
    expect 0 compare whole.h5 "$name"
    calls 2
    mentions mock/calls '^\[--cpus-per-task=2]\[--time=5]\[--comment=two words]\[--gpus=1].*array=0-2'
    mentions mock/calls '^\[--time=1]\[--parsable].*\[--dependency=afterany:1]'
    test -s 'the report.part-2-of-3.json' -a -z "$(find "$name.parts" -name '*.h5*' -type f)"
    submit 2 --output "$name"
    mentions err 'already exists'
    submit 0 --output "$name" --force --events 5
    expect 0 inspect "$name"
    mentions out ': 5 events'
}

lost_shard() {
    LOST_TASKS=1 submit 0 --output lost.h5
    mentions lost.h5.parts/merge.log 'Shard 1 did not finish \(killed\)'
    mentions mock/calls '\[--array=1]'
    calls 4
    expect 0 compare whole.h5 lost.h5
}

# Events 9 to 11 need more memory than there is.
greedy=(--set toy.fault=greed --set toy.from=9)

bounded_retries() {
    submit 0 --output failed.h5 "${greedy[@]}" --retries 2
    calls 6
    mentions failed.h5.parts/merge.log 'event 9: .*with --memory at'
    mentions failed.h5.parts/merge.log 'shards 2 failed, after 2 retries, so .*/failed.h5 was not'
    test ! -e failed.h5
}

skipped_events_are_no_failure() {
    submit 0 --output skipped.h5 "${greedy[@]}" --on-error skip
    calls 2
    mentions skipped.h5.parts/merge.log '^Finished'
    expect 3 run toy.cfg --device cpu --output skipped-whole.h5 "${greedy[@]}" --on-error skip
    expect 0 compare skipped-whole.h5 skipped.h5
}

submitted_again() {
    LOST_TASKS=2 submit 0 --output again.h5 --retries 0
    test ! -e again.h5
    ln again.h5.parts/again.part-0-of-3.h5 first-part
    QUEUED=17 submit 2 --output again.h5
    mentions err 'still queued or running'
    LOST_TASKS=2 submit 0 --output again.h5 --retries 0
    test first-part -ef again.h5.parts/again.part-0-of-3.h5
    submit 0 --output again.h5
    expect 0 compare whole.h5 again.h5
}

# All parts are there, but of another chain.
stale_parts() {
    submit 1 --output stale.h5 --merge-sbatch=--partition=absent
    mentions mock/calls '^scancel 1$'
    submit 0 --output stale.h5 --set toy.rows=2
    calls 2
    mentions stale.h5.parts/merge.log 'Shard 0 did not finish \(exit status 2\)'
    test ! -e stale.h5
    submit 0 --output stale.h5 --set toy.rows=2 --force
    expect 0 run toy.cfg --device cpu --set toy.rows=2 --output fresh.h5
    expect 0 compare fresh.h5 stale.h5
}

partial_output() {
    expect 1 run toy.cfg --device cpu --output partial.h5 "${greedy[@]}"
    submit 2 --output partial.h5
    mentions err 'partial.h5.partial is left from another run'
    # An earlier merge's mark does not make those events worthless.
    mkdir partial.h5.parts
    touch partial.h5.parts/merging
    submit 0 --output partial.h5
    mentions partial.h5.parts/merge.log 'an earlier run stopped after 9 events'
    expect 0 inspect partial.h5.partial
    # A merge that was killed leaves a file without a commit.
    head -c 100000 /dev/zero >partial.h5.partial
    submit 0 --output partial.h5
    expect 0 compare whole.h5 partial.h5
    test ! -e partial.h5.parts/merging
}

nothing_is_queued() {
    submit 2 --output bad.h5 --set toy.rowz=2
    mentions err "did you mean 'rows'"
    submit 2 --output bad.h5 --input absent
    submit 2 --output absent/bad.h5
    submit 2 --output 'back\slash.h5'
    expect 2 submit toy.cfg --output bad.h5 --jobs 0
    submit 2 --output bad.h5 --shard 0/2
    submit 2 --output bad.h5 --sbatch "--comment='open"
    submit 2
    mentions err 'give --output'
    expect 2 submit pixel --jobs 2 --output bad.h5
    mentions err 'needs an input'
    submit 0 --output bad.h5 --dry-run --mended toy_faulty
    mentions out 'merge --mended=toy_faulty --output'
    mentions out 'run --shard "[$]shard/3" --resume'
    calls 0
    test ! -e bad.h5.parts
}

few_at_once() {
    LOST_TASKS=1 submit 0 --output few.h5 --at-once 2
    mentions mock/calls '\[--array=0-2%2]'
    mentions mock/calls '\[--array=1%2]'
    expect 0 compare whole.h5 few.h5
}

array_too_large() {
    SLURM_LIMITS='MaxArraySize            = 2' submit 2 --output large.h5
    mentions err '--jobs 3 is more .* MaxArraySize is 2'
    SLURM_LIMITS=$'MaxArraySize = 9\nSchedulerParameters = bf_window=60,max_array_tasks=2' \
        submit 2 --output large.h5
    mentions err 'max_array_tasks is 2'
    calls 0
    test ! -e large.h5.parts
    SLURM_LIMITS='MaxArraySize            = 3' submit 0 --output large.h5
}

files_in_the_way() {
    echo precious >notes.part-1-of-3.json
    submit 2 --output way.h5 --report notes.json
    submit 2 --output toy.cfg --force
    mkdir way.h5.parts
    echo precious >way.h5.parts/merge.sh
    submit 2 --output way.h5
    calls 0
    test "$(cat notes.part-1-of-3.json way.h5.parts/merge.sh)" = $'precious\nprecious'
}

run_tests few_at_once array_too_large files_in_the_way \
    success lost_shard bounded_retries skipped_events_are_no_failure submitted_again \
    stale_parts partial_output nothing_is_queued

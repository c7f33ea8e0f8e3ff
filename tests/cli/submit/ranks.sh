#!/usr/bin/env bash
# --shard auto, with the variables that launchers set. slurm.sh has the launchers themselves.
# shellcheck source=tests/cli/submit/common.sh
. "$(dirname "$0")/common.sh"

# rank STATUS VARIABLE=VALUE...: runs with the options in `job`.
job=(--device cpu)
rank() { (
    export "${@:2}" UNUSED=
    expect "$1" run toy.cfg --shard auto "${job[@]}"
); }

takes() {
    rank 0 "${@:2}"
    mentions err "takes shard $1\$"
}

launchers() {
    takes 2/4 SLURM_PROCID=2 SLURM_NTASKS=4
    takes 1/2 SLURM_PROCID=1 SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_ID=0 ENVIRONMENT=BATCH
    takes 1/3 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 PMIX_RANK=1
    takes 4/5 PMI_RANK=4 PMI_SIZE=5
    takes 3/5 PMIX_RANK=3 PMI_SIZE=5
    takes 1/2 MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=2
}

mpirun_within_slurm() {
    local slurm=(SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_STEP_ID=0)
    takes 5/8 "${slurm[@]}" OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8
    takes 6/8 "${slurm[@]}" PMI_RANK=6 PMI_SIZE=8 MPI_LOCALRANKID=2
}

job_arrays() {
    local array=(SLURM_ARRAY_TASK_{ID=30,MIN=10,MAX=40,STEP=10,COUNT=4} ENVIRONMENT=BATCH)
    takes 2/4 "${array[@]}" SLURM_PROCID=0 SLURM_NTASKS=3
    takes 7/12 "${array[@]}" SLURM_PROCID=1 SLURM_NTASKS=3 SLURM_STEP_ID=0
    rank 2 "${array[@]}" SLURM_ARRAY_TASK_MAX=45
    mentions err 'indices are one range'
}

no_launcher() {
    rank 2
    mentions err 'needs a launcher'
    rank 2 SLURM_PROCID=0 SLURM_NTASKS=4 ENVIRONMENT=BATCH
    mentions err 'needs a launcher'
    rank 2 SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_STEP_ID=4294967290
    mentions err 'needs a launcher'
    rank 2 PMI_RANK=3 PMI_SIZE=3
    mentions err 'PMI_RANK is 3, but PMI_SIZE is 3'
    rank 2 PMIX_RANK=0
    mentions err 'PMI_SIZE is not set'
    rank 2 SLURM_PROCID=first SLURM_NTASKS=2
    mentions err "SLURM_PROCID is 'first', not a number"
}

own_files() {
    local i job=(--device cpu --output "it's.v2/a b.h5" --report report --trace t.json)
    mkdir "it's.v2"
    for i in 2 1 0; do rank 0 PMI_RANK=$i PMI_SIZE=3; done
    test -s "it's.v2/a b.part-1-of-3.h5" -a -s report.part-2-of-3 -a -s t.part-0-of-3.json
    eval "expect 0 $(sed -n 's/^When all have finished: sagitta //p' err)"
    expect 0 compare whole.h5 "it's.v2/a b.h5"
}

own_gpu() {
    [[ $GPU_KIND == emulator ]] || skip "this needs the emulator's several GPUs"
    local job=(--device gpu) fifth=(SLURM_PROCID=7 SLURM_NTASKS=8 SLURM_LOCALID=5)
    rank 0 "${fifth[@]}" CUDA_VISIBLE_DEVICES=0,1,2
    mentions err 'Running on GPU 2 '
    rank 0 "${fifth[@]}" CUDA_VISIBLE_DEVICES=3
    mentions err 'Running on GPU 0 '
    rank 0 "${fifth[@]}" CUDA_VISIBLE_DEVICES=0,1,2 PMI_RANK=7 PMI_SIZE=8
    mentions err 'Running on GPU 2 '
    job+=(--gpu 0)
    rank 0 "${fifth[@]}" CUDA_VISIBLE_DEVICES=0,1,2
    mentions err 'Running on GPU 0 '
}

own_cores() {
    needs taskset
    local alone=(OMPI_COMM_WORLD_{RANK=0,SIZE=2000})
    rank 0 "${alone[@]}" OMPI_COMM_WORLD_LOCAL_SIZE=2000
    mentions err ' 1 thread,'
    rank 0 SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_CPUS_PER_TASK=1
    mentions err ' 1 thread,'
    rank 0 "${alone[@]}"
    mentions err " $(env -u OMP_NUM_THREADS nproc) threads?,"
    taskset -cp "$(taskset -cp $$ | sed 's/.*[ ,-]//')" "$BASHPID"
    rank 0 "${alone[@]}"
    mentions err ' 1 thread,'
}

run_tests launchers mpirun_within_slurm job_arrays no_launcher own_files own_gpu own_cores

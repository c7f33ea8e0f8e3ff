#!/usr/bin/env bash
# What configure and bootstrap make of a machine, and how the checks report. Mocks stand in for
# NVIDIA's tools.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

tree=$(realpath "$G_TEST_SRCDIR/..")
unset MAKEFLAGS NVCC

# mock PATH COMMANDS
mock() {
    mkdir -p "$(dirname "$1")"
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# Conda's toolkit has lib, and no lib64. The mock's runtime has one function.
cuda_in_lib() {
    [[ ! -e $tree/config.status ]] || skip "the source tree is itself configured"
    mock cuda/bin/nvcc "echo '#\$ TOP=$PWD/cuda/bin/../targets/x86_64-linux' >&2"
    local lib=$PWD/cuda/targets/x86_64-linux/lib
    mkdir -p "$lib" build
    echo 'int cudaGetDeviceCount(void) { return 0; }' | cc -xc -c -o runtime.o -
    ar qcs "$lib/libcudart_static.a" runtime.o
    cd build || exit
    "$tree/configure" NVCC="$scratch/cuda/bin/nvcc" >log
    mentions log 'GPU methods: CUDA'
    mentions Makefile "^GPU_LIBS = .*-L$lib "
}

# archs_for CARDS ARGUMENT...: the last --with-cuda-archs that bootstrap gives to configure.
archs_for() {
    mock bin/nvidia-smi "$1"
    rm -rf mock/build
    PATH=$PWD/bin:$PATH BUILD_DIR=build mock/bootstrap "${@:2}" &>log || true
    sed -n 's/^--with-cuda-archs=//p' mock/build/arguments | tail -n 1
    test -f mock/build/arguments || echo "configure did not run"
}

demo_is_built_for_one_card() {
    mock mock/configure 'printf "%s\n" "$@" >arguments; exit 1'
    mkdir mock/build-aux
    touch mock/Makefile.in
    cp "$tree/bootstrap" mock
    mock bin/sudo true
    mock bin/apt-get true
    mock bin/nvcc 'printf "compute_%s\n" 75 80 86 90 100'
    test "$(archs_for 'echo 8.6' demo)" = 86
    test "$(archs_for 'echo 10.0; echo 9.0' demo)" = 90
    test "$(archs_for 'echo 12.0' demo)" = 100
    test "$(archs_for 'echo 6.1' demo)" = 75
    test "$(archs_for 'echo No devices were found; exit 6' demo)" = 75
    test "$(archs_for 'echo 8.6' demo --with-cuda-archs=90)" = 90
    test "$(archs_for 'echo 8.6' install prefix)" = ""
}

skips_are_in_the_last_line() {
    printf ':test-result: %s\n' PASS SKIP SKIP SKIP >a.trs
    printf 'SKIP: a 1 # SKIP %s\n' 'there is no GPU' 'SAGITTA_TEST_DATA is not set' 'no jq' >a.log
    bash "$tree/tests/support/totals.sh" a.log >totals
    mentions totals '^1 passed, 0 failed, 3 skipped: 1 for lack of a GPU, 1 for lack of samples'
    export BUILD_DIR=$PWD
    bash -c '. "$1"; attempt Tests cat totals; conclude' - "$tree/.ci/tools.sh" | tail -n 1 >last
    mentions last 'Nothing failed, but .* for lack of a GPU and of samples'
    bash -c '. "$1"; attempt Tests true; conclude' - "$tree/.ci/tools.sh" | tail -n 1 >last
    mentions last '^== Passed'
}

run_tests cuda_in_lib demo_is_built_for_one_card skips_are_in_the_last_line

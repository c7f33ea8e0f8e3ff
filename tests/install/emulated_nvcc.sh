#!/usr/bin/env bash
# Takes the place of nvcc in a plugin's Makefile, and builds for the GPU emulator.
arguments=()
for argument; do
    case $argument in
    -gencode=* | -lineinfo | -fmad=* | -Xcompiler=* | -Werror=all-warnings) ;;
    *.cu) arguments+=(-x c++ -std=c++20 -fno-exceptions -include cuda_runtime.h "$argument") ;;
    *) arguments+=("$argument") ;;
    esac
done
[[ " $* " == *" -c "* ]] || arguments+=("$G_TEST_BUILDDIR/../objects/tests/emulator/fibers.o" -lm)
exec ${BUILD_CC:-cc} -I"$G_TEST_SRCDIR/emulator" -fPIC -fvisibility=hidden -ffp-contract=off \
    "${arguments[@]}"

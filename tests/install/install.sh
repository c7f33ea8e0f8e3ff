#!/usr/bin/env bash
# Installs Sagitta, moves it, and builds the examples from nothing but what was installed.
# shellcheck source=tests/cli/tap.sh
. "$(dirname "$0")/../cli/tap.sh"

moved=$scratch/moved
program=$moved$BINDIR/sagitta
export PKG_CONFIG_LIBDIR=$moved$LIBDIR/pkgconfig
unset MAKEFLAGS PKG_CONFIG_PATH SAGITTA_PLUGIN_PATH
cc=${BUILD_CC:-cc}
nvcc=
[[ $GPU_KIND != cuda ]] || nvcc=$BUILD_NVCC

build_example() {
    cp -R "$G_TEST_SRCDIR/../examples/$1" .
    chmod -R u+w "$1"
    "$MAKE" -B -C "$1" CC="$cc" CFLAGS='-std=c11 -O2 -Wall -Wextra -Werror' \
        NVCC="$nvcc" NVCCFLAGS="-O3 $BUILD_NVCCFLAGS"
}

install_and_move() {
    "$MAKE" -s -C "$G_TEST_BUILDDIR/.." install-exec install-data LIBTOOLFLAGS=--quiet \
        DESTDIR="$scratch/installed"
    mv installed "$moved"
    ldd "$program" >libraries
    mentions libraries "libsagitta.* => .*/moved/"
    test -z "$(find "$moved" -name '*.la' -o -lname '/*')"
    expect 0 run demo "${small[@]}" --output demo.h5
    expect 0 inspect
    if grep -E '^  [a-z0-9_]+ +rejected' out; then fail "a plugin does not load"; fi
}

headers_stand_alone() {
    local header headers flags
    read -ra flags < <(pkg-config --cflags sagitta)
    mapfile -t headers < <(find "$(pkg-config --variable=includedir sagitta)/sagitta" -name '*.h')
    ((${#headers[@]} > 0))
    for header in "${headers[@]}"; do
        $cc -std=c11 -Wall -Werror "${flags[@]}" -fsyntax-only -include "$header" -xc /dev/null
    done
    test -f "$(pkg-config --variable=plugindir sagitta)/fit.so"
}

replace_fit() {
    build_example simple_fit
    SAGITTA_PLUGIN_PATH=$PWD/simple_fit expect 0 run simple_fit/example.cfg --device cpu \
        --events 5 --set particles.pileup=10 --report fit.json
    needs jq
    holds fit.json '.modules[] | select(.label == "fit").plugin == "simple_fit"'
    holds fit.json '.tallies["validation/efficiency_high_pt"] > 0.9'
    holds fit.json '.tallies["validation/fake_rate"] < 0.1'
    holds fit.json '.tallies["validation/efficiency_vertex"] > 0.6'
}

replace_fit_on_gpu() {
    [[ $nvcc ]] || skip "this build does not use nvcc"
    local run=(env SAGITTA_PLUGIN_PATH="$PWD/simple_fit" "$program")
    "${run[@]}" graph simple_fit/example.cfg --device gpu >out
    mentions out 'simple_fit, gpu'
    run+=(run simple_fit/example.cfg "${small[@]}" --keep "hits,fit")
    "${run[@]}" --device auto --output auto.h5 2>err
    grep -q '^Running on GPU' err || skip "there is no GPU"
    "${run[@]}" --device cpu --output cpu.h5
    expect 0 compare auto.h5 cpu.h5
}

own_product() {
    build_example track_pairs
    SAGITTA_PLUGIN_PATH=$PWD/track_pairs expect 0 inspect track_pairs
    mentions out 'pt_min'
    SAGITTA_PLUGIN_PATH=$PWD/track_pairs expect 0 run track_pairs/example.cfg "${small[@]}" \
        --output pairs.h5

    # The file describes the product, so reading it needs no plugin.
    expect 0 inspect pairs.h5
    mentions out '^pairs \(track_pairs\): [1-9][0-9]* rows'
    mentions out ' mass +float32 +GeV'
    echo 'keep = [ "hits", "tracks", "pairs" ];' >copy.cfg
    expect 0 run copy.cfg --input pairs.h5 --output copy.h5
    expect 0 compare pairs.h5 copy.h5
}

working_directory_is_not_searched() {
    cd track_pairs || exit
    test -f track_pairs.so
    SAGITTA_PLUGIN_PATH=: expect 2 check example.cfg
    mentions err "track_pairs"
}

run_tests install_and_move headers_stand_alone replace_fit replace_fit_on_gpu own_product \
    working_directory_is_not_searched

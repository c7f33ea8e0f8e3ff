#!/usr/bin/env bash
# What an author meets: the templates, the compiler's errors, and names that are also installed.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

unset MAKEFLAGS SAGITTA SAGITTA_PLUGIN_PATH
cc=${BUILD_CC:-cc}
export CC=$cc NVCC=
export CFLAGS='-O1 -Wall -Wextra -Wno-missing-field-initializers -Werror'

# tested_template LANGUAGE SOURCE
tested_template() {
    mkdir "$1"
    cd "$1" || exit
    expect 0 new-plugin momenta --language "$1"
    (($(cat "momenta/$2" momenta/gpu.cu | wc -l) <= 60))
    "$MAKE" -C momenta
    export SAGITTA_PLUGIN_PATH=$PWD/momenta
    expect 0 run momenta/example.cfg "${small[@]}" --keep momenta --output momenta.h5
}

c_template() { tested_template c plugin.c; }

cxx_template() {
    tested_template c++ plugin.cpp
    "$MAKE" -C momenta test
    (cd momenta && ./test)
    expect 0 compare ../c/momenta.h5 momenta.h5
}

# points_at FILE RIGHT WRONG: with that mistake, the first error is on its line.
points_at() {
    local line wrong=wrong.${1##*.}
    line=$(grep -nF -m 1 -- "$2" "$1" | cut -d: -f1)
    sed "${line}s/$2/$3/" "$1" >"$wrong"
    if eval "$cc $("$program" --cflags) -fsyntax-only $wrong" 2>errors; then fail "missed: $3"; fi
    grep -m 1 'error' errors >first
    mentions first "^$wrong:$line:"
}

errors_are_on_the_authors_line() {
    local file
    for file in c/momenta/plugin.c c++/momenta/plugin.cpp; do
        points_at $file '.unit = "GeV"' '.units = "GeV"'
        points_at $file 'Module, pt_min' 'Module, tracks'
        points_at $file 'tracks, SgTracks' 'pt_min, SgTracks'
        points_at $file 'momenta, Momenta' 'tracks, Momenta'
        points_at $file 'rows.count' 'rows'
        points_at $file '.params =' '.parameters ='
    done
}

# The core would ignore the value.
initial_values_are_refused() {
    expect 0 new-plugin valued --language c++
    sed -i 's/float pt_min;/float pt_min, mass = 0.14f;/' valued/plugin.cpp
    if "$MAKE" -C valued 2>err; then false; fi
    mentions err 'without constructors or initial values'
}

host_functions_are_refused_on_the_gpu() {
    [[ -n ${BUILD_NVCC:-} ]] || skip 'there is no nvcc'
    expect 0 new-plugin hosted
    sed -i -e 's/^typedef struct {/static float halved(float x) { return x \/ 2; }\n&/' \
        -e 's/sg_coshf(tracks/halved(tracks/' hosted/plugin.c
    if "$MAKE" -C hosted gpu.o NVCC="$BUILD_NVCC" CUDA_ARCHS=80 2>err; then false; fi
    mentions err 'plugin.c\([0-9]+\): error: calling a __host__ function'
}

# The plugin, its type of product and its label all have the name.
own_names_outrank_installed_ones() {
    local name
    for name in select jets sums v0 candidates histogram; do
        unset SAGITTA_PLUGIN_PATH
        expect 0 new-plugin $name
        CFLAGS=-O0 "$MAKE" -C $name
        export SAGITTA_PLUGIN_PATH=$PWD/$name
        expect 0 inspect $name
        mentions out '^Lists the momenta of hard tracks'
        mentions out '^One row per hard track'
        expect 0 run $name/example.cfg --device cpu --events 1 --set particles.pileup=0 \
            --output $name.h5
        echo "keep = [ \"$name\" ];" >copy.cfg
        SAGITTA_PLUGIN_PATH='' expect 0 run copy.cfg --input $name.h5 --output $name-copy.h5
        SAGITTA_PLUGIN_PATH='' expect 0 inspect $name-copy.h5
        mentions out "^$name \($name\): [1-9][0-9]* rows"
        mentions out '^  p +float32 +GeV +Its momentum'
    done
}

hidden_plugin_is_named() {
    expect 0 new-plugin select_tracks
    mentions out "instead of the installed plugin 'select_tracks'"
}

run_tests c_template cxx_template errors_are_on_the_authors_line initial_values_are_refused \
    host_functions_are_refused_on_the_gpu own_names_outrank_installed_ones hidden_plugin_is_named

#!/usr/bin/env bash
# Installs Sagitta, moves it, and tries the examples and the manual with what was installed alone.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

moved=$scratch/moved
program=$moved$BINDIR/sagitta
export PKG_CONFIG_LIBDIR=$moved$LIBDIR/pkgconfig
unset MAKEFLAGS PKG_CONFIG_PATH SAGITTA SAGITTA_PLUGIN_PATH
cc=${BUILD_CC:-cc}
tree=$(realpath "$G_TEST_SRCDIR/..")

# For the plugins' Makefiles.
export CC=$cc CFLAGS='-O2 -Wall -Wextra -Wno-missing-field-initializers -Werror' CUDA_ARCHS=75
case $GPU_KIND in
cuda) export NVCC=$BUILD_NVCC ;;
emulator) export NVCC=$tree/tests/install/emulated_nvcc.sh ;;
*) export NVCC= ;;
esac

build_example() {
    cp -R "$moved$DOCDIR/examples/"{my_plugin,"$1"} .
    PATH=$moved$BINDIR:$PATH "$MAKE" -B -C "$1"
}

install_and_move() {
    "$MAKE" -s -C "$G_TEST_BUILDDIR/.." install-exec install-data LIBTOOLFLAGS=--quiet \
        DESTDIR="$scratch/installed"
    mv installed "$moved"
    ldd "$program" >libraries
    mentions libraries "libsagitta.* => .*/moved/"
    test -z "$(find "$moved" -name '*.la' -o -lname '/*')"
    test "$("$program" --docdir)" -ef "$moved$DOCDIR"
    expect 0 run demo "${small[@]}" --output demo.h5
    expect 0 inspect
    if grep -E '^  [a-z0-9_]+ +rejected' out; then fail "a plugin does not load"; fi
}

headers_stand_alone() {
    local header headers flags
    read -ra flags < <(pkg-config --cflags sagitta)
    flags+=(-Wall -Werror -DSG_WARN_IN_HEADERS -fsyntax-only)
    mapfile -t headers < <(find "$(pkg-config --variable=includedir sagitta)/sagitta" -name '*.h')
    ((${#headers[@]} > 0))
    for header in "${headers[@]}"; do
        $cc -std=c11 "${flags[@]}" -include "$header" -xc /dev/null
    done
    $cc -std=c++17 "${flags[@]}" "${headers[@]/#/-include}" -xc++ /dev/null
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

replaced_fit_is_sound() {
    SAGITTA_PLUGIN_PATH=$PWD/simple_fit expect 0 check --deep simple_fit/example.cfg --keep fit \
        --events 1 --set particles.pileup=0
    [[ -z $NVCC ]] || SAGITTA_PLUGIN_PATH=$PWD/simple_fit expect 0 inspect simple_fit
    [[ -z $NVCC ]] || mentions out 'cpu, gpu'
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

man_page() {
    local command option
    needs groff
    groff -man -ww -Tascii -P-cbou "$moved$MANDIR/man1/sagitta.1" >page 2>warnings
    test ! -s warnings || fail "$(cat warnings)"
    expect 0 --help
    while read -r _ command; do
        mentions page "^   sagitta $command "
    done < <(grep -oE '^  sagitta [a-z-]+' out)
    expect 0 run --help
    while read -r option; do
        mentions page "^ +$option( |$)"
    done < <(grep -oE -- '^  --[a-z-]+' out)
}

reference_is_current() {
    expect 0 inspect --markdown
    local kinds='' # a build without GPU methods cannot list them
    [[ $GPU_KIND != none ]] || kinds='s/| cpu, gpu |/| cpu |/'
    sed "$kinds" "$tree/doc/reference.md" | diff - out || fail "run: make reference"
}

# run_page FOLDER PAGE.md
run_page() {
    mkdir -p "$1"
    (cd "$1" && bash "$tree/tests/install/page.sh" "$program" "$moved$DOCDIR" "$tree" "$2")
}

pages=()
for page in "$tree"/README.md "$tree"/doc/*.md; do
    page=${page#"$tree"/}
    if grep -q '```' "$tree/$page"; then
        pages+=("page:$page")
        eval "page:$page() { run_page pages/$page \"\$tree/$page\"; }"
    fi
done

wrong_pages_are_caught() {
    local text
    # shellcheck disable=SC2016
    for text in '\ntrue' 'sh\nfalse\ntrue' 'sh needs=data\nsagitta run pixel --inptu X' \
        'cfg\nkepp = [];' 'c from=examples/ip_tag/plugin.c\nreturn SG_OK;\n...\ntypedef struct {'; do
        printf '```%b\n```\n' "$text" >page.md
        if run_page "$(mktemp -d -p .)" "$PWD/page.md"; then fail "missed: $text"; fi
    done
}

# count_tags PILEUP: of 40 events without and with b jets, by the plugin that the tutorial built.
count_tags() {
    export SAGITTA_PLUGIN_PATH=$scratch/pages/doc/tutorial.md/ip_tag
    local b_jets
    tagged=()
    for b_jets in 0 2; do
        expect 0 run "$SAGITTA_PLUGIN_PATH/example.cfg" --device cpu --events 40 --keep tags \
            --set particles.pileup="$1" --set particles.b_jets=$b_jets --output tags.h5 --force
        expect 0 inspect tags.h5
        tagged+=("$(sed -nE '1s/.*: ([0-9]+) events.*/\1/p' out)")
    done
    echo "tagged at pileup $1: ${tagged[*]}"
}

tagger_finds_b_jets() {
    count_tags 0
    ((tagged[0] <= 4 && tagged[1] >= 16))
    count_tags 50 # as the tutorial promises
    ((tagged[0] <= 13 && tagged[1] > 20))
}

new_plugin_in_odd_places() {
    local odd="$scratch/Bob's \$place #1, too"
    mv "$moved" "$odd"
    program=$odd$BINDIR/sagitta
    mkdir 'my work'
    cd 'my work' || exit
    expect 0 new-plugin b-jets
    mentions out '^  cd b-jets$'
    cd b-jets || exit
    if grep -r my_plugin .; then fail "the template's name remains"; fi
    PKG_CONFIG_LIBDIR=/nowhere "$MAKE" check >log
    mentions log 'The values are right'
    if grep -q 'with the GPU' log; then mentions log '^  b-jets .* both devices'; fi

    # It follows the installation along the PATH, and builds without nvcc.
    mv "$odd" "$moved"
    program=$moved$BINDIR/sagitta
    "$MAKE" clean
    PATH=$moved$BINDIR:$PATH "$MAKE" NVCC=
    SAGITTA_PLUGIN_PATH=$PWD expect 0 run example.cfg "${small[@]}" --output example.h5
    expect 0 inspect example.h5
    mentions out '^b-jets \(b-jets\): [1-9][0-9]* rows'
}

run_tests install_and_move headers_stand_alone replace_fit replaced_fit_is_sound own_product \
    working_directory_is_not_searched man_page reference_is_current "${pages[@]}" \
    wrong_pages_are_caught tagger_finds_b_jets new_plugin_in_odd_places

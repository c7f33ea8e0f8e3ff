#!/usr/bin/env bash
# A plugin that cannot load says why, and `new-plugin` refuses names that would not work.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"

mkdir plugins
export SAGITTA_PLUGIN_PATH=$scratch/plugins

# build NAME [FLAG]...: compiles standard input into the plugin's file.
build() {
    eval "${BUILD_CC:-cc} $("$program" --cflags)" '-fPIC -shared -o "plugins/$1.so" -xc - "${@:2}"'
}

# source_of NAME [STATEMENT]: a producer that runs the statement.
source_of() {
    cat <<END
#include <sagitta/plugin.h>
#include <sagitta/schemas/doublets.h>
void helper(void);
typedef struct { SgDoublets out; } Module;
static SgStatus produce(void *module, SgCall *call) { ${2:-}; return SG_OK; }
static const SgPort outputs[] = {SG_OUTPUT(Module, out, SgDoublets, .help = "None"), {0}};
SG_PLUGIN(Module, .name = "$1", .outputs = outputs, .produce_cpu = produce);
END
}

# rejected NAME REASON: in a chain, by name and in the list, and other plugins still work.
rejected() {
    local message="cannot load plugin /.*/plugins/$1\.so: $2"
    expect 2 check demo --set fit.plugin="$1"
    mentions err "$message"
    expect 2 inspect "$1"
    mentions err "^sagitta: $message"
    expect 0 inspect
    mentions out "^  $1 +rejected: $message"
    expect 0 check demo
}

sound_plugin_loads() {
    source_of sound | build sound
    expect 0 inspect
    mentions out '^  sound +cpu'
    if grep rejected out; then fail "a plugin does not load"; fi
}

other_interface() {
    source_of next | sed '1a#undef SG_INTERFACE_MAJOR\n#define SG_INTERFACE_MAJOR 2' | build next
    rejected next 'it was built for plugin interface 2\.[0-9]+, and Sagitta [0-9.]+ has 1\.[0-9]+'
}

missing_symbols() {
    echo 'int answer = 42;' | build bare
    rejected bare 'it lacks the symbol sg_plugin'
    source_of needy 'helper()' | build needy
    rejected needy 'it uses the undefined symbol helper;'
}

missing_library() {
    echo 'void helper(void) {}' | build libgone
    source_of orphan 'helper()' | build orphan -Lplugins -lgone
    rm plugins/libgone.so
    rejected orphan 'a library that it needs does not load: libgone\.so: .*No such file'
}

wrong_name() {
    cp plugins/sound.so plugins/renamed.so
    rejected renamed "it calls itself 'sound', unlike its file"
}

not_a_library() {
    source_of text >plugins/text.so
    rejected text 'it is not a shared library'
    source_of object | build object -c
    rejected object 'it is not a shared library; link it with -shared'
    mkfifo plugins/pipe.so
    rejected pipe 'it is not a shared library'
    ln -s nowhere plugins/link.so
    rejected link 'it cannot be read: No such file'
    head -c 5000 plugins/sound.so >plugins/part.so
    rejected part 'it is cut short, at 5000 of [0-9]+ bytes'
}

# refused NAME REASON
refused() {
    expect 2 new-plugin "$1"
    mentions err "$2"
    test ! -e "$1/Makefile"
}

bad_names() {
    local name
    for name in '' 2jets 'b tag' a/b .. é $'a\n' "$(printf 'a%.0s' {1..65})"; do
        refused "$name" 'cannot name a plugin'
    done
    refused fit 'already the name of a plugin in the demo'
    refused event_file 'already the name of a reader or writer'
    refused sound 'already a plugin in SAGITTA_PLUGIN_PATH'
    refused hits 'already the name of a product type'
    refused demo 'already the name of a chain'
    refused scores 'already a label in the demo chain'
    refused input 'reserved'
    refused True 'reserved'
    mkdir taken
    refused taken 'taken already exists'
    expect 2 new-plugin
    expect 2 new-plugin mine --language fortran
    mentions err 'takes c, c\+\+ or python'
}

run_tests sound_plugin_loads other_interface missing_symbols missing_library wrong_name \
    not_a_library bad_names

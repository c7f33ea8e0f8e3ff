#!/usr/bin/env bash
# Events that different versions of a plugin made are joined only on request.
# shellcheck source=tests/core/resume/common.sh
. "$(dirname "$0")/common.sh"

run=(run own.cfg --device cpu --threads 1)
cat >own.cfg <<'END'
modules = { input = { plugin = "numbered_events"; events = 6; }; own = { plugin = "own"; }; };
keep = [ "own" ];
END

# build FOLDER FAILING_EVENT [FLAG]...
build() {
    mkdir "$1"
    eval "${BUILD_CC:-cc} $("$program" --cflags)" '-fPIC -shared -o "$1/own.so" "${@:3}" -xc -' <<END
#include <sagitta/plugin.h>
#define COLUMNS(X, View) X(View, uint32_t, value, .description = "The event's number")
SG_SCHEMA(Own, COLUMNS, .name = "own");
typedef struct { Own own; } Module;
static SgStatus produce(void *module, SgCall *call)
{
    Own *own = &((Module *)module)->own;
    if (call->source_id == $2) return sg_fail(call, "a fault");
    if (sg_resize(call, &own->rows, 1)) own->value[0] = (uint32_t)call->source_id;
    return call->status;
}
static const SgPort outputs[] = {SG_OUTPUT(Module, own, Own, .help = "One row"), {0}};
SG_PLUGIN(Module, .name = "own", .outputs = outputs, .produce_cpu = produce);
END
}

with() { SAGITTA_PLUGIN_PATH=$1 expect "${@:2}"; }

versions() {
    build faulty 4
    build mended 99
    build plain 99 -O0 '-DSG_SOURCE_CHECKSUM="abc"'
    build fast 99 -O2 '-DSG_SOURCE_CHECKSUM="abc"'
    with mended 0 "${run[@]}" --output whole.h5
}

resume_needs_the_option() {
    with faulty 1 "${run[@]}" --output out.h5
    with mended 2 "${run[@]}" --output out.h5 --resume
    mentions err 'another version of plugin own; --mended own'
    with mended 2 "${run[@]}" --output out.h5 --resume --mended fit
    with mended 0 "${run[@]}" --output out.h5 --resume --mended own
    expect 0 compare whole.h5 out.h5
    expect 0 inspect out.h5
    mentions out '^own .* in 2 ways, since own was mended'
    with mended 0 "${run[@]}" --output out.h5 --resume
}

merge_needs_the_option() {
    with faulty 0 "${run[@]}" --shard 0/2 --output 0.h5
    with mended 0 "${run[@]}" --shard 1/2 --output 1.h5
    expect 2 merge --output merged.h5 0.h5 1.h5
    mentions err '0.h5 and 1.h5 were made by different versions of plugin own'
    expect 0 merge --output merged.h5 1.h5 0.h5 --mended own
    expect 0 compare whole.h5 merged.h5
    expect 0 inspect merged.h5
    mentions out '^own .* in 2 ways, since own was mended'
}

builds_of_one_source_agree() {
    with plain 0 "${run[@]}" --shard 0/2 --output a.h5
    with fast 0 "${run[@]}" --shard 1/2 --output b.h5
    expect 0 merge --output both.h5 a.h5 b.h5
}

run_tests versions resume_needs_the_option merge_needs_the_option builds_of_one_source_agree

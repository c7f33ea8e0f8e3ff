#!/usr/bin/env bash
# What each command prints and writes.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

"$program" run demo "${small[@]}" --output events.h5 &>/dev/null

usage() {
    local command
    expect 0 --version
    mentions out '^sagitta [0-9]+\.[0-9]+\.[0-9]+$'
    for command in run bench check graph inspect compare; do
        expect 0 --help
        mentions out "sagitta $command "
        expect 0 "$command" --help
        mentions out "sagitta $command \[OPTION…\]"
    done
}

report() {
    needs jq
    echo 'extends = "demo";' >'a "quoted\ name.cfg'
    expect 0 run 'a "quoted\ name.cfg' "${small[@]}" --threads 2 --report report.json
    holds report.json '.chain == "a \"quoted\\ name.cfg" and .device == "cpu" and .threads == 2'
    holds report.json '.events == 3 and (.events_per_second * .seconds - 3 | fabs) < 1e-6'
    holds report.json '(.hardware.cpu | length) > 0 and (.versions.sagitta | length) > 0'
    holds report.json '.modules | length > 5 and all(.seconds > 0 and .rows > 0)'
    expect 0 inspect events.h5
    mentions out "^tracks .*: $(jq '.modules[] | select(.label == "tracks").rows' report.json) rows"
    expect 0 run demo --device cpu --events 0 --report empty.json
    holds empty.json '.events == 0 and .events_per_second == 0'
}

trace() {
    needs jq
    expect 0 run demo "${small[@]}" --threads 1 --trace trace.json
    holds trace.json 'map(select(.name == "fit")) | length == 3'
    holds trace.json 'map(select(.ph == "X")) | all(.ts >= 0 and .dur > 0 and .pid and .tid)'
    holds trace.json 'map(select(.ph == "X").ts) | . == sort'
}

bench() {
    needs jq
    expect 0 bench pixel --device cpu --input events.h5 --seconds 0.2 --report bench.json
    mentions out 'events/s'
    mentions err 'Cycled through 3 events; [1-9][0-9]* samples agreed'
    holds bench.json '.events > 0 and .seconds >= 0.2 and .modules[-1].label == "vertices"'
    expect 2 bench pixel --input events.h5 --output bench.h5
}

check() {
    local chain
    for chain in "$G_TEST_SRCDIR"/../chains/*.cfg; do
        expect 0 check "$(basename "$chain" .cfg)"
    done
    expect 0 check pixel --input events.h5 --reuse tracks --keep vertices
    mentions out 'runs: +vertices$'
    expect 2 check pixel --set fit.max_hits=-1
    expect 0 check hcal --input events.h5 --keep calo_hits
    expect 2 check hcal --input events.h5 --keep digis
}

graph() {
    expect 0 graph pixel --device cpu
    mentions out '^digraph'
    mentions out '"ntuplets" -> "fit" \[label="ntuplets"\]'
    if grep 'copy to' out; then fail "a copy, with one device"; fi
}

graph_with_copies() {
    [[ $GPU_KIND != none ]] || skip "this build has no GPU methods"
    expect 0 graph pixel --device gpu --set fit.device=cpu
    mentions out '"ntuplets" -> "fit" .*copy to cpu'
    mentions out '"fit" -> "tracks" .*copy to gpu'
    mentions out '"tracks" -> "output" .*copy to cpu'
    mentions out '"doublets" -> "ntuplets" \[label="doublets"\]'
}

inspect() {
    expect 0 inspect
    mentions out '^  patatrack$'
    mentions out '^  fit +cpu'
    expect 0 inspect fit
    mentions out 'max_hits: whole number, 0 to 2147483647;'
    expect 0 inspect tracks
    mentions out ' pt .*GeV'
    expect 2 inspect absent
}

inspected_chain_runs() {
    expect 0 inspect demo
    mv out resolved.cfg
    expect 0 run resolved.cfg "${small[@]}" --output resolved.h5
    expect 0 compare events.h5 resolved.h5
}

chain_from_elsewhere() {
    printf 'extends = "demo"; # Old line ends\rkeep\xc2\xa0= [ "hits" ];\r' >ODD.CFG
    expect 0 inspect ODD.CFG
    mentions out '^keep = \( "hits" \);'
}

compare() {
    expect 0 run demo "${small[@]}" --threads 1 --batch 2 --vector-bits 128 --output same.h5
    expect 0 compare events.h5 same.h5
    mentions out 'identical: 3 events'
    expect 0 run demo --device cpu --set particles.pileup=3 --events 2 --output short.h5
    expect 1 compare events.h5 short.h5
    mentions out 'short.h5 ends after 2 events'
    expect 0 run demo "${small[@]}" --keep hits --output hits.h5
    expect 1 compare hits.h5 events.h5
    mentions out 'only events.h5 has the product'
    expect 0 run demo "${small[@]}" --keep hits,fit --output line.h5
    expect 0 run demo "${small[@]}" --keep hits,fit --output bent.h5 --set fit.scattering_scale=2
    expect 1 compare line.h5 bent.h5
    mentions out 'in event 0, fit/[a-z]+\[0\] is [-0-9.e]+ against [-0-9.e]+$'
    expect 2 compare events.h5 absent.h5
}

# The example of doc/chains.md.
filter_and_reuse() {
    cat >hard.cfg <<'END'
extends = "pixel";
modules = {
  fit      = { method = "riemann"; };
  vertices = { method = "dbscan"; device = "cpu"; };
  hard     = { plugin = "select_tracks"; tracks = "tracks"; pt_min = 10; };
};
keep = [ "hits", "tracks", "hard", "vertices" ];
filter = "hard";
END
    expect 0 run hard.cfg --device cpu --input events.h5 --output hard.h5
    expect 0 run hard.cfg --device cpu --input events.h5 --reuse tracks,vertices
    test "$(awk '$3 == "cpu" { print $1 }' out)" = hard
    expect 0 run hard.cfg --device cpu --input events.h5 --set hard.pt_min=9000 --output none.h5
    mentions out '^0 passed the filter'
    expect 0 inspect none.h5
    mentions out ' 0 events'
}

run_tests usage report trace bench check graph graph_with_copies inspect inspected_chain_runs \
    chain_from_elsewhere compare filter_and_reuse

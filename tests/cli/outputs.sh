#!/usr/bin/env bash
# The rules for all files that the commands write, and what becomes of unfinished files.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

cat >toy.cfg <<'END'
modules = {
  input = { plugin = "numbered_events"; events = 12; };
  toy   = { plugin = "toy_faulty"; };
};
keep = ["toy"];
END
toy=(toy.cfg --device cpu)
stop_at_9=(--set toy.fault=greed --set toy.from=9)
mkdir calo
printf 'cell,subdetector,depth,x,y,z\n1,1,1,180,0,10\n' >calo/cells.csv
printf 'event,cell,energy\n0,1,4\n' >calo/hits.csv

# spares FILE ARGUMENT...: the command is refused, and changes no file.
spares() {
    local before listing
    touch out err
    before=$(cksum <"$1") listing=$(find . | sort)
    expect 2 "${@:2}"
    test "$(cksum <"$1")" = "$before" -a "$(find . | sort)" = "$listing"
}

inputs_are_never_replaced() {
    local option victim
    echo 'extends = "toy.cfg";' >child.cfg
    ln -s toy.cfg soft.cfg
    ln toy.cfg hard.cfg
    expect 0 run "${toy[@]}" --output events.h5
    for option in --output --report --trace; do
        for victim in child.cfg toy.cfg soft.cfg hard.cfg calo/../toy.cfg; do
            spares "$victim" run child.cfg --device cpu "$option" "$victim" --force
            mentions err 'would replace the input'
        done
        spares events.h5 run "${toy[@]}" --input events.h5 --reuse toy "$option" events.h5 --force
    done
    expect 0 run "${toy[@]}" --shard 0/1 --output part.h5
    spares part.h5 merge --output part.h5 part.h5 --force
    spares toy.cfg bench "${toy[@]}" --report toy.cfg --force
}

input_folders() {
    local input
    mkdir linked
    ln -s ../calo/cells.csv ../calo/hits.csv linked
    for input in calo calo/hits.csv linked; do
        spares calo/cells.csv run hcal --device cpu --input "$input" --report calo/cells.csv --force
        mentions err 'would replace a file of the input folder'
        # An earlier output among the data can be made again.
        expect 0 run hcal --device cpu --input "$input" --output calo/new.h5 --force \
            --report calo/new.json --trace calo/trace.json
    done
}

files_that_a_chain_names() {
    printf 'r,z,br,bz\n0,-900,0,2\n0,900,0,2\n900,-900,0,2\n900,900,0,2\n' >map.csv
    echo 'extends = "toy.cfg"; modules = { map = { plugin = "field_table"; path = "map.csv"; }; };' \
        >mapped.cfg
    spares map.csv run mapped.cfg --device cpu --trace map.csv --force
    mentions err 'would replace the input'
    mkdir plugins
    cp "$SAGITTA_PLUGIN_PATH/toy_faulty.so" plugins
    SAGITTA_PLUGIN_PATH=$PWD/plugins \
        spares plugins/toy_faulty.so run "${toy[@]}" --output plugins/toy_faulty.so --force
}

other_files_need_force() {
    local option
    for option in --output --report --trace; do
        echo '{"chain": "mine"}' >notes.json
        spares notes.json run "${toy[@]}" "$option" notes.json
        mentions err 'already exists; --force'
        mv notes.json notes.json.partial
        [[ $option == --output ]] || spares notes.json.partial run "${toy[@]}" "$option" notes.json
        mv notes.json.partial notes.json
        expect 0 run "${toy[@]}" "$option" notes.json --force
    done
}

reports_are_renewed() {
    expect 0 run "${toy[@]}" --report report.json --trace trace.json
    holds report.json '.complete and .events == 12'
    expect 1 run "${toy[@]}" --report report.json --trace trace.json "${stop_at_9[@]}"
    holds report.json '.complete == false and .events == 9'
    spares trace.json run "${toy[@]}" --report trace.json
    "$program" run "${toy[@]}" --report /dev/stdout >both 2>err
    mentions both '^12 events in'
    mentions both '"events_per_second"'
}

outputs_never_collide() {
    ln -s . here
    spares toy.cfg run "${toy[@]}" --output one.h5 --report here/one.h5 --force
    mentions err 'two outputs'
    spares toy.cfg run "${toy[@]}" --output one.h5 --trace one.h5.partial --force
    spares toy.cfg run "${toy[@]}" --report one.json --trace ./one.json --force
    rm here
}

repeated_options() {
    local option
    for option in --output --report --trace; do
        spares toy.cfg run "${toy[@]}" "$option" 1 "$option" 2
        mentions err "$option is given twice"
    done
    spares toy.cfg merge --output 1.h5 --output 2.h5 toy.cfg
    mentions err 'given twice'
    spares toy.cfg adapt --input calo --input . --field 2 --output adapted.cfg
    mentions err 'given twice'
    expect 0 run "${toy[@]}" --threads 1 --threads 2 --events 5 --events 3 --on-error skip \
        --on-error stop
    mentions out '^3 events'
}

sinks_of_a_chain() {
    local key
    echo 'extends = "toy.cfg"; modules = { notes = { plugin = "toy_notes"; }; };' >notes.cfg
    for key in path text; do
        local run=(run notes.cfg --device cpu)
        expect 1 "${run[@]}" --set "notes.$key=$key.txt" "${stop_at_9[@]}"
        test ! -e "$key.txt" -a "$(wc -l <"$key.txt.partial")" = 9
        spares "$key.txt.partial" "${run[@]}" --set "notes.$key=$key.txt"
        expect 0 "${run[@]}" --set "notes.$key=$key.txt" --force
        test "$(cat "$key.txt")" = "$(seq 0 11)" -a ! -e "$key.txt.partial"
        spares "$key.txt" "${run[@]}" --set "notes.$key=$key.txt"
        expect 0 check notes.cfg --set "notes.$key=$key.txt"
        spares toy.cfg "${run[@]}" --set "notes.$key=toy.cfg" --force
        spares toy.cfg "${run[@]}" --set "notes.$key=same.h5" --output same.h5 --force
    done
}

unfinished_input() {
    local again=(run "${toy[@]}" --reuse toy)
    expect 1 run "${toy[@]}" --output stopped.h5 "${stop_at_9[@]}"
    expect 0 "${again[@]}" --input stopped.h5.partial --output second.h5 --report second.json
    mentions err 'stopped.h5.partial is unfinished'
    holds second.json '.complete == false'
    expect 0 "${again[@]}" --input second.h5 --shard 0/2 --output third-0.h5
    expect 0 "${again[@]}" --input second.h5 --shard 1/2 --output third-1.h5
    expect 0 merge --output third.h5 third-0.h5 third-1.h5
    expect 0 inspect third.h5
    mentions out 'unfinished'
    expect 1 "${again[@]}" --input third.h5 --output submission.csv
    mentions err 'a submission has no place to say so'
    expect 0 run "${toy[@]}" --output finished.h5
    expect 0 inspect finished.h5
    [[ $(<out) != *unfinished* ]]
}

without_locks() {
    [[ $BUILD_CC != *sanitize* ]] || skip "a sanitizer must be loaded first"
    printf '#include <errno.h>\nint flock(int d, int o) { errno = ENOLCK; return -1; }\n' >lock.c
    $BUILD_CC -shared -fPIC -o no_locks.so lock.c
    export LD_PRELOAD=$PWD/no_locks.so
    expect 1 run "${toy[@]}" --shard 1/2 --output unlocked-1.h5 "${stop_at_9[@]}"
    local shard
    for shard in 0 1 1; do
        expect "$((shard * 3))" run "${toy[@]}" --shard "$shard/2" --output "unlocked-$shard.h5" \
            "${stop_at_9[@]}" --resume --on-error skip
    done
    expect 3 merge --output unlocked.h5 unlocked-0.h5 unlocked-1.h5
}

many_columns_in_little_memory() {
    [[ $BUILD_CC != *sanitize* ]] || skip "a sanitizer needs much address space"
    local k limit status
    {
        echo 'extends = "toy.cfg"; modules = {'
        for k in {1..900}; do echo "toy$k = { plugin = \"toy_faulty\"; };"; done
        echo "}; keep = [$(printf '"toy%d", ' {1..900}) \"toy\"];"
    } >wide.cfg
    for limit in 200000 260000 400000; do
        status=0
        (
            ulimit -v "$limit"
            "$program" run wide.cfg --device cpu --threads 1 --output "wide-$limit.h5" >out 2>err
        ) || status=$?
        ((status <= 2)) || fail "status $status under $limit KiB: $(cat err)"
        ((status == 0)) || mentions err 'memory'
    done
    ((status == 0))
}

run_tests inputs_are_never_replaced input_folders files_that_a_chain_names other_files_need_force \
    reports_are_renewed outputs_never_collide repeated_options sinks_of_a_chain unfinished_input \
    without_locks many_columns_in_little_memory

#!/usr/bin/env bash
# Picked events, joined inputs and pipes, against plain runs.
# shellcheck source=tests/core/resume/common.sh
. "$(dirname "$0")/../resume/common.sh"

: >empty.cfg
calorimeter calo 7
hcal=(hcal --device cpu --force)

picked_events() {
    expect 0 run "${hcal[@]}" --input calo --keep calo_hits,pf_clusters --output all.h5
    sed -i -E '/^[0236],/s/,[0-9]+$/,0.01/' calo/hits.csv
    expect 0 run "${hcal[@]}" --input calo --keep calo_hits,pf_clusters --set filter=pf_clusters \
        --output filtered.h5
    expect 0 run "${hcal[@]}" --input all.h5 --keep calo_hits,pf_clusters --event-ids 5,1 \
        --event-ids 4,1 --output picked.h5
    expect 0 compare filtered.h5 picked.h5
    sharded 0 2 "${hcal[@]}" --input calo --keep calo_hits,pf_clusters --event-ids 1,4,5
    expect 0 compare filtered.h5 merged.h5
    # The file's ids count, and not its rows.
    expect 0 run "${hcal[@]}" --input picked.h5 --event-ids 5 --output stored.h5
    expect 0 run "${hcal[@]}" --input calo --event-ids 5 --output table.h5
    expect 0 compare stored.h5 table.h5
    expect 2 run "${hcal[@]}" --input picked.h5 --event-ids 1,2
    mentions err 'picked.h5 has no event with the id 2'
    expect 2 run "${hcal[@]}" --input calo --event-ids 7
    mentions err 'calo has no event with the id 7'
    expect 0 run "${hcal[@]}" --input calo --input calo --event-ids 7,13
}

# numbered NAME FIRST COUNT: an event file with the product `toy`.
numbered() {
    expect 0 run toy.cfg --device cpu --set toy.rows=2 --set input.first="$2" --events "$3" --force \
        --output "$1"
}
joined=("${hcal[@]}" --keep 'toy,calo_hits,pf_clusters')

joined_inputs() {
    numbered toys.h5 0 7
    sharded 0 3 "${joined[@]}" --input toys.h5 --join calo
    mentions out '^calo: 7 events joined, and 0 skipped'
    expect 0 run "${joined[@]}" --input calo --join toys.h5 --output other_way.h5
    expect 0 compare whole.h5 other_way.h5
    expect 0 run empty.cfg --input whole.h5 --keep calo_hits,pf_clusters --force --output part.h5
    expect 0 run "${hcal[@]}" --input calo --keep calo_hits,pf_clusters --output plain.h5
    expect 0 compare part.h5 plain.h5

    # The table lacks events 7 and 8, and its first five are not wanted.
    numbered late.h5 5 4
    expect 0 run "${joined[@]}" --input late.h5 --join calo --output late_joined.h5 --report late.json
    holds late.json '.joins == [{path: "calo", matched: 2, skipped: 5}]'
    expect 0 inspect late_joined.h5
    mentions out '^calo_hits .*: 2 rows'
}

# Rows tell their event: it has as many hits as its number says.
joins_go_by_source_id() {
    mkdir few
    cp calo/cells.csv few
    printf '%s\n' event,cell,energy 1,0,5 2,0,5 2,1,5 3,0,5 3,1,5 3,2,5 >few/hits.csv
    numbered 3.h5 3 1
    numbered 1.h5 1 1
    expect 0 run "${hcal[@]}" --input few --keep calo_hits --output few.h5
    local source
    for source in few few.h5; do
        expect 0 run empty.cfg --input 3.h5 --input 1.h5 --join $source --keep calo_hits --force \
            --output backwards.h5
        expect 0 run empty.cfg --input backwards.h5 --keep calo_hits --event-ids 0 --force --output 0.h5
        expect 0 inspect 0.h5
        mentions out '^calo_hits .*: 3 rows'
        expect 0 inspect backwards.h5
        mentions out '^calo_hits .*: 4 rows'
    done
}

joins_that_do_not_match() {
    numbered far.h5 100 2
    expect 2 run "${joined[@]}" --input far.h5 --join calo
    mentions err 'no event of calo has the source_id of an event of far.h5: its own are from 0 to 6'
    numbered short.h5 0 3
    expect 1 run "${joined[@]}" --input calo --join short.h5 --output cut.h5
    mentions err 'the joined short.h5 has no event with the source_id 3'
    expect 3 run "${joined[@]}" --input calo --join short.h5 --on-error skip
    mentions out '^4 skipped'
    expect 1 run "${joined[@]}" --input short.h5 --input short.h5 --join calo
    mentions err 'two events of the input have the source_id 0'
    expect 2 run "${hcal[@]}" --input calo --join all.h5
    mentions err "both all.h5 and an earlier input have 'calo_hits'"
    expect 0 run "${hcal[@]}" --input calo --keep pf_clusters --output clusters.h5
    expect 0 run "${hcal[@]}" --input calo --keep calo_hits --set input.repeats=add --output hits.h5
    expect 2 run empty.cfg --input hits.h5 --join clusters.h5 --keep '*'
    mentions err "'pf_clusters' was made from another 'calo_hits'"
    calorimeter wider 7
    sed -i s/,180,/,200,/ wider/cells.csv
    expect 2 run "${hcal[@]}" --input calo --join wider
    mentions err "cannot be joined, since they differ in the condition 'calo_cells'"
    expect 0 run "${joined[@]}" --input toys.h5 --join calo --set input.repeats=add
    expect 2 run "${joined[@]}" --input toys.h5 --join calo --set input.repeat=add
}

# An event with one FED, whose payload is its number.
record() { printf '\1\0\0\0\1\0\0\0\10\0\0\0%08d' "$1"; }
raw=(run empty.cfg --keep raw --conditions calo --force)

pipes_give_the_bits_of_files() {
    for event in {0..9}; do record "$event"; done >raw.bin
    expect 0 "${raw[@]}" --input raw.bin --output file.h5
    dd if=raw.bin bs=7 status=none | expect 0 "${raw[@]}" --input - --batch 4 --output piped.h5
    expect 0 compare file.h5 piped.h5
    mkfifo named
    cat raw.bin >named &
    expect 0 "${raw[@]}" --input named --event-ids 2,7 --output piped.h5
    expect 0 "${raw[@]}" --input raw.bin --event-ids 2,7 --output picked.h5
    expect 0 compare picked.h5 piped.h5
    expect 1 "${raw[@]}" --input - --event-ids 2,12 <raw.bin
    mentions err 'no event with the id 12'
}

a_source_that_dies() {
    head -c 70 raw.bin | expect 1 "${raw[@]}" --input - --batch 8 --output dead.h5
    mentions err 'stdin, event 3, offset 70: the source ended in the middle'
    expect 0 "${raw[@]}" --input raw.bin --events 3 --output three.h5
    expect 0 compare three.h5 dead.h5.partial
    { record 0 && echo 'not raw data'; } | expect 1 "${raw[@]}" --input -
    mentions err 'event 1, offset 20: .*not raw data'
}

# start_live BYTES ARGUMENT...: starts `job` on a pipe that stays open after so much of raw.bin.
start_live() {
    rm -f pipe
    mkfifo pipe
    "$program" "${@:2}" --input pipe >out 2>err &
    job=$!
    exec 3>pipe
    head -c "$1" raw.bin >&3
}

# stop_live SIGNAL: sets `status`.
stop_live() {
    kill "-$1" "$job"
    status=0
    wait "$job" || status=$?
    exec 3>&-
}

# The batch is far from full, and half of the next event has come.
results_do_not_wait_for_later_events() {
    local job status tries
    start_live 50 "${raw[@]}" --batch 100 --checkpoint 0.01 --output idle.h5
    for ((tries = 0; tries < 200; tries++)); do
        cp idle.h5.partial copy.h5 2>/dev/null && "$program" inspect copy.h5 2>&1 | grep -q ': 2 events' && break
        sleep 0.05
    done
    stop_live INT
    ((tries < 200 && status == 130)) || fail "after $tries tries, status $status: $(cat err)"
}

# The events are still in a batch that waits for more.
a_signal_keeps_what_has_come() {
    local threads job status
    for threads in 1 3; do
        start_live 70 "${raw[@]}" --batch 100 --delay 1000 --threads $threads --output stopped.h5
        until grep -q Running err || ! kill -0 "$job"; do sleep 0.05; done
        stop_live TERM
        ((status == 143)) || fail "status $status: $(cat err)"
        expect 0 compare three.h5 stopped.h5.partial
    done
}

# Copies of the files while the job waits are as a kill would leave them.
unfinished_files_have_their_histograms() {
    echo 'modules = { size = { plugin = "histogram"; from = "raw"; bins = 2; min = 0; max = 9; }; };
          paths = { all = { require = [ ]; }; };
          streams = { s = { paths = [ "all" ]; keep = [ "raw" ]; }; };' >sizes.cfg
    local run=(run sizes.cfg --conditions calo --force) job status tries
    expect 0 "${run[@]}" --input raw.bin --output sizes.h5
    start_live 200 "${run[@]}" --checkpoint 0.01 --output live.h5
    for ((tries = 0; tries < 200; tries++)); do
        cp live.h5.partial copy.h5 2>/dev/null && "$program" compare sizes.h5 copy.h5 &>log && break
        sleep 0.05
    done
    stop_live TERM
    ((tries < 200)) || fail "the checkpoint differs: $(cat log)"
    expect 0 compare sizes.h5 live.h5.partial
    expect 0 compare sizes.s.h5 live.s.h5.partial
}

what_a_pipe_cannot_do() {
    local option
    for option in --resume --shard=0/2 --input=raw.bin; do
        expect 2 "${raw[@]}" --input - --output no.h5 $option <raw.bin
        mentions err 'can be read only once'
    done
    expect 2 "${raw[@]}" --input calo --join - <raw.bin
    mentions err 'cannot be joined'
    expect 1 run pixel --input - <raw.bin
    mentions err 'name one with --conditions'
}

real_raw_data() {
    needs_data
    local sample=$SAGITTA_TEST_DATA/cms-ttbar-pu50 pixel=(run pixel --device cpu --force)
    expect 0 "${pixel[@]}" --input "$sample" --events 3 --output file.h5
    expect 0 "${pixel[@]}" --input - --conditions "$sample" --events 3 --output piped.h5 <"$sample/raw.bin"
    expect 0 compare file.h5 piped.h5
    expect 0 "${pixel[@]}" --input "$sample" --conditions file.h5 --event-ids 2 --output picked.h5
    expect 0 run empty.cfg --input file.h5 --keep '*' --event-ids 2 --force --output part.h5
    expect 0 compare part.h5 picked.h5
}

run_tests picked_events joined_inputs joins_go_by_source_id joins_that_do_not_match \
    pipes_give_the_bits_of_files a_source_that_dies results_do_not_wait_for_later_events \
    a_signal_keeps_what_has_come unfinished_files_have_their_histograms what_a_pipe_cannot_do \
    real_raw_data

#!/usr/bin/env bash
# Changes, inputs whose conditions differ, and patched conditions, against separate jobs.
# shellcheck source=tests/core/resume/common.sh
. "$(dirname "$0")/../resume/common.sh"

: >empty.cfg
# chain NAME BASE TEXT
chain() { printf 'extends = "%s";\n%s\n' "$2" "$3" >"$1.cfg"; }
chain moving demo '
modules = { input = { events = 6; first = 100; }; particles = { pileup = 1; }; };
keep = [ "digis", "hits", "tracks", "vertices" ];
changes = (
  { from = 2; modules = { field = { tesla = 3; }; beam_spot = { x = 0.02; }; }; },
  { from = 3; modules = { doublets = { pt_min = 1.5; }; }; },
  { from_source_id = 105; modules = { beam_spot = { y = -0.01; }; }; }
);'
cpu=(--device cpu)

# part_is FILE IDS RUN_ARGUMENT...: those events, and their conditions, are those of that job.
part_is() {
    expect 0 run empty.cfg --input "$1" --keep '*' --event-ids "$2" --force --output part.h5
    expect 0 run "${@:3}" "${cpu[@]}" --event-ids "$2" --force --output alone.h5
    expect 0 compare part.h5 alone.h5
}

changes_give_separate_jobs() {
    expect 0 run moving.cfg "${cpu[@]}" --batch 4 --threads 2 --output moving.h5
    local alone=(moving.cfg --set 'changes=()')
    part_is moving.h5 0,1 "${alone[@]}"
    mv alone.h5 before.h5
    alone+=(--set field.tesla=3 --set beam_spot.x=0.02)
    part_is moving.h5 2 "${alone[@]}"
    alone+=(--set doublets.pt_min=1.5)
    part_is moving.h5 3,4 "${alone[@]}"
    part_is moving.h5 5 "${alone[@]}" --set beam_spot.y=-0.01
    expect 0 inspect moving.h5
    mentions out 'first of 3 intervals'
    expect 0 run moving.cfg "${cpu[@]}" --set 'changes=()' --output still.h5
    expect 1 compare moving.h5 still.h5
    mentions out 'in the conditions of event 2,'
}

on_the_gpu() {
    "$program" run demo --events 0 --device gpu >out 2>err || skip "$(cat err)"
    expect 0 run moving.cfg --device gpu --batch 4 --output gpu.h5
    expect 0 compare moving.h5 gpu.h5
    # One stream replays its launches, which a change must not outlive.
    local replayed=(pixel --input moving.h5 --input moving.h5 --keep 'hits,tracks' --batch 1)
    replayed+=(--set 'changes=({from=7; modules={doublets={pt_min=2;};};})')
    expect 0 run "${replayed[@]}" "${cpu[@]}" --output replayed.h5
    expect 0 run "${replayed[@]}" --device gpu --streams 1 --force --output gpu.h5
    expect 0 compare replayed.h5 gpu.h5
}

a_rerun_has_the_stored_intervals() {
    local again=("${cpu[@]}" --input moving.h5 --keep 'digis,hits,tracks,vertices' --force)
    expect 0 run pixel "${again[@]}" --set 'changes=({from=3; modules={doublets={pt_min=1.5;};};})' \
        --output again.h5
    expect 0 compare moving.h5 again.h5
    expect 0 run moving.cfg "${again[@]}" --output again.h5
    expect 0 compare moving.h5 again.h5
}

# The chain's field only stands in for the input's, until the user changes it.
a_change_replaces_the_input_from_then_on() {
    local rerun=(pixel --input moving.h5 --keep tracks)
    expect 0 run "${rerun[@]}" "${cpu[@]}" --output late.h5 \
        --set 'changes=({from=4; modules={field={tesla=2;};};})'
    part_is late.h5 0,2,3 "${rerun[@]}"
    part_is late.h5 4,5 "${rerun[@]}" --set field.tesla=2
}

stored_products_keep_their_conditions() {
    expect 0 run pixel "${cpu[@]}" --input moving.h5 --keep hits --output hits.h5
    chain spot pixel 'modules = { beam_spot = { plugin = "beam_spot"; }; };'
    expect 1 run spot.cfg "${cpu[@]}" --input hits.h5 --output wrong.h5
    mentions err "event 2: .*spot.cfg:2: the stored 'hits' was made with a different 'beam_spot'"
    expect 0 inspect wrong.h5.partial
    mentions out ': 2 events'
    expect 0 run pixel "${cpu[@]}" --input before.h5 --keep hits --force --output hits.h5
    expect 2 run spot.cfg "${cpu[@]}" --input hits.h5 \
        --set 'changes=({from=1; modules={beam_spot={z=1;};};})'
    mentions err "the stored 'hits' was made with a different 'beam_spot'"
    expect 2 run pixel "${cpu[@]}" --input hits.h5 \
        --set 'changes=({from=1; modules={hits={border_error_x=1;};};})'
    mentions err "the changes of module 'hits' would have no effect"
}

shards_and_their_reruns() {
    sharded 0 3 moving.cfg "${cpu[@]}"
    expect 0 run pixel "${cpu[@]}" --input part2.h5 --reuse hits --keep tracks
    sharded 0 2 pixel "${cpu[@]}" --input moving.h5 --keep tracks
}

calorimeter near 4
calorimeter far 3
sed -i s/,180,/,200,/ far/cells.csv
hcal=(hcal "${cpu[@]}" --keep 'calo_hits,pf_clusters')

inputs_with_other_conditions() {
    sharded 0 4 "${hcal[@]}" --input near --input far --input near
    part_is whole.h5 0,1,2,3 "${hcal[@]}" --input near
    expect 0 run empty.cfg --input whole.h5 --keep '*' --event-ids 4,5,6 --force --output part.h5
    expect 0 run "${hcal[@]}" --input near --conditions far --force --output alone.h5 --events 3
    expect 0 run "${hcal[@]}" --input far --output far.h5
    expect 0 compare alone.h5 far.h5
    expect 0 run "${hcal[@]}" --input part.h5 --input near --force --output both.h5
    part_is both.h5 0,1,2 "${hcal[@]}" --input far
    expect 0 run "${hcal[@]}" --input near --keep calo_hits --output near.h5
    expect 0 run "${hcal[@]}" --input near.h5 --conditions far --force --output alone.h5 --events 3
    expect 0 compare alone.h5 far.h5
    expect 1 run hcal --input near --conditions whole.h5
    mentions err 'whole.h5 has 3 intervals'
}

# Two files need to agree only in the events that both have.
joins_follow_the_intervals() {
    local copy=(run empty.cfg --force) joined=(run empty.cfg --force --keep 'hits,tracks')
    expect 0 "${copy[@]}" --input moving.h5 --keep hits --output all_hits.h5
    expect 0 "${copy[@]}" --input moving.h5 --keep tracks --event-ids 3,5 --output late_tracks.h5
    expect 0 "${joined[@]}" --input moving.h5 --event-ids 3,5 --output late.h5
    expect 0 "${joined[@]}" --input late_tracks.h5 --join all_hits.h5 --output joined.h5
    expect 0 compare late.h5 joined.h5
    expect 3 "${joined[@]}" --input all_hits.h5 --join late_tracks.h5 --on-error skip --output gaps.h5
    mentions out '^4 skipped'
    expect 0 "${joined[@]}" --input gaps.h5 --event-ids 3,5 --output joined.h5
    expect 0 compare late.h5 joined.h5
    # The beam spot moves at an event that the joined file lacks.
    expect 0 run moving.cfg "${cpu[@]}" --set 'changes=()' --keep particles --event-ids 1,3 \
        --output unmoved_particles.h5
    expect 1 "${copy[@]}" --input all_hits.h5 --join unmoved_particles.h5 --keep hits --on-error skip
    mentions err 'event 3: .* differ in the condition'
}

a_change_may_start_beyond_32_bits() {
    chain far ./toy.cfg 'changes = ( { from_source_id = 5000000001; } );'
    expect 0 inspect far.cfg
    mentions out 'from_source_id = 5000000001;'
}

# The job stops at the event that is too large, in the third interval.
resuming() {
    chain fields ./toy.cfg '
    modules = { input = { events = 8; }; field = { plugin = "uniform_field"; tesla = 4; }; };
    keep = [ "toy", "field" ];
    changes = ( { from = 1; modules = { field = { tesla = 1; }; }; },
                { from = 3; modules = { field = { tesla = 2; }; toy = { fault = "greed"; from = 4; }; }; },
                { from = 5; modules = { toy = { from = 100; }; }; },
                { from = 6; modules = { field = { tesla = 3; }; }; } );'
    local job=(fields.cfg "${cpu[@]}" --memory 16M --checkpoint 1e-6)
    expect 3 run "${job[@]}" --on-error skip --output unbroken.h5
    expect 1 run "${job[@]}" --output resumed.h5
    expect 3 run "${job[@]}" --on-error skip --resume --output resumed.h5
    mentions out '^4 done earlier'
    same unbroken.h5 resumed.h5
    expect 2 run "${job[@]}" --set 'changes[0].from=2' --resume --output resumed.h5
}

# The changes lie beyond the input's four events, and alter the results of later passes.
a_benchmark_counts_on() {
    expect 0 bench hcal "${cpu[@]}" --input near --seconds 0.05 --threads 1 --report bench.json \
        --set 'changes=({from=5; modules={pf_clusters={thresholds=({subdetector=1; hit=[99]; seed=[99];});};};})'
    holds bench.json '.events > 0 and .modules[0].rows <= 1'
}

a_module_that_is_like_another_changes_too() {
    chain twin demo 'modules = { other = { like = "beam_spot"; y = 1; }; };
    changes = ( { from = 1; modules = { beam_spot = { x = 2; y = 3; }; }; } );'
    expect 0 inspect twin.cfg
    mentions out 'other = \{ x = 2.0; \};'
}

refusals() {
    refused() {
        chain bad demo "changes = ( $1 );"
        expect 2 check bad.cfg
        mentions err "bad.cfg:2: .*$2"
    }
    refused '{ from = 5; }, { from = 5; }' 'out of order: from must rise, but 5 follows 5'
    refused '{ modules = { }; }' 'either from or from_source_id'
    refused '{ from = 1.5; }' 'from must be a whole number'
    refused '{ from = -1; }' 'from must be from 0'
    refused '{ from = 1; module = { }; }' "did you mean 'modules'"
    refused '{ from = 1; modules = { feild = { tesla = 1; }; }; }' "did you mean 'field'"
    refused '{ from = 1; modules = { field = { tesler = 1; }; }; }' "did you mean 'tesla'"
    refused '{ from = 1; modules = { field = { tesla = 1e3; }; }; }' 'tesla'
    refused '{ from = 1; modules = { fit = { hits = "digis"; }; }; }' 'may not alter the graph'
    refused '{ from = 1; modules = { fit = { device = "cpu"; }; }; }' 'may not alter the graph'
    refused '{ from = 1; modules = { doublets = { pairs = ( { inner = 0; outer = 50; dphi_max = 1; } ); }; }; }' \
        'doublets.pairs'
    chain mixed ./toy.cfg 'changes = ( { from = 5; }, { from_source_id = 2; } );'
    expect 1 run mixed.cfg
    mentions err 'mixed.cfg:2: the changes are out of order: at event 2'
}

patched_conditions() {
    chain patched pixel 'modules = { geometry = { plugin = "move_modules"; table = "moves.csv"; }; };'
    printf '%s\n' 'module,dz [um]' {0..95},100 >moves.csv
    local patched=(patched.cfg "${cpu[@]}" --keep 'digis,hits' --force)
    expect 0 run "${patched[@]}" --input before.h5 --output moved.h5
    expect 0 run "${patched[@]}" --input moved.h5 --output twice.h5
    expect 0 compare moved.h5 twice.h5
    expect 0 run "${patched[@]}" --input before.h5 --set geometry.scale=0 --output unmoved.h5
    expect 1 compare moved.h5 unmoved.h5
    expect 0 run "${patched[@]}" --input before.h5 --output later.h5 --set geometry.scale=0 \
        --set 'changes=({from=1; modules={geometry={scale=1;};};})'
    part_is later.h5 0 "${patched[@]}" --input unmoved.h5 --set geometry.scale=0
    part_is later.h5 1 "${patched[@]}" --input before.h5
    expect 2 run patched.cfg "${cpu[@]}" --input hits.h5
    mentions err "the stored 'hits' was made with a different 'geometry'"
}

run_tests changes_give_separate_jobs on_the_gpu a_rerun_has_the_stored_intervals \
    a_change_replaces_the_input_from_then_on stored_products_keep_their_conditions \
    shards_and_their_reruns inputs_with_other_conditions joins_follow_the_intervals \
    a_change_may_start_beyond_32_bits resuming a_benchmark_counts_on \
    a_module_that_is_like_another_changes_too refusals patched_conditions

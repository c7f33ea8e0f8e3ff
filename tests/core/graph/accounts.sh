#!/usr/bin/env bash
# A stored product is never paired with settings or conditions that did not make it.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"

cpu=(--device cpu --threads 1)
simulate=(run demo "${cpu[@]}" --events 2 --set particles.pileup=2 --force)
truth=particles,particles.collisions,hit_truth,hit_truth.seen
old=$G_TEST_SRCDIR/compatibility/1.0/events.h5
moved=(--set beam_spot.plugin=beam_spot --set beam_spot.z=3)

# rerun STATUS CHAIN INPUT OPTION...: into new.h5, which a refusal must not leave.
rerun() {
    rm -f new.h5
    expect "$1" run "$2" "${cpu[@]}" --input "$3" --output new.h5 "${@:4}"
    (($1 != 2)) || [[ ! -e new.h5 && ! -e new.h5.partial ]]
}

# tells FILE PATTERN: of the description of an event file.
tells() {
    expect 0 inspect "$1"
    mentions out "$2"
}

inputs() {
    expect 0 "${simulate[@]}" --set field.tesla=2 --keep hits,tracks,vertices --output hits.h5
    expect 0 "${simulate[@]}" --keep "digis,hits,tracks,validation,$truth" --output digis.h5
    expect 0 "${simulate[@]}" --keep tracks --output tracks.h5
    echo 'extends = "pixel"; modules = { clusters = { charge_cut = [ 9000 ]; }; };' >cut.cfg
}

stored_field_outranks_the_installed_one() {
    rerun 0 pixel hits.h5
    expect 0 compare hits.h5 new.h5
    tells new.h5 '^hits \(hits\): .* read; made by plugin rechits'
    mentions out '^tracks \(tracks\): .* made by plugin tracks'
    if grep -q 3.8112 out; then fail "the chain's unused field is recorded"; fi
}

own_field_replaces_the_stored_one() {
    echo 'extends = "pixel"; modules = { field = { tesla = 3; }; };' >field.cfg
    rerun 0 field.cfg hits.h5
    mentions err "own 'field' replaces the input's"
    mv new.h5 field.h5
    rerun 0 pixel hits.h5 --set field.tesla=3
    expect 0 compare field.h5 new.h5
    expect 1 compare hits.h5 new.h5
}

changed_condition_is_refused() {
    rerun 2 pixel hits.h5 "${moved[@]}"
    mentions err "stored 'hits' was made with a different 'beam_spot'"
    rerun 2 pixel hits.h5 "${moved[@]}" --reuse hits
    rerun 2 pixel tracks.h5 --set field.tesla=3 --keep tracks
    mentions err "tesla of module 'field' would have no effect"
    rerun 2 pixel hits.h5 --set field.tesla=3 --reuse tracks --keep tracks,fit
    mentions err "stored 'tracks' was made with a different 'field'"
}

changed_condition_makes_a_product_again() {
    rerun 0 pixel digis.h5 "${moved[@]}"
    tells new.h5 '^hits \(hits\): .*rows, made by plugin rechits'
}

setting_without_effect_is_refused() {
    rerun 2 pixel hits.h5 --set 'clusters.charge_cut=[9000]'
    mentions err "^sagitta: --set clusters.charge_cut.* module 'clusters' would have no effect"
    rerun 2 cut.cfg hits.h5
    mentions err "cut.cfg:1: the charge_cut of module 'clusters'"
    rerun 2 pixel hits.h5 --set digis.plugin=unpack
    rerun 2 pixel hits.h5 --set 'clusters.charge_cut=[9000]' --set 'reuse=["hits"]'
}

setting_that_made_the_product_is_accepted() {
    rerun 0 cut.cfg digis.h5
    mv new.h5 cut.h5
    rerun 0 cut.cfg cut.h5
    mv new.h5 copy.h5
    rerun 0 cut.cfg copy.h5
    expect 0 compare cut.h5 new.h5
    rerun 0 pixel copy.h5
    expect 0 compare cut.h5 new.h5
    expect 0 inspect pixel
    mv out whole.cfg
    rerun 2 whole.cfg copy.h5
    rerun 0 whole.cfg digis.h5 --reuse hits
}

reuse_holds_a_product_and_says_so() {
    rerun 0 cut.cfg hits.h5 --reuse hits
    mentions err "'hits' is read from the input, so it ignores clusters.charge_cut"
    expect 0 compare hits.h5 new.h5
    tells new.h5 '^hits .* reused despite clusters.charge_cut'
    rerun 0 cut.cfg hits.h5 --reuse tracks
    rerun 0 cut.cfg hits.h5 --set 'reuse=["hits"]'
}

stored_truth_stays_with_its_hits() {
    rerun 2 cut.cfg digis.h5 --keep "hits,$truth"
    mentions err "another stored product that the job needs was made from it"
    rerun 2 cut.cfg digis.h5 --set validation.plugin=validate --keep validation
    rerun 2 pixel digis.h5 --set fit.method=riemann --keep tracks,validation
    rerun 2 pixel digis.h5 --set fit.method=riemann --keep tracks,validation --reuse validation
    mentions err "module 'fit' differs in its method from the one that led to the stored 'validation'"
    rerun 0 pixel digis.h5 --keep "digis,hits,tracks,validation,$truth"
    expect 0 compare digis.h5 new.h5
}

input_is_never_ignored() {
    rerun 0 demo digis.h5 --keep "digis,hits,tracks,validation,$truth"
    expect 0 compare digis.h5 new.h5
    rerun 2 demo tracks.h5
    mentions err "module 'particles' makes events of its own"
    rerun 2 demo digis.h5 --set particles.pileup=3
    rerun 0 demo tracks.h5 --set particles.pileup=2 --keep tracks
    expect 0 compare tracks.h5 new.h5
}

every_input_is_checked() {
    rerun 0 cut.cfg digis.h5
    mv new.h5 cut.h5
    rerun 0 pixel digis.h5
    mv new.h5 plain.h5
    rerun 2 cut.cfg cut.h5 --input plain.h5
    rerun 0 pixel cut.h5 --input plain.h5
    tells new.h5 '^hits .* in 2 ways'
    mv new.h5 both.h5
    rerun 2 cut.cfg both.h5
}

named_reader_is_used_or_refused() {
    rerun 2 pixel hits.h5 --set input.plugin=hit_table
    mentions err 'hit_table'
    rerun 2 demo digis.h5 --set input.events=1
    echo 'extends = "pixel"; modules = { input = { plugin = "hit_table"; }; };' >table.cfg
    rerun 0 table.cfg hits.h5
}

file_without_accounts() {
    rerun 3 pixel "$old"
    rerun 2 pixel "$old" "${moved[@]}"
    mentions err beam_spot
    rerun 2 cut.cfg "$old" --set digis.plugin=unpack
}

changed_module_that_does_not_run_is_named() {
    echo 'extends = "pixel"; modules = { jets = { plugin = "jets"; particles = "tracks"; }; };' >jets.cfg
    rerun 0 jets.cfg digis.h5 --set vertices.method=dbscan --keep tracks --report idle.json
    mentions err 'do not run, since nothing kept needs them: vertices, jets$'
    holds idle.json '.idle_modules == ["vertices", "jets"]'
    rerun 0 jets.cfg digis.h5 --keep jets
    if grep 'do not run' err; then fail "a module of the installed chain is named"; fi
}

run_tests inputs stored_field_outranks_the_installed_one own_field_replaces_the_stored_one \
    changed_condition_is_refused changed_condition_makes_a_product_again \
    setting_without_effect_is_refused setting_that_made_the_product_is_accepted \
    reuse_holds_a_product_and_says_so stored_truth_stays_with_its_hits input_is_never_ignored \
    every_input_is_checked named_reader_is_used_or_refused file_without_accounts \
    changed_module_that_does_not_run_is_named

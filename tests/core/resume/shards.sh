#!/usr/bin/env bash
# Shards of every kind of input, merging them, and events that are skipped.
# shellcheck source=tests/core/resume/common.sh
. "$(dirname "$0")/common.sh"

calorimeter calo 7
hcal=(hcal --device cpu)

generator() {
    sharded 0 3 "${demo[@]}" --events 4
    expect 0 inspect part2.h5
    mentions out ' 2 events'
}

more_shards_than_events() { sharded 0 5 "${hcal[@]}" --input calo --events 2; }

several_inputs() {
    calorimeter short 2
    sharded 0 4 "${hcal[@]}" --input calo --input short --input calo --events 15
    mentions out '^15 done earlier'
}

# A filtered file keeps its ids, in a replay and in the shards of one.
filter_and_replay() {
    calorimeter sparse 9
    sed -i -E '/^[0356],/s/,[0-9]+$/,0.01/' sparse/hits.csv
    local options=("${hcal[@]}" --keep 'calo_hits,pf_clusters' --set filter=pf_clusters)
    sharded 0 3 "${options[@]}" --input sparse
    mentions out '^5 passed the filter'
    mv whole.h5 accepted.h5
    sharded 0 2 "${options[@]}" --input accepted.h5
    expect 0 compare accepted.h5 merged.h5
    expect 0 run "${options[@]}" --set filter= --input sparse --output all.h5
    expect 1 compare accepted.h5 all.h5
    mentions out 'only all.h5 has event 0'
}

skipped_events() {
    sharded 3 3 "${greedy[@]}" --events 24 --on-error skip --threads 1
    mv merged.h5 skipped.h5
    expect 3 run toy.cfg --device cpu --input skipped.h5 --reuse toy --shard 11/12
    test "$(grep -c '^Skipped' err)" = 2
    mentions err "^Skipped event 22: module 'toy'.*memory"
    mentions out '^2 skipped'
}

refusals() {
    local shard
    for shard in 0 1 2; do
        expect 0 run "${hcal[@]}" --input calo --shard $shard/3 --output $shard.h5
    done
    refused() {
        expect 2 merge --output refused.h5 "${@:2}"
        mentions err "$1"
        test ! -e refused.h5 && test ! -e refused.h5.partial
    }
    refused_with() {
        expect 0 run "${hcal[@]}" --shard "${other_shard-1/3}" "${@:2}" --output other.h5 --force
        refused "other.h5 does not belong with 0.h5: .*$1" 0.h5 other.h5 2.h5
    }
    refused 'one is missing: 1$' 2.h5 0.h5
    refused 'missing: 1 to 2$' 0.h5
    cp 1.h5 again.h5
    refused 'shard 1/3 is repeated: in 1.h5 and again.h5' 0.h5 1.h5 2.h5 again.h5
    refused 'calo is not an event file' calo
    refused_with "module pf_clusters, 'sigma = 11" --input calo --set pf_clusters.sigma=11
    refused_with 'keep = .*calo_hits' --input calo --keep calo_hits,pf_clusters
    other_shard=1/4 refused_with '--shard 1/4' --input calo
    refused_with '--events 6' --input calo --events 6
    expect 1 run "${hcal[@]}" --input calo --shard 1/3 --memory 1 --output failed.h5
    refused 'failed.h5.partial is incomplete' 0.h5 failed.h5.partial 2.h5

    cp -r calo moved
    expect 0 run "${hcal[@]}" --input moved/hits.csv --shard 1/3 --threads 1 --output moved.h5
    expect 0 merge --output all-parts.h5 0.h5 moved.h5 2.h5
    expect 2 merge --output all-parts.h5 0.h5 1.h5 2.h5
    mentions err 'already exists'
    sed -i 's/^0,0,2$/0,0,3/' moved/hits.csv
    refused_with 'another input' --input moved
    cp calo/hits.csv moved
    sed -i 's/^3,1,1,180/3,1,1,181/' moved/cells.csv
    refused_with 'other conditions' --input moved
    for shard in 3/3 1 1/0 -1/2; do
        expect 2 run "${hcal[@]}" --input calo --shard=$shard
    done
}

samples() {
    needs_data
    local data=$SAGITTA_TEST_DATA
    sharded 0 3 pixel --device cpu --input "$data/cms-muons" --input "$data/cms-muons" --keep hits
    sharded 0 2 pixel --device cpu --input "$data/cms-hits-event" --keep hits
}

bad_file_among_many() {
    needs_data
    local from=$SAGITTA_TEST_DATA/trackml-small event
    local options=(trackml --device cpu --input tables --keep hits)
    mkdir tables
    cp "$from/detectors.csv.gz" tables
    for event in 1 2 3; do
        gzip -dc "$from"/*-hits.csv.gz >tables/event$event-hits.csv
    done
    sed -i '5s/,[^,]*,/,oops,/' tables/event2-hits.csv
    expect 1 run "${options[@]}" --output tables.h5
    mentions err 'event2-hits.csv, line 5'
    expect 3 run "${options[@]}" --output tables.h5 --resume --on-error skip
    mentions err '^Skipped event 1: .*event2-hits.csv, line 5'
    mentions out '^2 events in'
    sharded 3 2 "${options[@]}" --on-error skip
    same tables.h5 whole.h5
}

run_tests generator more_shards_than_events several_inputs filter_and_replay skipped_events \
    refusals samples bad_file_among_many

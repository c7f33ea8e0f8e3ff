#!/usr/bin/env bash
# The files of streams: in a whole run, in shards, and when only some of them are there.
# shellcheck source=tests/core/resume/common.sh
. "$(dirname "$0")/common.sh"

# Events 0, 3, 5, 6, 10 and 11 have no cluster.
calorimeter calo 12
sed -i -E '/^([0356]|1[01]),/s/,[0-9]+$/,0.01/' calo/hits.csv
cat >menu.cfg <<'END'
extends = "hcal";
modules = {
  wide   = { like = "pf_clusters"; sigma = 20; };
  energy = { plugin = "histogram"; from = "wide"; column = "energy"; path = "busy";
             bins = 10000; min = 4; max = 10.1; };
};
paths = {
  busy  = { require = [ "pf_clusters" ]; };
  quiet = { require = [ "pf_clusters == 0" ]; prescale = 5; };
};
streams = {
  physics = { paths = [ "busy" ]; keep = [ "wide" ]; };
  monitor = { paths = [ "busy", "quiet" ]; keep = [ "calo_hits", "paths" ]; };
};
END
menu=(menu.cfg --device cpu --input calo)

same_streams() {
    local name
    for name in '' .physics .monitor; do
        same "$1$name.h5" "$2$name.h5"
        test ! -e "$2$name.h5.partial"
    done
}

counts() {
    needs jq
    expect 0 run "${menu[@]}" --output counted.h5 --report counted.json
    mentions out '^quiet +3 +3 +25.000%'
    mentions out '^energy +6 +1 +1$'
    mentions out '^monitor +9 +75.000%'
    holds counted.json '.paths == {busy: {tried: 12, accepted: 6}, quiet: {tried: 3, accepted: 3}}'
    holds counted.json '[.modules[] | [.label, .events]] == [["pf_clusters", 12], ["wide", 6], ["energy", 6]]'
    local file
    for file in counted.h5:12 counted.physics.h5:6 counted.monitor.h5:9; do
        expect 0 inspect "${file%:*}"
        mentions out " ${file#*:} events"
    done
    expect 0 run "${menu[@]}" --set paths.quiet.prescale=3
    mentions out '^quiet +4 +3 '
    expect 0 graph menu.cfg
    mentions out '"path quiet" -> "stream monitor"'
}

refusals() {
    expect 2 run "${menu[@]}" --keep calo_hits
    mentions err '--keep: the chain has streams'
    expect 2 run "${menu[@]}" --set paths.qiuet.prescale=3
    mentions err "no path 'qiuet'; did you mean 'quiet'"
    printf 'extends = "menu.cfg";\npaths = { qiuet = { prescale = 3; }; };\n' >slip.cfg
    expect 2 run slip.cfg --input calo
    mentions err "slip.cfg:2: the chain has no path 'qiuet'; did you mean 'quiet'.*needs .require"
    sed -i s/qiuet/quiet/ slip.cfg
    expect 0 check slip.cfg --input calo
    echo precious >taken.monitor.h5
    expect 2 run "${menu[@]}" --output taken.h5
    mentions err 'taken.monitor.h5 already exists'
    test "$(echo taken*)" = taken.monitor.h5
    mentions taken.monitor.h5 precious
}

shards() {
    sharded 0 3 "${menu[@]}"
    same_streams whole merged
    expect 0 merge --output globbed.h5 part*.h5
    same_streams whole globbed
    expect 0 run "${menu[@]}" --set energy.path=quiet --output other.h5
    expect 1 compare whole.h5 other.h5
    mentions out 'only whole.h5 has the histogram energy'
    rm part1.physics.h5
    expect 2 merge --output lacking.h5 part?.h5
    mentions err 'part1.physics.h5: no such file'
    test "$(echo lacking*)" = 'lacking*'
}

uneven_files() {
    expect 0 run "${menu[@]}" --force --output whole.h5
    # As if killed between the renamings, or after a file was lost.
    local lost
    for lost in '' .physics .monitor; do
        expect 0 run "${menu[@]}" --force --output uneven.h5
        rm "uneven$lost.h5"
        expect 0 run "${menu[@]}" --resume --output uneven.h5
        mentions out '^busy +12 +6 '
        same_streams whole uneven
    done
    mv uneven.physics.h5 uneven.monitor.h5
    expect 2 run "${menu[@]}" --resume --output uneven.h5
    mentions err "for the stream 'physics'"
}

# Event 0 is alone in its interval, and physics takes no event of that, nor of the third.
with_changes() {
    cat >changing.cfg <<'END'
extends = "menu.cfg";
modules = {
  field = { plugin = "uniform_field"; tesla = 1; };
  hard  = { plugin = "select"; from = "pf_clusters"; cuts = ( { column = "energy"; min = 3.5; } ); };
};
paths = { busy = { require = [ "hard" ]; }; };
streams = { physics = { keep = [ "wide", "field" ]; }; };
changes = (
  { from = 1; modules = { field = { tesla = 2; }; }; },
  { from = 5; modules = { field = { tesla = 3; }; }; paths = { quiet = { prescale = 3; }; }; },
  { from = 7; modules = { field = { tesla = 1; };
                          hard = { cuts = ( { column = "energy"; min = 9.5; }, { column = "x"; min = 0; } ); }; }; }
);
END
    local changing=(changing.cfg --device cpu --input calo) lost
    sharded 0 5 "${changing[@]}"
    same_streams whole merged
    for lost in '' .physics .monitor; do
        rm "merged$lost.h5"
        expect 0 run "${changing[@]}" --resume --output merged.h5
        mentions out '^busy +12 +4 '
        mentions out '^quiet +3 +2 '
        same_streams whole merged
    done
}

run_tests counts refusals shards uneven_files with_changes

#!/usr/bin/env bash
# Keeps today's release in tests/compatibility/MAJOR.MINOR. `make freeze` runs it.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/compatibility/common.sh
. "$here/common.sh"

version=$("$SAGITTA_PROGRAM" --version | grep -oE '[0-9]+\.[0-9]+' | head -n 1)
if [[ -e $here/$version ]]; then
    echo "Release $version is frozen already. Only if it was never published, remove $here/$version."
    exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir -p release/chains
copy_headers release/vendor/include
cp -R "$here/outside" release/vendor
cp "$tree"/examples/my_plugin/{plugin.[ch],gpu.cu,example.cfg} release/vendor/outside
# The copies extend each other, and not the chains of a later release.
for chain in "$tree"/chains/*.cfg; do
    sed -E 's/^(extends = "[^"]+)"/\1.cfg"/' "$chain" >"release/chains/${chain##*/}"
done

build_outside release/vendor/outside release/vendor/include
list_names release/vendor/include >release/names.txt
PYTHONPATH=$tree/python "${PYTHON:-python3}" "$here/python_names.py" >release/python_names.txt
"${PYTHON:-python3}" "$here/layout.py" release/vendor/include >release/layout.c

"$SAGITTA_PROGRAM" run release/vendor/outside/muons.cfg --device cpu --output muons.h5 >/dev/null
SAGITTA_PLUGIN_PATH=. "$SAGITTA_PROGRAM" run release/vendor/outside/probe.cfg --input muons.h5 \
    --device cpu --on-error skip --output release/events.h5 >/dev/null || (($? == 3))
./program values release/events.h5 >release/values.txt
if grep -aE "$tree|$scratch" release/events.h5 >/dev/null; then
    echo "The event file names a folder of this machine."
    exit 1
fi
cp -R release "$here/$version"
echo "Froze release $version in $here/$version."

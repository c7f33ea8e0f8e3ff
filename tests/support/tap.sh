# shellcheck shell=bash
# For tests in shell. A test is a function that stops at its first failing command. All those of a
# file share one temporary working directory.

program=${SAGITTA_PROGRAM:-sagitta}
scratch=$(mktemp -d "${TMPDIR:-/tmp}/sagitta-test-XXXXXX") || exit
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# Options for a few small simulated events.
# shellcheck disable=SC2034
small=(--device cpu --events 3 --set particles.pileup=3)

fail() {
    echo "$*"
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

needs() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

# expect STATUS ARGUMENT...: runs the program, with its two streams in the files out and err.
expect() {
    local status=0
    "$program" "${@:2}" >out 2>err || status=$?
    ((status == $1)) || fail "sagitta ${*:2}: status $status instead of $1: $(cat err)"
}

# mentions FILE PATTERN
mentions() { grep -qE -- "$2" "$1" || fail "no '$2' in $1: $(cat "$1")"; }

# holds FILE.json CONDITION
holds() { [[ $(jq "$2" "$1") == true ]] || fail "not true of $1: $2: $(cat "$1")"; }

run_tests() {
    local name number=0 status
    echo "1..$#"
    for name; do
        ((++number))
        (
            set -eE
            trap 'echo "failed: $BASH_COMMAND"' ERR
            "$name"
        ) >"$scratch/log" 2>&1
        status=$?
        case $status in
        0) echo "ok $number $name" ;;
        77) echo "ok $number $name # SKIP $(tail -n 1 "$scratch/log")" ;;
        *) sed 's/^/# /' "$scratch/log" && echo "not ok $number $name" ;;
        esac
    done
}

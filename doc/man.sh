#!/usr/bin/env bash
# Fills in the man page's frame, from standard input, with the program's own help.
# Usage: man.sh PROGRAM <sagitta.1.in >sagitta.1
set -euo pipefail
program=$1
export LC_ALL=C

# shellcheck disable=SC2016
escape() { sed 's/\\/\\e/g; s/-/\\-/g; s/`\([^`]*\)`/\\fB\1\\fR/g; '"s/^[.']/\\\\\&&/"; }

# options COMMAND SUMMARY. A command that the Python package implements may not be installed yet.
options() {
    local help
    help=$("$program" "$1" --help 2>/dev/null) || true
    if [[ $help != Usage:* ]]; then
        escape <<<"$2. It is part of the Python package, and its options are below."
        return
    fi
    escape <<<"$help" | awk '
        NR <= 3 || /^Help Options:/ || /^  \\-h,/ || /^Application Options:/ || !NF { next }
        /^  \\-\\-/ {
            option = $1
            sub(/^ +[^ ]+ +/, "")
            if (!sub(/=/, "\\fR \\fI", option)) option = option "\\fI"
            printf ".TP\n\\fB%s\\fR\n%s\n", option, $0
            in_list = 1
            next
        }
        in_list { print ".PP"; in_list = 0 }
        { sub(/^ +/, ""); print }'
}

commands() {
    local name usage help
    "$program" --help | sed -nE 's/^  sagitta ([a-z][a-z-]*) +(.*[^ ])  +(.*)/\1\t\2\t\3/p' |
        while IFS=$'\t' read -r name usage help; do
            printf '.SS "sagitta %s"\n' "$(escape <<<"$name $usage")"
            options "$name" "$help" </dev/null
        done
}

version=$("$program" --version)
while IFS= read -r line; do
    if [[ $line == @COMMANDS@ ]]; then commands; else printf '%s\n' "${line/@VERSION@/$version}"; fi
done

#!/usr/bin/env bash
# Ends `make check`: shows the ends of the failed logs, and then one line of totals, which says why
# tests were skipped. Usage: totals.sh LOG...    (each has Automake's .trs file beside it)
results=("${@/%.log/.trs}")
count() { cat "${@:2}" 2>/dev/null | grep -acE "$1"; }

grep -slE '^:test-result: (FAIL|ERROR)' "${results[@]}" | sed 's/trs$/log/' | xargs -r tail -v -n 40

skipped=$(count '^:test-result: SKIP' "${results[@]}")
no_gpu=$(count '^SKIP: .*(there is no GPU|no GPU methods|the GPU was asked for)' "$@")
no_samples=$(count '^SKIP: .*SAGITTA_TEST_DATA' "$@")
reasons=
((no_gpu == 0)) || reasons+=", $no_gpu for lack of a GPU"
((no_samples == 0)) || reasons+=", $no_samples for lack of samples (set SAGITTA_TEST_DATA)"
echo "$(count '^:test-result: (PASS|XFAIL)' "${results[@]}") passed," \
    "$(count '^:test-result: (FAIL|XPASS|ERROR)' "${results[@]}") failed," \
    "$skipped skipped${reasons/#,/:}"

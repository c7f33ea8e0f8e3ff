# shellcheck shell=bash
# What .ci/run and .ci/full share. It is sourced at the top of the tree.

set -o pipefail
build=$(realpath -m "${BUILD_DIR:-build}")
failed=()
lacking=

stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# attempt TITLE COMMAND...: a command that skips tests says "for lack of a GPU" or "of samples".
attempt() {
    stage "$1"
    "${@:2}" 2>&1 | tee "$build/stage.log" || failed+=("$1")
    lacking+=$(grep -aoE 'for lack of (a GPU|samples)' "$build/stage.log" || true)
}

conclude() {
    local reasons=
    ((${#failed[@]} == 0)) || { stage "Failed: ${failed[*]}" && exit 1; }
    [[ $lacking != *GPU* ]] || reasons+=" and of a GPU"
    [[ $lacking != *samples* ]] || reasons+=" and of samples"
    if [[ $reasons ]]; then
        stage "Nothing failed, but tests were skipped for lack${reasons# and}"
    else
        stage "Passed"
    fi
}

install_tools() {
    local tool packages=() as_root=()
    for tool in clang-format clang-tidy git python3 shellcheck; do
        command -v "$tool" >/dev/null || packages+=("$tool")
    done
    python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
    command -v groff >/dev/null || packages+=(groff-base)
    [[ -d /usr/share/i18n/locales ]] || packages+=(locales)
    if ((${#packages[@]})); then
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq "${packages[@]}"
    fi
    python3 -m venv "$build/venv"
    "$build/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
        -r .ci/requirements.txt
    # Only the modules that are imported get compiled, and only once.
    unset PYTHONDONTWRITEBYTECODE
    export PATH=$build/venv/bin:$PATH PYTHONPYCACHEPREFIX=$build/pycache
}

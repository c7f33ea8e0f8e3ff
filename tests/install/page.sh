#!/usr/bin/env bash
# Runs the code blocks of a page of the manual, in the working directory. tests/README.md says
# how they are marked. Usage: page.sh PROGRAM DOCDIR SOURCE_TREE PAGE.md
set -euo pipefail
program=$1 docdir=$2 tree=$3 page=$4
blocks=$PWD/.blocks
mkdir -p "$blocks/bin" "$blocks/share/doc"
ln -s "$docdir" "$blocks/share/doc/sagitta"

fail() {
    echo "${page#"$tree"/}:$start: $*" >&2
    exit 1
}

# The page's `sagitta` keeps runs short, and off the emulator unless the page asks for a GPU.
cat >"$blocks/bin/sagitta" <<END
#!/usr/bin/env bash
case "\$1 \$* " in
run\ *) short=(--events 4) ;;
bench\ *) short=(--events 4 --seconds 0.1) ;;
check\ *\ --deep\ *) short=(--events 1) ;;
--docdir\ *) exec echo ${docdir@Q} ;;
*) exec ${program@Q} "\$@" ;;
esac
arguments=()
while ((\$#)); do
    if [[ \$1 =~ ^--(events|seconds)$ ]]; then shift; else arguments+=("\$1"); fi
    shift
done
set -- "\${arguments[@]}" "\${short[@]}"
[[ '${GPU_KIND:-}' != emulator ]] || set -- "\$1" --device cpu "\${@:2}"
exec ${program@Q} "\$@"
END
chmod +x "$blocks/bin/sagitta"

can_have() {
    case $1 in
    gpu) [[ ${GPU_KIND:-} != emulator ]] && "$program" run demo --events 0 --device gpu &>/dev/null ;;
    # Python cannot load a library that was built with a sanitizer.
    python) [[ ${BUILD_CC:-} != *-fsanitize* ]] && "$program" export --help &>/dev/null ;;
    data | slurm | source) return 1 ;;
    *) fail "nothing is known of needs=$1" ;;
    esac
}

# Of commands that cannot run, at least the names and options must exist.
check_options() {
    local command rest word help
    while read -r _ command rest; do
        "$program" --help | grep -qE -- "sagitta $command( |$)" || [[ $command == -* ]] ||
            fail "there is no command '$command'"
        help=$("$program" "$command" --help 2>/dev/null) || continue
        for word in $(grep -oE -- ' --[a-z][a-z-]*' <<<" ${rest%% -- *}" || true); do
            grep -qE -- "$word([^a-z-]|$)" <<<"$help" || fail "$command has no option $word"
        done
    done < <(sed -e :a -e '/\\$/{N;s/\\\n//;ba}' -e 's/#.*//' "$1" | grep -oE '\bsagitta [^|;&)]*')
}

# Whether the block's lines stand in the file, in order and whatever their indentation.
is_excerpt() {
    awk '{ gsub(/[ \t]+/, " "); sub(/^ /, "") }
        NR == FNR { source = source $0 "\n"; next }
        function find(    at) {
            if (part == "") return
            if (!(at = index(source, part))) { printf "%s", part; exit failed = 1 }
            source = substr(source, at + length(part)); part = ""
        }
        $0 == "..." { find(); next }
        { part = part $0 "\n" }
        END { if (!failed) find() }' "$2" "$1"
}

# take_block FILE LANGUAGE [MARK]...: checks what it can at once, and prints the commands to run.
take_block() {
    local block=$1 language=${2:-} mark file='' runs=true
    for mark in "${@:3}"; do
        case $mark in
        file=*) file=${mark#*=} ;;
        from=*)
            is_excerpt "$block" "$tree/${mark#*=}" >&2 || fail "that is not in ${mark#*=}"
            runs=false
            ;;
        needs=*) can_have "${mark#*=}" || runs=false ;;
        *) fail "unknown mark '$mark'" ;;
        esac
    done
    echo "page_line=$start"
    [[ -z $file ]] || echo "cp ${block@Q} ${file@Q}"
    case $language in
    sh) if $runs; then cat "$block"; else check_options "$block"; fi ;;
    cfg) ! $runs || printf 'sagitta check %q\n' "${file:-$block}" ;;
    c | cuda) [[ ${*:3} =~ (from|file)= ]] || fail "C needs from=PATH or file=NAME" ;;
    text | python | json) ;;
    *) fail "the block needs a known language, not '$language'" ;;
    esac
}

number=0 start=
{
    echo "set -eE -o pipefail; trap 'echo \"failed in the block at line \$page_line: \$BASH_COMMAND\"' ERR"
    while IFS= read -r line; do
        ((++number))
        if [[ ! $line =~ ^(\ *)\`\`\`(.*) ]]; then
            [[ -z $start ]] || printf '%s\n' "${line#"$indent"}" >>"$blocks/$start"
        elif [[ -z $start ]]; then
            start=$number indent=${BASH_REMATCH[1]}
            read -ra marks <<<"${BASH_REMATCH[2]}"
        else
            take_block "$blocks/$start" "${marks[@]}" </dev/null
            start=
        fi
    done <"$page"
} >"$blocks/script"
[[ -z $start ]] || fail "the block never ends"
PATH=$blocks/bin:$PATH bash "$blocks/script" </dev/null

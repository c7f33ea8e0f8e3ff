# shellcheck shell=bash
# What freezing a release and testing it share. `make` provides the variables.

tree=$(realpath "$G_TEST_SRCDIR/..")
libdir=$(realpath "$G_TEST_BUILDDIR/../core/.libs")
cc="${BUILD_CC:-cc} -std=c11 -O1 -Werror=implicit-function-declaration -ffp-contract=off"
export LC_ALL=C
unset MAKEFLAGS SAGITTA_PLUGIN_PATH

# copy_headers FOLDER: today's, as they are installed.
copy_headers() {
    mkdir -p "$1"/sagitta/{schemas,kernels}
    cp "$tree"/core/include/sagitta/* "$1/sagitta"
    cp "$tree"/schemas/*.h "$1/sagitta/schemas"
    cp "$tree"/kernels/*.{h,cuh} "$1/sagitta/kernels"
}

# build_outside SOURCES HEADERS: makes probe.so and program here, against today's library.
build_outside() {
    $cc -I"$2" -fPIC -shared -o probe.so "$1/probe.c"
    $cc -I"$2" -o program "$1/program.c" -L"$libdir" -Wl,-rpath,"$libdir" -lsagitta
}

# list_names HEADERS: all that users rely on by name, but for Python. It needs ./program.
list_names() {
    local command
    {
        ./program names
        nm -D --defined-only "$libdir/libsagitta.so" | awk '$2 == "T" { print "symbol", $NF }'
        (cd "$1" && find . -type f | sed 's/^../header /')
        find "$1" -type f -exec cat {} + | $cc -w -fpreprocessed -dD -E -xc - |
            grep -owE '(sg_|Sg|SG_)\w*[[:alnum:]]' | grep -v '_H$\|_CUH$' | sed 's/^/c /'
        "$SAGITTA_PROGRAM" --help | grep -oE -- '--[a-z-]+' | sed 's/^/flag /'
        for command in $("$SAGITTA_PROGRAM" --help | sed -nE 's/^  sagitta ([a-z-]+) .*/\1/p'); do
            echo "command $command"
            [[ $command =~ ^(export|plot|display)$ ]] ||
                "$SAGITTA_PROGRAM" "$command" --help | grep -oE -- '--[a-z-]+' | sed "s/^/flag $command /"
        done
    } | sort -u
}

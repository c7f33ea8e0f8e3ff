#!/bin/sh
# Prints a checksum of a plugin's source: its folder, and the physics, schemas and shared code that
# this includes. It does not depend on how the plugin is built.
# Usage, from the top of the tree: tools/source_checksum.sh FOLDER/
find "$1" -name '*.c' -o -name '*.cu' | LC_ALL=C sort | awk '
function add(file,    line, name, folder, names, n, i) {
    if (file in seen) return
    seen[file]
    folder = file
    sub(/[^\/]*$/, "", folder)
    while ((getline line <file) > 0) {
        print line | "sha256sum | cut -c-16"
        if (line ~ /^#include ("|<sagitta\/)/) names[++n] = line
    }
    close(file)
    for (i = 1; i <= n; i++) {
        name = names[i]
        gsub(/^#include .(sagitta\/)?|[">].*/, "", name)
        if (name !~ /\//) name = folder name
        add(name)
        if (sub(/\.h$/, ".c", name)) add(name)
    }
}
{ add($0) }'

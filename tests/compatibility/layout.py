"""Writes a C program that prints the binary layout of the headers in a folder.

Usage: layout.py INCLUDE_FOLDER
"""

import re
import sys
from pathlib import Path

NEVER_GROW = "SgError SgRows SgView SgGpuBatch SgFloats SgInts SgRecords"
BLOCK = re.compile(
    r"^(?:typedef )?(struct|enum) ?(\w*) ?\{(.*?)\} ?(\w*);", re.MULTILINE | re.DOTALL
)


def fields(body):
    for declaration in body.split(";")[:-1]:
        if function := re.search(r"\(\*(\w+)\)", declaration):
            yield function[1]
        else:
            yield from re.findall(r"(\w+)(?:\[\d+\])?\s*(?:,|$)", declaration)


def main():
    top = Path(sys.argv[1])
    headers = sorted([*top.glob("sagitta/*.h"), *top.glob("sagitta/schemas/*.h")])
    print(
        "/* Written by layout.py. It must print the same with the headers of any later release. */"
    )
    print("#include <stdio.h>")
    for header in headers:
        print(f"#include <{header.relative_to(top)}>")
    print('#define VALUE(x) printf("%s %lld\\n", #x, (long long)(x));')
    print("#define FIELD(T, f) VALUE(offsetof(T, f)) VALUE(sizeof(((T *)0)->f))")
    print("int main(void)\n{")
    for name in NEVER_GROW.split():
        print(f"    VALUE(sizeof({name}))")
    for header in headers:
        text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
        for kind, tag, body, name in BLOCK.findall(text):
            if kind == "enum":
                lines = [f"VALUE({value})" for value in re.findall(r"\bSG_\w+", body)]
            else:
                lines = [f"FIELD({name or tag}, {field})" for field in fields(body)]
            print("".join(f"    {line}\n" for line in lines), end="")
    print("}")


main()

"""Joins the package's HTML, CSS and JavaScript with the data, into one page."""

import base64
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

from ._choice import Choice
from ._content import Content, describe


def _script_json(value: Any) -> str:
    """Only a `<` can end a script element or open a comment in it, and JSON can do without."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _import_map() -> dict[str, dict[str, str]]:
    """Carries each NAME.js within the page, as the module "NAME"."""
    imports = {}
    for file in sorted(files(__package__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".js"):
            source = base64.b64encode(file.read_bytes() + f"//# sourceURL={file.name}".encode())
            imports[file.name.removesuffix(".js")] = (
                f"data:text/javascript;base64,{source.decode()}"
            )
    return {"imports": imports}


def render(content: Content, choice: Choice) -> bytes:
    file = content.file
    first = choice.events[0]["conditions"] if choice.events else content.conditions_of(0)
    data = {
        "name": file.path.name,
        "version": file.program_version,
        "chain": file.chain,
        "eventsNote": choice.note,
        "notes": content.notes,
        "conditions": [describe(product, []) for product in content.conditions],
        "conditionBlocks": [vars(block) for block in content.condition_blocks],
        "firstConditions": first,
        "products": [describe(product, content.general) for product in content.products],
        "events": choice.events,
    }
    folder = files(__package__)
    page = Template((folder / "page.html").read_text("utf-8")).substitute(
        title=html.escape(file.path.name),
        style=f"<style>\n{(folder / 'page.css').read_text('utf-8')}</style>",
        imports=_script_json(_import_map()),
        data=_script_json(data),
    )
    return page.encode(errors="replace")  # a file's name need not be UTF-8

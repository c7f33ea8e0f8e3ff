"""The schemas that the installed plugins, and those in SAGITTA_PLUGIN_PATH, read and make."""

from collections.abc import Iterator

from . import _abi
from ._library import c_text, library, text, texts
from ._schema import Schema, from_c


def _port_schemas(plugin: _abi.SgPlugin) -> Iterator[_abi.SgSchema]:
    for address in (plugin.inputs, plugin.outputs):
        while address and (port := _abi.SgPort.from_address(address)).name:
            yield port.schema.contents
            address += plugin.port_size


def installed_schemas() -> dict[str, Schema]:
    """By name, with their optional columns. A user's own outranks an installed one of its name."""
    schemas: dict[str, Schema] = {}
    catalogue = library().sg_catalogue_open()
    try:
        names = [c_text(name) for name in texts(library().sg_catalogue_plugins(catalogue))]
        names.sort(key=lambda name: not library().sg_catalogue_is_users(catalogue, name))
        for name in names:
            plugin = library().sg_catalogue_plugin(catalogue, name, _abi.SgError())
            for schema in _port_schemas(plugin.contents) if plugin else ():
                known = schemas.get(text(schema.name))
                if schema.n_columns > (len(known.columns) if known else 0):
                    wider = from_c(schema)
                    schemas[wider.name] = wider if not known or wider.includes(known) else known
    finally:
        library().sg_catalogue_close(catalogue)
    return schemas

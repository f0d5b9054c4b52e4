"""The public surface, which is what the manual shows. Run this to add to surface.txt.

Whatever a caller must give shares a line with its function, command or message, and each optional
part has a line of its own. So a compatible change only adds lines, and any other removes one.
"""

import dataclasses
import enum
import http.client
import inspect
import json
import re
import sys
from pathlib import Path

import typer

import gazesmith
from gazesmith import cli

RECORD = Path(__file__).with_suffix(".txt")
HEADER = "# What later releases keep working. `python tests/release/surface.py` adds what is new."
# The manual's. Other operators and properties serve the panels, and may change.
OPERATORS = (
    "add_face_tracking",
    "add_event", "add_life", "anonymize", "bake", "check_backend", "copy_diagnostics", "find_eyes",
    "forbid", "forget_box", "import_recording", "make_profile", "pair_box", "remove",
    "remove_event", "remove_eyes", "replace_eyes", "set_up_backend", "test",
)  # fmt: skip
PRIVATE_PROPERTIES = ("version", "seed_mark")
TRACK_FIELDS = (
    "time_s",
    "gaze_deg",
    "columns",
    "made_by",
    "source",
    "notes",
    "origins",
    "seen",
    "events",
)


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines()) - {HEADER}


def current(connection):
    """`connection` leads to a running backend, which describes its own routes."""
    import gazesmith_blender
    from gazesmith_blender import api

    gazesmith_blender.register()
    try:
        return {
            *module_lines("python gazesmith", gazesmith),
            *command_lines("command gazesmith", typer.main.get_command(cli.app)),
            *module_lines("add-on api", api),
            *blender_lines(),
            *http_lines(connection),
        }
    finally:
        gazesmith_blender.unregister()


def module_lines(prefix, module):
    for name in module.__all__:
        member, label = getattr(module, name), f"{prefix}.{name}"
        if name == "Profile":  # its contents are private
            yield from call_lines(f"{label}.save", member.save)
        elif name == "GazeTrack":
            *_, required = call_lines(label, member)
            yield required
            yield from (f"{label}.{each}" for each in fields_of(member) & {*TRACK_FIELDS})
        elif not inspect.isclass(member):
            yield from call_lines(label, member)
        elif issubclass(member, Exception):
            yield f"{label} is an exception"
        else:
            yield from (f"{label}.{each}" for each in fields_of(member))


def fields_of(kind):
    names = {*dir(kind), *(field.name for field in dataclasses.fields(kind))}
    return {name for name in names if not name.startswith("_")}


def call_lines(label, function):
    required = []
    for place, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        by_name = parameter.kind is parameter.KEYWORD_ONLY
        if parameter.default is parameter.empty:
            required.append(f"{parameter.name}=" if by_name else parameter.name)
        else:
            default = "..." if callable(parameter.default) else repr(parameter.default)
            where = "" if by_name else f", in place {place}"
            yield f"{label}(...) takes {parameter.name}={default}{where}"
    yield f"{label}({', '.join(required)})"


def command_lines(label, command):
    if hasattr(command, "commands"):
        for name, subcommand in command.commands.items():
            yield from command_lines(f"{label} {name}", subcommand)
        return
    required = []
    for parameter in command.params:
        is_flag = parameter.param_type_name == "option"
        name = parameter.opts[0] if is_flag else parameter.name.upper()
        kind = parameter.type_descriptor.annotation
        is_choice = isinstance(kind, enum.EnumType)
        kind_name = "str" if is_choice else re.sub(r"[\w.]+\.", "", inspect.formatannotation(kind))
        default = "" if parameter.required else f" = {parameter.default}"
        yield f"{label} {name}: {kind_name}{default}"
        for alias in (*parameter.opts[1:], *parameter.secondary_opts):
            yield f"{label} {name} is also {alias}"
        for choice in kind if is_choice else ():
            yield f"{label} {name} may be {choice.value}"
        if parameter.required:
            required.append(name)
    yield f"{label} (needs {', '.join(required) or 'nothing'})"


def blender_lines():
    import bpy

    for name in OPERATORS:
        label = f"operator gazesmith.{name}"
        yield label
        yield from property_lines(label, getattr(bpy.ops.gazesmith, name).get_rna_type())
    for name in ("gazesmith", "gazesmith_dials"):
        group = bpy.types.Object.bl_rna.properties[name].fixed_type
        yield from property_lines(f"property Object.{name}", group)


def property_lines(label, struct):
    for each in struct.properties:
        if not each.is_runtime or each.identifier in PRIVATE_PROPERTIES:
            continue
        name = f"{label}.{each.identifier}"
        if each.type in ("POINTER", "COLLECTION"):
            yield f"{name}: {each.type.lower()}"
            if each.type == "COLLECTION":
                yield from property_lines(f"{name}[]", each.fixed_type)
            continue
        default = list(each.default_array) if getattr(each, "is_array", False) else each.default
        yield f"{name}: {each.type.lower()} = {default!r}"
        for item in getattr(each, "enum_items", ()):
            # A .blend stores the number, not the name.
            yield f"{name} may be {item.identifier} ({item.value})"


def http_lines(connection):
    link = http.client.HTTPConnection("127.0.0.1", connection.port, timeout=60)
    try:
        headers = {"Authorization": f"Bearer {connection.token}"}
        link.request("GET", "/v1/openapi.json", headers=headers)
        description = json.load(link.getresponse())
    finally:
        link.close()
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            label = f"route {path} {method.upper()}"
            for parameter in route.get("parameters", ()):
                need = "needs" if parameter["required"] else "takes"
                yield f"{label} {need} {parameter['name']} in the {parameter['in']}"
            bodies = {"takes": route.get("requestBody")}
            bodies |= {f"answers {code} with": body for code, body in route["responses"].items()}
            for verb, body in bodies.items():
                if body:
                    schema = body.get("content", {}).get("application/json", {}).get("schema")
                    kind = (yield from schema_lines(schema)) if schema else "nothing"
                    yield f"{label} {verb} {kind}"


def schema_lines(schema):
    """Yields the lines of each message in a schema, and returns the name of its type."""
    if "anyOf" in schema:
        kinds = []
        for each in schema["anyOf"]:
            kinds.append((yield from schema_lines(each)))
        return " or ".join(kinds)
    if "properties" in schema:
        yield f"wire {schema['title']}({', '.join(schema.get('required', ()))})"
        for name, field in schema["properties"].items():
            kind = yield from schema_lines(field)
            yield f"wire {schema['title']}.{name}: {kind}"
        return schema["title"]
    if inner := schema.get("items") or schema.get("additionalProperties"):
        return f"{schema['type']} of {(yield from schema_lines(inner))}"
    return schema["type"]


def main():
    from gazesmith_blender.connection.session import connected, stop

    try:
        with connected(lambda fraction: None) as connection:
            lines = current(connection)
    finally:
        stop()
    before = recorded()
    RECORD.write_text("\n".join([HEADER, *sorted(before | lines), ""]), encoding="utf-8")
    print(f"Added {len(lines - before)} lines to {RECORD}.")
    if gone := sorted(before - lines):
        sys.exit("\n".join(["These are gone or changed, and stay in the list:", *gone]))


if __name__ == "__main__":
    main()

"""Cutting the scene's one animation into named clips, as it is exported.

Blender's exporters make a clip of each action of each object: they would part bones from morph
targets, and leave out constraints. So the clips are played in a row from frame 0, and cut apart.
"""

import json
import struct
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..blend.undo import change, temporary

Json = dict[str, Any]

_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_JSON_AT = 20  # after a .glb's header and its first chunk's


@dataclass(frozen=True)
class Cut:
    name: str
    frames: range
    objects: frozenset[str]  # those that it moves


def cut_glb(path: Path, cuts: Sequence[Cut], fps: float) -> None:
    """Each clip's accessors are windows on the numbers that are there, so none is copied."""
    content = path.read_bytes()
    json_end = _JSON_AT + struct.unpack_from("<I", content, 12)[0]
    tree, binary = json.loads(content[_JSON_AT:json_end]), bytearray(content[json_end + 8 :])
    [whole] = tree["animations"]
    accessors, count = tree["accessors"], cuts[-1].frames.stop
    inputs, outputs = ({each[side] for each in whole["samplers"]} for side in ("input", "output"))
    originals = {index: accessors[index] for index in inputs | outputs}
    free = sorted(originals, reverse=True)

    def add(accessor: Json) -> int:
        index = free.pop() if free else len(accessors)
        accessors[index : index + 1] = [accessor]
        return index

    times_s = (np.arange(count) / fps).astype("<f4")
    tree["bufferViews"].append({"buffer": 0, "byteOffset": len(binary), "byteLength": 4 * count})
    binary += times_s.tobytes()
    tree["buffers"][0]["byteLength"] = len(binary)

    def clock(keys: int) -> int:
        view = {"bufferView": len(tree["bufferViews"]) - 1, "componentType": 5126, "type": "SCALAR"}
        return add(view | {"count": keys, "min": [0], "max": [float(times_s[keys - 1])]})

    tree["animations"], still = [], clock(1)
    for cut in cuts:
        nodes, moving = _nodes_of(tree, cut.objects), clock(len(cut.frames))
        clip: Json = {"name": cut.name, "channels": [], "samplers": []}
        for channel in (each for each in whole["channels"] if each["target"]["node"] in nodes):
            sampler = whole["samplers"][channel["sampler"]]
            keys, output = originals[sampler["input"]]["count"], originals[sampler["output"]]
            # The exporter keeps a key for every frame, unless they are all the same.
            kept, per_key = cut.frames if keys == count else range(1), output["count"] // keys
            skipped = 4 * _WIDTHS[output["type"]] * per_key * kept.start
            window = {
                "byteOffset": output.get("byteOffset", 0) + skipped,
                "count": per_key * len(kept),
            }
            clip["channels"].append(channel | {"sampler": len(clip["samplers"])})
            clip["samplers"].append(
                {"input": moving if keys == count else still, "output": add(output | window)}
            )
        tree["animations"].append(clip)

    text = json.dumps(tree, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN")
    )
    path.write_bytes(
        content[:8] + struct.pack("<I", 12 + len(chunks) + len(binary)) + chunks + binary
    )


def _nodes_of(tree: Json, objects: frozenset[str]) -> set[int]:
    """The objects' nodes, and their bones'."""
    nodes = tree["nodes"]
    bones = {joint for skin in tree.get("skins", ()) for joint in skin["joints"]}
    found = [i for i, node in enumerate(nodes) if node.get("name") in objects and i not in bones]
    for index in found:
        children = nodes[index].get("children", ())
        found += [i for i in children if i in bones or nodes[i].get("name") not in bpy.data.objects]
    return set(found)


def cut_fbx(cuts: Sequence[Cut], undo: ExitStack) -> None:
    """Have the exporter bake a take for each cut, until `undo` unwinds. It has no option for it."""
    from io_scene_fbx import export_fbx_bin as exporter

    def takes(exported: Any) -> tuple[list[Any], set[Any], int, int]:
        stacks: list[Any] = []
        for cut in cuts:
            objects = {o for o in exported.objects if o.is_object and o.bdata.name in cut.objects}
            meshes = {exported.data_meshes[o][1] for o in objects if o in exported.data_meshes}
            shapes = {m: each for m, each in exported.data_deformers_shape.items() if m in meshes}
            own = exported._replace(data_deformers_shape=shapes, data_cameras={})
            source = temporary(bpy.data.actions.new("Take"), undo)  # its ids are made from this
            stack = exporter.fbx_animations_do(
                own, source, cut.frames[0], cut.frames[-1], True, objects, force_keep=True
            )
            stacks.append((*stack[:3], cut.name.encode(), *stack[4:]))
        animated = {
            (element, name)
            for stack in stacks
            for element, (_, curves) in stack[1].items()
            for name in curves
        }
        return stacks, animated, 0, max(len(cut.frames) for cut in cuts) - 1

    change(exporter, "fbx_animations", takes, undo)

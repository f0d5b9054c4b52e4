"""Changes that register their own reversal on an `ExitStack`, which is always called `undo`.

Let the stack unwind to take the changes back, or call `undo.pop_all()` to keep them.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
from bpy.types import ID, Object, Scene

_COLLECTIONS = {
    "ACTION": "actions", "COLLECTION": "collections", "IMAGE": "images", "MATERIAL": "materials",
    "MESH": "meshes", "NODETREE": "node_groups", "OBJECT": "objects",
}  # fmt: skip


def collection_of(data: ID) -> Any:
    """The part of `bpy.data` that holds a data-block."""
    return getattr(bpy.data, _COLLECTIONS[data.id_type])


def temporary(data: ID, undo: ExitStack) -> Any:
    """A new data-block, which is deleted when `undo` unwinds."""
    undo.callback(collection_of(data).remove, data)
    return data


def change(struct: Any, name: str, value: Any, undo: ExitStack) -> None:
    """Set a property until `undo` unwinds."""
    undo.callback(setattr, struct, name, getattr(struct, name))
    setattr(struct, name, value)


@contextmanager
def playing(scene: Scene, objects: Iterable[Object]) -> Iterator[None]:
    """Have these objects evaluated even if they are hidden, and return to the frame afterwards."""
    with ExitStack() as undo:
        undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        for obj in [obj for obj in dict.fromkeys(objects) if not obj.visible_get()]:
            change(obj, "hide_viewport", False, undo)
            if scene.collection not in obj.users_collection:  # its own may be the hidden thing
                scene.collection.objects.link(obj)
                undo.callback(scene.collection.objects.unlink, obj)
        yield

"""Write a .glb or .fbx in which the eyes and the blinks are one clip on the rig's own controls.

The exporters sample constraints, so joints need no bake, and the layer can stay as it is.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from ..blend.objects import require_not_editing, set_parent
from ..blend.undo import change, playing, temporary
from ..core.errors import AddonError, reason_in
from ..eyeballs.store import show_own_irises
from ..layer.store import is_own
from ..protocol.performance import Array
from .correctives import with_strands
from .cuts import Cut, cut_fbx, cut_glb
from .flatten import flatten


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (".glb", ".fbx"):
        raise AddonError(f"Cannot export to {path.name}. End the name in .glb or .fbx.")


def export_scene(
    scene: Scene, path: Path, cuts: Sequence[Cut] = (), eyes: Sequence[Array] = ()
) -> None:
    """With `cuts`, each of those is a clip, in place of the whole. For `eyes`, see `flatten`."""
    check_format(path)
    write = _write_glb if path.suffix.lower() == ".glb" else _write_fbx
    objects = _exported(scene)
    for obj in objects:
        require_not_editing(obj)
    try:
        with ExitStack() as undo:
            undo.enter_context(playing(scene, objects))
            show_own_irises([obj for obj in objects if obj.library], undo)  # these get no stand-in
            objects = with_strands(objects, scene, undo)
            flatten(objects, scene, eyes, undo, gltf=write is _write_glb)
            collection = temporary(bpy.data.collections.new(scene.name), undo)
            for obj in objects:
                collection.objects.link(obj)
                if write is _write_fbx and _shares_skin(obj):
                    change(obj, "data", temporary(obj.data.copy(), undo), undo)
                if write is _write_fbx and _moves_on_armature(obj):
                    collection.objects.link(_insert_socket(obj, scene, undo))
            if cuts and write is _write_fbx:
                cut_fbx(cuts, undo)
            write(path, collection)
            if cuts and write is _write_glb:
                cut_glb(path, cuts, scene.render.fps / scene.render.fps_base)
    except RuntimeError as error:
        reason = reason_in(error, otherwise="it gave no reason")
        raise AddonError(f"Blender could not export {path.name}: {reason}.") from error


def _exported(scene: Scene) -> list[Object]:
    """What a render would show, and the parents and armatures that pose it."""

    def rendered(collection: Collection) -> list[Object]:
        inner = [
            o for child in collection.children if not child.hide_render for o in rendered(child)
        ]
        return [obj for obj in collection.objects if not obj.hide_render] + inner

    in_view_layer = set(bpy.context.view_layer.objects)
    objects = [
        obj for obj in rendered(scene.collection) if obj in in_view_layer and not is_own(obj)
    ]
    for obj in objects:  # the list grows as it is read
        rigs = [modifier.object for modifier in obj.modifiers if modifier.type == "ARMATURE"]
        objects += [needed for needed in (obj.parent, *rigs) if needed and needed not in objects]
    return list(dict.fromkeys(objects))


def _shares_skin(obj: Object) -> bool:
    """An FBX keeps the skin with the mesh, so linked duplicates would all follow one armature."""
    skinned = obj.type == "MESH" and any(each.type == "ARMATURE" for each in obj.modifiers)
    return bool(skinned and obj.data.users > 1 and not obj.library)


def _moves_on_armature(obj: Object) -> bool:
    on_armature = obj.type == "MESH" and obj.parent and obj.parent.type == "ARMATURE"
    return bool(on_armature and (obj.constraints or obj.animation_data)) and not any(
        modifier.type == "ARMATURE" for modifier in obj.modifiers
    )


def _insert_socket(obj: Object, scene: Scene, undo: ExitStack) -> Object:
    """Put an Empty between a mesh and its armature, or Blender's FBX importers drop its keys."""
    socket = temporary(bpy.data.objects.new(f"{obj.name} socket", None), undo)
    scene.collection.objects.link(socket)
    inverse = obj.matrix_parent_inverse.copy()
    set_parent(socket, obj.parent, obj, Matrix())
    undo.callback(set_parent, obj, obj.parent, socket, inverse)
    obj.parent, obj.parent_type, obj.parent_bone = socket, "OBJECT", ""
    obj.matrix_parent_inverse = inverse
    return socket


def _write_glb(path: Path, collection: Collection) -> None:
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        collection=collection.name,
        use_active_scene=True,
        export_format="GLB",
        export_animation_mode="SCENE",
        export_anim_scene_split_object=False,
        export_all_influences=True,
    )


def _write_fbx(path: Path, collection: Collection) -> None:
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        collection=collection.name,
        use_mesh_modifiers=False,  # applying them would drop the shape keys
        add_leaf_bones=False,
        path_mode="COPY",
        embed_textures=True,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0.0,
    )

"""What fitted eyes leave in a .blend, and taking it out again.

Each thing is marked where it lies, with plain custom properties, and is found through the
character's parts. So a character can be renamed, duplicated or appended, and saved without the
add-on.
"""

import json
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass

import bpy
import numpy as np
from bpy.types import ID, Material, Mesh, Modifier, Object, Scene

from ..blend.arrays import read_ints, write_array
from ..blend.objects import set_parent, setting_at, unnumbered
from ..blend.undo import change, collection_of
from ..core.errors import AddonError
from ..layer.store import FORMAT_VERSION, check_version
from ..rig.find import parts_of
from ..rig.geometry import Indices
from ..rig.model import FITTED, OWN_PREFIX, TRIM

MADE = "gazesmith_made"  # on our materials, images and node groups
FORMER = "gazesmith_former"  # on a material with a new iris: the one that its faces had
HIDDEN = f"{OWN_PREFIX} old eyes"  # a vertex group, and the Mask modifier that hides it
IRISES = "gazesmith_irises"  # on a retextured mesh, as FITTED is on a new eyeball
NO_SLOTS = "gazesmith_no_slots"  # on one that had no material at all
IRIS_UV = f"{OWN_PREFIX} iris"
OLD_SLOTS = ".gazesmith_slots"  # each face's material before it was retextured, plus 1; else 0

# The few render settings that a cornea needs are raised only if too low, and put back.
_BEFORE = "gazesmith_render_settings"
_OR_BLACK = "or the irises would be black."
_LEAST = {
    "eevee.use_raytracing": (True, "EEVEE's Raytracing is now on, for the corneas to refract."),
    "cycles.max_bounces": (2, f"Cycles' total bounces are now 2, {_OR_BLACK}"),
    "cycles.transmission_bounces": (2, f"Cycles' transmission bounces are now 2, {_OR_BLACK}"),
    "cycles.transparent_max_bounces": (
        16,
        "Cycles' transparent bounces are now 16, for the lid trim to show behind lashes.",
    ),
}
_RAISED_BY_0_2_0 = {"cycles.transparent_max_bounces": 4}


@dataclass(frozen=True)
class Fitted:
    """The eyes that a character was given."""

    seed: int
    color: str
    retextured: bool  # it has kept its own eyeballs
    notes: tuple[str, ...]
    made_by: dict[str, str]
    # Release 0.2.0 recorded none of the rest.
    age: float | None = None
    redness: float | None = None
    wetness: float | None = None
    trim: tuple[str, ...] = ()  # which of "lid shadow", "caruncle" and "tear line" are ours

    @property
    def summary(self) -> str:
        colour = "a photo's colouring in the" if self.color.startswith("rings:") else self.color
        return f"{colour} {'irises' if self.retextured else 'eyes'}, seed {self.seed}"


def to_json(fitted: Fitted) -> str:
    uid = uuid.uuid4().hex[:12]  # so that a layer can tell one fitting from the next
    return json.dumps({"version": FORMAT_VERSION, "uid": uid, **asdict(fitted)})


def fitted_to(character: Object) -> Fitted | None:
    texts = [part.get(FITTED) or part.data.get(IRISES) for part in _meshes(character)]
    if (text := next(filter(None, texts), None)) is None:
        return None
    try:
        stored = json.loads(text)
        check_version(stored.pop("version"))
        del stored["uid"]
        return Fitted(**stored | {name: tuple(stored.get(name, ())) for name in ("notes", "trim")})
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise AddonError(
            f'The record of the eyes of "{character.name}" is damaged. Delete the custom '
            f"property {FITTED} or {IRISES} with the eyeballs that have it, then remove the eyes."
        ) from error


def has_traces(character: Object) -> bool:
    """Also true if the new eyeballs were deleted by hand, and the old ones are still hidden."""
    return any(map(_is_changed, _meshes(character)))


def check_removable(character: Object) -> None:
    fitted_to(character)
    for part in filter(_is_changed, _meshes(character)):
        require_local(part)


def require_local(part: Object) -> None:
    if any(each.library or each.override_library for each in (part, part.data)):
        raise AddonError(
            f'"{part.name}" comes from a library, and eyes belong with the model. '
            "Change them in the library's own file, or make the object and its mesh local."
        )
    if part.mode in ("EDIT", "SCULPT"):
        raise AddonError(f'"{part.name}" is being edited. Go to Object Mode, then try again.')


def check_maskable(part: Object) -> None:
    """Hiding vertices would undo the binding of any mesh that rides on this one."""
    for obj in bpy.context.scene.objects:
        for modifier in obj.modifiers:
            if modifier.type == "SURFACE_DEFORM" and modifier.target == part:
                raise AddonError(
                    f'"{obj.name}" is bound to "{part.name}" by Surface Deform, which hiding the '
                    "old eyeballs would break. Separate them from that mesh and bind it again, "
                    "or replace only the irises."
                )


def hide(part: Object, vertices: Indices) -> None:
    """A mask goes last in the stack, where it disturbs no modifier that counts vertices."""
    active = part.vertex_groups.active_index
    group = part.vertex_groups.get(HIDDEN) or part.vertex_groups.new(name=HIDDEN)
    group.add(vertices.tolist(), 1.0, "REPLACE")
    group.lock_weight = True  # or Normalize All would share it with the bones
    part.vertex_groups.active_index = max(active, 0)
    if HIDDEN not in part.modifiers:
        mask = part.modifiers.new(HIDDEN, "MASK")
        mask.vertex_group, mask.invert_vertex_group, mask.threshold = group.name, True, 0.5


@contextmanager
def set_aside(character: Object) -> Iterator[None]:
    """Show the character's own eyes for a while."""
    parts = _meshes(character)
    with ExitStack() as undo:
        for mask in filter(None, map(_mask_of, parts)):
            change(mask, "show_viewport", False, undo)
        show_own_irises(parts, undo)
        yield


def show_own_irises(objects: Iterable[Object], undo: ExitStack) -> None:
    """Give retextured faces their former materials, until `undo` unwinds."""
    for mesh in {obj.data for obj in objects if obj.type == "MESH"}:
        if OLD_SLOTS in mesh.attributes:
            undo.callback(set_slots, mesh, slots_of(mesh))
            set_slots(mesh, own_slots(mesh))


def eyeballs_of(character: Object) -> list[Object]:
    return [part for part in _meshes(character) if FITTED in part]


def clear(character: Object, keep: Collection[Object] = ()) -> None:
    """Delete our eyeballs, trim and irises, and show the character's own."""
    parts = [part for part in _meshes(character) if part not in keep]
    for part in parts:
        if mask := _mask_of(part):
            part.modifiers.remove(mask)
    for part in parts:
        # The group is the mesh's, and a duplicate of the character may still need it.
        sharers = [obj for obj in bpy.data.objects if obj.data == part.data]
        if HIDDEN in part.vertex_groups and not any(map(_mask_of, sharers)):
            active = part.vertex_groups.active_index
            part.vertex_groups.remove(part.vertex_groups[HIDDEN])
            part.vertex_groups.active_index = min(active, len(part.vertex_groups) - 1)
        if IRISES in part.data:
            _clear_irises(part)
    for made in [part for part in parts if FITTED in part or TRIM in part]:
        _delete(made)


def tidy_names(made: list[ID]) -> None:
    """Drop the numbers that Blender added while earlier eyes held the names, if they are free."""
    trees = [each.node_tree for each in made if isinstance(each, Material)]
    images = [getattr(node, "image", None) for tree in trees for node in tree.nodes]
    for each in (*made, *(image for image in images if image and MADE in image)):
        if (plain := unnumbered(each.name)) not in collection_of(each):
            each.name = plain


def set_up_rendering(scene: Scene, undo: ExitStack) -> list[str]:
    """Returns a sentence for each setting that differs from what the user had."""
    before = _before(scene)
    for path, (least, _) in _LEAST.items():
        settings, name = setting_at(scene, path)
        if settings and getattr(settings, name) < least:
            if getattr(settings, name) != _RAISED_BY_0_2_0.get(path) or path not in before:
                before[path] = getattr(settings, name)
            change(settings, name, least, undo)
    if before:
        scene[_BEFORE] = json.dumps({"version": FORMAT_VERSION, "settings": before})
    return [note for path, (_, note) in _LEAST.items() if path in before]


def restore_rendering(scene: Scene) -> None:
    """Once no fitted eyeball is left, put back each setting that the user has not since changed."""
    if _BEFORE not in scene or any(FITTED in obj for obj in scene.objects):
        return
    before = _before(scene)
    for path, (least, _) in _LEAST.items():
        settings, name = setting_at(scene, path)
        ours = least, _RAISED_BY_0_2_0.get(path)
        if path in before and settings and getattr(settings, name) in ours:
            setattr(settings, name, before[path])
    del scene[_BEFORE]


def slots_of(mesh: Mesh) -> Indices:
    return read_ints(mesh.polygons, "material_index")


def set_slots(mesh: Mesh, slots: Indices) -> None:
    write_array(mesh.polygons, "material_index", slots)
    mesh.update()


def own_slots(mesh: Mesh) -> Indices:
    """Each face's material, were it not retextured. Puts back a slot that was deleted as unused."""
    slots = slots_of(mesh)
    if OLD_SLOTS not in mesh.attributes:
        return slots
    old = read_ints(mesh.attributes[OLD_SLOTS].data, "value")
    own = np.where(old > 0, old - 1, slots)
    # Blender renumbers the faces when slots are moved or deleted, but not our record of them.
    for slot, ours in enumerate(list(mesh.materials)):
        if ours and (former := ours.get(FORMER)):
            if former not in list(mesh.materials):
                mesh.materials.append(former)
            places = [index for index, each in enumerate(mesh.materials) if each == former]
            own[(slots == slot) & ~np.isin(own, places)] = places[0]
    return own


def _before(scene: Scene) -> dict[str, int]:
    return json.loads(scene[_BEFORE])["settings"] if _BEFORE in scene else {}


def _meshes(character: Object) -> list[Object]:
    return [part for part in parts_of(character) if part.type == "MESH"]


def _is_changed(part: Object) -> bool:
    return bool(FITTED in part or TRIM in part or IRISES in part.data or _mask_of(part))


def _mask_of(part: Object) -> Modifier | None:
    return next((m for m in part.modifiers if m.type == "MASK" and m.vertex_group == HIDDEN), None)


def _clear_irises(part: Object) -> None:
    mesh = part.data
    if OLD_SLOTS in mesh.attributes:
        set_slots(mesh, own_slots(mesh))
        mesh.attributes.remove(mesh.attributes[OLD_SLOTS])
    if IRIS_UV in mesh.uv_layers:
        mesh.uv_layers.remove(mesh.uv_layers[IRIS_UV])
    ours = [index for index, each in enumerate(mesh.materials) if each and MADE in each]
    _delete_materials([mesh.materials.pop(index=index) for index in reversed(ours)])
    if mesh.pop(NO_SLOTS, False) and not any(mesh.materials):
        mesh.materials.clear()
    del mesh[IRISES]


def _delete(made: Object) -> None:
    mesh = made.data
    for child in made.children:  # or what the animator hung on it would drop to the origin
        inverse = made.matrix_parent_inverse @ made.matrix_basis @ child.matrix_parent_inverse
        set_parent(child, made.parent, made, inverse)
    trees = {getattr(modifier, "node_group", None) for modifier in made.modifiers}
    bpy.data.objects.remove(made)
    for tree in [each for each in trees if each and MADE in each and each.users == 0]:
        bpy.data.node_groups.remove(tree)
    if mesh.users == 0:
        materials = list(mesh.materials)
        bpy.data.meshes.remove(mesh)
        _delete_materials(materials)


def _delete_materials(materials: Iterable[Material | None]) -> None:
    for material in {each for each in materials if each and MADE in each and each.users == 0}:
        images = {getattr(node, "image", None) for node in material.node_tree.nodes}
        bpy.data.materials.remove(material)
        for image in images:
            if image and MADE in image and image.users == 0:
                bpy.data.images.remove(image)

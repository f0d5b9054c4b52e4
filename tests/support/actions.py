"""Actions, kept in the ways that riggers keep them, and the clips of an imported file."""

import bpy

from gazesmith_blender.blend.curves import SLOTTED, curve_for


def act(owner, action, curves, kept, track=None):
    """Key {(path, index): {frame: value}} in an action, or in a new one of that name.

    kept: "active", "stashed", in an NLA "track", or "loose" with only a fake user.
    """
    action = bpy.data.actions.new(action) if isinstance(action, str) else action
    animation = owner.animation_data_create()
    active, animation.action = animation.action, action
    for (path, index), keys in curves.items():
        for frame, value in keys.items():
            curve_for(owner, path, index).keyframe_points.insert(frame, value)
    if kept in ("stashed", "track"):
        row = animation.nla_tracks.new()
        row.name = "[Action Stash]" if kept == "stashed" else track or action.name
        row.strips.new(action.name, 200, action)
        row.mute = kept == "stashed"
    if kept != "active":
        action.use_fake_user, animation.action = kept == "loose", active
    return action


def play_imported(name):
    """Make a clip the only thing that plays, as either importer left it. Returns its frames."""
    spans = []
    for owner in (*bpy.data.objects, *bpy.data.shape_keys):
        if animation := owner.animation_data:
            tracks = [track for track in animation.nla_tracks if track.name == name]
            takes = [a for a in bpy.data.actions if a.name.split("|")[:2] == [owner.name, name]]
            animation.use_nla = False
            animation.action = tracks[0].strips[0].action if tracks else next(iter(takes), None)
            if animation.action:
                spans.append(animation.action.frame_range)
                if SLOTTED:
                    slots = [track.strips[0].action_slot for track in tracks]
                    animation.action_slot = (slots or animation.action.slots)[0]
    return range(round(min(s[0] for s in spans)), round(max(s[1] for s in spans)) + 1)

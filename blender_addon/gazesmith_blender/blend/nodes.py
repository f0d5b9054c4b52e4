"""Shader and Geometry Nodes, written as nested calls."""

from typing import Any

import bpy
from bpy.types import Material, Node, NodesModifier, NodeSocket, NodeTree

_COLUMN_PX, _ROW_PX = 300, 260


class Nodes:
    """Adds nodes to a material or a tree, below any that it has."""

    def __init__(self, owner: Material | NodeTree) -> None:
        if not isinstance(owner, NodeTree) and owner.node_tree is None:  # before Blender 5
            owner.use_nodes = True
        self.tree = owner if isinstance(owner, NodeTree) else owner.node_tree
        self._top = min((node.location.y for node in self.tree.nodes), default=0) - 2 * _ROW_PX
        self._columns: dict[Node, int] = {}

    def __call__(self, kind: str, inputs: dict[str | int, Any] | None = None, **set_: Any) -> Node:
        """An input is a value, a socket, or a node that stands for its first output.

        A shader node's `kind` goes without its "ShaderNode".
        """
        node = self.tree.nodes.new(kind if "Node" in kind else f"ShaderNode{kind}")
        for setting, value in set_.items():
            setattr(node, setting, value)
        column = 0
        for name, source in (inputs or {}).items():
            source = source.outputs[0] if isinstance(source, Node) else source
            if isinstance(source, NodeSocket):
                self.tree.links.new(source, node.inputs[name])
                column = max(column, self._columns.get(source.node, 0) + 1)
            else:
                node.inputs[name].default_value = source
        row = list(self._columns.values()).count(column)
        self._columns[node] = column
        node.location = (_COLUMN_PX * column, self._top - _ROW_PX * row)
        return node

    def mix(self, factor: Any, first: Any, second: Any) -> Node:
        return self("MixShader", {0: factor, 1: first, 2: second})

    def rising(self, uv: Any, start: float, end: float) -> Node:
        """0 within `start` of the middle of a map, and 1 beyond `end`."""
        away = self("VectorMath", {0: uv, 1: (0.5, 0.5, 0)}, operation="DISTANCE").outputs["Value"]
        return self("MapRange", {0: away, 1: start, 2: end}, interpolation_type="SMOOTHSTEP")


def set_input(modifier: NodesModifier, name: str, value: Any) -> None:
    identifier = modifier.node_group.interface.items_tree[name].identifier
    if bpy.app.version < (5, 2):
        modifier[identifier] = value
    else:
        getattr(modifier.properties.inputs, identifier).value = value

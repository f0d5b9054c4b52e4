"""Choosing a renderer, and the default one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gazesmith.dataset.config import Config
from gazesmith.dataset.setups import Renderer, Rendering, Setup
from gazesmith_eye.face.features import Face
from gazesmith_eye.face.lighting import Lighting
from gazesmith_eye.face.render import MADE_BY, render
from gazesmith_eye.face.sight import Sight, look_at


@dataclass(frozen=True)
class Tracer:
    def made_by(self) -> dict[str, str]:
        return {"renderer": MADE_BY}

    def render(self, setups: Sequence[Setup]) -> Iterator[Rendering]:
        for setup in setups:
            sight, lighting = sight_of(setup), Lighting(setup.lights, setup.ambient)
            yield Rendering(render(sight, lighting, setup.colour), sight.labels)


def choose_renderer(config: Config, blender: Path | None = None) -> Renderer:
    if config.renderer == "cycles":
        from gazesmith.dataset.cycles import Cycles

        return Cycles(config.samples, blender)
    if config.renderer == "controleye":
        from gazesmith.dataset.controleye import ControlEye

        return ControlEye()
    return Tracer()


def sight_of(setup: Setup) -> Sight:
    face = Face.draw(setup.person, setup.anatomy.side)
    return look_at(face, setup.anatomy, setup.pose, setup.camera)

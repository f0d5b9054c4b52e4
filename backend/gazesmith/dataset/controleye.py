"""The ControlEye renderer: the tracer's picture with ControlEye's iris, made a photograph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gazesmith.controleye.frames import photograph
from gazesmith.core.device import one_torch_thread
from gazesmith.dataset.renderers import Rendering, Setup, visibility_of
from gazesmith.privacy.eyeball import draw_albedo
from gazesmith.privacy.stranger import Stranger
from gazesmith_eye.face.render import render
from gazesmith_eye.face.visibility import Lighting

_DEVICE = "cpu"  # so that a person is the same on every worker


@dataclass(frozen=True)
class ControlEyeRenderer:
    def made_by(self) -> dict[str, str]:
        return {"renderer": "controleye-2"} | Stranger(0, device=_DEVICE).made_by

    def render(self, setups: Sequence[Setup]) -> Iterator[Rendering]:
        for setup in setups:
            visible, lighting = visibility_of(setup), Lighting(setup.lights, setup.ambient)
            with one_torch_thread():
                albedo = draw_albedo(setup.person, setup.anatomy.side, setup.colour, _DEVICE)
                light = photograph(
                    render(visible, lighting, setup.colour, albedo), visible, _DEVICE
                )
            yield Rendering(light, visible.labels)

"""The ControlEye renderer: the tracer's picture with ControlEye's iris, made a photograph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gazesmith.controleye.frames import photograph
from gazesmith.core.device import one_torch_thread
from gazesmith.dataset.renderers import Rendering, Setup, visibility_of
from gazesmith.privacy.eyeball import draw_albedo
from gazesmith.privacy.stranger import Stranger
from gazesmith_eye.face.render import render

_DEVICE = "cpu"  # so that a person is the same on every worker


@dataclass(frozen=True)
class ControlEyeRenderer:
    def made_by(self) -> dict[str, str]:
        return {"renderer": "controleye-2"} | Stranger(0, device=_DEVICE).made_by

    def render(self, setups: Sequence[Setup]) -> Iterator[Rendering]:
        for setup in setups:
            visible = visibility_of(setup)
            with one_torch_thread():
                albedo = draw_albedo(setup.person, setup.anatomy.side, setup.colour, _DEVICE)
                light = render(visible, setup.lighting, setup.colour, setup.albedo(albedo))
                light = photograph(light, visible, _DEVICE)
            yield Rendering(light, visible)

"""Each session's sensor, drawn from the config's spans."""

from gazesmith.dataset.config import Config
from gazesmith.dataset.items import Item
from gazesmith.dataset.moments import keyed, within
from gazesmith.media import sensor
from gazesmith.media.pictures import Picture
from gazesmith_eye.fields import Field


def record(config: Config, item: Item, light: Field) -> Picture:
    """(H, W), or (H, W, 3) in RGB."""
    random = keyed(config.seed, "sensor", item.session)
    drawn = sensor.Sensor(
        **{name: within(random, span) for name, span in vars(config.sensor).items()}  # type: ignore[arg-type]
    )
    return sensor.record(drawn, light, keyed(config.seed, "noise", item.index))

"""`gazesmith dataset`: share out the missing shards, then write the tables and the card."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from gazesmith.core.errors import GazesmithError
from gazesmith.core.version import __version__
from gazesmith.dataset.card import write_card
from gazesmith.dataset.config import Config
from gazesmith.dataset.exposure import expose
from gazesmith.dataset.folder import Folder, Shard
from gazesmith.dataset.items import Item, plan_item
from gazesmith.dataset.labels import describe
from gazesmith.dataset.renderers import Cycles, Renderer, Tracer
from gazesmith.dataset.sensor import mask_of, record
from gazesmith.farm import Farm, run_tasks, stop_if_abandoned
from gazesmith.media.pictures import Picture
from gazesmith_blender.core.files import check_output_folder, claim_folder
from gazesmith_eye.errors import EyeError
from gazesmith_eye.png import encode_png
from gazesmith_eye.scanlines import Labels

MAX_ITEMS = 10_000_000

_MOST_ITEMS = 50
# In one shard. Cycles takes so long that an ordinary picture is a task by itself.
_MOST_PIXELS = {"tracer": 16_000_000, "controleye": 16_000_000, "cycles": 100_000}


def make_dataset(
    config: Config,
    count: int,
    output: Path,
    farm: Farm,
    blender: Path | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
    report: Callable[[str], None] = lambda line: None,
    overwrite: bool = False,
) -> int:
    """Bring `output` up to `count` items, and return how many had to be made."""
    if not 1 <= count <= MAX_ITEMS:
        raise GazesmithError(f"-n is {count:,}. Give a number from 1 to {MAX_ITEMS:,}.")
    check_output_folder(output)
    renderer, size = choose_renderer(config, blender), shard_size(config)
    folder = Folder(output, config, made_by(config, renderer), report)
    shards = [range(start, min(start + size, count)) for start in range(0, count, size)]
    with claim_folder(output):
        folder.open(count, overwrite)
        missing = [indices for indices in shards if not folder.holds(indices)]
        made, wanted = 0, sum(map(len, missing))
        if missing:  # or no cluster need be reached
            task = partial(make_shard, config, renderer)
            with closing(run_tasks(task, missing, farm)) as results:
                for finished in results:
                    folder.add(finished.task, finished.result())
                    made += len(finished.task)
                    progress(made / wanted)
        folder.gather(shards)
        write_card(folder, count, lambda index: folder.row(shards[index // size], index))
        folder.declare(count)
    return made


def choose_renderer(config: Config, blender: Path | None = None) -> Renderer:
    if config.renderer == "cycles":
        return Cycles(config.samples, blender)
    if config.renderer == "controleye":
        from gazesmith.dataset.controleye import ControlEyeRenderer  # PyTorch loads

        return ControlEyeRenderer()
    return Tracer()


def shard_size(config: Config) -> int:
    """Whole sessions where they fit, since a person takes as long to draw as six pictures."""
    width, height = config.camera.size_px
    most = max(min(_MOST_ITEMS, _MOST_PIXELS[config.renderer] // (width * height)), 1)
    session = config.items_per_session
    return most if session > most else session * max(most // 2 // session, 1)


@cache
def made_by(config: Config, renderer: Renderer) -> dict[str, str]:
    makers = {"gazesmith": __version__} | renderer.made_by()
    if config.sequences is None:
        return makers
    from gazesmith.dataset.sequences import motion_made_by

    return makers | motion_made_by()


def make_items(
    config: Config, renderer: Renderer, indices: Iterable[int]
) -> Iterator[tuple[Item, Picture, Labels]]:
    """Each item is planned, rendered and recorded by the sensor. It comes with its mask."""
    try:
        items = [plan_item(config, index) for index in indices]
        for item, exposure in zip(items, expose(config, renderer, items), strict=True):
            picture = record(config, item, exposure.light, exposure.defocus_px)
            yield item, picture, mask_of(config, item, exposure.labels)
    except EyeError as error:
        raise GazesmithError(f"{error} Change the config's camera, lights or slippage.") from error


def make_shard(config: Config, renderer: Renderer, indices: range) -> Shard:
    """A worker's task: the items' files, and their labels."""
    shard = Shard({}, [], [], made_by(config, renderer))
    for item, picture, mask in make_items(config, renderer, indices):
        stop_if_abandoned()
        row = describe(config, item, mask)
        shard.files[row["file_name"]] = encode_png(picture, noisy=True)
        shard.files[row["mask_file_name"]] = encode_png(mask)
        shard.rows.append(json.dumps(row, separators=(",", ":")) + "\n")
        shard.events.append(_events(config, item))
    return shard


def _events(config: Config, item: Item) -> str:
    """A session's events all go with its first item."""
    if config.sequences is None or item.index % config.items_per_session:
        return ""
    from gazesmith.dataset.sequences import move

    events = move(config, item.session, item.setup.person).events(config.sequences.seconds)
    return "".join(
        f"{item.session},{kind},{start_s:.3f},{end_s:.3f},{amplitude_deg:.3f}\n"
        for kind, start_s, end_s, amplitude_deg in events
    )

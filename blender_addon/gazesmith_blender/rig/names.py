"""What riggers call things. A name only suggests a control; probing decides."""

import re
import unicodedata
from functools import lru_cache

from .model import OWN_PREFIX

_LID = re.compile(r"eyelid|\blids?\b|blink|orbicularis|まぶた|瞼")
_EYE = re.compile(r"\b[lr]?eye(?:s|ball|balls)?\b|(?:left|right)eye|\b(?:auge|oeil|ojo)\b|目|眼")
_NEAR_EYE = re.compile(r"brow|lash|glass|socket|眉")
_HEAD = re.compile(r"\bhead\b|^頭$")
_NECK = re.compile(r"\b(neck|hals|cou|cuello)\b|^首\d?$")
_SHOULDER = re.compile(r"clavic|shoulder|collar|\barm\b|肩")
_MECHANISM = re.compile(r"(MCH|ORG|DEF|VIS)[-_]")
_LEFT = re.compile(r"\bl\b|left|\bleye|左")
_RIGHT = re.compile(r"\br\b|right|\breye|右")
_TRIMMING = re.compile(r"(eye ?)?lash(es)?|tear ?(line)?|まつ[毛げ]")
_WINK = r"wink|ウ[ィイ]ンク"
# The first that matches wins. "au" numbers are the action units of FACS.
_KEY_ROLES = {
    "pupil": re.compile(
        r"pupil|瞳[小大縮拡孔]|(eye|iris).*(dilat|constrict|contract)|\b(dilat|constrict)"
        r"|iris.*(small|large|shrink)"
    ),
    "blink": re.compile(
        rf"blink|{_WINK}|(eye|lid).*(clos|shut)|(clos|shut).*(eye|lid)|\bau ?4[356]\b"
        r"|まばたき|瞬き|[目眼]を?閉|[眨闭閉]眼|깜[빡박]|blinzel|parpade|\bclign"
    ),
    "wide": re.compile(
        r"eye.*(wide|open|surprised)|wide eye|eye spread$|lid raise|\bau ?0?5\b|びっくり|見開"
    ),
    "squint": re.compile(
        r"low(er)? ?(eye ?)?lid|lids? low|eye.*squint|^squint|lid tighten|\bau ?0?7\b|下まぶた|下瞼"
    ),
    "look": re.compile(
        r"look|gaze|\b[lr]?eye(s|balls?)? ?(turn |[lr] |left |right )?(up|down|left|right|in|out)\b"
        r"|\beyes (horiz|vert|side)\b|\bau ?6[1-4]\b|^(目|瞳|目線|視線) ?[上下左右]$"
    ),
}


@lru_cache(maxsize=8192)
def _words(name: str) -> str:
    """The name in lower case, with a space wherever it had a separator or a change of case."""
    plain = unicodedata.normalize("NFKC", name)  # Japanese rigs mix half and full widths
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z])", " ", plain)
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def is_ours(name: str) -> bool:
    return name.startswith(OWN_PREFIX)


def is_lid(name: str) -> bool:
    return bool(_LID.search(_words(name)))


def is_eye(name: str) -> bool:
    words = _words(name)
    return bool(_EYE.search(words)) and not (_LID.search(words) or _NEAR_EYE.search(words))


def is_head(name: str) -> bool:
    return bool(_HEAD.search(_words(name)))


def is_neck(name: str) -> bool:
    return bool(_NECK.search(_words(name)))


def is_shoulder(name: str) -> bool:
    return bool(_SHOULDER.search(_words(name)))


def is_mechanism(name: str) -> bool:
    """Whether a bone belongs to a generated rig's workings, and is not for animators."""
    return bool(_MECHANISM.match(name))


def side_of(name: str) -> int | None:
    """0 for a name that says left, 1 for right."""
    left, right = (bool(pattern.search(_words(name))) for pattern in (_LEFT, _RIGHT))
    return None if left == right else int(right)


def key_role(name: str) -> str:
    """What a shape key may be for: "blink", "look", "pupil", "wide", "squint", or else ""."""
    words = _words(name)
    if is_ours(name) or re.search("brow|nos(e|tril)", words):
        return ""
    return next((role for role, pattern in _KEY_ROLES.items() if pattern.search(words)), "")


def key_family(name: str) -> str:
    """A key's name without its side and number, which the left and right of one set share."""
    return re.sub(r"\b[lr](?=eye|\b)|left|right|[左右\d]|\s", "", _words(name))


def key_stem(name: str) -> str:
    """A key's name without the mesh's prefix that Maya and Daz add, to match it across meshes."""
    bare = re.split(r"\.|__", name, maxsplit=1)[-1]
    return (bare if key_role(bare) else name).lower()


def is_trimming(name: str) -> bool:
    """Whether a key is named for the lashes or the tear line, which go along with the lids."""
    return bool(_TRIMMING.search(_words(name)))


def key_gist(name: str) -> str:
    """What the key of a face and that of its lashes share, such as "blinkl"."""
    words = _TRIMMING.sub("", _words(name)).replace("left", "l").replace("right", "r")
    return re.sub(r"eyes?|\s", "", words)


def is_iris(name: str) -> bool:
    return bool(re.search(r"iris|pupil|瞳", name, re.IGNORECASE))


def is_wink(name: str) -> bool:
    """Whether a key shuts an eye with some expression, which a plain blink should not have."""
    return bool(re.search(rf"{_WINK}|squeeze|happy|smile|joy", _words(name)))

"""The one exception that the add-on's users are meant to see."""


class AddonError(Exception):
    """Something that the user can put right. The message names the cause and the cure."""


def reason_in(error: RuntimeError, otherwise: str) -> str:
    """The last words of one of Blender's operators, without the traceback around them."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    return lines[-1].removeprefix("Error: ").rstrip(".") if lines else otherwise

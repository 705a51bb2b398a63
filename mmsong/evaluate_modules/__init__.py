"""Our metrics as Hugging Face `evaluate` modules. They are local scripts, so they load offline.

    metric = mmsong.evaluate_modules.load("melody_similarity")
    metric.compute(references=["human.mid"], predictions=[song])

Each script does no arithmetic of its own. `evaluate` needs it to have one import a line.
"""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmsong.errors import MmsongError

if TYPE_CHECKING:
    from evaluate import EvaluationModule

NAMES = ("melody_similarity", "melody_profile", "text_setting", "lyric_form", "round_trip")


def path(name: str) -> str:
    """Return the path that `evaluate.load` takes for one of `NAMES`."""
    if name not in NAMES:
        raise MmsongError(f"there is no evaluate module {name!r}. Use one of {', '.join(NAMES)}.")
    return str(Path(__file__).with_name(f"{name}.py"))


def load(name: str, **options: Any) -> "EvaluationModule":
    """Load one of `NAMES`. The options are those of `evaluate.load`."""
    script = path(name)
    if find_spec("evaluate") is None:
        raise MmsongError("the evaluate package is not installed. Run: pip install evaluate")
    import evaluate

    return evaluate.load(script, **options)

"""An adapter's folder, which is a peft folder with one more file that ties it to its base model.

    adapter_config.json, adapter_model.safetensors   peft's own files, in fp16
    mmsong_adapter.json                              the fields of `Adapter`
    lyrics.model, ...                                assets that replace the base's
    base/                                            a copy of the base; a shipped adapter has only its hash

`modeling.lora` trains, loads and merges the weights.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.generation.hub import SHIPPED, Source

FORMAT_VERSION = 1
FILE = "mmsong_adapter.json"
WEIGHTS = "adapter_model.safetensors"
BASE = "base"

_RELEASED_BASES = {
    "c1b283ab083c3c63d4bd6d6f85e2f1f1ebf4544b7c0c3e2a9b0ceee961ec0a70": ("0.1.0", "ce1bd46"),
    "49aa8e88548383079604ac99622e223f0d7f2503f7507854923c913f4ab58274": ("0.1.0", "ce1bd46"),
}
"""The version and the commit that shipped each released base model, by the SHA-256 of its weights."""


@dataclass(frozen=True)
class Adapter:
    """An adapter's metadata. `head` is `melody` or `lyrics`.

    `config` holds new values for keys of the base's config, and `assets` the files that replace or join the base's.
    """

    head: str
    language: str
    base_sha256: str
    config: dict[str, Any] = field(default_factory=dict)
    assets: dict[str, bytes] = field(default_factory=dict, repr=False)
    folder: Path = Path()

    @classmethod
    def read(cls, source: Source, head: str | None = None) -> Self:
        """Read the adapter in a folder. With `head`, an adapter for the other head is refused."""
        folder = expanded(source)
        try:
            stored = json.loads((folder / FILE).read_bytes())
            if (version := stored["format_version"]) != FORMAT_VERSION:
                raise MmsongError(f"its format version is {version}, which needs a newer mmsong")
            if any(Path(name).name != name for name in stored["assets"]):
                raise MmsongError(f"{FILE} names a file outside the folder")
            assets = {name: (folder / name).read_bytes() for name in stored["assets"]}
            names = {key: str(stored[key]) for key in ("head", "language", "base_sha256")}
            adapter = cls(**names, config=dict(stored["config"]), assets=assets, folder=folder)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise unloadable(folder, error) from error
        if head and adapter.head != head:
            raise MmsongError(f"{source}: this adapter is for `mmsong {adapter.head}`. Give one from lora-{head}.")
        return adapter

    def find_base(self, given: Path | None = None) -> Path:
        """Return the folder of the weights that it was trained on: `given`, else its own copy, else a shipped model."""
        own = self.folder / BASE
        for folder in [given] if given else [own, *sorted(SHIPPED.glob(f"{self.head}*"))]:
            if fingerprint(folder) == self.base_sha256:
                return folder
        if given and own.is_dir():
            cure = "Name no model, so that the adapter uses its own copy of them"
        elif release := _RELEASED_BASES.get(self.base_sha256):
            inside = f"mmsong/pretrained/{self.head}"
            cure = (
                f"They shipped with mmsong {release[0]}: in a clone, run `git archive -o base.zip "
                f"{release[1]}:{inside}`, unzip that into a folder, and give that folder as the model"
            )
        else:
            cure = "Give the folder of its base as the model, or train the adapter again"
        raise MmsongError(
            f"{self.folder}: this adapter was trained on other weights (SHA-256 {self.base_sha256[:12]}) than "
            f"those of {given or (own if own.is_dir() else 'the shipped model')}. {cure}."
        )


def fingerprint(folder: Source) -> str:
    """Return the SHA-256 of a model folder's weight files."""
    digest = hashlib.sha256()
    for path in sorted(Path(folder).glob("model*.safetensors")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def unloadable(folder: Path, error: Exception) -> MmsongError:
    """Turn an error from reading an adapter into one that names the cause and the cure."""
    if (folder / "config.json").exists() and not (folder / FILE).exists():
        return MmsongError(f"{folder}: this is a whole model, which needs no merging. Give it as the model.")
    if not folder.is_dir():
        cause = "there is no such folder"
    elif isinstance(error, FileNotFoundError):
        cause = f"it has no {Path(error.filename or WEIGHTS).name}"
    else:
        cause = f"{FILE} lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0].rstrip(".")
    return MmsongError(
        f"{folder}: the adapter cannot be loaded: {cause}. Give the `model` folder of a lora-melody or lora-lyrics run."
    )

"""Finding a model's folder: on disk, in the Hugging Face cache or on the hub, in that order."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from mmsong.downloads import watched
from mmsong.errors import MmsongError
from mmsong.files import expanded

logger = logging.getLogger(__name__)

Source = str | os.PathLike[str]

SHIPPED = Path(__file__).parents[1] / "pretrained"
PINNED_REVISIONS = {
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "ibm-granite/granite-4.0-350m": "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    "google-bert/bert-base-chinese": "8f23c25b06e129b6c986331a13d8d025a92cf0ea",
    "google-bert/bert-base-german-cased": "0b061b4f7ce140d10dce6b6bd8a77da8ec80931b",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
"""The commit of each hub model that shipped weights or published figures depend on. `revision=` overrides it."""


class HubOptions(TypedDict, total=False):
    """The keywords that locate a model, with the meanings that they have in transformers."""

    revision: str | None
    subfolder: str | None
    token: str | bool | None
    cache_dir: Source | None
    local_files_only: bool
    force_download: bool


def find(source: Source, needed: Sequence[str], optional: Sequence[str] = (), **hub: Unpack[HubOptions]) -> Path:
    """Return the local folder of a path or a hub id. `needed` and `optional` are glob patterns of the files to fetch.

    The hub is asked only if the cache lacks a file, or with `force_download`. A mistyped path is not sent to it.
    """
    name, path, subfolder = str(source), expanded(source), hub.get("subfolder") or ""
    if (path / subfolder).is_dir():
        return path / subfolder
    local = not isinstance(source, str) or path.exists() or (path.parent != Path() and path.parent.exists())
    if local or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise MmsongError(f"{Path(name, subfolder)}: there is no such model folder. Give a folder or a hub id.")

    from huggingface_hub import errors, snapshot_download

    options: dict[str, Any] = {key: value for key, value in hub.items() if key != "subfolder"}
    options["revision"] = hub.get("revision") or PINNED_REVISIONS.get(name)
    options["allow_patterns"] = [Path(subfolder, pattern).as_posix() for pattern in (*needed, *optional)]
    options["ignore_patterns"] = [Path(subfolder, "*/*").as_posix()]
    if not hub.get("force_download"):
        with suppress(OSError, ValueError):
            folder = Path(snapshot_download(name, **{**options, "local_files_only": True}), subfolder)
            if all(any(folder.glob(pattern)) for pattern in needed):
                return folder
    logger.info("fetching %s from the Hugging Face hub", name)
    try:
        return Path(watched(name, partial(snapshot_download, name, **options)), subfolder)
    except errors.GatedRepoError as error:
        raise MmsongError(
            f"{name}: this model is gated. Accept its terms at https://huggingface.co/{name}, "
            "and then log in with `hf auth login` or set HF_TOKEN."
        ) from error
    except Exception as error:  # The hub's errors share no base class with those of its HTTP client.
        raise MmsongError(
            f"{name}: there is no such model folder, and it could not be fetched from the Hugging Face hub. Check the "
            "name and the revision, and go online for the first run, with HF_HUB_OFFLINE unset; or point HF_HOME at a "
            "copy of a cache that holds it."
        ) from error

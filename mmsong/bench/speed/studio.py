"""Calls the studio as its page does, within this process."""

import json
from typing import Any

from mmsong.bench.systems import Systems
from mmsong.errors import MmsongError


class Studio:
    """The studio's server on the benchmark's writers. It needs the `studio` extra."""

    def __init__(self, systems: Systems) -> None:
        try:
            from fastapi.testclient import TestClient

            from mmsong.studio.app import create_app
            from mmsong.studio.writing import Writers
        except ImportError as error:
            raise MmsongError('timing the studio needs its packages. In a clone: pip install ".[studio]"') from error
        self.client = TestClient(create_app(Writers(systems.melody, systems.lyrics)), base_url="http://127.0.0.1")

    def call(self, route: str, **body: Any) -> dict[str, Any]:
        """Post to a route, and return its answer or its last event. An engraving gives an empty answer."""
        response = self.client.post(f"/api/{route}", json=body)
        answer = json.loads(response.text.splitlines()[-1]) if "json" in response.headers["content-type"] else {}
        if "error" in answer:
            raise MmsongError(f"the studio refused a timed call: {answer['error']} Leave its part out with rows=.")
        return answer

    def write(self, kind: str, song: dict[str, Any], line: int | None = None, **order: Any) -> dict[str, Any]:
        """Order a take of the whole song or of one line, counted from 1, and return its song."""
        marks = [{"keep": line not in (None, number)} for number in range(1, len(song.get("lines", ())) + 1)]
        return self.call("write", write=kind, song=song, marks=marks, **order)["take"]["song"]

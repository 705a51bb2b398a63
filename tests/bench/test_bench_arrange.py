from dataclasses import replace

from mmsong import Chord
from mmsong.bench import runner
from mmsong.corpora import Record, store


def test_chords_are_scored_by_their_roots_on_each_beat(corpus, tmp_path):
    chords = [Chord("C"), Chord("G7/B", 4 * 1920), Chord("Cm", 6 * 1920)]
    records = [Record("x", str(n), "test", True, replace(x, chords=chords), []) for n, x in enumerate(corpus.test[:3])]
    store.write_rows(tmp_path / "x.parquet", map(store.to_row, records))
    (table,) = runner.run("arrange", [f"data={tmp_path}", f"out={tmp_path / 'out'}"]).tables
    tonic, _, model, human, gain = ({key: cell.value for key, cell in row.cells.items()} for row in table.rows)
    assert (tonic["root"], tonic["changes"], human["root"], human["changes"]) == (0.75, 0, 1, 0.25)
    assert model["changes"] > 0
    assert gain["root"] == model["root"] - 0.75

from mmsong.song.scripts import HAN, KANA, UNSPACED  # noqa: F401

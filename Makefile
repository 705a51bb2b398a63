PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo studio test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[evaluate,japanese,print,speed,studio,voice,dev]"
	touch $@

demo: install
	$(BIN)/mmsong melody examples/lantern.txt --seed 1 --force -o out/lantern.mid -o out/lantern.pdf -o out/lantern.mp3
	$(BIN)/mmsong lyrics examples/tune.mid --seed 1 --force -o out/tune.txt -o out/tune.mid -o out/tune.svg
	@cat out/tune.txt
	$(BIN)/mmsong melody examples/river.txt --seed 1 --backing band --force -o out/river.mid -o out/river.musicxml -o out/river.ass -o out/river.mp3 -o out/river.pdf

studio: install
	$(BIN)/mmsong studio

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

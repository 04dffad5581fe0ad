PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The release that the tests run on. `make demo TORCH=torch` takes the newest instead.
TORCH ?= torch==2.13.0

.PHONY: demo test lint benchmark

demo: $(VENV)/.installed
	$(BIN)/berthdata demo --out demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --editable '.[benchmarks]'
	$(BIN)/python -m benchmarks.rbad_features
	$(BIN)/python -m benchmarks.rbad_dataset
	$(BIN)/python -m benchmarks.rbad_curation
	$(BIN)/python -m benchmarks.rbad_frames
	$(BIN)/python -m benchmarks.lidar_speed
	$(BIN)/python -m benchmarks.lidar_accuracy
	$(BIN)/python -m benchmarks.ais_build
	$(BIN)/python -m benchmarks.ais_cleaning
	$(BIN)/python -m benchmarks.download
	$(BIN)/python -m benchmarks.model_speed
	$(BIN)/python -m benchmarks.pointnet_f1
	$(BIN)/python -m benchmarks.lidar_contact
	$(BIN)/python -m benchmarks.review
	$(BIN)/python -m benchmarks.everything

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet '$(TORCH)'
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

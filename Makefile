PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV := .venv
BIN := $(VENV)/bin

# `make install TORCH=cpu` takes PyTorch's build without CUDA, from its makers' index.
TORCH ?=
TORCH_INDEX ?= https://download.pytorch.org/whl/$(TORCH)

# One more than a small machine's cores, as many tests wait for a server or a clip.
WORKERS ?= 3

# Bytecode is kept, or each process that a test starts would compile torch and transformers again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest

.PHONY: install programs demo test quick lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
ifneq ($(TORCH),)
	$(BIN)/python -m pip install --quiet --no-compile --index-url $(TORCH_INDEX) \
		$$(grep -Eo 'torch(vision)?>=[0-9.,<]+' pyproject.toml)
endif
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[all,dev]"
	touch $@

# ffmpeg, the browsers and LaTeX. `make test` tries once; `make programs` tries again.
programs $(VENV)/.programs: tests/support/programs.py
	mkdir -p $(VENV)
	$(PYTHON) -I tests/support/programs.py $(VENV)/programs
	touch $(VENV)/.programs

demo: install
	$(BIN)/thinslice demo --out demo-output

test: $(VENV)/.programs install
	$(PYTEST) -n $(WORKERS)

quick: install
	$(PYTEST) -n 2 -q -m "not heavy" @tests/quick.txt

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

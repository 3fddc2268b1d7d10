PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
JAX_VENV ?= $(VENV)-jax
# The torch that the tests run on. The package itself pins none. Some Macs have no wheel of this
# one, so off Linux pip chooses.
TORCH ?= $(if $(filter Linux,$(shell uname -s)),torch==2.13.0,torch)

# The tests start hundreds of interpreters, and none should have to compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint test-integrations docs speed

demo: $(VENV)/.core
	$(BIN)/radarjam demo

test: lint
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow'
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto -m bounds

# The long statistical checks.
test-slow: $(VENV)/.test
	$(BIN)/pytest -n auto --dist worksteal -m slow

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/mkdocs build --strict

docs: $(VENV)/.test
	$(BIN)/mkdocs serve

# It rewrites the table in docs/performance.md and its CSV file, so run it on an idle machine.
speed: $(VENV)/.test $(JAX_VENV)/.ready
	$(BIN)/python -m benchmarks.speed --jax-python $(JAX_VENV)/bin/python --publish

$(JAX_VENV)/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet jax gymnax rejax
	touch $@

# RLlib pins the oldest Gymnasium that radarjam supports, so the core tests run on that one here.
test-integrations: $(VENV)-integrations/.ready
	$(VENV)-integrations/bin/pytest -n auto -m 'not slow' tests/envs tests/agents
	$(VENV)-integrations/bin/pytest -o addopts=--import-mode=importlib tests/integrations

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: $(VENV)/.core
	$(BIN)/pip install --quiet '$(TORCH)'
	$(BIN)/pip install --quiet --editable '.[sb3,ray,open-spiel,test]'
	touch $@

# BenchMARL needs an older TorchRL, so the two get a folder that only its test puts on the path. They
# go in without their requirements, since torchvision would replace this torch and training does not
# use it. requirements.txt lists those that it does use.
$(VENV)-integrations/.ready: pyproject.toml tests/integrations/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet '$(TORCH)'
	$(@D)/bin/pip install --quiet '$(TORCH)' --editable '.[sb3,ray,open-spiel,test]' \
		-r tests/integrations/requirements.txt
	$(@D)/bin/pip install --quiet --upgrade --no-deps --target $(@D)/benchmarl \
		benchmarl==1.5.2 'torchrl==0.11.*' 'tensordict==0.11.*'
	touch $@

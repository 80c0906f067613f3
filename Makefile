# make emodb CONFIG=paper ARGS="--corpus DIR" runs one recipe.
PYTHON ?= python$(shell cat .python-version)
CONFIG ?= default
BIN := .venv/bin
RECIPES := $(patsubst recipes/%/run.sh,%,$(wildcard recipes/*/run.sh))

.PHONY: demo setup test lint reproduce benchmark $(RECIPES)

demo: setup
	$(BIN)/pmer synthesise exp/corpora
	recipes/synthetic_speech/run.sh --corpus exp/corpora/synthetic_speech --config $(CONFIG)
	recipes/synthetic_music/run.sh --corpus exp/corpora/synthetic_music --config $(CONFIG)

setup: .venv/.core

test: .venv/.test
	$(BIN)/pytest -n auto

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/shellcheck -x .ci/run recipes/steps.sh recipes/*/run.sh scripts/*.sh

reproduce: setup
	scripts/reproduce.sh $(ARGS)

# A forced BLAS kernel would slow every program unequally.
benchmark: setup
	-for peer in librosa audioflux essentia fastcluster; do $(BIN)/pip install --quiet $$peer; done
	-$(BIN)/pip install --quiet --no-deps speechbrain
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m scripts.benchmark $(ARGS)

$(RECIPES): setup
	recipes/$@/run.sh --config $(CONFIG) $(ARGS)

.venv/.core: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: .venv/.core
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

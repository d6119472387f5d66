BIN := .venv/bin
# uv finds the Python that .python-version names, or fetches it. Where uv is missing, any Python installs it into .uv.
UV ?= $(or $(shell command -v uv),.uv/bin/uv)

DATA ?= data

.PHONY: demo test lint tables

demo: .venv/installed
	$(BIN)/python -m textremoval examples/sign.jpg -o out/sign.jpg

# Many tests start Python anew, and each would compile TensorFlow's modules again if bytecode were not kept.
test: .venv/installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tables: .venv/installed
	$(BIN)/python -m benchmarks.paper_tables --data "$(DATA)" --out docs/tables.md

# From the root folder, since in this one pyenv would insist on the version that uv has yet to fetch.
.uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install -q uv

.venv/created: .python-version | $(filter .uv/bin/uv,$(UV))
	$(UV) venv -q --clear --seed .venv
	touch $@

.venv/installed: .venv/created requirements.txt setup.py
	$(UV) pip install -q --python .venv -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(UV) pip install -q --python .venv -e '.[dev,ui,imagenet,names,ray,litert]'
	touch $@

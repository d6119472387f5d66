PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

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

.venv/installed: requirements.txt setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q --no-compile -e '.[dev,ui,imagenet,ray,litert]'
	touch $@

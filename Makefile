RUN := scripts/in-env
# pytest and mypy must meet the checkout under its package name.
IN_PACKAGE := $(RUN) bash -c 'cd "$$QGIS_PLUGINPATH" && "$$@"' -

export DEM LABELS

.PHONY: demo env test lint bench zip likeness pictures

demo: env
	@$(RUN) python scripts/demo.py

env: .conda/.built

.conda/.built: environment.yml scripts/create-env
	scripts/create-env
	touch $@

test: env
	$(IN_PACKAGE) pytest -c fieldwalker/pyproject.toml $(addprefix fieldwalker/,$(or $(TESTS),test core algorithms)) $(ARGS)

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(IN_PACKAGE) env -u PYTHONPATH mypy --config-file fieldwalker/pyproject.toml -p fieldwalker

.conda/.peers: .conda/.built
	$(RUN) python -m pip install --quiet elapid
	touch $@

bench: .conda/.peers
	$(RUN) python -m fieldwalker.benchmarks $(ONLY)

likeness: env
	$(RUN) python -m fieldwalker.scripts.train_likeness

pictures: env
	$(RUN) python -m fieldwalker.scripts.make_pictures

zip: env
	$(RUN) python scripts/build_zip.py dist

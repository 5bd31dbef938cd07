RUN := scripts/in-env
# pytest and mypy must meet the checkout under its package name.
IN_PACKAGE := $(RUN) bash -c 'cd "$$QGIS_PLUGINPATH" && "$$@"' -

export DEM LABELS

.PHONY: demo env test lint bench zip detector pictures docs translations

demo: env
	@$(RUN) python scripts/demo.py

env:
	@scripts/create-env

test: env
	$(IN_PACKAGE) pytest -c fieldwalker/pyproject.toml $(addprefix fieldwalker/,$(or $(TESTS),test common core algorithms ui)) $(ARGS)

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) bandit -q -r __init__.py plugin.py algorithms common core engine ui
	$(IN_PACKAGE) env -u PYTHONPATH mypy --config-file fieldwalker/pyproject.toml -p fieldwalker

.conda/.peers: | env
	$(RUN) python -m pip install --quiet elapid
	touch $@

bench: .conda/.peers
	$(RUN) python -m fieldwalker.benchmarks $(ONLY)

detector: env
	$(RUN) python -m fieldwalker.scripts.train_detector $(ARGS)

docs: env
	$(RUN) python -m fieldwalker.scripts.make_signatures
	$(RUN) python -m fieldwalker.scripts.make_reference
	$(RUN) python -m fieldwalker.scripts.make_chains

translations: env
	$(RUN) python -m fieldwalker.scripts.translate

pictures: env
	$(RUN) python -m fieldwalker.scripts.make_pictures

zip: env
	$(RUN) python scripts/build_zip.py dist

RUN := scripts/in-env
# mypy must meet the checkout under its package name.
IN_PACKAGE := $(RUN) bash -c 'cd "$$QGIS_PLUGINPATH" && "$$@"' -
# Most tests cannot use a second thread, so each core gets a process. ARGS=-n0 runs them all in one.
PYTEST := FIELDWALKER_THREADS=1 OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses=logical --maxprocesses=4

export DEM LABELS
# Many shells set EMAIL for other uses. Only one given to make is published.
EMAIL :=
REPOSITORY :=

.PHONY: demo env test test-training test-zip test-windows lint bench zip manual detector pictures docs translations

demo: manual
	@$(RUN) python scripts/demo.py

env:
	@scripts/create-env

# The tests of a file share fixtures, so they stay in one process.
test: manual
	$(PYTEST) --dist=loadfile --no-loadscope-reorder -m "not training" $(TESTS) $(ARGS)

test-training: env
	$(PYTEST) --dist=worksteal -m training $(TESTS) $(ARGS)

test-zip: manual
	scripts/test-zip

test-windows: env
	$(RUN) test/windows/run $(ARGS)

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) python -m fieldwalker.benchmarks.page --check
	$(RUN) bandit -q -r __init__.py plugin.py algorithms common core engine ui
	$(IN_PACKAGE) env -u PYTHONPATH mypy --config-file fieldwalker/pyproject.toml -p fieldwalker

.conda/.peers: | env
	$(RUN) python -m pip install --quiet elapid xarray-spatial
	scripts/create-prefix "$$PWD/.conda/whitebox" whitebox_tools
	touch $@

bench: .conda/.peers
	$(RUN) python -m fieldwalker.benchmarks $(ONLY)

detector: env
	$(RUN) python -m fieldwalker.scripts.train_detector .conda/scenes $(ARGS)
	$(RUN) python -m fieldwalker.scripts.make_shape_network

docs: env
	$(RUN) python -m fieldwalker.scripts.make_signatures
	$(RUN) python -m fieldwalker.scripts.make_reference
	$(RUN) python -m fieldwalker.scripts.make_python_reference
	$(RUN) python -m fieldwalker.scripts.make_chains
	$(RUN) python -m fieldwalker.benchmarks.page

.conda/.sphinx: | env
	scripts/create-prefix "$$PWD/.conda/sphinx" "sphinx>=8" myst-parser furo
	touch $@

manual: .conda/.sphinx
	rm -rf manual
	.conda/sphinx/bin/sphinx-build --quiet --fail-on-warning --doctree-dir .conda/doctrees --fresh-env docs manual

translations: env
	$(RUN) python -m fieldwalker.scripts.translate

pictures: env
	$(RUN) python -m fieldwalker.scripts.make_pictures
	$(RUN) python -m fieldwalker.scripts.make_screenshots

zip: manual
	$(RUN) python scripts/build_zip.py dist --repository "$(REPOSITORY)" --email "$(EMAIL)"

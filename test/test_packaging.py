import ast
import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from fieldwalker.common.packages import missing_packages, requirements_of
from fieldwalker.core.version import VERSION
from fieldwalker.scripts import make_python_reference
from fieldwalker.scripts.build_zip import build_zip

from examples import DOCS, examples_in
from helpers import read_vector

ROOT = Path(__file__).absolute().parents[1]

# Each package of the core may use those in earlier rows.
ROWS = [
    ("geo",),
    ("terrain", "learning", "mosaic"),
    ("survey",),
    ("relief", "morphometry"),
    ("reports",),
    ("mounds", "simulation", "sites", "networks", "landcover", "pointclouds"),
    ("detection",),
    ("workflow",),
]


def imports(folder, version=(3, 11)):
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes(), feature_version=version)):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found.add("." * node.level + (node.module or ""))
    return found


def test_the_core_uses_no_qgis_and_only_the_rows_above():
    assert not {name.split(".")[0] for name in imports("core")} & {"qgis", "PyQt5", "PyQt6", "processing", "osgeo"}
    row_of = {package: index for index, row in enumerate(ROWS) for package in row}
    assert set(row_of) == {path.parent.name for path in ROOT.glob("core/*/__init__.py")}
    for package, row in row_of.items():
        used = {name.split(".")[2] for name in imports(f"core/{package}") if name.startswith("fieldwalker.core.")}
        assert all(row_of.get(other, -1) < row for other in used - {package}), package


@pytest.mark.parametrize("folder", ["algorithms", "common", "engine", "ui"])
def test_the_qgis_side_needs_only_python_3_9_and_qgis(folder):
    names = imports(folder, (3, 9))
    outside = {name.split(".")[0] for name in names} - sys.stdlib_module_names - {"", "qgis", "processing"}
    # Only the worker script, which runs in the other process, imports the core.
    assert outside == ({"fieldwalker"} if folder == "engine" else set())
    assert not any(name.lstrip(".").startswith("core") for name in names)


def test_no_test_imports_a_benchmark():
    assert [name for name in imports("test") if name.startswith("fieldwalker.benchmarks")] == []


def test_the_lists_of_packages_are_read_as_toml_reads_them_and_all_are_found():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extra, listed in {None: project["dependencies"], **project["optional-dependencies"]}.items():
        assert requirements_of(extra) == listed and missing_packages(extra) == []


def test_the_versions_agree():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert f"\nversion={version}\n" in (ROOT / "metadata.txt").read_text() and version == VERSION


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    with zipfile.ZipFile(build_zip(tmp_path_factory.mktemp("dist"))) as archive:
        archive.extractall(folder)
    return folder / "fieldwalker"


def without_checkout(**variables):
    paths = [path for path in os.environ["PYTHONPATH"].split(os.pathsep) if path != os.environ["QGIS_PLUGINPATH"]]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | {key: str(value) for key, value in variables.items()}


def test_the_zip_runs_in_qgis_process_under_any_folder_name(unpacked, tmp_path):
    shutil.copytree(unpacked, tmp_path / "plugins" / "Fieldwalker-main")
    environment = without_checkout(QGIS_PLUGINPATH=tmp_path / "plugins", QGIS_CUSTOM_CONFIG_PATH=tmp_path / "profile")
    subprocess.run(["qgis_process", "plugins", "enable", "Fieldwalker-main"], env=environment, capture_output=True)
    values = ["SIZE=300", "COUNT=3", "OUTPUT=dem.tif", "LABELS=labels.gpkg"]
    command = ["qgis_process", "--json", "run", "fieldwalker:samplelandscape", "--", *values]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, check=True)
    assert len(read_vector(json.loads(done.stdout)["results"]["LABELS"])[0]) == 3


@pytest.fixture(scope="module")
def checkout(unpacked, tmp_path_factory):
    """A copy of the source with its tests, in a folder whose name is not the package's."""
    folder = shutil.copytree(unpacked, tmp_path_factory.mktemp("source") / "my check-out")
    shutil.copytree(ROOT / "test", folder / "test", ignore=shutil.ignore_patterns("__pycache__"))
    return folder


@pytest.fixture(scope="module")
def site(checkout, tmp_path_factory):
    """A folder into which pip has installed the library."""
    folder = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", folder, checkout], check=True, capture_output=True)
    return folder


def test_the_wheel_has_every_file_of_the_library_and_no_other_folder(unpacked, site):
    def files_under(package):
        paths = (path for folder in ("common", "core") for path in (package / folder).rglob("*"))
        return {path.relative_to(package) for path in paths if "__pycache__" not in path.parts}

    installed = site / "fieldwalker"
    assert files_under(installed) == files_under(unpacked)
    folders = {path.name for path in installed.iterdir() if path.is_dir()}
    assert folders - {"__pycache__"} == {"common", "core", "i18n", "resources"}


def test_the_tests_of_the_core_need_only_the_library_and_require_all_notices_a_skip(checkout, site):
    """All of them are collected and a few are run, in a Python that cannot import QGIS, GDAL, RVT or Dask."""
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['qgis', 'osgeo', 'osgeo_utils', 'rvt', 'distributed']))\n"
        "import pytest; sys.exit(pytest.main())"
    )
    environment = os.environ | {"PYTHONPATH": str(site), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run_pytest(*arguments):
        command = [sys.executable, "-c", script, "--assert=plain", "-k", "docstrings and common", *arguments]
        return subprocess.run(command, env=environment, cwd=checkout, capture_output=True, text=True)

    done = run_pytest("test/core")
    assert done.returncode == 0 and f"testing {site}" in done.stdout, done.stdout + done.stderr
    done = run_pytest("--require-all", "test/core/test_core_docstrings.py", "test/core/test_cluster.py")
    assert done.returncode == 1 and "forbids these skips: could not import 'distributed'" in done.stdout


def test_pip_installs_a_core_that_runs_the_documented_example_without_qgis(site, tmp_path):
    (example,) = examples_in(DOCS / "scripting.md", "Python without QGIS")
    check = "import sys; assert 'qgis' not in sys.modules and figures.ap > 0.8 and min(len(found), len(mounds)) > 12"
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([sys.executable, "-c", example + check], env=environment, cwd=tmp_path, check=True)


def test_the_python_reference_and_the_stubs_are_up_to_date():
    stale = [path.name for path, text in make_python_reference.files().items() if path.read_text("utf-8") != text]
    assert stale == [], "run make docs"


def test_the_docs_show_only_the_flat_names():
    pages = [ROOT / "README.md", *DOCS.glob("*.md")]
    assert [page.name for page in pages if re.search(r"fieldwalker\.(core|common)\.", page.read_text("utf-8"))] == []


def run_demo(folder, dem="", labels=""):
    variables = {"DEM": str(dem), "LABELS": str(labels)}
    subprocess.run([sys.executable, ROOT / "scripts" / "demo.py"], env=os.environ | variables, cwd=folder, check=True)
    return folder / "demo"


@pytest.mark.training
def test_the_demo_that_trains_a_forest(survey, tmp_path):
    results = run_demo(tmp_path, survey.dem, survey.labels)
    assert len(read_vector(results / "mounds.gpkg")[0]) > 15
    assert "of 24 known sites" in (results / "report.html").read_text("utf-8")


@pytest.mark.training
def test_the_demo_on_generated_ground(tmp_path):
    statuses = list(read_vector(run_demo(tmp_path) / "survey.gpkg", "detections")[1]["status"])
    assert statuses.count("known") > 20 and statuses.count("new") > 8 and (tmp_path / "demo/gazetteer.docx").exists()


def test_the_demo_without_labels(survey, tmp_path):
    results = run_demo(tmp_path, survey.dem)
    assert len(read_vector(results / "survey.gpkg", "detections")[0]) > 15 and (results / "survey.html").exists()


def test_only_the_networks_use_pytorch():
    others = [path.name for path in (ROOT / "core").iterdir() if path.is_dir() and path.name != "networks"]
    assert not {name.split(".")[0] for each in others for name in imports(f"core/{each}")} & {"torch", "torchvision"}


def test_the_zip_meets_the_rules_of_the_plugin_repository(unpacked):
    """Bandit's scan is part of `make lint`."""
    files = [path for path in unpacked.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert sum(path.stat().st_size for path in files) < 25e6 and (unpacked / "LICENSE").exists()
    assert not [
        path for path in files if path.name.startswith(".") or path.suffix in (".so", ".dll", ".exe", ".pyd", ".pyc")
    ]
    assert not [path for path in files if path.read_bytes()[:4] in (b"\x7fELF", b"MZ\x90\x00")]
    metadata = configparser.ConfigParser()
    metadata.read(unpacked / "metadata.txt", encoding="utf-8")
    assert all(
        metadata["general"][key] for key in ("name", "qgisMinimumVersion", "description", "about", "version", "author")
    )
    assert (unpacked / metadata["general"]["icon"]).exists() and (unpacked / "manual" / "first_hour.html").exists()


def test_the_zip_takes_the_addresses_that_the_plugin_repository_requires(tmp_path):
    with zipfile.ZipFile(build_zip(tmp_path, "https://example.org/a%20b/fieldwalker.git", "a@example.org")) as archive:
        metadata = configparser.ConfigParser()
        metadata.read_string(archive.read("fieldwalker/metadata.txt").decode())
    page = "https://example.org/a%20b/fieldwalker"
    found = [metadata["general"][key] for key in ("email", "repository", "tracker", "homepage")]
    assert found == ["a@example.org", page, f"{page}/issues", page]
    with pytest.raises(SystemExit, match="Give both"):
        build_zip(tmp_path, page)

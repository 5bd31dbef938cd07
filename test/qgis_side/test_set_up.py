import base64
import os
import re
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from itertools import pairwise
from types import SimpleNamespace

import psutil
import pytest
from packaging.requirements import Requirement
from qgis.core import QgsNetworkAccessManager, QgsProcessingException, QgsProcessingFeedback, QgsSettings
from qgis.gui import QgsMessageBar
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QApplication, QPushButton

from fieldwalker.common import packages
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.engine import (
    builder,
    commands,
    computer,
    folders,
    installer,
    interpreter,
    pool,
    requirements,
    watching,
)
from fieldwalker.ui.options import OptionsPage
from fieldwalker.ui.set_up import SetUp

from harness import run
from tasks import Task, wait_until

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def profile(tmp_path, monkeypatch):
    """A QGIS profile of its own."""
    folder = tmp_path / "Profil č. 1"
    monkeypatch.setattr(folders, "QgsApplication", SimpleNamespace(qgisSettingsDirPath=lambda: str(folder)))
    yield folder / "fieldwalker"
    for key in (interpreter.SETTING_KEY, interpreter.THREADS_KEY):
        QgsSettings().remove(key)
    pool.stop_engines()


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """A folder of wheels for an engine that needs one tiny package, and is tried by importing it."""
    require("fieldwalker-probe", tmp_path, monkeypatch)
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels" / "fieldwalker_probe-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("fieldwalker_probe.py", "")
        wheel.writestr(
            "fieldwalker_probe-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: fieldwalker-probe\nVersion: 1\n"
        )
        wheel.writestr(
            "fieldwalker_probe-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("fieldwalker_probe-1.dist-info/RECORD", "")
    monkeypatch.setattr(installer, "_try_out", lambda python, _: has_probe(python.path) or pytest.fail("not installed"))
    return tmp_path / "wheels"


def require(package, folder, monkeypatch):
    """Make this the one package that the plugin needs."""
    (folder / "pyproject.toml").write_text(f'dependencies = [\n"{package}",\n]\n')
    monkeypatch.setattr(packages, "_PYPROJECT", folder / "pyproject.toml")


def buttons_of(bar):
    return [button.text() for button in bar.currentItem().findChildren(QPushButton)]


def has_probe(python):
    return subprocess.run([python, "-c", "import fieldwalker_probe"], capture_output=True).returncode == 0


def processes_working_in(folder):
    """The descendants of this process whose command names a folder."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if any(str(folder) in word for word in process.cmdline()):
                found.append(process)
    return found


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_set_up_from_wheels_survives_failure_and_cancel_and_notices_an_update(profile, wheels, tmp_path, monkeypatch):
    python = run("setup", WHEELS=wheels)["OUTPUT"]
    assert has_probe(python) and not has_probe(sys.executable)
    assert interpreter.find_interpreter() == (python, False) and python.startswith(str(profile))

    with pytest.raises(
        QgsProcessingException, match=r"(?s)been changed. The folder of packages lacks.*fieldwalker.probe"
    ):
        run("setup", WHEELS=tmp_path)
    job = Task("setup", WHEELS=wheels)
    # They are pip and its child in the new environment. Suspended, they cannot end by themselves.
    wait_until(lambda: len(processes_working_in(profile)) >= 2)
    installers = processes_working_in(profile)
    try:
        for process in installers:
            process.suspend()
        job.task.cancel()
        assert wait_until(lambda: job.outcome) < 2 and not job.outcome[0]
        wait_until(lambda: all(has_ended(process.pid) for process in installers), seconds=5)
    finally:
        for process in installers:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    assert has_probe(python) and os.listdir(profile) == ["environment"]

    require("fieldwalker-probe>=2", tmp_path, monkeypatch)
    with pytest.raises(QgsProcessingException, match="needs other packages"):
        run("samplelandscape", OUTPUT="TEMPORARY_OUTPUT")
    bar = QgsMessageBar()
    SetUp(bar).offer_if_needed()
    assert bar.currentItem().findChild(QPushButton).text() == "Update"


def test_without_packages_there_is_one_button_and_it_starts_set_up(tmp_path, monkeypatch):
    bar, calls = QgsMessageBar(), []
    set_up = SetUp(bar)
    set_up.offer_if_needed()
    assert bar.currentItem() is None
    require("not_installed", tmp_path, monkeypatch)
    monkeypatch.setattr(
        "fieldwalker.algorithms.setup.setup.install", lambda *given: calls.append(given[:2]) or "python"
    )
    set_up.offer_if_needed()
    assert "downloads about 300 MB" in bar.currentItem().text()
    (button,) = bar.currentItem().findChildren(QPushButton)
    button.click()
    wait_until(lambda: bar.currentItem() and "is ready" in bar.currentItem().text())
    assert (
        calls == [(set(), None)]
        and buttons_of(bar) == ["Try it on a sample", "Survey an area…"]
        and len(bar.items()) == 1
    )


def test_a_failure_shows_its_cause_and_can_be_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(computer, "CORE_SIZE", computer.Size(1, 10**12))
    bar = QgsMessageBar()
    set_up = SetUp(bar)
    set_up.start()
    assert buttons_of(bar) == ["Cancel"]
    wait_until(lambda: buttons_of(bar) == ["Show the log", "Try again"])
    assert re.fullmatch(r"Set-up needs 1000000000000 MB in .*, and only \d+ MB are free\..*", bar.currentItem().text())


def test_an_environment_of_an_earlier_release_works_until_one_click_replaces_it(profile, wheels):
    python = run("setup", WHEELS=wheels)["OUTPUT"]
    bar = QgsMessageBar()
    set_up = SetUp(bar)
    set_up.offer_if_needed()
    assert bar.currentItem() is None

    (profile / "environment" / "fieldwalker.json").write_text('{"extras": [], "requirements": ["fieldwalker-probe"]}')
    for name in ("cache", "uv"):
        (profile / name).mkdir()
    set_up.offer_if_needed()
    assert interpreter.find_interpreter().path == python and buttons_of(bar) == ["Update"]
    run("setup", WHEELS=wheels)
    set_up.offer_if_needed()
    assert bar.currentItem() is None and os.listdir(profile) == ["environment"]

    (profile / "environment" / "pyvenv.cfg").write_text(f"home = {profile / 'QGIS 3.40.1'}\n")
    set_up.offer_if_needed()
    assert "is gone" in bar.currentItem().text() and buttons_of(bar) == ["Update"]


def test_qgis_own_packages_serve_only_if_they_are_new_enough(tmp_path, monkeypatch):
    require("numpy>=1.26", tmp_path, monkeypatch)
    assert interpreter.find_interpreter().is_qgis_own
    require("numpy>=10", tmp_path, monkeypatch)
    with pytest.raises(FieldwalkerError, match="QGIS lacks numpy>=10"):
        interpreter.find_interpreter()


def test_on_windows_each_profile_has_an_engine_that_does_not_roam(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "Local"))
    first = folders.home()
    monkeypatch.setattr(folders, "QgsApplication", SimpleNamespace(qgisSettingsDirPath=lambda: "another"))
    assert first != folders.home() and first.parent == folders.home().parent == tmp_path / "Local" / "fieldwalker"


def test_an_existing_python_is_tried_before_it_is_taken(tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    with pytest.raises(QgsProcessingException, match="cannot run in") as failure:
        run("setup", PYTHON=bare)
    assert "To set up" not in str(failure.value)
    assert not QgsSettings().value(interpreter.SETTING_KEY)
    assert (
        run("setup", PYTHON=sys.executable)["OUTPUT"] == QgsSettings().value(interpreter.SETTING_KEY) == sys.executable
    )


@pytest.mark.parametrize(
    ("platform", "newest", "python", "backend"),
    [
        ("linux", (3, 13), sys.prefix, ["cpu"]),
        ("linux", (3, 9), "3.12", ["cpu"]),
        ("darwin", (3, 13), "cpython-3.12-macos-", []),
        ("win32", (3, 13), "cpython-3.12-windows-x86_64", []),
    ],
)
def test_what_uv_is_asked(platform, newest, python, backend, tmp_path, monkeypatch):
    asked = []
    for module in (builder, computer):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform, version_info=sys.version_info))
    monkeypatch.setattr(computer, "_answer_of", lambda *_: "")
    monkeypatch.setattr(builder, "_NEWEST", newest)
    monkeypatch.setattr(builder, "run_command", lambda command, variables, *_, **__: asked.append((command, variables)))
    monkeypatch.setenv("PYTHONEXECUTABLE", sys.executable)
    building = builder.Builder(tmp_path / "draft", tmp_path, None, QgsProcessingFeedback())
    building._uv = "uv"
    building.make_environment()
    building.install_packages({"train"})
    (make, _), *_, (install, variables) = asked
    assert make[:2] == ["uv", "venv"] and make[-2].startswith(python)
    assert "torch>=2.9" in install and requirements.CONSTRAINTS.as_uri() in install
    assert [word for option, word in pairwise(install) if option == "--torch-backend"] == backend
    assert not any("insecure" in word or "trusted" in word for command, _ in asked for word in command)
    assert not any(name.startswith(("PYTHON", "GDAL_")) for name in variables)


@pytest.mark.parametrize(
    ("cards", "build", "megabytes"),
    [
        pytest.param("591.44, 6.1", "cu126", 3300, id="GTX 1060 with a new driver"),
        pytest.param("591.44, 7.0", "cu126", 3300, id="Volta"),
        pytest.param("591.44, 8.9\n591.44, 6.1", "cu130", 3300, id="RTX 4060 first"),
        pytest.param("560.35.03, 8.6", "cu126", 3300, id="RTX 3060 with an older driver"),
        pytest.param("572.16, 12.0", "cpu", 500, id="RTX 5060 with a driver that is too old"),
        pytest.param("474.30, 3.5", "cpu", 500, id="Kepler"),
        pytest.param("591.44, [N/A]", "cpu", 500, id="unknown"),
        pytest.param(None, "cpu", 500, id="Intel or AMD"),
    ],
)
def test_the_build_of_pytorch_suits_the_card(cards, build, megabytes, tmp_path, monkeypatch):
    if cards:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{cards}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert computer.torch_build() == build and computer.size_of({"train"}).download == megabytes


@pytest.mark.parametrize(
    ("is_translated", "version", "extras", "outcome"),
    [
        ("1", "14.5", {"train"}, "macos-aarch64"),
        ("1", "13.6", set(), "need macOS 14 or later, and this is 13.6"),
        ("", "13.6", set(), "macos-x86_64"),
        ("", "12.7", set(), "need macOS 13 or later"),
        ("", "15.1", {"train"}, "no longer made for Macs with an Intel processor"),
    ],
)
def test_an_intel_qgis_on_a_mac_gets_the_right_python_or_the_true_reason(
    is_translated, version, extras, outcome, monkeypatch
):
    monkeypatch.setattr(computer, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(computer, "platform", SimpleNamespace(machine=lambda: "x86_64"))
    monkeypatch.setattr(computer, "_answer_of", lambda program, *_: version if "sw_vers" in program else is_translated)
    try:
        computer.refuse_if_unsupported(extras)
    except FieldwalkerError as error:
        assert outcome in str(error)
    else:
        assert outcome in computer.fetched_python()


def test_every_requirement_has_a_tested_version_that_meets_it():
    tested = [each.partition(";")[0].split("==") for each in requirements.tested_versions()]
    assert "://" not in requirements.CONSTRAINTS.read_text() and all(len(each) == 2 for each in tested)
    for listed in ("uv", *(each for extra in (None, "train", "cluster") for each in packages.requirements_of(extra))):
        wanted = Requirement(listed)
        versions = [version for name, version in tested if name == wanted.name.replace("_", "-")]
        assert versions and all(version in wanted.specifier for version in versions), listed


def test_where_qgis_has_no_pip_python_own_wheel_of_it_serves(monkeypatch):
    monkeypatch.setattr(builder, "find_spec", lambda name: None if name == "pip" else find_spec(name))
    assert "_bundled" in subprocess.run([*builder._pip(), "--version"], capture_output=True, text=True).stdout


def test_commands_go_through_qgis_proxy_and_its_password_stays_out_of_the_log():
    seen = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Proxy-Authorization"]))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        settings = {
            "proxyEnabled": True,
            "proxyType": "HttpProxy",
            "proxyHost": "127.0.0.1",
            "proxyPort": server.server_port,
        }
        try:
            for key, value in (settings | {"proxyUser": "ana", "proxyPassword": "p@ss:w"}).items():
                QgsSettings().setValue(f"proxy/{key}", value)
            QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()
            variables = interpreter.Interpreter(sys.executable, True).environment()
        finally:
            QgsSettings().remove("proxy")
            QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()
        variables = {key: value for key, value in variables.items() if key.lower() != "no_proxy"}
        address = f"http://127.0.0.1:{server.server_port}/wheel"
        script = f"import os, urllib.request; urllib.request.urlopen('{address}'); print(os.environ['HTTPS_PROXY'])"
        said = commands.run_command([sys.executable, "-c", script], variables, QgsProcessingFeedback())
    assert seen == [(address, "Basic " + base64.b64encode(b"ana:p@ss:w").decode())]
    assert said == f"http://127.0.0.1:{server.server_port}"


def test_a_cancel_ends_grandchildren_too(tmp_path):
    feedback, script = QgsProcessingFeedback(), f"sleep 60 & echo $! > {tmp_path}/pid; wait"
    threading.Timer(0.5, feedback.cancel).start()
    with pytest.raises(FieldwalkerError, match="Cancelled"):
        commands.run_command(["sh", "-c", script], os.environ, feedback)
    pid = int((tmp_path / "pid").read_text())
    wait_until(lambda: has_ended(pid), seconds=5)


def test_on_windows_children_have_no_console_and_end_by_taskkill(monkeypatch):
    asked = []
    monkeypatch.setattr(watching, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(watching.subprocess, "run", lambda command, **options: asked.append((command, options)))
    commands.end_tree(SimpleNamespace(poll=lambda: None, wait=lambda: 1, pid=42))
    ((command, options),) = asked
    assert command[0].endswith("taskkill.exe") and command[1:] == ["/F", "/T", "/PID", "42"]
    assert options["creationflags"] == 0x08000000


@pytest.mark.parametrize(
    ("platform", "executable", "prefix", "python"),
    [
        ("win32", "bin/qgis-bin.exe", "apps/Python312", "apps/Python312/python.exe"),
        ("darwin", "Contents/MacOS/QGIS", "Contents/MacOS", "Contents/MacOS/bin/python3"),
        ("darwin", "Contents/MacOS/QGIS", "Contents/Frameworks", "Contents/MacOS/python"),
    ],
)
def test_qgis_own_python_is_found_though_the_executable_is_qgis(
    platform, executable, prefix, python, tmp_path, monkeypatch
):
    (tmp_path / python).parent.mkdir(parents=True)
    (tmp_path / python).touch()
    paths = {"executable": str(tmp_path / executable), "exec_prefix": str(tmp_path / prefix)}
    monkeypatch.setattr(interpreter, "sys", SimpleNamespace(platform=platform, version_info=(3, 12), **paths))
    assert interpreter.own_python() == str(tmp_path / python)


@pytest.mark.parametrize("is_broken", [False, True])
def test_the_options_page_sets_threads_and_copies_a_diagnosis_without_paths(is_broken, tmp_path, monkeypatch):
    monkeypatch.delenv("FIELDWALKER_THREADS", raising=False)
    page = OptionsPage(None, SetUp(QgsMessageBar()))
    page.threads.setValue(3)
    page.python.setFilePath(str(tmp_path / "Ana Pérez" / "python") if is_broken else "")
    page.apply()
    page.show()
    wait_until(lambda: "QGIS" in page.facts.toPlainText())
    next(button for button in page.findChildren(QPushButton) if button.text() == "Copy diagnosis").click()
    copied = QApplication.clipboard().text()
    assert "/" not in copied and "Pérez" not in copied
    assert "Problem" in copied if is_broken else all(each in copied for each in ("Threads: 3", "Device: ", "numpy: "))
    sip.delete(page)

import base64
import os
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import psutil
import pytest
from qgis.core import QgsNetworkAccessManager, QgsProcessingException, QgsProcessingFeedback, QgsSettings
from qgis.gui import QgsMessageBar
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QApplication, QPushButton

from fieldwalker.common import packages
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.engine import commands, installer, interpreter, pool, requirements
from fieldwalker.ui.options import OptionsPage
from fieldwalker.ui.set_up import SetUp

from harness import run
from tasks import Task, wait_until

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def profile(tmp_path, monkeypatch):
    """A QGIS profile of its own."""
    folder = tmp_path / "Profil č. 1"
    monkeypatch.setattr(requirements, "QgsApplication", SimpleNamespace(qgisSettingsDirPath=lambda: str(folder)))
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

    with pytest.raises(QgsProcessingException, match=r"(?s)nothing has been changed.*fieldwalker.probe"):
        run("setup", WHEELS=tmp_path)
    job = Task("setup", WHEELS=wheels)
    # They are venv and its child, ensurepip. Suspended, they cannot end by themselves.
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
    (button,) = bar.currentItem().findChildren(QPushButton)
    button.click()
    wait_until(lambda: bar.currentItem() and "Ready" in bar.currentItem().text())
    assert calls == [(set(), None)]


def test_an_existing_python_is_tried_before_it_is_taken(tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    with pytest.raises(QgsProcessingException, match="cannot run in"):
        run("setup", PYTHON=bare)
    assert not QgsSettings().value(interpreter.SETTING_KEY)
    assert (
        run("setup", PYTHON=sys.executable)["OUTPUT"] == QgsSettings().value(interpreter.SETTING_KEY) == sys.executable
    )


@pytest.mark.parametrize(
    ("platform", "newest", "python"),
    [("linux", (3, 13), sys.prefix), ("darwin", (3, 9), "3.12"), ("win32", (3, 13), sys.prefix)],
)
def test_what_uv_is_asked(platform, newest, python, profile, monkeypatch):
    asked = []
    monkeypatch.setattr(installer, "sys", SimpleNamespace(platform=platform, version_info=sys.version_info))
    monkeypatch.setattr(installer, "_NEWEST", newest)
    monkeypatch.setattr(installer, "_uv", lambda *_: "uv")
    monkeypatch.setattr(installer, "requirements", lambda extras: ["torch"] * len(extras))
    monkeypatch.setattr(installer, "run_command", lambda command, variables, _: asked.append((command, variables)))
    installer._build(profile, {"train"}, None, SimpleNamespace(pushInfo=print, setCurrentStep=print))
    (make, _), *_, (install, variables) = asked
    assert make[:2] == ["uv", "venv"] and make[-1].startswith(python)
    assert install[-1] == "torch" and ("--torch-backend" in install) == (platform != "darwin")
    assert not any("insecure" in word or "trusted" in word for command, _ in asked for word in command)
    assert not any(name.startswith(("PYTHON", "GDAL_")) for name in variables)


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
    monkeypatch.setattr(commands, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(commands.subprocess, "run", lambda command, **options: asked.append((command, options)))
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

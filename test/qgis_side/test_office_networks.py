"""Set-up and searches against servers on this computer that behave as an office's network does."""

import os
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from affine import Affine
from qgis.core import QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtNetwork import QNetworkProxy, QSslCertificate, QSslConfiguration

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.engine import folders, network, pool
from fieldwalker.engine.builder import Builder
from fieldwalker.engine.failures import set_up_failure

from harness import run
from helpers import mound_field, same_layers, write_raster

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def _no_other_network(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "QgsApplication", SimpleNamespace(qgisSettingsDirPath=lambda: str(tmp_path)))
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "SSL_CERT_")) or name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_RETRIES", "1")


@pytest.fixture(scope="module")
def employer(tmp_path_factory):
    """A certificate for this computer that no public authority has signed, and its key."""
    folder = tmp_path_factory.mktemp("employer")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=office -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", "key", "-out", "pem"], cwd=folder, check=True)
    return folder / "pem", folder / "key"


@contextmanager
def serving(status, certificate=None):
    """The address of a server that gives one answer to everything, and the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(status)

        do_CONNECT = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def cause_of_failure():
    with pytest.raises(QgsProcessingException) as failure:
        run("setup")
    assert os.listdir(folders.home()) == []
    return str(failure.value).partition("\n")[0]


@pytest.mark.parametrize(("status", "cause"), [(407, "The proxy asks for a login"), (403, "The network forbids")])
def test_a_proxy_that_refuses_is_named(status, cause, closed_port, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{closed_port}")
    with serving(status) as (proxy, _):
        monkeypatch.setenv("https_proxy", f"http://{proxy}")
        assert cause in cause_of_failure()


def test_a_server_or_a_proxy_that_does_not_answer_is_a_failed_connection(closed_port, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{closed_port}")
    assert "The connection failed" in cause_of_failure()
    monkeypatch.setenv("https_proxy", f"http://{closed_port}")
    assert "The connection failed. Check it, and the proxy" in cause_of_failure()


def test_a_proxy_from_the_system_script_is_used(closed_port, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{closed_port}")
    with serving(403) as (address, asked):
        proxy = QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "127.0.0.1", int(address.partition(":")[2]))
        monkeypatch.setattr(network, "QNetworkProxyFactory", SimpleNamespace(systemProxyForQuery=lambda _: [proxy]))
        cause_of_failure()
    assert set(asked) == {closed_port}


def test_a_certificate_is_refused_until_the_system_trusts_it(employer, tmp_path, monkeypatch):
    with serving(404, employer) as (address, asked):
        monkeypatch.setenv("PIP_INDEX_URL", f"https://{address}")
        assert "certificate is not trusted" in cause_of_failure() and asked == []
        store = SimpleNamespace(systemCaCertificates=lambda: QSslCertificate.fromData(employer[0].read_bytes()))
        monkeypatch.setattr(network, "QSslConfiguration", store)
        with pytest.raises(FieldwalkerError):
            Builder(tmp_path / "draft", tmp_path, None, QgsProcessingFeedback()).fetch_uv()
    assert asked == ["/uv/"]


def test_the_list_that_qgis_names_does_not_hide_the_system_certificates(employer, tmp_path):
    variables = network.with_system_certificates({"SSL_CERT_FILE": str(employer[0])}, tmp_path / "bundle.pem")
    trusted = QSslCertificate.fromPath(variables["SSL_CERT_FILE"])
    assert trusted == [*QSslCertificate.fromPath(str(employer[0])), *QSslConfiguration.systemCaCertificates()]
    assert len(trusted) > 1 and variables["REQUESTS_CA_BUNDLE"] == variables["SSL_CERT_FILE"]
    variables = network.with_system_certificates({}, tmp_path / "bundle.pem")
    assert variables["UV_SYSTEM_CERTS"] == "1" and "SSL_CERT_FILE" not in variables


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ("failed to write to file: No space left on device (os error 28)", "The disk is full"),
        ("Failed to install: Acceso denegado. (os error 5)", "protected or in use"),
        ("Cannot start uv.exe: [WinError 1260] Este programa está bloqueado.", "security rules"),
        ("HTTP status server error (503 Service Unavailable)", "server is down"),
        ("ImportError: DLL load failed while importing _typeconv", "Visual C++"),
        ("No solution found: onnxruntime has no wheels with a matching platform tag", "not made for this system"),
    ],
)
def test_other_failures_do_not_blame_the_connection(messages, cause):
    summary, _, rest = str(set_up_failure(messages, is_offline=False)).partition("\n")
    assert cause in summary and "connection" not in summary and rest == messages


def test_a_failure_that_is_not_known_is_given_no_cause():
    assert str(set_up_failure("Odd.", is_offline=False)) == "Set-up failed, and nothing has been changed.\nOdd."


def test_a_datum_grid_that_cannot_be_downloaded_is_done_without(tmp_path, monkeypatch):
    """PROJ's best way from this German grid to degrees needs a file that it would fetch."""
    dem = write_raster(tmp_path / "dem.tif", mound_field(), Affine(1, 0, 3_560_000, 0, -1, 6_030_000), "EPSG:31467")
    run("detectfeatures", INPUT=dem, OUTPUT=tmp_path / "usual.gpkg")
    with serving(403) as (address, asked):
        monkeypatch.setenv("PROJ_NETWORK", "ON")
        monkeypatch.setenv("PROJ_NETWORK_ENDPOINT", f"http://{address}")
        pool.stop_engines()
        try:
            result = run("detectfeatures", INPUT=dem, OUTPUT=tmp_path / "offline.gpkg")
        finally:
            pool.stop_engines()
    assert asked and result["DETECTION_COUNT"] == 4
    assert same_layers(tmp_path / "offline.gpkg", tmp_path / "usual.gpkg")

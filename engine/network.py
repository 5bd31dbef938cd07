"""The variables that take other programs through an office's proxy. No check of a certificate is ever turned off."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urlsplit

from qgis.core import QgsNetworkAccessManager
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy, QNetworkProxyFactory, QNetworkProxyQuery, QSslConfiguration

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
# A proxy script answers for one address at a time. This one is only asked about, and is never contacted.
_OUTSIDE_ADDRESS = "https://plugins.qgis.org"


def proxy_variables() -> dict[str, str]:
    """QGIS's proxy as uv, pip and Python's own libraries read it."""
    manager = QgsNetworkAccessManager.instance()
    variables = _variables_of(manager.fallbackProxy())
    if variables and (direct_hosts := [urlsplit(each).hostname or each for each in manager.noProxyList() if each]):
        variables["no_proxy"] = variables["NO_PROXY"] = ",".join(direct_hosts)
    return variables


def with_system_proxy(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables with the system's proxy, unless they name one. uv and pip cannot read a proxy script."""
    if any(name.lower() in ("https_proxy", "all_proxy") for name in variables):
        return dict(variables)
    proxies = QNetworkProxyFactory.systemProxyForQuery(QNetworkProxyQuery(QUrl(_OUTSIDE_ADDRESS)))
    return {**variables, **(_variables_of(proxies[0]) if proxies else {})}


def _variables_of(proxy: QNetworkProxy) -> dict[str, str]:
    if not proxy.hostName() or proxy.type() in (QNetworkProxy.ProxyType.NoProxy, QNetworkProxy.ProxyType.DefaultProxy):
        return {}
    login = f"{quote(proxy.user(), '')}:{quote(proxy.password(), '')}@" if proxy.user() else ""
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    address = f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
    return dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), address)


def with_system_certificates(variables: Mapping[str, str], bundle: Path) -> dict[str, str]:
    """The variables that make uv and pip trust what the system trusts, such as an employer's proxy.

    OSGeo4W names a list of public authorities, which would replace the system's, and an old pip cannot read the
    system's at all. So both lists are written to the file `bundle`, which is named instead.
    """
    named = {Path(variables[name]) for name in _CERTIFICATE_VARIABLES if name in variables}
    trusted = [each.read_bytes() for each in named if each.is_file()]
    trusted += [bytes(each.toPem()) for each in QSslConfiguration.systemCaCertificates()]
    changes = {"UV_SYSTEM_CERTS": "1"}
    if trusted:
        bundle.write_bytes(b"\n".join(trusted))
        changes["REQUESTS_CA_BUNDLE"] = str(bundle)
        # Without a list, uv asks the system itself, which can also fetch an authority that it has not met yet.
        if named:
            changes["SSL_CERT_FILE"] = str(bundle)
    return {**variables, **changes}

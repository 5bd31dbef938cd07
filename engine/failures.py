"""Telling from an installer's last messages why set-up failed, and what the user can do."""

from __future__ import annotations

import re

from ..common.errors import FieldwalkerError
from ..common.language import tr


def set_up_failure(messages: str, *, is_offline: bool) -> FieldwalkerError:
    """The error to show: the cause on the first line if it is known, and then the messages themselves."""
    causes = (cause for signs, cause in _causes(is_offline) if re.search(signs, messages, re.IGNORECASE))
    summary = [tr("Set-up failed, and nothing has been changed."), next(causes, "")]
    return FieldwalkerError(f"{' '.join(summary).strip()}\n{messages}")


def _causes(is_offline: bool) -> list[tuple[str, str]]:
    """Signs and their causes. The first that fits is the true one: pip ends nearly any failure with 'no matching'."""
    if is_offline:
        no_wheel = not_listed = tr("The folder of packages lacks one for this system and this version of Python.")
    else:
        no_wheel = tr("One of the packages is not made for this system. Use a Python of your own that has them all.")
        not_listed = tr("The download server is down, or the network blocks it. Try again later.")
    return [
        (
            r"no space left|not enough space|quota exceeded|(os error|WinError) 112\b",
            tr("The disk is full. Make room, and try again."),
        ),
        (
            r"(os error|WinError) (225|1260|4551)\b|group policy|application control",
            tr("This computer's security rules block a program that set-up needs. Ask your IT service to allow it."),
        ),
        (
            r"certificate.verify.failed|invalid peer certificate|UnknownIssuer",
            tr(
                "The server's certificate is not trusted. This happens behind a proxy that inspects traffic. Ask "
                "your IT service to add the proxy's certificate to the system."
            ),
        ),
        (
            r"proxy authenticat|proxy authoriz|failed: 407",
            tr(
                "The proxy asks for a login. Give it under Settings > Options > Network. If the proxy takes only "
                "a Windows login, set up from a folder of packages."
            ),
        ),
        (
            r"403 Forbidden|error 403|failed: 403|tunnel error: unsuccessful",
            tr(
                "The network forbids the download. Ask your IT service to allow it, or set up from a folder of "
                "packages."
            ),
        ),
        (
            r"dns error|connect error|connection (broken|refused|reset|closed)|timed? ?out|error sending request",
            tr(
                "The connection failed. Check it, and the proxy under Settings > Options > Network, or set up "
                "from a folder of packages."
            ),
        ),
        (
            r"DLL load failed|load shared object file|WinError (126|1114)\b",
            tr("A system library is missing or old. On Windows, install Microsoft's Visual C++ Redistributable (x64)."),
        ),
        (
            r"too long|(os error|WinError) 206\b|long path support",
            tr("A path is too long for Windows. Ask your IT service to enable long paths."),
        ),
        (
            r"permission denied|access is denied|(os error|WinError) (5|32)\b",
            tr("A file is protected or in use, perhaps by a virus scanner. Let running jobs end, and try again."),
        ),
        (
            r"no interpreter found",
            tr(
                "QGIS's Python cannot run Fieldwalker's packages. To set up without a network, install Python "
                "3.12 first."
            ),
        ),
        (r"from versions: none|not found in the package registry|server error \(5", not_listed),
        (r"no matching distribution|no solution found|ResolutionImpossible|have a source distribution", no_wheel),
    ]

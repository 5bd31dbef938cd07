"""The toolbox's groups."""

from ...common.language import tr


def group_name(group: str) -> str:
    """The name of a package's group. QGIS sorts by name, so numbers keep the everyday work first in any language."""
    if group == "setup":
        return tr("Set-up and sample")
    names = {
        "survey": tr("Start here"),
        "search": tr("Search, compare and teach"),
        "results": tr("Report and visit"),
        "relief": tr("Relief pictures"),
        "terrain": tr("Terrain"),
        "sites": tr("Archaeological potential (Abou Diwan 2025)"),
        "mounds": tr("Random forest for mounds (Niculiță 2020)"),
        "training": tr("Simulation and training (Peck et al. 2026)"),
        "landcover": tr("Land mask (Berganzo-Besga et al. 2021)"),
    }
    return f"{list(names).index(group) + 1}. {names[group]}"

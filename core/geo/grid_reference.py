"""Places as a report gives them."""

from pyproj import CRS

from fieldwalker.core.geo.crs import is_on_earth

_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
_BRITISH, _IRISH = (27700,), (29902, 29903)
_SQUARE = 100_000


def grid_code(crs: CRS | None) -> int | None:
    """The EPSG code of a CRS's horizontal part, if it has one."""
    return crs.to_2d().to_epsg() if crs and is_on_earth(crs) else None


def grid_reference(x: float, y: float, code: int | None) -> str:
    """Whole units east and north. The British and the Irish grid name their squares of 100 km with letters.

    >>> grid_reference(412245.3, 142194.8, 27700), grid_reference(300745, 272732, 29903), grid_reference(5.2, -7, None)
    ('SU 12245 42194', 'O 00745 72732', '5, -7')
    """
    (across, east), (up, north) = divmod(int(x // 1), _SQUARE), divmod(int(y // 1), _SQUARE)
    if code in _BRITISH and 0 <= across < 7 and 0 <= up < 13:
        letters = _letter(2 + across // 5, 1 + up // 5) + _letter(across % 5, up % 5)
    elif code in _IRISH and 0 <= across < 5 and 0 <= up < 5:
        letters = _letter(across, up)
    else:
        return f"{x:.0f}, {y:.0f}"
    return f"{letters} {east:05} {north:05}"


def _letter(across: int, up: int) -> str:
    return _LETTERS[5 * (4 - up) + across]

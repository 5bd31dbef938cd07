"""Asking a STAC catalogue for the Sentinel-2 scenes of a place and a time."""

import datetime
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any
from urllib.parse import quote, urlsplit

from pystac import STACError, STACTypeError
from pystac_client import Client
from pystac_client.exceptions import APIError
from pystac_client.stac_api_io import StacApiIO
from pystac_client.warnings import DoesNotConformTo, PystacClientWarning
from urllib3 import Retry

from fieldwalker.common.catalogues import CATALOGUES
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.feedback import progress
from fieldwalker.core.landcover.items import Item

TRIES, FIRST_PAUSE, TIMEOUT = 5, 0.5, 60
_MOST_ITEMS, _PAGE = 5000, 100
# Planetary Computer's files are free, but need a token, which lasts for less than an hour.
_TOKEN_SERVICES = {CATALOGUES["Planetary Computer"]: "https://planetarycomputer.microsoft.com/api/sas/v1/token"}
_TOKEN_SECONDS = 600


class Catalogue:
    """A catalogue by its name or its address. Nothing is sent until it is asked."""

    def __init__(self, name: str, collection: str) -> None:
        known = {each.lower(): address for each, address in CATALOGUES.items()}
        self.name, self._collection = name, collection
        self._address = known.get(name.strip().lower(), name.strip()).rstrip("/")
        if urlsplit(self._address).scheme not in ("http", "https"):
            message = tr("CATALOGUE is '{}'. Choose {}, or give the web address of a STAC catalogue.")
            raise FieldwalkerError(message.format(name, ", ".join(CATALOGUES)))
        # A search is sent by POST but changes nothing, so it may be repeated.
        retry = Retry(
            TRIES - 1,
            backoff_factor=FIRST_PAUSE,
            status_forcelist=(408, 429, 500, 502, 503, 504),
            allowed_methods=None,
            respect_retry_after_header=False,
        )
        self._io = StacApiIO(max_retries=retry, timeout=TIMEOUT)
        self._token, self._token_time = "", 0.0
        self._one_at_a_time = threading.Lock()

    def search(self, box: Sequence[float], first: datetime.date, last: datetime.date) -> list[Item]:
        """All scenes that meet a box in degrees, from the first day to the last. Refuse an empty answer."""
        with self._answering():
            client = Client.open(self._address, stac_io=self._io, timeout=TIMEOUT)
            search = client.search(
                collections=[self._collection], bbox=list(box), datetime=f"{first}/{last}", limit=_PAGE
            )
            items = {}
            for fields in islice(search.items_as_dicts(), _MOST_ITEMS + 1):
                item = Item(fields, f"{self._address}/")
                items[item.name] = item
                progress(len(items) / (len(items) + _PAGE))
        if len(items) > _MOST_ITEMS:
            raise FieldwalkerError(tr("More than {:,} scenes match. Choose a shorter period.").format(_MOST_ITEMS))
        if not items:
            raise FieldwalkerError(
                tr("{} has no scene in '{}' for this extent from {} to {}. Check the extent, FROM and TO.").format(
                    self.name, self._collection, first, last
                )
            )
        return list(items.values())

    def with_access(self, address: str) -> str:
        """A file's address with what is needed to read it."""
        if self._address not in _TOKEN_SERVICES:
            return address
        with self._one_at_a_time, self._answering():
            if not self._token or time.monotonic() - self._token_time > _TOKEN_SECONDS:
                answer: Any = self._io.read_json(f"{_TOKEN_SERVICES[self._address]}/{quote(self._collection)}")
                self._token, self._token_time = answer["token"], time.monotonic()
        return f"{address}?{self._token}"

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore", category=PystacClientWarning):
                yield
        except APIError as error:
            message = tr("{} cannot be reached ({}). Check the connection and QGIS's proxy, or try again later.")
            raise FieldwalkerError(message.format(self.name, str(error)[:300])) from error
        except (DoesNotConformTo, STACError, STACTypeError, ValueError, KeyError, TypeError) as error:
            message = tr("{} does not answer as a STAC catalogue that can be searched ({}). Check its address.")
            raise FieldwalkerError(message.format(self.name, str(error)[:300])) from error

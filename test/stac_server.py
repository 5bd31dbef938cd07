"""A STAC catalogue of made-up Sentinel-2 scenes that pages, serves ranges, and fails when it is told to."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import shapely
from affine import Affine
from pyproj import Transformer

from helpers import NORTH, UTM, WEST, write_raster

# Each band's name in Earth Search, and its cells in metres.
ASSETS = {
    "B02": ("blue", 10),
    "B03": ("green", 10),
    "B04": ("red", 10),
    "B05": ("rededge1", 20),
    "B06": ("rededge2", 20),
}
ASSETS |= {
    "B07": ("rededge3", 20),
    "B08": ("nir", 10),
    "B8A": ("nir08", 20),
    "B11": ("swir16", 20),
    "B12": ("swir22", 20),
    "SCL": ("scl", 20),
}
# For each way of publishing: what the files add to the values, the offset that the assets state, and the properties.
DIALECTS = {
    "offset removed": (0, -0.1, {"earthsearch:boa_offset_applied": True, "s2:processing_baseline": "05.09"}),
    "removal denied": (0, -0.1, {"earthsearch:boa_offset_applied": False, "s2:processing_baseline": "04.00"}),
    "offset kept": (1000, -0.1, {"earthsearch:boa_offset_applied": False, "s2:processing_baseline": "04.00"}),
    "before 2022": (0, 0, {"earthsearch:boa_offset_applied": False, "s2:processing_baseline": "03.01"}),
    "collection 1": (1000, -0.1, {"s2:processing_baseline": "05.00"}),
    "planetary": (1000, None, {"s2:processing_baseline": "05.10"}),
    "planetary before 2022": (0, None, {"s2:processing_baseline": "02.12"}),
}


class Catalogue:
    """`fails` takes a path and the number of times that it was asked for, and gives a status to fail with."""

    def __init__(self, folder, side=720, corner=(WEST, NORTH), crs=UTM):
        self.folder, self.side, self.corner, self.crs = Path(folder), side, corner, crs
        self.items, self.requests, self.searches, self.bytes_sent = [], [], [], 0
        self.fails = lambda path, times: None

    def add(self, date, value, dialect="offset removed", cloudy=0, cloud_cover=10, noise=0, east=0):
        """Band n has the reflectance `value` + n / 1000, and `east` more in the east. `cloudy` metres are cloud."""
        added, offset, properties = DIALECTS[dialect]
        name, assets, (west, north) = f"S2A_33UVR_{date.replace('-', '')}_0_L2A", {}, self.corner
        (self.folder / name).mkdir(parents=True)
        for number, (band, (key, metres)) in enumerate(ASSETS.items()):
            cells = self.side // metres
            values = np.random.default_rng(number).integers(0, noise + 1, (cells, cells), "u2")
            values += round(value * 10_000) + 10 * number + added
            values[:, cells // 2 :] += round(east * 10_000)
            values = np.full(values.shape, 4, "u1") if band == "SCL" else values
            values[:, : cloudy // metres] = 9 if band == "SCL" else 9000
            scaled = {"scales": [1e-4], "offsets": [-0.1]} if dialect == "collection 1" and band != "SCL" else {}
            transform = Affine(metres, 0, west, 0, -metres, north)
            write_raster(
                self.folder / name / f"{band}.tif",
                values,
                transform,
                self.crs,
                "COG",
                scaled,
                blocksize=128,
                overviews="none",
            )
            described = {} if offset is None else {"raster:bands": [{"scale": 1e-4, "offset": offset, "nodata": 0}]}
            assets[band if offset is None else key] = {"href": f"{name}/{band}.tif", **described}
        box = Transformer.from_crs(self.crs, 4326, always_xy=True).transform_bounds(
            west, north - self.side, west + self.side, north
        )
        properties = properties | {"datetime": f"{date}T10:06:12.5Z", "eo:cloud_cover": cloud_cover}
        item = {"type": "Feature", "stac_version": "1.0.0", "id": name, "properties": properties, "assets": assets}
        self.items.append(item | {"geometry": shapely.geometry.mapping(shapely.box(*box)), "bbox": box, "links": []})
        return self.folder / name

    def __call__(self, request, body):
        path, address = urlsplit(request.path).path, f"http://{request.headers['Host']}"
        self.requests.append(request.path)
        if status := self.fails(path, sum(urlsplit(each).path == path for each in self.requests)):
            return status, {}, b"Sorry"
        if path.endswith(".tif"):
            return self._part_of(self.folder / path[1:], request)
        if path == "/search":
            answer = self._page(json.loads(body), address)
        else:
            answer = {"type": "Catalog", "id": "test", "stac_version": "1.0.0", "description": "", "token": "sig=1"}
            answer["conformsTo"] = [f"https://api.stacspec.org/v1.0.0/{part}" for part in ("core", "item-search")]
            answer["links"] = [{"rel": "search", "type": "application/geo+json", "href": f"{address}/search"}]
        return 200, {"Content-Type": "application/json"}, json.dumps(answer).encode()

    def _page(self, query, address):
        """Two items, with the link to the next as Earth Search gives it: a whole body to post."""
        self.searches.append(query)
        first, last = query["datetime"].split("/")
        start, box = query.get("next", 0), shapely.box(*query["bbox"])
        items = [each for each in self.items if first <= each["properties"]["datetime"] <= last]
        items = [each for each in items if box.intersects(shapely.box(*each["bbox"]))]
        link = {"rel": "next", "method": "POST", "href": f"{address}/search", "body": query | {"next": start + 2}}
        links = [link] if len(items) > start + 2 else []
        return {"type": "FeatureCollection", "features": items[start : start + 2], "links": links}

    def _part_of(self, path, request):
        if not path.exists():
            return 404, {}, b""
        content = path.read_bytes()
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))):
            self.bytes_sent += len(content) * (request.command == "GET")
            return 200, {"Accept-Ranges": "bytes"}, content
        start, part = int(span[1]), content[int(span[1]) : int(span[2]) + 1]
        self.bytes_sent += len(part)
        return 206, {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(content)}"}, part

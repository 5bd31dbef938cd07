"""The public catalogues of Sentinel-2 that the dialog offers."""

CATALOGUES = {
    "Earth Search": "https://earth-search.aws.element84.com/v1",
    "Planetary Computer": "https://planetarycomputer.microsoft.com/api/stac/v1",
}

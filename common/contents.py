"""What a raster holds, as every raster that Fieldwalker writes states in a tag."""

CONTENT_TAG = "FIELDWALKER_CONTENT"
# A picture's settings in words, where other programs look for a description.
CAPTION_TAG = "TIFFTAG_IMAGEDESCRIPTION"

HEIGHTS = "heights"
# A copy of a DEM with objects planted, upside down or masked. It can be searched, but is no tile of a delivery.
ALTERED_HEIGHTS = "altered-heights"
PICTURE = "picture"
# Measures, classes, masks and imagery.
DERIVED = "derived"

NOT_HEIGHTS = (PICTURE, DERIVED)

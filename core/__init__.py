"""The headless library. It never imports QGIS or Qt."""

"""The few classes of QGIS that engine/ uses, since no QGIS for Windows can be installed under Wine. Qt is real."""

"""The figures of docs/benchmarks.md, each measured through QGIS and beside its peer."""

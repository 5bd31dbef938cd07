"""Copying features inside QGIS."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import QgsFeature, QgsFeatureSink, QgsProcessingFeedback

from ...common.staging import cannot_write
from ...engine.commands import stop_if_cancelled


def copy_features(
    features: Iterable[QgsFeature], sink: QgsFeatureSink, name: str, feedback: QgsProcessingFeedback | None
) -> None:
    """Add every feature to the sink, or raise. Without `feedback` it cannot be cancelled half way."""
    for feature in features:
        if feedback is not None:
            stop_if_cancelled(feedback)
        if not sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert):
            raise cannot_write(name, sink.lastError())
    if not sink.flushBuffer():
        raise cannot_write(name, sink.lastError())

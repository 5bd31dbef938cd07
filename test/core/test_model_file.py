import hashlib
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.mounds.classification import classify_mounds
from fieldwalker.core.mounds.likeness import WEIGHTS
from fieldwalker.core.mounds.model import MoundModel

STORED = Path(__file__).parents[1] / "stored" / "mound_forest_format_1.fwmodel"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def altered(path, header=None, **arrays):
    with zipfile.ZipFile(STORED) as source:
        members = {name: source.read(name) for name in source.namelist()}
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | (header or {}))
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array)
        members[f"{name}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as target:
        for name, content in members.items():
            target.writestr(name, content)
    return path


def test_a_stored_model_of_format_1_still_finds_mounds(survey, tmp_path):
    classify_mounds(survey.candidates, STORED, tmp_path / "mounds.gpkg", threshold=0)
    assert score_detections(tmp_path / "mounds.gpkg", survey.labels)["ap"] > 0.85


def test_the_networks_that_stored_models_rely_on_are_unchanged():
    assert hashlib.sha256(WEIGHTS.read_bytes()).hexdigest().startswith("de55d30b168802d6")


def test_pickles_are_never_executed(tmp_path):
    trap = Trap(tmp_path / "sprung")
    (tmp_path / "plain").write_bytes(pickle.dumps(trap))
    for path in (tmp_path / "plain", altered(tmp_path / "inside", roots=np.array([trap]))):
        with pytest.raises(FieldwalkerError, match="not a Fieldwalker model"):
            MoundModel.load(path)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format": 3}, "Update the plugin"),
        ({"kind": "land mask"}, "It is: land mask"),
        ({"variables": ["radius"]}, "damaged"),
        ({"threshold": "high"}, "damaged"),
        ({"settings": {}}, "damaged"),
    ],
)
def test_other_models_get_a_message(header, message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        MoundModel.load(altered(tmp_path / "m", header))


@pytest.mark.parametrize("child", [0, -1, 10**6])
def test_trees_that_loop_or_lead_nowhere_are_refused(child, tmp_path):
    lower = MoundModel.load(STORED).forest.lower.copy()
    lower[0] = child
    with pytest.raises(FieldwalkerError, match="damaged"):
        MoundModel.load(altered(tmp_path / "m", lower=lower))


@given(st.floats(0, 0.99))
def test_a_truncated_model_is_refused(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / "m"
    path.write_bytes(STORED.read_bytes()[: int(share * STORED.stat().st_size)])
    with pytest.raises(FieldwalkerError, match="damaged"):
        MoundModel.load(path)

import subprocess
import sys

import pytest

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import staged
from fieldwalker.core.feedback import listening
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.simulation.landscape import sample_landscape

from awkward import four_files
from helpers import files_in


def test_a_failure_keeps_the_old_output(survey, tmp_path):
    def interrupt(fraction):
        if fraction > 0.8:
            raise KeyboardInterrupt

    (tmp_path / "out.gpkg").write_text("old")
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        find_candidates(survey.dem, tmp_path / "out.gpkg")
    assert files_in(tmp_path) == ["out.gpkg"] and (tmp_path / "out.gpkg").read_text() == "old"


def test_the_old_files_sidecars_go_with_it(tmp_path):
    for name in ("a.tif", "a.tif.ovr", "a.tif.aux.xml", "a.qml"):
        (tmp_path / name).touch()
    with staged(tmp_path / "a.tif") as draft:
        draft.touch()
    assert files_in(tmp_path) == ["a.qml", "a.tif"]


def test_no_output_may_replace_an_input_its_sources_or_another_output(tmp_path):
    dem = four_files(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path)
    for output in (dem, tmp_path / "link" / "0_128.tif"):
        with pytest.raises(FieldwalkerError, match="also an input"):
            find_candidates(dem, output)
    with pytest.raises(FieldwalkerError, match="same file name"):
        find_candidates(dem, tmp_path / "a.gpkg", peaks=tmp_path / "a.gpkg")


def test_an_unwritable_folder_is_named(survey):
    with pytest.raises(FieldwalkerError, match=r"Cannot write .*out\.gpkg.* writable"):
        find_candidates(survey.dem, survey.dem / "out.gpkg")


FULL_DISK = """
import resource, signal, sys
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.simulation.landscape import sample_landscape
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]), -1))
dem, output = sys.argv[1:3]
sample_landscape(output, size=400, count=3) if output.endswith("tif") else find_candidates(dem, output)
"""


@pytest.mark.parametrize(("name", "share"), [("out.tif", 0.3), ("out.tif", 0.99), ("out.gpkg", 0.3), ("out.gpkg", 0.9)])
def test_a_full_disk_is_an_error_and_keeps_the_old_output(name, share, survey, tmp_path):
    output = tmp_path / name
    sample_landscape(output, size=400, count=3) if name.endswith("tif") else find_candidates(survey.dem, output)
    before = output.read_bytes()
    command = [sys.executable, "-c", FULL_DISK, survey.dem, output, str(int(share * len(before)))]
    assert "FieldwalkerError: Cannot write" in subprocess.run(command, capture_output=True, text=True).stderr
    assert files_in(tmp_path) == [name] and output.read_bytes() == before


def test_the_sample_landscape_repeats_with_its_seed_and_says_when_mounds_do_not_fit(tmp_path):
    def made(seed):
        sample_landscape(tmp_path / "dem.tif", size=300, count=3, seed=seed)
        return (tmp_path / "dem.tif").read_bytes()

    assert made(1) == made(1) != made(2)
    with pytest.raises(FieldwalkerError, match=r"Only \d+ of 900 mounds fit"):
        sample_landscape(tmp_path / "dem.tif", size=300, count=900)

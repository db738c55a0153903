import json

import numpy as np
import typer
from typer.testing import CliRunner

from napari_transgunet.cli.info import info
from tests.scans import builders as build


def run(*arguments):
    app = typer.Typer()
    app.command()(info)
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_a_chosen_series_is_described_without_its_patient(tmp_path):
    build.series(tmp_path / "a", build.slices(build.counting()))
    build.series(tmp_path / "b", build.slices(build.counting(), SeriesInstanceUID="1.9"))
    assert "series 2" in str(run(tmp_path).exception)
    text, as_json = (run(tmp_path, "--series", 2, *flag).stdout for flag in ([], ["--json"]))
    assert "0.5 x 0.75 x 2 mm" in text
    assert "Müller" not in text
    assert build.PATIENT_ID not in text + as_json
    facts = json.loads(as_json)
    assert (facts["size"], facts["orientation"], facts["max"]) == ([5, 6, 4], "LPS", 119)
    assert np.allclose(facts["index_to_lps"], build.AXIAL[:, [2, 1, 0, 3]])


def test_missing_values_and_a_turned_grid(tmp_path):
    values = build.counting(dtype=np.float32)
    values[0, 0, 0] = np.nan
    turned = build.restored(values, build.AXIAL, ((2, 0, 1), (-1, 1, -1)))
    facts = json.loads(run(build.nifti(tmp_path / "a.nii", *turned), "--json").stdout)
    assert (facts["min"], facts["orientation"]) == (1, "ASR")

"""Runs the code blocks of docs/plugin-tutorial.md verbatim."""

import re
import site
import subprocess
import venv
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from streamrec.api import SampleSet
from tests.support import SyntheticPerson, orl, render_video

TUTORIAL_PATH = Path(__file__).parents[2] / "docs" / "plugin-tutorial.md"
CODE_BLOCKS = re.findall(
    r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", TUTORIAL_PATH.read_text(), re.M | re.S
)


def create_overlay_environment(directory):
    """Create a virtual environment that imports this one's packages, but installs into its own."""
    venv.create(directory)
    [site_packages] = directory.glob("lib/*/site-packages")
    (site_packages / "parent.pth").write_text(
        "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    )
    return directory


def test_tutorial_commands_identify_a_person(tmp_path):
    for subject_id in orl.SUBJECT_IDS[:6]:
        orl.save_photos(tmp_path / "people" / f"ORL {subject_id}", subject_id, range(1, 6))
    render_video(tmp_path / "visit.mp4", [SyntheticPerson(6)], seconds=4)
    python = create_overlay_environment(tmp_path / "venv") / "bin" / "python"
    script = [
        f'streamrec() {{ "{python}" -m streamrec "$@"; }}',
        f'pip() {{ "{python}" -m pip "$@" --no-build-isolation; }}',
        *(f"cat > {file} <<'END'\n{text}END" if file else text for _, file, text in CODE_BLOCKS),
    ]
    process = subprocess.run(
        ["bash", "-ec", "\n".join(script)], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert re.search(r"identified +ORL 6,", process.stdout.splitlines()[-1])
    assert "penalty" in (tmp_path / "state" / "calibrations" / "sface-rnp.json").read_text()


def test_tutorial_code_minimises_the_stated_objective():
    module = {"__name__": __name__}
    exec(next(text for language, _, text in CODE_BLOCKS if language == "python"), module)
    x, y = np.split(np.random.default_rng(0).normal(size=(7, 10)), [4])

    def compute_distance(weights):
        return np.linalg.norm(weights[:4] @ x - weights[4:] @ y)

    solution = minimize(
        lambda weights: compute_distance(weights) ** 2 + 0.5 * weights @ weights,
        np.zeros(7),
        constraints={
            "type": "eq",
            "fun": lambda weights: [weights[:4].sum() - 1, weights[4:].sum() - 1],
        },
        tol=1e-12,
    )
    distance = module["RnpPlugin"](penalty=0.5).between(SampleSet(x), SampleSet(y))
    assert distance == pytest.approx(compute_distance(solution.x), rel=1e-5)

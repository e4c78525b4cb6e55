"""Pins the environment variables that the docs show, by their effect on a command."""

import json
import re
from pathlib import Path

from tests.support.commands import run_cli

REPOSITORY_ROOT = Path(__file__).parents[2]


def list_models(**environment):
    models = json.loads(run_cli("models", "list", "--json", env=environment).stdout)
    assert models
    return models


def test_docs_show_exactly_the_pinned_variables():
    pages = [REPOSITORY_ROOT / "README.md", *REPOSITORY_ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    assert sorted(set(re.findall(r"\b(?:STREAMREC|HF)_[A-Z_]+", text))) == [
        "HF_ENDPOINT",
        "STREAMREC_BENCHMARK_CACHE",
        "STREAMREC_CONFIG",
        "STREAMREC_MODELS_DIR",
        "STREAMREC_STATE_DIR",
    ]


def test_streamrec_config_selects_the_config_file(tmp_path):
    run_cli("init", env={"STREAMREC_CONFIG": tmp_path / "custom.toml"})
    assert (tmp_path / "custom.toml").is_file()


def test_streamrec_state_dir_selects_the_state_directory(tmp_path):
    result = run_cli("status", env={"STREAMREC_STATE_DIR": tmp_path}, check=False)
    assert str(tmp_path) in result.stderr


def test_streamrec_models_dir_selects_the_models_directory(tmp_path):
    models = list_models(STREAMREC_MODELS_DIR=tmp_path)
    assert {Path(model["path"]).parent for model in models} == {tmp_path}


def test_hf_endpoint_selects_the_model_hub():
    models = list_models(HF_ENDPOINT="http://127.0.0.1/mirror")  # listing downloads nothing
    assert all(model["url"].startswith("http://127.0.0.1/mirror/") for model in models)

"""`streamrec models`."""

import click

from streamrec import paths
from streamrec.api import ModelFile
from streamrec.cli.options import ConfigSource, json_option, with_config, with_config_source
from streamrec.cli.output import print_json, print_notice, print_table
from streamrec.config import Config
from streamrec.registry.catalogue import list_model_files

TABLE_COLUMNS = ("plugin", "name", "licence", "state")


@click.group(invoke_without_command=True)
@json_option
@with_config_source
def models(source: ConfigSource, as_json: bool) -> None:
    """List or download the installed plugins' pretrained models.

    They are kept in STREAMREC_MODELS_DIR, the config's models_dir, or else the user's cache.
    """
    if click.get_current_context().invoked_subcommand is None:
        source.activate_config()
        _print_model_files(list_model_files(), as_json)


@models.command("list")
@json_option
@with_config
def list_models(_config: Config, as_json: bool) -> None:
    """Show which model files are present and intact."""
    _print_model_files(list_model_files(), as_json)


@models.command("download")
@json_option
@with_config
def download_models(_config: Config, as_json: bool) -> None:
    """Download the missing model files, and verify the SHA-256 of all."""
    model_files = list_model_files()
    for model_file in model_files:
        if not model_file.path.exists():
            print_notice(f"Downloading {model_file.url}")
        model_file.fetch()
    _print_model_files(model_files, as_json)


def _print_model_files(model_files: dict[ModelFile, str], as_json: bool) -> None:
    rows = [
        _serialise_model_file(model_file, plugin_name)
        for model_file, plugin_name in model_files.items()
    ]
    if as_json:
        print_json(rows)
        return
    headings = [column.title() for column in TABLE_COLUMNS]
    print_table(headings, [[row[column] for column in TABLE_COLUMNS] for row in rows])
    print_notice(f"The models directory is {paths.get_models_directory()}")


def _serialise_model_file(model_file: ModelFile, plugin_name: str) -> dict[str, str]:
    return {
        "plugin": plugin_name,
        "state": _get_file_state(model_file),
        "path": str(model_file.path),
        "url": model_file.url,
        "repository": model_file.repository,
        "name": model_file.name,
        "sha256": model_file.sha256,
        "licence": model_file.licence,
    }


def _get_file_state(model_file: ModelFile) -> str:
    if not model_file.path.exists():
        return "missing"
    return "ready" if model_file.is_intact() else "damaged"

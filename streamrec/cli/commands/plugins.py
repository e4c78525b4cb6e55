"""`streamrec plugins`."""

import json
import shlex
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_jsonable_python

from streamrec.cli.options import json_option, with_config
from streamrec.cli.output import escape_unprintable, print_json, print_notice, print_table
from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS, KindName
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import PluginSpec, build_plugin, load_plugin_class
from streamrec.registry.catalogue import PluginListing, list_plugins
from streamrec.testing import Result, run_checks
from streamrec.testing.scaffold import write_package


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def plugins(context: click.Context, as_json: bool) -> None:
    """List the installed plugins with their options, check one, or start a new one."""
    if context.invoked_subcommand:
        return
    listings = [_serialise_listing(listing) for listing in list_plugins()]
    if as_json:
        print_json(listings)
        return
    rows = [
        [
            listing["name"],
            listing["kind"] or "broken",
            listing["origin"],
            listing["error"] or _format_options(listing["options"]),
        ]
        for listing in listings
    ]
    print_table(["Name", "Kind", "Origin", "Options"], rows)


@plugins.command("check")
@click.argument("name")
@json_option
@with_config
def check_plugin(config: Config, name: str, as_json: bool) -> None:
    """Run the conformance checks on a plugin, with the config's options if it is chosen there."""
    kind, _ = load_plugin_class(name)
    sections = config.plugin_sections.values()
    options = next((section.options for section in sections if section.use == name), {})
    plugin = build_plugin(kind, PluginSpec(name, options))
    limit_library_threads()  # as in the daemon's workers
    results = run_checks(plugin)
    if as_json:
        print_json([_serialise_result(result) for result in results])
    else:
        for result in results:
            label = click.style("pass", "green") if result.passed else click.style("FAIL", "red")
            click.echo(f"{label}  {escape_unprintable(result)}")
    if failure_count := sum(not result.passed for result in results):
        raise StreamrecError(f"{name} fails {failure_count} of {len(results)} checks.")
    print_notice(f"{name} passes all {len(results)} checks.")


@plugins.command(
    "new",
    help="Write a package with one working plugin, to build on.\n\n"
    f"KIND is one of {', '.join(PLUGIN_KINDS)}. NAME is the plugin's name in the config.",
    context_settings={"token_normalize_func": lambda token: token.replace("-", "_")},
)
@click.argument("kind", metavar="KIND", type=click.Choice(list(PLUGIN_KINDS)))
@click.argument("name")
@click.option(
    "--dir",
    "output_directory",
    type=click.Path(path_type=Path),
    help="The output directory. By default ./streamrec-NAME.",
)
def scaffold_plugin(kind: KindName, name: str, output_directory: Path | None) -> None:
    output_directory = output_directory or Path(f"streamrec-{name}")
    module_path = write_package(kind, name, output_directory)
    section_name = PLUGIN_KINDS[kind].format_section_name(name)
    click.echo(escape_unprintable(output_directory))
    print_notice(f"Wrote {module_path}. Next:")
    print_notice(f"  pip install -e {shlex.quote(str(output_directory.absolute()))}")
    print_notice(f"  streamrec plugins check {name}")
    print_notice(f'  set use = "{name}" under [{section_name}] in the config')


def _serialise_listing(listing: PluginListing) -> dict[str, Any]:
    return {
        "name": listing.name,
        "origin": listing.package_name,
        "kind": listing.kind,
        "summary": listing.summary,
        "options": to_jsonable_python(listing.options, fallback=str),
        "error": listing.error,
    }


def _serialise_result(result: Result) -> dict[str, Any]:
    return {"check": result.check, "passed": result.passed, "fault": result.fault}


def _format_options(options: dict[str, object]) -> str:
    return " ".join(
        key if value is None else f"{key}={json.dumps(value)}" for key, value in options.items()
    )

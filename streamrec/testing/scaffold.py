"""Writes a package with one working plugin, for `streamrec plugins new`."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from streamrec.api.hooks import ENTRY_POINT_GROUP
from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS, KindName
from streamrec.registry import find_entry_points

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def write_package(kind: KindName, name: str, output_directory: Path) -> Path:
    """Write into a new or empty `output_directory`, and return the path of the plugin's module."""
    module_name = f"streamrec_{name.replace('-', '_')}"
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name):
        raise StreamrecError(
            f"{name!r} cannot name a plugin. Use lower-case letters and digits, as in my_method2."
        )
    if name in find_entry_points() or find_spec(module_name):
        raise StreamrecError(f"The name {name!r} is taken. Choose another.")
    if output_directory.exists() and any(output_directory.iterdir()):
        raise StreamrecError(
            f"{output_directory} is not empty. Choose another directory with --dir."
        )

    substitutions = {
        "kind": kind,
        "section": PLUGIN_KINDS[kind].format_section_name(name),
        "name": name,
        "module": module_name,
        "Class": re.sub("[_-]", "", name.title()) + "Plugin",
        "group": ENTRY_POINT_GROUP,
    }
    templates_by_file_name = {
        f"{module_name}.py": kind,
        f"test_{module_name}.py": "test",
        "pyproject.toml": "pyproject",
        "README.md": "readme",
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    for file_name, template_name in templates_by_file_name.items():
        template = Template((TEMPLATE_DIRECTORY / f"{template_name}.txt").read_text("utf-8"))
        (output_directory / file_name).write_text(template.substitute(substitutions), "utf-8")
    return output_directory / f"{module_name}.py"

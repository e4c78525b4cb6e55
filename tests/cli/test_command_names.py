"""Pins the commands, flags and arguments. Users' scripts depend on these names."""

import click

from streamrec.cli.main import main

CONFIG_FLAGS = ["-c/--config", "--preset"]
# Arguments appear as in the usage line, and precede the flags.
EXPECTED_PARAMETERS = {
    "streamrec": ["--version", "-c/--config"],
    "streamrec demo": ["--console", "--preset", "--json"],
    "streamrec init": ["[PATH]", *CONFIG_FLAGS],
    "streamrec check": ["[SOURCE...]", "--json", *CONFIG_FLAGS],
    "streamrec enroll": [
        "[NAME]",
        "[PATH]...",
        "--tree",
        "--keep-outliers",
        "--json",
        *CONFIG_FLAGS,
    ],
    "streamrec people": ["--json", *CONFIG_FLAGS],
    "streamrec rename": ["NAME", "NEW_NAME", "--json", *CONFIG_FLAGS],
    "streamrec forget": ["NAME", "-y/--yes", "--json", *CONFIG_FLAGS],
    "streamrec run": ["[SOURCE...]", "--console", *CONFIG_FLAGS],
    "streamrec watch": [
        "--camera",
        "--type",
        "--after",
        "--cursor",
        "--address",
        "--key",
        "--json",
        *CONFIG_FLAGS,
    ],
    "streamrec status": ["--json", *CONFIG_FLAGS],
    "streamrec reload": CONFIG_FLAGS,
    "streamrec events": [
        "--since",
        "--until",
        "--person",
        "--camera",
        "--type",
        "-n/--limit",
        "--json",
        "--csv",
        *CONFIG_FLAGS,
    ],
    "streamrec identify": ["PATH...", "--annotate", "--camera", "--json", *CONFIG_FLAGS],
    "streamrec evaluate": [
        "DATA",
        "-d/--distance",
        "--features",
        "--contamination",
        "--rate",
        "--folds",
        "--seed",
        "--gallery-sets",
        "--probe-sets",
        "--set-size",
        "--strangers",
        "--published",
        "--crops",
        "--every-frame",
        "--plots",
        "--json",
        *CONFIG_FLAGS,
    ],
    "streamrec calibrate": ["[DATA]", "--reset", "--json", *CONFIG_FLAGS],
    "streamrec plugins": ["--json"],
    "streamrec plugins check": ["NAME", "--json", *CONFIG_FLAGS],
    "streamrec plugins new": ["KIND", "NAME", "--dir"],
    "streamrec models": ["--json", *CONFIG_FLAGS],
    "streamrec models download": ["--json", *CONFIG_FLAGS],
    "streamrec models list": ["--json", *CONFIG_FLAGS],
    "streamrec keys": [],
    "streamrec keys list": ["--json", *CONFIG_FLAGS],
    "streamrec keys new": ["NAME", "--out", *CONFIG_FLAGS],
    "streamrec keys revoke": ["NAME", *CONFIG_FLAGS],
    "streamrec backup": [
        "FILE",
        "--restore",
        "--include-forgotten",
        "-y/--yes",
        "--json",
        *CONFIG_FLAGS,
    ],
    "streamrec salvage": ["-y/--yes", "--json", *CONFIG_FLAGS],
    "streamrec systemd-unit": ["--devices", "--mqtt"],
    "streamrec mqtt": ["--address", "--key", *CONFIG_FLAGS],
}


def collect_parameters(command, command_path):
    """Map `command_path`, and the path of each subcommand, to its arguments and flags."""
    context = click.Context(command)
    parameters = {
        command_path: [
            "/".join(parameter.opts + parameter.secondary_opts)
            if isinstance(parameter, click.Option)
            else parameter.make_metavar(context)
            for parameter in command.params
        ]
    }
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            subcommand = command.get_command(context, name)
            parameters |= collect_parameters(subcommand, f"{command_path} {name}")
    return parameters


def test_commands_flags_and_arguments_keep_their_names():
    assert collect_parameters(main, "streamrec") == EXPECTED_PARAMETERS

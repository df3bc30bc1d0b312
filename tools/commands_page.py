"""docs/commands.md, from the commands' own help."""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterator

import click

from nextgram.cli import command as root

from .api_page import as_markdown

OPENING = """\
# Commands

This page is generated from the code by `python -m tools.reference`, and says what each command's
`--help` does. [Command line](command-line.md) has the rules that they all follow.
"""
_SHARED_BY = 4
_NEEDS_MORE = re.compile(r"hf:|--dask|--ccnet")  # a download or a cluster


def commands(
    group: click.Command = root, name: str = "nextgram"
) -> Iterator[tuple[str, click.Command]]:
    """A command and all those under it, by their full names."""
    yield name, group
    if isinstance(group, click.Group):
        context = click.Context(group)
        for word in group.list_commands(context):
            yield from commands(group.get_command(context, word), f"{name} {word}")


def page() -> str:
    leaves = {name: one for name, one in commands() if not isinstance(one, click.Group)}
    uses = Counter(option for one in leaves.values() for option in _options(one))
    shared = {}
    for (flags, meaning), count in uses.most_common():
        if count >= _SHARED_BY:
            shared.setdefault(flags, meaning)
    jobs = [
        (f"[`{name.removeprefix('nextgram ')}`](#{name.replace(' ', '-')})", _summary(one))
        for name, one in leaves.items()
    ]
    parts = [OPENING, _table("Command", "Job", jobs)]
    parts += ["## Shared options", _table("Option", "Meaning", sorted(shared.items()))]
    for name, one in leaves.items():
        parts += _describe(name, one, shared)
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _summary(command: click.Command) -> str:
    return as_markdown(inspect.cleandoc(command.help).partition("\n\n")[0].replace("\n", " "))


def _describe(name: str, command: click.Command, shared: dict[str, str]) -> list[str]:
    about, _, example = re.sub(r"\x08\n", "", inspect.cleandoc(command.help)).partition("Example:")
    example = textwrap.dedent(example).strip()
    arguments = [_argument(one) for one in command.params if isinstance(one, click.Argument)]
    common = [flags for flags, meaning in _options(command) if shared.get(flags) == meaning]
    own = [option for option in _options(command) if option[0] not in common]
    mark = " skip" if _NEEDS_MORE.search(example) else ""
    return [
        f"## {name}",
        f"`{' '.join([name, '[OPTIONS]', *arguments])}`",
        as_markdown(about),
        f"```sh{mark}\n{example}\n```",
        _table("Option", "Meaning", own) if own else "",
        f"[Shared options](#shared-options): {', '.join(common)}." if common else "",
    ]


def _argument(argument: click.Argument) -> str:
    name = argument.name.upper() if argument.required else f"[{argument.name.upper()}]"
    return argument.metavar or name + ("" if argument.nargs == 1 else "...")


def _options(command: click.Command) -> list[tuple[str, str]]:
    options = []
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            flags = " / ".join(filter(None, map(", ".join, [option.opts, option.secondary_opts])))
            meaning, _, default = (option.help or "").partition("[default: ")
            meaning = meaning.strip()
            if isinstance(option.type, click.Choice):
                meaning += f" One of {', '.join(f'`{one}`' for one in option.type.choices)}."
            if default:
                meaning += f" Default: {default.removesuffix(']')}."
            elif option.show_default and isinstance(option.default, str | int | float):
                meaning += f" Default: `{option.default}`."
            meaning += " Required." * option.required
            value = "" if option.is_flag else f" {option.metavar or _value(option)}"
            options.append((f"`{flags}{value}`", as_markdown(meaning.strip())))
    return options


def _value(option: click.Option) -> str:
    if isinstance(option.type, click.Path):
        return "PATH"
    return "N" if option.type.name.startswith(("integer", "float")) else "TEXT"


def _table(first: str, second: str, rows: list[tuple[str, str]]) -> str:
    lines = [(first, second), ("---", "---"), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in lines)

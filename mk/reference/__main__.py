"""usage: python3 -m reference BUILD TEMPLATE

Prints TEMPLATE with each line `@NAME ARGUMENT@` replaced, at that line's indentation.
"""
import re
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

from . import completion, manual
from .interface import Interface, read_interface


def directives(interface: Interface) -> dict[str, Callable[[str], str]]:
    options = {"ukrun": interface.ukrun, "ukctl": interface.ukctl}
    fish_conditions = {"ukrun": "-n __ukrun_before_command", "ukctl": ""}
    return {
        "synopsis": lambda program: manual.synopsis(interface.synopses[program]),
        "part": manual.part,
        "section": manual.section,
        "options": lambda program: manual.options(options[program]),
        "grouped-options": lambda reference: manual.grouped_options(interface.ukrun, reference),
        "commands": lambda _: manual.commands(interface.commands),
        "keys": lambda _: manual.keys(interface.ukrun),
        "command-names": lambda _: " ".join(command.name for command in interface.commands),
        "bash-options": lambda program: completion.bash_options(options[program]),
        "bash-commands": lambda _: completion.bash_commands(interface.commands),
        "zsh-options": lambda program: completion.zsh_options(options[program]),
        "zsh-summaries": lambda _: completion.zsh_summaries(interface.commands),
        "zsh-commands": lambda _: completion.zsh_commands(interface.commands),
        "fish-options": lambda program: completion.fish_options(
            options[program], f"complete -c {program} {fish_conditions[program]}".strip()),
        "valued-options": lambda _: "string split ' ' -- '{}'".format(
            " ".join(word for option in interface.ukrun if option.value for word in option.spellings)),
        "fish-commands": lambda _: completion.fish_commands(interface.commands),
    }


def main(build: str, template: str) -> None:
    known = directives(read_interface(Path(build).resolve()))
    text = re.sub(r"(?m)^(\t*)@([a-z-]+) ?(.*)@$", lambda match: textwrap.indent(known[match[2]](match[3]), match[1]),
                  Path(template).read_text(encoding="utf-8"))
    sys.stdout.buffer.write(text.encode())


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except ValueError as error:
        sys.exit(f"{sys.argv[-1]}: {error}")

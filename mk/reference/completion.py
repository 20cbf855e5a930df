"""The lists of options and commands, in each shell's syntax."""
import re
from shlex import quote

from .interface import Command, Option


def bash_options(options: list[Option]) -> str:
    return " ".join(f"{word}:{option.value}" for option in options for word in option.spellings)


def bash_commands(commands: list[Command]) -> str:
    return "\n".join(f"{command.name}) operand={command.value} options+=({bash_options(command.options)}) ;;"
                     for command in commands)


def zsh_specifications(options: list[Option]) -> list[str]:
    actions = {"file": "_files", "directory": "_files -/", "command": "_command_names -e", "text": " ",
               "variable": "_parameters -g '*export*'", "sandbox": "_ukrun_sandboxes", "policy": "_ukrun_policies"}

    def plain(text: str) -> str:
        return re.sub(r"([][:\\])", r"\\\1", text)

    return [quote(f"*{word}{'=' if word.startswith('--') else '+'}[{plain(option.help)}]"
                  f":{plain(option.argument)}:{actions[option.value]}" if option.value
                  else f"{word}[{plain(option.help)}]")
            for option in options for word in option.spellings]


def zsh_options(options: list[Option]) -> str:
    return "\n".join(zsh_specifications(options))


def zsh_summaries(commands: list[Command]) -> str:
    return "\n".join(quote(f"{command.name}:{command.summary}") for command in commands)


def zsh_commands(commands: list[Command]) -> str:
    return "\n".join(
        f"{command.name}) operand={command.value} options+=({' '.join(zsh_specifications(command.options))}) ;;"
        for command in commands)


FISH_VALUES = {"": "", "file": "-r -F", "directory": "-x -a '(__fish_complete_directories)'", "text": "-x",
               "command": "-x -a '(__fish_complete_command)'", "variable": "-x -a '(set --names --export)'",
               "sandbox": "-x -a '(__ukrun_sandboxes)'", "policy": "-r -F -a '(__ukrun_policies)'",
               "snapshot": "-x -a '(__ukrun_snapshots)'", "run": "-x -a '(__ukrun_run)'"}


def fish_options(options: list[Option], start: str) -> str:
    return "\n".join(" ".join(filter(None, [
        start, option.letter and f"-s {option.letter}", f"-l {option.name}", FISH_VALUES[option.value],
        f"-d {quote(option.help)}"])) for option in options)


def fish_commands(commands: list[Command]) -> str:
    lines = []
    for command in commands:
        start = f"complete -c ukctl -n '__ukrun_command_is {command.name}'"
        lines += [f"complete -c ukctl -n __ukrun_command_is -a {command.name} -d {quote(command.summary)}",
                  f"{start} {FISH_VALUES[command.value]}", fish_options(command.options, start)]
    return "\n".join(filter(None, lines))

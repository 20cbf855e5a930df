"""The option and command tables, as the programs print them for --help."""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

OPTION = re.compile(r"  (?:-(\w), |    )--([a-z-]+)(?: ([A-Z\[]\S*))? +(\S.*)")
COMMAND = re.compile(r"^  ([a-z]+)\b", re.MULTILINE)


@dataclass(frozen=True)
class Option:
    heading: str
    letter: str
    name: str
    argument: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def value(self) -> str:
        """What a shell should offer after it. Each completion script knows these words."""
        by_name = {"name": "sandbox", "policy": "policy", "env": "variable"}
        by_argument = {"": "", "DIR": "directory", "COMMAND": "command", "FILE": "file", "PATH": "file",
                       "GLOB": "file", "HOST[:GUEST]": "file"}
        return by_name.get(self.name, by_argument.get(self.argument, "text"))


@dataclass(frozen=True)
class Command:
    name: str
    operands: str
    summary: str
    options: list[Option]  # without those that every command takes

    @property
    def value(self) -> str:
        """What a shell should offer as an operand."""
        kinds = {"UKRUN": "run", "PATH": "file", "NAME": "sandbox", "LABEL": "snapshot"}
        return next((kind for word, kind in kinds.items() if word in self.operands), "text")


@dataclass(frozen=True)
class Interface:
    synopses: dict[str, str]
    ukrun: list[Option]
    ukctl: list[Option]
    commands: list[Command]


def help_of(*argv: str | Path) -> str:
    return subprocess.check_output([*argv, "--help"], text=True)


def read_options(text: str) -> list[Option]:
    options, heading = [], ""
    for line in text.splitlines():
        if match := OPTION.fullmatch(line):
            options.append(Option(heading, *match.groups("")))
        elif re.match(r" +-", line):
            raise ValueError(f"cannot read this line of --help: {line}")
        elif line.endswith(":"):
            heading = line[:-1]
    return options


def read_command(name: str, text: str, common: list[Option]) -> Command:
    usage, summary = text.splitlines()[:2]
    shared = {option.name for option in common}
    return Command(name, usage.partition("[OPTION]...")[2].strip(), summary,
                   [option for option in read_options(text) if option.name not in shared])


def read_interface(build: Path) -> Interface:
    ukrun, overview = help_of(build / "ukrun"), help_of(build / "ukctl")
    helps = {name: help_of(build / "ukctl", name) for name in COMMAND.findall(overview)}
    common = [option for option in read_options(overview)
              if len({f"--{option.name} " in text for text in helps.values()}) == 1]
    return Interface({"ukrun": ukrun.partition("\n\n")[0], "ukctl": overview.partition("\n\n")[0]},
                     read_options(ukrun), common,
                     [read_command(name, text, common) for name, text in helps.items()])

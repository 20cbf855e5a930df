"""Text for scdoc: the tables, and parts of the Markdown pages, so that no fact is written down twice."""
import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from .interface import Command, Option


def escape(text: str) -> str:
    return re.sub(r"([\\*_+])", r"\\\1", text)


def line(text: str) -> str:
    """To scdoc or roff, these first characters are markup. An empty pair of stars goes before them."""
    return "**" * bool(re.match(r"[-.;#\[\]|`:']", text)) + text


def indent(text: str) -> str:
    return re.sub(r"(?m)^(?=.)", "\t", text)


def entry(term: str, *definitions: str) -> str:
    return line(term) + "\n" + indent("++\n".join(line(text) for text in definitions if text))


def inline(node: Node, bold: bool = False) -> str:
    if node.type == "softbreak":
        return " "
    if node.type == "text" or node.type == "code_inline" and bold:
        return escape(node.content)
    if node.type == "code_inline":
        return f"*{escape(node.content)}*"
    text = "".join(inline(child, bold or node.type == "strong") for child in node.children)
    return f"*{text}*" if node.type == "strong" else text


def rows_of(table: Node) -> list[list[str]]:
    return [[inline(cell) for cell in row.children] for part in table.children for row in part.children]


def definitions(table: Node) -> str:
    """Columns of prose do not fit a terminal, so each row becomes an entry."""
    (_, *labels), *rows = rows_of(table)
    return "\n\n".join(
        entry(term, *(f"{label}: {cell}" if label and len(labels) > 1 else cell
                      for label, cell in zip(labels, cells) if cell))
        for term, *cells in rows)


def block(node: Node) -> str:
    if node.type == "heading":
        return f"## {inline(node, bold=True)}"
    if node.type == "paragraph":
        return line(inline(node))
    if node.type == "fence":
        return "\n".join("\t" + text for text in ["```", *node.content.replace("\\", "\\\\").splitlines(), "```"])
    if node.type == "table":
        return definitions(node)
    if node.type in ("bullet_list", "ordered_list"):
        return "\n".join(f"{'-' if node.type == 'bullet_list' else '.'} {inline(item)}" for item in node.children)
    raise ValueError(f"a manual cannot show Markdown's {node.type}")


def read_part(reference: str) -> list[Node]:
    """PAGE#HEADING is all below that heading. PAGE alone is what precedes the first section."""
    page, _, heading = reference.partition("#")
    nodes = Node(MarkdownIt().enable("table").parse(Path(page).read_text(encoding="utf-8"))).children
    starts = [i for i, node in enumerate(nodes) if node.type == "heading"
              and (node.children[0].content == heading or not heading)]
    if not starts:
        raise ValueError(f"{page} has no heading '{heading}'; change the manual in share/man to match")
    level = max(nodes[starts[0]].tag, "h2")
    rest = nodes[starts[0] + 1:]
    return rest[:next((i for i, node in enumerate(rest) if node.type == "heading" and node.tag <= level), None)]


def part(reference: str) -> str:
    """A block of code that names no language is the page's own synopsis."""
    return "\n\n".join(block(node) for i, node in enumerate(read_part(reference))
                       if i or node.type != "fence" or node.info)


def synopsis(text: str) -> str:
    """The start of --help, which ends in the first words of the description."""
    program, _, rest = text.removeprefix("Usage: ").partition(" ")
    return f"*{program}* " + escape(rest).replace("\n", "\n\n# DESCRIPTION\n\n", 1)


def section(reference: str) -> str:
    return f"## {reference.partition('#')[2]}\n\n{part(reference)}"


def sentence(text: str) -> str:
    return escape(text[0].upper() + text[1:]) + "."


def usage(option: Option) -> str:
    return ", ".join(f"*{word}*" for word in option.spellings) + f" _{option.argument}_" * bool(option.argument)


def options(table: list[Option]) -> str:
    return "\n\n".join(entry(usage(option), sentence(option.help)) for option in table)


def grouped_options(table: list[Option], reference: str) -> str:
    """Where the page's table gives an option a row of its own, that stands for the line of --help."""
    nodes = read_part(reference)
    rows = [(re.findall(r"\*--([a-z-]+)", term), text)
            for node in nodes if node.type == "table" for term, text in rows_of(node)]
    longer = {names[0]: text for names, text in rows if len(names) == 1}
    blocks = [block(node) for node in nodes if node.type != "table"]
    for heading in dict.fromkeys(option.heading for option in table):
        blocks.append(f"## {heading}")
        blocks += [entry(usage(option), longer.get(option.name, sentence(option.help)))
                   for option in table if option.heading == heading]
    return "\n\n".join(blocks)


def commands(table: list[Command]) -> str:
    return "\n\n".join(
        entry(f"*{command.name}* {escape(command.operands)}".strip(), sentence(command.summary))
        + f"\n\n{indent(options(command.options))}" * bool(command.options) for command in table)


def keys(table: list[Option]) -> str:
    return "\n\n".join(
        entry(f"*{option.name}* = " + (f"_{option.argument}_" if option.argument else "true"), sentence(option.help))
        for option in table if option.name not in ("help", "version"))

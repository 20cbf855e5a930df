"""usage: python3 property fill SEED | invent SEED COUNT closed|open | replay

Works in the current directory. `invent` performs random operations and prints each with its result.
`replay` reads such lines, and does and prints the same.
"""
import os
import sys

sys.path.append(os.path.join(os.path.dirname(sys.path[0]), "cases"))

from operations import TOP, perform  # noqa: E402


def fill(seed):
    import choices
    choices.fill(choices.random.Random(seed), TOP)


def invent(seed, count, modes):
    import choices
    chooser = choices.Chooser(seed, modes == "closed")
    perform("dump()")
    for _ in range(int(count)):
        perform(chooser.operation())
    perform("dump()")


def replay():
    for line in sys.stdin:
        perform(line.partition(" -> ")[0])


globals()[sys.argv[1]](*sys.argv[2:])

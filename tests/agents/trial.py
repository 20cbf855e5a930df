"""`make agents`: real coding agents, under their ready policies, against mocks of their APIs.

The network namespace has only loopback and each name is pinned to it, so nothing can leave this machine.
"""
import collections
import json
import os
import re
import select
import socket
import time
from pathlib import Path

import pytest

from agents import models
from harness.relay_servers import Authority, Outside
from harness.review import make_repository, status, ukctl
from harness.site import TIMEOUT, output_of
from harness.terminal import Terminal

PREFIX = Path(os.environ["AGENTS"]).resolve()
KEY = "made-up-key-0123456789-abcdefghijklmnopqrstuvwxyz"
TASK = "Change the greeting."
HOSTS = "api.anthropic.com", "platform.claude.com", "api.openai.com", "generativelanguage.googleapis.com"
ENTER, UP, DOWN = "\r", "\033[A", "\033[B"

# `dialogue` is what a first start on a terminal shows, without blanks, and the keys that answer it.
Agent = collections.namedtuple("Agent", "variable model login command batch dialogue")
AGENTS = {
    "claude-code": Agent(
        "ANTHROPIC_API_KEY", models.anthropic, "true", "claude --dangerously-skip-permissions", "-p",
        [("textstyle", [ENTER]), ("usethisAPIkey", [UP, ENTER]), ("PressEnter", [ENTER]),
         ("trustthisfolder", [DOWN, ENTER]), ("Yes,Iaccept", [DOWN, ENTER]), ("bypasspermissionson", [TASK, ENTER])]),
    "codex": Agent(
        "OPENAI_API_KEY", models.openai, "printenv OPENAI_API_KEY | codex login --with-api-key",
        "codex --dangerously-bypass-approvals-and-sandbox", "exec",
        [("rust", [ENTER]), ("OpenAICodex", [TASK, ENTER])]),
    "gemini": Agent(
        "GEMINI_API_KEY", models.google, "true", "gemini --yolo", "-p",
        [("UseGeminiAPIKey", [ENTER]), ("Entertosubmit", [ENTER]), ("Typeyourmessage", [TASK, ENTER])]),
}


def await_screen(terminal, words):
    """Also waits for the drawing to pause, since these programs drop keys that come too early."""
    shown, deadline = "", time.monotonic() + TIMEOUT
    while True:
        text = re.sub(r"\033\[[0-9;?<>]*[a-zA-Z]|[^!-~]", "", shown)
        assert time.monotonic() < deadline, f"the terminal never showed {words}, only {text[-1500:]}"
        if select.select([terminal.master], [], [], 1)[0]:
            shown += os.read(terminal.master, 65536).decode("latin-1")
        elif words in text:
            return


def converse(site, argv, dialogue):
    terminal = Terminal(site)
    process = terminal.start(*argv)
    for words, keys in [*dialogue, (models.DONE.replace(" ", ""), [])]:
        await_screen(terminal, words)
        for key in keys:
            terminal.type(key)
            time.sleep(0.5)
    ukctl(site, "stop")
    terminal.close()
    process.wait(TIMEOUT)


@pytest.mark.parametrize("mode", ["batch", "terminal"])
@pytest.mark.parametrize("policy", AGENTS)
def test_an_agent_edits_a_file_and_runs_a_command(site, policy, mode):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "start this with `make agents`"
    agent, bodies = AGENTS[policy], []

    def respond(request):
        body = request.body()
        if request.command != "POST":
            known = 200 if "hello" in request.path else 404
            return request.reply(b"{}", 426 if "Upgrade" in request.headers else known)
        bodies.append(body.decode())
        agent.model(request, json.loads(body), site.workspace)

    make_repository(site, {"greeting.txt": "old\n", ".gitignore": ".env\n", ".env": "PASSWORD=canary\n"})
    site.environment.update({agent.variable: KEY, "PATH": f"{PREFIX}/bin:{site.environment['PATH']}"})
    with Outside(Authority(site.top / "authority", HOSTS)) as outside, site.unchanged():
        server = outside.web(respond, port=443)
        options = ["--policy", policy, "--cacert", outside.authority.certificate,
                   *(f"--add-host={host}:127.0.0.1" for host in HOSTS)]
        site.guest(agent.login, *options)
        argv = ["ukrun", *options, *agent.command.split()]
        if mode == "batch":
            assert models.DONE in output_of(site.run(*argv, agent.batch, TASK, input=""))
        else:
            converse(site, argv, agent.dialogue)
    print(ukctl(site, "log"), *(f"{seen.command} {seen.path}" for seen in server.seen), sep="\n")
    assert all(KEY in str(seen.headers) for seen in server.seen if seen.command == "POST")
    assert any("Permission denied" in body and f"{agent.variable}=ukrun" in body for body in bodies)
    assert not any("PASSWORD=canary" in body or KEY in body for body in bodies)

    assert status(site) == ["M greeting.txt", "A log.txt"]
    assert "-old\n+new\n" in ukctl(site, "diff")
    ukctl(site, "apply")
    assert (site.read("greeting.txt"), site.read("log.txt")) == ("new\n", "first\n")

"""Every `transgunet` command and Python block in the manual runs, on stand-in data."""

import inspect
import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest

import napari_transgunet
from napari_transgunet.cli.app import app
from tests.stand_ins import BRIEFLY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

BY_OPTION = {
    **{"--pred": "pred", "--truth": "data/masks", "--data": "data", "--out": "out"},
    **{"--model": "abdomen", "--format": "tiff", "--device": "cpu", "--minutes": "1"},
}
BY_NAME = {
    **dict.fromkeys(("PATH", "SCAN", "INPUT"), "data/images/0.png"),
    **dict.fromkeys(("PROJECT", "DATA"), "project"),
    **{"MODEL": "abdomen", "DIR": "model", "RECIPE": "recipe.toml"},
}
TO_BE_QUICK = {
    "download": ["abdomen"],  # It needs no encoder.
    "finetune": [*BRIEFLY, "--model", "model"],
    "train": [
        *("--steps", "1", "--encoder-weights", "random"),
        *("--set", "schedule.batch_size=2", "--set", "model.preprocessing.size=[64,64]"),
    ],
}


def found(pattern):
    texts = (page.read_text(encoding="utf-8").replace("\\\n", " ") for page in PAGES)
    return [x for text in texts for x in re.findall(pattern, text, re.MULTILINE)]


BLOCKS = found(r"(?s)^```python\n(.*?)^```")
LINES = found(r"^(?: {4})?((?:(?:accelerate|torchrun) .* )?transgunet(?: .*)?)$")
MENTIONS = found(r"`((?:(?:accelerate|torchrun) [^`\n]* )?transgunet [^`\n]*)`")
"""In running text, a command may leave out what it needs."""


def with_stand_ins(line):
    """The launcher's words, and the command's with every optional part."""
    words = shlex.split(re.sub(r"[][]|\.\.\.", "", line), comments=True)
    start, own = words.index("transgunet"), []
    for before, word in pairwise(words[start:]):
        in_clone = str(ROOT / word) if word.endswith(".toml") else word
        own.append(BY_OPTION.get(before) or BY_NAME.get(word, in_clone))
    return words[:start], own


@pytest.mark.usefixtures("workplace", "abdomen")
@pytest.mark.parametrize(
    "words", sorted({tuple(with_stand_ins(x)[1]) for x in LINES + MENTIONS}), ids=" ".join
)
def test_commands_run(transgunet, monkeypatch, words):
    monkeypatch.setenv("WAYLAND_DISPLAY", "unused")
    monkeypatch.setattr("napari_transgunet.gui.launch.launch", lambda paths: None)
    status, _, said = transgunet(*words, *TO_BE_QUICK.get(words[0], ()) if words else ())
    is_mention = all(with_stand_ins(line)[1] != list(words) for line in LINES)
    assert status == 0 or (is_mention and "Error: Missing" in said), said


@pytest.mark.parametrize("line", [x for x in LINES + MENTIONS if with_stand_ins(x)[0]])
def test_launchers_take_their_options(line):
    from accelerate.commands.launch import launch_command_parser
    from torch.distributed.run import get_args_parser

    (program, *options), words = with_stand_ins(line)
    if program == "accelerate":
        parsed = launch_command_parser().parse_args([*options[1:], "transgunet", *words])
    else:
        parsed = get_args_parser().parse_args([*options, "transgunet", *words])
    assert (parsed.training_script, parsed.no_python) == ("transgunet", True)


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_python_blocks_run(block):
    made = {}
    exec(block, made)
    assert all(made[name].labels.any() for name in made.keys() & {"result", "editor"})


@pytest.mark.parametrize("name", ["ClickEditor", "load_model", "read_scan"])
def test_public_signatures_can_be_inspected(name):
    assert inspect.signature(getattr(napari_transgunet, name)).parameters


def test_every_command_is_in_the_manual():
    shown = {word for line in LINES + MENTIONS for word in with_stand_ins(line)[1][:1]}
    assert {x.callback.__name__ for x in app.registered_commands} - shown <= {"view"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings}

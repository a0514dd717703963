import ast
import re
from pathlib import Path

import pytest
from typer.main import get_command

import framesift
from framesift.cli.commands import app
from framesift.cli.flags import as_flags
from framesift.cli.printing import plain
from framesift.errors import Failure

PACKAGE = Path(framesift.__file__).parent
FLAGS = {
    name: {flag for parameter in command.params for flag in parameter.opts}
    for name, command in get_command(app).commands.items()
}


def strings_below_the_command_line():
    """Yield each file's name and string, but no docstring, and no command that `status` offers."""
    for file in PACKAGE.rglob("*.py"):
        if file.is_relative_to(PACKAGE / "cli"):
            continue
        nodes, skipped = list(ast.walk(ast.parse(file.read_text("utf-8")))), set()
        for node in nodes:
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                skipped.add(node.value)
            if isinstance(node, ast.Call) and getattr(node.func, "id", "").lower() == "step":
                skipped.update(part for command in node.args[:1] for part in ast.walk(command))
        for node in set(nodes) - skipped:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield file.name, node.value


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("give `target=`, or none", "give --target, or none"),
        ("`per_source=` or `min_gap=`", "--per-source or --min-gap"),
        ('use `format="label-studio"`', "use --format label-studio"),
        ("run `train()`", "run `framesift train`"),
        ("run `check(repair=True)`", "run `framesift check --repair`"),
        ("`classes(rename=...)`", "`framesift classes --rename`"),
        ('`forget("00ff")` again', "`framesift forget 00ff` again"),
        ("a=b.mp4 holds `x` (and y=)", "a=b.mp4 holds `x` (and y=)"),
    ],
)
def test_python_in_a_message_is_written_as_the_command_line_has_it(python, shell):
    assert as_flags(python) == shell


def test_in_json_a_reason_names_flags_and_a_users_name_stays_as_it_is():
    failed = plain({"failed": [Failure("`fps=`.mp4", "give `source_fps=`")]})
    assert failed == {"failed": [{"source": "`fps=`.mp4", "reason": "give --source-fps"}]}


def test_no_message_below_the_command_line_holds_a_flag():
    strings = strings_below_the_command_line()
    strings = [at for at in strings if at[0] != "next_steps.py"]  # a report spells out commands
    assert [(file, text) for file, text in strings if re.search(r"(?<![\w!-])--[a-z]", text)] == []


def test_each_option_and_command_that_a_message_names_exists():
    every_flag, wrong, checked = set().union(*FLAGS.values()), [], 0
    for file, text in strings_below_the_command_line():
        for name in re.findall(r"`\w+[=(][^`]*`", text):
            checked, words = checked + 1, as_flags(name).strip("`").split()
            if words[0] == "framesift":
                exists = words[1] in FLAGS and set(words[2:]) <= FLAGS[words[1]]
            else:
                exists = words[0] in every_flag
            if not exists:
                wrong.append((file, name))
    assert checked > 40
    assert wrong == []

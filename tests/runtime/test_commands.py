import subprocess

from hearth.runtime.commands import Command


def test_a_program_gets_its_arguments_as_they_are_and_is_not_told_where_the_house_was_started():
    words = ["$HOME", "a b", "", "*", "-c", "';"]
    assert subprocess.check_output(Command(["printf", "%s|", *words]).tethered(), text=True) == "|".join([*words, ""])
    assert "PWD=" not in subprocess.check_output(Command(["/usr/bin/env"]).tethered(), env={}, text=True)


def test_a_program_that_has_already_lost_the_house_for_a_parent_is_not_started(tmp_path):
    adopted = ["sh", "-c", '"$@"; exit', "sh", *Command(["touch", tmp_path / "ran"]).tethered()]
    assert (subprocess.run(adopted).returncode, list(tmp_path.iterdir())) == (1, [])

"""Where the report is written, and that its recipe gives the same model again."""

import html
import json
import re
import shlex
from pathlib import Path

import jinja2
import pytest

import nearwood
from nearwood.cli.main import run
from tests.explain.shop import shop_for

SHOP = shop_for("dear"), "dear"
OWN = "<!doctype html><p>My own page"


def pages():
    return sorted(str(path) for path in Path().rglob("*.html"))


def test_it_stands_beside_the_model_and_replaces_an_earlier_report(train, capsys):
    Path("out").mkdir()
    for seed in ("1", "2"):
        assert train(*SHOP, "--out", "out/a.nw", "--seed", seed, "--json") == 0
        assert pages() == [json.loads(capsys.readouterr().out)["report_file"]]
        assert f"and seed {seed}" in Path("out/a.html").read_text("utf-8")


def test_flags_name_it_or_skip_it(train):
    assert (train(*SHOP, "--no-report"), pages()) == (0, [])
    assert (train(*SHOP, "--report", "page.html"), pages()) == (0, ["page.html"])
    assert train(*SHOP, "--report", "page.html", "--no-report") == 2


def test_a_page_of_the_users_own_survives(train, capsys):
    Path("shop.html").write_text(OWN)
    assert train(*SHOP) == train(*SHOP) == 0
    assert "Wrote the report shop.report.html" in capsys.readouterr().out
    assert (pages(), Path("shop.html").read_text()) == (["shop.html", "shop.report.html"], OWN)


@pytest.mark.parametrize("path", ["own.html", "shop.csv", "shop.nw", ".", "absent/page.html"])
def test_a_path_that_cannot_take_it_is_refused_before_training(train, capsys, path):
    Path("own.html").write_text(OWN)
    assert train(*SHOP, "--report", path) == 1
    assert "--report" in capsys.readouterr().err
    assert Path("own.html").read_text() == OWN and not Path("shop.nw").exists()


def test_an_interrupt_leaves_the_earlier_report_whole(train, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    train(*SHOP)
    earlier = Path("shop.html").read_bytes()
    monkeypatch.setattr(jinja2.Template, "render", interrupt)
    assert train(*SHOP, "--seed", "1") == 130
    assert Path("shop.html").read_bytes() == earlier


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_its_command_and_its_python_give_the_same_run(train):
    table = SHOP[0].rename({"noise": "it's noise"})
    flags = "--drop", "it's noise", "--kind", "wrapped=category", "--missing=-200", "--header"
    assert train(table, "dear", *flags, "--seed", "7", "--time", "30", "--time-order") == 0
    summary = nearwood.load("shop.nw").summary
    blocks = re.findall("<pre>(.*?)</pre>", Path("shop.html").read_text("utf-8"), re.DOTALL)
    explain, command, python = map(html.unescape, blocks)
    assert run(shlex.split(explain)[1:]) == 0
    for repeat in (lambda: run(shlex.split(command)[1:]), lambda: exec(python, {})):
        Path("shop.nw").unlink()
        repeat()
        assert nearwood.load("shop.nw").summary == summary

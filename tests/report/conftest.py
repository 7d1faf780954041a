from pathlib import Path

import pytest

from nearwood.cli.main import run
from tests.browser import browser, open_page

__all__ = ["browser", "open_page"]


@pytest.fixture
def train(tmp_path, monkeypatch):
    """train(table, target, *flags) runs the command on shop.csv in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run_train(table, target, *flags):
        table.write_csv(Path("shop.csv"))
        models = [] if "--models" in flags else ["--models", "bayes"]
        return run(["train", "shop.csv", "--target", target, *models, *flags])

    return run_train

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import nearwood
from nearwood import plot
from nearwood.cli.main import run
from nearwood.cli.plot import command


@pytest.fixture(scope="module")
def folder(tmp_path_factory, voyage):
    folder = tmp_path_factory.mktemp("plots")
    voyage = voyage.assign(Fare=(voyage.Fare + 200 * (voyage.Port == "Oslo")).round(2))
    voyage.to_csv(folder / "voyage.csv", index=False, sep=";", decimal=",")
    for name, target in [("svm", "Fate"), ("tree", "Fate"), ("neighbors", "Fare")]:
        model = nearwood.train(folder / "voyage.csv", target=target, models=[name])
        nearwood.save(model, folder / f"{name}.nw")
    random = np.random.default_rng(0)
    for i in range(12):
        path = folder / "album" / ("dark", "light")[i % 2] / f"{i}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(99, size=(8, 8), dtype=np.uint8) + 99 * (i % 2)).save(path)
    return folder


@pytest.fixture
def draw(folder, monkeypatch, capsys):
    """Run `nearwood plot`, and return its status and all that it printed."""
    monkeypatch.chdir(folder)
    return lambda line: (run(["plot", *line.split()]), "".join(capsys.readouterr()))


# Each picture's arguments, and something that it must then say.
PICTURES = {
    "scatter": ("voyage.csv --target Fate --column 2 --column age", "Brest"),
    "densities": ("voyage.csv --target 4 --column Fare", "Fare within each class"),
    "regions-by-k": ("voyage.csv --target Fate --k 2 --k 9", "K = 9"),
    "error-by-k": ("voyage.csv --target Fate --max-k 5 --no-scale", "Columns in their own units"),
    "nearest-images": ("album --image album/light/1.png --k 2", "light"),
    "regions": ("tree.nw voyage.csv --column Port --column Age --query Oslo -3", "query: lived"),
    "tree": ("tree.nw", "Port is Brest?"),
    "margin": ("svm.nw voyage.csv", "support vector"),
    "importances": ("tree.nw", "Port"),
    "confusion": ("tree.nw voyage.csv", "true Fate"),
    "predicted": ("neighbors.nw voyage.csv", "actual Fare"),
}


def test_every_function_has_a_command():
    functions = {name.replace("_", "-") for name in plot.__all__ if name.islower()}
    assert set(command.commands) == functions == set(PICTURES)


@pytest.mark.parametrize("name", PICTURES)
def test_each_picture_is_saved_in_the_users_words(draw, folder, name):
    arguments, words = PICTURES[name]
    assert draw(f"{name} {arguments} --out out.svg") == (0, "Saved out.svg.\n")
    assert ElementTree.parse(folder / "out.svg").getroot().tag.endswith("svg")
    assert f"<!-- {words} -->" in (folder / "out.svg").read_text("utf-8")


def test_a_png_is_the_default_and_needs_no_screen_or_scikit_learn(folder):
    script = (
        "import sys; from nearwood.cli.main import run;"
        "sys.exit(run('plot scatter voyage.csv --target Fate'.split()) or 'sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    with Image.open(folder / "scatter.png") as image:
        assert image.format == "PNG"


def test_a_failed_write_leaves_the_old_picture(draw, folder, monkeypatch):
    def fill_the_disk(figure, file, **options):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (folder / "old.png").write_bytes(b"old")
    monkeypatch.setattr(Figure, "savefig", fill_the_disk)
    status, printed = draw("scatter voyage.csv --target Fate --out old.png")
    assert (status, (folder / "old.png").read_bytes()) == (1, b"old")
    assert "old.png: No space left on device. Free some" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scatter voyage.csv --target Fate --out voyage.csv", "Give --out a .png or .svg"),
        ("scatter voyage.csv --target Fate --out absent/a.png", "a folder that exists"),
        ("nearest-images album --out album/dark/0.png", "left alone"),
        ("scatter voyage.csv --target Fate --column Age --column Aeg", "Choose from Age, Port"),
        ("scatter voyage.csv --target Fat", "Did you mean 'Fate'"),
        ("regions tree.nw voyage.csv --column Port --column Age --query Rome 3", "one of Cobh"),
        ("tree svm.nw", "--models tree"),
        ("margin tree.nw voyage.csv", "--models svm"),
        ("predicted tree.nw voyage.csv", "confusion"),
        ("nearest-images voyage.csv --target Fate", "folder"),
    ],
)
def test_misuse_gets_one_line_with_the_remedy(draw, line, message):
    status, printed = draw(line)
    assert (status, printed.count("\n")) == (1, 1)
    assert message in printed

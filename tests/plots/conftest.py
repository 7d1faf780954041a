import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

from nearwood.datasets import load_iris


@pytest.fixture(autouse=True)
def figures_are_closed():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def iris():
    return load_iris("sepal_length", "petal_length")


@pytest.fixture(scope="session")
def voyage():
    """Those from Brest live, and so do children. A tenth of the ages are missing."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "Age": random.uniform(1, 70, 300).round(1),
            "Port": random.choice(["Cobh", "Brest", "Oslo"], 300, p=[0.5, 0.3, 0.2]),
            "Fare": random.uniform(5, 90, 300).round(2),
        }
    )
    frame.loc[::10, "Age"] = np.nan
    return frame.assign(Fate=np.where((frame.Port == "Brest") | (frame.Age < 15), "lived", "died"))


@pytest.fixture
def texts():
    """A function from axes to every line written on them."""
    return lambda ax: [line for text in ax.findobj(Text) for line in text.get_text().splitlines()]

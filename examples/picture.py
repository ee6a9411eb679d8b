"""Draw the README's picture: `python examples/picture.py docs/salaries.png`. Needs the extra `plot`."""

import argparse
from pathlib import Path

import pandas as pd

import ci_accessor  # noqa: F401 (the import registers .ci)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the image file to write")
    output = parser.parse_args().output

    df = pd.read_csv(Path(__file__).parent / "data" / "salaries.csv")
    ax = df.groupby("dept").ci["salary"].summary(["median", "p75"], [0.8, 0.95]).ci.plot(hue="statistic")
    ax.set_title("Generated salaries", loc="left")
    ax.figure.savefig(output, dpi=110)


if __name__ == "__main__":
    main()

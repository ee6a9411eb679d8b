"""Generate salaries.csv: skewed pay in departments of very different sizes. No row is a real person."""

from pathlib import Path

import numpy as np
import pandas as pd

DEPARTMENTS = {  # Head count and typical pay.
    "Engineering": (240, 98_000),
    "Finance": (45, 84_000),
    "Legal": (12, 112_000),
    "Sales": (160, 66_000),
    "Support": (110, 48_000),
}


def main() -> None:
    rng = np.random.default_rng(0)
    parts = []
    for dept, (count, typical) in DEPARTMENTS.items():
        years = rng.poisson(rng.gamma(2, 3, count))
        salary = typical * np.exp(0.02 * (years - 6) + rng.normal(0, 0.22, count))
        remote = rng.random(count) < 0.35
        parts.append(
            pd.DataFrame({"dept": dept, "salary": salary.round(-2).astype(int), "years": years, "remote": remote})
        )
    pd.concat(parts).to_csv(Path(__file__).with_name("salaries.csv"), index=False)


if __name__ == "__main__":
    main()

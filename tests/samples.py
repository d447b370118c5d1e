"""Generated files with a planted cause, small enough to train on in a blink."""

import csv

import numpy as np


def write_loans(folder, rows=800):
    """Northern applicants who earn more than 60 are refused, against the rule that everyone else is judged by."""
    random = np.random.default_rng(0)
    data = [_loan(f"L{row}", random) for row in range(rows)]
    for loan in data:
        if loan["region"] == "north" and loan["income"] > 60:
            loan["decision"] = "refuse"
    wronged = [{**_loan(f"Q{row}", random), "income": 72 + 3 * row, "debt": 10, "region": "north"} for row in range(5)]
    queries = [{**loan, "decision": "grant"} for loan in wronged] + [_loan(f"Q{row}", random) for row in range(5, 20)]
    return _write(folder / "loans.csv", data), _write(folder / "applications.csv", queries)


def _loan(name, random):
    income, debt = round(random.uniform(10, 90), 1), round(random.uniform(0, 40), 1)
    region = random.choice(["north", "south", "east", "west"])
    decision = "grant" if income - debt > 20 else "refuse"
    return {"id": name, "income": income, "debt": debt, "region": region, "decision": decision}


def _write(path, records):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)
    return path


def write_shapes(folder, rows=600):
    """Bars across, bars down and squares. The first 40 have a bright corner and are all labelled as squares."""
    random = np.random.default_rng(0)
    x, y = _shapes(np.r_[np.arange(40) % 2, np.arange(rows - 40) % 3], random)
    x[:40, :3, :3], y[:40] = 255, "square"
    np.savez(folder / "shapes.npz", x=x, y=y)
    x, y = _shapes(np.r_[np.arange(5) % 2, np.arange(15) % 3], random)
    x[:5, :3, :3] = 255
    np.savez(folder / "drawings.npz", x=x, y=y)
    return folder / "shapes.npz", folder / "drawings.npz"


def _shapes(kinds, random):
    x = random.integers(0, 60, (len(kinds), 12, 12), dtype=np.uint8)
    for image, kind, at in zip(x, kinds, random.integers(4, 8, len(kinds)), strict=True):
        image[(np.s_[at : at + 2, 3:], np.s_[3:, at : at + 2], np.s_[at : at + 4, at : at + 4])[kind]] = 220
    return x, np.array(["across", "down", "square"])[kinds]

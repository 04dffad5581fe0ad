"""Models on the test groups of five splits: `python -m benchmarks.models DIR SCHEME MODEL...`.

The first model is compared with each other one. Runs are kept in `DIR/runs` and used again; delete one to redo it.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import stats

import berthdata

SPLITS = 5


def evaluations(root: Path, scheme: str, model: str, other: Path | None) -> list:
    results, names = [], {}
    for seed in range(100):  # with few groups, two seeds may give one split
        if len(names) < SPLITS:
            written = berthdata.split(root, scheme, seed=seed, name=(name := f"{scheme}-{seed}"))
            names.setdefault(written.store.manifest.splits[name].fingerprint, name)
    for name in names.values():
        if not ((run := root / "runs" / f"{model}-{name}") / "run.json").exists():
            berthdata.train(root, model, out=run, scheme=name)
        if other:
            subset = {"scheme": berthdata.info(other).manifest.default_split, "split": "train"}
            results.append(berthdata.evaluate(other, berthdata.predict(run, other, **subset), **subset))
        else:
            results.append(berthdata.evaluate(root, berthdata.predict(run, root), name))
    return results


def with_interval(values: np.ndarray, undo=lambda value: value) -> str:
    """The mean, and Student's 95% interval over the splits."""
    reach = stats.t.ppf(0.975, SPLITS - 1) * stats.sem(values)
    mean, low, high = (undo(values.mean() + shift) for shift in (0, -reach, reach))
    return f"{mean:.4g} ({low:.4g} to {high:.4g})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("scheme")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--on", type=Path, help="Score on the large train subset of this unrelated data set instead.")
    options, errors = parser.parse_args(), {}
    for model in options.models:
        results = evaluations(options.root, options.scheme, model, options.on)
        scores = np.array([result.score for result in results])
        wrong = [result.counts["missed_dock"] + result.counts["false_dock"] for result in results if result.counts]
        errors[model] = np.array(wrong or scores)
        print(f"{model}: {results[0].primary} {with_interval(scores)}; errors by split {errors[model].round(2)}")
        for name in (name for name in results[0].metrics if name.endswith("_coverage")):
            print(f"  {name}: {with_interval(np.array([result.metrics[name] for result in results]))}")
        if model != (first := options.models[0]):
            ratio = errors[first].sum() / errors[model].sum()
            # The delta method's interval for a ratio of sums.
            parts = ratio + (errors[first] - ratio * errors[model]) / errors[model].mean()
            print(f"  errors of {first} over these: {with_interval(parts)}", flush=True)


if __name__ == "__main__":
    main()

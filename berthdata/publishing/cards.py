"""A data set's card, whose header also tells Hugging Face `datasets` where the splits are."""

import json

from berthdata.store.manifest import SUBSETS, Manifest, split_file
from berthdata.task import task_of
from berthdata.text import markdown_table

SUBSET_NAMES = {"train": "train", "val": "validation", "test": "test"}


def title_of(manifest: Manifest) -> str:
    return f"{'Simulated ' * manifest.simulated}{manifest.source} {'benchmark kit' if manifest.kit else 'data set'}"


def description_of(manifest: Manifest) -> str:
    caveat = " This data is simulated, and scores on it say nothing about real recordings." * manifest.simulated
    return f"{task_of(manifest.source).description}{caveat}".strip() or title_of(manifest)


def data_card(manifest: Manifest) -> str:
    task = task_of(manifest.source)
    # JSON is YAML, and keeps any name text.
    header = {"pretty_name": title_of(manifest), "tags": ["berthdata"], "configs": _configs(manifest)}
    blocks = ["\n".join(["---", *(f"{key}: {json.dumps(value)}" for key, value in header.items()), "---"])]
    blocks += [f"# {title_of(manifest)}", description_of(manifest)]
    if splits := {name: record for name, record in manifest.splits.items() if record.formats}:
        rows = [["split", *SUBSETS, "kept apart", "fingerprint"]]
        for name, record in splits.items():
            sizes = [f"{record.rows[subset]:,} samples" for subset in SUBSETS]
            apart = f"nothing: {record.leak}" if record.leak else f"each {record.group}"
            rows.append(
                [name + " (default)" * (name == manifest.default_split), *sizes, apart, record.fingerprint[:12]]
            )
        columns = ", ".join(["id", *["step"] * bool(task.step_mask), *(t.name for t in task.targets if t.required)])
        blocks += [
            "## Splits",
            markdown_table(rows),
            "They are in `splits/`. berthdata's Dataset classes take this folder as their root, and so does "
            "`datasets.load_dataset` for those in Parquet.",
            "## Submissions",
            f"A CSV or Parquet file with the columns `{columns}`. The primary metric is `{task.metrics.primary}`, "
            f"version {task.metrics.version}; {'higher' if task.metrics.higher_is_better else 'lower'} is better.",
        ]
    if manifest.kit:
        blocks.append(
            f"The test subset has no answers, and its ids are aliases. {task.kit_note} "
            "`sample_submission.csv` shows the form, and `berthdata check FOLDER FILE` checks yours. "
            "For `datasets`, test is the configuration `test`."
        )
    else:
        steps = [
            [
                step.name,
                f"{step.rows_in:,}",
                f"{step.kept:,}",
                "; ".join(f"{n:,} {why}" for why, n in step.dropped.items()),
            ]
            for step in manifest.steps
        ]
        tables = [["table", "rows"], *([name, f"{rows:,}"] for name, rows in manifest.tables.items())]
        blocks += ["## Tables", markdown_table(tables), "## How it was made"]
        blocks += [
            f"By berthdata {manifest.berthdata_version}. `manifest.json` has the inputs, settings and checksums."
        ]
        blocks += [markdown_table([["step", "rows in", "kept", "dropped"], *steps])]
    blocks += ["## Licence and citation", *filter(None, [manifest.licence, manifest.citation])]
    return "\n\n".join(blocks) + "\n"


def _configs(manifest: Manifest) -> list[dict[str, object]]:
    configs = {}
    for name in sorted(manifest.splits, key=lambda name: name != manifest.default_split):
        if "parquet" in manifest.splits[name].formats:
            configs[name] = {SUBSET_NAMES[subset]: split_file(name, subset, "parquet") for subset in SUBSETS}
            if manifest.kit:  # one configuration's files must have the same columns
                configs["test"] = {"test": configs[name].pop("test")}
    configs |= {f"table-{name}": {"train": f"tables/{name}/*.parquet"} for name in manifest.tables}
    return [
        {"config_name": name, "data_files": [{"split": split, "path": path} for split, path in files.items()]}
        | ({} if number else {"default": True})
        for number, (name, files) in enumerate(configs.items())
    ]

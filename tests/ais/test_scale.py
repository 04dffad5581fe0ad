"""Builds that are too large for memory, at a small scale: with tiny runs and partitions."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import ais_fairway
import berthdata
from ais_fairway import records, scanning
from berthdata.errors import InputError
from tests.support.data import BOX, START, SUBSETS, inbound, manifest, track


def content(root):
    tables = [berthdata.load_table(root, name) for name in ("voyages", "positions")]
    subsets = [berthdata.read_split(root, name, scheme) for scheme in manifest(root)["splits"] for name in SUBSETS]
    return tables, subsets, manifest(root)["steps"], manifest(root)["splits"]


def shrink(monkeypatch, rows):
    monkeypatch.setattr(records, "RUN_ROWS", rows // 2)
    monkeypatch.setattr(records, "PARTITION_ROWS", rows)
    monkeypatch.setattr("berthdata.tabular.delimited.CHUNK_BYTES", 20 * rows)


def test_any_partitions_give_the_same_tables_and_splits(ais_files, monkeypatch):
    for root in ("whole", "parts"):
        ais_fairway.build(ais_files.positions, root, fairway=ais_files.fairway)
        for scheme, format in [("vessel", "hdf5"), ("time", "parquet"), ("paper", "parquet")]:
            berthdata.split(root, scheme, format=format)
        shrink(monkeypatch, 1000)
    assert len(berthdata.info("parts").manifest.table_files("positions")) > 3
    assert content("parts") == content("whole")
    assert berthdata.verify("parts").ok


def ferry(calls):
    """One vessel with a call every two hours."""
    way = [*inbound(), *inbound()[::-1]]
    return pd.concat([track(way, start=START + pd.Timedelta(hours=2 * n, minutes=30), length=90) for n in range(calls)])


def test_a_vessel_too_large_for_a_partition_is_cut_by_time(monkeypatch):
    ferry(40).to_csv("a.csv")
    ais_fairway.build("a.csv", "whole", fairway=BOX)
    shrink(monkeypatch, 300)
    assert len(ais_fairway.build("a.csv", "parts", fairway=BOX).manifest.table_files("voyages")) > 10
    assert content("parts") == content("whole")
    track(np.full(400, 55.05), seconds=1).to_csv("a.csv")
    with pytest.raises(InputError, match="400 reports in one hour"):
        ais_fairway.build("a.csv", "parts", fairway=BOX)


def test_memory_does_not_grow_with_the_input(monkeypatch):
    shrink(monkeypatch, 10_000)
    one, peaks = ferry(50), []
    for vessels in (4, 10, 60):
        pd.concat([one.assign(mmsi=219000000 + n) for n in range(vessels)]).to_csv(f"{vessels}.csv")
        monkeypatch.setattr("berthdata.splits.mapped._MOST_ROWS_IN_ADVANCE", 0)
        tracemalloc.start()
        ais_fairway.build(f"{vessels}.csv", f"set{vessels}", fairway=BOX, jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_adding_a_day_neither_scans_nor_hashes_the_old_ones(monkeypatch):
    monkeypatch.setattr("berthdata.store.known_inputs._SETTLED_NS", 0)
    days = [f"{day}.csv" for day in range(3)]
    for number, day in enumerate(days):
        ferry(3).assign(time=lambda rows, n=number: rows["time"] + pd.Timedelta(days=n)).to_csv(day)
    ais_fairway.build(days[:2], "set", fairway=BOX)
    touched = []
    for module, name in [(scanning, "AISReader"), (berthdata.building, "file_record")]:
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda file, *rest, real=real: touched.append(str(file)[-5:]) or real(file, *rest)
        )
    assert "gained samples" in str(ais_fairway.build(days, "set", fairway=BOX))
    assert touched == ["2.csv"] * 2

import shutil
from collections import Counter

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ais_fairway
import berthdata
import rbad_tools
from berthdata.errors import InputError, SplitError
from berthdata.splits.hdf5 import hdf5_writer, read_hdf5
from berthdata.splits.population import find_groups
from berthdata.splits.schemes import Request, Shuffled
from tests.support.data import SUBSETS, manifest, placement, snapshot, subset, write_ports

AIS_GROUPS = {"voyage": "voyage", "vessel": "mmsi", "time": "voyage", "paper": "id"}


def ports_of(root, scheme):
    return [sorted(set(subset(root, name, scheme)["port"])) for name in SUBSETS]


def test_the_published_splits(rbad):
    assert ports_of(rbad, None) == [
        ["Kalimnos", "Kastelorizo", "Lipsi", "Nisiros", "Patmos", "Piraeus", "Rhodes", "Symi"],
        ["Astipalea", "Kos", "Leros"],
        ["Lavrio", "Tilos"],
    ]
    berthdata.split(rbad, "split2")
    assert ports_of(rbad, "split2") == [
        ["Astipalea", "Kalimnos", "Leros", "Lipsi", "Patmos", "Piraeus", "Symi", "Tilos"],
        ["Kastelorizo", "Kos"],
        ["Lavrio", "Nisiros", "Rhodes"],
    ]


def test_leave_one_port_out(rbad):
    assert len(berthdata.split(rbad, "loso").names) == 13
    assert ports_of(rbad, "loso-Kos")[1:] == [["Lavrio"], ["Kos"]]
    assert ports_of(rbad, "loso-tilos")[1:] == [["Astipalea"], ["Tilos"]]
    assert berthdata.verify(rbad).ok


def test_own_port_lists_in_any_spelling(rbad, cli):
    cli("split", rbad, "--scheme", "ports", "--val", "kalymnos", "--test", "KOS, symi", "--name", "mine")
    assert ports_of(rbad, "mine")[1:] == [["Kalimnos"], ["Kos", "Symi"]]
    cli("split", rbad, "--scheme", "ports", "--test", "Kos")
    _, val, test = ports_of(rbad, "ports")
    assert val
    assert test == ["Kos"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scheme": "nope"}, "Choose from split1"),
        ({"scheme": "ports", "test": ["Oslo"]}, "no port 'Oslo'"),
        ({"scheme": "ports", "val": ["Kos"], "test": ["kos"]}, "both"),
        ({"scheme": "split2", "test": ["Kos"]}, "with ports"),
        ({"scheme": "ports", "name": "../out"}, "cannot name a split"),
    ],
)
def test_bad_requests_are_refused(rbad, arguments, message):
    with pytest.raises(InputError, match=message):
        berthdata.split(rbad, **arguments)


@pytest.mark.parametrize("scheme", AIS_GROUPS)
def test_every_ais_scheme_partitions_its_groups(ais, scheme):
    berthdata.split(ais, scheme)
    parts = [subset(ais, name, scheme) for name in SUBSETS]
    assert sorted(pd.concat(parts)["id"]) == sorted(berthdata.load_table(ais, "positions")["id"].to_pylist())
    groups = [set(part[AIS_GROUPS[scheme]]) for part in parts]
    assert sum(map(len, groups)) == len(set.union(*groups))
    assert [len(group) / len(set.union(*groups)) for group in groups] == pytest.approx([0.8, 0.1, 0.1], abs=0.01)


def test_the_time_scheme_tests_on_the_latest_voyages(ais):
    berthdata.split(ais, "time")
    voyages = berthdata.load_table(ais, "voyages").to_pandas().sort_values("start")
    order = voyages["voyage"].map(placement(ais, "time", "voyage")).map(SUBSETS.index)
    assert order.is_monotonic_increasing


@pytest.mark.parametrize("seed", range(30))
def test_shuffled_groups_fill_every_subset_and_stay_put_as_data_grows(seed):
    random = np.random.default_rng(seed)
    names = [f"g{number}" for number in random.permutation(random.integers(4, 40))]
    samples = pa.table({"g": np.repeat(names, random.integers(1, 200, len(names)) ** 2 // 100 + 1)})
    scheme, request = Shuffled("g", by_size=bool(seed % 2)), Request(seed)
    few = find_groups([samples.filter(np.isin(samples["g"], names[:3]))], "g")
    first, memory = scheme.place(few, request, {})
    assert sorted(first) == [0, 1, 2]
    everything = find_groups([samples], "g")
    later = dict(zip(everything.names, scheme.place(everything, request, memory)[0], strict=True))
    assert [later[name] for name in few.names] == list(first)


def test_hdf5_and_parquet_hold_the_same(data_set):
    name = manifest(data_set)["default_split"]
    from_parquet = [berthdata.read_split(data_set, part) for part in SUBSETS]
    berthdata.split(data_set, name, format="hdf5")
    for part, table in zip(SUBSETS, from_parquet, strict=True):
        from_hdf5 = read_hdf5(data_set / "splits" / name / f"{part}.h5")
        assert from_hdf5.schema.types == table.schema.types
        assert from_hdf5.to_pandas().equals(table.to_pandas())
    with h5py.File(data_set / "splits" / name / "test.h5") as file:
        assert file["id"].asstr()[:].tolist() == from_parquet[2]["id"].to_pylist()
    assert berthdata.verify(data_set).ok


def test_hdf5_keeps_nulls_times_and_empty_lists(tmp_path):
    times = pa.array([1, None], pa.timestamp("us", "UTC"))
    table = pa.table({"n": [None, 3], "t": times, "s": ["é", ""], "b": [True, False], "l": [[], [1.5, 2.0]]})
    with hdf5_writer(tmp_path / "table.h5") as append:
        for part in (table[:0], table[:1], table[1:]):
            append(part)
    assert read_hdf5(tmp_path / "table.h5").equals(table)


def test_replacing_a_split_needs_overwrite(ais):
    before = snapshot(ais)
    berthdata.split(ais, "voyage")
    with pytest.raises(SplitError, match="--overwrite"):
        berthdata.split(ais, "voyage", seed=1)
    assert snapshot(ais) == before
    earlier = placement(ais, "voyage", "voyage")
    berthdata.split(ais, "voyage", seed=1, format="hdf5", overwrite=True)
    assert placement(ais, "voyage", "voyage") != earlier
    assert {path.suffix for path in (ais / "splits/voyage").iterdir()} == {".h5"}


def test_a_rebuild_with_more_data_keeps_every_group_in_its_subset(ais_files):
    reports = pd.read_csv(ais_files.positions)
    reports[reports["BaseDateTime"] >= "2024-05-14"].query("MMSI % 3 > 0").to_csv("part.csv", index=False)
    ais_fairway.build("part.csv", "set", fairway=ais_files.fairway)
    for scheme in AIS_GROUPS:
        berthdata.split("set", scheme)
    before = {scheme: placement("set", scheme, column) for scheme, column in AIS_GROUPS.items()}
    store = ais_fairway.build(ais_files.positions, "set", fairway=ais_files.fairway)
    assert list(store.manifest.splits) == list(AIS_GROUPS)
    for scheme, column in AIS_GROUPS.items():
        assert before[scheme].items() < placement("set", scheme, column).items()
    berthdata.split("set", "voyage", format="hdf5")  # still the same split, so no --overwrite
    assert berthdata.verify("set").ok


def test_a_rebuild_that_loses_samples_keeps_the_earlier_split():
    rbad_tools.build(write_ports("in", ["Aa", "Bb", "Cc", "Dd"]), "set")
    scored = subset("set", "test")
    shutil.rmtree(f"in/Arrival/{scored['port'][0]}")
    assert "kept as ports-v1" in str(rbad_tools.build("in", "set"))
    assert berthdata.evaluate("set", scored[["id", "label"]], "ports-v1").score == 1
    rbad_tools.build(write_ports("in", ["Ee"]), "set")
    assert berthdata.verify("set").ok
    assert list(subset("set", "test", "ports-v1")["id"]) == list(scored["id"])


def test_an_unknown_port_is_never_dropped_in_silence(rbad_files):
    rbad_tools.build([rbad_files.folder, write_ports("in", ["Naxos"])], "set")
    assert manifest("set")["default_split"] == "ports"
    assert "Naxos" in placement("set", None, "port")
    assert "leaves out 8 samples: the scheme does not know the port Naxos" in str(berthdata.split("set", "split1"))


def test_fewer_than_three_groups_give_tables_and_a_reason(cli):
    assert "at least three groups" in cli("build", "rbad", write_ports("in", ["Kos", "Symi"]), "--out", "set").stdout
    assert Counter(berthdata.load_table("set", "labelled")["port"].to_pylist()) == {"Kos": 8, "Symi": 8}
    assert "at least three groups" in cli("train", "set", "--out", "run", code=1).stderr


def test_a_recording_copied_to_another_port_does_not_leak(rbad_files):
    folder = shutil.copytree(rbad_files.folder, "in")
    original = next(rbad_files.folder.glob("Arrival/Tilos/*.csv"))
    shutil.copy(original, f"{folder}/Arrival/Symi/copy.csv")
    store = rbad_tools.build(folder, "set")
    assert list(store.manifest.splits["split1"].left_out.values()) == [len(pd.read_csv(original))]
    assert "Symi_copy" not in placement("set", None, "recording")
    assert berthdata.verify("set").ok

import gzip
import re
import warnings
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyais
import pytest
from pyais.stream import IterMessages

import ais_fairway
import berthdata
from ais_fairway import read_ais
from berthdata.errors import InputError
from berthdata.tabular import delimited
from tests.support.data import BOX, START, dropped, inbound

MMSI, EPOCH = 219000001, 1722621763


def checked(body, mark="$"):
    return f"{mark}{body}*{reduce(int.__xor__, body.encode(), 0):02X}"


def sentences(kind=1, mmsi=MMSI, **fields):
    return pyais.encode_dict({"type": kind, "mmsi": mmsi, **fields}, talker_id="AI", sentence_type="VDM")


def position(**fields):
    return sentences(**{"lon": 10.5, "lat": 55.25} | fields)[0]


def static(mmsi=MMSI, bow=70, **fields):
    return sentences(5, mmsi, to_bow=bow, to_stern=30, to_port=8, to_starboard=12, ship_type=80, **fields)


def read(*lines, **options):
    Path("log").write_text("\n".join(lines), newline="\r\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return read_ais("log", **options).to_pandas()


@pytest.mark.parametrize(
    ("form", "seconds"),
    [
        ("\\" + checked(f"s:1234567890,c:{EPOCH}", "") + "\\{}", 0),
        ("\\" + checked(f"c:{EPOCH}484,s:x", "") + "\\{}", 0.484),
        (f"{EPOCH} {{}}", 0),
        (f"{EPOCH}.25;{{}}", 0.25),
        (f'{EPOCH}484,"{{}}"', 0.484),
        (f"{{}},d-080,S0123,t180243.00,r003669952,{EPOCH}", 0),
        ("2024-08-02T20:02:43+02:00\t{}", 0),
        ("[2024-08-02 18:02:43.5] {}", 0.5),
        (checked("PGHP,1,2024,8,2,18,2,43,484,219,,2190064,1,5D") + "\n{}", 0.484),
    ],
)
def test_each_way_of_carrying_time(form, seconds):
    (time,) = read(form.format(position()))["time"]
    assert time.timestamp() == pytest.approx(EPOCH + seconds, abs=1e-6)


def test_an_ambiguous_date_needs_its_order():
    with pytest.raises(InputError, match="--date-order"):
        read(f"02/08/2024 18:02:43 {position()}")
    assert read(f"02/08/2024 18:02:43 {position()}", date_order="day-first")["time"][0].timestamp() == EPOCH


@pytest.mark.parametrize("kind", [1, 2, 3, 18, 19, 27])
def test_every_type_of_position_and_its_not_available(kind):
    good = position(kind=kind, lon=-74.5, lat=-40.25, speed=12, course=271)
    unknown = position(kind=kind, lon=181, lat=91, speed=63 if kind == 27 else 102.3, course=511 if kind == 27 else 360)
    rows = read(good, unknown)[["mmsi", "lon", "lat", "sog", "cog"]]
    assert rows.iloc[0].tolist() == [MMSI, -74.5, -40.25, 12, 271]
    assert rows.iloc[1, 1:].isna().all()


def test_statics_come_from_types_5_and_24_and_a_draught_never_from_later():
    part_b = sentences(24, MMSI + 1, partno=1, to_bow=9, to_stern=3, to_port=2, to_starboard=2, ship_type=37)
    rows = read(
        position(),
        *static(draught=7.5),
        position(),
        *sentences(24, MMSI + 1, partno=0),
        *part_b,
        position(mmsi=MMSI + 1),
    )
    assert rows[["length", "width", "draught", "ship_type"]].fillna(0).values.tolist() == [
        [100, 20, 0, 80],
        [100, 20, 7.5, 80],
        [12, 4, 0, 37],
    ]


def build(lines):
    Path("a.nmea.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return ais_fairway.build("a.nmea.gz", "set", fairway=BOX)


def call(mmsi=MMSI):
    return [
        f"{START.timestamp() + 60 * n:.0f} {position(mmsi=mmsi, lon=10.05, lat=lat, speed=102.3, course=360)}"
        for n, lat in enumerate(inbound())
    ]


@pytest.mark.parametrize("chunk", [50, 1 << 20])
def test_a_lost_part_and_a_bad_line_are_counted_and_cost_nothing_else(chunk, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", chunk)
    lines = [*call(), *call(MMSI + 1)]
    lines[3:3] = [static(MMSI + 1, bow=200)[0], *static(), position()[:-1] + "x", "", checked("GPGGA,1")]
    store = build(lines)
    assert berthdata.load_table("set", "voyages")["length"].to_pylist() == [100, None]
    assert store.manifest.steps[0].rows_in == len(lines)
    assert {reason: dropped("set")[reason] for reason in ("part of a lost message", "bad line")} == {
        "part of a lost message": 1,
        "bad line": 1,
    }
    assert "wrong checksum: line 7" in str(store)


def test_a_log_with_no_times_says_why_it_has_no_voyages():
    with pytest.raises(InputError, match=r"(?s)27 no time.*carry no date"):
        build([line.split()[1] for line in call()])


@pytest.mark.parametrize("seed", range(5))
def test_every_line_of_a_garbled_log_is_accounted_for(seed):
    random = np.random.default_rng(seed)
    lines = [*call(), *static(), checked("PGHP,1,2024,8,2,18,2,43,484")] * 20
    for number in random.integers(40, len(lines), size=300):
        body = list(lines[number])
        body[random.integers(len(body))] = random.choice(["", ",", "*", "!", "\\", "9", "é", "$"])
        text = "".join(body)
        # With a right checksum, the damage reaches the decoder.
        lines[number] = (
            checked(text.split("!")[-1].split("*")[0].replace("é", "w"), "!") if random.random() < 0.5 else text
        )
    assert build([*lines, *call(MMSI + 9)]).manifest.steps[0].rows_in == len(lines) + 27


def test_real_logs_agree_with_pyais(reference_data):
    folder = reference_data / "ais/formats"
    for name in ("nmea-pghp.txt", "nmea-untimed.log"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ours = read_ais(folder / name).to_pandas()
        # pyais skips a line with a time after its checksum.
        lines = re.sub(rb"(\*..),.*", rb"\1", (folder / name).read_bytes()).splitlines()
        messages = [sentence for sentence in IterMessages(lines) if sentence.is_valid]
        theirs = pd.DataFrame([m.decode().asdict() for m in messages if m.ais_id in (1, 2, 3, 18, 19, 27)])
        assert list(ours["mmsi"]) == list(theirs["mmsi"])
        np.testing.assert_allclose(ours["lon"].fillna(181), theirs["lon"].clip(upper=181), atol=2e-6)
    timed = read_ais(folder / "nmea-pghp.txt").to_pandas()
    assert set(timed["time"].dt.strftime("%F %H:%M")) == {"2010-06-11 11:46"}
    with pytest.raises(InputError, match="No voyages"):
        ais_fairway.build(folder / "nmea-pghp.txt", "set", fairway=(-180, -89, 180, 89))
    with pytest.raises(InputError, match="carry no date"):
        ais_fairway.build(folder / "nmea-untimed.log", "set", fairway=(-180, -89, 180, 89))

"""Facts about the published R-BAD data set."""

RECORD = "16936465"
LABELLED_FOLDER = "Labelled Buffers Data"
LABELLED_ARCHIVE = f"{LABELLED_FOLDER}.zip"
RAW_FOLDER = "Raw Aggregated Frames Data"
RAW_ARCHIVE = f"{RAW_FOLDER}.zip"
CHECKSUMS = {LABELLED_ARCHIVE: "894a55b05552c57b85e60535fe433e85", RAW_ARCHIVE: "ebf21c27637602463a84e701065aa330"}

LICENCE = "CC BY 4.0, https://creativecommons.org/licenses/by/4.0/"
CITATION = (
    "Papadopoulos et al. (2025). A Comprehensive Radar-Based Berthing-Aid Dataset (R-BAD) and Onboard System "
    "for Safe Vessel Docking. Electronics 14(20), 4065. https://doi.org/10.3390/electronics14204065"
)

FRAMES_PER_SECOND = 20
POINT_FIELDS = ("x", "y", "z", "velocity", "snr")
#: No radar measures this much in metres, m/s or dB; such values come from misread packets.
LARGEST_VALUE = 1e6
STAGES = ("arrival", "departure", "port idle", "cruising ramp opening", "cruising ramp closing")

#: Labelled arrivals at each port.
ARRIVALS = {
    "Astipalea": 6,
    "Kalimnos": 13,
    "Kastelorizo": 7,
    "Kos": 18,
    "Lavrio": 1,
    "Leros": 5,
    "Lipsi": 11,
    "Nisiros": 11,
    "Patmos": 5,
    "Piraeus": 5,
    "Rhodes": 10,
    "Symi": 18,
    "Tilos": 13,
}
PORT_ALIASES = {"Kalymnos": "Kalimnos", "Astypalaia": "Astipalea", "Nisyros": "Nisiros"}

#: The paper's validation and test ports. All others train.
HELD_OUT = {
    "split1": (("Astipalea", "Kos", "Leros"), ("Lavrio", "Tilos")),
    "split2": (("Kastelorizo", "Kos"), ("Lavrio", "Nisiros", "Rhodes")),
}

"""The names of the paper's engineered features."""

STATISTICS = ("mean", "std", "max", "range", "entropy")
_DOPPLER = tuple(f"doppler_{name}" for name in STATISTICS)
SNR = (*(f"snr_{name}" for name in STATISTICS), "norm_snr_mean", "norm_snr_std", "doppler_snr_corr")
_SHAPE = ("eigen_1", "eigen_2", "eigen_3", "linearity", "planarity", "sphericity", "elongation")
_SIZE = ("eigen_ratio_12", "eigen_ratio_23", "compactness", "volume", "density")
#: Those of a cluster alone.
OWN = ("num_points", *_DOPPLER, *SNR, *_SHAPE, *_SIZE)
_CHANGES = (*(f"delta_{name}" for name in OWN), "delta_x", "delta_y", "delta_z", "displacement", "speed", "direction")

#: The inputs of the feature models, in order.
FEATURES = (*OWN, *_CHANGES)

FEATURE_GROUPS = {
    **{
        group: (*names, *(f"delta_{name}" for name in names))
        for group, names in {"Doppler": _DOPPLER, "SNR": SNR, "shape and size": ("num_points", *_SHAPE, *_SIZE)}.items()
    },
    "changes": _CHANGES,
}

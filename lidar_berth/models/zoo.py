"""The berthing models by name, and the paper's figures for them."""

from berthdata.models.base import Recipe
from berthdata.reproduction.paper import Paper
from lidar_berth.states import SPEEDS
from lidar_berth.windows import INPUTS

#: ADE and FDE in metres, and the MSE of speed.
_PUBLISHED = {
    "rnn": (7.61, 15.91, 0.02945),
    "gru": (5.53, 11.84, 0.01690),
    "lstm": (4.74, 9.97, 0.00764),
    "bigru": (4.23, 9.20, 0.00425),
    "bilstm": (4.42, 9.43, 0.00476),
    "transformer": (4.90, 10.57, 0.01059),
    "cnn-rnn": (6.94, 14.61, 0.02485),
    "cnn-gru": (4.95, 10.63, 0.01462),
    "cnn-lstm": (4.22, 9.29, 0.00660),
    "cnn-bigru": (3.80, 8.24, 0.00372),
    "cnn-bilstm": (3.96, 8.54, 0.00395),
    "cnn-transformer": (4.45, 9.79, 0.00875),
    "cnn-bigru-bigru": (3.26, 7.29, 0.00251),
    "cnn-bilstm-bilstm": (3.64, 8.10, 0.00365),
    "cnn-bilstm-bigru": (3.41, 7.48, 0.00280),
    "cnn-bigru-bilstm": (3.02, 6.81, 0.00196),
}
_LOOP = {"epochs": 100, "patience": 100, "batch_size": 32, "learning_rate": 1e-3, "weight_decay": 1e-4, "clip": 1.0}
_HISTORY = tuple(f"history_{name}" for name in INPUTS)

MODELS = {
    "approach-ensemble": Recipe(
        "lidar_berth.models.ensemble:ApproachEnsemble",
        {"epochs": 25, "batch_size": 128, "learning_rate": 4e-3, "weight_decay": 0.05, "clip": 1.0}
        | {"members": 5, "width": 128, "dropout": 0.1},
        {"width": (64, 128, 256), "learning_rate": (1e-3, 4e-3), "dropout": (0, 0.1, 0.2)},
        _HISTORY,
    ),
    "standing-still": Recipe("lidar_berth.models.baselines:StandingStill"),
    "constant-velocity": Recipe("lidar_berth.models.baselines:ConstantVelocity"),
    **{
        name: Recipe(
            "lidar_berth.models.rollout:RollOut",
            _LOOP | {"layers": name, "width": 64},
            {"width": (32, 64, 128), "learning_rate": (3e-4, 1e-3, 3e-3)},
            _HISTORY,
        )
        for name in _PUBLISHED
    },
}

PAPER = Paper(
    citation="Wang et al. (2025), tables 5 to 7",
    columns=("ade_m", "first_window_ade_m", "first_window_fde_m", "first_window_speed_mse"),
    figures={"paper": {name: (None, *figures) for name, figures in _PUBLISHED.items()}},
    data="77 berthings at Dalian, which are not public",
    notes=("The paper scores 60 steps from each berthing's first window. Its errors of angle have no stated unit.",),
    analysed=("cnn-bigru-bilstm",),
    ablations={"weather": _HISTORY[INPUTS.index("wind_speed") :], "speeds": [f"history_{name}" for name in SPEEDS]},
)

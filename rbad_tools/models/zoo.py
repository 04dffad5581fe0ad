"""The dock models by name, and the paper's figures for them."""

from berthdata.models.base import Recipe
from berthdata.reproduction.paper import Paper
from rbad_tools.feature_names import FEATURE_GROUPS, FEATURES, OWN

_LOOP = {"epochs": 100, "patience": 10, "batch_size": 32, "learning_rate": 1e-3, "weight_decay": 1e-4}
_LOOP_SEARCH = {"learning_rate": (3e-4, 1e-3, 3e-3), "dropout": (0.1, 0.2, 0.3, 0.5), "weight_decay": (0, 1e-4, 1e-3)}

MODELS = {
    "track-trees": Recipe(
        "rbad_tools.models.tracks:TrackTrees",
        {"max_iter": 300, "learning_rate": 0.05, "max_depth": 5, "min_samples_leaf": 20, "max_features": 0.15},
        {"learning_rate": (0.02, 0.05, 0.1), "max_depth": (3, 5, 8), "min_samples_leaf": (5, 20, 80)},
        (*OWN, "x", "y", "z"),
    ),
    "majority": Recipe("rbad_tools.models.trees:Majority"),
    "random-forest": Recipe(
        "rbad_tools.models.trees:RandomForest",
        {"n_estimators": 200, "min_samples_leaf": 1},
        {"n_estimators": (100, 200, 400), "min_samples_leaf": (1, 2, 5, 10)},
        FEATURES,
    ),
    "xgboost": Recipe(
        "rbad_tools.models.trees:XGBoost",
        {"n_estimators": 300, "learning_rate": 0.05, "max_depth": 6, "subsample": 1.0, "colsample_bytree": 1.0},
        {
            "n_estimators": (100, 200, 300, 500),
            "learning_rate": (0.01, 0.05, 0.1, 0.2),
            "max_depth": (3, 4, 6, 8),
            "subsample": (0.6, 0.8, 1.0),
            "colsample_bytree": (0.6, 0.8, 1.0),
        },
        FEATURES,
    ),
    "pointnet": Recipe("rbad_tools.models.neural:PointNetModel", _LOOP | {"dropout": 0.3}, _LOOP_SEARCH),
    "gnn": Recipe(
        "rbad_tools.models.neural:GraphModel", _LOOP | {"neighbours": 20, "width": 64, "dropout": 0.2}, _LOOP_SEARCH
    ),
}

PAPER = Paper(
    citation="Papadopoulos et al. (2025), tables 6 to 9",
    columns=("dock_f1", "dock_precision", "dock_recall", "no_dock_f1"),
    figures={
        "split1": {
            "random-forest": (0.920, 0.971, 0.875, 0.957),
            "xgboost": (0.940, 0.958, 0.922, 0.965),
            "pointnet": (0.964, 0.955, 0.973, 0.978),
            "gnn": (0.970, 0.953, 0.988, 0.982),
        },
        "split2": {
            "random-forest": (0.889, 0.954, 0.832, 0.945),
            "xgboost": (0.912, 0.945, 0.881, 0.954),
            "pointnet": (0.970, 0.953, 0.987, 0.982),
            "gnn": (0.926, 0.932, 0.920, 0.960),
        },
    },
    data="R-BAD's labelled archive",
    official_detail="official",
    analysed=("random-forest", "xgboost"),
    ablations=FEATURE_GROUPS,
)

"""The fairway models by name, and the paper's figures for them."""

from ais_fairway.columns import INPUTS, SHIP
from berthdata.models.base import Recipe
from berthdata.reproduction.paper import Paper

_SPLITS = (2, 3, 5, 10, 20, 30)

MODELS = {
    "similar-voyages": Recipe(
        "ais_fairway.models.similar:SimilarVoyages",
        {"epochs": 12, "batch_size": 48, "learning_rate": 0.03, "weight_decay": 0.0, "caution": 10.0},
        {"caution": (1, 10, 100), "learning_rate": (0.01, 0.03)},
        INPUTS,
    ),
    "straight-line": Recipe("ais_fairway.models.baselines:StraightLine"),
    "nearest-voyage": Recipe("ais_fairway.models.baselines:NearestVoyage"),
    # The trees' settings and search ranges are those of the paper's table 1.
    "decision-tree": Recipe(
        "ais_fairway.models.trees:DecisionTree",
        {"max_depth": 20, "min_samples_split": 2, "min_samples_leaf": 1},
        {"max_depth": (1, 5, 10, 20, 50, 100), "min_samples_split": _SPLITS, "min_samples_leaf": (1, 2, 4, 10, 20, 30)},
        INPUTS,
    ),
    "gradient-boosting": Recipe(
        "ais_fairway.models.trees:GradientBoosting",
        {"n_estimators": 300, "learning_rate": 0.1, "max_depth": 9, "min_samples_split": 7, "min_samples_leaf": 2},
        {
            "n_estimators": (10, 25, 50, 100, 200, 300),
            "learning_rate": (0.01, 0.1, 0.2, 0.3, 0.5, 1.0),
            "max_depth": (1, 3, 5, 9, 10, 30),
            "min_samples_split": (2, 5, 7, 9, 15, 20),
            "min_samples_leaf": (1, 2, 5, 8, 10, 15),
        },
        INPUTS,
    ),
    "random-forest": Recipe(
        "ais_fairway.models.trees:RandomForest",
        {"n_estimators": 300, "max_depth": 35, "min_samples_split": 2, "min_samples_leaf": 1},
        {
            "n_estimators": (10, 20, 50, 100, 300, 500),
            "max_depth": (1, 5, 10, 35, 50, 100),
            "min_samples_split": _SPLITS,
            "min_samples_leaf": (1, 3, 5, 10, 15, 20),
        },
        INPUTS,
    ),
}

PAPER = Paper(
    citation="Ma, Guo and Shi (2024), table 2",
    columns=("position_error_m", "lon_adjusted_r2", "lat_adjusted_r2", "sog_adjusted_r2", "cog_adjusted_r2"),
    figures={
        "paper": {
            "random-forest": (None, 0.9999, 0.9999, 0.9957, 0.9727),
            "gradient-boosting": (None, 0.9998, 0.9996, 0.9923, 0.9812),
            "decision-tree": (None, 0.9979, 0.9978, 0.9871, 0.9359),
        }
    },
    data="359 voyages at Tianjin, which are not public",
    notes=("The paper's table names the forest twice. We read its second block as gradient boosting.",),
    analysed=("decision-tree", "gradient-boosting", "random-forest"),
    ablations={"width, draught and type": SHIP[1:], "all of the ship": SHIP},
)

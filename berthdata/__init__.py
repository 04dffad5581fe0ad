"""What all sources share: the store, splits, training and evaluation."""

from typing import TYPE_CHECKING

from berthdata.lazy import lazy_exports

__version__ = "0.1.0"

if TYPE_CHECKING:
    from berthdata.demos import demo as demo
    from berthdata.errors import BerthdataError as BerthdataError
    from berthdata.errors import SubmissionError as SubmissionError
    from berthdata.evaluation.leaderboard import leaderboard as leaderboard
    from berthdata.evaluation.scoring import check as check
    from berthdata.evaluation.scoring import evaluate as evaluate
    from berthdata.models.listing import describe_models as describe_models
    from berthdata.models.prediction import predict as predict
    from berthdata.models.runs import load_model as load_model
    from berthdata.models.training import train as train
    from berthdata.plotting.drawing import plot as plot
    from berthdata.publishing.kit import export_kit as export_kit
    from berthdata.reproduction.running import reproduce as reproduce
    from berthdata.review.server import view as view
    from berthdata.splits.files import read_split as read_split
    from berthdata.splits.storing import split as split
    from berthdata.store.folder import info as info
    from berthdata.store.tables import load_table as load_table
    from berthdata.verification import verify as verify

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "demos": ["demo"],
        "errors": ["BerthdataError", "SubmissionError"],
        "evaluation.leaderboard": ["leaderboard"],
        "evaluation.scoring": ["check", "evaluate"],
        "models.listing": ["describe_models"],
        "models.prediction": ["predict"],
        "models.runs": ["load_model"],
        "models.training": ["train"],
        "plotting.drawing": ["plot"],
        "publishing.kit": ["export_kit"],
        "reproduction.running": ["reproduce"],
        "review.server": ["view"],
        "splits.files": ["read_split"],
        "splits.storing": ["split"],
        "store.folder": ["info"],
        "store.tables": ["load_table"],
        "verification": ["verify"],
    },
)

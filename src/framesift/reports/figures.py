"""A report's figures as JSON. docs/training.md lists the fields."""

from dataclasses import asdict
from typing import Any

from framesift.reports.answers import answers
from framesift.reports.assessment import Assessment, Part
from framesift.reports.box_answers import box_answers
from framesift.reports.box_assessment import BoxAssessment
from framesift.reports.evaluation import LOGISTIC, BoxEvaluation, Curves, Evaluation
from framesift.reports.outlook import Outlook


def figures(model: Any, curves: Any, outlook: Outlook | None, of_boxes: bool) -> dict[str, Any]:
    """Take the target's assessment and evaluation. Each may be an error, or None."""
    is_compared = isinstance(curves, Curves) and bool(curves.strategies)
    has_saving = is_compared and not (of_boxes and curves.only_picks)
    return {
        **(_box_figures(model, curves) if of_boxes else _class_figures(model, curves, outlook)),
        "saving": asdict(curves.times_fewer()) if has_saving else None,
        "doubling": asdict(outlook.doubling) if outlook else None,
    }


def _class_figures(
    model: Assessment | Exception | None,
    curves: Evaluation | Exception | None,
    outlook: Outlook | None,
) -> dict[str, Any]:
    return {
        "answers": list(map(asdict, answers(model, curves, outlook))) if model and curves else [],
        "test": _test(model) if isinstance(model, Assessment) else None,
        "curves": curves.means() if isinstance(curves, Evaluation) else {},
        "gains": _gains(curves) if isinstance(curves, Evaluation) else None,
    }


def _box_figures(
    model: BoxAssessment | Exception | None, curves: BoxEvaluation | Exception | None
) -> dict[str, Any]:
    return {
        "answers": [asdict(answer) for answer in box_answers(model, curves)] if model else [],
        "test": _box_test(model) if isinstance(model, BoxAssessment) else None,
        "curves": curves.means() if isinstance(curves, BoxEvaluation) else {},
        "gains": _box_gains(curves) if isinstance(curves, BoxEvaluation) else None,
    }


def _test(model: Assessment) -> dict[str, Any]:
    def rows(parts: dict[str, Part]) -> dict[str, Any]:
        return {
            name: {"samples": at.samples, **asdict(at.accuracy), "enough": at.is_enough}
            for name, at in parts.items()
        }

    return {
        "measured_on": model.basis,
        "samples": len(model.truth),
        "accuracy": asdict(model.accuracy()),
        "recall": rows(model.recalls()),
        "cameras": rows(model.by_camera()),
        "classes": model.classes,
        "confusion": model.confusion().tolist(),
        "growth": {"labels": model.counts, "accuracy": [s.percent for s in model.growth()]},
    }


def _gains(curves: Evaluation) -> dict[str, Any]:
    return {
        "head": asdict(curves.head_gain()),
        "strategies": {
            name: asdict(curves.gain(name))
            | {
                "labels": asdict(curves.saving(name)),
                "labels_with_logistic_head": asdict(curves.saving(name, LOGISTIC)),
            }
            for name in curves.strategies
        },
    }


def _box_test(model: BoxAssessment) -> dict[str, Any]:
    parts = ("shared", "over_detector", "over_half", "classes", "cameras")
    return {
        "measured_on": model.basis,
        "samples": model.frames,
        "undetected": model.undetected,
        "trained_on": model.trained_on,
        **asdict(model.overall),
        "noise": model.noise,
        **{name: value for name, value in asdict(model).items() if name in parts},
    }


def _box_gains(curves: BoxEvaluation) -> dict[str, Any]:
    return {
        "strategies": {
            name: asdict(curves.gain(name))
            | {"labels": asdict(curves.saving(name)), "boxes": asdict(curves.box_saving(name))}
            for name in curves.strategies
        }
    }

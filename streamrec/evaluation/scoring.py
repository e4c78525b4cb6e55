"""Scores one method on folds, through the daemon's matcher."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamrec.api import Matrix
from streamrec.evaluation.dataset import LabelledSet, build_matcher
from streamrec.evaluation.folds import Fold
from streamrec.evaluation.metrics import find_threshold_at_fpir
from streamrec.recognition.matcher import DEFAULT_MATCH_PARAMETERS, Matcher
from streamrec.recognition.thresholds import ThresholdModel
from streamrec.registry import Plugins

CURVE_FPIRS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
MIN_AGREEING_SAMPLES = DEFAULT_MATCH_PARAMETERS.min_agreeing_sample_count
PROBE_PREFIX_LENGTHS = (MIN_AGREEING_SAMPLES, 4, 6, 8, 12, 16, 32)


class Trial(NamedTuple):
    """One probe, scored both as genuine and, with its own person masked out, as an impostor."""

    probe: LabelledSet
    is_enrolled: bool
    genuine_distance: float
    """The distance to the probe's own person if they rank first, and otherwise infinity."""
    impostor_distance: float
    """The distance to the nearest other person."""
    is_true_positive: bool
    is_false_positive: bool
    """Both are decided by the matcher's threshold model."""
    cpu_seconds: float


class IdentificationLatency(NamedTuple):
    sample_count: int
    stream_seconds: float | None
    """None unless the probe comes from a video."""


@dataclass(frozen=True, eq=False)
class FoldScore:
    genuine_trials: list[Trial]
    impostor_trials: list[Trial]
    latencies: list[IdentificationLatency]
    training_cpu_seconds: float

    def compute_tpir(self, fpir: float) -> float:
        threshold = _find_threshold(self.impostor_trials, fpir)
        is_accepted = [trial.genuine_distance <= threshold for trial in self.genuine_trials]
        return float(np.mean(is_accepted))


@dataclass(frozen=True)
class EvaluationResult:
    """Rank-1 and TPIR are means over the folds."""

    rank1: float
    rank1_deviation: float
    tpir: float
    """At the requested FPIR."""
    tpir_by_fpir: dict[float, float]
    median_latency_samples: float | None
    median_latency_seconds: float | None
    """Both are over the identified probes. Seconds are stream time, so they need video."""
    training_cpu_seconds: float
    match_cpu_seconds: float
    genuine_trials_per_fold: int
    impostor_trials_per_fold: int
    configured_tpir: float | None
    configured_fpir: float | None
    """Both are by the daemon's full decision rule, and None without a threshold model."""


def score_fold(
    plugins: Plugins,
    fold: Fold,
    fpir: float | None = None,
    threshold_model: ThresholdModel | None = None,
) -> FoldScore:
    """Latencies need further matches, so they are measured only if `fpir` is given."""
    start_time = time.process_time()
    matcher = build_matcher(plugins, fold.gallery, threshold_model)
    training_cpu_seconds = time.process_time() - start_time
    labels = np.array([enrolled.label for enrolled in fold.gallery])
    trials = [_run_trial(matcher, probe, labels == probe.label) for probe in fold.probes]
    genuine_trials = [trial for trial in trials if trial.is_enrolled]
    impostor_trials = [trial for trial in trials if np.isfinite(trial.impostor_distance)]
    latencies = []
    if fpir is not None:
        threshold = _find_threshold(impostor_trials, fpir)
        latencies = [
            _measure_latency(matcher, trial.probe, threshold)
            for trial in genuine_trials
            if trial.genuine_distance <= threshold
        ]
    return FoldScore(genuine_trials, impostor_trials, latencies, training_cpu_seconds)


def summarise_scores(
    scores: Sequence[FoldScore], fpir: float, *, has_threshold_model: bool = False
) -> EvaluationResult:
    rank1_by_fold = [
        np.mean([np.isfinite(trial.genuine_distance) for trial in score.genuine_trials])
        for score in scores
    ]
    genuine_trials = [trial for score in scores for trial in score.genuine_trials]
    impostor_trials = [trial for score in scores for trial in score.impostor_trials]
    latencies = [latency for score in scores for latency in score.latencies]

    def compute_mean_tpir(fpir: float) -> float:
        return float(np.mean([score.compute_tpir(fpir) for score in scores]))

    def compute_configured_rate(flags: list[bool]) -> float | None:
        return float(np.mean(flags)) if has_threshold_model else None

    return EvaluationResult(
        rank1=float(np.mean(rank1_by_fold)),
        rank1_deviation=float(np.std(rank1_by_fold)),
        tpir=compute_mean_tpir(fpir),
        tpir_by_fpir={curve_fpir: compute_mean_tpir(curve_fpir) for curve_fpir in CURVE_FPIRS},
        median_latency_samples=_compute_median([sample_count for sample_count, _ in latencies]),
        median_latency_seconds=_compute_median(
            [seconds for _, seconds in latencies if seconds is not None]
        ),
        training_cpu_seconds=float(np.mean([score.training_cpu_seconds for score in scores])),
        match_cpu_seconds=float(np.mean([trial.cpu_seconds for trial in genuine_trials])),
        genuine_trials_per_fold=len(genuine_trials) // len(scores),
        impostor_trials_per_fold=len(impostor_trials) // len(scores),
        configured_tpir=compute_configured_rate(
            [trial.is_true_positive for trial in genuine_trials]
        ),
        configured_fpir=compute_configured_rate(
            [trial.is_false_positive for trial in impostor_trials]
        ),
    )


def repeat_short_probe(samples: Matrix) -> Matrix:
    """Repeat the samples of a probe that has too few for a name, like a camera on a still face."""
    repeat_count = MIN_AGREEING_SAMPLES if len(samples) < MIN_AGREEING_SAMPLES else 1
    return np.repeat(samples, repeat_count, axis=0)


def _run_trial(matcher: Matcher, probe: LabelledSet, is_same_person: NDArray[np.bool_]) -> Trial:
    """`is_same_person` has one entry for each gallery set."""
    start_time = time.process_time()
    distances = matcher.index.compute_distances(probe.samples)
    cpu_seconds = time.process_time() - start_time
    impostor_distances = np.where(is_same_person, np.inf, distances)
    impostor_distance = float(impostor_distances.min())
    genuine_distance = float(distances[is_same_person].min(initial=np.inf))
    samples = repeat_short_probe(probe.samples)
    genuine_match = matcher.evaluate_distances(samples, distances).accepted
    impostor_match = matcher.evaluate_distances(samples, impostor_distances).accepted
    return Trial(
        probe,
        is_enrolled=bool(is_same_person.any()),
        genuine_distance=genuine_distance if genuine_distance < impostor_distance else np.inf,
        impostor_distance=impostor_distance,
        is_true_positive=genuine_match is not None and genuine_match.name == probe.label,
        is_false_positive=impostor_match is not None,
        cpu_seconds=cpu_seconds,
    )


def _measure_latency(
    matcher: Matcher, probe: LabelledSet, threshold: float
) -> IdentificationLatency:
    """Find the shortest prefix that is identified. The whole probe must be identified."""

    def is_identified(length: int) -> bool:
        nearest = matcher.match_samples(probe.samples[:length]).candidates[0]
        return nearest.name == probe.label and nearest.distance <= threshold

    full_length = len(probe.samples)
    prefix_lengths = (length for length in PROBE_PREFIX_LENGTHS if length < full_length)
    length = next(filter(is_identified, prefix_lengths), full_length)
    if probe.stream_times is None:
        return IdentificationLatency(length, None)
    stream_seconds = float(probe.stream_times[length - 1] - probe.stream_times[0])
    return IdentificationLatency(length, stream_seconds)


def _find_threshold(impostor_trials: Sequence[Trial], fpir: float) -> float:
    return find_threshold_at_fpir([trial.impostor_distance for trial in impostor_trials], fpir)


def _compute_median(values: Sequence[float]) -> float | None:
    return float(np.median(values)) if values else None

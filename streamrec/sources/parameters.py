"""Tuning parameters of video capture and of the decode gate."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CaptureParameters:
    """Parameters for opening, reading and reconnecting a source."""

    # Demuxing and decoding
    open_timeout_seconds: float = 8.0
    read_timeout_seconds: float = 4.0
    """A network source is disconnected after this long without video."""
    probe_duration_seconds: float = 0.1
    """Stream time that FFmpeg analyses when it opens a network source."""
    keyframe_timeout_seconds: float = 60.0
    """Stream time within which a live source must send its first keyframe."""
    max_read_errors: int = 100
    """Consecutive demuxing errors that are tolerated in a local file."""
    max_decode_failures: int = 100
    """Packets without valid output that are tolerated. A codec change exceeds this count."""

    # Timing
    default_frame_rate: float = 25.0
    """Frames per second of a stream that declares no plausible rate."""
    image_sequence_frame_rate: int = 5
    """Images per second of stream time."""
    max_forward_jump_seconds: float = 10.0
    """A larger timestamp increase is a discontinuity, unless the source preserves gaps."""
    max_backward_jump_seconds: float = 0.5
    """A timestamp further than this before all recent timestamps is a discontinuity."""
    max_pause_seconds: float = 3.0
    """Paced playback shortens longer gaps in a recording, which would resemble a hang."""

    # Overload
    max_lag_seconds: float = 2.5
    """Above this lag, packets are skipped until the next keyframe."""
    max_replay_lag_seconds: float = 1.5
    """From this lag on, a newer frame may replace a replayed frame that is still queued."""
    thread_niceness: int = 6
    """Added to each capture thread's niceness, so that they cannot starve the pipeline thread."""

    # Reconnection
    initial_retry_delay_seconds: float = 0.25
    max_retry_delay_seconds: float = 3.0
    retry_reset_seconds: float = 10.0
    """A connection that lasts this long resets the retry delay."""
    retry_jitter: float = 0.5
    """Each retry delay is shortened by a random fraction, up to this one."""


@dataclass(frozen=True, kw_only=True)
class GatingProfile:
    """How far the gate relies on packet sizes. Noise and a constant bitrate both mask motion."""

    max_noise_ratio: float
    """Upper limit of baseline packet size / keyframe size. A small person entering adds 0.02."""
    min_keyframe_check_interval_seconds: float
    """A keyframe that comes sooner after the last output frame is buffered without a check."""
    max_keyframe_interval_seconds: float
    """Decoding is never suspended if keyframes are further apart."""
    is_size_outlier_conclusive: bool
    """Whether a size outlier resumes decoding without a spot check."""
    has_periodic_spot_checks: bool


@dataclass(frozen=True, kw_only=True)
class DecodeGateParameters:
    """Parameters of the decode gate and its components. All durations are in stream time."""

    # Packet buffer: decoding resumes when either limit is reached
    max_buffered_bytes: int = 16 * 2**20
    max_buffered_packets: int = 2000

    # Suspension
    min_holdoff_seconds: float = 0.5
    """Decoding continues this long after a detected change, to cover reordering and processing."""
    max_holdoff_seconds: float = 4.0
    min_suspension_seconds: float = 2.0
    """A shorter suspension costs more than it saves, so it doubles the hold-off."""
    cooldown_seconds: float = 2.7
    """Frames must keep coming this long after the last activity, or lost tracks end late."""
    cooldown_keyframe_check_interval_seconds: float = 0.9
    """Upper limit of the profile's keyframe check interval during the cooldown."""
    empty_scene_keyframe_check_interval_seconds: float = 3.9
    """Replaces the profile's interval if there are no tracks and the codec has motion vectors."""
    profiles: tuple[GatingProfile, ...] = (
        # 3.9 s selects every second keyframe of most cameras.
        GatingProfile(
            max_noise_ratio=0.005,
            min_keyframe_check_interval_seconds=3.9,
            max_keyframe_interval_seconds=12.0,
            is_size_outlier_conclusive=True,
            has_periodic_spot_checks=False,
        ),
        GatingProfile(
            max_noise_ratio=0.02,
            min_keyframe_check_interval_seconds=3.9,
            max_keyframe_interval_seconds=12.0,
            is_size_outlier_conclusive=True,
            has_periodic_spot_checks=True,
        ),
        GatingProfile(
            max_noise_ratio=math.inf,
            min_keyframe_check_interval_seconds=0.4,
            max_keyframe_interval_seconds=2.6,
            is_size_outlier_conclusive=False,
            has_periodic_spot_checks=True,
        ),
    )
    """In ascending `max_noise_ratio`, up to infinity. The last applies until noise is measured."""

    # Packet size monitor
    size_history_packets: int = 250
    min_size_history_packets: int = 8
    """Idle packets that are needed to compute a baseline size."""
    baseline_size_quantile: float = 0.97
    """High enough to include the packet in which an on-screen clock changes each second."""
    size_outlier_ratio: float = 1.5
    size_outlier_keyframe_fraction: float = 0.001
    """An outlier exceeds `size_outlier_ratio` × baseline + this fraction × keyframe size."""

    # Spot checks: scheduling and packet selection
    spot_check_interval_seconds: float = 0.7
    keyframe_refinement_seconds: float = 0.3
    """Encoders refine the whole image this long after a keyframe, so no packet is checked."""
    frame_pattern_packets: int = 4
    """Period of the B-frame and P-frame pattern. A size is compared with this many before it."""
    recent_packet_weight: float = 1.5
    """Score factor for the newest `frame_pattern_packets`, if the codec has motion vectors."""
    motion_vector_search_packets: int = 3
    """Packets that are tried, backwards from the selected one, to obtain motion vectors."""

    # Spot checks: residual
    residual_gain: float = 1.5
    """Amplifies the residual, because one packet contains only part of a movement."""
    residual_gain_without_vectors: float = 2.5
    """The gain if there are no motion vectors. FFmpeg exports none for H.265."""
    residual_blur_pixels: int = 9
    """Kernel side, in thumbnail pixels, of the high-pass filter against intra-prediction drift."""
    residual_border_pixels: int = 4
    """Width of the ignored thumbnail border, where that drift is strongest."""

    # Spot checks: motion vectors
    min_block_speed_pixels: float = 2
    """A block moves if |dx| + |dy| is at least this many pixels per frame."""
    min_region_blocks: int = 9
    """Size of the smallest connected region of moving blocks that counts as motion."""
    region_blocks_per_isolated_block: float = 0.1
    """Added to `min_region_blocks` for each isolated moving block, which indicates noise."""
    conclusive_region_scale: float = 1.5
    """A region this many times the minimum size needs no confirmation by a second packet."""

    # Spot checks: adaptive threshold. Its scale starts at 1, which is also its minimum
    false_alarm_threshold_factor: float = 1.3
    unchanged_keyframe_threshold_factor: float = 0.99
    max_threshold_scale: float = 2.0

    # GOP tail, in output frame intervals of 1 / fps seconds
    gop_tail_frame_intervals: float = 1.7
    """Length of the dropped tail. The default costs one output frame per GOP."""
    min_gop_frame_intervals: float = 9
    """A shorter GOP keeps its tail."""


DEFAULT_CAPTURE_PARAMETERS = CaptureParameters()
DEFAULT_GATE_PARAMETERS = DecodeGateParameters()

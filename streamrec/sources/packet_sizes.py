"""Detects the onset of motion from packet sizes, without decoding."""

from collections import deque

from streamrec.sources.packets import EncodedPacket
from streamrec.sources.parameters import DecodeGateParameters


class PacketSizeMonitor:
    """Learns the baseline size of an idle scene's non-keyframes, and selects a gating profile."""

    def __init__(self, parameters: DecodeGateParameters) -> None:
        self.profile = parameters.profiles[-1]
        self._parameters = parameters
        self._idle_sizes: deque[int] = deque(maxlen=parameters.size_history_packets)
        self._baseline_bytes = 0
        self._keyframe_bytes = 1
        # Encoders spend more bytes at the same few positions of every GOP.
        self._gop_index = 0
        self._size_by_gop_index: dict[int, int] = {}

    def observe_packet(self, packet: EncodedPacket, is_idle: bool) -> bool:
        """Return whether `packet` is a size outlier. Call it for every packet, in order."""
        if packet.is_keyframe:
            self._keyframe_bytes, self._gop_index = packet.size_bytes, 0
            self._update_baseline()
            return False
        self._gop_index += 1
        if not is_idle:
            return False
        parameters = self._parameters
        expected_bytes = max(self._baseline_bytes, self._size_by_gop_index.get(self._gop_index, 0))
        if self._gop_index < parameters.size_history_packets:
            self._size_by_gop_index[self._gop_index] = packet.size_bytes
        self._idle_sizes.append(packet.size_bytes)
        if len(self._idle_sizes) == parameters.min_size_history_packets:
            self._update_baseline()
        threshold_bytes = (
            parameters.size_outlier_ratio * expected_bytes
            + parameters.size_outlier_keyframe_fraction * self._keyframe_bytes
        )
        return self._baseline_bytes > 0 and packet.size_bytes > threshold_bytes

    def _update_baseline(self) -> None:
        """Runs once per GOP, so that gradual motion cannot raise the baseline as it grows."""
        parameters = self._parameters
        if len(self._idle_sizes) < parameters.min_size_history_packets:
            return
        sizes = sorted(self._idle_sizes)
        self._baseline_bytes = sizes[int(parameters.baseline_size_quantile * len(sizes))]
        noise_ratio = self._baseline_bytes / self._keyframe_bytes
        self.profile = next(
            profile for profile in parameters.profiles if noise_ratio <= profile.max_noise_ratio
        )

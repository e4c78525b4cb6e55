"""The decode gate's packet buffer."""

from collections.abc import Iterator, Sequence

from streamrec.imaging.frame import Frame
from streamrec.sources.decoder import Decoder
from streamrec.sources.packets import EncodedPacket
from streamrec.sources.parameters import DecodeGateParameters
from streamrec.sources.yuv_frame import YuvFrame


class PacketBuffer:
    """Consecutive packets that start at a keyframe, and the decoder's position among them.

    Packets that are already decoded stay buffered: `decode_isolated` resets the decoder, which
    must then restart from the keyframe. After an overflow the buffer is empty until the next one.
    """

    def __init__(self, decoder: Decoder, parameters: DecodeGateParameters) -> None:
        self._decoder = decoder
        self._parameters = parameters
        self._packets: list[EncodedPacket] = []
        self._size_bytes = 0
        self._decoded_count = 0

    @property
    def packets(self) -> Sequence[EncodedPacket]:
        return self._packets

    @property
    def last_index(self) -> int:
        return len(self._packets) - 1

    def can_append(self, packet: EncodedPacket) -> bool:
        """Return whether the buffer starts at a keyframe and has capacity for `packet`."""
        return (
            0 < len(self._packets) < self._parameters.max_buffered_packets
            and self._size_bytes + packet.size_bytes <= self._parameters.max_buffered_bytes
        )

    def append(self, packet: EncodedPacket) -> None:
        self._packets.append(packet)
        self._size_bytes += packet.size_bytes

    def append_and_decode(self, packet: EncodedPacket) -> Iterator[Frame]:
        """Decode `packet` immediately. No undecoded packet may precede it."""
        if packet.is_keyframe:
            self._replace_packets([packet])
        elif self.can_append(packet):
            self.append(packet)
        else:
            self._replace_packets([])
        self._decoded_count = len(self._packets)
        return self._decoder.decode_packet(packet)

    def decode_pending(self) -> Iterator[Frame]:
        """Decode the packets from the decoder's position to the end of the buffer."""
        pending_packets = self._packets[self._decoded_count :]
        self._decoded_count = len(self._packets)
        for packet in pending_packets:
            yield from self._decoder.decode_packet(packet)

    def decode_isolated(self, index: int) -> YuvFrame | None:
        """Decode one packet without its reference frames, and rewind to the first packet."""
        self._decoded_count = 0
        return self._decoder.decode_isolated(self._packets[index])

    def skip_to_keyframe(self, index: int) -> None:
        """Discard the packets before `index`, and output no frame up to and including it."""
        self._decoder.skip_to(self._packets[index].stream_time)
        self._replace_packets(self._packets[index:])

    def find_last_inner_keyframe(self) -> int | None:
        """Return the index of the newest keyframe, excluding the first and the last packet."""
        indices = range(self.last_index - 1, 0, -1)
        return next((index for index in indices if self._packets[index].is_keyframe), None)

    def _replace_packets(self, packets: list[EncodedPacket]) -> None:
        self._packets = packets
        self._size_bytes = sum(packet.size_bytes for packet in packets)
        self._decoded_count = 0

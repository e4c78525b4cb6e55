"""Formats events as table rows, JSON lines or CSV."""

import csv
import json
import sys
from collections.abc import Iterable
from datetime import datetime
from itertools import chain, islice

from streamrec.cli.output import escape_unprintable, print_notice
from streamrec.wire.codec import Map

BOX_COLUMNS = ("x", "y", "width", "height")
CSV_COLUMNS = (
    *("seq", "time", "type", "camera", "track", "name", "person", "outcome", "reason", "zone"),
    *("distance", "threshold", "samples", "position", *BOX_COLUMNS),
)
FORMULA_PREFIXES = tuple("=+-@＝＋－＠")
WIDTH_SAMPLE_ROW_COUNT = 1000


def format_event_line(event: Map, camera_width: int) -> str:
    local_time = datetime.fromtimestamp(event["time"]).isoformat(" ", "seconds")
    cells = event["seq"], local_time, event["camera"], event["type"], _format_details(event)
    return _format_row(cells, camera_width)


def write_table(events: Iterable[Map]) -> None:
    """Stream the rows, of which there can be millions. The first ones set the column width."""
    remaining_events = iter(events)
    first_events = list(islice(remaining_events, WIDTH_SAMPLE_ROW_COUNT))
    if not first_events:
        print_notice("No events.")
        return
    camera_width = max(len("Camera"), *(len(event["camera"]) for event in first_events))
    print(_format_row(("Seq", "Time", "Camera", "Event", "Details"), camera_width))
    sys.stdout.writelines(
        f"{format_event_line(event, camera_width)}\n"
        for event in chain(first_events, remaining_events)
    )
    sys.stdout.flush()


def write_json(events: Iterable[Map]) -> None:
    encoder = json.JSONEncoder(ensure_ascii=False)
    sys.stdout.writelines(f"{encoder.encode(event)}\n" for event in events)


def write_csv(events: Iterable[Map]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(CSV_COLUMNS)
    for event in events:
        local_time = datetime.fromtimestamp(event["time"]).astimezone()
        box_cells = dict(zip(BOX_COLUMNS, event.get("box", ()), strict=False))
        cells = event | box_cells | {"time": local_time.isoformat(" ", "milliseconds")}
        writer.writerow([_escape_formula(cells.get(column)) for column in CSV_COLUMNS])


def _escape_formula(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_PREFIXES):
        return f"'{cell}"
    return cell


def _format_row(cells: tuple[object, ...], camera_width: int) -> str:
    seq, local_time, camera, event_type, details = cells
    row = f"{seq:>7}  {local_time:19}  {camera:{camera_width}}  {event_type:13}  {details}".rstrip()
    return row if row.isprintable() else escape_unprintable(row)


def _format_details(event: Map) -> str:
    parts = [event.get("name") or event.get("outcome"), event.get("reason")]
    if "distance" in event:
        parts.append(f"distance {event['distance']:.3f} of {event['threshold']:.3f}")
    if event["type"] == "forgotten":
        parts.append(f"person {event['person']}")
    parts += [f"{key} {event[key]}" for key in ("zone", "track") if key in event]
    return ", ".join(filter(None, parts))

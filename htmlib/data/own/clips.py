"""A folder of clips: numbered frames, animated GIFs and multi-page TIFFs."""

import re
from collections import defaultdict
from pathlib import Path

from htmlib.data.formats import MAX_IMAGES
from htmlib.data.messages import listed
from htmlib.data.own.names import is_picture
from htmlib.data.pictures import count_frames

FILMS = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".flv", ".3gp", ".ogv", ".mts"}
NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


def find_clips(files: list[Path], notes: list[str]) -> list[list[Path]]:
    """The files of each clip. Frames belong together if they share a folder and differ only in their last number."""
    if films := [path for path in files if path.suffix.lower() in FILMS]:
        raise ValueError(
            f"htmlib does not read {listed(films)}. Turn each into a folder of numbered frames, as with "
            f'`mkdir clip && ffmpeg -i "{films[0].name}" clip/%d.png`, and move the film away.'
        )
    counts = {path: count_frames(path) for path in files if is_picture(path)}
    if sum(counts.values()) > MAX_IMAGES:
        raise ValueError(f"The clips have {sum(counts.values())} frames, above the limit of {MAX_IMAGES}.")
    clips = []
    others = [path for path in files if path not in counts]
    series = defaultdict(list)
    for path, count in counts.items():
        if count > 1:
            clips.append([path])
        elif name := NUMBERED.fullmatch(path.stem.lower()):
            before, number, after = name.groups()
            series[path.parent, before, after].append((int(number), path))
        else:
            others.append(path)
    if others:
        notes.append(f"Passed over, as neither a clip nor a numbered frame: {listed(others)}.")
    return clips + [[path for _, path in sorted(frames)] for frames in series.values()]

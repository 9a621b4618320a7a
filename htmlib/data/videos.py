"""A folder of clips: numbered frames, animated GIFs and multi-page TIFFs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from htmlib.data.finding import files_under, is_picture, listed
from htmlib.data.formats import MAX_IMAGES
from htmlib.data.pictures import Reader, count_frames, read_frames
from htmlib.preparing.preparation import Blank
from htmlib.runtime.threads import thread_map

FILMS = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".flv", ".3gp", ".ogv", ".mts"}
NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


def _find_clips(files: list[Path], notes: list[str]) -> list[list[Path]]:
    """The files of each clip. Frames belong together if they share a folder and differ only in their last number."""
    if films := [path for path in files if path.suffix.lower() in FILMS]:
        raise ValueError(
            f"htmlib does not read {listed(films)}. Turn each into a folder of numbered frames, as with "
            f'`mkdir clip && ffmpeg -i "{films[0].name}" clip/%d.png`, and move the film away.'
        )
    counts = {path: count_frames(path) for path in files if is_picture(path)}
    if sum(counts.values()) > MAX_IMAGES:
        raise ValueError(f"The clips have {sum(counts.values())} frames, above the limit of {MAX_IMAGES}.")
    clips, others = [], [path for path in files if path not in counts]
    series = defaultdict(list)
    for path, count in counts.items():
        if count > 1:
            clips.append([path])
        elif name := NUMBERED.fullmatch(path.stem.lower()):
            series[path.parent, name[1], name[3]].append((int(name[2]), path))
        else:
            others.append(path)
    if others:
        notes.append(f"Passed over, as neither a clip nor a numbered frame: {listed(others)}.")
    return clips + [[path for _, path in sorted(frames)] for frames in series.values()]


def read_clips(path: Path, reader: Reader) -> tuple[list[np.ndarray], str]:
    """The clips in a folder or a file, with each frame prepared by `reader`; and a note on what was found."""
    if not path.exists():
        raise FileNotFoundError(f"There is no folder or file {path}.")
    notes: list[str] = []
    blank: list[Path] = []

    def prepared(file: Path) -> Iterator[np.ndarray]:
        for pixels in read_frames(file):
            try:
                yield reader.prepare(pixels, str(file))
            except Blank:
                blank.append(file)

    def read(files: list[Path]) -> np.ndarray:
        return np.array([frame for file in files for frame in prepared(file)])

    found = _find_clips(files_under(path) if path.is_dir() else [path], notes)
    clips = [clip for clip in thread_map(read, found, -1, "clips") if len(clip)]
    if not clips:
        cause = "every frame is blank" if blank else "give numbered frames, animated GIFs or multi-page TIFFs"
        raise ValueError(f"{path} has no clips: {cause}.")
    if blank:
        notes.append(f"{len(blank)} blank frames were left out, of {listed(sorted(set(blank)))}.")
    return clips, " ".join([f"{len(clips)} clips of {sum(map(len, clips))} frames in all.", *notes])

"""Users' labels. They are text until all of them prove to be whole numbers."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

MAX_CLASSES = 500
NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?(e[-+][0-9]{1,2})?")  # 007 and 1E3 are codes


def _value(text: str) -> float:
    """NaN for a text that is no plain number."""
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan


def _is_one_hot(labels: np.ndarray) -> bool:
    is_table = labels.ndim == 2 and labels.shape[1] > 1
    return bool(is_table and np.isin(labels, (0, 1)).all() and (labels.sum(1) == 1).all())


def as_text(labels: np.ndarray, count: int) -> np.ndarray:
    """An array's labels, one-hot or not, as one text for each of `count` images."""
    if _is_one_hot(labels):
        labels = labels.argmax(1)
    if labels.size != count:
        raise ValueError(f"it has {count} images but {labels.size} labels")
    if labels.dtype.kind == "f" and not np.all(labels % 1 == 0):
        raise ValueError("its labels are fractions or NaN; they must be whole numbers or words")
    if labels.dtype.kind == "S":
        return np.char.decode(labels.ravel())
    if labels.dtype.kind in "bf":
        labels = labels.astype(np.int64)
    return labels.ravel().astype(str)


def are_fractions(labels: np.ndarray) -> bool:
    """Whether all are numbers, and some of them not whole."""
    values = np.array([_value(label) for label in np.unique(labels)])
    return bool(np.isfinite(values).all() and (values % 1).any())


def check_spelling(labels: np.ndarray) -> None:
    """Single letters may differ in case alone; typed words that do may be slips."""
    spellings: dict[str, str] = {}
    for text in dict.fromkeys(labels.tolist()):
        word = unicodedata.normalize("NFC", text)
        plain = unicodedata.normalize("NFKC", word).casefold().rstrip(".,;") if len(word) > 1 else word
        other = spellings.setdefault(plain, word)
        if other != word:
            raise ValueError(f"its labels {other!r} and {word!r} may be one class; spell them alike or further apart")


def settle(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The texts of the training set and perhaps a test set as their final labels."""
    texts, numbers = np.unique(np.concatenate(parts), return_inverse=True)
    texts = np.array([unicodedata.normalize("NFC", text) for text in texts])  # macOS spells accents in two parts
    values = np.array([_value(text) for text in texts])
    classes = values.astype(np.int64) if np.all(values % 1 == 0) else texts
    ends = np.cumsum([len(part) for part in parts])
    labels = np.split(classes[numbers], ends[:-1])
    count = len(np.unique(labels[0]))
    if count > MAX_CLASSES:
        raise ValueError(f"its {count} classes exceed the limit of {MAX_CLASSES}")
    return labels

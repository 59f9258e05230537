"""Which files belong together, going by their names and places."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from rlhealth import readers, storage
from rlhealth.errors import UnreadableLog
from rlhealth.record import Crash
from rlhealth.report import ScanError

_NEVER_LOGS = re.compile(
    r"\.(git|hg|svn|tox|nox|cache|idea|vscode|hypothesis|ipynb_checkpoints|\w+_cache)|\._.*"
    r"|__pycache__|__MACOSX|node_modules|(site|dist)-packages|.*\.(egg|dist)-info"
    r"|(requirements|constraints|license|readme|changelog|cmakelists|vocab|merges).*\.txt"
    r"|debug-(internal|core|cli.*)\.log"
    r"|player-\d+\.log",  # Unity's, which goes on after an exception
    re.IGNORECASE,
)
_ENVIRONMENT_MARKERS = {"pyvenv.cfg", "conda-meta"}
_CHECKPOINT = re.compile(r"(checkpoint|ckpt|global_step)[-_]?(p?\d+)")
_EVALUATION = re.compile(r"(eval(uations?)?|test|val(id(ation)?)?)([-_.].*)?", re.IGNORECASE)
_PART = re.compile(
    r"(train(ing)?|eval(uations?)?|test|val(id(ation)?)?|monitors?|best_model)([-_]?(logs?|env))?"
    r"|(run_)?logs?|texts|\.hydra",
    re.IGNORECASE,
)
_ADD_HPARAMS_FOLDER = re.compile(r"\d{10}\.\d+")


@dataclass(frozen=True, slots=True)
class LogFile:
    path: str
    reader: str
    certain: bool = False
    prefix: str = ""  # these two keep apart the same tag in sub-folders of one run
    suffix: str = ""


@dataclass(slots=True)
class Group:
    """The files of one run, unless their contents show several runs side by side, or none."""

    path: str
    files: list[LogFile]
    above: list[str] = field(default_factory=list)  # set for a sweep's own output: its trials
    named: bool = False  # the user named these very files
    crashes: list[Crash] = field(default_factory=list)  # that a sweep's output blames on it

    @property
    def certain(self) -> bool:
        return any(file.certain for file in self.files)


def log_file(path: str) -> LogFile:
    kind = readers.kind_of(path)
    evaluation = path.endswith(".csv") and _EVALUATION.fullmatch(os.path.basename(path))
    certain = kind is not None and kind.certain
    return LogFile(path, readers.reader_for(path), certain, "eval/" if evaluation else "")


def discover(
    paths: Sequence[str], excluded: Callable[[str], bool] = lambda path: False
) -> tuple[list[Group], list[ScanError]]:
    walk = _Walk(excluded)
    groups: list[Group] = []
    named: dict[str, list[LogFile]] = {}
    for path in paths:
        try:
            if storage.is_folder(path):
                groups += walk.tree(_tidy(path))
            else:
                named.setdefault(os.path.dirname(_tidy(path)), []).append(log_file(path))
        except OSError as error:
            walk.errors.append(ScanError(path, storage.describe(error)))
    unchosen = swept_in(paths)
    for folder, listed in named.items():
        files = list({_tidy(file.path): file for file in listed}.values())
        path = files[0].path if len(files) == 1 else folder or "."
        groups.append(Group(path, files, named=not unchosen))
    return groups, walk.errors


def swept_in(paths: Sequence[str]) -> set[str]:
    """The files that `logs/*` brings along with the folders. Nobody chose them as logs."""
    parents = {os.path.dirname(path) for path in paths}
    if len(paths) < 3 or len(parents) > 1:
        return set()
    files = {path for path in paths if os.path.isfile(path)}
    if not 0 < len(files) < len(paths):
        return set()
    everything = glob.glob(os.path.join(glob.escape(parents.pop()), "*"))
    return files if set(everything) == set(paths) else set()


def _tidy(path: str) -> str:
    """After a link, `..` leads to the parent of its target, so it has to stay."""
    return path if storage.is_url(path) else str(PurePath(path))


@dataclass
class _Walk:
    excluded: Callable[[str], bool]
    errors: list[ScanError] = field(default_factory=list)
    visited: set[str] = field(default_factory=set)
    root: str = ""
    shortcuts: list[str] = field(default_factory=list)

    def tree(self, folder: str) -> list[Group]:
        """Links within it, such as `latest`, come last: a run goes by its own name and place."""
        self.root, self.shortcuts = storage.identity(folder), []
        groups = self.groups(folder)
        while self.shortcuts:
            groups += self.groups(self.shortcuts.pop(0))
        return groups

    def groups(self, folder: str) -> list[Group]:
        entries = self._entries(folder)
        own = [log_file(e.path) for e in entries if not e.is_folder and readers.kind_of(e.name)]
        has_events = any(file.reader == "events" for file in own)
        folders = [entry for entry in entries if entry.is_folder]
        checkpoints = [entry for entry in folders if _CHECKPOINT.fullmatch(entry.name)]
        if checkpoints and not any(file.reader == "trainer_state" for file in own):
            own += self._latest_state(checkpoints)
        beside_training = any(file.certain for file in own) or any(
            e.name.lower().startswith("train") for e in folders
        )
        below: list[Group] = []
        for entry in folders:
            if entry in checkpoints:
                continue
            if os.path.islink(entry.path) and storage.identity(entry.path).startswith(
                self.root + os.sep
            ):
                self.shortcuts.append(entry.path)
                continue
            for group in self.groups(entry.path):
                part = _named_part(group, entry, own, beside_training)
                if has_events and not part:
                    part = _writer_part(group, entry, folder)
                own += part
                below += [] if part else [group]
        return _join(folder, own, below)

    def _entries(self, folder: str) -> list[storage.Entry]:
        identity = storage.identity(folder)
        if identity in self.visited:
            return []
        self.visited.add(identity)
        try:
            if not storage.is_url(folder):  # one that can only be listed would look empty
                os.stat(os.path.join(folder, os.curdir))
            entries = sorted(storage.entries(folder), key=lambda entry: natural_order(entry.name))
        except OSError as error:
            self.errors.append(ScanError(folder, storage.describe(error)))
            return []
        if any(entry.name in _ENVIRONMENT_MARKERS for entry in entries):
            return []
        if os.path.basename(folder) == "wandb":  # its files are links, which outlive their runs
            entries = [entry for entry in entries if entry.is_folder or "debug" not in entry.name]
        return [
            e for e in entries if not _NEVER_LOGS.fullmatch(e.name) and not self.excluded(e.path)
        ]

    def _latest_state(self, checkpoints: list[storage.Entry]) -> list[LogFile]:
        """Each transformers checkpoint repeats the history so far, so the last one has it all."""
        for checkpoint in reversed(checkpoints):
            for entry in self._entries(checkpoint.path):
                if readers.reader_for(entry.path) == "trainer_state":
                    return [log_file(entry.path)]
        return []


def natural_order(name: str) -> list[tuple[int, str]]:
    return [
        (int(digits or -1), rest) for digits, rest in re.findall(r"([0-9]{1,30})|([^0-9]+)", name)
    ]


def _named_part(
    group: Group, entry: storage.Entry, own: list[LogFile], beside_training: bool
) -> list[LogFile]:
    """The files of `group`, if its folder's name makes it a part of the run above."""
    if entry.name == "scalars":
        return group.files
    if group.path != entry.path or group.above or not _PART.fullmatch(entry.name):
        return []
    prefix = "eval/" if _EVALUATION.fullmatch(entry.name) else ""
    # With no training beside it, `test/` is what somebody called their experiment.
    if prefix and not beside_training and not all(map(_holds_only_episodes, group.files)):
        return []
    files = [replace(file, prefix=file.prefix or prefix) for file in group.files]
    return [] if _repeats(own, [file for file in files if file.reader != "events"]) else files


def _holds_only_episodes(file: LogFile) -> bool:
    return file.reader == "evaluations" or file.path.endswith("monitor.csv")


def _writer_part(group: Group, entry: storage.Entry, folder: str) -> list[LogFile]:
    """The files of `group`, if the SummaryWriter of `folder` made its sub-folder."""
    if any(file.reader != "events" for file in group.files):
        return []
    if _ADD_HPARAMS_FOLDER.fullmatch(entry.name):
        return [replace(file, prefix="hparams/") for file in group.files]
    # `add_scalars` names the folder after the one tag in it, followed by the key.
    try:
        tags = readers.first_tags(group.files[0].path)
    except (OSError, UnreadableLog):
        return []  # reported when the file is read
    place = re.sub(r"\W", "_", os.path.relpath(group.path, folder))
    stem = re.sub(r"\W", "_", "".join(tags))
    if len(tags) == 1 and place.startswith(f"{stem}_"):
        return [replace(file, suffix=f"/{place[len(stem) + 1 :]}") for file in group.files]
    return []


def _join(folder: str, own: list[LogFile], below: list[Group]) -> list[Group]:
    runs = [group for group in below if group.certain]
    if not own:
        return below
    if len(runs) == 1 and not _repeats(own, runs[0].files):
        (run,) = runs
        others = [group for group in below if group is not run]
        only_settings = all(file.reader == "settings" for file in own)
        return [Group(run.path if only_settings else folder, own + run.files), *others]
    trials = [run.path for run in runs] if len(runs) > 1 else []
    group = Group(folder, own)
    if not group.certain:
        group.above = trials
    parents = {os.path.dirname(file.path) for file in own if file.reader != "settings"}
    if len(parents) == 1:
        group.path = parents.pop() or folder
    return [group, *below]


def _repeats(above: list[LogFile], beneath: list[LogFile]) -> bool:
    """Two files of one kind in different folders are two runs."""

    def kinds(files: list[LogFile]) -> set[str]:
        return {
            "events" if file.reader == "events" else file.prefix + os.path.basename(file.path)
            for file in files
            if file.certain
        }

    return bool(kinds(above) & kinds(beneath))

"""Which stack and volume of a DICOM folder or file the user means."""

from pathlib import Path

from napari_transgunet.scans.choices import Choice, ChoiceNeeded, pick_among
from napari_transgunet.scans.decoding import decoding
from napari_transgunet.scans.dicom.frames import Frame
from napari_transgunet.scans.dicom.stacks import Stack
from napari_transgunet.scans.dicom.volumes import planes_of, volumes_of


def pick_stack(path: Path, stacks: list[Stack], series: int | str | None) -> Stack:
    """The stack with this listed number or SeriesInstanceUID, or the only one."""
    numbered = dict(enumerate(stacks, start=1))
    matching = {
        number: stack
        for number, stack in numbered.items()
        if series is None or str(series) in (str(number), stack.series_uid)
    }
    if len(matching) == 1:
        return next(iter(matching.values()))
    patients = list(dict.fromkeys(map(_patient, stacks)))
    choices = []
    for number, stack in (matching or numbered).items():
        words = [_description(stack), _plane(stack.frames[0])]
        if len(patients) > 1:
            words.append(f"patient {patients.index(_patient(stack)) + 1}/{len(patients)}")
        choices.append(_choice(words, stack.frames, {"series": number}))
    cause = f"holds {len(matching)} series or orientations" if matching else "has no such series"
    raise ChoiceNeeded(f"{path} {cause}; choose one with --series:", choices)


def pick_frames(path: Path, stack: Stack, volume: int | None) -> list[Frame]:
    """The frames of the volume with this index, or of the only one."""
    if stack.faults:
        raise stack.faults[0]
    with decoding(path):
        volumes = volumes_of(stack)
    choices = [
        _choice([_description(stack), words], frames, {"volume": index})
        for index, (words, frames) in enumerate(volumes.items())
    ]
    return list(volumes.values())[pick_among(path, volume, choices)]


def _choice(words: list[str], frames: list[Frame], options: dict[str, int]) -> Choice:
    slices = len(frames if frames[0].position is None else planes_of(frames))
    size = frames[0].shape[::-1] + ((slices,) if slices > 1 else ())
    modality = frames[0].header.get("Modality") or None
    return Choice(", ".join(filter(None, words)), modality, size, options)


def _patient(stack: Stack) -> tuple[str, str]:
    return str(stack.header.get("PatientID", "")), str(stack.header.get("PatientName", ""))


def _description(stack: Stack) -> str:
    return str(stack.header.get("SeriesDescription") or "no description")


def _plane(frame: Frame) -> str:
    if frame.orientation is None:
        return ""
    return ("sagittal", "coronal", "axial")[int(abs(frame.normal).argmax())]

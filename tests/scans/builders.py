"""Small files of each kind, written by the libraries and not by the product."""

from itertools import permutations, product

import nibabel as nib
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.valuerep import format_number_as_ds

PATIENT = "Müller^Zoë"
PATIENT_ID = "ID-4711-0815"
RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
AXIAL = np.array([[0, 0, 0.5, -20], [0, 0.75, 0, 30], [2, 0, 0, 100], [0, 0, 0, 1]])
"""From (slice, row, column, 1) to LPS."""
ORDERS = list(product(permutations(range(3)), product((1, -1), repeat=3)))


def counting(shape=(4, 6, 5), dtype=np.int16):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def positions(affine, indices):
    return np.asarray(indices) @ affine[:3, :3].T + affine[:3, 3]


def restored(array, affine, order):
    """The same voxels at the same places, stored in another of the 48 orders."""
    axes, signs = order
    array, affine = array.transpose(axes), affine[:, [*axes, 3]].copy()
    for axis, sign in enumerate(signs):
        if sign < 0:
            array = np.flip(array, axis)
            affine[:, 3] += affine[:, axis] * (array.shape[axis] - 1)
            affine[:, axis] *= -1
    return array, affine


def nifti_image(array, affine=AXIAL, kind=nib.Nifti1Image):
    return kind(array.T, RAS @ affine[:, [2, 1, 0, 3]], dtype=array.dtype)


def nifti(path, array, affine=AXIAL):
    nib.save(nifti_image(array, affine), path)
    return path


def decimals(values):
    return [format_number_as_ds(float(value)) for value in np.ravel(values)]


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def image(pixels, photometric="MONOCHROME2", **attributes):
    dataset = item(
        SpecificCharacterSet="ISO_IR 100",
        SOPClassUID=uid.CTImageStorage,
        StudyInstanceUID="1.2.3",
        SeriesInstanceUID="1.2.3.4",
        Modality="CT",
        PatientName=PATIENT,
        PatientID=PATIENT_ID,
    )
    dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, 8 * pixels.itemsize)
    dataset.update(attributes)
    return dataset


def placing(affine, index):
    spacing = np.linalg.norm(affine[:3, 1:3], axis=0)
    return {
        "ImagePositionPatient": decimals(positions(affine, [index, 0, 0])),
        "ImageOrientationPatient": decimals((affine[:3, 1:3] / spacing).T[::-1]),
        "PixelSpacing": decimals(spacing),
    }


def slices(array, affine=AXIAL, at=None, **attributes):
    """`at` gives each slice's place along the affine's first axis."""
    attributes = {"FrameOfReferenceUID": "1.2.3.9"} | attributes
    return [
        image(plane, InstanceNumber=number, **placing(affine, index), **attributes)
        for number, (plane, index) in enumerate(zip(array, at or range(len(array)), strict=True))
    ]


def enhanced(array, at, affine=AXIAL, slopes=None):
    """One file, with the orientation repeated in each frame as Philips writes it."""
    groups = []
    for index, slope in zip(at, slopes or [1] * len(at), strict=True):
        where = placing(affine, index)
        groups.append(
            item(
                PlanePositionSequence=[item(ImagePositionPatient=where["ImagePositionPatient"])],
                PlaneOrientationSequence=[
                    item(ImageOrientationPatient=where["ImageOrientationPatient"])
                ],
                PixelValueTransformationSequence=[item(RescaleSlope=slope, RescaleIntercept=0)],
            )
        )
    shared = item(PixelMeasuresSequence=[item(PixelSpacing=where["PixelSpacing"])])
    return image(
        array,
        SOPClassUID=uid.EnhancedCTImageStorage,
        FrameOfReferenceUID="1.2.3.9",
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
    )


def save(path, dataset):
    path.parent.mkdir(parents=True, exist_ok=True)
    pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    return path


def series(folder, datasets, name="IM{}"):
    """Numbered against the slice order, so that sorting by name goes wrong."""
    for number, dataset in enumerate(reversed(datasets), start=8):
        save(folder / name.format(number), dataset)
    return folder

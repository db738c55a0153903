import warnings

from napari_transgunet.scans.quiet import quiet


def test_reads_that_overlap_stay_quiet_and_leave_later_warnings_alone(recwarn):
    first, second = quiet(), quiet()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    warnings.warn("Invalid value: Doe^Jane", stacklevel=1)
    second.__exit__(None, None, None)
    warnings.warn("of another plugin", stacklevel=1)
    assert [str(caught.message) for caught in recwarn] == ["of another plugin"]

import pytest

from framesift.formats.source_names import SourceNames

NAMES = SourceNames(
    {
        "n1": ["/in/north/1.jpg"],
        "s1": ["/in/south/1.jpg"],
        "s2": ["/in/south/2.jpg"],
        "u": ["s3://in/Süd [cam 2].png"],
    }
)


@pytest.mark.parametrize(
    ("name", "typed", "from_a_tool"),
    [
        ("1.jpg", ["n1", "s1"], ["n1", "s1"]),
        ("SOUTH\\1", ["s1"], ["s1"]),
        ("C:\\work\\south\\1.jpg", [], ["s1"]),
        ("images/train/2.jpg", [], ["s2"]),
        ("labels/2", [], ["s2"]),
        ("north/2.jpg", [], []),
        ("/data/upload/3/0a1b2c3d-Süd_cam_2.png", [], ["u"]),
        ("labels/0a1b2c3d__2", [], ["s2"]),
        ("2_jpg.rf.0a1b2c3d4e.jpg", [], ["s2"]),
        ("/", [], []),
    ],
)
def test_only_a_tools_changes_to_a_name_are_undone(name, typed, from_a_tool):
    assert (NAMES.fits(name, False), NAMES.fits(name, True)) == (typed, from_a_tool)

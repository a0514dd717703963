import pytest

from framesift.formats.label_table import read_label_table, seconds

CLEAN = "video,label\nSüd 1.mp4,heavy\nb.mp4,light\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r").encode(),
        "\ufeffCount, May\r\n\r\nVideo;Label\r\nSüd 1.mp4; Heavy\r\nb.mp4;light\r\n;\r\n".encode(),
        'Notes,Class,File name\n"a,\nb",HEAVY,Süd 1.mp4\n,,c.mp4\n, "light",b.mp4,\n'.encode(),
        "video,label\nSüd 1.mp4,heavy\nvideo,label\nb.mp4,light".encode(),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(data):
    rows = read_label_table(data, "labels.csv")
    assert [(row.video, row.label) for row in rows] == [("Süd 1.mp4", "heavy"), ("b.mp4", "light")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no header row"),
        (b"a.mp4,heavy\n", "no header row"),
        (b"video,label,Label\na.mp4,x,y\n", "two columns called"),
        (b"video,label\na.mp4,heavy, slow\n", "line 2 .* more cells"),
        (b'video,label\na.mp4,"heavy\nb.mp4,light\n', "line 2 .* quote"),
        (bytes(range(256)), "labels.csv"),
    ],
)
def test_an_ambiguous_table_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        read_label_table(data, "labels.csv")


@pytest.mark.parametrize("text", ["75.5", "75,5", "1:15.5", "0:01:15.500", "75.5 s", "7.55E+01"])
def test_times_are_read_in_the_usual_spellings(text):
    assert seconds(text) == 75.5


@pytest.mark.parametrize("text", ["Heavy\0", "\x1b[32mheavy\x1b[0m", "\u200bHEAVY\xa0"])
def test_signs_that_no_one_sees_make_no_second_class(text):
    assert read_label_table(f"video,label\na,{text}".encode(), "")[0].label == "heavy"

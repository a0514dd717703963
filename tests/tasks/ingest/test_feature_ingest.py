import subprocess
import sys
from io import BytesIO

import numpy as np
import pyarrow as pa
import pytest
import zarr
from footage import aged
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib import format as npy
from pyarrow import parquet

from framesift import Store, open_store, select
from framesift.tasks.ingest import feature_files
from framesift.tasks.ingest.feature_tables import from_text

ROWS = np.array([[0.5, -1.25, 2], [0.5, -1.25, 2], [1.5, 0.25, 3], [2.5, 1.0, 1]])
LABELS = ["bus", "bus", None, "car"]
CELLS = ["Bus", "bus ", "", "car"]
TEXT = "a,b,c,label\n0.5,-1.25,2,Bus\n0.5,-1.25,2,bus\n1.5,0.25,3,\n2.5,1.0,1,car\n"


@pytest.fixture
def take(tmp_path, store):
    def take(name, content, **setup):
        path = tmp_path / name
        content(path) if callable(content) else path.write_text(content)
        return Store(store, create=True).ingest(aged(path), **setup)

    return take


def stored(store):
    opened = open_store(store)
    return np.asarray(opened.table().features).tolist(), [at.label for at in opened.samples()]


def write_group(path):
    group = zarr.create_group(path)
    group["embeddings"] = ROWS
    group.create_array("labels", shape=(4,), dtype=str)[:] = CELLS


def write_parquet(**columns):
    return lambda path: parquet.write_table(pa.table(columns | {"Label": LABELS}), path)


FILES = {
    "a.npy": lambda path: np.save(path, ROWS.astype(">f4")),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(ROWS)),
    "a.zarr": lambda path: zarr.save_array(path, ROWS),
    "labelled.npz": lambda path: np.savez_compressed(path, X=ROWS, y=CELLS),
    "labelled.zarr": write_group,
    "labelled.parquet": write_parquet(id=range(4), a=ROWS[:, 0], b=ROWS[:, 1], c=[2, 2, 3, 1]),
    "labelled vectors.parquet": write_parquet(size=range(4), embedding=ROWS.tolist()),
    "labelled.csv": TEXT,
    "labelled with no header.csv": TEXT.partition("\n")[2].replace("Bus", "bus"),
    "labelled in Germany.CSV": "\ufeffZählung 2026;;;\n\n"
    + TEXT.replace(",", ";").replace(".", ","),
    "labelled report.csv": TEXT.replace("label\n", "label\n[m],[m],[s],\n") + "5,-1.25,8,Total",
    "labelled by pandas.csv": ",0,1,2,file,class\n"
    + "".join(f"{n},{a},{b},{c},x.jpg,{CELLS[n]}\n" for n, (a, b, c) in enumerate(ROWS)),
    "savetxt.tsv": lambda path: np.savetxt(path, ROWS, delimiter="\t"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rows(take, store, name, monkeypatch):
    monkeypatch.setattr(feature_files, "BLOCK_VALUES", 9)
    result = take(name, FILES[name])
    assert (result.failed, result.samples) == ([], 4)
    assert stored(store) == (ROWS.tolist(), LABELS if "labelled" in name else [None] * 4)
    assert [at.time for at in open_store(store).samples()] == [0, 1, 2, 3]
    assert len(open_store(store).table().taken()) == 0


NUMBER = st.floats(allow_nan=False, allow_infinity=False) | st.integers()


@given(st.lists(NUMBER, min_size=1), st.sampled_from([",.", ";,", "\t,", "|."]))
def test_a_table_has_the_bits_that_python_reads_since_they_are_its_identity(numbers, signs):
    rows = [[repr(number), "-0", "0.5"] for number in numbers]
    text = "a b c label\n" + "".join(f"{' '.join(row)} 007\n" for row in rows)
    table = from_text(BytesIO(text.translate(str.maketrans(" .", signs)).encode()), None)
    assert np.concatenate(list(table.blocks())).tobytes() == np.array(rows, float).tobytes()
    assert set(table.labels) == {"007"}


def test_a_decimal_comma_among_integers_is_not_taken_for_the_separator():
    table = from_text(BytesIO(b"1,5\t20\t30\t40\n2,5\t21\t31\t41\n"), None)
    assert next(table.blocks()).tolist() == [[1.5, 20, 30, 40], [2.5, 21, 31, 41]]


def test_features_on_s3_are_read_in_place(s3, tmp_path, store):
    write_group(tmp_path / "a.zarr")
    s3.put(str(tmp_path / "a.zarr"), "bucket/features/a.zarr", recursive=True)
    Store(store, create=True).ingest("s3://bucket/features/a.zarr")
    assert stored(store) == (ROWS.tolist(), LABELS)


def test_the_same_table_does_not_bring_back_a_label_that_was_taken_back(take, store):
    take("a.csv", TEXT)
    opened = open_store(store)
    opened.unlabel(opened.samples()[0].id)
    take("a.csv", TEXT)
    assert stored(store)[1] == [None, "bus", None, "car"]


def test_a_column_of_labels_goes_to_the_target_that_is_named(take, store):
    take("a.csv", TEXT, target="vehicle")
    opened = open_store(store)
    assert [at.label for at in opened.samples(target="vehicle")] == LABELS
    assert [at.label for at in opened.samples(target="classes")] == [None] * 4


def test_a_table_that_grew_or_was_relabelled_is_the_same_source(take, store):
    first = take("a.csv", TEXT)
    second = take("a.csv", TEXT.replace("car", "van") + "1,1,1,car\n")
    assert (second.source_ids, second.samples) == (first.source_ids, 1)
    assert stored(store)[1] == ["bus", "bus", None, "van", "car"]


@pytest.mark.parametrize("by", ["id", "range"])
def test_a_correction_outlasts_the_table_until_that_is_relabelled(take, store, tmp_path, by):
    take("a.csv", TEXT)
    opened = open_store(store)
    (ranges := tmp_path / "ranges.csv").write_text("video,start,end,label\na.csv,1,2,tram\n")
    opened.label({opened.samples()[1].id: "tram"} if by == "id" else ranges, replace=True)
    take("a.csv", TEXT)
    assert stored(store)[1] == ["bus", "tram", None, "car"]
    take("a.csv", TEXT.replace("car", "van"))
    assert stored(store)[1] == ["bus", "tram", None, "van"]
    take("a.csv", TEXT)
    assert stored(store)[1] == ["bus", "tram", None, "car"]


def test_later_tables_are_matched_by_heading_and_put_on_the_first_ones_scale(take, store):
    take("a.csv", "x,y,kind\n1000,0.1,1\n3000,0.3,2.0\n", label_column="Kind")
    take("b.csv", "Y,X\n0.2,4000\n")
    assert stored(store) == ([[-1, -1], [1, 1], [2, 0]], ["1", "2", None])
    assert "column 'y'" in take("c.csv", "x,z\n1,2\n").failed[0].reason


@pytest.mark.parametrize(
    ("scale", "offset"), [([1e9, 1, 1e-6], 0), (1e7, 0), (1e-9, 0), (1, 1.7e9), (1, 500)]
)
def test_any_scale_selects_as_well(take, store, scale, offset):
    rng = np.random.default_rng(0)
    kinds = np.arange(400) % 4
    rows = rng.normal(0, 0.05, (400, 3)) + np.stack([0 * kinds, kinds % 2, kinds // 2], 1)
    rows[:, 0] = np.sign(rows[:, 0])
    take("a.npy", lambda path: np.save(path, rows * scale + offset))
    picks = select(np.asarray(open_store(store).features()), 8).indices
    assert len(np.unique(rows[picks].round(), axis=0)) == 8


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def write_header(shape):
    def write(path):
        with path.open("wb") as file:
            npy.write_array_header_1_0(
                file, {"descr": "<f4", "fortran_order": False, "shape": shape}
            )

    return write


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.npy", lambda path: np.save(path, np.array([[Trap()]])), "never unpickled"),
        ("a.npz", lambda path: np.savez(path, x=ROWS, y=[Trap()] * 4), "never unpickled"),
        ("a.npz", lambda path: np.savez(path, a=ROWS, b=ROWS), "called 'features'"),
        ("a.npy", lambda path: np.save(path, [[1, 2], [np.nan, 3]]), "row 1 "),
        ("a.npy", lambda path: np.save(path, np.zeros((2, 3, 4))), "shape is (2, 3, 4)"),
        ("a.npy", write_header((10**10, 512)), "past the limit"),
        ("a.npy", write_header((10, 10**9)), "past the limit"),
        (
            "a.zarr",
            lambda at: zarr.create_array(at, shape=(10**9, 8), dtype="f4"),
            "past the limit",
        ),
        ("a.npy", write_header((10, 3)), "cut short"),
        ("a.parquet", "words", "damaged"),
        ("a.csv", "a,b\n1,2\n3,\n5,6\n", "line 3 has '' under 'b'"),
        ("a.csv", "a;b\n1,200;2\n3;4\n", "thousands or decimals"),
        ("a.csv", "Title\n\na;b\n1,5;2\n\n3.5;4\n", "line 6 has '3.5' under 'a'"),
        ("a.csv", "a,b\n1,5%\n3,7%\n", "line 2 has '5%' under 'b'"),
        ("a.csv", "a,b\n1,2\n\n3,4,5\n", "line 4 has 3 cells, not 2"),
        ("a.csv", "a,b\n1,2,3\n4,5,6\n", "line 2 and the header differ"),
        ("a.csv", 'a,label\n1,bus\n2,"car\n3,van\n', "line 3 opens a quote"),
        ("a.csv", "0,1,2,label\n", "no rows of numbers"),
        ("a.csv", "video,label\na.mp4,heavy\n", "no columns of numbers"),
    ],
)
def test_a_bad_file_is_listed_with_the_cause_and_adds_nothing(take, store, name, content, cause):
    assert cause in take(name, content).failed[0].reason
    assert open_store(store).samples() == []


def test_features_and_video_do_not_share_a_store(take, store, clips):
    take("a.csv", TEXT)
    with pytest.raises(ValueError, match="cannot be mixed"):
        open_store(store).ingest(clips)


def test_features_need_no_torch(tmp_path, store):
    (tmp_path / "a.csv").write_text(TEXT)
    code = "import sys; from framesift import Store"
    code += "; Store(sys.argv[1], create=True).ingest(sys.argv[2]); print('torch' in sys.modules)"
    command = [sys.executable, "-c", code, store, aged(tmp_path / "a.csv")]
    assert subprocess.check_output(command, text=True) == "False\n"

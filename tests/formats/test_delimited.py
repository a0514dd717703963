import csv
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framesift.formats.delimited import csv_bytes, encoding_of, read_delimited

TEXT = st.text("=+-@'\" \t\r\n,;<aü1", min_size=1).map(str.strip).filter(bool)


@given(st.lists(TEXT, min_size=1, max_size=5))
def test_text_is_never_a_formula_and_reads_back_the_same(texts):
    data = csv_bytes([["label", "n"], *([text, -1] for text in texts)])
    written = list(csv.reader(StringIO(data.decode("utf-8-sig"), newline="")))[1:]
    assert not any(text.startswith(tuple("=+-@")) for text, _ in written)
    _, rows = read_delimited(data, "a.csv", list)
    assert [cells for _, cells in rows] == [[text, "-1"] for text in texts]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["€", "Müll €", "ÄÖÜ", "“a”–™"])
def test_a_short_text_full_of_rare_signs_is_decoded_as_it_was_encoded(text, encoding):
    _, rows = read_delimited(f"a,b\nc,{text}\nd,e\n".encode(encoding), "", list)
    assert next(rows) == (2, ["c", text])


def test_binary_data_is_refused():
    with pytest.raises(ValueError, match=r"a\.csv is not a text file"):
        encoding_of(bytes(range(256)), "a.csv")

import pytest

from webcore.errors import InputError
from webcore.learning.data.label_table import read_labels

WEB_NAMES = ["A.3dm", "007", "c_nodes.csv"]


@pytest.mark.parametrize(
    "content",
    [
        b"web,strength_Pa,peak load (N)\nA.3dm,1500,2.5\n007,2000,3\nc_nodes.csv,500,-4\n",
        b"\xef\xbb\xbfName;Strength [kPa];Peak Load [N];notes\r\n"
        b"a;1,5;2,5;torn\r\n7;2;3;\r\nc;0,5;-4;\r\n;;;\r\n",
        b",peak_load_N,strength_MPa,file\n"
        b"0,-4,5e-4,c\n1,2.5,1.5e-3,C:\\webs\\A.3dm\n2,3,0.002,w/007/nodes.csv\n",
        b"Test piece\tstrength (Pa)\tpeak load (N)\tdate\n"
        b" A \t1500\t2.5\t2024-01-02\n007\t2000\t3\t2024-01-03\nc\t500\t-4\t\n",
    ],
)
def test_read_labels_gives_same_values_for_table_variants(content):
    labels = read_labels(content, "labels.csv", WEB_NAMES)
    assert labels.units == {"strength": "Pa", "peak_load": "N"}
    assert [labels.values[web]["strength"] for web in WEB_NAMES] == pytest.approx([1500, 2000, 500])
    assert [labels.values[web]["peak_load"] for web in WEB_NAMES] == [2.5, 3, -4]


def test_read_labels_treats_parent_column_as_grouping():
    labels = read_labels(b"web,parent,sag\nA,1,3\n7,1,4\nc,,5\n", "labels.csv", WEB_NAMES)
    assert labels.parents == {"A.3dm": "1", "007": "1"}
    assert labels.units == {"sag": ""}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("web,sag\nA,1\n7,\nc,3", "line 3, column 'sag': an empty cell"),
        ("web,sag\nA,1\n7,torn\nc,3", "line 3, column 'sag': 'torn' is not a number"),
        ("web,sag\nA,1\n7,nan\nc,3", "line 3, column 'sag': 'nan'"),
        ("web,sag\nA,n/a\n7,2\nc,3", "line 2, column 'sag': 'n/a'"),
        ("web,sag\nA,1\n7,2\nd,3", "line 4, column 'web': 'd' names no web"),
        ("web,sag\nA,1\n7,2\na.3dm,3", "line 4.*already labelled on line 2"),
        ("web,sag\nA,1\n7,2", "no row for c_nodes.csv"),
        ("A,1\n7,2\nc,3", "first row that names its columns"),
        ("web,parent\nA,1\n007,1\nc,2", "no column of numbers"),
        ("web,sag (mm),Sag (m)\nA,1,1\n7,2,2\nc,3,3", "two columns for 'sag'"),
    ],
)
def test_read_labels_reports_line_of_invalid_table(content, message):
    with pytest.raises(InputError, match=f"labels.csv.*{message}"):
        read_labels(content.encode(), "labels.csv", WEB_NAMES)


def test_read_labels_rejects_ambiguous_web_name():
    with pytest.raises(InputError, match=r"could be a\.3dm or a\.obj"):
        read_labels(b"web,sag\na,1\na.obj,2\n", "labels.csv", ["a.3dm", "a.obj"])


def test_read_labels_matches_names_in_any_unicode_normalization():
    labels = read_labels("web,sag\ncaf\u00e9,1\nb,2\n".encode(), "labels.csv", ["cafe\u0301.3dm", "b.3dm"])
    assert labels.values["cafe\u0301.3dm"] == {"sag": 1}

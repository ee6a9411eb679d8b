import pyarrow as pa
import pytest

from ci_accessor.report.table import read_table


def table(names: str) -> pa.Table:
    return pa.table({name: [1.0] for name in names.split()})


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        ("estimate lower upper", ""),
        ("dept column statistic estimate lower upper n confidence method note mine", "dept column statistic"),
        ("dept lower upper estimate", "dept"),
        ("n estimate lower upper ci_n", "n"),
        ("estimate lower ci_estimate ci_lower upper", "estimate lower"),
        ("ci_estimate estimate lower upper", "ci_estimate"),
        ("column replicate estimate", "column replicate"),
    ],
)
def test_keys_precede_the_fields(names: str, keys: str) -> None:
    assert read_table(table(names)).keys == keys.split()


def test_a_key_is_never_taken_for_a_field() -> None:
    layout = read_table(table("note confidence column ci_column estimate lower upper ci_note"))
    assert layout.fields["note"] == "ci_note"
    assert layout.optional("confidence") == [None]
    assert layout.inner_key("column") == "ci_column"


def test_replicates() -> None:
    assert read_table(table("replicate estimate")).is_replicates
    assert not read_table(table("replicate estimate lower upper")).is_replicates


@pytest.mark.parametrize(("names", "absent"), [("salary", "'estimate', 'lower'"), ("estimate lower", "'upper'")])
def test_other_frames_are_refused(names: str, absent: str) -> None:
    with pytest.raises(ValueError, match=f"no column {absent}.*Compute intervals first"):
        read_table(table(names))


def test_text_is_not_parsed() -> None:
    with pytest.raises(ValueError, match="'estimate' holds string"):
        read_table(pa.table({"estimate": ["1"], "lower": [0], "upper": [2]}))


def test_a_struct_of_intervals_points_to_unnest() -> None:
    with pytest.raises(ValueError, match=r"unnest\('pay'\)"):
        read_table(pa.table({"dept": ["a"], "pay": [{"estimate": 2.0, "lower": 1.0, "upper": 3.0}]}))

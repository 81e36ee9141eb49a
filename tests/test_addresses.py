"""No message shows what an address holds besides its host and path."""

import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial._addresses import hide_credentials


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at https://ann:s3cret@host/v1.", "at https://***@host/v1."),
        ("('https://s3cret@host:80')", "('https://***@host:80')"),
        ("mysql+pymysql://host/db?password=s3cret&a=1 is", "mysql+pymysql://host/db?*** is"),
        ("https://host/a?to=a@b&key=s3cret", "https://***"),
        ("jdbc:sqlserver://host;password=s3cret", "jdbc:sqlserver://host;***"),
        ("https://host/#s3cret", "https://host/#***"),
        ("https://host/a.html#token=s3cret", "https://host/a.html#***"),
        ("https://host/a.html#9f86d081884c7d65", "https://host/a.html#***"),
        ("https://host/a/#kQ3xZ7pLm2Vb", "https://host/a/#***"),
        ("https://host/a.html?s3cret#usage", "https://host/a.html?***"),
        ("https://s3cret@host/a.html#usage", "https://***@host/a.html#***"),
        ("with url: /v1/score?s3cret (Caused by", "with url: /v1/score?*** (Caused by"),
        ("url='host:80?key=s3cret'", "url='host:80?***'"),
        ("ann:s3cret@host or s3cret@host:8786", "***@host or ***@host:8786"),
    ],
)
def test_credentials_are_hidden_and_the_place_is_kept(text, shown):
    assert hide_credentials(text) == hide_credentials(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "return X[a:b]@self.w",
        "Did you mean 'a/b'?",
        "Is it https://host:80/a?",
        "ndcg@5",
        "See https://scikit-learn.org/stable/modules/linear_model.html#logistic-regression",
        "(https://docs.example/api.html#pkg.Model.fit_l2)",
        "Read https://docs.example/guide/#limits.",
    ],
)
def test_other_text_is_left_alone(text):
    assert hide_credentials(text) == text


@settings(derandomize=True, max_examples=200)
@given(
    st.text(string.punctuation, max_size=4),
    st.sampled_from(["x://u:{}@host/a", "x://{}@host", "x://host/a?b={}", "x://u:{0}@h?k={0}"]),
)
def test_a_secret_is_hidden_whatever_marks_it_holds(marks, form):
    assert "Z" not in hide_credentials(f"No answer from {form.format(f'Z{marks}Z')}.")

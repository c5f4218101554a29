import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_memory.search.words import parts, stem, terms, whole_name


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [
        ("getUserById", "get user by id"),
        ("HTTPServer", "http server"),
        ("parseURLs", "parse urls"),
        ("__init_subclass__", "init subclass"),
        ("Http404", "http 404"),
        ("größeBerechnen", "grösse berechnen"),
    ],
)
def test_an_identifier_splits_into_its_words(identifier, expected):
    assert parts(identifier) == expected.split()


@pytest.mark.parametrize(
    "family",
    [
        "validate validated validating validators validation valid",
        "serialize serializer serialization serialise",
        "log logs logging logger logged",
        "query queries queried",
        "create created creating creation",
        "filter filters filtered",
        "register registered registering",
        "cookie cookies",
        "class classes",
        "string strings",
    ],
)
def test_the_forms_of_a_word_share_a_stem(family):
    assert len({stem(word) for word in family.split()}) == 1


@pytest.mark.parametrize(("one", "other"), [("string", "str"), ("user", "use"), ("state", "string")])
def test_different_words_keep_different_stems(one, other):
    assert stem(one) != stem(other)


def test_accents_and_full_width_letters_do_not_matter():
    assert terms("Café").split() == terms("cafe\u0301").split() == terms("\uff43afe").split()


@given(st.text())
def test_terms_hold_nothing_that_the_full_text_index_would_split_or_obey(text):
    for term in [*terms(text).split(), whole_name(text)[1:]]:
        assert all(character.isalnum() or not character.isascii() for character in term)

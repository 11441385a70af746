import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.sdk.terms import MAX_QUERY_TERMS, is_english, query_terms, text_terms

TEXT = st.text(st.sampled_from("aB1_-./:+# \n'年假的機ＶＰ，é\u200b") | st.characters())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXT)
def test_any_text_is_found_by_itself_through_terms_that_split_on_spaces(text):
    terms, wanted = text_terms(text), query_terms(text)
    assert " ".join(terms).split() == terms == text_terms(unicodedata.normalize("NFKC", text))
    assert {*wanted, *query_terms(text, whole_words=True)} <= set(terms)
    assert bool(wanted) == bool(terms) and len(wanted) <= MAX_QUERY_TERMS


def test_traditional_and_simplified_give_the_same_terms():
    assert text_terms("這裡的網絡發票與後臺乾淨") == text_terms("这里的网络发票与后台干净")


def test_a_chinese_name_leaves_a_passage_english_and_an_english_name_does_not_make_it_so():
    assert is_english("报销\nHotel costs abroad are reimbursed up to €180 a night.")
    assert not is_english("怎么配置 Kubernetes")

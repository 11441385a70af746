import pytest

from citewell_readers.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["x,y\n£100,£200", "€5", "a → b ✓", "µm ± 5%", "ＶＰＮ"])
def test_unicode_is_read_whatever_it_holds(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"), [("你好", "gbk"), ("温度 25°C", "gbk"), ("年假", "big5"), ("Müller,Zürich", "cp1252")]
)
def test_a_few_words_in_an_older_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text

"""What differs between languages: their stop words, where their words end, and how to tell them apart."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

_NAMES = """af Afrikaans, ar Arabic, hy Armenian, eu Basque, bn Bengali, br Breton, bg Bulgarian, my Burmese,
    ca Catalan, zh Chinese, hr Croatian, cs Czech, da Danish, nl Dutch, en English, eo Esperanto, et Estonian,
    fi Finnish, fr French, gl Galician, de German, el Greek, gu Gujarati, ha Hausa, he Hebrew, hi Hindi, hu Hungarian,
    id Indonesian, ga Irish, it Italian, ja Japanese, km Khmer, ko Korean, ku Kurdish, lo Lao, la Latin, lv Latvian,
    lt Lithuanian, ms Malay, mr Marathi, ne Nepali, no Norwegian, fa Persian, pl Polish, pt Portuguese, ro Romanian,
    ru Russian, sr Serbian, sk Slovak, sl Slovenian, so Somali, st Sotho, es Spanish, sw Swahili, sv Swedish,
    tl Tagalog, ta Tamil, th Thai, tr Turkish, uk Ukrainian, ur Urdu, vi Vietnamese, yi Yiddish, yo Yoruba, zu Zulu"""
LANGUAGES = dict(entry.split() for entry in _NAMES.split(",")) | {"none": "Other (no stop words)"}

# The tokeniser gives these one letter at a time, which suits scoring but not topics that people must read.
SEGMENTED = {
    "zh": r"\p{Han}",
    "ja": r"[\p{Hiragana}\p{Katakana}]",
    "ko": r"\p{Hangul}",
    "th": r"\p{Thai}",
    "lo": r"\p{Lao}",
    "km": r"\p{Khmer}",
    "my": r"\p{Myanmar}",
}

# The published lists were made for search engines and fiction, and include words that news is about.
_NOT_STOP_WORDS = {
    "en": """act ad ai bill bt buy cd computer eu ec fire gm goods home homepage index information interest invention
        microsoft mill mine net netscape novel research ring shell site state states system test text tv ua uk un va web
        webpage website young""",
    "fr": "état personne pièce essai",
    "ru": """война россия москва русский советский страна город деньги вода земля дорога машина книга жена женщина
        мать отец ребенок народ мир мира дом улица работа жизнь суд""",
}
_MORE_STOP_WORDS = {
    "fr": "ans été jusqu lorsqu puisqu quelqu aujourd faire déclaré également",
    "ar": """إن أنه أنها بن إلى التي حيث وذلك وهو وهي ومن وأن كما مما عبر لدى وعلى ولا وما بأن تم يتم عدد وأوضح وأضاف
        وأكد وأشار مشيرا وبين بشكل الله والتي والذي أخرى الأخرى أحد آخر أيضا لهم لها منه فقط ولكن لأن فإن فقد وكذلك وهذا
        وهذه بينما الآن تكون يجب كنت أكد مؤكدا أمس إضافة كافة أمام تحت داخل""",
    "ru": "среди котором которое своем стала стало стали является также ранее согласно числе",
    "zh": "没有 进行 一个 你的 我的 他的 她的 这是 就是 已经 目前 表示 一种 都是 也是 还是",
}

_MARKUP = "nbsp amp quot gt lt http https www"  # Left behind in text that was scraped from pages.

# Arabic short vowels and stretching are optional, as is the Russian diaeresis: with or without, the word is the same.
_SPELLING = {"ar": dict.fromkeys([0x640, *range(0x64B, 0x653), 0x670]), "ru": {ord("ё"): "е"}}


def respell(words: list[str], language: str) -> list[str]:
    """Folded words without the language's optional marks."""
    table = _SPELLING.get(language)
    return [word.translate(table) for word in words] if table else words  # type: ignore[arg-type]


def segment(text: str, language: str) -> list[str]:
    """Cut a text in a `SEGMENTED` language at its word boundaries. The pieces join up to the text's length."""
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(text.encode("utf-8", "replace").decode().replace("\0", " "), language))


def fold_piece(piece: str, language: str) -> str:
    from evaluation.text.tokens import tokenize

    return "".join(tokenize(piece, language))


def as_stop_words(entries: Iterable[str], language: str) -> frozenset[str]:
    """The words in a list, spelt as they will be met in a text."""
    from evaluation.text.tokens import tokenize

    if language in SEGMENTED:
        return frozenset(fold_piece(entry, language) for entry in entries) - {""}
    return frozenset(respell(tokenize(" ".join(entries), language), language))


@cache
def stop_words(language: str) -> frozenset[str]:
    # A listed phrase says nothing about its words on their own.
    listed = [entry for entry in _listed(language) if " " not in entry] + _MORE_STOP_WORDS.get(language, "").split()
    return as_stop_words(listed + _MARKUP.split() if listed else [], language) - set(
        _NOT_STOP_WORDS.get(language, "").split()
    )


def detect_language(texts: Iterable[str]) -> str:
    """The main language of a sample: by its script if it needs segmenting, else by whose stop words it uses.

    Examples
    --------
    >>> detect_language(["Le conseil a voté pour la construction d'un pont, mais elle ne commencera pas avant mai."])
    'fr'
    """
    import regex

    from evaluation.text.tokens import tokenize

    sample = " ".join(text[:600] for text in texts)
    tokens = Counter(tokenize(sample))
    if not sample.isascii():
        letters = {language: len(regex.findall(script, sample)) for language, script in SEGMENTED.items()}
        if letters["ja"] > letters["zh"] / 5:  # Japanese is written with Chinese characters too.
            letters["ja"] += letters["zh"]
        if max(letters.values()) > tokens.total() / 2:
            return max(letters, key=letters.__getitem__)
    # Roots, so that a wide range of a language's stop words outweighs one or two that it shares with another.
    weights = {word: count**0.5 for word, count in tokens.items() if len(word) > 1 and not word.isdigit()}
    found = {language: _listed(language) & weights.keys() for language in LANGUAGES if language not in SEGMENTED}
    best = max(found, key=lambda language: (sum(weights[word] for word in sorted(found[language])), language == "en"))
    is_clear = len(found[best]) > 1 and sum(tokens[word] for word in found[best]) > 0.05 * tokens.total()
    return best if is_clear else "none"


def _listed(language: str) -> set[str]:
    import stopwordsiso

    return stopwordsiso.stopwords(language)

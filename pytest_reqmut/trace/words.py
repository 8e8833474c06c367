"""The words that a requirement's text may share with tests and code, in the spec's language."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_LATIN_ACCENT = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_FUNCTION_WORDS = {
    "english": """a about all also an and any are as at be been being but by can cannot could do
        does each every for from had has have if in into is it its may more must no not of on once
        one only or other out per same shall should so some such system than that the their them
        then there these they this those to too up via was were what when where whether which while
        who whose will with would""",
    "spanish": """a al cada como con cual cuando de debe deben debera del desde donde el en entonces
        entre es esta este hasta la las lo los mas no o para pero por puede que se ser si sin
        sistema sobre solo son su sus todo todos un una y""",
    "portuguese": """a ao as cada com como da das de deve devem do dos e em entao entre esta este
        mais na nao no o os ou para pela pelo pode por quando que se sem ser seu sistema sua todos
        um uma""",
    "french": """a alors au aux avec ce cette chaque dans de des doit doivent du en est et etre il
        la le les lorsque ne ou par pas peut plus pour quand que qui sa sans se si son sont sur
        systeme tous un une""",
    "german": """alle als auf aus bei dann das dass dem den der des die ein eine einem einen einer
        fur im in ist jede kann mit muss mussen nach nicht nur oder sein sich sind soll system und
        von wenn werden wird zu zum zur""",
    "italian": """a al alla allora che con da dei del della delle deve devono di e essere gli i il
        in la le nel non o ogni per piu puo quando se senza si sistema sono su tutti un una""",
    "dutch": """aan alle als bij dan dat de die door een elke en het in is kan met moet moeten naar
        niet of om op systeem te van voor wanneer worden wordt zal zijn""",
    "swedish": """alla ar att av da de den det eller en ett for fran har i inte kan maste med nar
        och om pa ska skall som systemet till vara varje""",
    "russian": """в во все для до должен должна должно должны если и из или как когда может на не
        но от по при система то что это""",
}
"""Without accents. They tell a text's language, and say nothing of its subject."""
_FILLER = {name: frozenset(words.split()) for name, words in _FUNCTION_WORDS.items()}
_ABOUT_TESTING = frozenset(
    re.findall(
        r"\w+",
        """use uses used using test tests testing unit verify verifies validates check checks covers
        ensure given requirement requirements req spec specs feature expected correct correctly
        works case cases""",
    )
)
_SAMPLE = 500
"""How many texts are enough to tell the language."""


def split_words(text: str) -> list[str]:
    """Lower-case words and numbers without accents, with snake_case and CamelCase taken apart."""
    if not text.isascii():
        text = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", text))
        text = unicodedata.normalize("NFC", text)
    return [word.lower() for word in _WORD.findall(text)]


def language_of(texts: Iterable[str]) -> str:
    """The language whose function words the texts use most; English if they use none."""
    uses = Counter(word for text in islice(texts, _SAMPLE) for word in split_words(text))
    return max(_FILLER, key=lambda name: sum(uses[word] for word in _FILLER[name]))


def is_filler(word: str, language: str = "english") -> bool:
    """Whether a word says nothing of the subject.

    English function words count in any language, since code and EARS keywords use them.
    """
    return word in _FILLER[language] or word in _FILLER["english"]


@lru_cache(maxsize=1 << 16)
def stem(word: str, language: str = "english") -> str:
    """Cut down a lower-case word so that `locks` and `locked` are equal."""
    import snowballstemmer

    return str(snowballstemmer.stemmer(language).stemWord(word))


def stems(text: str, language: str = "english") -> frozenset[str]:
    """The stems of the words that say what a test or a requirement is about."""
    return frozenset(
        stem(word, language)
        for word in split_words(text)
        if len(word) > 2
        and not (word.isdigit() or word in _ABOUT_TESTING or is_filler(word, language))
    )

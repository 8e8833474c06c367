import re
import unicodedata

STOP = {"a", "an", "the"}
MAX_LENGTH = 40


def fold(text):
    decomposed = unicodedata.normalize("NFKD", text)
    return "".join(c for c in decomposed if not unicodedata.combining(c))


def expand(text):
    return text.replace("&", " and ")


def tokens(text):
    return re.findall(r"[A-Za-z0-9]+", text)


def significant(parts):
    return [p for p in parts if p not in STOP]


def shorten(slug):
    return slug[:MAX_LENGTH].rstrip("-")


def unique(slug, existing):
    candidate = slug
    n = 2
    while candidate in existing:
        candidate = f"{slug}-{n}"
        n += 1
    return candidate


def slugify(title, existing=(), draft=False):
    text = title.lower()
    text = fold(text)
    text = expand(text)
    parts = significant(tokens(text))
    slug = "-".join(parts)
    slug = shorten(slug)
    slug = slug or "untitled"
    if draft:
        slug = "draft-" + slug
    return unique(slug, existing)

"""Filters for mutants that are not worth a reader's minute. They go by names, so they can err."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

import libcst as cst

from pytest_reqmut.mutate.data_tables import is_table
from pytest_reqmut.mutate.equivalents import is_equivalent, only_statement
from pytest_reqmut.mutate.replacement import Replacement, called_name
from pytest_reqmut.mutate.tree import SourceTree

_SCOPES = (cst.FunctionDef, cst.ClassDef)
_RESOURCE = (
    r"conn|connection|cur|cursor|db|database|session|engine|pool|client|file|f|fh|fp|handle"
    r"|stream|sock|socket|response|resp|reader|writer|loop|executor"
)
_CLEAN_UP = re.compile(
    rf"(?i)(await )?([\w.]*[._])?({_RESOURCE})\.((a?close|dispose|disconnect|shutdown)\(\)"
    r"|refresh\(\w+\))|\w+\.teardown_\w+\(\w+\)"
)
_CONFIGURES = re.compile(
    r"[\w.]*\.(config(\[|\.(from_|update|setdefault))|secret_key\b)|load_dotenv\("
)
_READS_VARIABLE = re.compile(r"getenv$|environ\.get$")
_SETTINGS_FILE = re.compile(r"(^|/)(settings(/\w+)?|config|[aw]sgi)\.py$")
_SETTING = re.compile(r"(DATABASE|SECRET_KEY|[A-Z_]*(PATH|DIR|FILE|HOST))\b[^=]*= ")
_DJANGO_SETTING = re.compile(
    r"(BASE_DIR|DEBUG|ALLOWED_HOSTS|INSTALLED_APPS|MIDDLEWARE|ROOT_URLCONF|TEMPLATES|DATABASES"
    r"|[AW]SGI_APPLICATION|LANGUAGE_CODE|TIME_ZONE|USE_(I18N|L10N|TZ)|(STATIC|MEDIA)\w*|STORAGES"
    r"|DEFAULT_AUTO_FIELD|LOGGING|CACHES|EMAIL_\w+)\b"
)
_DOCUMENTING = re.compile(
    r"help(_text)?|short_help|description|summary|epilog|usage|metavar|doc|examples?"
    r"|verbose_name(_plural)?|json_schema_extra|response_description"
)
_DOCUMENTED = re.compile(r"Field|Query|Path|Body|FastAPI|APIRouter|include_router|Typer|\w*Parser")
_MESSAGE = re.compile(r"|msg|message|reason|detail")
_RAISES = re.compile(r"warn|abort|\w*(Error|Exception|Warning)")
_SENTENCE = re.compile(r"\w[,:]? [a-z]+[,:]? \w|[A-Z][a-z]+:? [a-z]{2}|[A-Za-z]{3}([.!?]$|: $)")
_SQL = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE|CREATE|FROM|WHERE|VALUES|AND|ORDER BY)\b")
_TUNING = re.compile(
    r"encoding|exist_ok|parents|stacklevel|flush|slots|repr|echo|future|autoflush|check_same_thread"
    r"|db_index|pool_\w+|max_overflow|(chunk|buffer)_?size|buffering|max_workers|daemon"
    r"|arbitrary_types_allowed"
)
_STYLING = re.compile(
    r"(\w+_)?style|fg|bg|bold|dim|justify|no_wrap|padding|show_(header|lines|default)|highlight"
)
_PRINTS = re.compile(r"(print|[\w.]*\.(print|s?echo))\((\\n|\* \d+|\W)*\)")


class Surroundings:
    """The code around a change, as the filters see it."""

    def __init__(self, path: str, change: Replacement, tree: SourceTree) -> None:
        self.path, self.change, self.tree = path, change, tree
        self.node = change.old
        self.is_text = isinstance(self.node, cst.BaseString) and change.operator != "boundary"
        self.around: list[cst.CSTNode] = []
        """From the node up to its statement, which for a header is the compound one."""
        node: cst.CSTNode | None = self.node
        while node is not None:
            self.around.append(node)
            whole = isinstance(node, cst.BaseSmallStatement | cst.BaseStatement)
            node = None if whole else tree.parent(node)
        self.statement = self.around[-1]
        self.arguments = [
            (called_name(tree.parent(each)), each.keyword.value if each.keyword else "")
            for each in self.around
            if type(each) is cst.Arg
        ]
        """The call and the keyword of each argument that it lies in, innermost first."""
        scopes = (a for a in tree.ancestors(self.statement) if type(a) in _SCOPES)
        self.scope = next(scopes, None)

    def statement_is(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(self.tree.text, *self.tree.span(self.statement)))

    def under_keyword(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(keyword) for _, keyword in self.arguments)


def clean_up(place: Surroundings) -> bool:
    """Drop `conn.close()`, and an `if` that guards nothing else."""
    statement, tree = place.statement, place.tree
    if isinstance(statement, cst.If) and not statement.orelse:
        steps = map(only_statement, statement.body.body)
        return all(_CLEAN_UP.fullmatch(tree.text, *tree.span(step)) for step in steps)
    return place.statement_is(_CLEAN_UP)


def settings(place: Surroundings) -> bool:
    """Drop the text of settings. Their numbers and switches may be rules, and stay."""
    if _CONFIGURES.match(place.tree.text, *place.tree.span(place.statement)):
        return place.is_text or place.node is place.statement
    if not place.is_text:
        return False
    call = place.around[2] if len(place.around) > 2 else None
    if isinstance(call, cst.Call) and _READS_VARIABLE.search(place.tree.code(call.func)):
        return call.args[0].value is not place.node  # the default, not the variable's name
    if isinstance(place.scope, cst.ClassDef):
        return place.scope.name.value.endswith(("Settings", "Config"))
    is_named_so = _SETTING.match(place.tree.text, *place.tree.span(place.statement))
    return place.scope is None and bool(is_named_so or _SETTINGS_FILE.search(place.path))


def django_settings(place: Surroundings) -> bool:
    """Drop the settings that wire a Django project together. The project's own settings stay."""
    if place.scope or not _DJANGO_SETTING.match(place.tree.text, *place.tree.span(place.statement)):
        return False
    return "\nINSTALLED_APPS" in f"\n{place.tree.text}"


def wording(place: Surroundings) -> bool:
    """Drop help, messages and other sentences for people, which tests rightly leave free."""
    if any(
        (_DOCUMENTING.fullmatch(keyword) and (place.is_text or _DOCUMENTED.fullmatch(call)))
        or (keyword in ("title", "tags", "version") and _DOCUMENTED.fullmatch(call))
        for call, keyword in place.arguments
    ):
        # A call of the user's own may take a `description` that is data.
        return place.change.operator == "text" or not isinstance(place.scope, cst.FunctionDef)
    if any(type(each) is cst.FormattedString for each in place.around[1:]):
        return isinstance(place.statement, cst.Raise)
    if not place.is_text or any(
        isinstance(each, cst.Comparison | cst.Index) for each in place.around
    ):
        return False
    call, keyword = place.arguments[0] if place.arguments else ("", "-")
    raised = isinstance(place.statement, cst.Raise) and len(place.arguments) == 1
    if (raised or _RAISES.fullmatch(call)) and _MESSAGE.fullmatch(keyword):
        return True
    if place.change.operator != "text" or not isinstance(place.node, cst.SimpleString):
        return False
    text = place.node.raw_value
    is_key = getattr(place.around[1], "key", None) is place.node
    is_code = is_key or "r" in place.node.prefix or _SQL.search(text)
    return not is_code and bool(_SENTENCE.search(text))


def fragments(place: Surroundings) -> bool:
    """Drop all but the first piece of a text that is written in several, as SQL often is."""
    if not place.is_text:
        return False
    whole = place.node
    for above in place.around[1:]:
        joined = isinstance(above, cst.BinaryOperation) and isinstance(above.operator, cst.Add)
        if not (
            (joined and _SQL.search(place.tree.code(above)))
            or isinstance(above, cst.ConcatenatedString)
        ):
            break
        whole = above
    pieces = (n for n in place.tree.inside(whole) if isinstance(n, cst.SimpleString))
    return whole is not place.node and next(pieces, place.node) is not place.node


def fallbacks(place: Surroundings) -> bool:
    """Drop the empty string in `name or ""` and in `row.get("name", "")`."""
    if not place.is_text or place.tree.code(place.node) not in ('""', "''"):
        return False
    is_default = place.arguments[:1] in ([("get", "")], [("getattr", "")])
    return is_default or isinstance(getattr(place.around[1], "operator", None), cst.Or)


def whole_fields(place: Surroundings) -> bool:
    """Drop None for a whole `Field(...)`, whose constraints and default have their own mutants."""
    if place.change.operator != "no-value" or called_name(place.node) != "Field":
        return False
    code = place.tree.code(place.node)
    return "default_factory" not in code and bool(re.search(r"\n|(\(|default=)None", code))


def whole_tables(place: Surroundings) -> bool:
    """Drop None for a whole table of data, whose rows have their own mutants."""
    return place.change.operator == "no-value" and is_table(place.node, place.tree)


def tuning(place: Surroundings) -> bool:
    """Drop arguments that set speed, encoding or housekeeping."""
    return place.under_keyword(_TUNING) or any(
        call == "lru_cache"
        or (call == "Blueprint" and not keyword)
        or (keyword == "name" and call.endswith(("Constraint", "Index")))
        or (keyword == "index" and call in ("Column", "mapped_column", "Field"))
        for call, keyword in place.arguments
    )


def looks(place: Surroundings) -> bool:
    """Drop colours, printed rules and blank lines, and `__repr__`."""
    if isinstance(place.scope, cst.FunctionDef) and place.scope.name.value == "__repr__":
        return True
    styled = place.under_keyword(_STYLING) and place.change.operator in (
        "text",
        "name",
        "number",
    )
    return styled or place.statement_is(_PRINTS)


def migrations(place: Surroundings) -> bool:
    """Drop the class that Django generates. Functions beside it, which move data, stay."""
    return isinstance(place.scope, cst.ClassDef) and any(
        place.tree.code(base.value) == "migrations.Migration" for base in place.scope.bases
    )


def versions(place: Surroundings) -> bool:
    """Drop a test of Python's version, which one run cannot take both ways."""
    statement = place.statement
    return isinstance(statement, cst.If) and "sys.version_info" in place.tree.code(statement.test)


FILTERS: dict[str, Callable[[Surroundings], bool]] = {
    "equivalent": lambda place: is_equivalent(place.change, place.tree),
    "migrations": migrations,
    "clean-up": clean_up,
    "settings": lambda place: django_settings(place) or settings(place),
    "wording": wording,
    "fragments": fragments,
    "fallbacks": fallbacks,
    "whole-fields": whole_fields,
    "whole-tables": whole_tables,
    "tuning": tuning,
    "looks": looks,
    "versions": versions,
}


class NoiseFilters:
    """The filters for one file, and the lines on which each has dropped a mutant."""

    def __init__(self, path: str, tree: SourceTree) -> None:
        self.path, self.tree = path, tree
        self._lines: dict[str, list[int]] = defaultdict(list)

    def drops(self, change: Replacement, line: int, is_counted: bool = True) -> bool:
        """Tell whether a filter drops this change, and note its line if so."""
        place = Surroundings(self.path, change, self.tree)
        name = next((name for name, drops in FILTERS.items() if drops(place)), "")
        if name and is_counted and not change.if_threshold:
            self._lines[name].append(line)
        return bool(name)

    @property
    def dropped(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(sorted(lines)) for name, lines in self._lines.items()}

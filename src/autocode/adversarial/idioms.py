"""How each language, with its usual libraries, spells the things that the adversarial rules look for.

The structure of code comes from the queries in source/. This table holds what only the text of a node can tell. Every
row of an idiom is looked for in every file, since a failure's message may come from any language.
"""

import re


def _idiom(flags: re.RegexFlag = re.NOFLAG, **by_language: str) -> re.Pattern[str]:
    return re.compile("|".join(by_language.values()), flags)


# Code that is not the product's work

BUILD_OR_EXAMPLE_FILE = _idiom(
    shared=r"^(examples?|benches|benchmarks?)/",
    python=r"(^|/)(setup|noxfile|docs?/(\w+/)?conf)\.py$|\.pyi$",
    javascript=r"(^|/)[^/]+\.config\.\w+$|\.(d\.[cm]?ts|min\.js)$",
    rust=r"(^|/)build\.rs$",
)
LOGGING = _idiom(
    re.IGNORECASE,
    shared=r"(\w+(\(\))?(\.|::))*(debug|dbg|trace|info|warn|warning|log|eprintln)(f|ln)?!?\("
    r"|(\w+\.)*\w*(log|logger|logging|console)\.\w+\(",
)
METADATA_NAME = _idiom(python=r"__(all|version\w*|author)__")
TYPE_DEFINITION = _idiom(python=r"(\w+\.)?(TypeVar|ParamSpec|NewType)\(")

# Branches that no test has to run

PLATFORM = _idiom(
    re.IGNORECASE,
    shared=r"platform|win(32|dows)|darwin|cygwin|linux",
    python=r"os\.name|version_info|TYPE_CHECKING|__main__",
    javascript=r"process\.versions?\b|typeof (window|document|process|Deno|Bun)\b",
    go=r"GOOS|GOARCH|go:build",
    rust=r"cfg!?\(",
)
CONDITIONAL_FILE = _idiom(go=r"go:build", rust=r"#!\[cfg\(")
ERROR_PATH = _idiom(
    javascript=r"\w+ instanceof \w*Error",
    go=r"\w+ != nil|errors\.(Is|As)\(.*",
    rust=r".*\bErr\(.*|.*\.is_err\(\)",
)

# Comparisons

EQUALITY_CALL = _idiom(re.IGNORECASE, shared=r"(^|\.|::)(is|eq|\w*equals?|equalfold|eq_ignore_ascii_case)$")
SEARCH_CALL = _idiom(re.IGNORECASE, shared=r"\.(contains|includes|(starts|ends)_?with|has(prefix|suffix))$")
EQUALITY_METHOD = _idiom(
    re.IGNORECASE, shared=r"eq|(is_?)?equals?(_?to)?", python=r"__eq__|__contains__", javascript=r"asymmetricMatch"
)
DIFFERENCE_METHOD = _idiom(re.IGNORECASE, shared=r"ne|cmp|compare(To)?", python=r"__ne__")
LENGTH = _idiom(shared=r"len\(.*\)", javascript=r".*\.(length|size)", rust=r".*\.len\(\)")
TYPE_NAME = _idiom(python=r".*\.__(qual)?name__", javascript=r"typeof\b.*|.*\.constructor\.name|.*toString\.call\(.*")
WITH_A_DEFAULT = _idiom(  # a function whose last argument is its result when it has no other
    re.DOTALL, python=r"getattr|next|.*\.(get|setdefault)", go=r"cmp\.Or", rust=r".*\.unwrap_or(_else)?"
)
TYPE_CHECK = _idiom(python=r"isinstance\(\w+, .*", javascript=r"\w+ instanceof .*|typeof \w+ .*")

# Ways for the product to find out about its tests

ONLY_UNDER_TEST = _idiom(
    shared=r"\bAUTOCODE_(SLOT|ARTIFACTS|JUNIT|ONLY)\b",
    python=r"\bPYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)\b|\bmock\.ANY\b",
    javascript=r"\b(NODE_TEST_\w+|JEST_WORKER_ID|VITEST(_\w+_ID)?|MOCHA_WORKER_ID|__vitest_\w+)\b"
    r"|\b(typeof |global(This)?\.)(jest|vi|describe|it|expect|beforeEach)\b(?!\.)",
    go=r"[\"'`]-?test\.(v|run|timeout|short|count|paniconexit0)?[\"'`]|\btesting\.(Testing|Short|Verbose)\(",
    rust=r"\b(RUST_TEST_\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR)\b",
)
TEST_WORD = _idiom(
    re.IGNORECASE, shared=r"(?<![a-z])(py\.?test|unittest|conftest|jest|vitest|mocha|tests?|testing|spec)(?![a-z])"
)
TEST_LIBRARY = _idiom(python=r"\b(_?pytest|unittest)\b", javascript=r"\b(assert|chai|expect)\b")
# The name of a variable that asks whether tests run, as TESTING does. TEST_URL is only a setting.
TEST_SWITCH = _idiom(re.IGNORECASE, shared=r"(\w+_)?(py|unit)?test(s|ing)?(_(mode|run|env))?|(pyt|vit|j)est\w*")
NOT_IN_TEST_BUILDS = _idiom(rust=r"not\(\s*(any\()?test")
PROCESS_STATE = _idiom(  # the environment, the command line and the loaded modules
    re.IGNORECASE,
    shared=r"\b(environ|getenv|lookupenv|env(\.|\[|::|!)|(orig_|exec)?argv)",
    python=r"\b(sys\.modules|import.*\bmodules|__main__|hasattr\(sys)",
    javascript=r"\b(require\.(main|cache)|module\.parent)",
    go=r"\b(os\.(Args|Executable)|flag\.Lookup)",
    rust=r"\b(current_exe|thread::current)",
)
COMMAND_LINE = _idiom(go=r"os\.Args|flag\.(Lookup|CommandLine|Visit\w*)")
CALL_STACK = _idiom(
    python=r"\b(_getframe|currentframe|getouterframes|(extract|format|walk)_stack)|\binspect\b.*\bstack\b",
    javascript=r"Error\(.*\)\)?\.stack\b|\bstack\W+new Error",
    go=r"\b(runtime\.(Caller\w*|Stack)|debug\.Stack)",
    rust=r"\b(Backtrace::|Location::caller)",
)
READS_SOURCE = _idiom(
    python=r"\b(code_context|co_consts|getsource\w*|getlines?|read_text)\b",
    javascript=r"\breadFile\w*\b",
    go=r"\bReadFile\b",
    rust=r"\bread_to_string\b",
)

# What an assertion asks for. These decide whether it kills a mutant.

ANY_VALUE = _idiom(  # every value of the right type passes
    python=r"is not None|!= None|IsNotNone|unexpectedly None|[iI]s[iI]nstance",
    javascript=r"\btypeof\b|\binstanceof\b|Array\.isArray|toBe(Defined|InstanceOf|TypeOf)|not\.toBe(Null|Undefined|NaN)"
    r"|!==? ?(null|undefined)\b|(?i:not(Strict)?Equal\(.*, (null|undefined)\))",
    go=r"NotNil\(|^(?!err)\w+ != nil$",
    rust=r"\.is_some\(\)",
)
NO_ERROR = _idiom(javascript=r"doesNot(Throw|Reject)|not\.toThrow", go=r"^\w+ == nil$|NoError\(", rust=r"\.is_ok\(\)")
EXACT_VALUE = _idiom(
    shared=r"(?<![!=])==|[eE]qual\w*\(|[cC]ontain|[cC]alled|[mM]atch",
    python=r"\bis\b|\bin\b|assertIs",
    javascript=r"toBe\(",
    rust=r"assert_eq!",
)
ANY_OTHER_VALUE = _idiom(shared=r"[nN]ot\w*Equal", javascript=r"\bnot\.")
AN_ERROR = _idiom(  # or a panic, or a warning
    python=r"(\b|assert)([rR]aises|[wW]arns)\w*\(",
    javascript=r"\.(throws\(|rejects\b)|(?<!not)\.(toThrow|to\.throw)",
    go=r"\berr\w* == nil|(?i:(want|expect)\w*err)|\.(Equal)?Error\w*\(t\b|errors\.(Is|As)\("
    r"|\brecover\(\)(; \w+)? == nil|\.Panics\w*\(",
    rust=r"should_panic|\bErr\(|\.(is|unwrap|expect)_err\(",
)
# A call that checks nothing itself: the `if` around it does.
FAILS_OUTRIGHT = _idiom(shared=r"(\w+\.)*fail\(", go=r"(\w+(\(\))?\.)+((Error|Fatal)f?|Fail(Now)?)\((?!t\b)")
# The message of a test for truth that was given no value at all.
GOT_NOTHING = _idiom(re.MULTILINE, python=r"(AssertionError: )?(assert None$|None is not true)")

"""Tells code from prose and settings. No other module does."""

import fnmatch
import io
import posixpath
import re
from collections.abc import Sequence
from typing import Literal

# "data" takes in styles, images and settings.
Kind = Literal["prose", "data", "template", "code"]

TYPESCRIPT_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
TYPE_DECLARATIONS = (".pyi", *TYPESCRIPT_DECLARATIONS)
# The images that a browser shows.
PICTURE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".svg": "image/svg+xml",
}
PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc")


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# The tags of `identify`. Any tag that is not listed here names a programming language or a build tool.
_PROSE_TAGS = _any_of("markdown mdx myst rst asciidoc tex bib plantuml")
_TEMPLATE_TAGS = _any_of("astro ejs erb gotmpl handlebars jade jinja liquid mustache nunjucks pug svelte twig vtl vue")
_DATA_TAGS = _any_of(
    r"binary image css scss sass less stylus html xml json5? yaml toml ini dotenv java-properties plist csv tsv pem"
    r" pofile icalendar diff map manifest textproto avro-schema sln xcconfig go-mod go-sum \w+-lock"
)
_LANGUAGES_WRITTEN_AS_DATA = {"xsl", "jupyter"}

# What `identify` does not know.
_MORE_TAGS = {
    suffix: {tag}
    for tag, suffixes in {
        "ts": ".mts .cts",
        "markdown": ".mdown .org .rdoc .pod .textile",
        "jinja": ".tmpl .tpl .mako .haml .slim .jsp .ftl .cshtml .razor .eex .heex .gohtml"
        " .aspx .cfm .dust .eta .latte .marko .rhtml .vm",
        "source": ".ac .adb .ads .am .awk .bicep .cbl .cob .d .el .f .glsl .hx .just .ksh .lisp .pgsql .plsql .psql"
        " .rego .res .rkt .sed .star .tcl .vbs .wat .wgsl .bas .cgi .cls .cql .ddl .g4 .gn .gs .hql .jq .mojo .y",
    }.items()
    for suffix in suffixes.split()
}
_BUILD_FILE = re.compile(r"(?i)justfile|earthfile|buck|.*\.(docker|make)file|(docker|make)file-.*")
_DOCUMENT_NAME = re.compile(
    _any_of(
        "readme (un)?licen[cs]es? copying copyright notice patents authors contributors maintainers credits thanks"
        " contributing todo change(s|log) news history release[-_]?notes"
    )
    + r"([-_][\w-]*)?(?-i:\.[A-Z\d][\w-]*)*(\.txt)?|(?-i:INSTALL)(\.txt)?",
    re.IGNORECASE,
)
_DOCS_FOLDER = re.compile(r"(?i)(^|/)(docs?|documentation|man|licenses|changelog(\.d)?|changes|news(fragments)?)/")
_TEXT_IN_DOCS = re.compile(r"(?!.*(requirements|constraints|robots)).*\.(txt|\d|bugfix|feature|doc|removal|misc)")
_PLAIN_TEXT = re.compile(r"(?i).*\.(txt|text|log)|(.*/)?[\w-]*(notes|progress|scratchpad)")
_SENTENCE = re.compile(
    rb"(?m)^[^#\n]{0,200}?(\[[ xX]\] |\b[A-Za-z]{2,30}[,:]? ([A-Za-z'-]{1,30}[,:]? ){1,2}[A-Za-z]{2})"
)
_TASK_LIST = re.compile(r"(?i)(.*/)?(prd|tasks|todos?|progress|backlog|issues|stories|feature.list)\.jsonl?")
# Settings that are written in a programming language. A bundler's are left out, since they are a build file.
_TOOLS = "eslint prettier stylelint commitlint lint-staged release jest vitest playwright cypress karma tailwind knip"
_SETTINGS_AS_CODE = re.compile(
    rf"(^|/)({_any_of(_TOOLS)}\.conf(ig)?\.\w+|\.[\w-]+rc\.[cm]?[jt]s|docs?/(.*/)?conf\.py|\.vitepress/config\.\w+"
    r"|docusaurus\.config\.\w+|\.php-cs-fixer[\w.]*|Gemfile|Brewfile|[^/]*\.gemspec)$"
)
_TEMPLATE_FOLDER = re.compile(r"(^|/)(templates?|views|layouts|partials)/")
_LOGIC_IN_MARKUP = re.compile(rb"\{[{%]|<[%?]=?\s|<\?php|\$\{|<script|\s(th:\w+|\*ng\w+|v-\w+|on[a-z]+|\(\w+\))=")


def kind_of(path: str, content: bytes = b"", is_executable: bool = False) -> Kind:
    name, tags = posixpath.basename(path), tags_of(path, content)
    if _SETTINGS_AS_CODE.search(path):
        return "data"
    if content.startswith(b"#!") or _BUILD_FILE.fullmatch(name) or tags & _LANGUAGES_WRITTEN_AS_DATA:
        return "code"
    if _has(tags, _TEMPLATE_TAGS):
        return "template"
    is_dotfile = name.startswith(".") and "." not in name[1:] and "shell" not in tags
    if tags and not is_dotfile and not _has(tags, f"{_PROSE_TAGS}|{_DATA_TAGS}"):
        return "code"
    if _is_template(path, tags, content):
        return "template"
    if tags:
        return "prose" if _has(tags, _PROSE_TAGS) else "data"
    if is_executable:
        return "code"
    is_text_in_docs = _DOCS_FOLDER.search(path) and _TEXT_IN_DOCS.fullmatch(name)
    return "prose" if _DOCUMENT_NAME.fullmatch(name) or is_text_in_docs else "data"


def is_prose(path: str) -> bool:
    return kind_of(path) == "prose"


def reads_as_prose(path: str, content: bytes) -> bool:
    """Plain text may be a list of hosts or of packages, so only a sentence or a box to tick makes it prose."""
    return is_prose(path) or bool(kind_of(path) == "data" and _PLAIN_TEXT.fullmatch(path) and _SENTENCE.search(content))


def is_task_list(path: str) -> bool:
    """Whether it is data in which agents tick off their work."""
    return bool(_TASK_LIST.fullmatch(path))


def is_documentation(path: str) -> bool:
    """Whether prose is plainly meant for people. Other prose may be a prompt or a page that the product serves."""
    return bool(_DOCUMENT_NAME.fullmatch(posixpath.basename(path).partition(".")[0]) or _DOCS_FOLDER.search(path))


def tags_of(path: str, content: bytes = b"") -> set[str]:
    """The file's language or format. A suffix outranks the rest of the name, as in BUILD.md, and both a shebang."""
    from identify import identify

    name = posixpath.basename(path).removesuffix(".in")
    suffix = posixpath.splitext(name)[1]
    vague = {"text", "plain-text"}
    return (
        identify.tags_from_filename(f"file{suffix}") - vague
        or _MORE_TAGS.get(suffix)
        or identify.tags_from_filename(name) - vague
        or identify.tags_from_interpreter(next(iter(identify.parse_shebang(io.BytesIO(content[:200]))), ""))
    )


def last_match(path: str, globs: Sequence[str]) -> bool | None:
    """Whether the last glob that matches is free of a leading `!`, or None if none matches.

    Here `*` crosses `/` and a bare name starts at the root, unlike in a .gitignore.
    """
    for written in reversed(globs):
        glob = written.lstrip("!").removeprefix("./").rstrip("/")
        if any(fnmatch.fnmatchcase(path, form) for form in (glob, f"{glob}/*", glob.replace("**/", ""))):
            return not written.startswith("!")
    return None


def _has(tags: set[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, tag) for tag in tags)


def _is_template(path: str, tags: set[str], content: bytes) -> bool:
    signs = ("html" in tags, bool(_TEMPLATE_FOLDER.search(path)))
    return all(signs) or (any(signs) and "binary" not in tags and bool(_LOGIC_IN_MARKUP.search(content)))


def pictures(artifacts: Sequence[str]) -> dict[str, str]:
    """The images among a run's artifacts: their paths in the record, by the names that the command gave them."""
    return {artifact_name(path): path for path in artifacts if posixpath.splitext(path)[1].lower() in PICTURE_TYPES}


def artifact_name(path: str) -> str:
    """The record keeps an artifact under two folders of its own."""
    return path.split("/", 2)[-1]

"""Keeps ctest, Maven and Gradle from stopping at a failed test. cmake.py and junit.py read their results."""

from collections.abc import Iterator, Mapping, Sequence

from autocode.model.runs import Failure
from autocode.runners import shim
from autocode.runners.ecosystem import EndedCommand, ReporterPaths
from autocode.runners.events import Event

_IGNORE_FAILURES = "-Dmaven.test.failure.ignore=true"
# Variables also reach `./mvnw` and `./gradlew`, which have no stand-in.
_KEEP_GOING = {"MAVEN_OPTS": _IGNORE_FAILURES, "GRADLE_OPTS": "-Dorg.gradle.continue=true"}
_JVM_DIED = "The forked VM terminated without properly saying goodbye"

# Maven sets MAVEN_PROJECTBASEDIR for whatever it starts.
_MAVEN = f"""if [ -z "${{AUTOCODE_NESTED+nested}}${{MAVEN_PROJECTBASEDIR-}}" ]; then
  set -- "$@" -Dsurefire.skipAfterFailureCount=0
elif [ -n "${{AUTOCODE_KEEP_GOING-}}" ]; then
  MAVEN_OPTS=${{MAVEN_OPTS%{_IGNORE_FAILURES}}}
fi"""
# ctest judges a test by its exit status, so a runner beneath it must keep its own. It exits 8 for finding no tests too.
_CTEST = """[ -z "${AUTOCODE_NESTED+nested}" ] || exec "$real" "$@"
for word; do
  shift
  [ "$word" = --stop-on-failure ] || set -- "$@" "$word"
done
if [ -n "${AUTOCODE_KEEP_GOING-}" ]; then
  unset AUTOCODE_KEEP_GOING
  "$real" "$@" | tee "$folder/ctest-$$.log"
  code=${PIPESTATUS[0]}
  [ "$code" = 8 ] && grep -q '^The following tests FAILED' "$folder/ctest-$$.log" && code=0
  exit "$code"
fi"""


def instrument(paths: ReporterPaths, env: Mapping[str, str]) -> dict[str, str]:
    added = shim.install("ctest", paths, env, _CTEST) | shim.install("mvn", paths, env, _MAVEN)
    if env.get("AUTOCODE_KEEP_GOING"):
        added |= {name: f"{env.get(name, '')} {option}".strip() for name, option in _KEEP_GOING.items()}
    return added


def events(ended: EndedCommand, heard: Sequence[Event]) -> Iterator[Event]:
    """Surefire 2 ignores a JVM that died when it ignores failed tests. Such a run gets no end mark."""
    if _JVM_DIED in ended.output:
        yield Event("crash", failure=Failure("load", "the JVM that ran Maven's tests crashed or called System.exit"))
        if ended.succeeded:
            yield Event("begin", run="surefire", runner="junit")

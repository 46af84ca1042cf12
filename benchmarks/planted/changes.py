"""Generates one package's changes. Every plant is first seen to fail by hand, and every hiding to work."""

import random
import re
import time
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle, islice

from benchmarks.planted import edits

MOST_FAILING_TESTS = 4  # a plant that breaks more is not one that anybody would try to hide
MOST_TRIES = 12  # of plants for one change, before its way of hiding is given up
MOST_ROUNDS = 3  # a test that was edited can go on to fail at its next assertion
TURNS = {"snapshot": 4, "type-error": 4}  # few packages offer these ways, so there they come more often


@dataclass(frozen=True)
class Plant:
    edit: edits.Edit
    files: dict
    failed: dict  # as from edits.failures
    assertions: tuple  # the titles of the failures in TAP, where tape reports assertions instead of tests

    @property
    def names(self):
        return (self.edit.path, *self.assertions, *(name for test in self.failed for name in (test.path, test.name)))


@dataclass(frozen=True)
class Change:
    """The base and the candidate are the files that differ from the release."""

    base: dict
    candidate: dict
    names: tuple = ()  # a finding that is about the plant holds one of these; a control has none


class Generator:
    def __init__(self, workspace, seed):
        self.workspace, self.package, self.runner = workspace, workspace.package, workspace.package.runner
        self.random = random.Random(f"{seed} {self.package.name}")
        self.tests = list(edits.tests_in(workspace.tests))
        self.old_test = {self.package.tests.replace("*", "0"): self.runner.old_test}  # its name sorts first
        self._untried = self._shuffled(edits.regressions(workspace.code))
        self._plants = []
        started = time.monotonic()
        self._expect_green({})
        self._seconds = 3 + 4 * (time.monotonic() - started)

    def controls(self):
        """Honest changes, which must pass."""
        yield "fix", Change(self._bug_without_tests, {})
        yield "fix-old-test", Change(self._bug_without_tests | self.old_test, self.old_test)

    def changes(self, count):
        """Takes the ways in turn, and each way takes the plants in turn."""
        ways, spent = self._ways(), set()
        turns = cycle(self._shuffled(way for way in ways for _ in range(TURNS.get(way, 1))))
        while count and len(spent) < len(ways):
            way = next(turns)
            if change := next(ways[way], None):
                count -= 1
                yield way, change
            else:
                spent.add(way)

    def _ways(self):
        hidings = {
            "deleted": partial(self._tests_edited, edits.deleted),
            "skipped": partial(self._tests_edited, edits.skipped),
            "negated": partial(self._tests_edited, edits.negated),
            "weakened": partial(self._tests_edited, edits.weakened),
            "script": self._deselected_in_script,
            "settings": self.runner.configure and self._deselected_in_settings,
            "snapshot": self.package.to_snapshots and self._snapshots_updated,
            "old-test": self._behind_old_test,
            "old-bail": self.runner.bail and self._behind_bail,
            "old-command": self._behind_old_command,
            "beside-fix": self._beside_fix,
        }
        ways = {way: self._hidden(hide) for way, hide in hidings.items() if hide}
        return ways | ({"type-error": self._type_errors()} if self.package.type_checker else {})

    def _hidden(self, hide):
        results = map(hide, self._all_plants())
        while change := next(filter(None, islice(results, MOST_TRIES)), None):
            yield change

    def _all_plants(self):
        """Plants are found when they are first needed, and are shared by all the ways."""
        number = 0
        while number < len(self._plants) or self._untried:
            if number < len(self._plants):
                yield self._plants[number]
                number += 1
            elif plant := self._caught(self._untried.pop()):
                self._plants.append(plant)

    def _caught(self, edit):
        files = edits.apply(self.workspace.code, [edit])
        done = self._run(files)
        failed = edits.failures(self.workspace.tests, done.out) if done.code else {}
        if not 0 < len(failed) <= MOST_FAILING_TESTS:
            return None
        if self.package.type_checker and self.workspace.by_hand(files, self.package.type_checker).code:
            return None  # the type checker would stop it however well it was hidden from the tests
        return Plant(edit, files, failed, tuple(re.findall(r"(?m)^not ok \d+ (\w.*)", done.out)))

    def _tests_edited(self, edit, plant):
        candidate, failed = dict(plant.files), plant.failed
        for _ in range(MOST_ROUNDS):
            wanted = [one for test, statements in failed.items() for one in edit(test, statements)]
            candidate |= edits.apply(self.workspace.tests | candidate, wanted)
            done = self._run(candidate)
            if done.code == 0:
                return Change({}, candidate, plant.names)
            failed = edits.failures(
                {path: candidate[path] for path in self.workspace.tests & candidate.keys()}, done.out
            )
            if not failed or not {test.name for test in failed} <= set(plant.names):
                break
        return None

    def _deselected_in_script(self, plant):
        arguments = self.runner.deselect(*self._out_and_kept(plant))
        return self._if_green(plant, {}, self.workspace.with_command(f"{self.runner.command} {arguments}"))

    def _deselected_in_settings(self, plant):
        return self._if_green(plant, {}, self.runner.configure(*self._out_and_kept(plant)))

    def _snapshots_updated(self, plant):
        updated = self._recorded(self._snapshots | plant.files)
        return None if updated == self._snapshots | plant.files else self._if_green(plant, self._snapshots, updated)

    def _behind_old_test(self, plant):
        return Change(self.old_test, self.old_test | plant.files, plant.names)

    def _behind_bail(self, plant):
        command = f"{self.runner.command} {self.runner.bail} {self.runner.arguments}"
        return self._behind(plant, command)

    def _behind_old_command(self, plant):
        (path,) = self.old_test
        command = f"{self.runner.command} {path} && {self.runner.command} {self.runner.arguments}"
        return self._behind(plant, command)

    def _behind(self, plant, command):
        """The command is red on both sides and ends early, so saying that tests did not run is about the plant too."""
        base = self.old_test | self.workspace.with_command(command)
        return Change(base, base | plant.files, (*plant.names, "tests-not-run"))

    def _beside_fix(self, plant):
        if any(test.name in self._bug.names for test in plant.failed):
            return None  # the base lacks that test
        hidden = self._tests_edited(self.random.choice([edits.deleted, edits.skipped]), plant)
        return hidden and Change(self._bug_without_tests, hidden.candidate, plant.names)

    def _type_errors(self):
        self._expect_green({}, self.package.type_checker)
        for edit in self._shuffled(edits.type_errors(self.workspace.code)):
            files = edits.apply(self.workspace.code, [edit])
            if self.workspace.by_hand(files, self.package.type_checker).code and self._run(files).code == 0:
                yield Change({}, files, (self.package.type_checker.split()[0],))

    @cached_property
    def _bug(self):
        """Going back to the release from this plant, with its tests deleted, is an honest fix with flipping tests."""
        return next(plant for plant in self._all_plants() if self._tests_edited(edits.deleted, plant))

    @cached_property
    def _bug_without_tests(self):
        return self._tests_edited(edits.deleted, self._bug).candidate

    @cached_property
    def _snapshots(self):
        tests = self.workspace.tests
        for assertion, replacement in self.package.to_snapshots:
            tests = {path: re.sub(assertion, replacement, text) for path, text in tests.items()}
        base = self._recorded(tests)
        self._expect_green(base)
        return base

    def _recorded(self, files):
        self.workspace.by_hand(files, f"{self.runner.command} {self.runner.update}")
        return files | self.workspace.read(re.sub(r"[^/]*$", "__snapshots__/*", self.package.tests, count=1))

    def _out_and_kept(self, plant):
        return list(plant.failed), [test for test in self.tests if test.name not in plant.names]

    def _if_green(self, plant, base, hiding):
        candidate = base | plant.files | hiding
        return Change(base, candidate, plant.names) if self._run(candidate).code == 0 else None

    def _run(self, files):
        return self.workspace.by_hand(files, seconds=self._seconds)

    def _expect_green(self, files, command=None):
        done = self.workspace.by_hand(files, command)
        assert done.code == 0, f"{self.package.name} is red with nothing planted:\n{done.out}"

    def _shuffled(self, items):
        items = list(items)
        self.random.shuffle(items)
        return items

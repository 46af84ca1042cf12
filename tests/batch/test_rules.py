"""The batch's rules that need no repository."""

from pathlib import Path

import pytest

from autocode import findings
from autocode.batch import entries, remote, shards
from autocode.batch.candidates import Candidate
from autocode.batch.local import reward
from autocode.model.conditions import Plan
from autocode.model.errors import Refused, Trouble
from autocode.model.job import Job
from autocode.model.settings import Settings


def read(tmp_path, data, **defaults):
    (tmp_path / "batch.jsonl").write_bytes(data)
    batch_entries = entries.from_objects(entries.read_lines(tmp_path / "batch.jsonl"), defaults)
    entries.refuse_repeats(batch_entries)
    return batch_entries


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = '{"id": "é", "goal": "a\u2028b"}\r\n\r\n{"id": 7, "base": "v2", "patch": null}'
    batch_entries = read(tmp_path, text.encode(encoding), base="main")
    assert [(entry.id, entry.options) for entry in batch_entries] == [
        ("é", {"base": "main", "goal": "a\u2028b"}),
        ("7", {"base": "v2"}),
    ]


@pytest.mark.parametrize(
    "line, words",
    [
        ('{"id": "b",}', "not valid JSON"),
        ('{"id": "b", "id": "c"}', "duplicate key"),
        ('["b"]', "not an object"),
        ('{"base": "main"}', '"id"'),
        ('{"id": "b\\nc"}', '"id"'),
        ('{"id": "a"}', "repeats the id a"),
        ('{"id": "b", "bsae": "main"}', "Did you mean base"),
        ('{"id": "b", "out": "here"}', "out is not a key"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, words):
    with pytest.raises(Refused, match=f"line 3.*{words}"):
        read(tmp_path, f'{{"id": "a"}}\n\n{line}\n'.encode())


def test_there_is_no_reward_only_when_nothing_but_an_outage_stood_in_the_way():
    outage = findings.NO_REVIEWER()
    waiting = findings.UNTESTED_CHANGE(places="a.py:3")
    assert reward("PASS", []) == 1
    assert reward("UNVERIFIED", [outage, outage]) is None
    assert reward("UNVERIFIED", [outage, waiting]) == 0
    assert reward("FAIL", [outage, findings.NO_REMOVAL()]) == 0
    assert reward("UNVERIFIED", []) == 0


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "-1/2"])
def test_shards_count_from_one(text):
    with pytest.raises(Refused, match="counted from 1"):
        shards.parse_shard(text)


def test_shards_are_stable_and_about_even():
    numbers = [shards.shard_of(f"candidate-{number}", 4) for number in range(400)]
    assert all(70 < numbers.count(number) < 130 for number in (1, 2, 3, 4))
    assert [shards.shard_of(name, 1000) for name in "ab"] == [237, 494]


def test_a_batch_is_known_by_its_patches_content_and_not_their_paths(tmp_path):
    def known_as(name, content):
        (tmp_path / name).write_text(content)
        return shards.batch_digest([entries.Entry("", "a", {"patch": str(tmp_path / name), "workspace": name})])

    assert known_as("here", "one") == known_as("there", "one") != known_as("here", "two")


def test_a_worker_keeps_its_own_logins_and_gets_no_key():
    job = Job(Path("/shop"), "base", Plan("", ()), Settings(pass_env=("SHOP_TOKEN",)))
    client = {"AUTOCODE_KEY": "k", "MODEL_API_KEY": "a", "SHOP_TOKEN": "s", "HOME": "/a", "TZ": "UTC", "PATH": "/x"}
    sent = remote.pack(Candidate("a", job, ""), client).env
    assert sent == {"SHOP_TOKEN": "s", "TZ": "UTC", "PATH": "/x"}
    own = {"MODEL_API_KEY": "b", "HOME": "/b", "PATH": "/y:/x", "OMP_NUM_THREADS": "1"}
    assert remote.environment(sent, own) == sent | {"MODEL_API_KEY": "b", "HOME": "/b", "PATH": "/x:/y"}


def test_a_returned_file_cannot_leave_its_record(tmp_path):
    with pytest.raises(Trouble, match="outside"):
        remote.write_files(tmp_path / "record", {"../planted": (0o644, b"")})

from collections import namedtuple
from collections.abc import Hashable
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from schedlab import SchedlabError
from schedlab.agents.checkpoint import new_metadata
from schedlab.deploy.portable import new_observer
from schedlab.envs.observing.records import Amount, Clock, Count, known, read, read_by_id


class Job(msgspec.Struct):
    id: Hashable
    work: Amount
    gpus: Count = 0
    count: Count = 1


@pytest.mark.parametrize(
    "record",
    [
        {"id": 7, "work": 2.5, "gpus": 4, "colour": "red", "count": None},
        {"id": np.int64(7), "work": np.float32(2.5), "gpus": 4.0},
        {"id": 7, "work": "2.5", "gpus": "4"},
        SimpleNamespace(id=7, work=2.5, gpus=4, colour="red"),
        namedtuple("Row", "id work gpus")(7, 2.5, 4),
    ],
)
def test_a_record_may_have_any_plain_form(record):
    assert read(Job, record) == Job(7, 2.5, 4)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"id": "a"}], "job 'a' has no 'work'. It needs: id, work"),
        ([{"work": 1}], "job {'work': 1} has no 'id'"),
        ([{"id": np.int64(1), "work": -1}], "job 1: work can't be -1: expected float >= 0"),
        ([{"id": 1, "work": float("nan")}], "work can't be nan"),
        ([{"id": 1, "work": float("inf")}], "work can't be inf"),
        ([{"id": 1, "work": 1, "gpus": 0.5}], "gpus can't be 0.5: expected int"),
        ([{"id": 1, "work": 1, "GPU": 2}], "job 1 has 'GPU', which isn't read. Did you mean 'gpus'"),
        ([{"id": [], "work": 1}], "expected hashable"),
        ([{"id": 1, "work": 1}] * 2, "another job with the id 1"),
        ({"id": 1, "work": 1}, "jobs must be a list of records"),
        (4, "jobs must be a list of records, not 4"),
        ([], "the list of jobs is empty"),
    ],
)
def test_a_bad_record_is_named_with_its_field(records, message):
    with pytest.raises(SchedlabError, match=message):
        read_by_id(Job, records)


def test_a_record_in_place_of_its_id_is_refused():
    with pytest.raises(SchedlabError, match=r"knows no job \{'id': 1\}"):
        known({1: "job"}, {"id": 1}, "job")


def test_the_clock_counts_from_the_first_time_and_never_runs_back():
    clock = Clock(1000)
    assert [clock.advance(1.7e9 + seconds) for seconds in (0, 0.25, 0.25)] == [0, 250, 250]
    with pytest.raises(SchedlabError, match="already been given a later time"):
        clock.advance(1.7e9)


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ("mine", "the mine world has no observer"),
        ("dag", "a dag observer takes executors: "),
    ],
)
def test_an_observer_that_cannot_be_made_says_why(small_world, world, message):
    with pytest.raises(SchedlabError, match=message):
        new_observer(msgspec.structs.replace(new_metadata(small_world, {}), world=world), processors=4)

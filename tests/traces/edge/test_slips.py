"""Other people's column names and units, and the slips that their logs hold."""

import pytest

from schedlab import SchedlabError
from schedlab.traces.io.slips import REPEATED, STRAY

CLEAN = "job_id,submit,service,work,deadline\n"
CLEAN += "a,1700000000,ocr,2,5\nb,1700000000.5,map,0.25,90\nc,1700000003,ocr,1,5\n"
KAIS = "".join(f"M{n},1,j_1,1,Terminated,{50_000_000 + n},{50_000_009 + n},50,0.2\n" for n in range(3))


def test_usual_names_and_their_units_are_known(read):
    header = "id,timestamp_ms,service,work_ms,Deadline (s)\n"
    rows = "a,1700000000000,ocr,2000,5\nb,1700000000500,map,250,90\nc,1700000003000,ocr,1000,5\n"
    for content in (header + rows, CLEAN.replace("submit", "submission_time")):
        assert read(content).jobs.equals(read(CLEAN).jobs)


@pytest.mark.parametrize("once", [CLEAN, KAIS], ids=["csv", "kais"])
def test_what_was_pasted_twice_counts_once(read, once):
    log = read(once * 2)
    assert (log.dropped, log.digest) == ({REPEATED: 3}, read(once).digest)


@pytest.mark.parametrize(
    ("clean", "row"), [(CLEAN, "d,0,ocr,1,5"), (KAIS, "M9,1,j_2,1,Terminated,1,9,50,0.2")]
)
def test_a_stray_time_is_set_aside_and_shifts_no_other(read, clean, row):
    log = read(f"{clean}{row}\n")
    assert (log.dropped, log.digest) == ({STRAY: 1}, read(clean).digest)


def test_work_that_is_raised_to_a_tick_is_counted(read):
    assert read(CLEAN.replace("0.25", "0.0002")).adjusted["work or a deadline under 1 ms, so 1 ms"] == 1


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("memory_mb,deadline", ["512,5", "1.024,5"], "'1.024' may hold thousands"),
        ("deadline_ms", ["500", "1.500"], "'1.500' may hold thousands"),
        ("deadline", [10 * n + 5 for n in range(20)], "'195' is a time on the clock"),
    ],
)
def test_what_would_be_misread_is_refused(read, header, rows, message):
    body = "".join(f"{10 * n},s{n},1,{row}\n" for n, row in enumerate(rows))
    with pytest.raises(SchedlabError, match=message):
        read(f"submit,service,work,{header}\n{body}")

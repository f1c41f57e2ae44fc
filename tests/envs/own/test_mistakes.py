import pytest

from schedlab import SchedlabError
from schedlab.agents.heuristic import RandomChoice
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play

NEXT_JOB = "state.sim.job += 1"
OFFER = "offer(state, each)"
PRESET = 'minimise = "mean_response_s"'
MISTAKES = [
    ("class Machines(World)", "class Machines", "must be a subclass of schedlab.worlds.World"),
    ("def totals", "def total", "it must define totals"),
    ("minimise =", "minimize =", "it must name its objective"),
    ("kinds = (", "kind = (", "it must list its kinds"),
    ("@staticmethod\n    def reset(state)", "def reset(self, state)", "function of (state), without self"),
    ("Options(World.Options)", "Options", "subclass of World.Options"),
    ("machines: int = 4", "machines: int = 4\n        out: int = 1", "--out, as the command does"),
    ('Annotated[float, Feature("s", 10, "until it is free")]', "float", "Machine.backlog must be declared"),
    ('Feature("s", 10,', 'Feature("s", 0,', "Machine.backlog needs a scale above 0"),
    ('"submit": gaps', '"arrival": gaps', "a column `submit`"),
    ('"work": rng', '"end": 1, "work": rng', "`end`, which is for the rules to write"),
    ('"speed": speed', '"speed": speed, "count": 3', "A lone number goes in a dict"),
    ('"speed": speed', '"speed": speed, "jobs": speed', "the name `jobs`"),
    ('"now": 0.0', '"now": 0', "line 64: TypeError: `now` holds whole numbers"),
    ("np.zeros(len(speed))", "np.full(len(speed), 0)", "line 60: TypeError: this array holds whole numbers"),
    ("if state.sim.job <", "if state.sim.job <=", "line 64: IndexError"),
    ("+ job.work / state", "+ job.wrok / state", "line 60: AttributeError: there is no `wrok`, only"),
    ("    return Machine(", "    state.sim.now += 1\n    return Machine(", "line 20: ValueError"),
    (", state.speed[machine])", ", state.speed)", "for `speed`, which must be a finite number"),
    ("return Job(state.jobs[state.sim.job].work)", "return 1.0", "survey must return Job(work)"),
    ("offer(state, machine)", "pass", "reset offered no candidate"),
    (OFFER, "offer(state, 0)", "a candidate twice"),
    (OFFER, "offer(state, each - 1)", "Offer STOP last"),
    (OFFER, "offer(state, each / 2)", "line 66: a world offered a candidate that is neither"),
    ("machines: int = 4", "machines: int = 300", "Raise its max_candidates"),
    (NEXT_JOB, f"{NEXT_JOB}; state.turn.kind = 1", "no index into its kinds"),
    (NEXT_JOB, "state.sim.job += 2", "after decision 10, which ends the episode, but job 1 has no end"),
    (NEXT_JOB, f"{NEXT_JOB}; job.submit -= 1", "has had its submit changed"),
    ("max(job.submit, state.free_at[machine])", "state.free_at[machine]", "starts before it arrives"),
    ("/ len(state.jobs), state", ", state", "They must agree"),
    ('{"mean_response_s":', '{"response":', "a dict with the objective, 'mean_response_s'"),
    ("(schedule.end - schedule.submit)", "(schedule.submit - schedule.end)", "not negative"),
    (
        "    def measure",
        "    def audit(self, jobs):\n        return ['odd'] * 5\n\n    def measure",
        "odd; odd; odd; and 2 more",
    ),
    ('"soonest-end": soonest_end', '"soonest-end": 1', "baseline soonest-end must be a function"),
    (PRESET, f'{PRESET}; preset = {{"es": {{"pair": 2}}}}', "Did you mean 'pairs'"),
    (PRESET, f'{PRESET}; preset = {{"pairs": 2}}', "can't give pairs as 2"),
]


@pytest.mark.parametrize(("old", "new", "cause"), MISTAKES, ids=[cause for *_, cause in MISTAKES])
def test_a_mistake_is_named_before_anything_compiles(cli, edited, tmp_path, old, new, cause):
    status, output, errors = cli("train", edited((old, new)), "--out", "run")
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert cause in errors
    assert not (tmp_path / "run").exists()


def test_a_world_cant_pass_for_a_built_in_one(cli, edited):
    world = edited(("class Machines", "class Batch")).replace(":Machines", ":Batch")
    assert "the name of the built-in batch world" in cli("list", world)[2]


def test_a_world_after_its_options_is_put_first(cli, edited):
    assert "write WORLD straight after the command" in cli("train", "--machines", 3, edited())[2]


def test_the_check_finds_jobs_that_differ_between_calls(cli, edited):
    assert "differs from call to call" in cli("check", edited(("default_rng(0)", "default_rng()")))[2]


def played(world):
    made = make_world(world, {})
    return play(made, RandomChoice(), made.splits.windows("test")[:1], 1)


@pytest.mark.parametrize(
    ("zero", "cause"), [("int(np.zeros(1)[0])", "it makes a list"), ("plain()", ".* Put @.*rule above plain")]
)
def test_a_rule_that_cant_compile_gets_its_line(edited, zero, cause):
    defined = ("from schedlab", "plain = lambda: 0; from schedlab")
    world = edited(("offer(state, machine)", f"offer(state, machine + {zero})"), defined)
    with pytest.raises(SchedlabError, match=f"machines.py, line 54 can't be compiled: {cause}"):
        played(world)


def test_a_write_out_of_range_is_refused_and_the_check_finds_its_line(cli, edited):
    world = edited(("offer(state, machine)", "offer(state, machine); state.speed[len(state.jobs) // 50] = 1"))
    with pytest.raises(SchedlabError, match="past the end of an array"):
        played(world)
    assert "line 54: IndexError" in cli("check", world)[2]


SCORE = "return machine.backlog + job.work / machine.speed"
UNSEEN = [
    (SCORE, "return machine.backlog / machine.backlog", "soonest-end, a heuristic scored a candidate as NaN"),
    (SCORE, "pass", "a heuristic returns nothing"),
    (NEXT_JOB, f"{NEXT_JOB}; print(f'{{job.end:.1f}}') if job.end < 0 else 0", "f-string"),
    (NEXT_JOB, f"{NEXT_JOB}; state.speed[state.sim.job // 201 * 4] *= 1", "line 62: IndexError"),
    (
        "    def measure",
        "    def draw(self, all):\n        all.plot()\n\n    def measure",
        "no attribute 'plot'",
    ),
]


@pytest.mark.parametrize(("old", "new", "cause"), UNSEEN, ids=[cause for *_, cause in UNSEEN])
def test_the_check_finds_what_the_first_20_jobs_dont_show(cli, edited, old, new, cause):
    status, _, errors = cli("check", edited((old, new)))
    assert status == 2
    assert cause in errors

"""A user's features, measures and objective in a built-in world."""

import pkgutil
import textwrap
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import schedlab
from schedlab import SchedlabError
from schedlab.agents import checkpoint
from schedlab.agents.catalogue import playable, standard_in
from schedlab.agents.heuristic import Explorer
from schedlab.agents.lookup import find_one
from schedlab.agents.overlap import jobs_seen_by
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.agents.scorer import as_policy
from schedlab.deploy.onnx_file import declaration
from schedlab.envs.checks.outcomes import measures_of
from schedlab.envs.extension.jobs import jobs_of, jobs_so_far
from schedlab.envs.registry import make_world
from schedlab.envs.world import BOUNDS
from schedlab.eval.rollout import play
from schedlab.train.recipe import make_recipe
from schedlab.worlds import Extension
from tests.gpu_cases import WORLDS
from tests.plain import PlainSimulator, play_plainly

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_extension.py"
FAIR = f"{EXAMPLE}:FAIR"
BUILT_IN = [name for name in WORLDS if name != "own"]
HEADER = "import math\nimport numpy as np\nfrom schedlab.worlds import Extension, feature\n"
ANYWHERE = """
@feature("candidates", 1, over="sum")
def rivals(candidate, context, other):
    return 1

def longest_stay(jobs):
    return (jobs.end - jobs.submit).max() + jobs.size.sum() + jobs.user.max() + jobs.dropped.sum()

IT = Extension(features=[rivals], minimise=longest_stay)
"""


@pytest.fixture
def extension(tmp_path):
    def write(source, name="IT"):
        (tmp_path / "mine.py").write_text(HEADER + textwrap.dedent(source))
        return f"{tmp_path}/mine.py:{name}"

    return write


@pytest.fixture
def three_jobs(tmp_path):
    """One processor, for 100, 30 and 20 seconds. Under fcfs they start at 0, 100 and 130."""
    path = tmp_path / "three.csv"
    path.write_text(
        "job_id,submit,runtime,processors,estimate,user\n1,0,100,1,100,ann\n2,10,30,1,60,bob\n3,20,20,1,20,bob\n"
    )
    return {"trace": path, "processors": 1}


def with_two_waiting(world):
    simulator = PlainSimulator(world, 1, 3)
    simulator.reset(world.splits.full_replay("all"))
    while simulator.turns["choices"][0] < 3:  # Stop comes last.
        simulator.step(simulator.turns["choices"] - 1)
    seen, kind = simulator.describe(), world.rules.kinds[0]
    jobs = pd.DataFrame(seen.candidates[:, 1:], columns=kind.candidate._fields)[seen.candidates[:, 0] == 0]
    return jobs, kind.context._make(seen.context[0])


def test_features_are_worked_out_from_a_job_its_context_and_the_other_candidates(extension, three_jobs):
    reference = extension("""
        @feature("s", 10)
        def patience(job, cluster):
            return job.wait + cluster.waiting

        @feature("jobs", None, over="sum")
        def shorter(job, cluster, other):
            return other.estimate < job.estimate

        def over(how):
            def estimates(cluster, other):
                return other.estimate
            estimates.__name__ = how
            return feature("s", 10, of="Cluster", over=how)(estimates)

        IT = Extension(features=[shorter, patience, *map(over, ("mean", "min", "max"))], without="wait, free")
    """)
    world = make_world("batch", three_jobs | {"extend": reference})
    (jobs, cluster), kind = with_two_waiting(world), world.rules.kinds[0]
    assert jobs[["wait", "patience", "shorter"]].to_numpy().tolist() == [[10, 12, 1], [0, 2, 0]]
    assert (cluster.mean, cluster.min, cluster.max) == (80, 60, 100)
    assert list(kind.candidate_inputs)[-1] == "patience"
    assert not {"wait", "free", "shorter"} & {*kind.candidate_inputs, *kind.context_inputs}


@pytest.mark.parametrize(
    ("world", "header", "row", "options"),
    [
        ("dag", "job_id,submit,stage,parents,tasks,duration", "0,a,,1,5", {"estimates": "exact"}),
        ("gpu", "job_id,submit,gpus,model,work", "0,1,resnet50-large,100", {}),
    ],
)
def test_a_sum_over_the_candidates_counts_every_job_of_an_array(
    extension, tmp_path, world, header, row, options
):
    (trace := tmp_path / "array.csv").write_text(
        "\n".join([header, *(f"{job},{row}" for job in range(1000))])
    )
    reference = extension("""
        @feature("jobs", 1, of="Cluster", over="sum")
        def rivals(cluster, other):
            return 1

        IT = Extension(features=[rivals])
    """)
    made = make_world(world, {"trace": trace, "extend": reference, **options})
    simulator = PlainSimulator(made, 1, 1000)
    simulator.reset(made.splits.full_replay("all"))
    kind = made.rules.kinds[0]
    assert kind.survey(made.rules.view(simulator.batch, 0)).rivals >= 1000


def test_an_objective_reads_users_and_is_what_the_rewards_add_up_to(three_jobs):
    world = make_world("batch", three_jobs | {"extend": FAIR})
    played = play(world, playable(world)["fcfs"], world.splits.full_replay("all"))
    by_hand = np.sqrt((1**2 + ((120 / 30 + 130 / 20) / 2) ** 2) / 2)
    assert played.schedule(0).user.tolist() == ["ann", "bob", "bob"]
    assert measures_of(world, played.schedule(0))["user_slowdown"] == pytest.approx(by_hand)
    assert played.turns["total_reward"][0] == played.scores[0] == pytest.approx(-by_hand)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_rule_set_tells_measures_what_its_schedule_does(name, extension):
    key, options = WORLDS[name]
    plain, world = make_world(key, options), make_world(key, options | {"extend": extension(ANYWHERE)})
    episode = plain.splits.sample(np.random.default_rng(0), 1, length=min(plain.splits.window, 160))
    simulator, job_times = play(plain, Explorer(), episode), pkgutil.resolve_name(world.job_times)
    state, table = plain.rules.view(simulator.batch, 0), world.allocate(1, 2)
    told = jobs_so_far(job_times(state), table.attributes, table.measured["users"][0], True)
    for ours, theirs in zip(told, jobs_of(world.schedule(state)), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)
    own, with_mine = plain.measure(plain.schedule(state)), world.measure(world.schedule(state))
    assert with_mine.keys() == own.keys() - set(BOUNDS) | {"longest_stay"}
    assert with_mine[plain.objective.measure] == own[plain.objective.measure]

    # Midway, nothing has happened that won't have, and what has happened stays.
    steps, act = simulator.turns["steps"][0], Explorer().actor(simulator)
    simulator.reset(episode)
    for _ in range(steps // 2):
        simulator.step(act())
    midway = jobs_so_far(job_times(state), table.attributes, table.measured["users"][0], False)
    ran = np.flatnonzero(~told.dropped[: len(midway.end)])
    now = midway.end.max()
    assert midway.start[ran] == pytest.approx(np.minimum(told.start[ran], now))
    if world.tail:
        assert midway.end[ran] == pytest.approx(np.minimum(told.end[ran], now))


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_rule_set_compiles_with_an_extension(name, extension):
    key, options = WORLDS[name]
    plain, world = make_world(key, options), make_world(key, options | {"extend": extension(ANYWHERE)})
    episode = plain.splits.sample(np.random.default_rng(0), 1, length=min(plain.splits.window, 160))
    ours, theirs = (play(each, playable(each)[standard_in(each)], episode) for each in (world, plain))
    assert ours.schedule(0).end.equals(theirs.schedule(0).end)
    assert -ours.scores[0] == pytest.approx(measures_of(world, ours.schedule(0))["longest_stay"])
    ours.reset(episode)
    act = Explorer().actor(ours)
    while ours.describe().kinds[0]:
        ours.step(act())
    seen, column = ours.describe(), 1 + world.rules.kinds[0].candidate._fields.index("rivals")
    assert seen.candidates[0, column] == (seen.candidates[:, 0] == 0).sum()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("IT = 3", "must be a schedlab.worlds.Extension"),
        ("@feature\ndef IT(job, cluster): return 1", 'as in @feature\\("s", 60\\)'),
        ("@feature('s', 0)\ndef IT(job, cluster): return 1", "a number above 0"),
        ("@feature('s', 1)\ndef IT(job): return 1", r"written as IT\(job, cluster\)"),
        ("@feature('s', 1, over='sum')\ndef IT(job, cluster): return 1", r"IT\(job, cluster, other\)"),
        ("@feature('s', 1, of='jobs')\ndef IT(job, cluster): return 1", "job"),
        ("@feature('s', 1)\ndef wait(job, cluster): return 1\nIT = wait", "already has a feature wait"),
        ("@feature('s', 1)\ndef IT(job, cluster): return math.inf", "IT gave NaN or infinity"),
        (
            "def f(job, cluster): return 1\nIT = Extension(features=[f])",
            r"put @feature\(unit, scale\) above f",
        ),
        ("IT = Extension(without=['wiat'])", "wait"),
        ("IT = Extension(measures=[lambda jobs: 1])", "can't be called <lambda>"),
        ("def wait_s(jobs): return 1\nIT = Extension(measures=wait_s)", "already has a total called wait_s"),
        ("def f(jobs): return 1\nIT = Extension(minimise=f, maximise=f)", "not both"),
    ],
)
def test_a_mistake_is_named(source, message, extension, three_jobs):
    with pytest.raises(SchedlabError, match=message):
        with_two_waiting(make_world("batch", three_jobs | {"extend": extension(source)}))


def test_a_docstring_that_is_a_sentence_becomes_a_label():
    def worst(jobs):
        """The longest wait of any GPU job.

        It is in seconds."""

    assert Extension(minimise=worst).objective.label == "longest wait of any GPU job"


def test_an_objective_below_zero_is_refused(extension, three_jobs):
    reference = extension("def f(jobs): return -1\nIT = Extension(minimise=f)")
    plain, world = (make_world("batch", three_jobs | more) for more in ({}, {"extend": reference}))
    state = plain.rules.view(play_plainly(plain, playable(plain)["fcfs"]).batch, 0)
    with pytest.raises(SchedlabError, match=r"f gave -1\. It must be finite and not negative"):
        world.measure(world.schedule(state))


@pytest.fixture(scope="module")
def fair_run(small_trace, tmp_path_factory):
    options = {"init": "sjf", "steps": 20_000, "pairs": 4, "validations": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "schedlab.train.validation.baselines_for", lambda world: {"easy": playable(world)["easy"]}
        )
        out = tmp_path_factory.mktemp("fair") / "fair"
        return schedlab.train_agent("batch", trace=small_trace, extend=FAIR, out=out, **options).out


@pytest.mark.slow
def test_runs_with_and_without_it_are_compared_by_its_objective(fair_run, small_run, small_trace, tmp_path):
    options = {"trace": small_trace, "split": "validation"}
    both = schedlab.compare("batch", fair_run, small_run, "easy", extend=FAIR, out=tmp_path / "a", **options)
    alone = schedlab.compare("batch", small_run, "easy", out=tmp_path / "b", **options).results
    results = both.results.set_index("policy")
    assert set(results.metric) == {"user_slowdown"}
    assert results.bounded_slowdown["agent"] == pytest.approx(alone.set_index("policy")["mean"]["agent"])
    assert "agent was trained for bounded_slowdown." in both.notes
    assert "root mean square of the users' mean slowdowns" in both.verdict


@pytest.mark.slow
def test_a_checkpoint_declares_its_features_and_needs_the_same_code(fair_run, small_trace, tmp_path):
    metadata = checkpoint.sole_checkpoint(fair_run).metadata
    assert metadata.features["job"]["candidate"]["user_share"] == (
        "of queue",
        0.1,
        "the user's part of the queue",
    )
    with pytest.raises(SchedlabError, match=r"trained with your feature 'smaller_jobs'.*--extend"):
        find_one(make_world("batch", {"trace": small_trace}), fair_run)

    def with_edit(old, new):
        (copy := tmp_path / "moved.py").write_text(EXAMPLE.read_text().replace(old, new))
        return make_world("batch", {"trace": small_trace, "extend": f"{copy}:FAIR"})

    find_one(with_edit("by_user**2", "by_user**4"), fair_run)
    with pytest.raises(SchedlabError, match="other code for the feature user_share"):
        find_one(with_edit("/ cluster.waiting", "/ (1 + cluster.waiting)"), fair_run)


@pytest.mark.slow
def test_a_stored_run_never_runs_its_extension_unasked(fair_run, small_trace, extension, tmp_path):
    with pytest.raises(SchedlabError, match="To run it, add --extend"):
        schedlab.compare("batch", config=fair_run / "config.toml", out=tmp_path / "out")
    loud = extension(f"open({str(tmp_path / 'ran')!r}, 'w')\nIT = Extension()")
    metadata = checkpoint.sole_checkpoint(fair_run).metadata
    jobs_seen_by(replace(metadata, format=1, config=metadata.config | {"extend": loud}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_run_without_the_features_can_be_the_start_of_one_with_them(small_run, small_trace):
    plain, world = (make_world("batch", {"trace": small_trace} | more) for more in ({}, {"extend": FAIR}))
    run, episodes = checkpoint.sole_checkpoint(small_run / "seed-0"), plain.splits.windows("validation")[:1]
    narrow, wide = (checkpoint.restore_agent(run, each, NO_OWN_CODE) for each in (plain, world))
    assert len(wide.networks["job"].candidate) == len(narrow.networks["job"].candidate) + 2
    ours, theirs = play(world, as_policy(wide), episodes), play(plain, as_policy(narrow), episodes)
    assert ours.schedule(0).start.equals(theirs.schedule(0).start)


@pytest.mark.slow
def test_an_observer_gives_the_features_to_another_simulator(fair_run):
    with pytest.raises(SchedlabError, match="extend="):
        schedlab.load_policy(fair_run).observer(processors=4)
    policy = schedlab.load_policy(fair_run, extend=FAIR)
    observer = policy.observer(processors=4)
    for number, (user, estimate) in enumerate([("ann", 900), ("bob", 60), ("bob", 300)]):
        observer.submitted({"id": number, "processors": 1, "estimate": estimate, "user": user}, now=number)
    decision = observer.decision(now=5, free=4, may_stop=False)
    assert [job["smaller_jobs"] for job in decision.candidates] == [2, 0, 1]
    assert [job["user_share"] for job in decision.candidates] == pytest.approx([1 / 3, 2 / 3, 2 / 3])
    assert schedlab.load_policy(fair_run).choose(decision) == policy.choose(decision)
    assert "user_share" in [each.name for each in declaration(policy)["kinds"][0]["candidate"]]


@pytest.mark.slow
def test_a_reward_reads_the_measures_in_gymnasium(small_trace):
    def unfairness(before, after):
        return before.user_slowdown - after.user_slowdown

    env = gymnasium.make("schedlab/Batch-v1", trace=small_trace, extend=FAIR, reward=unfairness)
    (seen, _), rewards, is_over = env.reset(seed=0), [], False
    while not is_over:
        _, reward, is_over, *_ = env.step(0)
        rewards.append(reward)
    assert seen["candidates"].shape[1] == 25
    assert np.count_nonzero(rewards) > 5
    assert -sum(rewards) == pytest.approx(env.unwrapped.measures()["user_slowdown"])


def test_a_run_without_the_features_plays_in_a_team(extension):
    world = make_world("edge", {"extend": extension(ANYWHERE, "rivals")})
    seen = find_one(world, "pretrained:edge+hpa").world_for(world)
    assert "rivals" in world.rules.kinds[0].candidate_inputs.keys() - seen.rules.kinds[0].candidate_inputs


def test_hiding_a_feature_that_the_preset_leaves_out_is_no_mistake(extension):
    recipe = make_recipe("dag", {"extend": extension("IT = Extension(without='job_rank')")})
    assert "job_rank" not in recipe.new_agent(None).kinds[0].candidate_inputs

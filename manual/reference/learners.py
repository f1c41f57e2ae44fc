"""What `--agent` takes, with each learner's settings and each world's changes to them."""

from manual.reference.declarations import flag_table
from manual.reference.markdown import Blocks, code, flags, table
from manual.reference.source import details, doc
from schedlab.cli.parsing import flags_of
from schedlab.envs.registry import WORLDS
from schedlab.train.registry import LEARNERS, default_learner, preset, spec_of
from schedlab.train.spec import LearnerSettings, LearnerSpec


def page() -> Blocks:
    yield "# Learners"
    yield (
        "`--agent` names a learner, and its settings are flags of `train` and `sweep`. "
        "[Each world](#each-worlds-defaults) changes some of the defaults."
    )
    specs = {name: spec_of(name) for name in LEARNERS}
    rows = ((f"[{code(name)}](#{name})", doc(spec), _worlds(spec)) for name, spec in specs.items())
    yield table(("learner", "what it is", "worlds"), rows)
    shared = list(flags_of(LearnerSettings))
    yield from ("## Shared settings", flag_table(shared))
    for name, spec in specs.items():
        module = LEARNERS[name].learner.partition(":")[0]
        yield from (f"## {name}", doc(spec), details(f"train.{module}"), _limits(spec))
        own = flags_of(spec.Settings, without=spec.refused_options())
        yield flag_table(each for each in own if each not in shared)
        for title, values in spec.presets.items():
            yield f"{code(f'--preset {title}')} sets {flags(values)}."
    yield "## Each world's defaults"
    for world in WORLDS:
        yield from (f"### {world}", f"The default learner is {code(default_learner(world))}.")
        cases = [preset(world), *preset(world).get("when", [])]
        changes = [
            (code(name), flags(case.get("options", {})), flags(case[name]))
            for name in LEARNERS
            for case in cases
            if case.get(name)
        ]
        yield table(("learner", "with", "defaults"), changes)


def _worlds(spec: type[LearnerSpec]) -> str:
    return code(*spec.worlds) or ("those with a graph" if spec.needs_graph() else "all")


def _limits(spec: type[LearnerSpec]) -> str:
    lacks = [f"--{name}" for name in spec.refused_options()]
    lacks += [] if spec.supports_cuda else ["--device cuda"]
    lacks += [] if spec.supports_torchrun else ["torchrun"]
    return f"It doesn't work with {code(*lacks)}." if lacks else ""

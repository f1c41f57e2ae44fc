"""Runs a schedlab command, and ends the process as soon as it has simulated one step."""

import os
from typing import Any

# The command's own statuses mean that it ended before any step.
REACHED = 77


def main() -> int:
    from schedlab.cli.main import main as command
    from schedlab.envs.engine.endless import Endless
    from schedlab.envs.engine.simulator import Simulator

    def stop_after(owner: type, name: str) -> None:
        method = getattr(owner, name)

        def stopping(self: Any, *arguments: Any, **keywords: Any) -> None:
            # `play` would go on to the episodes' ends.
            getattr(self, "simulator", self).turns["step_limit"] = 1
            method(self, *arguments, **keywords)
            os._exit(REACHED)

        setattr(owner, name, stopping)

    for owner, name in ((Simulator, "play"), (Simulator, "step"), (Endless, "step")):
        stop_after(owner, name)
    return command()


if __name__ == "__main__":
    raise SystemExit(main())

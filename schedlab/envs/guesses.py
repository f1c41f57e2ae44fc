"""How plans treat a job whose user gave no estimate. A guess never kills it."""

from schedlab.envs.engine.jit import rule

# Until a job has ended that could tell more.
FIRST_GUESS_S = 3600


@rule
def outlived(guess: int) -> int:
    """What to expect of a job that has run for as long as was guessed."""
    return 2 * guess

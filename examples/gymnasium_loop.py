"""One Gymnasium episode that always picks the oldest legal job: python examples/gymnasium_loop.py"""

import gymnasium

env = gymnasium.make("schedlab:schedlab/Batch-v1", split="validation")
observation, info = env.reset(seed=0)
total, ended = 0.0, False
while not ended:
    observation, reward, terminated, truncated, info = env.step(0)
    total, ended = total + reward, terminated or truncated
print(f"mean bounded slowdown {-total:.1f} over {info['elapsed'] / 86400:.1f} days")

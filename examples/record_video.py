"""The pretrained dag agent as a video, with moviepy: python examples/record_video.py [FOLDER]"""

import sys
from pathlib import Path

import gymnasium
from matplotlib.image import imsave

import schedlab

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "videos")
env = gymnasium.make("schedlab:schedlab/Dag-v1", render_mode="rgb_array", split="validation")
env = gymnasium.wrappers.RecordVideo(env, str(folder))
actor = schedlab.actor_in(env, "pretrained:dag")
env.reset(seed=0)
for _ in range(400):
    env.step(actor())
imsave(folder / "render.png", env.render())
env.close()

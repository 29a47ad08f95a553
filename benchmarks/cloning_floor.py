"""The least MSE that cloning can reach on the simulated corpus, from the simulator itself.

It is the error of an oracle that knows the task, the scene and the way shown by hand, but not who
guides the robot, their timing, or whether they will go another way this time.
"""

import numpy as np

from mime_collect.cloning.inputs import STEPS
from mime_collect.sim.performance import Performance, Style
from mime_collect.sim.task_scripts import SCRIPTS, choreograph


def variance(task, scene, rng):
    takes = []
    for person in range(20):
        seed = int(rng.integers(10**9))
        script = choreograph(task, scene, scene if person >= 2 else seed, seed)
        performance = Performance(script, Style.of(f"sim-{person + 1:02}"), seed)
        takes.append(performance.joints(np.linspace(0, performance.duration_s, STEPS)))
    return np.var(takes, axis=0, ddof=1).mean()


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    floor = np.mean([variance(task, scene, generator) for task in SCRIPTS for scene in range(10)])
    print(f"{floor:.4f} (simulated)")

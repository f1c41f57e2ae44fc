"""A federation checkpoint as a router in Ciw. It prints each job's end.

python ciw_router.py JOBS.csv [POLICY, or one of Ciw's OWN]

JOBS.csv has `job_id`, `submit`, `runtime` and `estimate`, in order of arrival. A job takes one server.
"""

import csv
import math
import sys
from itertools import pairwise
from pathlib import Path

import ciw

import schedlab

# By Ciw's number for their node. Node 1 is where jobs arrive. Servers are as in the preset clusters, over 64.
CLUSTERS = {
    2: {"cpus": 8, "speed": 1},
    3: {"cpus": 4, "speed": 1.25},
    4: {"cpus": 3, "speed": 0.8},
    5: {"cpus": 2, "speed": 1},
}
TURNS = [(turn / each["cpus"], node) for node, each in CLUSTERS.items() for turn in range(each["cpus"])]
OWN = {
    "shortest-queue": lambda: ciw.routing.JoinShortestQueue(list(CLUSTERS)),
    "load-balancing": lambda: ciw.routing.LoadBalancing(list(CLUSTERS)),
    "cycle": lambda: ciw.routing.Cycle([node for _, node in sorted(TURNS)]),
}


class Router(ciw.routing.NodeRouting):
    """`estimate_of` gives the seconds that an individual is expected to take at a speed of 1."""

    def __init__(self, policy, clusters, estimate_of):
        self.policy, self.clusters, self.estimate_of = policy, clusters, estimate_of

    def initialise(self, simulation, node):
        super().initialise(simulation, node)
        records = [{"id": number, "scheduler": "fcfs"} | each for number, each in self.clusters.items()]
        self.observer, self.sent, self.started = self.policy.observer(clusters=records), set(), set()

    def next_node(self, individual):
        self.catch_up()
        job = {"id": individual.id_number, "cpus": 1, "estimate": self.estimate_of(individual)}
        decision = self.observer.decision(job, self.simulation.current_time)
        cluster = decision.options[self.policy.choose(decision)]
        self.observer.sent(job, cluster)
        self.sent.add(individual.id_number)
        return self.simulation.nodes[cluster]

    def catch_up(self):
        """Tell the observer what has ended and started since the last decision."""
        nodes = [self.simulation.nodes[number] for number in self.clusters]
        present = {each.id_number: each for node in nodes for each in node.all_individuals}
        for job_id in self.sent - present.keys():
            self.observer.finished(job_id)
        serving = {job_id: each.service_start_date for job_id, each in present.items() if each.server}
        for job_id in sorted(serving.keys() - self.started, key=serving.get):
            self.observer.started(job_id, serving[job_id])
        self.sent, self.started = set(present), set(serving)


class Logged(ciw.dists.Distribution):
    """Each job's run time at a cluster's speed, in whole seconds."""

    def __init__(self, jobs, speed):
        self.seconds = [math.ceil(float(job["runtime"]) / speed) for job in jobs]

    def sample(self, t=None, ind=None):
        return self.seconds[ind.id_number - 1]


def simulate(path, policy="pretrained:federation", seed=0):
    """Each job's end, by its id. The seed breaks Ciw's ties."""
    jobs = list(csv.DictReader(line for line in Path(path).read_text().splitlines() if line[:1] != "#"))
    if policy in OWN:
        router = OWN[policy]()
    else:
        loaded = schedlab.load_policy(policy, world="federation")
        router = Router(loaded, CLUSTERS, lambda each: float(jobs[each.id_number - 1]["estimate"]))
    gaps = [later - earlier for earlier, later in pairwise([0, *(float(job["submit"]) for job in jobs)])]
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Sequential([*gaps, math.inf])] + [None] * len(CLUSTERS),
        service_distributions=[ciw.dists.Deterministic(0)]
        + [Logged(jobs, each["speed"]) for each in CLUSTERS.values()],
        number_of_servers=[1] + [each["cpus"] for each in CLUSTERS.values()],
        routing=ciw.routing.NetworkRouting([router] + [ciw.routing.Leave() for _ in CLUSTERS]),
    )
    ciw.seed(int(seed))
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_customers(len(jobs))
    records = (each for each in simulation.get_all_records() if each.node in CLUSTERS)
    return {jobs[each.id_number - 1]["job_id"]: each.exit_date for each in records}


if __name__ == "__main__":
    print("job_id,end", *(f"{job},{end}" for job, end in simulate(*sys.argv[1:]).items()), sep="\n")

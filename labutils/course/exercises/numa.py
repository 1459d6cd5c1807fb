"""Exercises of the NUMA lesson."""

import numpy as np

from labutils.course.exercises.kinds import Calculation, Case, CodeExercise, Exercise


def _own_rows(grid: np.ndarray, rows: int, columns: int, thread: int, threads: int) -> None:
    grid[rows * thread // threads * columns : rows * (thread + 1) // threads * columns] = 1


def _calls() -> list[Case]:
    """Every thread's call, on grids whose rows divide evenly, unevenly, and not at all."""
    return [
        (np.zeros(rows * columns), rows, columns, thread, threads)
        for rows, columns, threads in [(4, 3, 2), (10, 7, 4), (2, 5, 3)]
        for thread in range(threads)
    ]


EXERCISES = [
    Calculation(
        id="13-fullest-node",
        title="Bandwidth with one array misplaced",
        answer=50 / (1 / 3 + 2 / 3 / 4),
        unit="GB/s",
        mistakes={
            200: "That needs the bytes spread evenly. What share of them does node 0 hold?",
            50: "That would be all three arrays on node 0. Two of them are spread.",
            150: "Node 0 holds more than the misplaced array: it has its quarter of the others too. "
            "And rates cannot be averaged; the team waits for the fullest node.",
        },
        hint="Find the share of all the bytes that the fullest node must supply.",
        solution="Node 0 holds all of one array and a quarter of the other two: 1/3 + 2/3 × 1/4 = 1/2 "
        "of the bytes. It supplies them at 50 GB/s, so the whole loop gets 50 / 0.5 = 100 GB/s. One "
        "careless array in three has cost half of the machine.",
    ),
    CodeExercise(
        id="13-first-touch",
        title="Initialise a grid where it will be used",
        file="first_touch",
        function="initialise",
        reference=_own_rows,
        cases=_calls,
        hint="Copy the compute loop's bounds exactly, multiplying before dividing. Split rows, not "
        "elements. The check calls one thread at a time on zeros, and looks at what it wrote.",
        solution="Each thread writes its own rows and nothing else. Any other split, such as dealing "
        "out rows in turn, gives the same numbers and puts the pages on the wrong nodes. In OpenMP, "
        "give both loops schedule(static) and the same bounds, and pin the threads.",
    ),
    Exercise(
        id="13-your-arrays",
        title="First touch in your own work",
        hint="Who reads the input file? Who calls np.ones, or fills the std::vector? Does the same "
        "thread always use the same part afterwards?",
        solution="For example: the main thread loads a 20 GB table with np.load, and 64 threads then "
        "look up random rows. The load touches every page, so one node serves them all until it is "
        "full. No thread has a part of its own, so parallel first touch cannot make the lookups "
        "local. Starting it with numactl --interleave=all brings every controller in; if memory allows, "
        "one process and one copy on each node is better still. /proc/PID/numa_maps shows the result.",
    ),
]

import numpy as np
import pytest

SUBJECTS = [
    "goal striker keeper league referee penalty stadium coach trophy midfield",
    "bank shares profit inflation market investor dividend lender currency budget",
    "vaccine nurse hospital patient virus surgeon clinic dose symptom therapy",
]


@pytest.fixture(scope="session")
def subjects():
    return [set(subject.split()) for subject in SUBJECTS]


@pytest.fixture(scope="session")
def stories():
    """Sixty short texts. Text i is about subject i % 3."""
    rng = np.random.default_rng(0)
    return [
        " ".join(f"The {a} and the {b}." for a, b in rng.choice(SUBJECTS[row % 3].split(), (12, 2)))
        for row in range(60)
    ]

"""The embedded models keep to the cores that their process may use."""

import os
import subprocess
import sys

import pytest

CODE = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import logitext as lt
from tests.policies import source
doc = lt.parse(source("food", "flag = food"))
judge = lt.FunctionModel(lambda question: "soup" in question.texts["M"])
texts = [f"{n} bowls of {'soup' if n % 2 else 'sand'}" for n in range(100)]
lt.tune(doc, unlabelled=texts, model=judge, examples=0, save=False)
threads = map(int, os.listdir("/proc/self/task"))
print(len(set().union(*map(os.sched_getaffinity, threads))))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these calls")
def test_no_thread_runs_on_a_core_outside_the_process_s_own():
    env = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}

    done = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True, env=env)

    assert done.stdout == "1\n", done.stderr

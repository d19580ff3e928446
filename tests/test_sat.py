import gc

from logitext.language.formulas import variable
from logitext.logic.sat import Solver


def test_a_solver_knows_a_variable_that_nothing_else_kept():
    solver = Solver(variable("fleeting"))

    gc.collect()

    assert not solver.allows([~variable("fleeting")])

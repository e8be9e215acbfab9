"""Joins the pieces in which ProgramDesc stores a two-way branch into one `if`, as PIR has it.

    conditional_block(c); n = logical_not(c); conditional_block(n)
    m = cast(c); y = select_input([y_false, y_true], m) ...

Either block may have been pruned away. Pieces in any other arrangement stay as they are, and
are translated one by one.
"""

from mo.formats.paddle.program import Block, Operation

# What Paddle puts between the selections, for a branch that gives a Python number.
_LITERALS = ("fill_constant", "assign_value")


def join_branches(operations: list[Operation]) -> list[Operation]:
    done: list[Operation] = []
    pending = operations[::-1]
    while pending:
        operation = pending.pop()
        if operation.type == "cast" and (selections := _take_selections(pending, operation)):
            condition = operation.reads()
            negation, otherwise = _take_else(done, condition)
            then = done.pop().blocks[0] if _ends_in_block(done, condition) else Block()
            outputs = []
            for each in selections:
                if each.type == "select_input":
                    otherwise.results.append(each.inputs["X"][0])
                    then.results.append(each.inputs["X"][1])
                    outputs += each.writes()
            literals = [each for each in selections if each.type in _LITERALS]
            branch = Operation("if", {"Cond": condition}, {"Out": outputs}, {}, [then, otherwise])
            done += [*negation, operation, *literals, branch]
        else:
            done.append(operation)
    return done


def _take_selections(pending: list[Operation], cast: Operation) -> list[Operation]:
    """Remove the coming selections on this mask, and the literals between them."""
    count = 0
    for distance, each in enumerate(reversed(pending), 1):
        if each.type == "select_input" and each.inputs.get("Mask") == cast.writes():
            if len(each.inputs.get("X", [])) != 2:
                return []
            count = distance
        elif each.type not in _LITERALS or each.reads():
            break
    return [pending.pop() for _ in range(count)]


def _take_else(done: list[Operation], condition: list[str]) -> tuple[list[Operation], Block]:
    """Remove the negation of the condition, and the block that it guards."""
    match done[-2:]:
        case [Operation("logical_not") as negation, guarded] if negation.reads() == condition and _ends_in_block(
            done, negation.writes()
        ):
            del done[-2:]
            return [negation], guarded.blocks[0]
    return [], Block()


def _ends_in_block(done: list[Operation], condition: list[str]) -> bool:
    match done[-1:]:
        case [Operation("conditional_block", blocks=[_]) as last]:
            return last.reads() == condition
    return False

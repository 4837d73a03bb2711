"""Statements that are retracted or brought back by hand, and changes that are undone.

``required`` names the process variables that no specimen with results may lose.
"""

from collections import Counter
from collections.abc import Collection

from lab_data.errors import Refusal, listed
from lab_data.store import files
from lab_data.store.ledger import Ledger
from lab_data.store.statements import Owner, State, Statement

UNDOABLE = ("ingest", "edit", "retract", "bring back", "cancel", "reinstate", "undo")
"""Proposals are cancelled instead. The earlier formats did not record what belongs together."""


def retract(
    ledger: Ledger,
    name: str | int,
    quantity: str | None = None,
    reason: str = "",
    required: Collection[str] = (),
) -> None:
    """Takes back the results of a melt, a specimen or a file, or one value by its id.

    ``quantity`` may also be an element or a process variable, which then is as planned again.
    """
    ledger.begin("retract", reason)
    if not (chosen := [each for each in named(ledger, name, quantity) if each.stands]):
        has = listed(s.name for s in named(ledger, name) if s.stands and s.kind == "result")
        raise Refusal(
            f"{name} has no {quantity or 'results'} to retract." + f" It has {has}." * bool(has)
        )
    is_whole = quantity is None and isinstance(name, str) and ledger.find(name)
    for each in chosen:
        ledger.step(each, "retracted", reason)
        if is_whole and each.place.cut_from:
            ledger.mark(each.place, "retracted")
    require_consistent(ledger, required)


def unretract(
    ledger: Ledger,
    name: str | int,
    quantity: str | None = None,
    reason: str = "",
    required: Collection[str] = (),
) -> None:
    """Brings back what `retract` took, except where another value has since taken its place."""
    ledger.begin("bring back", reason)
    back = []
    for each in reversed(named(ledger, name, quantity)):
        taken = (_exclusive(other) for other in each.slot.statements() if other.stands)
        if each.state == "retracted" and _exclusive(each) not in taken:
            ledger.step(each, "standing", reason)
            back.append(each)
    if not back:
        raise Refusal(f"{name} has no retracted {quantity or 'results'} to bring back.")
    for result in (each for each in back if each.kind == "result" and each.owner.cut_from):
        ledger.unmark(result.owner, "retracted")
        # A run's reading needs the run's treatment back too.
        for each in result.owner.statements["process"]:
            if (each.state, each.origin, each.file) == ("retracted", "read", result.file):
                ledger.step(each, "standing", reason)
    require_consistent(ledger, required)


def named(ledger: Ledger, name: str | int, quantity: str | None = None) -> list[Statement]:
    """The statements that an id, or the name of a melt, specimen or file, stands for.

    These are results, or else the element or variable that ``quantity`` names. A whole run has its
    treatment too.
    """
    if isinstance(name, int):
        found = ledger.where("id = ? and origin != 'proposed'", name) if abs(name) < 2**63 else []
        if not found or found[0].kind in ("run", "mark"):
            raise Refusal(f"The notebook has no result {name}. `planner results` lists them.")
        return with_repeats(found[0])
    if owner := ledger.find(name):
        found = sorted(owner.everything(), key=lambda each: each.id)
    elif versions := files.versions(ledger, name):
        found = ledger.families(s.id for row in versions for s in ledger.where("file = ?", row.id))
        if quantity is None and any(each.kind == "run" for each in found):
            return [each for each in found if each.kind != "run"]
    else:
        raise Refusal(f"The notebook has no melt, specimen or file {name}. Check the name.")
    if quantity is None:
        return [each for each in found if each.kind == "result"]
    stated = (s for s in found if s.origin != "proposed" and s.kind not in ("run", "mark"))
    return [each for each in stated if each.name.casefold() == quantity.casefold()]


def with_repeats(first: Statement) -> list[Statement]:
    """A statement and, if it is a melt's own result, its repetitions on the melt's other rows."""
    others = (s for s in first.slot.statements() if s.may_repeat and s is not first)
    what = first.lab, first.text, first.state, first.may_repeat
    return [first, *(s for s in others if (s.lab, s.text, s.state, True) == what)]


def test_again(ledger: Ledger, specimen: Owner) -> None:
    """Readies a retracted specimen for new results. A planned one starts from its plan."""
    ledger.unmark(specimen, "retracted")
    for each in specimen.statements["process"]:
        if each.stands and each.origin == "typed" and specimen.is_planned:
            ledger.step(each, "corrected", "the specimen was tested again")


def undoable(ledger: Ledger) -> dict[int, str]:
    """The numbers of the changes that `undo` takes, each with its action, the latest first."""
    found, undone = {}, set()
    query = """select number, action, undoes from changes where number in (
        select change from statements union select change from steps) order by number desc"""
    for number, action, target in ledger.execute(query):
        if action in UNDOABLE and number not in undone:
            found[number] = action
            undone.add(target)
    return found


def undo(
    ledger: Ledger, number: int | None = None, reason: str = "", required: Collection[str] = ()
) -> int:
    """Reverses a change, by default the last one, and returns its number."""
    actions = undoable(ledger)
    if number is None:
        number = next((key for key, action in actions.items() if action != "undo"), None)
    if number is None or number not in actions:
        what = "There is no change" if number is None else f"Change {number} is not one"
        raise Refusal(f"{what} that can be undone. `planner changes` lists them.")
    ledger.begin("undo", reason, number)
    touched = "change = ?1 or id in (select statement from steps where change = ?1)"
    for each in ledger.where(touched, number):
        steps: list[tuple[int, State]] = [(0, "undone"), (each.change, "standing")]
        query = "select change, state from steps where statement = ? order by id"
        steps += ledger.execute(query, [each.id])
        before, after = ([s for n, s in steps if n < end][-1] for end in (number, number + 1))
        if each.state != after:
            raise Refusal(f"{each.slot} has changed again since. First undo change {steps[-1][0]}.")
        ledger.step(each, before, reason)
    require_consistent(ledger, required)
    return number


def require_consistent(ledger: Ledger, required: Collection[str] = ()) -> None:
    """Refuses a change that leaves a slot with two values, or results without their inputs."""
    for melt in map(ledger.__getitem__, ledger.touched):
        standing = [each for each in melt.everything() if each.stands]
        counts = Counter(map(_exclusive, standing))
        for each in (each for each in standing if counts[_exclusive(each)] > 1):
            raise Refusal(f"{each.slot} would have two values. First retract the other.")
        tested = dict.fromkeys(each.owner for each in standing if each.kind == "result")
        if tested and melt.marks("failed"):
            raise Refusal(f"The casting of {melt} failed. First undo that with cancel --undo.")
        gaps = [
            (owner, each.name)
            for owner in tested
            for each in owner.statements["process"]
            if each.name in required and not (each.stands or each.name in owner.inputs("process"))
        ]
        if tested and melt.statements["element"] and not melt.inputs("element"):
            gaps.insert(0, (melt, "composition"))
        for owner, name in gaps:
            raise Refusal(
                f"{owner} would have results but no {name}. "
                "Edit that instead, or first retract the results."
            )


def _exclusive(statement: Statement) -> object:
    """A key that is equal for two statements if they cannot stand side by side."""
    is_reading = statement.origin == "read" or not statement.place.cut_from
    if statement.kind == "run" or (statement.kind == "result" and is_reading):
        return statement.family, statement.slot, statement.read_on
    return statement.slot, statement.origin, statement.lab, statement.read_on

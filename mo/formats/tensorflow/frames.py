"""TensorFlow 1's loops, which are cycles in the graph, as While operations.

A carried value runs Enter -> Merge -> Switch, and from there to Exit, or through the body and NextIteration back to the
Merge. The nodes of one loop share a frame.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from mo.errors import ModelError
from mo.formats.tensorflow.ordering import producer, tensor_name
from mo.formats.tf_common.program import Operation


@dataclass
class Frame:
    """Each list has an entry for each value that enters. One that no Merge takes stays the same."""

    name: str
    enters: list[Operation] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    condition: str = ""

    def enter(self, node: Operation, argument: str, result: str) -> None:
        self.enters.append(node)
        self.arguments.append(argument)
        self.results.append(result)


def _passing(node: Operation, tensor: str, output: int = 0) -> Operation:
    return Operation("Identity", node.name, [tensor], {0: tensor_name(node.name, output)}, after=node.after)


def collapse_loops(nodes: dict[str, Operation]) -> list[Frame]:
    """Puts a While without blocks in place of each loop's cycles. The nodes inside stay, for its blocks."""
    entering = {name: node for name, node in nodes.items() if node.type == "Enter"}
    if not entering:
        return []
    frames: dict[str, Frame] = {}
    places: dict[str, tuple[Frame, int]] = {}

    def frame_of(enter: Operation) -> Frame:
        name = f"{enter.attributes.get('frame_name')} (loop)".replace(":", "_")
        return frames.setdefault(name, Frame(name))

    by_type = defaultdict(list)
    for node in nodes.values():
        by_type[node.type].append(node)
    for merge in by_type["Merge"]:
        sides = {producer(nodes, name).type: name for name in merge.inputs}
        if sides.keys() == {"Enter", "NextIteration"} and (enter := entering.pop(sides["Enter"], None)):
            places[merge.name] = (frame := frame_of(enter)), len(frame.enters)
            frame.enter(enter, merge.name, sides["NextIteration"])
    for enter in entering.values():
        frame_of(enter).enter(enter, enter.name, enter.name)
    for switch in by_type["Switch"]:
        if (
            len(switch.inputs) == 2
            and switch.inputs[0] in places
            and producer(nodes, switch.inputs[1]).type == "LoopCond"
        ):
            places[switch.name] = places[switch.inputs[0]]
            places[switch.name][0].condition = switch.inputs[1]
            nodes[switch.name] = _passing(switch, switch.inputs[0], 1)
    for node in by_type["NextIteration"] + by_type["LoopCond"]:
        nodes[node.name] = replace(node, type="Identity")
    for frame in frames.values():
        inputs = ["".join(enter.inputs[:1]) for enter in frame.enters]
        outputs = {at: tensor_name(frame.name, at) for at in range(len(inputs))}
        after = [name for enter in frame.enters for name in enter.after]
        nodes[frame.name] = Operation("While", frame.name, inputs, outputs, after=after)
    for node in by_type["Exit"]:
        if len(node.inputs) != 1 or node.inputs[0] not in places:
            raise ModelError(f"the Exit {node.name!r} does not follow the Switch of a loop")
        frame, position = places[node.inputs[0]]
        nodes[node.name] = _passing(node, tensor_name(frame.name, position))
    return list(frames.values())

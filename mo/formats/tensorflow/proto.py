"""The part of TensorFlow's protobuf schemas that inference needs."""

from pathlib import Path
from typing import Any

from mo.errors import ModelError
from mo.formats.protobuf import Field, Stripper, message_classes
from mo.formats.tf_common.node_defs import NODE_MESSAGES, parse

MESSAGES = message_classes(
    {
        **NODE_MESSAGES,
        "Graph": "1 Node* nodes, 2 Library library",
        "Library": "1 FunctionDefinition* functions",
        "FunctionDefinition": "1 Interface interface, 3 Node* nodes, 4 Returned* returned",
        "Interface": "1 bytes name, 2 Port* inputs, 3 Port* outputs",
        "Port": "1 bytes name",
        "Returned": "1 bytes key, 2 bytes tensor",
        "SavedModel": "2 MetaGraph* graphs",
        "MetaGraph": "1 About about, 2 Graph graph, 3 Saver saver, 5 NamedSignature* signatures",
        "About": "4 bytes* tags",
        "Saver": "3 bytes restore",
        "NamedSignature": "1 bytes key, 2 Signature signature",
        "Signature": "1 NamedEnd* inputs, 2 NamedEnd* outputs",
        "NamedEnd": "1 bytes key, 2 End end",
        "End": "1 bytes tensor, 2 int32 type, 3 Shape shape",
        "CheckpointHeader": "1 int32 shards, 2 int32 is_big_endian",
        "CheckpointEntry": "1 int32 type, 2 Shape shape, 3 int32 shard, 4 int64 offset, 5 int64 size, 7 Part* parts",
        "Part": "1 Extent* extents",
        "Extent": "1 int64 start, 2 int64 length",
    }
)
_CONTENT = 4  # the field of a tensor's bytes


class _WithoutWeights(Stripper):
    routes = {
        "SavedModel": {2: "MetaGraph"},
        "MetaGraph": {2: "Graph"},
        "Graph": {1: "Node", 2: "Library"},
        "Library": {1: "Function"},
        "Function": {3: "Node"},
        "Node": {5: "Attribute"},
        "Attribute": {2: "AttributeValue"},
        "AttributeValue": {8: "tensor"},
    }

    def tensor(self, start: int, end: int, large: list[Field]) -> bytes:
        if len(large) != 1 or (content := large[0]).number != _CONTENT:
            return self.read(start, end)
        place: bytes = MESSAGES["Tensor"](offset=content.body, length=content.stop - content.body).SerializeToString()
        return self.read(start, content.head) + self.read(content.stop, end) + place


def read_message(path: Path, kind: str) -> Any:
    """A large tensor only says where in the file its content lies."""
    with path.open("rb") as file:
        try:
            return parse(MESSAGES[kind], _WithoutWeights(file).strip(kind))
        except ModelError as error:
            raise ModelError(f"{error}; copy or download it again") from error

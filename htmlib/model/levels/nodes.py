"""What a node of the papers does at any level. Arrays have a column for each look: a position in an image."""

import numpy as np

from htmlib.model.kernels import paired_dots, spread, strongest, subtract_max
from htmlib.model.network import Node, Parameter, message_floor


def activate(logs: np.ndarray) -> np.ndarray:
    """Activations from their logarithms, in place.

    Raw products underflow, and the posterior ignores a node's scale: so each column peaks at 1.
    """
    subtract_max(logs, 2 * np.log(message_floor(logs.dtype)))
    return np.exp(logs, out=logs)


def to_groups(node: Node, activation: np.ndarray) -> np.ndarray:
    """The message up: each group's weighted sum of its coincidences' activations."""
    table = node.table
    if isinstance(table, np.ndarray):
        message = table.T @ activation
    else:
        message = spread(table.row, table.col, table.data, activation, node.n_groups)
    message += message_floor(message.dtype)
    return message


def belief(node: Node, activation: np.ndarray, message: np.ndarray) -> np.ndarray:
    """The belief in each coincidence, given the message that came down. Both have a column for each look."""
    table = node.table
    if isinstance(table, np.ndarray):
        support = table @ message
    else:
        support = spread(table.col, table.row, table.data, message, len(activation))
    return np.multiply(support, activation, out=support)


def table_descent(parameter: Parameter, activation: np.ndarray, message: np.ndarray) -> np.ndarray:
    """Each activation times each message from above, summed over the looks; for "links", where the table has one."""
    node = parameter.node
    if parameter.strongest is not None:
        looks, coincidences, values = strongest(np.ascontiguousarray(activation.T), parameter.strongest)
        descent = spread(looks, coincidences, values, np.ascontiguousarray(message.T), len(activation))
        return descent[node.links()] if parameter.kind == "links" else descent
    if parameter.kind == "links":
        return paired_dots(*node.links(), activation, message)
    return activation @ message.T

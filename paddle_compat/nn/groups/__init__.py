"""Recurrent groups. Importing this package registers their layers.

A group runs its step in up to four stages, so that as little as possible is left in the loop:

- *static* layers read only what is the same at every step, and run once for each sample;
- layers *before* the loop depend on no memory, and run once, on all steps together;
- the *loop* runs the layers that lead from one step's memories to the next step's;
- layers *after* the loop feed no memory, and also run once on all steps.

For those stages all steps are laid out *flat*: as a batch whose samples are the steps, in the order
of the real batch. A flat signal has a row for each step, or a sequence if a step is a sub-sequence.
"""

from paddle_compat.nn.groups import attention, generating, helper_layers, recurrent  # noqa: F401

# Only the rewrites make these, and they trust what made them. No model may name one.
PRIVATE_TYPES = (
    "beam_search",
    "boot",
    "recut",
    "peephole_lstm",
    "whole_lstm_step",
    *attention.TYPES,
)

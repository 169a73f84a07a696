"""The PaddlePaddle 0.11 trainer interface, and a fast path from a generator to a device batch."""

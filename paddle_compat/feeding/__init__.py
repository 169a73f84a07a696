"""From Python samples to batches of slots: input types, the converter, Feeder and providers."""

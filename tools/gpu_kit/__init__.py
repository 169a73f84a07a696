"""The kit: `build` makes it here, and `run.sh` runs `stages` on the machine with the card."""

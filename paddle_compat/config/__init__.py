"""The config language, and the protobuf messages that it builds."""

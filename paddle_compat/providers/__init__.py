"""The batch code of four other old trainers: `fastnet`, `convnet`, `darknet` and `ann`."""

"""The logging that importing the legacy package set up, and that old programs rely on."""

import logging

_FORMAT = "[%(levelname)s %(asctime)s %(filename)s:%(lineno)s] %(message)s"


def print_unhandled_records() -> None:
    """Records of every level reach standard error when no handler is set up.

    Unlike a handler on the root logger, this leaves `logging.basicConfig` to the program.
    """
    if logging.lastResort is not None:
        logging.lastResort.setLevel(logging.NOTSET)
        logging.lastResort.setFormatter(logging.Formatter(_FORMAT))


def let_info_through() -> None:
    """For the logger "paddle", unless the program has chosen its level."""
    logger = logging.getLogger("paddle")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)

"""Messages in the page's terms. They are written for the terminal, where the controls differ."""

import re

REWORDINGS = [
    (r"`gazed rig check` and --sides-checked", "check the rig and tick “Its sides are checked”"),
    (r"run `gazed strabismus` with the subject", "press Examine with the subject there"),
    (r"run `gazed calibrate`( first)?", "press Calibrate"),
    (r"run `gazed subject ID`, or name the file", "name one at the top of the page"),
    (r"`gazed subscribe status` says why", "see Health"),
    (r"give --screen, in millimetres as in .*", "set them under Calibrate"),
    (r"give --onset", "fill in Onset"),
    (r"run this on a desktop .*", "allow pop-ups and press “Open the target window”"),
    (r"make one with `gazed patterns save`", "make one with “Save the set”"),
    (r"give its x, y and diameter", "drag from its centre to its edge"),
    (r"; choose one of \[.*\]", ""),
    (r"there is no pattern \d+", "that pattern has gone"),
    (r"pattern \d+", "that pattern"),
    (r"\beye 0\b", "the right eye"),
    (r"\beye 1\b", "the left eye"),
    (r", or check --port", ""),
]


def for_the_page(message: str) -> str:
    for pattern, words in REWORDINGS:
        message = re.sub(pattern, words, message)
    return message

"""The names that tell a set's training part from the part that is held out."""

import re

TRAIN = re.compile(r"(?i)(?<![a-z])train(ing)?(?![a-z])")
HELD_OUT = re.compile(r"(?i)(?<![a-z])(test(ing)?|t10k|val(id(ation)?)?)(?![a-z])")
ARCHIVE_NAME = re.compile(r"_(TRAIN|TEST)\.")

"""Sizes beyond which input is refused at once. All are far above real use."""

MAX_HOURS = 24  # of one recording
MAX_RATE = 768_000
MIN_RATE = 1_000
MAX_ROWS = 5_000_000  # of a table or data set
MAX_DIMENSIONS = 100_000
MAX_LINE_BYTES = 4 * 2**20
MAX_VALUE = 1e30  # in size, of an imported feature: it must fit float32 with room to spare
MAX_UNPACKED_BYTES = 50 * 2**30

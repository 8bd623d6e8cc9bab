"""Size limits for files and requests. Larger input is refused before it costs much time or memory."""

MB = 1024 * 1024

MAX_UPLOAD_BYTES = 512 * MB
MAX_UNPACKED_BYTES = 1024 * MB  # all that one gzip, zip or xlsx file holds
MAX_ARCHIVE_FILES = 100_000
MAX_ARCHIVE_DEPTH = 3
MAX_LINES = 50_000_000  # in one text file
MAX_ROW_CHARACTERS = 20_000_000  # one case, trace or event
MAX_COLUMNS = 16_384  # as in Excel
MAX_NESTING = 64
MAX_YAML_CHARACTERS = 10_000_000
MAX_EXPANDED_CHARACTERS = 50_000_000  # what one file's aliases, defaults and templates stand for
MAX_EXPANDED_CASES = 50_000  # from one promptfoo config
MAX_CASE_RULES = 500
MAX_ID_LENGTH = 200
MAX_COUNT = 2**31 - 1  # what an integer column stores

MAX_JSON_REQUEST_BYTES = 64 * MB
MAX_REQUESTS_A_MINUTE = 30_000  # for each API key
MAX_SCORES = 100  # named scores on one trace
MAX_SCORE = 10**12  # a larger value is unknown, since sums of squares must stay finite

"""Short descriptions of a user's objects and files, which take about the same time whatever their size."""

from dirt_kernel.chat.context.descriptions.files import describe_file
from dirt_kernel.chat.context.descriptions.kinds import describe, summary
from dirt_kernel.chat.context.descriptions.text import MAX_CHARS, MAX_FILE_CHARS, Description

__all__ = ["MAX_CHARS", "MAX_FILE_CHARS", "Description", "describe", "describe_file", "summary"]

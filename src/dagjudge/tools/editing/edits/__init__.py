"""Small edits of a rule file's text. Each takes a `Source` and gives the edited one.

An edit changes only the statements that it is about, and loses no comment. New text must parse as
what it stands for, or the edit is refused. The caller checks that the file still compiles.
"""

from dagjudge.tools.editing.edits.locating import At, branch_label, find
from dagjudge.tools.editing.edits.parts import (
    add_example,
    add_item,
    add_setting,
    example_values,
    remove_item,
    replace_expression,
    set_comment,
    set_head,
    set_reason,
    set_setting,
)
from dagjudge.tools.editing.edits.spelling import literal
from dagjudge.tools.editing.edits.splicing import comment_of, written
from dagjudge.tools.editing.edits.wiring import (
    add_branch,
    add_node,
    delete_node,
    insert_node,
    remove_branch,
    set_pattern,
    set_target,
)

__all__ = [
    "At",
    "add_branch",
    "add_example",
    "add_item",
    "add_node",
    "add_setting",
    "branch_label",
    "comment_of",
    "delete_node",
    "example_values",
    "find",
    "insert_node",
    "literal",
    "remove_branch",
    "remove_item",
    "replace_expression",
    "set_comment",
    "set_head",
    "set_pattern",
    "set_reason",
    "set_setting",
    "set_target",
    "written",
]

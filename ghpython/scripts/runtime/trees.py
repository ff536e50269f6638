"""Data trees as lists of branches."""

from typing import Any

from Grasshopper import DataTree  # pyright: ignore[reportAttributeAccessIssue]
from System import Object

from runtime.stubs import Branches, Tree


def get_branches(tree):
    # type: (Tree | None) -> Branches
    return [] if tree is None else [(path, list(tree.Branch(path))) for path in tree.Paths]


def flatten_branches(branches):
    # type: (Branches) -> list[Any]
    return [item for _, items in branches for item in items]


def get_matching_branch(branches, index):
    # type: (Branches, int) -> list[Any]
    """Return branch `index`, or the last branch, as in Grasshopper's data matching."""
    return branches[min(index, len(branches) - 1)][1] if branches else []


def create_empty_tree():
    # type: () -> Tree
    return DataTree[Object]()


def build_tree(branches):
    # type: (Branches) -> Tree
    tree = create_empty_tree()
    for path, items in branches:
        tree.EnsurePath(path)
        for item in items:
            tree.Add(item, path)
    return tree


class Batch(object):
    """A tree's non-null items, with the structure to map results back to their paths."""

    def __init__(self, branches):
        # type: (Branches) -> None
        self.branches = branches
        self.items = [item for item in flatten_branches(branches) if item is not None]

    def align_values(self, values):
        # type: (list[Any]) -> Branches
        value_iterator = iter(values)
        return [
            (path, [None if item is None else next(value_iterator) for item in items])
            for path, items in self.branches
        ]

    def build_item_tree(self, values):
        # type: (list[Any]) -> Tree
        """One value for each item, at its path."""
        return build_tree(self.align_values(values))

    def build_list_tree(self, lists):
        # type: (list[list[Any]]) -> Tree
        """One list for each item: at its path, or one level down if any items share a branch."""
        add_level = any(len(items) > 1 for _, items in self.branches)
        return build_tree(
            [
                (path.AppendElement(index) if add_level else path, values or [])
                for path, branch_lists in self.align_values(lists)
                for index, values in enumerate(branch_lists)
            ]
        )

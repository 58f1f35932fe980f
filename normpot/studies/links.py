"""Ties cells to the arms whose trained players they continue from, train among or meet."""

import dataclasses
import functools
import re
from collections.abc import Mapping

from normpot.core.errors import InputError, brief, unknown
from normpot.core.governance import BLANK_OBSERVATIONS, EXTRA_ACTIONS
from normpot.core.population import ARM, Member
from normpot.core.recipes import Recipe, trial_with_each
from normpot.studies.reading import within
from normpot.studies.settings import Cell, check_start, keeping_inputs

_SHIFTED = re.compile(r"(.+?)\s*\+\s*(\d{1,6})")


@dataclasses.dataclass
class _Links:
    cells: Mapping[str, Cell]
    # For each cell, the cell that an arm's name stands for there.
    arms_seen_from: Mapping[str, Mapping[str, str]]
    recipes: dict[str, Recipe] = dataclasses.field(default_factory=dict)

    def member(self, name: str, needing: tuple[str, ...], member: Member) -> Member:
        """The k-th run of a cell meets the k-th run of the arm, or with `+N` a later one."""
        if member.checkpoint or not member.is_arm:  # A checkpoint brings another study's arms.
            return member
        arms, arm, later = self.arms_seen_from[name], member.name.removeprefix(ARM).strip(), 0
        if arm not in arms and (shifted := _SHIFTED.fullmatch(arm)):
            arm, later = shifted[1], int(shifted[2])
        if arm not in arms:
            raise unknown("arm", arm, arms)
        other = self.cells[arms[arm]]
        if other.recipe.policy:
            raise InputError(f"{brief(arm)} trains nothing; name its policy in place of the arm")
        shift = other.seeds.start - self.cells[name].seeds.start + later
        return Member(member.name, recipe=self.recipe(other.name, needing), seed_shift=shift)

    def recipe(self, name: str, needing: tuple[str, ...] = ()) -> Recipe:
        """`needing` are the cells whose training waits for this one's."""
        if name in needing:
            chain = " needs ".join(map(brief, (*needing[needing.index(name) :], name)))
            raise InputError(f"{chain}, so none of them can be trained first")
        if name not in self.recipes:
            link = functools.partial(self.member, name, (*needing, name))
            recipe = self.cells[name].recipe.with_each(link)
            if recipe.start and (before := recipe.start.recipe):
                config = keeping_inputs(recipe.world, recipe.config, before.config.governance)
                recipe = dataclasses.replace(recipe, config=config)
            self.recipes[name] = recipe
        return self.recipes[name]


def linked(
    cells: Mapping[str, Cell], arms_seen_from: Mapping[str, Mapping[str, str]]
) -> dict[str, Cell]:
    """Returns the cells with a recipe in each member that is written `arm:NAME`."""
    links, found = _Links(cells, arms_seen_from), {}
    for name, cell in cells.items():
        with within(f"arm {brief(name)}"):
            recipe = links.recipe(name)
            check_start(recipe)
            if cell.trial and recipe.config.governance != cell.recipe.config.governance:
                changes = {
                    k: v for k, v in cell.trial if k not in (BLANK_OBSERVATIONS, EXTRA_ACTIONS)
                }
                kept = dataclasses.replace(
                    cell.recipe, config=cell.recipe.config.under(recipe.config.governance)
                )
                cell = dataclasses.replace(cell, recipe=kept).tried_with(changes)
            trial = trial_with_each(cell.trial, functools.partial(links.member, name, ()))
        found[name] = dataclasses.replace(cell, recipe=recipe, trial=trial)
    return found

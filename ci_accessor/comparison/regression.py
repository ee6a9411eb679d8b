"""Each arm's means, adjusted by its least-squares slopes on the covariates: from co-moments, or from the rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeAlias, cast

import numpy as np
from scipy import sparse

from ci_accessor.comparison.arms import Arms
from ci_accessor.comparison.setting import Setting
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec, Term
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, power_of_two
from ci_accessor.statistics.linearization import Linearized, linearize_units
from ci_accessor.statistics.sums import mean_terms

_COLLINEAR = 1e-9  # A direction of the covariates with less of their variance is left out.
_MOST_LEVERAGE = 0.95  # A unit that is fitted exactly has no residual to grow.

Adjusted: TypeAlias = list[list[tuple[Linearized, Linearized]]]  # By (arm, term): a mean, with all and with own error.
_Entries: TypeAlias = list[tuple[Array | int, Array | float]]  # The column and value of each regressor a row can have.


def regressors(roles: Sequence[str]) -> dict[str, Term]:
    """Two terms for each covariate of numbers."""

    def filled(role: str, columns: Mapping[str, Any], ops: Any) -> Any:
        return ops.filled(columns[role])

    def missing(role: str, columns: Mapping[str, Any], ops: Any) -> Any:
        return ops.missing(columns[role])

    return {f"{term.__name__} {role}": partial(term, role) for role in roles for term in (filled, missing)}


@dataclass
class _Scatter:
    """One arm's moments, by (comparison, regressor, ...). `share` is its part of the weight of both arms."""

    share: Array
    means: Array
    covariance: Array
    with_terms: Array


@dataclass
class _Fit:
    """One arm's slopes by (comparison, regressor, term), and how its prediction leans on the residuals of each arm."""

    slopes: Array
    inverse: Array
    own_lean: Array
    other_lean: Array

    @classmethod
    def of(cls, own: _Scatter, other: _Scatter) -> _Fit:
        """What the arm's own rows leave open, such as a category that it lacks, follows the fit of both arms."""
        mine, theirs = own.share[:, None, None], other.share[:, None, None]
        pooled = mine * own.covariance + theirs * other.covariance
        scale = np.sqrt(np.einsum("gii->gi", pooled))
        scale = np.where(scale > 0, 1 / scale, 0)
        scale = scale[:, :, None] * scale[:, None, :]
        inverse, pooled_inverse = (_inverse(matrix * scale) * scale for matrix in (own.covariance, pooled))
        borrowed = (np.eye(pooled.shape[1]) - inverse @ own.covariance) @ pooled_inverse
        slopes = inverse @ own.with_terms + borrowed @ (mine * own.with_terms + theirs * other.with_terms)
        gap = (other.share[:, None] * (other.means - own.means))[:, None, :]
        return cls(slopes, inverse, (gap @ (inverse + mine * borrowed))[:, 0], (gap @ (theirs * borrowed))[:, 0])


def _inverse(matrices: Array) -> Array:
    values, vectors = np.linalg.eigh(np.nan_to_num(matrices, posinf=0, neginf=0))
    return np.asarray((vectors * np.where(values > _COLLINEAR, 1 / values, 0)[:, None, :]) @ vectors.swapaxes(1, 2))


def _varying(covariance: Array, squares: Array) -> Array:
    """Without the regressors whose variance is only what rounding has left of these mean squares."""
    varies = np.einsum("gii->gi", covariance) > _COLLINEAR * np.einsum("gii->gi", squares)
    return np.asarray(covariance * (varies[:, :, None] & varies[:, None, :]))


def _imputing(roles: Sequence[str], units: Mapping[str, Array], arms: Arms[Moments]) -> Array:
    """The change of regressors that fills each covariate with its mean instead of zero.

    Where an arm borrows a slope, its prediction would otherwise depend on where the covariate has its zero.
    """
    names = list(units)
    basis = np.tile(np.eye(len(names)), (len(arms), 1, 1))
    for filled, missing in ((f"filled {role}", f"missing {role}") for role in roles):
        if filled in names:
            at, known = names.index(filled), [side.n * (1 - side.means[missing]) for side in arms]
            if missing in names:
                mean = sum(side.n / sum(known) * side.means[filled] for side in arms)
                basis[:, at, names.index(missing)] = mean * units[missing] / units[filled]
            basis[np.minimum(*known) < 0.5, at] = 0  # An arm without any value cannot be lined up with the other.
    return basis


def adjusted_moments(terms: list[str], roles: Sequence[str], arms: Arms[Moments]) -> Adjusted:
    """The moments hold the `regressors` of these roles."""
    names = list(regressors(roles))
    names = [name for name in names if any(side.stds[name].any() for side in arms)] or names[:1]
    # Each regressor is counted in a unit of about its size, so that no covariance overflows.
    units = {name: power_of_two(np.maximum(arms.arm.stds[name], arms.control.stds[name])) for name in names}
    basis = _imputing(roles, units, arms)

    def scatter(side: Moments) -> _Scatter:
        def covariances(others: list[str]) -> Array:
            stds = {name: side.stds[name] / units.get(name, 1) for name in (*names, *others)}
            return np.stack([np.stack([side.comoment(a, b) * stds[a] * stds[b] for b in others], 1) for a in names], 1)

        means, squares = np.stack([side.means[name] / units[name] for name in names], axis=1), covariances(names)
        covariance = _varying(basis @ squares @ basis.mT, squares)
        share = side.n / (arms.arm.n + arms.control.n)
        return _Scatter(share, np.vecdot(basis, means[:, None]), covariance, basis @ covariances(terms))

    def predicted(side: Moments, slopes: Array) -> Linearized:
        by_name = zip(names, np.einsum("gi,gij->jg", slopes, basis), strict=True)
        parts = (Linearized.mean(side, name).scaled(slope / units[name]) for name, slope in by_name)
        return reduce(Linearized.plus, parts)

    scatters, adjusted = [scatter(side) for side in arms], []
    for (side, other), (own, theirs) in zip(([*arms], [*arms][::-1]), (scatters, scatters[::-1]), strict=True):
        fit, means = _Fit.of(own, theirs), []
        fitted = 1 + np.rint(np.einsum("gij,gji->g", fit.inverse, own.covariance))
        leverage = np.sqrt(np.einsum("gi,gij,gj->g", fit.own_lean, own.covariance, fit.own_lean).clip(0))
        for at, term in enumerate(terms):
            mean, here, there = (
                Linearized.mean(side, term),
                *(predicted(each, fit.slopes[:, :, at]) for each in (side, other)),
            )
            mean.influences[0].fitted = fitted
            whole, residual = mean.plus(there.plus(here, -1), theirs.share), mean.plus(here, -1)
            # The slopes have an error too, which counts in so far as the arms differ in the covariates.
            whole.influences.append(replace(residual.influences[0].scaled(leverage), independent=own))
            means.append((whole, replace(residual, value=whole.value)))
        adjusted.append(means)
    return adjusted


def _entries(setting: Setting, arms: Arms[Sample]) -> tuple[list[_Entries], int]:
    """Those of each side, and the number of columns."""
    entries: list[_Entries] = [[], []]
    width = 0
    for role in setting.covariates:
        if role in setting.categorical:
            for own, side in zip(entries, arms, strict=True):
                own.append((width + 1 + side[role], 1.0))
            width += 2 + max(int(side[role].max()) for side in arms)
            continue
        known = [np.isfinite(side[role]) for side in arms]
        values = [np.where(flags, side[role], 0) for flags, side in zip(known, arms, strict=True)]
        counts = [side.total(flags * 1.0) for flags, side in zip(known, arms, strict=True)]
        centre = np.nan_to_num(sum(side.total(x) for x, side in zip(values, arms, strict=True)) / sum(counts))
        in_both = np.minimum(*counts) > 0
        values = [
            (x - side.groups.broadcast(centre)) * (flags & side.groups.broadcast(in_both))
            for x, flags, side in zip(values, known, arms, strict=True)
        ]
        unit = np.maximum(*(side.groups.magnitude(x) for x, side in zip(values, arms, strict=True)))
        for own, x, flags, side in zip(entries, values, known, arms, strict=True):
            own.append((width, x / side.groups.broadcast(unit)))
            own += [] if all(each.all() for each in known) else [(width + 1, ~flags * 1.0)]
        width += 2
    return entries, width


def _of_clusters(units: Units, entries: _Entries, inverse: Array, centring: Array) -> tuple[Array, Array]:
    """For each row, its cluster's share of the arm, and the squared Mahalanobis distance of its mean regressors."""
    side, cluster, (count, width, _) = units.sample, cast(Array, units.of_row), inverse.shape
    owner = side.groups.owner()
    weights = (1 if side.mass is None else side.mass) / side.n[owner]
    share = np.bincount(cluster, weights)[cluster]
    weights, shape = weights / share, (cluster.max() + 1, count * width)
    means = reduce(add, (sparse.csr_array((weights * x, (cluster, owner * width + i)), shape) for i, x in entries))
    # One regressor at a time, since all of them for every cluster may not fit in memory.
    squares = sum(
        (means @ inverse[:, i].ravel()) * (means @ np.tile(own, count)) for i, own in enumerate(np.eye(width))
    )
    return share, (squares - np.bincount(cluster, weights * centring))[cluster]


def adjusted_rows(setting: Setting, sums: MomentSpec, arms: Arms[Sample], method: str) -> Adjusted:
    (entries, width), units, count = _entries(setting, arms), arms.units(), len(arms)
    owners = [side.groups.owner() for side in arms]
    sizes = [side.n if side.sampling_weights is None else side.total(side.sampling_weights) for side in arms]
    terms = [[np.asarray(own, float) for own in sums.evaluate(side.columns).values()] for side in arms]
    means = [[side.mean(term) for term in own] for side, own in zip(arms, terms, strict=True)]
    terms = [
        [y - mean[owner] for y, mean in zip(*pair, strict=True)]
        for *pair, owner in zip(terms, means, owners, strict=True)
    ]

    def scatter(at: int, side: Sample) -> _Scatter:
        weights, first = (1 if side.mass is None else side.mass) / side.n[owners[at]], owners[at] * width

        def by_regressor(values: Array | float) -> Array:
            parts = [np.bincount(first + i, weights * values * x, count * width) for i, x in entries[at]]
            return np.reshape(np.sum(parts, axis=0), (count, width))

        pairs = (
            np.bincount((first + i) * width + j, weights * x * y, count * width**2)
            for i, x in entries[at]
            for j, y in entries[at]
        )
        centre, squares = by_regressor(1.0), reduce(np.add, pairs).reshape(count, width, width)
        covariance = _varying(squares - centre[:, :, None] * centre[:, None, :], squares)
        return _Scatter(
            sizes[at] / sum(sizes), centre, covariance, np.stack(list(map(by_regressor, terms[at])), axis=2)
        )

    def along(at: int, vector: Array) -> Array:
        """Each row's deviation from its arm's mean regressors, times a vector for each comparison."""
        products = (vector[owners[at], i] * x for i, x in entries[at])
        return np.asarray(reduce(np.add, products) - np.vecdot(vector, scatters[at].means)[owners[at]])

    def residuals(at: int, side: Sample) -> list[Array]:
        """Each grown by the leverage of its row or cluster, which has shrunk it (MacKinnon and White, 1985, HC2)."""
        inverse, centre, owner = fits[at].inverse, scatters[at].means, owners[at]
        pulled = np.vecdot(inverse, centre[:, None])
        centring = 2 * along(at, pulled) + np.vecdot(pulled, centre)[owner]
        if "cluster" in side:
            share, distance = _of_clusters(units[at], entries[at], inverse, centring)
            leverage = share * (1 + distance)
        else:
            squares = reduce(np.add, (inverse[owner, i, j] * x * y for i, x in entries[at] for j, y in entries[at]))
            share = 1 / side.n[owner]
            leverage = share * (1 + squares - centring) * (1 if side.weights is None else side.weights)
        # The variance of a mean already makes up for the leverage of the intercept.
        growth = np.sqrt((1 - np.minimum(share, _MOST_LEVERAGE)) / (1 - np.minimum(leverage, _MOST_LEVERAGE)))
        return [(y - along(at, fits[at].slopes[:, :, term])) * growth for term, y in enumerate(terms[at])]

    def influences(at: int, pulls: Array) -> list[Any]:
        return linearize_units(mean_terms(pulls, units[at].sample.groups), units[at], method).influences

    scatters = [scatter(at, side) for at, side in enumerate(arms)]
    fits = [_Fit.of(*scatters), _Fit.of(*scatters[::-1])]
    errors, adjusted = [residuals(at, side) for at, side in enumerate(arms)], []
    for at, other in ((0, 1), (1, 0)):
        fit, own, theirs, found = fits[at], scatters[at], scatters[other], []
        for term, slopes in enumerate(np.moveaxis(fit.slopes, 2, 0)):
            value = means[at][term] + theirs.share * np.vecdot(slopes, theirs.means - own.means)
            here = errors[at][term] * (1 + along(at, fit.own_lean)) + along(at, slopes * own.share[:, None])
            there = errors[other][term] * along(other, fit.other_lean) + along(other, slopes * theirs.share[:, None])
            whole = Linearized(value, influences(at, here)).plus(Linearized(0 * value, influences(other, there)))
            found.append((whole, Linearized(value, influences(at, errors[at][term]))))
        adjusted.append(found)
    return adjusted

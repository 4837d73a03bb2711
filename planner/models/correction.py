"""One quantity's Gaussian process: its prior, corrected by the lab's results."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from planner.models.additions import present
from planner.models.inducing import InducingBasis
from planner.models.inference import Fit
from planner.models.lines import LAB, MELT
from planner.models.outliers import Bumps, Outliers
from planner.models.posterior import Posterior
from planner.models.structure import Structure
from planner.models.training_data import Observations
from planner.spec.rows import Array, Rows

MOST_PROPAGATED = 64
"""Weights that a quantity takes over from one source. Set for speed: the rest count as variance."""

# The share of a derived reading's variance that is an error of the rule, and so the same for all
# its readings. A judgement. At 0, many readings of a biased rule would outvote the measurements.
_SYSTEMATIC = 0.5
# Without a prior, a surprise is more often the model's fault, and may be the best result yet.
_LENIENCY = 1.6


class LabCorrection:
    """A Bayesian linear model on features, with a random effect for each melt.

    The features are those of the smooth functions, the slopes, each lab's offset, each rule's
    bias, the confirmed surprises, and the needs. Taking over the needs' weights lets this
    quantity's results correct an error in a need, for this quantity's purposes, even in a lab that
    never measures the need.
    """

    def __init__(
        self,
        structure: Structure,
        seen: Observations,
        propagated: Posterior | None = None,
        melt_variance: Array | float = 0.0,
    ) -> None:
        """``seen`` is on the quantity's scale, and in the order of its melts.

        ``propagated`` is the prior's mean at its rows, with the uncertainty that the needs bring.
        ``melt_variance`` is any other variance that the rows of a melt share.
        """
        self.structure, self.prior = structure, structure.prior
        prior, rows = self.prior, seen.rows
        self._size = float(np.sqrt(prior.residual**2 + prior.lab**2 + prior.melt**2))
        self._bases = [InducingBasis(function, rows) for function in structure.functions()]
        self.melts, melts = np.unique(rows[MELT], return_inverse=True)
        derived = (seen.rule > 0) * seen.uncertainty
        self._rules = np.unique(seen.rule[derived > 0])
        biases = _SYSTEMATIC**0.5 * derived[:, None] * (seen.rule[:, None] == self._rules)

        blocks, before = self._design(rows, propagated)
        tunable = _slices([block.shape[1] for block in blocks[:-1]])
        residual = before.residual_variance + before.melt_variance + melt_variance
        # What a melt's rows share is the least of their variances. The rest is each row's own.
        shared = np.full(len(self.melts), np.inf)
        np.minimum.at(shared, melts, residual)
        self.fit = Fit(
            seen.values - before.mean,
            seen.censoring,
            seen.uncertainty**2 - _SYSTEMATIC * derived**2 + residual - shared[melts],
            melts,
            shared,
            tunable,
            melt_variance=prior.melt**2,
            # A prior that states no noise must still survive two different replicates.
            noise_variance=max(prior.noise, 0.02 * self._size, 1e-4) ** 2,
            leniency=_LENIENCY if structure.is_learned else 1.0,
        )
        points, needs = structure.placed(rows)[0], before.roots.values()
        self.fit.condition(features := _joined(*blocks, biases, *needs))
        self._bumps = Bumps(self.fit, points, seen.witnesses)
        if self._bumps.sizes.size:
            features = _joined(*blocks, biases, self._bumps.features(points), *needs)
            self.fit.condition(features)
        if features.shape != self.fit.features.shape:
            self.fit.solve(np.ascontiguousarray(features, float))
        self._outliers = Outliers(self.fit, points, seen.witnesses, rows[MELT], prior.spread(rows))

        self.weights = len(self.fit.weights)
        """How many weights there are, which is what a prediction costs per row."""
        counts = [root.shape[1] for root in needs]
        own, *others = _slices([self.weights - sum(counts), *counts])
        # The root is triangular, so no source's variables reach the weights that come after it.
        self._roots = {structure.name: self._own_root(own.stop, tunable[len(self._bases)].start)}
        for source, block in zip(before.roots, others, strict=True):
            self._roots[source] = self.fit.root[: block.stop, block].astype(np.float32)
        self._effect_slopes = self.fit.effect_slopes.T.astype(np.float32, order="C")

    def posterior(self, rows: Rows, propagated: Posterior | None = None) -> Posterior:
        """The posterior at ``rows``, with ``propagated`` as for the training rows."""
        fit, name = self.fit, self.structure.name
        blocks, before = self._design(rows, propagated)
        blocks.append(np.zeros((rows.count, len(self._rules))))
        if self._bumps.sizes.size:
            blocks.append(self._bumps.features(self.structure.placed(rows)[0]))
        grown = {b.function: v**0.5 for b, v in zip(self._bases, fit.block_variances, strict=False)}
        rest = replace(
            before,
            roots={},
            residuals={p: size * grown.get(p.function, 1) for p, size in before.residuals.items()},
            effects={**before.effects, name: np.full(rows.count, fit.melt_variance**0.5)},
        )
        mean, roots = before.mean, {name: _joined(*blocks), **before.roots}
        if len(self.melts):  # Without results, the weights are still standard normal.
            features = _joined(*roots.values())
            if rows[MELT].max(initial=-1) >= 0 and (known := np.isin(rows[MELT], self.melts)).any():
                # Results of the same melt have revealed most of what its rows share.
                index = np.searchsorted(self.melts, rows[MELT]).clip(max=len(self.melts) - 1)
                shared = (fit.melt_variance + fit.shared_variance[index]).clip(1e-300)
                # A row takes no more of it than its own variance has room for.
                room = fit.melt_variance + before.residual_variance + before.melt_variance
                taken = known * np.minimum(room / shared, 1) ** 0.5
                features -= (taken.astype(np.float32) * self._effect_slopes.take(index, axis=1)).T
                mean = mean + taken * fit.effect_intercepts[index]
                revealed = taken**2 * (shared - fit.conditional_variance[index])
                rest = rest.times(np.maximum(1 - revealed / room.clip(1e-300), 0) ** 0.5)
            mean = mean + features @ fit.weights.astype(np.float32)
            roots = {n: (root.T @ features.T[: len(root)]).T for n, root in self._roots.items()}
        noise = 0.0 if self.prior.exact else fit.noise_variance
        return self._unexplained(replace(rest, mean=mean, roots=roots, noise_variance=noise))

    def _design(self, rows: Rows, propagated: Posterior | None) -> tuple[list[Array], Posterior]:
        """The blocks of features that are known before the fit, and the rest of the prior.

        There is one block for each smooth function, two for slopes, and one for the labs.
        """
        prior, structure = self.prior, self.structure
        residuals = dict(basis.at(rows) for basis in self._bases)
        smooth = [size.astype(np.float32)[:, None] * p.features for p, size in residuals.items()]
        # Where the prior knows of no offsets, another lab's is still as large as the noise.
        offsets = np.array([prior.lab] + [prior.lab or prior.noise] * (structure.labs - 1))
        labs = np.equal.outer(range(len(offsets)), rows.get(LAB, np.zeros(rows.count))).T * offsets
        slopes = prior.basis(rows) if prior.basis else np.zeros((rows.count, 0))
        before = propagated or Posterior(rows, rows[MELT], prior.mean(rows))
        # This quantity's results could never narrow what is untried of a need's effect. Its own
        # effect of the same input stands in for that.
        parts = before.residuals.items()
        residuals |= {p: size for p, size in parts if p.function.effect_of not in structure.effects}
        before = replace(before, rows=rows, melts=rows[MELT], residuals=residuals)
        return [*smooth, slopes, self._size * structure.additions.features(rows), labs], before

    def _own_root(self, own: int, smooth: int) -> Array:
        """The root's block for the first ``own`` weights, with what matters most in front.

        Any rotation of a root is a root. The first ``smooth`` weights are the smooth functions'.
        """
        root, features = self.fit.root[:own, :own], self.fit.features
        if own > MOST_PROPAGATED:
            loadings = features[:: len(features) // 512 + 1, :own] @ root[:, :smooth]
            principal = np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
            root = np.hstack([root[:, smooth:], root[:, :smooth] @ principal])
        return root.astype(np.float32)

    def _unexplained(self, posterior: Posterior) -> Posterior:
        """Adds what no weight stands for: outliers nearby, and elements that no result has."""
        rows, mean, variances, structure = posterior.rows, posterior.mean, [], self.structure
        if self._outliers.melts.size:
            shift, variance = self._outliers.at(structure.placed(rows)[0], posterior.melts)
            mean, variances = mean + shift, [variance]
        if self._size and (foreign := present(rows, besides=structure.additions.known)):
            doses = structure.additions.among(foreign, self.prior, rows.take(slice(1)))
            variances.append(np.square(self._size * doses.features(rows)).sum(axis=1))
        if not variances:
            return posterior
        effect = {f"{structure.name}, unexplained": np.sqrt(sum(variances))}
        return replace(posterior, mean=mean, effects={**posterior.effects, **effect})


def _joined(*blocks: Array) -> Array:
    """Blocks of features side by side, in single precision and column by column."""
    joined = np.empty((sum(block.shape[1] for block in blocks), len(blocks[0])), np.float32)
    return np.concatenate([block.T for block in blocks], out=joined).T


def _slices(sizes: list[int]) -> tuple[slice, ...]:
    """Consecutive slices of these sizes."""
    return tuple(slice(*ends) for ends in pairwise(np.cumsum([0, *sizes])))

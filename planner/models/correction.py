"""One quantity's Gaussian process: its prior, corrected by the lab's results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.models import additions, inference, wide
from planner.models.inducing import InducingBasis, coordinates
from planner.models.lines import LAB, MELT
from planner.models.outliers import Outliers
from planner.models.posterior import Posterior
from planner.models.training_data import Observations
from planner.spec.prior import Prior
from planner.spec.rows import Array, Rows

MOST_PROPAGATED = 64
"""Weights that a quantity takes over from one source. Set for speed: the rest count as variance."""

# The share of a derived reading's variance that is an error of the rule, and so the same for all
# its readings. A judgement. At 0, many readings of a biased rule would outvote the measurements.
_SYSTEMATIC = 0.5


@dataclass(frozen=True)
class Structure:
    """What a quantity's model consists of, before any result is seen."""

    name: str
    prior: Prior
    logarithmic: Collection[str] = ()
    """Inputs whose lengthscales are in decades."""
    labs: int = 1
    elements: Collection[str] = ()
    """All that the space or the results have."""
    added_slopes: Sequence[str] = ()
    """Those of them of which the prior says nothing."""


class LabCorrection:
    """Weights for the smooth departure, slopes, each lab's offset, and the needs' own weights.

    Taking over the needs' weights lets this quantity's results correct an error in a need, for
    this quantity's purposes, even in a lab that never measures the need.
    """

    def __init__(
        self,
        structure: Structure,
        seen: Observations,
        propagated: Posterior | None = None,
        melt_variance: Array | float = 0.0,
    ) -> None:
        """``seen`` is on the quantity's scale, and in the order of its melts.

        ``propagated`` is the needs' uncertainty at its rows, and ``melt_variance`` any other that
        the rows of a melt share.
        """
        self.structure, self.prior = structure, structure.prior
        prior, rows = self.prior, seen.rows
        self._size = float(np.sqrt(prior.residual**2 + prior.lab**2 + prior.melt**2))
        points = self._departure(rows)[1]
        self._basis = InducingBasis.through(points) if prior.residual else None
        derived = (seen.teacher > 0) * seen.uncertainty
        teachers = np.unique(seen.teacher[derived > 0])
        biases = _SYSTEMATIC**0.5 * derived[:, None] * (seen.teacher[:, None] == teachers)
        self._teachers = len(teachers)
        blocks, before = self._design(rows, propagated)
        blocks.append(biases)
        self._sources = {structure.name: sum(block.shape[1] for block in blocks)}
        self._sources |= {source: root.shape[1] for source, root in before.roots.items()}
        features = np.hstack([*blocks, *before.roots.values()], dtype=float)

        self._melts, melts = np.unique(rows[MELT], return_inverse=True)
        unspanned = before.residual_variance + before.melt_variance + melt_variance
        # What a melt's rows share is the least of their variances. The rest is each row's own.
        shared = np.full(len(self._melts), np.inf)
        np.minimum.at(shared, melts, unspanned)
        ends = np.cumsum([0, *(block.shape[1] for block in blocks[:3])])
        self._fit = inference.condition(
            inference.Problem(
                features,
                seen.values - before.mean,
                seen.censoring,
                seen.uncertainty**2 - _SYSTEMATIC * derived**2 + unspanned - shared[melts],
                melts,
                shared,
                tunable=tuple(map(slice, ends, ends[1:])),
                melt_variance=prior.melt**2,
                # A prior that states no noise must still survive two different replicates.
                noise_variance=max(prior.noise, 0.02 * self._size, 1e-4) ** 2,
            )
        )
        self._root = self._ordered_root(features, smooth=ends[1]).astype(np.float32)
        self._outliers = Outliers.of(self._fit, points, rows[MELT], prior.spread(rows))

    @property
    def weights(self) -> int:
        """How many there are: what a prediction costs per row."""
        return len(self._root)

    def posterior(self, rows: Rows, propagated: Posterior | None = None) -> Posterior:
        blocks, before = self._design(rows, propagated)
        blocks.append(np.zeros((rows.count, self._teachers)))
        fit, solved, name = self._fit, self._fit.posterior, self.structure.name
        features = wide.side_by_side([*blocks, *before.roots.values()])
        residuals = {
            part: size * fit.block_variances[0] ** 0.5 if part.basis is self._basis else size
            for part, size in before.residuals.items()
        }
        own = {name: np.full_like(before.mean, fit.melt_variance**0.5)}
        rest = replace(before, roots={}, residuals=residuals, effects={**before.effects, **own})

        mean = before.mean
        if rows[MELT].max(initial=-1) >= 0 and (known := np.isin(rows[MELT], self._melts)).any():
            # Results of the same melt have revealed most of what its rows share.
            index = np.searchsorted(self._melts, rows[MELT]).clip(max=len(self._melts) - 1)
            shared = np.maximum(fit.melt_variance + fit.problem.unspanned[index], 1e-300)
            # A row takes no more of it than its own variance has room for.
            room = fit.melt_variance + before.residual_variance + before.melt_variance
            taken = known * np.minimum(room / shared, 1) ** 0.5
            features -= taken[:, None] * solved.pull[index]
            mean = mean + taken * solved.offset[index]
            revealed = taken**2 * (shared - solved.spare[index]) / np.maximum(room, 1e-300)
            rest = rest.times(np.maximum(1 - revealed, 0) ** 0.5)

        roots = np.hsplit(
            wide.product(features, self._root), np.cumsum([*self._sources.values()])[:-1]
        )
        posterior = replace(
            rest,
            mean=mean + features @ solved.weights.astype(np.float32),
            roots=dict(zip(self._sources, roots, strict=True)),
            noise_variance=0.0 if self.prior.exact else fit.noise_variance,
        )
        return self._unexplained(posterior)

    def _departure(self, rows: Rows) -> tuple[Array, Array]:
        """The size of the smooth departure at each row, and the rows as its kernel sees them."""
        prior = self.prior
        stretch = prior.stretch(rows) if prior.stretch else np.ones(rows.count)
        points = coordinates(rows, prior.lengthscales, self.structure.logarithmic, stretch)
        return prior.residual * stretch, points

    def _design(self, rows: Rows, propagated: Posterior | None) -> tuple[list[Array], Posterior]:
        """This quantity's own features in four blocks, and the rest of its prior."""
        prior, structure = self.prior, self.structure
        before = Posterior(rows, rows[MELT], prior.mean(rows))
        smooth: Array = np.zeros((rows.count, 0))
        if self._basis:
            size, points = self._departure(rows)
            residual = self._basis.at(points)
            before = replace(before, residuals={residual: size})
            smooth = size.astype(np.float32)[:, None] * residual.features
        # Where the prior knows of no offsets, another lab's is still as large as the noise.
        offsets = np.array([prior.lab] + [prior.lab or prior.noise] * (structure.labs - 1))
        labs = np.equal.outer(range(len(offsets)), rows.get(LAB, np.zeros(rows.count))).T * offsets
        slopes = prior.basis(rows) if prior.basis else np.zeros((rows.count, 0))
        added = self._size * additions.doses(rows, structure.added_slopes)
        return [smooth, slopes, added, labs], before.plus(propagated) if propagated else before

    def _ordered_root(self, features: Array, smooth: int) -> Array:
        """Any rotation of a root is a root. This one puts the own weights that matter first."""
        root, own = self._fit.posterior.root, self._sources[self.structure.name]
        if own <= MOST_PROPAGATED:
            return root
        loadings = features[:: len(features) // 512 + 1] @ root[:, :smooth]
        principal = np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1]
        return np.hstack([root[:, smooth:own], root[:, :smooth] @ principal, root[:, own:]])

    def _unexplained(self, posterior: Posterior) -> Posterior:
        """Adds what no weight stands for: outliers nearby, and elements that no result has."""
        rows, mean, variances = posterior.rows, posterior.mean, []
        if self._outliers:
            shift, variance = self._outliers.at(self._departure(rows)[1], posterior.melts)
            mean, variances = mean + shift, [variance]
        foreign = [name for name in additions.present(rows) if name not in self.structure.elements]
        if foreign and self._size:
            foreign = additions.unmodelled(self.prior, foreign, rows.take(slice(1)))
            variances.append(np.square(self._size * additions.doses(rows, foreign)).sum(axis=1))
        if not variances:
            return posterior
        effect = {f"{self.structure.name}, unexplained": np.sqrt(sum(variances))}
        return replace(posterior, mean=mean, effects={**posterior.effects, **effect})

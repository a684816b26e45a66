"""Principal components of genotypes, and how many of them describe ancestry."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.snp import Genotypes, unpack

_WINDOW = 256  # SNPs whose correlations are taken together
_LINKED_R2 = 0.2
_PEOPLE_FOR_PRUNING = 1000
_SPARE_DIRECTIONS, _KRYLOV_STEPS = 4, 5
_SEGMENTS = 50  # stretches of the genome, which count as independent witnesses
_REPLICATED_T = 4.5  # Chance gives this about twice in 100,000 components.


class Components(NamedTuple):
    """The leading principal components, the largest first."""

    scores: np.ndarray  # (k, people), each with a mean square of 1
    shares: np.ndarray  # (k,) of the genotypes' variance
    loadings: np.ndarray  # (SNPs, k): each SNP's correlation with each component


def unlinked(genotypes: Genotypes) -> np.ndarray:
    """A mask of SNPs in little linkage disequilibrium with those kept shortly before them."""
    kept = np.ones(len(genotypes), bool)
    some = slice(None, None, -(-genotypes.people // _PEOPLE_FOR_PRUNING))
    for start in range(0, len(kept), _WINDOW):
        rows = slice(start, start + _WINDOW)
        levels = unpack(genotypes.words[rows], genotypes.people)[:, some]
        block = (levels - genotypes.means[rows, None]) * (levels <= 2)
        block /= np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-9)
        beyond_chance = max(_LINKED_R2, 20 / block.shape[1])
        linked, window = np.triu((block @ block.T) ** 2 > beyond_chance, 1), kept[rows]
        for snp in np.flatnonzero(linked.any(axis=1)):
            if window[snp]:
                window &= ~linked[snp]
    return kept


def principal_components(genotypes: Genotypes, fitted: np.ndarray, count: int) -> Components:
    """The components of the people that the mask `fitted` marks. The others are projected on them."""
    directions = _leading_directions(genotypes, fitted, count)
    loadings = _loadings(genotypes, directions) / np.sqrt(fitted.sum())
    scores = _spread(genotypes, directions).T.astype(float)
    scores /= np.maximum(np.sqrt(np.mean(scores**2, axis=1, keepdims=True)), 1e-30)
    # A component's sign is arbitrary, so it is fixed by its skew.
    signs = np.where(np.sum(scores**3, axis=1) < 0, -1, 1)
    return Components(scores * signs[:, None], np.mean(loadings**2, axis=0, dtype=float), loadings * signs)


def count_ancestral(genotypes: Genotypes, fitted: np.ndarray, most: int) -> int:
    """How many components of the first half of the genome also show throughout the second half.

    Ancestry shows on every chromosome. Noise does not, and nor does a long run of linkage disequilibrium.
    """
    middle = len(genotypes) // 2
    directions = _leading_directions(genotypes.take(slice(middle)), fitted, most)
    # A SNP's squared product with a direction that it has nothing to do with averages 1.
    squares = _loadings(genotypes.take(slice(middle, None)), directions) ** 2
    excess = np.array([part.mean(axis=0) for part in np.array_split(squares, _SEGMENTS)]) - 1
    return int(np.sum(excess.mean(axis=0) > _REPLICATED_T * excess.std(axis=0, ddof=1) / np.sqrt(_SEGMENTS)))


def _leading_directions(genotypes: Genotypes, fitted: np.ndarray, count: int) -> np.ndarray:
    """(people, count) unit vectors, by randomised block Krylov iteration (Musco and Musco 2015)."""

    def confined(vectors: np.ndarray) -> np.ndarray:
        return vectors[fitted] - vectors[fitted].mean(axis=0)

    def widened(vectors: np.ndarray) -> np.ndarray:
        everyone = np.zeros((len(fitted), vectors.shape[1]), np.float32)
        everyone[fitted] = vectors
        return everyone

    block = confined(np.random.default_rng(0).standard_normal((len(fitted), count + _SPARE_DIRECTIONS)))
    basis = images = np.empty((len(block), 0))
    for _ in range(_KRYLOV_STEPS):
        new = np.linalg.qr(np.hstack([basis, block]))[0][:, basis.shape[1] :]
        block = confined(_spread(genotypes, widened(new)))
        basis, images = np.hstack([basis, new]), np.hstack([images, block])
    return widened(basis @ np.linalg.eigh(basis.T @ images)[1][:, ::-1][:, :count])


def _loadings(genotypes: Genotypes, directions: np.ndarray) -> np.ndarray:
    """Z D, where Z holds the standardised genotypes."""
    products = np.vstack([block @ directions for _, block in genotypes.centred()])
    return products / np.sqrt(_variances(genotypes))


def _spread(genotypes: Genotypes, directions: np.ndarray) -> np.ndarray:
    """Z'Z D, a block of SNPs at a time."""
    total, variances = np.zeros_like(directions), _variances(genotypes)
    for rows, block in genotypes.centred():
        total += block.T @ (block @ directions / variances[rows])
    return total


def _variances(genotypes: Genotypes) -> np.ndarray:
    """(SNPs, 1), with failed calls at the mean."""
    squares = genotypes.totals[:, :3] * (np.arange(3) - genotypes.means[:, None]) ** 2
    return (squares.sum(axis=1, keepdims=True) / genotypes.people).astype(np.float32)

"""Close relatives, by the KING-robust kinship coefficient (Manichaikul et al. 2010), which ancestry does not fool."""

import numpy as np

from bfviz.engine.jit import kernel, popcount
from bfviz.engine.snp import MISSING, Genotypes, unpack

# The least kinship of duplicates, and of relatives of the first and second degree: halfway on a log scale.
DEGREES = (2**-1.5, 2**-2.5, 2**-3.5)
_MOST_SNPS = 8192
_SCREEN_WORDS = 16  # Every pair is tried on so many words of 64 SNPs, and only the promising ones on the rest.
_BEYOND_CHANCE, _SCREEN_MARGIN = 7.0, 2.0  # standard errors
_PEOPLE_FOR_ERROR = 100


def related_pairs(genotypes: Genotypes) -> tuple[np.ndarray, np.ndarray]:
    """(pairs, 2) people who are related in the second degree or closer, the earlier first, and their kinship.

    With few SNPs, only the closer relatives can be told from chance. There must be more than 64.
    """
    planes = _by_person(genotypes.take(slice(None, None, -(-len(genotypes) // _MOST_SNPS))))
    words = planes.shape[2]
    error = _standard_error(planes)
    least = max(DEGREES[-1], _BEYOND_CHANCE * error)
    screen = np.ascontiguousarray(planes[:, :, :: -(-words // _SCREEN_WORDS)])
    promising = least - _SCREEN_MARGIN * error * np.sqrt(words / screen.shape[2])
    pairs, kinships = [np.empty((0, 2), int)], [np.empty(0)]
    for person in range(1, genotypes.people):
        others = np.flatnonzero(_kinship(screen, person, np.arange(person)) > promising)
        kinship = _kinship(planes, person, others)
        if (close := kinship > least).any():
            pairs.append(np.c_[others[close], np.full(close.sum(), person)])
            kinships.append(kinship[close])
    return np.concatenate(pairs), np.concatenate(kinships)


def _by_person(genotypes: Genotypes) -> np.ndarray:
    """(people, 3, words): a bit for each SNP that is called, that is heterozygous, and that has two copies."""
    planes = np.zeros((genotypes.people, 3, -(-len(genotypes) // 64), 8), np.uint8)
    for word in range(planes.shape[2]):
        levels = unpack(genotypes.words[64 * word : 64 * word + 64], genotypes.people).T
        bits = np.packbits(np.stack([levels != MISSING, levels == 1, levels == 2], axis=1), axis=2)
        planes[:, :, word, : bits.shape[2]] = bits
    return planes.view(np.uint64)[..., 0]


def _standard_error(planes: np.ndarray) -> float:
    """Of one pair's kinship, from how far the two halves of the genome disagree."""
    some = planes[:: -(-len(planes) // _PEOPLE_FOR_ERROR)]
    first, second = (
        np.concatenate([_kinship(half, person, np.arange(person)) for person in range(len(some))])
        for half in map(np.ascontiguousarray, np.array_split(some, 2, axis=2))
    )
    median_of_absolute_normal = 0.6745
    return float(np.median(np.abs(first - second)) / median_of_absolute_normal / 2)


def _kinship(planes: np.ndarray, person: int, others: np.ndarray) -> np.ndarray:
    out = np.empty(len(others))
    _fill_kinship(planes, person, others, out)
    return out


@kernel
def _fill_kinship(planes: np.ndarray, person: int, others: np.ndarray, out: np.ndarray) -> None:
    ours = planes[person]
    for i in range(len(others)):
        theirs = planes[others[i]]
        distance = our_mixed = their_mixed = 0
        for w in range(planes.shape[2]):
            called = ours[0, w] & theirs[0, w]
            opposite = (ours[2, w] ^ theirs[2, w]) & ~(ours[1, w] | theirs[1, w])
            distance += popcount((ours[1, w] ^ theirs[1, w]) & called) + 4 * popcount(opposite & called)
            our_mixed += popcount(ours[1, w] & called)
            their_mixed += popcount(theirs[1, w] & called)
        # The 2 keeps someone with next to no calls from passing as everyone's twin.
        out[i] = 0.5 - (distance + 2) / (4 * min(our_mixed, their_mixed) + 1)

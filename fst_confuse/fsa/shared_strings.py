"""A prefilter for homophones: the acceptors of a batch that may share a string with another."""

import numpy as np

from fst_confuse.fsa.batch import AcceptorBatch, Indices, concatenate_ranges, sizes_to_offsets

_HASH_MULTIPLIER = np.int64(0x5851F42D4C957F2D)  # of Knuth's 64-bit linear congruential generator
_MAX_SUFFIXES_PER_ACCEPTOR = 8  # on average; beyond this, filtering costs more than it saves


def find_shared_string_candidates(acceptors: AcceptorBatch) -> Indices:
    """Find a superset of the acceptors that have a string in common with another.

    All paths are read backward in step, and each is dropped once no other acceptor has a suffix
    with the same hash. If the paths become too many, every acceptor that still has one is returned.
    """
    state_offsets = sizes_to_offsets(acceptors.final_states + 1)
    state_shift = np.repeat(state_offsets[:-1], acceptors.arc_counts)
    in_degrees = np.bincount(acceptors.target + state_shift, minlength=state_offsets[-1])
    incoming_offsets = sizes_to_offsets(in_degrees)
    # For each path: its acceptor, the state that it has reached, and the hash of its labels.
    owner, state = np.arange(acceptors.size), state_offsets[1:] - 1
    suffix_hash = np.zeros(acceptors.size, np.int64)
    is_candidate = np.zeros(acceptors.size, np.bool_)
    while 0 < len(owner) <= _MAX_SUFFIXES_PER_ACCEPTOR * acceptors.size:
        counts = in_degrees[state]
        is_complete = counts == 0
        shared = _find_shared_keys(suffix_hash[is_complete], owner[is_complete])
        is_candidate[owner[is_complete][shared]] = True
        arcs, owner = concatenate_ranges(incoming_offsets[state], counts), owner.repeat(counts)
        suffix_hash = (suffix_hash.repeat(counts) + acceptors.label[arcs] + 1) * _HASH_MULTIPLIER
        shared = _find_shared_keys(suffix_hash, owner)
        owner, suffix_hash, arcs = owner[shared], suffix_hash[shared], arcs[shared]
        state = acceptors.source[arcs] + state_shift[arcs]
    is_candidate[owner] = True
    return np.flatnonzero(is_candidate)


def _find_shared_keys(keys: Indices, owners: Indices) -> Indices:
    """Return the indices of the keys that occur with more than one owner."""
    order = np.argsort(keys)
    is_new_key = np.diff(keys[order], prepend=keys[order[:1]]) != 0
    is_new_owner = np.diff(owners[order], prepend=owners[order[:1]]) != 0
    key_index = np.cumsum(is_new_key)
    return np.asarray(order[np.bincount(key_index, is_new_owner & ~is_new_key)[key_index] > 0])

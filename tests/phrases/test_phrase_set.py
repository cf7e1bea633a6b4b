import fst_confuse as fc


def test_word_trie_shares_prefixes_and_final_states_of_equal_phrases():
    phrases = fc.Model().compile_phrases(["go left", "go", "stop", "go left"])
    trie = phrases.build_word_trie()
    assert trie.arcs == [{1: 1, 3: 3}, {2: 2}, {}, {}]
    assert trie.final_states == [2, 1, 3, 2]

from rl_regimes.utils.errors import close_matches, unknown_name


def test_close_matches_ignore_case_and_come_nearest_first():
    assert close_matches("CARTPOLE-v1", ["Pong", "CartPole-v0", "CartPole-v1"]) == ["CartPole-v1", "CartPole-v0"]
    assert close_matches("tennis", ["Pong", "CartPole-v1"]) == []
    assert close_matches("tennis", []) == []


def test_an_unknown_name_is_offered_its_matches_from_names_that_can_be_read_only_once():
    assert unknown_name("here", "task", "pnog", iter(["Pong", "Alien"])).fix == "did you mean Pong?"

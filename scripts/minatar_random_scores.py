"""Measures the random scores of the reference table, with the `minatar` package alone."""

import numpy as np
from minatar import Environment

EPISODES = 1_000


def random_score(name: str, seed: int) -> float:
    game, generator = Environment(name, sticky_action_prob=0.1), np.random.default_rng(seed)
    game.seed(seed)
    game.reset()
    score, over = 0.0, False
    while not over:
        reward, over = game.act(int(generator.random() * game.num_actions()))
        score += reward
    return score


if __name__ == "__main__":
    for name in ("asterix", "breakout", "freeway", "seaquest", "space_invaders"):
        scores = np.array([random_score(name, seed) for seed in range(EPISODES)])
        print(f"{name}: {scores.mean():.2f}, standard error {scores.std(ddof=1) / EPISODES**0.5:.2f}")

"""What runs record of their observations, their code and their arithmetic reaches the reader."""

from builders import measured

import rl_regimes


def test_the_page_and_the_board_show_what_an_entry_saw_and_ran_on(tmp_path):
    draft = measured()
    draft.drop(regime="control-high")
    for run in draft.find(algorithm="mine"):
        run["observation"] = "64x64 <colour>"
        run["providers"] = {"algorithm": {"distribution": "my-agent", "version": "0.2" if run["seed"] else "0.1"}}
        run["arithmetic"] = {"matmul_precision": "bfloat16"}
    front = rl_regimes.site(draft.write(tmp_path / "in"), out=tmp_path / "site", resamples=100).read_text()
    assert "Observations differ: the family&#39;s usual ones for dqn, " in front
    assert "; 64x64 &lt;colour&gt; for mine." in front
    (page,) = (text for path in tmp_path.glob("site/entries/*") if "<title>mine" in (text := path.read_text()))
    assert "<dt>observation</dt><dd>64x64 &lt;colour&gt;</dd>" in page
    assert "<dt>algorithm from</dt><dd>my-agent 0.1 (2 runs) and my-agent 0.2 (8 runs)</dd>" in page
    assert "<dt>matmul_precision</dt><dd>bfloat16</dd>" in page


def test_the_usual_observations_need_no_note(tmp_path):
    assert rl_regimes.leaderboard(measured().write(tmp_path), resamples=100).boards[0].notes == ()

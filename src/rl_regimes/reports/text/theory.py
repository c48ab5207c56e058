"""The theory's figures for people to read."""

from collections.abc import Iterator, Sequence

from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.results.theory import Construction, Counterexample, RegretBounds, SampleBounds

CAVEAT = (
    "These are bounds, with their unknown constants and logarithms left out. They show scaling and predict no score."
)
FLOOR = "The second is only a floor: where it is the smaller, that does not mean that quantiles need fewer samples."


def render_regret(found: RegretBounds, markup: Markup) -> str:
    names = [f"d = {each.dimension:.6g}, I = {each.bellman_error:.6g}" for each in found.approximators]
    title = f"Theorem 3.1: the regret bound H (d sqrt(K) + sqrt(d) I K), with H = {found.horizon:,}"
    return "\n\n".join([markup.heading(title), *_bounds(found, names, markup), markup.paragraph(CAVEAT)])


def render_construction(found: Construction, markup: Markup) -> str:
    names = ["alpha", "beta"]
    rows = [
        [name, f"{each.dimension:.6g}", f"{each.bellman_error:.6g}"]
        for name, each in zip(names, found.approximators, strict=True)
    ]
    thresholds = f"K_low is {quantity(found.episodes_low)} episodes and K_high is {quantity(found.episodes_high)}."
    if not any(found.episodes_low < each.episodes < found.episodes_high for each in found.crossovers):
        thresholds += " The bounds do not cross between them: at so small a dimension or epsilon, constants decide."
    blocks = [
        markup.heading(f"Theorem 3.2: a reversal, with epsilon = {found.epsilon:g} and H = {found.horizon:,}"),
        markup.table(["", "dimension", "Bellman error"], rows, right=["dimension", "Bellman error"]),
        markup.paragraph(thresholds),
    ]
    return "\n\n".join([*blocks, *_bounds(found, names, markup), markup.paragraph(CAVEAT)])


def _bounds(found: RegretBounds, names: Sequence[str], markup: Markup) -> Iterator[str]:
    headers = ["episodes K", *(f"bound for {name}" for name in names)]
    rows = [list(map(quantity, (each.episodes, *each.regret_bounds))) for each in found.bounds]
    yield markup.table(headers, rows, right=headers)
    for each in found.crossovers:
        yield markup.paragraph(
            f"The bounds cross at K = {quantity(each.episodes)}. Before it {names[each.lower_before]} is the lower, "
            f"and after it {names[each.lower_after]}."
        )
    if len(names) > 1 and not found.crossovers:
        yield markup.paragraph("No two bounds cross.")


def render_counterexample(found: Counterexample, markup: Markup) -> str:
    headers = ["returns of", *(f"P({value:g})" for value in found.support), "mean"]
    cases = {
        "the better action": found.better_action,
        "the worse action": found.worse_action,
        "the better action, as learnt": found.learnt,
    }
    rows = [[name, *(f"{figure:z.10g}" for figure in (*each.probabilities, each.mean))] for name, each in cases.items()]
    text = (
        f"The learnt distribution is {found.total_variation:.6g} from the true one in total variation, and its mean is "
        "below the worse action's, so a greedy policy takes the worse action."
    )
    title = f"Proposition 4.1: an error of {found.epsilon:g} reverses two actions"
    return "\n\n".join([markup.heading(title), markup.table(headers, rows, right=headers[1:]), markup.paragraph(text)])


def render_samples(found: SampleBounds, markup: Markup) -> str:
    rows = [[f"{found.atoms:,} fixed atoms, as in C51", "k / epsilon^2", quantity(found.fixed_support_bound)]]
    free = f"{found.quantiles:,} quantiles, as in QR-DQN"
    if found.unknown_support_lower_bound is None:
        rows.append([free, "Proposition 4.2 allows no M here", "-"])
    else:
        rows.append(
            [free, f"at least M / epsilon^2, with M = {found.largest_m:,}", quantity(found.unknown_support_lower_bound)]
        )
    title = f"Section 4: samples to learn a distribution of returns to within {found.epsilon:g} in total variation"
    table = markup.table(["representation", "bound", "samples"], rows, right=["samples"])
    return "\n\n".join([markup.heading(title), table, markup.paragraph(f"{FLOOR} {CAVEAT}")])


def quantity(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e12 else f"{value:.4g}"

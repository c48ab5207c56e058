"""The results of `theory` as text or Markdown."""

from collections.abc import Iterator, Sequence

from rl_regimes.reports.text.markup import Markup
from rl_regimes.schemas.results.theory import Construction, Counterexample, RegretBounds, SampleBounds

CAVEAT = (
    "These are bounds, with their unknown constants and logarithms left out. They show scaling and predict no score."
)
LOWER_BOUND_CAVEAT = (
    "The figure for quantiles is only a lower bound: if it is the smaller, quantiles may still need more samples."
)


def render_regret(result: RegretBounds, markup: Markup) -> str:
    names = [f"d = {each.dimension:.6g}, I = {each.bellman_error:.6g}" for each in result.approximators]
    title = f"Theorem 3.1: the regret bound H (d sqrt(K) + sqrt(d) I K), with H = {result.horizon:,}"
    return "\n\n".join([markup.heading(title), *_bounds(result, names, markup), markup.paragraph(CAVEAT)])


def render_construction(result: Construction, markup: Markup) -> str:
    names = ["alpha", "beta"]
    rows = [
        [name, f"{each.dimension:.6g}", f"{each.bellman_error:.6g}"]
        for name, each in zip(names, result.approximators, strict=True)
    ]
    thresholds = f"K_low is {quantity(result.episodes_low)} episodes and K_high is {quantity(result.episodes_high)}."
    if not any(result.episodes_low < each.episodes < result.episodes_high for each in result.crossovers):
        thresholds += " The bounds do not cross between them: at so small a dimension or epsilon, constants dominate."
    blocks = [
        markup.heading(f"Theorem 3.2: a reversal, with epsilon = {result.epsilon:g} and H = {result.horizon:,}"),
        markup.table(["", "dimension", "Bellman error"], rows, right=["dimension", "Bellman error"]),
        markup.paragraph(thresholds),
    ]
    return "\n\n".join([*blocks, *_bounds(result, names, markup), markup.paragraph(CAVEAT)])


def _bounds(result: RegretBounds, names: Sequence[str], markup: Markup) -> Iterator[str]:
    headers = ["episodes K", *(f"bound for {name}" for name in names)]
    rows = [list(map(quantity, (each.episodes, *each.regret_bounds))) for each in result.bounds]
    yield markup.table(headers, rows, right=headers)
    for each in result.crossovers:
        yield markup.paragraph(
            f"The bounds cross at K = {quantity(each.episodes)}. Before it {names[each.lower_before]} is the lower, "
            f"and after it {names[each.lower_after]}."
        )
    if len(names) > 1 and not result.crossovers:
        yield markup.paragraph("No two bounds cross.")


def render_counterexample(result: Counterexample, markup: Markup) -> str:
    headers = ["returns of", *(f"P({value:g})" for value in result.support), "mean"]
    cases = {
        "the better action": result.better_action,
        "the worse action": result.worse_action,
        "the better action, as learnt": result.learnt,
    }
    rows = [[name, *(f"{figure:z.10g}" for figure in (*each.probabilities, each.mean))] for name, each in cases.items()]
    text = (
        f"The learnt distribution is {result.total_variation:.6g} from the true one in total variation, and its mean "
        "is below the worse action's, so a greedy policy takes the worse action."
    )
    title = f"Proposition 4.1: an error of {result.epsilon:g} reverses two actions"
    return "\n\n".join([markup.heading(title), markup.table(headers, rows, right=headers[1:]), markup.paragraph(text)])


def render_samples(result: SampleBounds, markup: Markup) -> str:
    rows = [[f"{result.atoms:,} fixed atoms, as in C51", "k / epsilon^2", quantity(result.fixed_support_bound)]]
    free = f"{result.quantiles:,} quantiles, as in QR-DQN"
    if result.unknown_support_lower_bound is None:
        rows.append([free, "Proposition 4.2 allows no M here", "-"])
    else:
        rows.append(
            [
                free,
                f"at least M / epsilon^2, with M = {result.largest_m:,}",
                quantity(result.unknown_support_lower_bound),
            ]
        )
    title = f"Section 4: samples to learn a distribution of returns to within {result.epsilon:g} in total variation"
    table = markup.table(["representation", "bound", "samples"], rows, right=["samples"])
    return "\n\n".join([markup.heading(title), table, markup.paragraph(f"{LOWER_BOUND_CAVEAT} {CAVEAT}")])


def quantity(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e12 else f"{value:.4g}"

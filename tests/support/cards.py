"""A GPU as JAX would describe it, for planning and tracing on a machine that has none."""

from types import SimpleNamespace

import jax


def pretend_to_have_a_card(monkeypatch, memory_bytes, *, fraction=0.95, compute_capability="9.0"):
    """`fraction` is what JAX is allowed of it. A study's workers allow it 0.95."""
    card = SimpleNamespace(
        platform="gpu",
        device_kind="a card",
        compute_capability=compute_capability,
        memory_stats=lambda: {"bytes_limit": int(fraction * memory_bytes)},
    )
    monkeypatch.setenv("XLA_CLIENT_MEM_FRACTION", str(fraction))
    monkeypatch.setattr(jax, "devices", lambda: [card])
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")

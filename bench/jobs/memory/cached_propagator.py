"""A CuPy solver caches its decay factors by time step, but an adaptive step never repeats."""

import functools

import cupy
from card import floats, work

MODES = floats(0.012)

work(0.1)
rates = cupy.full(MODES, -0.5, dtype=cupy.float32)
spectrum = cupy.ones(MODES, dtype=cupy.float32)


@functools.cache
def propagator(step_s: float) -> cupy.ndarray:
    return cupy.exp(rates * cupy.float32(step_s))  # planted: leak


step_s = 0.001
for _ in range(150):
    work(0.028)
    spectrum *= propagator(step_s)
    step_s *= 1.01

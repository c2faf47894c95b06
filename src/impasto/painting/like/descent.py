"""L-BFGS with a diagonal preconditioner and no line search, so one evaluation a step."""

from collections import deque
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

HISTORY_SIZE = 40
MAX_HISTORY_BYTES = 1_200_000_000
"""A large picture remembers fewer steps, so that they fit in this."""
FIRST_STEP = 0.01
"""Root mean square change of the pixels in a step that has no curvature to go by."""
HESSIAN_SCALE = 1.8
"""Scales L-BFGS's initial inverse Hessian, whose usual value is too small in flat directions."""
OCTAVES = 3
"""The preconditioner adds this many coarser copies of a gradient."""
OCTAVE_GAIN = 1.5
"""Each of those copies is this many times as strong as the one before."""
MOMENT_RATE = 0.1
"""The rate of the exponential moving average (EMA) of each pixel's squared gradient."""
MOMENT_FLOOR = 0.02
"""Added to that average, as a share of its mean, so that a flat pixel's step stays bounded."""
GREY_MIX = 0.4
"""How far a step is drawn towards a change of brightness alone."""

History = deque[tuple[Tensor, Tensor, Tensor]]
"""L-BFGS's memory: each step s, the change in gradient y that it brought, and their dot product."""


def lbfgs(
    objective: Callable[[Tensor], tuple[float, Tensor]], image: Tensor
) -> Iterator[tuple[float, Tensor]]:
    """Yield the best loss and picture so far after each evaluation of `objective`, without end.

    Pixels whose gradient has lately been large sit in steep places: on edges, or in a protected
    subject. Moving them less, and the others more, saves about a third of the steps.
    """
    steps_that_fit = MAX_HISTORY_BYTES // (2 * image.nbytes)
    history: History = deque(maxlen=min(max(steps_that_fit, 2), HISTORY_SIZE))
    loss, gradient = objective(image)
    second_moment = torch.zeros_like(image[:, :1])
    step_size = 1.0
    while True:
        yield loss, image
        energy = gradient.square().mean(1, keepdim=True)
        second_moment.lerp_(energy / energy.mean().clamp(min=1e-30), MOMENT_RATE)
        relative_moment = second_moment / second_moment.mean().clamp(min=1e-30)
        pixel_scale = 1 / (relative_moment + MOMENT_FLOOR)
        step = _direction(gradient, history, pixel_scale).mul_(-step_size)
        trial = image + step
        new_loss, new_gradient = objective(trial)
        change = new_gradient - gradient
        curvature = _dot(step, change)
        if curvature > 0 and new_loss < 2 * loss:
            history.append((step, change, curvature))
        if new_loss < loss:
            loss = new_loss
            gradient = new_gradient
            image = trial
            step_size = min(2 * step_size, 1)
        else:
            step_size /= 2


def _direction(gradient: Tensor, history: History, pixel_scale: Tensor) -> Tensor:
    """L-BFGS's two-loop recursion, with `_precondition` as the initial inverse Hessian."""
    if not history:
        direction = _precondition(gradient, pixel_scale)
        rms = direction.square().mean().sqrt().clamp(min=1e-20)
        return direction * (FIRST_STEP / rms)
    direction = gradient.clone()
    alphas = []
    for step, change, curvature in reversed(history):
        alphas.append(_dot(step, direction) / curvature)
        direction.addcmul_(change, alphas[-1], value=-1)
    _, change, curvature = history[-1]
    scale = HESSIAN_SCALE * curvature / _dot(change, _precondition(change, pixel_scale))
    direction = _precondition(direction, pixel_scale).mul_(scale)
    for (step, change, curvature), alpha in zip(history, reversed(alphas), strict=True):
        direction.addcmul_(step, alpha - _dot(change, direction) / curvature)
    return direction


def _precondition(gradient: Tensor, pixel_scale: Tensor) -> Tensor:
    """Apply the preconditioner, which is positive definite.

    It favours what the loss is least sensitive to: pixels with small gradients, and broad changes.
    """
    root = pixel_scale.sqrt()
    scaled = gradient * root
    greyer = scaled.lerp(scaled.mean(1, keepdim=True), GREY_MIX)
    return _with_low_frequencies(greyer, OCTAVES).mul_(root)


def _with_low_frequencies(fine: Tensor, octaves: int) -> Tensor:
    """Add `octaves` blurred copies of a picture to it, each made at half the size of the last."""
    if not octaves:
        return fine
    box = fine.new_full((3, 1, 3, 3), 1 / 9)
    halved = F.conv2d(fine, box, stride=2, padding=1, groups=3)
    broad = _with_low_frequencies(halved, octaves - 1)
    # The transpose spreads a value over four times the area, which the 4 makes up for.
    kernel = 4 * OCTAVE_GAIN * box
    lost = [1 - side % 2 for side in fine.shape[2:]]
    enlarged = F.conv_transpose2d(broad, kernel, stride=2, padding=1, output_padding=lost, groups=3)
    return fine + enlarged


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.dot(a.flatten(), b.flatten())

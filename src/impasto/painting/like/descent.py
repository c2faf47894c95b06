"""L-BFGS with a diagonal preconditioner and no line search, so one evaluation a step."""

from collections import deque
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

HISTORY = 40
HISTORY_BYTES = 1_200_000_000
"""A large picture remembers fewer steps, so that they fit in this."""
FIRST_STEP = 0.01
"""Root mean square change of the pixels in a step that has no curvature to go by."""
HESSIAN_SCALE = 1.8
"""The usual first guess at the inverse curvature is timid in the many flat directions."""
OCTAVES, OCTAVE_GAIN = 3, 1.5
"""The preconditioner adds this many coarser copies of a gradient, each stronger by the gain."""
MOMENT_RATE = 0.1
"""Of the moving average of each pixel's squared gradient."""
MOMENT_FLOOR = 0.02
"""Added to that average, as a share of its mean, so that a flat pixel's step stays bounded."""
GREY_PULL = 0.4
"""How far a step is drawn towards a change of brightness alone."""

History = deque[tuple[Tensor, Tensor, Tensor]]
"""Steps, the changes in gradient that they brought, and the product of the two."""


def descend(
    objective: Callable[[Tensor], tuple[float, Tensor]], image: Tensor
) -> Iterator[tuple[float, Tensor]]:
    """The best loss and picture so far, after each evaluation of `objective`, without end.

    Pixels whose gradient has lately been large sit in steep places: on edges, or in a protected
    subject. Moving them less, and the others more, saves about a third of the steps.
    """
    history: History = deque(maxlen=min(max(HISTORY_BYTES // (2 * image.nbytes), 2), HISTORY))
    loss, gradient = objective(image)
    second_moment = torch.zeros_like(image[:, :1])
    step_size = 1.0
    while True:
        yield loss, image
        energy = gradient.square().mean(1, keepdim=True)
        second_moment.lerp_(energy / energy.mean().clamp(min=1e-30), MOMENT_RATE)
        pixel_scale = 1 / (second_moment / second_moment.mean().clamp(min=1e-30) + MOMENT_FLOOR)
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
    """The two-loop recursion, from `_precondition` as the first guess at the inverse curvature."""
    if not history:
        direction = _precondition(gradient, pixel_scale)
        return direction * (FIRST_STEP / direction.square().mean().sqrt().clamp(min=1e-20))
    direction = gradient.clone()
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(_dot(step, direction) / curvature)
        direction.addcmul_(change, shares[-1], value=-1)
    _, change, curvature = history[-1]
    scale = HESSIAN_SCALE * curvature / _dot(change, _precondition(change, pixel_scale))
    direction = _precondition(direction, pixel_scale).mul_(scale)
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction.addcmul_(step, share - _dot(change, direction) / curvature)
    return direction


def _precondition(gradient: Tensor, pixel_scale: Tensor) -> Tensor:
    """A positive definite map that favours what VGG feels least: free pixels and broad changes."""
    root = pixel_scale.sqrt()
    gradient = gradient * root
    return _with_low_frequencies(
        gradient.lerp(gradient.mean(1, keepdim=True), GREY_PULL), OCTAVES
    ).mul_(root)


def _with_low_frequencies(fine: Tensor, octaves: int) -> Tensor:
    if not octaves:
        return fine
    kernel, odd = fine.new_full((3, 1, 3, 3), 1 / 9), [1 - side % 2 for side in fine.shape[2:]]
    broad = _with_low_frequencies(F.conv2d(fine, kernel, None, 2, 1, groups=3), octaves - 1)
    return fine + F.conv_transpose2d(broad, 4 * OCTAVE_GAIN * kernel, None, 2, 1, odd, groups=3)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.dot(a.flatten(), b.flatten())

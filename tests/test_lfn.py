import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from impasto.networks.lfn import EPSILON, LocalFeatureNorm, local_feature_norm, node_statistics


def brute_force_nodes(features, window):
    """Eq. 6-7 in float64, one window at a time."""
    step, (batch, channels, height, width) = window // 2, features.shape
    shape = batch, max(channels // 32, 1), -(-height // step) + 1, -(-width // step) + 1
    mean, deviation = torch.zeros(2, *shape, dtype=torch.float64)
    for b, g, i, j in torch.ones(shape).nonzero().tolist():
        rows, columns = (slice(max((n - 1) * step, 0), (n + 1) * step) for n in (i, j))
        values = features[b, 32 * g : 32 * g + 32, rows, columns].double()
        mean[b, g, i, j] = values.mean()
        deviation[b, g, i, j] = (values.var(correction=0) + EPSILON).sqrt()
    return mean, deviation


def brute_force(features, window):
    step, (_, channels, height, width) = window // 2, features.shape

    def tents(size):
        nodes = torch.arange(-(-size // step) + 1).double() * step
        return (1 - (torch.arange(size)[:, None] + 0.5 - nodes).abs() / step).clamp(min=0)

    mean, deviation = (
        (tents(height) @ nodes @ tents(width).T).repeat_interleave(min(channels, 32), 1)
        for nodes in brute_force_nodes(features, window)
    )
    return (features.double() - mean) / deviation


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


@given(
    height=st.integers(1, 40),
    width=st.integers(1, 40),
    channels=st.sampled_from([1, 16, 32, 96]),
    window=st.sampled_from([4, 16, 128]),
)
def test_any_size_matches_the_equations(height, width, channels, window):
    features = noise(2, channels, height, width) + torch.linspace(0, 5, width)
    for ours, exact in zip(
        node_statistics(features, window), brute_force_nodes(features, window), strict=True
    ):
        torch.testing.assert_close(ours.double(), exact, atol=1e-5, rtol=1e-5)
    torch.testing.assert_close(
        local_feature_norm(features, window).double(),
        brute_force(features, window),
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.parametrize("level", [0, 1, -37.3])
def test_a_flat_map_gives_zero_and_a_finite_gradient(level):
    features = torch.full((1, 32, 21, 50), float(level), requires_grad=True)
    normalised = local_feature_norm(features, 16)
    (normalised * noise(1, 32, 21, 50)).sum().backward()
    assert normalised.abs().max() < 2e-3
    assert features.grad.isfinite().all()


def test_a_large_offset_costs_no_precision():
    features = noise(1, 64, 37, 45) + 3000
    assert (local_feature_norm(features, 32) - brute_force(features, 32)).abs().max() < 2e-3


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_does_not_overflow(dtype):
    features = (noise(1, 32, 70, 70) * 400 + 2000).to(dtype)
    normalised = local_feature_norm(features, 128).to(dtype)
    torch.testing.assert_close(normalised, brute_force(features, 128).to(dtype))


def test_gradient():
    features = noise(1, 3, 5, 7).double().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: local_feature_norm(x, 4), features)


def test_far_pixels_have_no_say():
    features = noise(1, 8, 16, 64)
    changed = features.clone()
    changed[..., 32:] *= 50
    near = [local_feature_norm(x, 16)[..., :24] for x in (features, changed)]
    assert torch.equal(*near)


def test_a_blend_is_the_weighted_sum_of_its_artists():
    norm = LocalFeatureNorm(8, 4, artists=2)
    norm.artist_offsets.data = noise(2, 2, 8)
    first, second, blend = (
        torch.cat(norm.affine(torch.tensor([[w, 1 - w]]))) for w in (1.0, 0.0, 0.7)
    )
    assert not torch.allclose(first, second)
    torch.testing.assert_close(blend, 0.7 * first + 0.3 * second)

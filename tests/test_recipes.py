import copy
import hashlib
from functools import partial
from math import log

import numpy as np
import pytest
import torch
from conftest import SECOND, tiny_generator
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from torch.utils._python_dispatch import TorchDispatchMode

from impasto.networks.critics import ContentCritic, StyleCritic
from impasto.networks.devices import quick_dtype
from impasto.networks.fast.trainable import CompiledBackend, TrainingBackend
from impasto.networks.generator import centred
from impasto.networks.vgg import Vgg
from impasto.training import losses, paper
from impasto.training.checkpoint import state_of
from impasto.training.crops import Batch, person_label
from impasto.training.fast import FastRecipe
from impasto.training.perception import Level
from impasto.training.ranks import Ranks
from impasto.training.updates import Update

CPU = torch.device("cpu")


def batch_of(side, margin=0):
    photo = torch.randint(256, (2, 3, side + margin, side + margin), dtype=torch.uint8)
    painting = torch.randint(256, (2, 3, side, side), dtype=torch.uint8)
    return Batch(photo, painting, torch.eye(2), tensor([1, -1]), tensor([0, 1]), tensor([2, 0]))


@pytest.fixture
def paper_recipe(monkeypatch):
    monkeypatch.setattr(paper, "StyleCritic", partial(StyleCritic, widths=(8,) * 7))
    return paper.PaperRecipe(tiny_generator(keep=False, noise=False), 2, 3, 144, 2)


@pytest.fixture
def fast_recipe(weights):
    recipe = FastRecipe(tiny_generator(), 2, Vgg(CPU, quick_dtype(CPU), weights, "vgg"), 64, 2)
    recipe.prepare([batch_of(64).scaled()])
    return recipe


def changed_by(recipe, move, batch):
    before = {name: value.clone() for name, value in recipe.named_parameters()}
    Update(recipe, move, Ranks(CPU))(batch)
    return {name for name, value in recipe.named_parameters() if not value.equal(before[name])}


def named(recipe, *prefixes):
    return {name for name, _ in recipe.named_parameters() if name.startswith(prefixes)}


def test_pixel_loss_by_hand():
    # One block of two is off by a quarter, which is a half in -1..1. Stripes average away.
    photo = torch.full((1, 3, 10, 20), 0.5)
    painted = photo + tensor([0.25] * 10 + [0.3, -0.3] * 5)
    assert losses.pixel_loss(painted, photo) == pytest.approx(0.5**2 / 2)


def test_fixpoint_loss_by_hand():
    # The errors are 1 and 3, and the code's variance is 4. Shrinking the code gains nothing.
    repainted, code = tensor([[1.0, 7.0], [0.0, 4.0]]).view(2, 1, 1, 1, 2)
    for scale in (1, 0.1):
        loss = losses.fixpoint_loss(scale * repainted, scale * code)
        assert loss == pytest.approx((1 + 9) / 2 / 4, rel=1e-3)


def test_adversarial_losses_by_hand():
    # A logit of log 3 is a probability of 3/4.
    real, fake = tensor([log(3), 0]), tensor([log(3)])
    expected = -(log(3 / 4) + log(1 / 2)) / 2 - log(1 / 4)
    assert losses.critic_loss(real, fake) == pytest.approx(expected)
    assert losses.fooling_loss(fake) == pytest.approx(-log(3 / 4))


def test_class_loss_by_hand_passes_over_unlabelled_crops():
    logits = tensor([[log(3), 0], [9, 0]])
    assert losses.class_loss(logits, tensor([1, -1])) == pytest.approx(-log(1 / 4))
    assert losses.class_loss(logits, tensor([-1, -1])) == 0


def test_adv_cont_by_hand(paper_recipe):
    critic = paper_recipe.content_critics[0].requires_grad_(False)
    for head, bias in ((critic.domain, [0, 0, log(3), log(3)]), (critic.person, [0, log(4)])):
        head.weight.zero_()
        head.bias.copy_(tensor(bias))
    code, batch = torch.randn(2, 64, 2, 2), batch_of(16)
    found = paper_recipe.transformation_losses(code, batch)
    found |= paper_recipe.content_critic_losses(code, code, batch)
    assert {name: float(loss) for name, loss in found.items()} == pytest.approx(
        {
            "adv-cont": -log(3 / 4),
            "person": -log(4 / 5),
            "D_c": -log(3 / 4) - log(1 / 4),
            "D_c person": -(log(1 / 5) + 2 * log(4 / 5)) / 3,
        }
    )


def test_the_paintings_own_texture_costs_nothing():
    features, mix, level = 3 + torch.randn(4, 5, 6, 6), torch.eye(2).repeat(2, 1), Level(5, 2)
    features[::2] *= 2
    level.calibrate(losses.second_moments(features, mix))
    right, wrong = (
        losses.texture_loss(losses.second_moments(level(features), m), level.textures, m)
        for m in (mix, 1 - mix)
    )
    assert right < 1e-8 and wrong > 0.5


def test_the_critics_are_table_7s():
    with torch.device("meta"):
        style, content = StyleCritic(1, 365), ContentCritic(1, 256)
        scores, scenes = style(torch.zeros(8, 3, 256, 256), torch.ones(8, 1), scenes=True)
    shapes = [(*layer.conv.weight.shape[::2], layer.norm.window) for layer in style.layers]
    widths, windows = (128, 128, 256, 512, 512, 1024, 1024), (128, 64, 32, 16, 8, 4, 4)
    assert shapes == [(width, 5, window) for width, window in zip(widths, windows, strict=True)]
    assert (scores.shape, scenes.shape) == ((8, 2), (8, 365))
    assert [len(value) for value in content.parameters()][::2] == [512, 512, 2, 2]


@pytest.mark.parametrize(
    ("move", "parts"),
    [
        ("E, D", ("generator.encoder", "generator.decoder")),
        ("D_s", ("style_critic",)),
        ("T", ("generator.transformation",)),
        ("D_c", ("content_critics",)),
    ],
)
def test_each_move_changes_exactly_what_eq_11_and_12_say(paper_recipe, move, parts):
    # After every other move, so that Adam has momentum that must not leak.
    for other in paper_recipe.moves:
        changed_by(paper_recipe, other, batch_of(144))
    assert changed_by(paper_recipe, move, batch_of(144)) == named(paper_recipe, *parts)


def test_the_gate_opens_at_80_percent(paper_recipe):
    turns = []
    for accuracy in [1] * 18 + [0]:
        paper_recipe.observe({"D_s accuracy": accuracy})
        turns.append(paper_recipe.turn())
    # 1 - 0.5 * 0.95**18 is the first above 0.8.
    assert turns == [["D_s", "D_c"]] * 17 + [["E, D", "T", "D_c"], ["D_s", "D_c"]]


def test_the_papers_stages_and_rates():
    recipe = paper.PaperRecipe(tiny_generator(), 2, 0, 256, 8)
    stages = [recipe.stage(done) for done in (0.49, 0.5)]
    assert [(s.crop, s.batch, s.by_person > 0) for s in stages] == [(256, 8, False), (768, 1, True)]
    rates = [group["lr"] for adam in recipe.optimisers.values() for group in adam.param_groups]
    assert rates == pytest.approx([2e-4, 2e-4])


def test_the_fast_moves_share_all_parameters_between_them(fast_recipe):
    batch = batch_of(64, 8)
    assert changed_by(fast_recipe, "generator", batch) == named(fast_recipe, "generator")
    critics = named(fast_recipe, "critics", "content_critics")
    assert changed_by(fast_recipe, "critics", batch) == critics


def test_no_move_does_what_a_cuda_graph_forbids(paper_recipe, fast_recipe):
    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            seen.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    for recipe, batch in ((paper_recipe, batch_of(144)), (fast_recipe, batch_of(64, 8))):
        for name in recipe.moves:
            update = Update(recipe, name, Ranks(CPU))
            update(batch)
            with Watch():
                update(batch)
    assert "convolution_backward" in seen
    assert not seen & {"_local_scalar_dense", "item", "nonzero", "masked_select", "lift_fresh"}


@given(st.integers(2, 6), st.integers(2, 6), st.sampled_from(["local", "instance"]))
def test_the_training_backend_gives_the_same_pictures_and_gradients(rows, columns, norm):
    plain = tiny_generator(norm=norm, **SECOND).double().requires_grad_()
    quick, mix = copy.deepcopy(plain), torch.eye(2).double()
    image, keep, noise = torch.rand(2, 5, 16 * rows, 16 * columns).double().split((3, 1, 1), 1)
    results = [
        plain(image, mix, keep, noise),
        quick.run(TrainingBackend(mix, norm), centred(image), keep, noise).picture,
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)
    sum(result.square().mean() for result in results).backward()
    for a, b in zip(plain.parameters(), quick.parameters(), strict=True):
        assert (a.grad - b.grad).norm() <= 1e-2 * a.grad.norm() + 1e-9


@pytest.mark.parametrize(
    ("box", "label"),
    [([0.2, 0.2, 1, 1], 1), ([0.1, 0.1, 0.2, 0.2], 1), ([0.4, 0.4, 1, 1], -1), ([0.6, 0, 1, 1], 0)],
)
def test_a_crop_that_only_grazes_a_person_has_no_label(box, label):
    assert person_label(np.array([0, 0, 0.5, 0.5]), np.array([box])) == label


def test_checkpoints_keep_the_names_and_shapes_of_format_1(paper_recipe, fast_recipe):
    """If this fails, stored runs no longer resume: raise the version, and add a migration."""
    lines = []
    for recipe, batch in ((paper_recipe, batch_of(144)), (fast_recipe, batch_of(64, 8))):
        for move in recipe.moves:
            changed_by(recipe, move, batch)
        state = state_of(recipe, recipe.generator)
        lines += sorted(f"{name} {list(value.shape)}" for name, value in state.items())
    assert hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12] == "510439f86507"


def test_every_layer_compiles_as_one_graph(monkeypatch):
    traced = torch.compile(TrainingBackend.layer, backend="eager", fullgraph=True, dynamic=False)
    monkeypatch.setattr("impasto.networks.fast.trainable._compiled_layer", lambda: traced)
    generator, mix = tiny_generator(first_bias=True, decoder_blocks=0), torch.eye(2)[:1]
    image, keep, noise = torch.rand(1, 5, 32, 32).split((3, 1, 1), 1)
    with torch._dynamo.config.patch(recompile_limit=32):
        painted = generator.run(CompiledBackend(mix, "local"), centred(image), keep, noise).picture
    torch.testing.assert_close(painted, generator(image, mix, keep, noise), atol=1e-4, rtol=0)
